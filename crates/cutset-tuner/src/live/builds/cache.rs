//! The folder of builds. Each key has a folder, with a file for each of its items.
//!
//! A file starts with the digest of the rest, so one that is torn or damaged is a miss. So is any failure to read or
//! write: it costs a build, and nothing else.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use cutset_device::process::Blobs;
use cutset_store::keys;

const FORMAT: &str = "v1";
const MAX_BYTES: u64 = 512 << 20;
/// The folder is trimmed whenever this share of its limit has been written, and at the end.
const TRIMS_PER_LIMIT: u64 = 8;

pub(in crate::live) struct BuildCache {
    root: PathBuf,
    max_bytes: u64,
    written_since_trim: AtomicU64,
}

#[derive(Debug, Clone, PartialEq)]
pub(in crate::live) struct Item {
    pub label: String,
    pub blobs: Blobs,
}

/// A key's folder.
struct Entry {
    folder: PathBuf,
    last_use: SystemTime,
    bytes: u64,
}

impl BuildCache {
    /// It is in `lasting` if that can be the user's own folder, since its code will run. Else it is in `scratch`.
    pub fn open(lasting: Option<&Path>, scratch: &Path) -> Self {
        let owner = |folder: &Path| folder.metadata().ok().filter(|own| own.is_dir()).map(|own| own.uid());
        let is_own = |folder: &&Path| {
            _ = DirBuilder::new().mode(0o700).create(folder);
            owner(folder) == owner(scratch)
        };
        let root = lasting.filter(is_own).unwrap_or(scratch).to_owned();
        Self { root, max_bytes: MAX_BYTES, written_since_trim: 0.into() }
    }

    /// The driver bounds and checks this one itself.
    pub fn nvidia_folder(&self) -> PathBuf {
        self.root.join("nvidia")
    }

    pub fn items(&self, key: &str) -> Vec<Item> {
        let folder = self.root.join(FORMAT).join(key);
        _ = File::open(&folder).and_then(|opened| opened.set_modified(SystemTime::now()));
        paths_in(&folder).filter_map(|file| Item::decode(&fs::read(file).ok()?)).collect()
    }

    /// It replaces the key's item of the same label.
    pub fn add(&self, key: &str, item: &Item) {
        let folder = self.root.join(FORMAT).join(key);
        let bytes = item.encode();
        _ = fs::create_dir_all(&folder);
        _ = fs::write(folder.join(keys::digest(&item.label)), &bytes);
        let written = self.written_since_trim.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        if written > self.max_bytes / TRIMS_PER_LIMIT {
            self.trim();
        }
    }

    /// Removes the entries that were used longest ago, until the rest fit.
    fn trim(&self) {
        if self.written_since_trim.swap(0, Ordering::Relaxed) == 0 {
            return;
        }
        let mut entries: Vec<_> = paths_in(&self.root.join(FORMAT)).filter_map(|own| Entry::at(own).ok()).collect();
        entries.sort_by_key(|entry| entry.last_use);
        let mut total = 0;
        for entry in entries.iter().rev() {
            total += entry.bytes;
            if total > self.max_bytes {
                _ = fs::remove_dir_all(&entry.folder);
            }
        }
    }
}

impl Drop for BuildCache {
    fn drop(&mut self) {
        self.trim();
    }
}

impl Item {
    /// A line with the digest, a line of JSON with the label and the blobs' lengths, and the blobs.
    fn encode(&self) -> Vec<u8> {
        let lengths: Vec<_> = self.blobs.iter().map(Vec::len).collect();
        let head = serde_json::json!([self.label, lengths]).to_string();
        let body = [head.as_bytes(), b"\n", &self.blobs.concat()].concat();
        [keys::of_bytes(&body).as_bytes(), b"\n", &body].concat()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (digest, body) = first_line(bytes)?;
        if digest != keys::of_bytes(body).as_bytes() {
            return None;
        }
        let (head, mut rest) = first_line(body)?;
        let (label, lengths): (String, Vec<usize>) = serde_json::from_slice(head).ok()?;
        let blobs = lengths.into_iter().map(|length| rest.split_off(..length).map(<[u8]>::to_vec));
        Some(Self { label, blobs: blobs.collect::<Option<_>>()? })
    }
}

impl Entry {
    fn at(folder: PathBuf) -> io::Result<Self> {
        let bytes = paths_in(&folder).filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
        Ok(Self { last_use: folder.metadata()?.modified()?, bytes, folder })
    }
}

fn first_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = bytes.iter().position(|byte| *byte == b'\n')?;
    Some((&bytes[..end], &bytes[end + 1..]))
}

/// There are none in what is no folder.
pub(super) fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn item(label: &str) -> Item {
        Item { label: label.to_owned(), blobs: vec![vec![b'\n'; 1000], Vec::new(), vec![7]] }
    }

    #[test]
    fn an_item_outlives_the_run_unless_its_file_is_damaged() {
        let scratch = tempfile::tempdir().unwrap();
        let lasting = scratch.path().join("builds");
        let open = || BuildCache::open(Some(&lasting), scratch.path());
        open().add("key", &item("a\nlog"));
        assert_eq!(open().items("key"), [item("a\nlog")]);

        let file = paths_in(&lasting.join("v1/key")).next().unwrap();
        let whole = fs::read(&file).unwrap();
        for damaged in [&whole[..whole.len() - 1], &[&whole[..whole.len() - 1], &[8]].concat(), &[]] {
            fs::write(&file, damaged).unwrap();
            assert_eq!(open().items("key"), []);
        }
    }

    #[test]
    fn what_was_used_longest_ago_goes_first() {
        let scratch = tempfile::tempdir().unwrap();
        let mut cache = BuildCache::open(None, scratch.path());
        for (key, age) in [("read again", 30), ("old", 20), ("new", 10)] {
            cache.add(key, &item(""));
            let folder = File::open(scratch.path().join(FORMAT).join(key)).unwrap();
            folder.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        cache.items("read again");
        cache.max_bytes = 2500;
        cache.trim();
        assert_eq!(["read again", "old", "new"].map(|key| cache.items(key).len()), [1, 0, 1]);
    }
}
