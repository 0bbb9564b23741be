//! A buffer's frames, held in memory.

use std::fmt;
use std::sync::Arc;

use base64::display::Base64Display;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A list of frames, each the raw bytes of a buffer as on the device. A clone shares the bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Frames(Arc<[Frame]>);

impl Frames {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(|frame| frame.0.as_slice())
    }

    /// The frame with this number, starting again after the last. `None` if the list is empty.
    pub(super) fn cycled(&self, number: u64) -> Option<&[u8]> {
        let position = number.checked_rem(self.len() as u64)?;
        Some(&self.0[position as usize].0)
    }
}

impl From<Vec<Vec<u8>>> for Frames {
    fn from(frames: Vec<Vec<u8>>) -> Self {
        Self(frames.into_iter().map(Frame).collect())
    }
}

/// Frames reach a worker as JSON, where an array of numbers would be nearly three times as long as base64.
#[derive(PartialEq, Eq)]
struct Frame(Vec<u8>);

impl Serialize for Frame {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(&self.0, &BASE64_STANDARD))
    }
}

impl<'de> Deserialize<'de> for Frame {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64_STANDARD.decode(text).map(Self).map_err(serde::de::Error::custom)
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}
