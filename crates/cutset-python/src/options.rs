//! Writes keywords into a session's options. Each has the name of a flag, and only spelling is decided here.

use std::path::PathBuf;
use std::time::Duration;

use cutset::{Ban, Budget, Extreme, GivenPlacement, Objective, Options, Platform, Shard, Solver, Stages};
use cutset_model::units::{parse_bytes, parse_time};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyString};

use crate::errors::InputError;

type Given<'a, 'py> = &'a Bound<'py, PyAny>;

const OBJECTIVES: [(&str, Objective); 3] =
    [("throughput", Objective::Throughput), ("latency", Objective::Latency), ("makespan", Objective::Makespan)];
const STAGES: [(&str, Stages); 4] =
    [("one", Stages::One), ("many", Stages::Many), ("replicated", Stages::Replicated), ("auto", Stages::Auto)];
const SOLVERS: [(&str, Solver); 4] =
    [("auto", Solver::Auto), ("search", Solver::Search), ("ilp", Solver::Ilp), ("local", Solver::Local)];

pub fn for_step(step: &str, keywords: &Bound<PyDict>) -> PyResult<Options> {
    let mut options = read(keywords)?;
    let prunes = ["prune", "explore"].contains(&step);
    if !prunes && options.prune.extreme.is_some() && !cutset_engine::tools::pass_energy_to_the_mapper(&mut options) {
        return Err(InputError::new_err(format!("`minimize` of `{step}` can only be 'energy'")));
    }
    Ok(options)
}

/// A keyword that is `None` keeps its default.
pub fn read(keywords: &Bound<PyDict>) -> PyResult<Options> {
    let mut options = Options::default();
    for (key, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        let key: String = key.extract()?;
        let mistake = |cause: PyErr| InputError::new_err(format!("{key}={value:?}: {}", cause.value(keywords.py())));
        write(&mut options, &key, &value).map_err(mistake)?;
    }
    Ok(options)
}

fn write(options: &mut Options, key: &str, value: Given) -> PyResult<()> {
    let Options { prune, tune, map, run, .. } = options;
    match key {
        "platform" => options.platform = platform(value)?,
        "platform_text" => options.platform = Platform::Text(value.extract()?),
        "set" => options.set = pairs(value, text)?,
        "store" => options.store = Some(path(value)?),
        "task" => options.tasks = several(value, text)?,
        "device" => options.devices = several(value, text)?,
        "input" => options.inputs = pairs(value, path)?,
        "sweep" | "sizes" => options.sweep = pairs(value, |values| several(values, text))?,

        "maximize" | "minimize" if prune.extreme.is_some() => return Err(refusal("give `maximize` or `minimize`")),
        "maximize" => prune.extreme = Some(Extreme::Maximum(value.extract()?)),
        "minimize" => prune.extreme = Some(Extreme::Minimum(value.extract()?)),
        "why" => prune.why = Some(pairs(value, text)?),
        "space_lp" => prune.space_lp = Some(path(value)?),

        "budget" => tune.budget = Some(budget(value)?),
        "tune_time" => tune.tune_time = Some(duration(value)?),
        "total_budget" => tune.total_budget = Some(value.extract()?),
        "total_time" => tune.total_time = Some(duration(value)?),
        "strategy" => tune.strategy = text(value)?.parse().map_err(refusal)?,
        "seed" => tune.seed = value.extract()?,
        "metrics" => tune.metrics = several(value, text)?,
        "pick" => tune.pick = Some(value.extract()?),
        "within" => tune.within = pairs(value, |share| share.extract())?,
        "warm_start" => tune.warm_start = several(value, path)?,
        "cold" => tune.cold = value.extract()?,
        "replay" => tune.replay = Some(path(value)?),
        "shard" => tune.shard = Some(value.extract().map(|(index, count)| Shard { index, count })?),
        "timeout" => tune.timeout = duration(value)?,
        "build_timeout" => tune.build_timeout = duration(value)?,
        "jobs" => tune.jobs = Some(value.extract()?),
        "retry_failed" => tune.retry_failed = value.extract()?,
        "fresh" => tune.fresh = value.extract()?,
        "logs" => tune.logs = value.extract()?,

        "objective" => map.objective = choice(value, &OBJECTIVES)?,
        "stages" => map.stages = Some(choice(value, &STAGES)?),
        "overlap" => map.overlap = value.extract()?,
        "time_limit" => map.time_limit = Some(duration(value)?),
        "solver" => map.solver = choice(value, &SOLVERS)?,
        "pin" => map.pin = pairs(value, text)?,
        "forbid" => map.forbid = several(value, ban)?,
        "together" => map.together = value.extract()?,
        "max_devices" => map.max_devices = Some(value.extract()?),
        "max_period" => map.max_period = Some(text(value)?),
        "max_power" => map.max_power = Some(text(value)?),
        "max_memory" => map.max_memory = Some(parse_bytes(&text(value)?).map_err(refusal)?),
        "placement" => map.placement = Some(placement(value)?),
        "transfer_scale" => map.transfer_scale = several(value, |scale| scale.extract())?,
        "rehearsals" => map.rehearsals = value.extract()?,
        "mapping_lp" => map.mapping_lp = Some(path(value)?),

        "frames" => run.frames = Some(value.extract()?),
        "output" => run.outputs = pairs(value, text)?,
        "expected" => run.expected = pairs(value, path)?,
        "baselines" => run.baselines = value.extract()?,
        "timeline" => run.timeline = Some(path(value)?),
        _ => return Err(refusal("there is no such option")),
    }
    Ok(())
}

fn refusal(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

fn text(value: Given) -> PyResult<String> {
    value.str()?.extract()
}

fn path(value: Given) -> PyResult<PathBuf> {
    value.extract()
}

/// One value stands for a list of itself.
fn several<T>(value: Given, item: impl Fn(Given) -> PyResult<T>) -> PyResult<Vec<T>> {
    match value.try_iter() {
        Ok(items) if !value.is_instance_of::<PyString>() => items.map(|own| item(&own?)).collect(),
        _ => Ok(vec![item(value)?]),
    }
}

fn pairs<T>(value: Given, item: impl Fn(Given) -> PyResult<T>) -> PyResult<Vec<(String, T)>> {
    let table = value.cast::<PyDict>().map_err(|_| PyTypeError::new_err("expected a dict"))?;
    table.iter().map(|(name, own)| Ok((name.extract()?, item(&own)?))).collect()
}

pub fn choice<T: Copy>(value: Given, choices: &[(&str, T)]) -> PyResult<T> {
    let name = text(value)?;
    let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
    let chosen = choices.iter().find(|(own, _)| *own == name).map(|(_, chosen)| *chosen);
    chosen.ok_or_else(|| InputError::new_err(format!("expected one of {}", names.join(", "))))
}

fn platform(value: Given) -> PyResult<Platform> {
    Ok(if value.eq("none")? { Platform::Imaginary } else { Platform::File(path(value)?) })
}

/// A float is a share of the space.
fn budget(value: Given) -> PyResult<Budget> {
    if value.is_instance_of::<PyFloat>() {
        value.extract().map(Budget::Share)
    } else {
        text(value)?.parse().map_err(refusal)
    }
}

/// A number is in seconds.
fn duration(value: Given) -> PyResult<Duration> {
    let spelled =
        if value.is_instance_of::<PyString>() { text(value)? } else { format!("{} s", value.extract::<f64>()?) };
    match parse_time(&spelled) {
        Ok(nanos @ 1..) => Ok(Duration::from_nanos(nanos)),
        _ => Err(refusal("expected seconds above 0, or a time such as '500 ms'")),
    }
}

fn ban(value: Given) -> PyResult<Ban> {
    let entry = text(value)?;
    Ok(match entry.rsplit_once('=') {
        Some((task, device)) => Ban { task: Some(task.to_owned()), device: device.to_owned() },
        None => Ban { task: None, device: entry },
    })
}

fn placement(value: Given) -> PyResult<GivenPlacement> {
    if value.is_instance_of::<PyDict>() {
        pairs(value, text).map(GivenPlacement::Pairs)
    } else {
        path(value).map(GivenPlacement::File)
    }
}
