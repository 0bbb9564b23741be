//! How names, text, numbers and arrays are spelt in C. Everything is also C++.

use std::fmt::{Display, Write};

use cutset_model::data::Scalar;
use cutset_model::expr::Value;

/// C99 promises string literals of 4095 bytes, and pedantic compilers refuse longer ones.
const MAX_LITERAL_BYTES: usize = 4000;

/// The text of a header, which grows by one definition at a time.
pub(super) struct Definitions {
    /// The start of every name that is the model's own.
    pub prefix: String,
    pub text: String,
}

/// An array as the two fields of a struct that refer to it. It displays as those.
#[derive(Clone)]
pub(super) struct Array {
    pub count: usize,
    /// `NULL` for an empty array, which C does not have.
    pub pointer: String,
}

impl Definitions {
    pub fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }

    /// Defines an array of constants, named with the prefix, unless it is empty.
    pub fn array(&mut self, element: &str, name: &str, items: &[String]) -> Array {
        if items.is_empty() {
            return Array::none();
        }
        let pointer = format!("{}_{name}", self.prefix);
        let has_records = items.len() > 1 && items[0].starts_with('{');
        let body = if has_records { format!("\n    {},\n", items.join(",\n    ")) } else { items.join(", ") };
        self.line(format_args!("static {element} const {pointer}[] = {{{body}}};"));
        Array { count: items.len(), pointer }
    }

    /// Defines an array of the numbers in `bytes`.
    pub fn numbers(&mut self, scalar: Scalar, name: &str, bytes: &[u8]) -> Array {
        let numbers: Vec<_> = bytes.chunks_exact(scalar.bytes()).map(|one| number(scalar, one)).collect();
        self.array(host_type(scalar), name, &numbers)
    }

    /// Defines strings that together are `text`, and returns their names.
    pub fn pieces(&mut self, name: &str, text: &str) -> Vec<String> {
        let mut names = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let room = &rest[..rest.floor_char_boundary(MAX_LITERAL_BYTES)];
            let length = room.rfind('\n').map_or(room.len(), |line_end| line_end + 1);
            let (piece, after) = rest.split_at(length);
            let lines: Vec<_> = piece.split_inclusive('\n').map(literal).collect();
            let piece_name = format!("{}_{name}_{}", self.prefix, names.len());
            self.line(format_args!("static const char {piece_name}[] =\n    {};", lines.join("\n    ")));
            names.push(piece_name);
            rest = after;
        }
        names
    }
}

impl Array {
    pub fn none() -> Self {
        Self { count: 0, pointer: "NULL".to_owned() }
    }
}

impl Display for Array {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}, {}", self.count, self.pointer)
    }
}

/// The initialiser of a struct or an array.
pub(super) fn braced(fields: &[&dyn Display]) -> String {
    let fields: Vec<_> = fields.iter().map(ToString::to_string).collect();
    format!("{{{}}}", fields.join(", "))
}

/// The letters and digits of `parts`, with one `_` wherever anything else was.
pub(super) fn identifier(parts: &[&str]) -> String {
    let words = parts.iter().flat_map(|part| part.split(|character: char| !character.is_ascii_alphanumeric()));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) { name } else { format!("k{name}") }
}

pub(super) fn literal(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.bytes() {
        match byte {
            // A `?` could start a trigraph.
            b'"' | b'\\' | b'?' => quoted.extend(['\\', char::from(byte)]),
            b'\n' => quoted += "\\n",
            b' '..=b'~' => quoted.push(char::from(byte)),
            _ => _ = write!(quoted, "\\{byte:03o}"),
        }
    }
    quoted + "\""
}

pub(super) fn literal_or_null(text: Option<&str>) -> String {
    text.map_or("NULL".to_owned(), literal)
}

/// C reads a minus as an operator, and has no plain literal past the largest `long long`.
pub(super) fn integer(number: i128) -> String {
    if number > i64::MAX.into() {
        format!("{number}ull")
    } else if number == i64::MIN.into() {
        format!("({} - 1)", number + 1)
    } else {
        number.to_string()
    }
}

/// The literal reads back as the very same number.
pub(super) fn double(number: f64) -> String {
    format!("{number:?}")
}

/// C has no `half`, so one is given as its bits.
fn number(scalar: Scalar, bytes: &[u8]) -> String {
    let stored_as = if scalar == Scalar::F16 { Scalar::U16 } else { scalar };
    match stored_as.decode(bytes) {
        Value::Int(whole) => integer(whole),
        _ if scalar == Scalar::F32 => format!("{:?}f", scalar.decode_float(bytes) as f32),
        _ => double(scalar.decode_float(bytes)),
    }
}

fn host_type(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I8 => "signed char",
        Scalar::U8 => "unsigned char",
        Scalar::I16 => "short",
        Scalar::U16 | Scalar::F16 => "unsigned short",
        Scalar::I32 => "int",
        Scalar::U32 => "unsigned",
        Scalar::I64 => "long long",
        Scalar::U64 => "unsigned long long",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}
