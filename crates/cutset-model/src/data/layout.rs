//! How many elements of which type a buffer has.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Element, Type};
use crate::expr::Value;
use crate::image::{ChannelOrder, ImageFormat};
use crate::stop::Stop;

/// A buffer's element type and extents, the slowest-moving first.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub element: Type,
    pub shape: Vec<u64>,
    /// For an image, what its numbers mean as colours.
    pub format: Option<ImageFormat>,
}

impl Layout {
    pub fn new(element: Type, shape: Vec<u64>) -> Self {
        Self { element, shape, format: None }
    }

    /// For each lane of a pixel, whether it is red, green, blue or alpha, as 0 to 3.
    pub(super) fn colours(&self) -> [usize; 4] {
        match self.format.map(|format| format.order) {
            Some(ChannelOrder::Bgra | ChannelOrder::Sbgra) => [2, 1, 0, 3],
            Some(ChannelOrder::Argb) => [3, 0, 1, 2],
            Some(ChannelOrder::Abgr) => [3, 2, 1, 0],
            _ => [0, 1, 2, 3],
        }
    }

    pub fn elements(&self) -> u64 {
        self.shape.iter().fold(1, |product, extent| product.saturating_mul(*extent))
    }

    /// How many numbers it holds, without any padding.
    pub fn numbers(&self) -> u64 {
        self.elements().saturating_mul(self.element.numbers() as u64)
    }

    pub fn bytes(&self) -> u64 {
        self.elements().saturating_mul(self.element.bytes() as u64)
    }

    /// An empty vector with room for its bytes.
    pub(super) fn reserved(&self) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        let reserving = bytes.try_reserve_exact(self.bytes() as usize);
        reserving.map_err(|_| format!("{self} does not fit in the host's memory"))?;
        Ok(bytes)
    }

    /// As [`Self::collect`], but it fails soon after `stop` is due.
    pub(super) fn collect_until(
        &self,
        stop: &Stop,
        mut number: impl FnMut(usize) -> Result<Value, String>,
    ) -> Result<Vec<u8>, String> {
        const NUMBERS_PER_CHECK: usize = 1024;
        self.collect(|position| {
            let is_stopped = position % NUMBERS_PER_CHECK == 0 && stop.is_due();
            if is_stopped { Err("it was interrupted".to_owned()) } else { number(position) }
        })
    }

    /// Lays out one number for each lane of each element.
    pub(super) fn collect(&self, mut number: impl FnMut(usize) -> Result<Value, String>) -> Result<Vec<u8>, String> {
        let element @ Element { scalar, lanes } = self.element.as_plain().expect("structs are made column by column");
        let mut bytes = self.reserved()?;
        for position in 0..self.elements() as usize {
            for lane in 0..lanes {
                scalar.encode(number(position * lanes + lane)?, &mut bytes)?;
            }
            bytes.resize((position + 1) * element.bytes(), 0);
        }
        Ok(bytes)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{:?}", self.element, self.shape)
    }
}
