//! Buffers from NumPy's `.npy` files.

use std::io::{Read, Seek};

use super::raw::{self, Outcome};
use super::records::{self, Records};
use super::{Element, Layout, Type};

/// NumPy refuses a longer header too.
const MAX_HEADER_BYTES: u64 = 10_000;
/// The header of a plain array has one pair of braces and one of parentheses. The parser is slow on deeper ones.
const MAX_OPENING_BRACKETS: usize = 4;
/// Each struct within a struct takes two levels of brackets.
const MAX_DEPTH_WITH_RECORDS: usize = 12;

/// What a file's header says, if that suits the buffer.
pub(super) struct Array {
    item: Item,
    shape: Vec<u64>,
    is_in_fortran_order: bool,
    pub frames: u64,
}

enum Item {
    Numbers { element: Element, is_big_endian: bool },
    Record(Records),
}

impl Array {
    /// Reads the header, and leaves `file` at the first item.
    pub fn open(file: &mut (impl Read + Seek), layout: &Layout) -> Outcome<Self> {
        let header = header(file, &layout.element)?;
        let mut array = Self {
            item: Item::of(&header.dtype(), &layout.element)?,
            shape: header.shape().to_vec(),
            is_in_fortran_order: header.order() == npyz::Order::Fortran,
            frames: 1,
        };
        let has = extents(&array.shape, array.item.lanes());
        let needs = extents(&layout.shape, layout.element.as_plain().map_or(1, |element| element.lanes));
        // An array of another rank is reshaped, but one of the same rank may be transposed by mistake.
        let is_one_frame = product(&has) == product(&needs) && (has.len() != needs.len() || has == needs);
        array.frames = match has[..] {
            _ if is_one_frame => 1,
            [frames, ref frame @ ..] if frames > 0 && frame == needs => frames,
            _ => return Err(array.misfit(layout).into()),
        };
        Ok(array)
    }

    fn misfit(&self, layout: &Layout) -> String {
        let item = match &self.item {
            Item::Numbers { element, .. } => element.to_string(),
            Item::Record(_) => layout.element.to_string(),
        };
        format!("it holds {item}{:?}, and the buffer is {layout}", self.shape)
    }

    /// Reads one frame of an array whose first axis moves fastest, and gives it with the last axis fastest.
    fn transposed(&self, file: &mut (impl Read + Seek), frame: u64) -> Outcome {
        let mut shape = extents(&self.shape, 1);
        if self.frames > 1 {
            shape.remove(0);
        }
        let items = product(&shape);
        let size = self.item.bytes();
        let mut numbers = raw::reserved(items.saturating_mul(size as u64))?;
        numbers.resize(items as usize * size, 0);
        let mut skipped_items = frame;
        for number in 0..items {
            file.seek_relative(skipped_items.saturating_mul(size as u64).try_into()?)?;
            let start = position_in_c_order(number, &shape) as usize * size;
            file.read_exact(&mut numbers[start..start + size]).map_err(|_| raw::CUT_SHORT)?;
            skipped_items = self.frames - 1;
        }
        Ok(numbers)
    }
}

impl Item {
    fn of(written: &npyz::DType, wanted: &Type) -> Outcome<Self> {
        match (written, wanted) {
            (_, Type::Struct(own)) => Ok(Self::Record(Records::new(written, own)?)),
            (npyz::DType::Plain(plain), _) => Ok(Self::Numbers {
                element: records::element_of(plain)?,
                is_big_endian: plain.endianness() == npyz::Endianness::Big,
            }),
            _ => Err(RECORDS.into()),
        }
    }

    fn lanes(&self) -> usize {
        if let Self::Numbers { element, .. } = self { element.lanes } else { 1 }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Numbers { element, .. } => element.bytes(),
            Self::Record(records) => records.bytes,
        }
    }
}

const RECORDS: &str = "it holds records, not numbers";

/// One of the `frames` that the file must hold, in the buffer's type.
pub(super) fn read(file: &mut (impl Read + Seek), layout: &Layout, frame: u64, frames: u64) -> Outcome {
    let array = Array::open(file, layout)?;
    if array.frames != frames {
        return Err(array.misfit(layout).into());
    }
    let mut numbers = if array.is_in_fortran_order && extents(&array.shape, 1).len() > 1 {
        array.transposed(file, frame)?
    } else {
        let items = product(&array.shape) / frames;
        raw::part(file, frame, items.saturating_mul(array.item.bytes() as u64))?
    };
    let (scalar, is_big_endian) = match array.item {
        Item::Record(records) => return records.convert(&numbers, layout),
        Item::Numbers { element, is_big_endian } => (element.scalar, is_big_endian),
    };
    let size = scalar.bytes();
    if is_big_endian {
        for number in numbers.chunks_exact_mut(size) {
            number.reverse();
        }
    }
    if layout.element.scalars() == [scalar] && numbers.len() as u64 == layout.bytes() {
        return Ok(numbers);
    }
    Ok(layout.collect(|position| Ok(scalar.decode(&numbers[position * size..][..size])))?)
}

/// The parser takes a header's length and its nesting on trust, so both are checked first.
fn header(file: &mut impl Read, wanted: &Type) -> Outcome<npyz::NpyHeader> {
    let mut bytes = Vec::new();
    file.take(8).read_to_end(&mut bytes)?;
    let width_of_length = match bytes[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _] => 2,
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _] => 4,
        _ => return Err("it is not a .npy file".into()),
    };
    let mut length = [0; 8];
    file.read_exact(&mut length[..width_of_length]).map_err(|_| raw::CUT_SHORT)?;
    bytes.extend(&length[..width_of_length]);
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER_BYTES {
        return Err(format!("its header is past the limit of {MAX_HEADER_BYTES} bytes").into());
    }
    let start = bytes.len();
    file.take(length).read_to_end(&mut bytes)?;
    let opening_brackets = bytes[start..].iter().filter(|byte| b"([{".contains(byte)).count();
    match wanted {
        Type::Plain(_) if opening_brackets > MAX_OPENING_BRACKETS => Err(RECORDS.into()),
        Type::Struct(_) if nesting(&bytes[start..]) > MAX_DEPTH_WITH_RECORDS => {
            Err(format!("its header is nested past the limit of {MAX_DEPTH_WITH_RECORDS} levels").into())
        }
        _ => Ok(npyz::NpyHeader::from_reader(&bytes[..])?),
    }
}

/// The deepest that brackets lie in each other. Quoted text does not count.
fn nesting(text: &[u8]) -> usize {
    let mut quote = None;
    let mut depth = 0usize;
    let mut deepest = 0;
    for &byte in text {
        match (quote, byte) {
            // No field of a struct needs an escape, which could hide the end of a quotation.
            (_, b'\\') => return usize::MAX,
            (Some(open), _) => quote = (byte != open).then_some(open),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// The shape with the lanes as its last axis, and without the axes of length 1.
fn extents(shape: &[u64], lanes: usize) -> Vec<u64> {
    shape.iter().copied().chain([lanes as u64]).filter(|extent| *extent != 1).collect()
}

fn product(extents: &[u64]) -> u64 {
    extents.iter().fold(1, |product, extent| product.saturating_mul(*extent))
}

fn position_in_c_order(mut in_fortran_order: u64, shape: &[u64]) -> u64 {
    let mut position = 0;
    for extent in shape {
        position = position * extent + in_fortran_order % extent;
        in_fortran_order /= extent;
    }
    position
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn layout(name: &str, shape: &[u64]) -> Layout {
        Layout::new(Element::from_name(name).unwrap().into(), shape.to_vec())
    }

    fn file(descr: &str, fortran_order: &str, shape: &str, numbers: &[u8]) -> Cursor<Vec<u8>> {
        let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
        Cursor::new(
            [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), numbers].concat(),
        )
    }

    fn only_frame(mut file: Cursor<Vec<u8>>, layout: Layout) -> Result<Vec<u8>, String> {
        read(&mut file, &layout, 0, 1).map_err(|error| error.to_string())
    }

    #[test]
    fn numpy_doubles_are_read_as_the_buffers_type() {
        let doubles = file("<f8", "False", "(2,)", bytemuck::cast_slice(&[1.5f64, -2.0]));
        assert_eq!(
            only_frame(doubles.clone(), layout("f32", &[2])).unwrap(),
            bytemuck::cast_slice::<_, u8>(&[1.5f32, -2.0])
        );
        assert_eq!(only_frame(doubles, layout("i32", &[2])).unwrap_err(), "1.5 does not fit in i32");
    }

    #[test]
    fn a_big_endian_array_is_swapped() {
        assert_eq!(
            only_frame(file(">u2", "False", "(1,)", &[1, 2]), layout("u16", &[1])).unwrap(),
            258u16.to_ne_bytes()
        );
    }

    #[test]
    fn a_transposed_or_short_array_is_refused() {
        for order in ["False", "True"] {
            let refusal =
                |shape, numbers| only_frame(file("|u1", order, shape, numbers), layout("u8", &[2, 3])).unwrap_err();
            assert_eq!(refusal("(3, 2)", &[0; 6]), "it holds u8[3, 2], and the buffer is u8[2, 3]");
            assert_eq!(refusal("(2, 3)", &[0; 5]), "it is cut short");
        }
    }

    #[test]
    fn an_array_in_fortran_order_has_the_values_that_numpy_shows() {
        // These are the bytes of `numpy.asfortranarray(numpy.arange(12, dtype="u1").reshape(2, 2, 3))`.
        let array = file("|u1", "True", "(2, 2, 3)", &[0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11]);
        for shape in [&[2, 2, 3][..], &[12]] {
            assert_eq!(only_frame(array.clone(), layout("u8", shape)).unwrap(), Vec::from_iter(0..12));
        }
        assert_eq!(read(&mut array.clone(), &layout("u8x3", &[2]), 1, 2).unwrap(), [6, 7, 8, 0, 9, 10, 11, 0]);

        let complex = file("<c8", "True", "(2, 2)", bytemuck::cast_slice(&[0f32, 1., 4., 5., 2., 3., 6., 7.]));
        let in_order = [0f32, 1., 2., 3., 4., 5., 6., 7.];
        assert_eq!(only_frame(complex, layout("f32x2", &[2, 2])).unwrap(), bytemuck::cast_slice::<_, u8>(&in_order));
    }

    #[test]
    fn a_header_that_is_long_or_deep_is_refused() {
        let refusal = |shape: String| only_frame(file("|u1", "False", &shape, &[]), layout("u8", &[1])).unwrap_err();
        assert_eq!(refusal("(".repeat(9000)), RECORDS);
        assert_eq!(refusal(" ".repeat(20_000)), "its header is past the limit of 10000 bytes");
    }
}
