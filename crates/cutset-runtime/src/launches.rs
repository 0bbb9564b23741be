//! The launch of each task. Tasks with one source share it, also on the way to a worker, and share their builds.

use std::collections::hash_map::Entry;
use std::ops::Index;
use std::sync::Arc;

use cutset_device::backend::Built;
use cutset_device::{Backend, DeviceError, Runnable};
use cutset_model::device::{Device, Hardware};
use cutset_model::kernel::Language;
use cutset_model::model::TaskId;
use cutset_plan::launch::{Launch, Program};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Those of a reference run are in the order of the model's tasks.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Packed", into = "Packed")]
pub(crate) struct Launches(pub Vec<Launch>);

impl Index<TaskId> for Launches {
    type Output = Launch;

    fn index(&self, task: TaskId) -> &Launch {
        &self.0[task.0]
    }
}

/// Builds each program once for all the like devices of a context.
#[derive(Default)]
pub(crate) struct Builds<'a> {
    built: FxHashMap<(Builder<'a>, &'a Program), Built>,
    /// Each lane has its own copy of a native library or a CUDA module, and so of its variables.
    libraries: FxHashMap<(&'a str, usize, &'a Program), Built>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Builder<'a> {
    context: &'a str,
    hardware: &'a Hardware,
}

impl<'a> Builds<'a> {
    /// `backend` is a queue of `device`, for its lane with this number.
    pub fn prepare(
        &mut self,
        device: &'a Device,
        lane: usize,
        backend: &dyn Backend,
        launch: &'a Launch,
    ) -> Result<Runnable, DeviceError> {
        let builder = Builder { context: &device.context, hardware: &device.hardware };
        for program in &launch.programs {
            let built = match self.built.entry((builder, program)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(backend.build(program)?),
            };
            if program.language != Language::OpenCl
                && let Entry::Vacant(new) = self.libraries.entry((&device.name, lane, program))
            {
                new.insert(backend.load(program, &backend.binary(built)?)?);
            }
        }
        let own =
            |program| self.libraries.get(&(&*device.name, lane, program)).unwrap_or(&self.built[&(builder, program)]);
        let built: Vec<_> = launch.programs.iter().map(own).collect();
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
