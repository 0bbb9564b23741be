//! Writes each group of flags into a session's options. Only spelling is decided here.

use std::path::{Path, PathBuf};

use cutset::{Ban, Extreme, Failure, GivenPlacement, Options, Platform};

use super::flags::{
    ExportFlags, GoalFlag, Input, MapFlags, Objective, Only, PruneFlags, RunFlags, Solver, Stages, TuneFlags,
};
use super::values::{Binding, file_or_standard_input, not_standard_output, split_list};

/// A group of flags.
pub trait Flags {
    fn write_into(&self, options: &mut Options) -> Result<(), Failure>;
}

impl Flags for Input {
    fn write_into(&self, options: &mut Options) -> Result<(), Failure> {
        options.platform = match &self.platform {
            None => Platform::Found,
            Some(path) if path == Path::new("none") => Platform::Imaginary,
            Some(path) => Platform::File(path.clone()),
        };
        options.set = self.overrides.iter().map(|set| (set.name.clone(), set.expression.clone())).collect();
        options.store = Some(self.store.clone());
        Ok(())
    }
}

impl Flags for Only {
    fn write_into(&self, options: &mut Options) -> Result<(), Failure> {
        options.tasks = self.tasks.clone();
        options.devices = self.devices.clone();
        Ok(())
    }
}

impl Flags for PruneFlags {
    fn write_into(&self, options: &mut Options) -> Result<(), Failure> {
        let prune = &mut options.prune;
        prune.extreme = self.maximize.clone().map(Extreme::Maximum).or(self.minimize.clone().map(Extreme::Minimum));
        prune.why = self.why.as_deref().map(configuration).transpose()?;
        prune.space_lp = self.space_lp.clone();
        Ok(())
    }
}

impl Flags for TuneFlags {
    fn write_into(&self, options: &mut Options) -> Result<(), Failure> {
        options.inputs = files_to_read(&self.inputs);
        let tune = &mut options.tune;
        tune.budget = self.budget;
        tune.tune_time = self.tune_time;
        tune.total_budget = self.total_budget;
        tune.total_time = self.total_time;
        tune.strategy = self.strategy.unwrap_or_default();
        tune.seed = self.seed;
        tune.metrics = self.metrics.iter().flat_map(|list| split_list(list)).collect();
        tune.pick = self.pick.clone();
        tune.within = self.within.clone();
        tune.warm_start = self.warm_start.clone();
        tune.cold = self.cold;
        tune.replay = self.replay.clone();
        tune.timeout = self.timeout.unwrap_or(tune.timeout);
        tune.build_timeout = self.build_timeout.unwrap_or(tune.build_timeout);
        tune.jobs = self.jobs.map(usize::from);
        tune.retry_failed = self.retry_failed;
        tune.fresh = self.fresh;
        tune.logs = self.logs;
        Ok(())
    }
}

impl Flags for MapFlags {
    fn write_into(&self, options: &mut Options) -> Result<(), Failure> {
        let map = &mut options.map;
        map.objective = match self.objective {
            Objective::Throughput => cutset::Objective::Throughput,
            Objective::Latency => cutset::Objective::Latency,
            Objective::Makespan => cutset::Objective::Makespan,
        };
        map.stages = self.stages.map(|stages| match stages {
            Stages::One => cutset::Stages::One,
            Stages::Many => cutset::Stages::Many,
            Stages::Replicated => cutset::Stages::Replicated,
            Stages::Auto => cutset::Stages::Auto,
        });
        map.solver = match self.solver {
            Solver::Auto => cutset::Solver::Auto,
            Solver::Search => cutset::Solver::Search,
            Solver::Ilp => cutset::Solver::Ilp,
            Solver::Local => cutset::Solver::Local,
        };
        map.overlap = self.overlap;
        map.time_limit = self.time_limit;
        map.pin = self.pin.iter().map(|pair| task_and_device(pair)).collect::<Result<_, _>>()?;
        map.forbid = self.forbid.iter().map(|entry| ban(entry)).collect();
        map.together = self.together.iter().map(|group| group.split(',').map(str::to_owned).collect()).collect();
        map.max_devices = self.max_devices.map(usize::from);
        map.max_period = self.max_period.clone();
        map.max_power = self.max_power.clone();
        map.max_memory = self.max_memory;
        map.placement = self.placement.as_deref().map(placement).transpose()?;
        map.transfer_scale = self.transfer_scale.clone();
        map.rehearsals = self.rehearsals;
        map.mapping_lp = self.mapping_lp.clone();
        Ok(())
    }
}

impl Flags for GoalFlag {
    fn write_into(&self, options: &mut Options) -> Result<(), Failure> {
        options.map.minimize_energy = self.minimize.is_some();
        Ok(())
    }
}

impl Flags for RunFlags {
    fn write_into(&self, options: &mut Options) -> Result<(), Failure> {
        options.sweep = sweep(&self.sweeps);
        let run = &mut options.run;
        run.frames = self.frames;
        run.expected = files_to_read(&self.expected);
        for Binding { name, value } in &self.outputs {
            run.outputs.push((name.clone(), not_standard_output(value.clone())?));
        }
        run.baselines = self.baselines;
        run.timeline = self.timeline.clone();
        Ok(())
    }
}

impl Flags for ExportFlags {
    fn write_into(&self, options: &mut Options) -> Result<(), Failure> {
        options.sweep = sweep(&self.sizes);
        Ok(())
    }
}

/// Reads `NAME=VALUE,...`.
fn configuration(text: &str) -> Result<Vec<(String, String)>, Failure> {
    let mut pairs = Vec::new();
    for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
        let (name, value) =
            pair.split_once('=').ok_or_else(|| format!("--why: expected NAME=VALUE, found `{pair}`"))?;
        pairs.push((name.to_owned(), value.to_owned()));
    }
    Ok(pairs)
}

fn task_and_device(pair: &str) -> Result<(String, String), Failure> {
    let (task, device) = pair.rsplit_once('=').ok_or_else(|| format!("expected TASK=DEVICE, found `{pair}`"))?;
    Ok((task.to_owned(), device.to_owned()))
}

fn ban(entry: &str) -> Ban {
    match entry.rsplit_once('=') {
        Some((task, device)) => Ban { task: Some(task.to_owned()), device: device.to_owned() },
        None => Ban { task: None, device: entry.to_owned() },
    }
}

fn placement(text: &str) -> Result<GivenPlacement, Failure> {
    if !text.contains('=') || Path::new(text).is_file() {
        return Ok(GivenPlacement::File(file_or_standard_input(text)));
    }
    Ok(GivenPlacement::Pairs(text.split(',').map(task_and_device).collect::<Result<_, _>>()?))
}

fn sweep(bindings: &[Binding]) -> Vec<(String, Vec<String>)> {
    bindings.iter().map(|binding| (binding.name.clone(), split_list(&binding.value))).collect()
}

fn files_to_read(bindings: &[Binding]) -> Vec<(String, PathBuf)> {
    bindings.iter().map(|binding| (binding.name.clone(), file_or_standard_input(&binding.value))).collect()
}
