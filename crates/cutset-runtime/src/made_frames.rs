//! Makes the frames of inputs, and keeps generated ones from one request to the next. A formula can take far longer
//! for a frame than the pipeline does, and every pass of a rehearsal needs the same few.

use crate::error::RunError;
use crate::job::JobBuffer;
use crate::spool::Spool;

/// It bounds the frames that are kept, and those that are made at once.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(crate) struct MadeFrames {
    /// The first frames of each buffer.
    kept: Vec<(JobBuffer, Vec<Vec<u8>>)>,
    bytes: u64,
}

impl MadeFrames {
    /// Appends a buffer's first `count` frames.
    pub fn append(&mut self, spool: &mut Spool, buffer: &JobBuffer, count: u64) -> Result<(), RunError> {
        let known = self.kept.iter().position(|(other, _)| other == buffer);
        let position = known.unwrap_or_else(|| {
            self.kept.push((buffer.clone(), Vec::new()));
            self.kept.len() - 1
        });
        let (_, kept) = &mut self.kept[position];
        for frame in kept.iter().take(count as usize) {
            spool.append(frame)?;
        }

        // A file may change, and is quick to read.
        let is_generated = buffer.given_frames().is_none();
        let at_once = (MAX_BYTES / buffer.bytes().max(1)).max(2);
        for first in (kept.len() as u64..count).step_by(at_once as usize) {
            for frame in make(buffer, first..count.min(first + at_once))? {
                spool.append(&frame)?;
                if is_generated && self.bytes + buffer.bytes() <= MAX_BYTES {
                    self.bytes += buffer.bytes();
                    kept.push(frame);
                }
            }
        }
        Ok(())
    }
}

/// Each frame gets a thread.
fn make(buffer: &JobBuffer, frames: std::ops::Range<u64>) -> Result<Vec<Vec<u8>>, RunError> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = frames.map(|frame| scope.spawn(move || buffer.contents(frame))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
