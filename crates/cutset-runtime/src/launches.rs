//! The launch of each task. Tasks with one source share it, also on the way to a worker, and share their builds.

use std::collections::hash_map::Entry;
use std::ops::Index;
use std::sync::Arc;

use cutset_device::backend::Built;
use cutset_device::{Backend, DeviceError, Runnable};
use cutset_model::device::DeviceId;
use cutset_model::model::TaskId;
use cutset_plan::launch::{Launch, Program};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A launch for each of a model's tasks, in their order.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Packed", into = "Packed")]
pub(crate) struct Launches(pub Vec<Launch>);

impl Index<TaskId> for Launches {
    type Output = Launch;

    fn index(&self, task: TaskId) -> &Launch {
        &self.0[task.0]
    }
}

/// Builds each program once on each device.
#[derive(Default)]
pub(crate) struct Builds<'a>(FxHashMap<(DeviceId, &'a Program), Built>);

impl<'a> Builds<'a> {
    /// `backend` is a queue of `device`.
    pub fn prepare(
        &mut self,
        device: DeviceId,
        backend: &dyn Backend,
        launch: &'a Launch,
    ) -> Result<Runnable, DeviceError> {
        let built = match self.0.entry((device, &launch.program)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(backend.build(&launch.program)?),
        };
        Runnable::new(backend, built, launch.clone())
    }
}

/// The form in a message, which has each source once.
#[derive(Serialize, Deserialize)]
struct Packed {
    sources: Vec<Arc<str>>,
    launches: Vec<PackedLaunch>,
}

#[derive(Serialize, Deserialize)]
struct PackedLaunch {
    /// A position among the sources.
    source: usize,
    /// Its own source is empty.
    launch: Launch,
}

impl From<Launches> for Packed {
    fn from(launches: Launches) -> Self {
        let mut packed = Self { sources: Vec::new(), launches: Vec::new() };
        let mut positions = FxHashMap::default();
        for mut launch in launches.0 {
            let text = std::mem::take(&mut launch.program.source);
            let source = *positions.entry(text.clone()).or_insert(packed.sources.len());
            if source == packed.sources.len() {
                packed.sources.push(text);
            }
            packed.launches.push(PackedLaunch { source, launch });
        }
        packed
    }
}

impl From<Packed> for Launches {
    fn from(packed: Packed) -> Self {
        let mut launches = Vec::new();
        for PackedLaunch { source, mut launch } in packed.launches {
            launch.program.source = packed.sources[source].clone();
            launches.push(launch);
        }
        Self(launches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(source: &str) -> Launch {
        let program = Program { macros: Vec::new(), source: source.into(), options: Vec::new() };
        Launch { program, private: Vec::new(), fills: Vec::new(), steps: Vec::new(), iterations: 1, swaps: Vec::new() }
    }

    #[test]
    fn a_source_is_sent_once_however_many_tasks_have_it() {
        let sent = vec![launch("first"), launch("second"), launch("first")];
        let packed = Packed::from(Launches(sent.clone()));
        assert_eq!(packed.sources, ["first", "second"].map(Arc::from));

        let Launches(received) = packed.into();
        assert_eq!(received, sent);
        assert!(Arc::ptr_eq(&received[0].program.source, &received[2].program.source));
    }
}
