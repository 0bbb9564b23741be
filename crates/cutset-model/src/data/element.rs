//! The types of a buffer's elements, and the bytes of their numbers.

use std::fmt;

use half::f16;
use serde::{Deserialize, Serialize};

use crate::expr::Value;

/// An OpenCL scalar type, or a vector of one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Element {
    pub scalar: Scalar,
    pub lanes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

struct Facts {
    scalar: Scalar,
    /// The name in a model.
    name: &'static str,
    c_name: &'static str,
    bytes: usize,
}

/// The facts of each type, in the order of [`Scalar`].
const SCALARS: [Facts; 11] = [
    Facts { scalar: Scalar::I8, name: "i8", c_name: "char", bytes: 1 },
    Facts { scalar: Scalar::U8, name: "u8", c_name: "uchar", bytes: 1 },
    Facts { scalar: Scalar::I16, name: "i16", c_name: "short", bytes: 2 },
    Facts { scalar: Scalar::U16, name: "u16", c_name: "ushort", bytes: 2 },
    Facts { scalar: Scalar::I32, name: "i32", c_name: "int", bytes: 4 },
    Facts { scalar: Scalar::U32, name: "u32", c_name: "uint", bytes: 4 },
    Facts { scalar: Scalar::I64, name: "i64", c_name: "long", bytes: 8 },
    Facts { scalar: Scalar::U64, name: "u64", c_name: "ulong", bytes: 8 },
    Facts { scalar: Scalar::F16, name: "f16", c_name: "half", bytes: 2 },
    Facts { scalar: Scalar::F32, name: "f32", c_name: "float", bytes: 4 },
    Facts { scalar: Scalar::F64, name: "f64", c_name: "double", bytes: 8 },
];

impl Element {
    pub fn all() -> impl Iterator<Item = Self> {
        [1, 2, 3, 4, 8, 16].into_iter().flat_map(|lanes| SCALARS.map(|facts| Self { scalar: facts.scalar, lanes }))
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|element| element.to_string() == name)
    }

    pub fn from_c_name(name: &str) -> Option<Self> {
        let name = name.trim().replace("unsigned ", "u");
        Self::all().find(|element| element.c_name() == name)
    }

    pub fn c_name(self) -> String {
        let base = SCALARS[self.scalar as usize].c_name;
        if self.lanes == 1 { base.to_owned() } else { format!("{base}{}", self.lanes) }
    }

    /// A vector of three takes the room of four.
    pub fn stored_lanes(self) -> usize {
        self.lanes.next_power_of_two()
    }

    /// Whether the number at this position in a buffer is the fourth of a vector of three.
    pub fn is_padding(self, position: usize) -> bool {
        self.lanes == 3 && position % 4 == 3
    }

    pub fn bytes(self) -> usize {
        self.scalar.bytes() * self.stored_lanes()
    }

    /// The bytes of one element. A single value fills every lane.
    pub fn encode(self, lanes: &[Value]) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::with_capacity(self.bytes());
        for value in lanes.iter().cycle().take(self.stored_lanes()) {
            self.scalar.encode(*value, &mut bytes)?;
        }
        Ok(bytes)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.lanes == 1 { self.scalar.fmt(f) } else { write!(f, "{}x{}", self.scalar, self.lanes) }
    }
}

impl Scalar {
    pub fn bytes(self) -> usize {
        SCALARS[self as usize].bytes
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Appends `value`, unless this type cannot hold it. Floats are rounded.
    pub fn encode(self, value: Value, out: &mut Vec<u8>) -> Result<(), String> {
        macro_rules! integer {
            ($type:ty) => {
                value.as_whole().and_then(|int| <$type>::try_from(int).ok()).map(|int| out.extend(int.to_ne_bytes()))
            };
        }
        macro_rules! float {
            ($convert:expr) => {
                value.as_float().and_then(|wide| {
                    Some($convert(wide))
                        .filter(|x| x.is_finite() == wide.is_finite())
                        .map(|x| out.extend(x.to_ne_bytes()))
                })
            };
        }
        match self {
            Self::I8 => integer!(i8),
            Self::U8 => integer!(u8),
            Self::I16 => integer!(i16),
            Self::U16 => integer!(u16),
            Self::I32 => integer!(i32),
            Self::U32 => integer!(u32),
            Self::I64 => integer!(i64),
            Self::U64 => integer!(u64),
            Self::F16 => float!(f16::from_f64),
            Self::F32 => float!(|x: f64| x as f32),
            Self::F64 => float!(|x: f64| x),
        }
        .ok_or_else(|| format!("{} does not fit in {self}", value.as_literal()))
    }

    /// The number in `bytes`, which must be of this type's size. A float may be infinite or NaN.
    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Value {
        use bytemuck::pod_read_unaligned as read;
        match self {
            Self::I8 => Value::Int(read::<i8>(bytes).into()),
            Self::U8 => Value::Int(read::<u8>(bytes).into()),
            Self::I16 => Value::Int(read::<i16>(bytes).into()),
            Self::U16 => Value::Int(read::<u16>(bytes).into()),
            Self::I32 => Value::Int(read::<i32>(bytes).into()),
            Self::U32 => Value::Int(read::<u32>(bytes).into()),
            Self::I64 => Value::Int(read::<i64>(bytes).into()),
            Self::U64 => Value::Int(read::<u64>(bytes).into()),
            Self::F16 => Value::Float(read::<f16>(bytes).into()),
            Self::F32 => Value::Float(read::<f32>(bytes).into()),
            Self::F64 => Value::Float(read::<f64>(bytes)),
        }
    }

    #[inline]
    pub fn decode_float(self, bytes: &[u8]) -> f64 {
        self.decode(bytes).as_float().expect("a decoded value is a number")
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        SCALARS[*self as usize].name.fmt(f)
    }
}
