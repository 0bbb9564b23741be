//! The door to the engine. Each method makes the context of one call, and hands it to a workflow.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use cutset_mapper::SolverThreads;
use cutset_model::stop::Stop;
use tempfile::TempDir;

use crate::check::Checked;
use crate::context::{Context, Observer};
use crate::event::Event;
use crate::failure::Failure;
use crate::options::{Options, pass_energy_to_the_mapper};
use crate::results::{Exploration, Mapping, Pruning, Run, Tuning};
use crate::source::ModelSource;
use crate::time_limit::TimeLimit;
use crate::workers::Workers;
use crate::workflows::Format;
use crate::{check, workflows};

/// A model with its options, on which the steps are called.
///
/// Each step does the earlier ones that the store lacks, so `run` alone goes all the way, and `tune` before it costs
/// nothing extra. A session prints nothing. Dropping it waits for any solver that has outlived its time limit.
pub struct Session {
    source: ModelSource,
    options: Options,
    workers: Workers,
    observer: Box<Observer>,
    pub(crate) tells_of_placements: bool,
    stop: Stop,
    solver_threads: SolverThreads,
    /// The store of a session whose options name none.
    temporary_store: OnceLock<TemporaryStore>,
}

struct TemporaryStore {
    file: PathBuf,
    _folder: TempDir,
}

impl Session {
    /// Nothing is read or started until a step is called.
    pub fn new(model: ModelSource, options: Options, workers: Workers) -> Self {
        Self {
            source: model,
            options,
            workers,
            observer: Box::new(|_| {}),
            tells_of_placements: false,
            stop: Stop::default(),
            solver_threads: SolverThreads::default(),
            temporary_store: OnceLock::new(),
        }
    }

    /// Tells `observer` of warnings, progress and results as they come.
    pub fn observed_by(self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// While `flag` is raised, tuning and running end as interrupted, and mapping gives its best placement so far.
    pub fn stopped_by(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: self.stop.or_on(&flag), ..self }
    }

    /// The options, to change between steps.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.options
    }

    /// Counts the configurations that can run, and explains the rest.
    pub fn prune(&self) -> Result<Pruning, Failure> {
        workflows::prune(&self.begin()?)
    }

    /// Finds each task's best configurations on each device.
    pub fn tune(&self) -> Result<Tuning, Failure> {
        workflows::tune(&self.begin()?)
    }

    /// Finds the best placement of a model's tasks, or of a cost graph's.
    pub fn map(&self) -> Result<Mapping, Failure> {
        workflows::map(&self.begin()?)
    }

    /// Executes the placement, verifies its frames, and compares its period with the prediction.
    pub fn run(&self) -> Result<Run, Failure> {
        workflows::run(&self.begin()?)
    }

    /// Runs an exported plan as it is, with no tuning, no mapping and no store.
    pub fn run_plan(&self, plan: impl AsRef<Path>) -> Result<Run, Failure> {
        workflows::run_plan(&self.begin()?, plan.as_ref())
    }

    /// Prunes, tunes, maps and runs. With a path it also writes the HTML report there.
    pub fn explore(&self, report: Option<&Path>) -> Result<Exploration, Failure> {
        let context = self.begin()?;
        let options = options_of_explore(&context)?;
        workflows::explore(&Context { options: &options, ..context }, report)
    }

    /// Writes the HTML report from what the store has, and does the steps that it lacks.
    pub fn report(&self, path: impl AsRef<Path>) -> Result<(), Failure> {
        workflows::report(&self.begin()?, path.as_ref())
    }

    /// Returns the results in each format, in the order asked for, and writes those that have a path.
    ///
    /// All come from one tuning and one placement, and none is written until all are made.
    pub fn export(&self, files: &[(Format, Option<&Path>)]) -> Result<Vec<String>, Failure> {
        workflows::export(&self.begin()?, files)
    }

    fn begin(&self) -> Result<Context<'_>, Failure> {
        self.options.validate()?;
        Ok(Context {
            source: &self.source,
            file: self.source.read()?,
            options: &self.options,
            store: self.store()?,
            launcher: &self.workers.launcher,
            stop: &self.stop,
            solver_threads: &self.solver_threads,
            time_limit: TimeLimit::new(self.options.map.time_limit),
            observer: &self.observer,
            tells_of_placements: self.tells_of_placements,
            warned: Default::default(),
            pipes: Default::default(),
        })
    }

    fn store(&self) -> Result<&Path, Failure> {
        if let Some(path) = &self.options.store {
            return Ok(path);
        }
        if let Some(store) = self.temporary_store.get() {
            return Ok(&store.file);
        }
        let folder = tempfile::tempdir().map_err(|error| Failure::cannot_write("a temporary store", &error))?;
        let store = TemporaryStore { file: folder.path().join("results.db"), _folder: folder };
        Ok(&self.temporary_store.get_or_init(|| store).file)
    }
}

/// Finds every mistake that shows without a build, in a model, a platform or a cost graph.
pub fn check(session: &Session) -> Result<Checked, Failure> {
    check::check(&session.begin()?)
}

/// Finds the mistakes in the model's and the platform's files, without looking for any device.
pub fn check_files(session: &Session) -> Result<(), Failure> {
    check::check_files(&session.begin()?)
}

/// Writes the feasible configurations to `out` as CSV. A reader that closes it early is no failure.
pub fn write_configurations(session: &Session, out: impl Write) -> Result<(), Failure> {
    workflows::write_configurations(&session.begin()?, out)
}

/// To minimise `energy` is a goal for the mapper, unless that is a name in the model.
fn options_of_explore(context: &Context) -> Result<Options, Failure> {
    let mut options = context.options.clone();
    if !pass_energy_to_the_mapper(&mut options) {
        return Ok(options);
    }
    let model = context.load_model(&context.overrides())?;
    let mut kernels = model.tasks.iter().filter_map(|task| task.kernel.as_ref());
    if kernels.any(|kernel| kernel.scope.term(cutset_model::metric::ENERGY).is_ok()) {
        return Ok(context.options.clone());
    }
    options.validate()?;
    Ok(options)
}
