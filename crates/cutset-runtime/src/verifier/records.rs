//! Keeps the reference's outputs in a spool, and compares with them without loading a large one whole.
//!
//! Each frame has a record for each part of a verified output: the allowance, the reference's bytes, and any noise.

use std::ops::Range;

use cutset_model::data::{Allowance, Comparison, Element, Mismatch, Noise, Part};

use super::outputs::{VerifiedOutput, all_parts};
use crate::error::RunError;
use crate::spool::Spool;

/// A piece of this size stays in the cache between being read and being compared.
const PIECE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NoiseHandling {
    Ignored,
    /// The reference also runs on nudged inputs, which takes six times as long.
    Measured,
}

pub(super) struct Records {
    spool: Spool,
    noise: NoiseHandling,
    frame_bytes: u64,
    /// One for each part.
    places: Vec<RecordPlace>,
    /// These two take what is read from the disk.
    reference_room: Vec<u8>,
    noise_room: Vec<u8>,
}

struct RecordPlace {
    element: Element,
    /// Where its record starts within a frame.
    offset: u64,
}

/// One part of one frame, in the spool.
struct Record {
    element: Element,
    allowance: Allowance,
    reference_start: u64,
    noise_start: u64,
}

/// The size of one frame's records. It is 0 if no output is verified.
pub(super) fn frame_bytes(outputs: &[VerifiedOutput], noise: NoiseHandling) -> u64 {
    all_parts(outputs).map(|part| record_bytes(part, noise)).sum()
}

impl Records {
    /// Makes room for so many frames.
    pub fn new(outputs: &[VerifiedOutput], noise: NoiseHandling, frames: u64) -> Result<Self, RunError> {
        let mut places = Vec::new();
        let mut frame_bytes = 0;
        for part in all_parts(outputs) {
            places.push(RecordPlace { element: part.element, offset: frame_bytes });
            frame_bytes += record_bytes(part, noise);
        }
        let spool = Spool::with_room(frame_bytes * frames)?;
        Ok(Self { spool, noise, frame_bytes, places, reference_room: Vec::new(), noise_room: Vec::new() })
    }

    /// Adds the next record. They must come in the order of the frames and their parts.
    pub fn append(&mut self, comparison: &Comparison, noise: &[u8]) -> Result<(), RunError> {
        self.spool.append(&comparison.allowance.to_bytes())?;
        self.spool.append(comparison.reference)?;
        self.spool.append(noise)
    }

    /// How `found` differs from the part of this number in a recorded frame, if it does.
    pub fn mismatch(&mut self, frame: u64, part: usize, found: &[u8]) -> Result<Option<Mismatch>, RunError> {
        let record = self.locate(frame, part, found.len())?;
        // A comparison grants exceptions to a share of the numbers, so the whole passes if each piece does. A piece
        // that fails may only have more than its share, and then the whole decides.
        for piece in pieces(found.len(), PIECE_BYTES.next_multiple_of(record.element.bytes())) {
            if self.mismatch_in(&record, piece, found)?.is_some() {
                return self.mismatch_in(&record, 0..found.len(), found);
            }
        }
        Ok(None)
    }

    fn locate(&self, frame: u64, part: usize, bytes: usize) -> Result<Record, RunError> {
        let RecordPlace { element, offset } = self.places[part];
        let start = frame * self.frame_bytes + offset;
        let mut allowance = [0; Allowance::BYTES];
        self.spool.read(start, &mut allowance)?;
        let reference_start = start + Allowance::BYTES as u64;
        let noise_start = reference_start + bytes as u64;
        Ok(Record { element, allowance: Allowance::from_bytes(&allowance), reference_start, noise_start })
    }

    fn mismatch_in(
        &mut self,
        record: &Record,
        piece: Range<usize>,
        found: &[u8],
    ) -> Result<Option<Mismatch>, RunError> {
        let Record { element, allowance, reference_start, noise_start } = *record;
        let reference = self.spool.view(reference_start + piece.start as u64, piece.len(), &mut self.reference_room)?;
        let noise = match self.noise {
            NoiseHandling::Ignored => None,
            NoiseHandling::Measured => {
                let start = noise_start + noise_bytes(element, piece.start) as u64;
                Some(Noise(self.spool.view(start, noise_bytes(element, piece.len()), &mut self.noise_room)?))
            }
        };
        Ok(Comparison { element, reference, allowance, noise }.check(&found[piece]).err())
    }
}

/// Divides `bytes` into pieces of `size`. The last piece takes the remainder too, so that none is too small for a share.
fn pieces(bytes: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    let count = (bytes / size).max(1);
    (0..count).map(move |piece| piece * size..if piece + 1 == count { bytes } else { (piece + 1) * size })
}

fn record_bytes(&Part { element, bytes, .. }: &Part, noise: NoiseHandling) -> u64 {
    let of_noise = if noise == NoiseHandling::Measured { noise_bytes(element, bytes) } else { 0 };
    (Allowance::BYTES + bytes + of_noise) as u64
}

/// The size of the noise of so many bytes of numbers.
fn noise_bytes(element: Element, bytes: usize) -> usize {
    Noise::bytes_for(bytes / element.scalar.bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_cover_every_byte_once() {
        assert_eq!(pieces(35, 10).collect::<Vec<_>>(), [0..10, 10..20, 20..35]);
        assert_eq!(pieces(20, 10).collect::<Vec<_>>(), [0..10, 10..20]);
        assert!(pieces(3, 10).eq(std::iter::once(0..3)));
    }
}
