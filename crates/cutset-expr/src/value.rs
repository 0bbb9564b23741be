//! The values of expressions, with their order, their conversions and their written forms.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;
use std::hash::{Hash, Hasher};

use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// What an expression evaluates to.
///
/// `==` and `Hash` are structural, so `1` differs from `1.0`; [`Value::compare`] is Python's comparison.
#[derive(Debug, Clone, Copy)]
pub enum Value {
    Int(i128),
    /// A float is finite, unless it was decoded from a buffer.
    Float(f64),
    Bool(bool),
    /// A string is interned, which keeps values `Copy` in the index's inner loop.
    Str(&'static str),
}

/// Every integer below this magnitude is exact as an `f64`.
pub(crate) const EXACT_FLOATS: f64 = (1u64 << 53) as f64;

impl Value {
    /// Interns `text`, which then lives as long as the process.
    pub fn string(text: &str) -> Self {
        static INTERNED: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let mut interned = INTERNED.lock();
        if let Some(known) = interned.get(text) {
            return Self::Str(known);
        }
        let leaked = String::leak(text.to_owned());
        interned.insert(leaked);
        Self::Str(leaked)
    }

    /// Reads a value as a person or a CSV file writes it: a number or a boolean if it is one, else bare text.
    pub fn from_bare(text: &str) -> Self {
        let text = text.trim();
        if let Ok(int) = text.parse() {
            return Self::Int(int);
        }
        if let Ok(float) = text.parse::<f64>()
            && float.is_finite()
        {
            return Self::Float(float);
        }
        match text {
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            _ => Self::string(text.trim_matches(['\'', '"'])),
        }
    }

    #[inline]
    pub fn is_true(self) -> bool {
        match self {
            Self::Bool(flag) => flag,
            Self::Int(int) => int != 0,
            Self::Float(float) => float != 0.0,
            Self::Str(text) => !text.is_empty(),
        }
    }

    #[inline]
    pub fn as_str(self) -> Option<&'static str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// The value as Python's `int` sees it, where a boolean is 0 or 1.
    #[inline]
    pub fn as_int(self) -> Option<i128> {
        match self {
            Self::Int(int) => Some(int),
            Self::Bool(flag) => Some(flag.into()),
            _ => None,
        }
    }

    /// As [`Value::as_int`], but also takes a whole float, such as the result of `512 / 4`.
    #[inline]
    pub fn as_whole(self) -> Option<i128> {
        match self {
            Self::Float(float) => (float.fract() == 0.0 && float.abs() < i128::MAX as f64).then_some(float as i128),
            other => other.as_int(),
        }
    }

    #[inline]
    pub fn as_float(self) -> Option<f64> {
        if let Self::Float(float) = self {
            return Some(float);
        }
        let int = self.as_int()?;
        Some(match i64::try_from(int) {
            Ok(narrow) => narrow as f64,
            Err(_) => wide_to_float(int),
        })
    }

    /// Python's order, exact between integers and floats. A string and a number have none.
    #[inline]
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            (Self::Str(a), Self::Str(b)) => Some(a.cmp(b)),
            _ => {
                let a = self.as_float()?;
                let b = other.as_float()?;
                if a == b && a.abs() >= EXACT_FLOATS { Some(self.break_tie(other)) } else { a.partial_cmp(&b) }
            }
        }
    }

    /// Orders two numbers that are equal as floats, but so large that one may have been rounded.
    #[cold]
    #[inline(never)]
    fn break_tie(self, other: Self) -> Ordering {
        match (self.as_whole(), other.as_whole()) {
            (Some(a), Some(b)) => a.cmp(&b),
            _ => Ordering::Equal,
        }
    }

    /// One representative for all values that Python calls equal.
    #[inline]
    pub fn canonical(self) -> Self {
        self.as_whole().map_or(self, Self::Int)
    }

    /// The value as the body of an OpenCL C macro.
    pub fn as_macro(self) -> String {
        match self.canonical() {
            Self::Float(float) => format!("{float:?}"),
            Self::Int(int) if int.unsigned_abs() > u64::MAX.into() => format!("{:e}", int as f64),
            other => other.to_string(),
        }
    }

    /// As [`Value::as_macro`], but a number is a floating literal even if it is whole.
    pub fn as_floating_macro(self) -> String {
        match self {
            Self::Int(int) => format!("{:?}", int as f64),
            Self::Float(float) => format!("{float:?}"),
            Self::Bool(_) | Self::Str(_) => self.as_macro(),
        }
    }

    /// The value as an expression that evaluates to it.
    pub fn as_literal(self) -> String {
        match self {
            Self::Str(text) => format!("{text:?}"),
            other => other.to_string(),
        }
    }
}

/// This conversion is a slow library call. Inlined, it would be made for every integer in case it were needed.
#[cold]
#[inline(never)]
fn wide_to_float(int: i128) -> f64 {
    std::hint::black_box(int) as f64
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(int) => int.fmt(f),
            Self::Float(float) => write!(f, "{float:?}"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Str(text) => text.fmt(f),
        }
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Str(a), Self::Str(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Self::Int(int) => state.write_u64(int as u64 ^ (int >> 64) as u64),
            Self::Float(float) => state.write_u64(float.to_bits().rotate_left(24)),
            Self::Bool(flag) => state.write_u64(flag.into()),
            Self::Str(text) => text.hash(state),
        }
    }
}

impl From<u64> for Value {
    #[inline]
    fn from(int: u64) -> Self {
        Self::Int(int.into())
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Int(int) => match (i64::try_from(int), u64::try_from(int)) {
                (Ok(signed), _) => serializer.serialize_i64(signed),
                (_, Ok(unsigned)) => serializer.serialize_u64(unsigned),
                _ => serializer.serialize_f64(int as f64),
            },
            Self::Float(float) => serializer.serialize_f64(float),
            Self::Bool(flag) => serializer.serialize_bool(flag),
            Self::Str(text) => serializer.serialize_str(text),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a number, a boolean or a string")]
        enum Written {
            Signed(i64),
            Unsigned(u64),
            Float(f64),
            Bool(bool),
            Str(String),
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::Signed(int) => Self::Int(int.into()),
            Written::Unsigned(int) => int.into(),
            Written::Float(float) => Self::Float(float),
            Written::Bool(flag) => Self::Bool(flag),
            Written::Str(text) => Self::string(&text),
        })
    }
}
