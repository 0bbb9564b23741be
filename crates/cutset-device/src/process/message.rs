//! The bytes of a message: the number of blobs, and then the JSON and each blob behind its length.

use std::io::{self, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The raw bytes that go with a message, such as buffers' contents.
pub type Blobs = Vec<Vec<u8>>;

pub(super) fn write(socket: &mut impl Write, message: &impl Serialize, blobs: &[&[u8]]) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    let mut socket = io::BufWriter::new(socket);
    write_number(&mut socket, blobs.len())?;
    write_part(&mut socket, &json)?;
    for blob in blobs {
        write_part(&mut socket, blob)?;
    }
    socket.flush()
}

pub(super) fn read<T: DeserializeOwned>(socket: &mut impl Read) -> io::Result<(T, Blobs)> {
    let blob_count = read_number(socket)?;
    let message = serde_json::from_slice(&read_part(socket)?)?;
    let mut blobs = Blobs::new();
    for _ in 0..blob_count {
        blobs.push(read_part(socket)?);
    }
    Ok((message, blobs))
}

fn write_part(socket: &mut impl Write, part: &[u8]) -> io::Result<()> {
    write_number(socket, part.len())?;
    socket.write_all(part)
}

fn read_part(socket: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = read_number(socket)?;
    let mut part = Vec::new();
    // A damaged worker may send any length.
    part.try_reserve_exact(length as usize)?;
    socket.take(length).read_to_end(&mut part)?;
    if part.len() as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(part)
}

fn write_number(socket: &mut impl Write, number: usize) -> io::Result<()> {
    socket.write_all(&(number as u64).to_le_bytes())
}

fn read_number(socket: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    socket.read_exact(&mut bytes)?;
    Ok(u64::from_le_bytes(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded() -> Vec<u8> {
        let mut bytes = Vec::new();
        write(&mut bytes, &"text", &[&[1, 2, 3], &[]]).unwrap();
        bytes
    }

    #[test]
    fn a_message_arrives_with_its_blobs() {
        let (message, blobs) = read::<String>(&mut &encoded()[..]).unwrap();
        assert_eq!(message, "text");
        assert_eq!(blobs, [vec![1, 2, 3], vec![]]);
    }

    #[test]
    fn a_message_that_is_cut_short_or_garbled_is_an_error() {
        let bytes = encoded();
        for length in 0..bytes.len() {
            assert!(read::<String>(&mut &bytes[..length]).is_err(), "{length}");
        }
        assert!(read::<String>(&mut &[0xff; 64][..]).is_err());
    }
}
