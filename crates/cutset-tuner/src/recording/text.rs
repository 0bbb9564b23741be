//! Gets a recording's text from its file, within the limit on its size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use cutset_model::stop::Stop;
use flate2::read::MultiGzDecoder;

use super::error::{MAX_BYTES, ReadError};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BYTE_ORDER_MARK: char = '\u{feff}';
/// An interruption is noticed after each chunk.
const CHUNK_BYTES: usize = 1 << 20;

/// Reads a file or a pipe, and unpacks it if it is gzipped.
pub(super) fn read(path: &Path, stop: &Stop) -> Result<String, ReadError> {
    let file = File::open(path)?;
    let stated_size = file.metadata()?.len();
    let mut bytes = read_all(file, stated_size, stop)?;
    if bytes.starts_with(&GZIP_MAGIC) {
        // A small file can unpack to any size, so it is measured before any of that is kept.
        let size = for_each_chunk(MultiGzDecoder::new(&bytes[..]), stop, |_| Ok(()))?;
        bytes = read_all(MultiGzDecoder::new(&bytes[..]), size, stop)?;
    }
    let mut text =
        String::from_utf8(bytes).map_err(|_| ReadError::invalid("it is not UTF-8 text; save it as UTF-8"))?;
    let marks = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
    text.drain(..marks);
    Ok(text)
}

fn read_all(source: impl Read, expected_size: u64, stop: &Stop) -> Result<Vec<u8>, ReadError> {
    check_size(expected_size)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected_size as usize)?;
    for_each_chunk(source, stop, |chunk| {
        bytes.try_reserve(chunk.len())?;
        bytes.extend_from_slice(chunk);
        Ok(())
    })?;
    Ok(bytes)
}

/// Returns the number of bytes in all the chunks.
fn for_each_chunk(
    mut source: impl Read,
    stop: &Stop,
    mut take: impl FnMut(&[u8]) -> Result<(), ReadError>,
) -> Result<u64, ReadError> {
    let mut chunk = vec![0; CHUNK_BYTES];
    let mut size = 0;
    loop {
        ReadError::check(stop)?;
        let length = match source.read(&mut chunk) {
            Ok(0) => return Ok(size),
            Ok(length) => length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error.into()),
        };
        size += length as u64;
        check_size(size)?;
        take(&chunk[..length])?;
    }
}

fn check_size(size: u64) -> Result<(), ReadError> {
    if size > MAX_BYTES { Err(ReadError::too_many("GiB", (MAX_BYTES >> 30) as usize)) } else { Ok(()) }
}

/// Gives the line numbers of rising positions in a text, in one pass over it.
pub(super) struct LineCounter<'a> {
    text: &'a [u8],
    counted_bytes: usize,
    line: u32,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), counted_bytes: 0, line: 1 }
    }

    /// Returns the line of the first byte from `offset` on that ends no line.
    pub fn line_at(&mut self, offset: usize) -> u32 {
        while let Some(&byte) = self.text.get(self.counted_bytes) {
            let is_line_end = byte == b'\n' || byte == b'\r';
            if self.counted_bytes >= offset && !is_line_end {
                break;
            }
            self.counted_bytes += 1;
            let is_half_of_crlf = byte == b'\r' && self.text.get(self.counted_bytes) == Some(&b'\n');
            self.line += u32::from(is_line_end && !is_half_of_crlf);
        }
        self.line
    }
}
