//! Images, the samplers that read them, and what a device can do with them.
//!
//! On the host an image is a buffer of pixels, row after row, with the channels as they are stored.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::data::{Element, Scalar};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Image {
    pub format: ImageFormat,
    /// The width, the height and the depth. Those past its dimensions are 1.
    pub extents: [u64; 3],
}

/// A device lists its formats for each number of dimensions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ImageFormat {
    pub dimensions: usize,
    pub order: ChannelOrder,
    pub channel: ChannelType,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChannelOrder {
    R,
    A,
    Rg,
    Ra,
    Rgb,
    Rgba,
    Bgra,
    Argb,
    Abgr,
    Intensity,
    Luminance,
    Depth,
    Srgba,
    Sbgra,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChannelType {
    Unorm8,
    Unorm16,
    Snorm8,
    Snorm16,
    I8,
    I16,
    I32,
    U8,
    U16,
    U32,
    F16,
    F32,
    Unorm565,
    Unorm555,
    Unorm101010,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampler {
    /// Whether coordinates go from 0 to 1.
    pub normalized: bool,
    pub addressing: Addressing,
    pub filter: Filter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Addressing {
    None,
    ClampToEdge,
    Clamp,
    Repeat,
    MirroredRepeat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Filter {
    Nearest,
    Linear,
}

/// The default is a device without images.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageLimits {
    /// The largest width and height, of images with one or two dimensions.
    pub max_2d: [u64; 2],
    pub max_3d: [u64; 3],
    pub writes_3d: bool,
    /// Whether one kernel can both read and write an image.
    pub updates: bool,
    pub formats: Vec<ImageFormat>,
}

impl Image {
    /// `shape` has one to three extents, the slowest-moving first.
    pub fn new(order: ChannelOrder, channel: ChannelType, shape: &[u64]) -> Self {
        let mut extents = [1; 3];
        for (extent, given) in extents.iter_mut().zip(shape.iter().rev()) {
            *extent = *given;
        }
        Self { format: ImageFormat { dimensions: shape.len(), order, channel }, extents }
    }

    pub fn bytes(self) -> u64 {
        self.extents.iter().product::<u64>() * self.format.pixel().bytes() as u64
    }
}

impl ImageFormat {
    pub fn pixel(self) -> Element {
        self.order.pixel(self.channel)
    }

    /// The type of a kernel's argument, such as `image2d_t`.
    pub fn c_name(self) -> String {
        format!("image{}d_t", self.dimensions)
    }
}

impl ChannelOrder {
    pub const NAMED: [(&'static str, Self); 14] = [
        ("r", Self::R),
        ("a", Self::A),
        ("rg", Self::Rg),
        ("ra", Self::Ra),
        ("rgb", Self::Rgb),
        ("rgba", Self::Rgba),
        ("bgra", Self::Bgra),
        ("argb", Self::Argb),
        ("abgr", Self::Abgr),
        ("intensity", Self::Intensity),
        ("luminance", Self::Luminance),
        ("depth", Self::Depth),
        ("srgba", Self::Srgba),
        ("sbgra", Self::Sbgra),
    ];

    /// What one pixel is on the host. The three channels of `rgb` are packed in one number.
    pub fn pixel(self, channel: ChannelType) -> Element {
        let lanes = match self {
            Self::R | Self::A | Self::Rgb | Self::Intensity | Self::Luminance | Self::Depth => 1,
            Self::Rg | Self::Ra => 2,
            Self::Rgba | Self::Bgra | Self::Argb | Self::Abgr | Self::Srgba | Self::Sbgra => 4,
        };
        Element { scalar: channel.stored_as(), lanes }
    }

    /// The value of OpenCL's `cl_channel_order`.
    pub fn code(self) -> u32 {
        match self {
            Self::R => 0x10B0,
            Self::A => 0x10B1,
            Self::Rg => 0x10B2,
            Self::Ra => 0x10B3,
            Self::Rgb => 0x10B4,
            Self::Rgba => 0x10B5,
            Self::Bgra => 0x10B6,
            Self::Argb => 0x10B7,
            Self::Intensity => 0x10B8,
            Self::Luminance => 0x10B9,
            Self::Depth => 0x10BD,
            Self::Srgba => 0x10C1,
            Self::Sbgra => 0x10C2,
            Self::Abgr => 0x10C3,
        }
    }
}

impl ChannelType {
    pub const NAMED: [(&'static str, Self); 15] = [
        ("unorm8", Self::Unorm8),
        ("unorm16", Self::Unorm16),
        ("snorm8", Self::Snorm8),
        ("snorm16", Self::Snorm16),
        ("i8", Self::I8),
        ("i16", Self::I16),
        ("i32", Self::I32),
        ("u8", Self::U8),
        ("u16", Self::U16),
        ("u32", Self::U32),
        ("f16", Self::F16),
        ("f32", Self::F32),
        ("unorm565", Self::Unorm565),
        ("unorm555", Self::Unorm555),
        ("unorm101010", Self::Unorm101010),
    ];

    fn stored_as(self) -> Scalar {
        match self {
            Self::Unorm8 | Self::U8 => Scalar::U8,
            Self::Unorm16 | Self::U16 | Self::Unorm565 | Self::Unorm555 => Scalar::U16,
            Self::U32 | Self::Unorm101010 => Scalar::U32,
            Self::Snorm8 | Self::I8 => Scalar::I8,
            Self::Snorm16 | Self::I16 => Scalar::I16,
            Self::I32 => Scalar::I32,
            Self::F16 => Scalar::F16,
            Self::F32 => Scalar::F32,
        }
    }

    pub fn is_packed(self) -> bool {
        matches!(self, Self::Unorm565 | Self::Unorm555 | Self::Unorm101010)
    }

    /// The stored number that stands for 1.0, if each channel is a normalised number of its own.
    pub fn steps(self) -> Option<f64> {
        match self {
            Self::Unorm8 => Some(u8::MAX.into()),
            Self::Unorm16 => Some(u16::MAX.into()),
            Self::Snorm8 => Some(i8::MAX.into()),
            Self::Snorm16 => Some(i16::MAX.into()),
            _ => None,
        }
    }

    /// The value of OpenCL's `cl_channel_type`.
    pub fn code(self) -> u32 {
        match self {
            Self::Snorm8 => 0x10D0,
            Self::Snorm16 => 0x10D1,
            Self::Unorm8 => 0x10D2,
            Self::Unorm16 => 0x10D3,
            Self::Unorm565 => 0x10D4,
            Self::Unorm555 => 0x10D5,
            Self::Unorm101010 => 0x10D6,
            Self::I8 => 0x10D7,
            Self::I16 => 0x10D8,
            Self::I32 => 0x10D9,
            Self::U8 => 0x10DA,
            Self::U16 => 0x10DB,
            Self::U32 => 0x10DC,
            Self::F16 => 0x10DD,
            Self::F32 => 0x10DE,
        }
    }
}

impl Addressing {
    pub const NAMED: [(&'static str, Self); 5] = [
        ("none", Self::None),
        ("clamp_to_edge", Self::ClampToEdge),
        ("clamp", Self::Clamp),
        ("repeat", Self::Repeat),
        ("mirrored_repeat", Self::MirroredRepeat),
    ];

    /// The value of OpenCL's `cl_addressing_mode`.
    pub fn code(self) -> u32 {
        match self {
            Self::None => 0x1130,
            Self::ClampToEdge => 0x1131,
            Self::Clamp => 0x1132,
            Self::Repeat => 0x1133,
            Self::MirroredRepeat => 0x1134,
        }
    }
}

impl Filter {
    pub const NAMED: [(&'static str, Self); 2] = [("nearest", Self::Nearest), ("linear", Self::Linear)];

    /// The value of OpenCL's `cl_filter_mode`.
    pub fn code(self) -> u32 {
        match self {
            Self::Nearest => 0x1140,
            Self::Linear => 0x1141,
        }
    }
}

impl ImageLimits {
    /// The largest extent along each of so many dimensions.
    pub fn largest(&self, dimensions: usize) -> &[u64] {
        if dimensions == 3 { &self.max_3d } else { &self.max_2d[..dimensions] }
    }

    pub fn allow(&self, image: Image) -> bool {
        let mut pairs = image.extents.iter().zip(self.largest(image.format.dimensions));
        self.formats.contains(&image.format) && pairs.all(|(extent, largest)| extent <= largest)
    }
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let order = name_in(&ChannelOrder::NAMED, self.order);
        let channel = name_in(&ChannelType::NAMED, self.channel);
        write!(f, "{}D {order} {channel}", self.dimensions)
    }
}

fn name_in<T: PartialEq>(table: &[(&'static str, T)], wanted: T) -> &'static str {
    table.iter().find(|(_, own)| *own == wanted).expect("the table names every variant").0
}
