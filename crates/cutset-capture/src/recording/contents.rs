//! The bytes that the layer has stored.

use std::io;
use std::path::PathBuf;

use cutset_layer::trace::Blob;

pub struct Contents {
    pub folder: PathBuf,
}

impl Contents {
    pub fn read(&self, blob: Blob) -> io::Result<Vec<u8>> {
        std::fs::read(blob.path_in(&self.folder))
    }

    pub fn add(&self, bytes: &[u8]) -> io::Result<Blob> {
        let blob = Blob::of(bytes);
        let path = blob.path_in(&self.folder);
        if !path.exists() {
            std::fs::write(path, bytes)?;
        }
        Ok(blob)
    }

    /// The first so many bytes, if the rest only repeat them.
    pub fn pattern(&self, blob: Blob, bytes: usize) -> io::Result<Option<Vec<u8>>> {
        let all = self.read(blob)?;
        Ok(all.get(..bytes).filter(|first| all.chunks(bytes).all(|own| own == *first)).map(<[u8]>::to_vec))
    }
}
