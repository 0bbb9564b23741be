//! Buffers from files of bytes as on the device.

use std::error::Error;
use std::io::{Read, Seek};

use super::Layout;

pub(super) type Outcome<T = Vec<u8>> = Result<T, Box<dyn Error>>;

pub(super) const CUT_SHORT: &str = "it is cut short";

/// How many frames a file of so many bytes holds.
pub(super) fn count(bytes: u64, layout: &Layout) -> Outcome<u64> {
    if bytes > 0 && bytes.is_multiple_of(layout.bytes()) {
        Ok(bytes / layout.bytes())
    } else {
        Err(wrong_size(bytes, layout))
    }
}

pub(super) fn wrong_size(bytes: u64, layout: &Layout) -> Box<dyn Error> {
    let mut message = format!("it has {bytes} bytes, and raw {layout} takes {}", layout.bytes());
    if could_be_packed(bytes, layout) {
        message += &format!("; {}", padding_advice(layout));
    }
    message.into()
}

/// Whether so many bytes are whole frames of vectors of three without their padding.
pub(super) fn could_be_packed(bytes: u64, layout: &Layout) -> bool {
    let is_padded = layout.element.as_plain().is_some_and(|element| element.lanes == 3);
    is_padded && bytes > 0 && bytes.is_multiple_of(layout.bytes() / 4 * 3)
}

pub(super) fn padding_advice(layout: &Layout) -> String {
    let element = &layout.element;
    format!(
        "{element} pads each three numbers to four, and packed data is {} with a last dimension of 3",
        element.scalars()[0]
    )
}

/// The part of this number, where the rest of the file consists of parts of so many `bytes`.
pub(super) fn part(file: &mut (impl Read + Seek), number: u64, bytes: u64) -> Outcome {
    file.seek_relative(number.saturating_mul(bytes).try_into()?)?;
    let mut part = reserved(bytes)?;
    if file.take(bytes).read_to_end(&mut part)? as u64 == bytes { Ok(part) } else { Err(CUT_SHORT.into()) }
}

/// An empty vector with room for so many bytes, if the host has it.
pub(super) fn reserved(bytes: u64) -> Outcome {
    let mut room = Vec::new();
    room.try_reserve_exact(bytes as usize).map_err(|_| format!("its {bytes} bytes do not fit in the host's memory"))?;
    Ok(room)
}
