//! The binaries of devices other than CPUs. Of the workers that want one at the same time, one builds it.

use cutset_device::process::Blobs;
use cutset_model::units::Nanos;
use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::{BuildCache, Item};

#[derive(Default)]
pub(in crate::live) struct Binaries {
    /// The keys that are being built.
    in_hand: Mutex<FxHashSet<String>>,
    finished: Condvar,
    /// The time of each build that was made ahead, until a trial takes it as its own.
    unclaimed_time: Mutex<FxHashMap<String, Nanos>>,
}

pub(in crate::live) struct Compiled {
    pub log: String,
    pub binaries: Blobs,
}

/// Others wait for the key while this lives.
struct InHand<'a> {
    owner: &'a Binaries,
    key: &'a str,
}

impl Binaries {
    /// A failure is not kept, since it may be the machine's.
    pub fn get_or_build<E>(
        &self,
        cache: &BuildCache,
        key: &str,
        build: impl FnOnce() -> Result<Compiled, E>,
    ) -> Result<Compiled, E> {
        let _in_hand = self.take_in_hand(key);
        let item = match cache.items(key).pop() {
            Some(kept) => kept,
            None => {
                let Compiled { log, binaries } = build()?;
                let item = Item { label: log, blobs: binaries };
                cache.add(key, &item);
                item
            }
        };
        Ok(Compiled { log: item.label, binaries: item.blobs })
    }

    pub fn leave_time(&self, key: &str, time: Nanos) {
        *self.unclaimed_time.lock().entry(key.to_owned()).or_default() += time;
    }

    pub fn claim_time(&self, key: &str) -> Nanos {
        self.unclaimed_time.lock().remove(key).unwrap_or(0)
    }

    fn take_in_hand<'a>(&'a self, key: &'a str) -> InHand<'a> {
        let mut in_hand = self.in_hand.lock();
        self.finished.wait_while(&mut in_hand, |keys| keys.contains(key));
        in_hand.insert(key.to_owned());
        InHand { owner: self, key }
    }
}

impl Drop for InHand<'_> {
    fn drop(&mut self) {
        self.owner.in_hand.lock().remove(self.key);
        self.owner.finished.notify_all();
    }
}
