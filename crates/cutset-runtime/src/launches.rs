//! The launch of each task. Tasks with one source share it, also on the way to a worker, and share their builds.

use std::collections::hash_map::Entry;
use std::ops::Index;
use std::sync::Arc;

use cutset_device::backend::Built;
use cutset_device::{Backend, DeviceError, Runnable};
use cutset_model::device::DeviceId;
use cutset_model::model::TaskId;
use cutset_plan::launch::{Launch, Program};
use indexmap::IndexSet;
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
        for program in &launch.programs {
            if let Entry::Vacant(new) = self.0.entry((device, program)) {
                new.insert(backend.build(program)?);
            }
        }
        let built: Vec<_> = launch.programs.iter().map(|program| &self.0[&(device, program)]).collect();
        Runnable::new(backend, &built, launch.clone())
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
    /// For each of its programs, a position among the sources.
    sources: Vec<usize>,
    /// Its own sources are empty.
    launch: Launch,
}

impl From<Launches> for Packed {
    fn from(launches: Launches) -> Self {
        let mut texts = IndexSet::new();
        let mut pack = |mut launch: Launch| {
            let taken = launch.programs.iter_mut().map(|program| std::mem::take(&mut program.source));
            PackedLaunch { sources: taken.map(|text| texts.insert_full(text).0).collect(), launch }
        };
        let launches = launches.0.into_iter().map(&mut pack).collect();
        Self { sources: texts.into_iter().collect(), launches }
    }
}

impl From<Packed> for Launches {
    fn from(packed: Packed) -> Self {
        let mut launches = Vec::new();
        for PackedLaunch { sources, mut launch } in packed.launches {
            for (program, source) in launch.programs.iter_mut().zip(sources) {
                program.source = packed.sources[source].clone();
            }
            launches.push(launch);
        }
        Self(launches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(source: &str) -> Launch {
        Launch { programs: vec![Program { source: source.into(), ..Program::default() }], ..Launch::default() }
    }

    #[test]
    fn a_source_is_sent_once_however_many_tasks_have_it() {
        let sent = vec![launch("first"), launch("second"), launch("first")];
        let packed = Packed::from(Launches(sent.clone()));
        assert_eq!(packed.sources, ["first", "second"].map(Arc::from));

        let Launches(received) = packed.into();
        assert_eq!(received, sent);
        assert!(Arc::ptr_eq(&received[0].program().source, &received[2].program().source));
    }
}
