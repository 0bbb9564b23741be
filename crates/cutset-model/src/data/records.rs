//! Structs as the records of a NumPy array. Fields are matched by name, so a file's own padding does not matter.

use npyz::DType;

use super::raw::Outcome;
use super::{Column, Element, Layout, Scalar, Struct, Type};

/// A record of a file may have a few times as many bytes as the struct, for wider numbers, and no more.
const MAX_GROWTH: usize = 64;

/// Where the numbers of each of a struct's columns are in a file's records.
pub(super) struct Records {
    pub bytes: usize,
    columns: Vec<(Column, Vec<Number>)>,
}

#[derive(Clone, Copy)]
struct Number {
    offset: usize,
    scalar: Scalar,
    is_big_endian: bool,
}

/// The numbers of one of a file's fields.
struct FileField {
    path: String,
    numbers: Vec<Number>,
}

impl Records {
    /// Fails, with the field's name, unless the file and the struct have the same fields with as many numbers.
    pub fn new(written: &DType, wanted: &Struct) -> Outcome<Self> {
        let name = &wanted.name;
        if !matches!(written, DType::Record(_)) {
            return Err(format!("it holds numbers, and `{name}` needs a structured array").into());
        }
        let bytes = written.num_bytes().filter(|bytes| (1..=MAX_GROWTH * wanted.bytes).contains(bytes));
        let bytes = bytes.ok_or_else(|| format!("its records are nothing like `{name}` in size"))?;
        let mut fields = file_fields(written)?;
        let mut columns = Vec::new();
        for column in wanted.columns() {
            let path = &column.path;
            let is_own = |field: &mut FileField| field.path == *path || field.path.starts_with(&format!("{path}."));
            let mut numbers: Vec<_> = fields.extract_if(.., is_own).flat_map(|field| field.numbers).collect();
            numbers.sort_by_key(|number| number.offset);
            let needed = column.offsets.len();
            match numbers.len() {
                0 => return Err(format!("it lacks the field `{path}` of `{name}`").into()),
                count if count == needed => columns.push((column, numbers)),
                count => return Err(format!("its field `{path}` has {count} numbers, and {needed} in `{name}`").into()),
            }
        }
        match fields.first() {
            Some(extra) => Err(format!("it has a field `{}`, which `{name}` lacks", extra.path).into()),
            None => Ok(Self { bytes, columns }),
        }
    }

    /// The structs that these records hold.
    pub fn convert(&self, records: &[u8], layout: &Layout) -> Outcome {
        let mut structs = layout.reserved()?;
        structs.resize(layout.bytes() as usize, 0);
        for (column, numbers) in &self.columns {
            let mut converted = Vec::new();
            for record in records.chunks_exact(self.bytes) {
                for number in numbers {
                    let encoding = number.convert(record, column.scalar, &mut converted);
                    encoding.map_err(|cause| format!("field `{}`: {cause}", column.path))?;
                }
            }
            column.scatter(&converted, &mut structs);
        }
        Ok(structs)
    }
}

impl Number {
    fn convert(self, record: &[u8], wanted: Scalar, converted: &mut Vec<u8>) -> Result<(), String> {
        let mut room = [0; 8];
        let bytes = &mut room[..self.scalar.bytes()];
        bytes.copy_from_slice(&record[self.offset..][..self.scalar.bytes()]);
        if self.is_big_endian {
            bytes.reverse();
        }
        wanted.encode(self.scalar.decode(bytes), converted)
    }
}

/// The fields of one item, with offsets from its start. Padding has none.
fn file_fields(written: &DType) -> Outcome<Vec<FileField>> {
    let size_of = |item: &DType| item.num_bytes().ok_or("it holds Python objects");
    let mut fields = Vec::new();
    match written {
        DType::Plain(plain) if plain.type_char().to_str() == "V" => {}
        DType::Plain(plain) => {
            let Element { scalar, lanes } = element_of(plain)?;
            let is_big_endian = plain.endianness() == npyz::Endianness::Big;
            let number = |lane| Number { offset: lane * scalar.bytes(), scalar, is_big_endian };
            fields.push(FileField { path: String::new(), numbers: (0..lanes).map(number).collect() });
        }
        DType::Array(count, item) => {
            let size = size_of(item)?;
            for FileField { path, numbers } in file_fields(item)? {
                let all = (0..*count as usize).flat_map(|position| moved(&numbers, position * size));
                fields.push(FileField { path, numbers: all.collect() });
            }
        }
        DType::Record(members) => {
            let mut start = 0;
            for member in members {
                for FileField { path, numbers } in file_fields(&member.dtype)? {
                    let path = if path.is_empty() { member.name.clone() } else { format!("{}.{path}", member.name) };
                    fields.push(FileField { path, numbers: moved(&numbers, start).collect() });
                }
                start += size_of(&member.dtype)?;
            }
        }
    }
    Ok(fields)
}

fn moved(numbers: &[Number], distance: usize) -> impl Iterator<Item = Number> {
    numbers.iter().map(move |number| Number { offset: number.offset + distance, ..*number })
}

/// A complex number is a vector of two.
pub(super) fn element_of(written: &npyz::TypeStr) -> Result<Element, String> {
    let bits = written.size_field().saturating_mul(8);
    let name = match written.type_char().to_str() {
        "b" => "u8".to_owned(),
        "c" => format!("f{}x2", bits / 2),
        kind => format!("{kind}{bits}"),
    };
    Element::from_name(&name).ok_or_else(|| format!("its type `{written}` is not an OpenCL type"))
}

pub(super) fn number_type(scalar: Scalar) -> Outcome<DType> {
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    Ok(DType::Plain(format!("{order}{}{}", &scalar.to_string()[..1], scalar.bytes()).parse()?))
}

/// The type whose records have the bytes of `own`. NumPy reads a field of raw bytes without a name as padding.
pub(super) fn data_type(own: &Struct) -> Outcome<DType> {
    let padding = |bytes: usize| -> Outcome<_> {
        Ok(npyz::Field { name: String::new(), dtype: DType::Plain(format!("|V{bytes}").parse()?) })
    };
    let mut members = Vec::new();
    let mut end = 0;
    for field in &own.fields {
        if field.offset > end {
            members.push(padding(field.offset - end)?);
        }
        let mut dtype = match &field.element {
            Type::Struct(inner) => data_type(inner)?,
            Type::Plain(Element { scalar, lanes: 1 }) => number_type(*scalar)?,
            // An array of these has padding between them, which only a record can express.
            Type::Plain(element @ Element { scalar, lanes: 3 }) if !field.shape.is_empty() => {
                let lanes = npyz::Field { name: "xyz".into(), dtype: DType::Array(3, number_type(*scalar)?.into()) };
                DType::Record(vec![lanes, padding(element.scalar.bytes())?])
            }
            Type::Plain(Element { scalar, lanes }) => DType::Array(*lanes as u64, number_type(*scalar)?.into()),
        };
        for extent in field.shape.iter().rev() {
            dtype = DType::Array(*extent as u64, dtype.into());
        }
        end = field.offset + dtype.num_bytes().expect("a struct holds only numbers");
        members.push(npyz::Field { name: field.name.clone(), dtype });
    }
    if own.bytes > end {
        members.push(padding(own.bytes - end)?);
    }
    Ok(DType::Record(members))
}
