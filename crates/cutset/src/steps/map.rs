use std::time::Duration;

use cutset_mapper::{Answer, Baseline, Mode, NoPlacement, Placement, Request, Score, Stage};
use cutset_model::cost_graph::{Cost, CostGraph};
use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use cutset_report::map::{self as report, format_cost, ratio};
use indexmap::IndexMap;

use super::demands;
use crate::arguments::{MapFlags, Objective, Solver, Stages};
use crate::console::Console;
use crate::failure::{Failure, Kind};

/// A smaller gain from more stages is not worth a mention.
const NOTABLE_GAIN: f64 = 1.01;

/// For tidying answers, beyond the time limit.
const GRACE: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Mapped {
    pub graph: CostGraph,
    pub mode: Mode,
    pub placement: Placement,
    pub score: Score,
    pub stages: Vec<Stage>,
    pub report: report::Mapping,
}

pub fn mode(flags: &MapFlags) -> Result<Mode, Failure> {
    match flags.objective {
        Objective::Throughput => {
            Ok(Mode::Throughput { one_stage_each: flags.stages != Some(Stages::Many), overlap: flags.overlap })
        }
        _ if flags.overlap || flags.stages == Some(Stages::Many) => {
            Err("--stages and --overlap are for --objective throughput".to_owned().into())
        }
        Objective::Latency => Ok(Mode::Latency),
        Objective::Makespan => Ok(Mode::Makespan),
    }
}

/// In a sweep, the answer is that of the scale 1 if it is listed, and else that of the first.
pub fn map(
    mut graph: CostGraph,
    is_model: bool,
    flags: &MapFlags,
    threads: usize,
    console: &Console,
) -> Result<Mapped, Failure> {
    let (mode, stop) = (mode(flags)?, console.stop().or_after(flags.time_limit));
    demands::apply(&mut graph, flags)?;
    let max_value = flags.max_period.as_ref().map(|text| demands::max_value(&graph, text, is_model)).transpose()?;
    let scales = if flags.transfer_scale.is_empty() { &[1.0] } else { &flags.transfer_scale[..] };
    let graphs = scales.iter().map(|scale| scaled(&graph, *scale, console)).collect::<Result<Vec<_>, _>>()?;
    let main = scales.iter().position(|scale| *scale == 1.0).unwrap_or(0);
    let (graph, max_devices) = (graphs[main].clone(), flags.max_devices.map(usize::from));
    let given = flags.placement.as_ref().map(|text| demands::placement(&graph, mode, text, is_model)).transpose()?;
    if let Some(path) = &flags.mapping_lp {
        let program = cutset_mapper::integer_program(&graph, mode, max_devices)
            .ok_or_else(|| "--mapping-lp: this graph's program is too large to write".to_owned())?;
        super::write_lp(path, &program)?;
    }

    let solver = match flags.solver {
        Solver::Auto => cutset_mapper::Solver::Auto,
        Solver::Search => cutset_mapper::Solver::Search,
        Solver::Ilp => cutset_mapper::Solver::IntegerProgram,
        Solver::Local => cutset_mapper::Solver::Local,
    };
    let (request, mut solved) = (
        Request { mode, solver, max_devices, max_value: None, threads, stop, grace: GRACE / graphs.len() as u32 },
        Vec::new(),
    );
    for (at, graph) in graphs.iter().enumerate() {
        let rivals = cutset_mapper::baselines(graph, mode, &request.stop);
        let (stop, max_value) =
            (request.stop.or_after_share(1.0 / (graphs.len() - at) as f64), max_value.filter(|_| at == main));
        let answer = cutset_mapper::solve(graph, &Request { stop, max_value, ..request.clone() }, &rivals);
        solved.push((answer.map_err(|reason| no_placement(&reason, max_value, &graph.unit))?, rivals));
    }

    let (mut answer, rivals) = solved[main].clone();
    let mut comparison = comparison(&rivals);
    if let Some(placement) = given {
        comparison.push(report::Rival {
            is_single_device: false,
            name: format!("the solver's ({})", status(&answer)),
            value: Some(answer.score.value),
            illegal: None,
        });
        answer = Answer {
            score: cutset_mapper::evaluate(&graph, mode, &placement).map_err(demands::illegal)?,
            placement,
            ..answer
        };
        let Score { value, devices_used, .. } = answer.score;
        let too_many = max_devices
            .filter(|most| devices_used > *most)
            .map(|_| format!("it uses {devices_used} devices, past --max-devices"));
        let too_slow = max_value
            .filter(|most| value > *most)
            .map(|_| format!("it takes {}, past --max-period", format_cost(value, &graph.unit)));
        too_many.or(too_slow).map_or(Ok(()), |reason| Err(demands::illegal(cutset_mapper::Illegal(reason))))?;
    }
    let point = |(scale, (answer, rivals)): (&f64, &(Answer, Vec<Baseline>))| report::SweepPoint {
        transfer_scale: *scale,
        status: status(answer),
        value: answer.score.value,
        bound: answer.bound,
        placement: by_task(&graph, answer.placement.devices.iter().map(|device| graph.devices[*device].name.clone())),
        comparison: self::comparison(rivals),
    };
    let stages = cutset_mapper::stages(&graph, &answer.placement);
    let report = report::Mapping {
        comparison,
        with_many_stages: cutset_mapper::better_with_many_stages(&graph, &request, &answer)
            .filter(|period| ratio(answer.score.value, *period) > NOTABLE_GAIN),
        sweep: flags.transfer_scale.iter().zip(&solved).map(point).collect(),
        ..describe(&graph, mode, &answer, &stages, &rivals)
    };
    Ok(Mapped { graph, mode, placement: answer.placement, score: answer.score, stages, report })
}

fn scaled(graph: &CostGraph, scale: f64, console: &Console) -> Result<CostGraph, Failure> {
    let mut graph = graph.clone();
    let copies = graph.buffers.iter_mut().flat_map(|buffer| buffer.h2d.iter_mut().chain(&mut buffer.d2h));
    let mut is_coarse = false;
    for cost in copies {
        let exact = *cost as f64 * scale;
        (*cost, is_coarse) = (exact.round() as Cost, is_coarse || (exact.round() - exact).abs() > 0.05 * exact);
    }
    if is_coarse {
        console.warn(format!(
            "at the scale {scale}, rounding to whole units changes some copies by over 5%; use a finer unit"
        ));
    }
    let mistakes = Diagnostics(graph.mistakes().into_iter().map(Diagnostic::error).collect());
    if mistakes.has_errors() { Err(mistakes.into()) } else { Ok(graph) }
}

fn no_placement(reason: &NoPlacement, max_value: Option<Cost>, unit: &str) -> Failure {
    let kind = if matches!(reason, NoPlacement::TooLarge(_)) { Kind::BadInput } else { Kind::NoAnswer };
    kind.because(match (reason, max_value) {
        (&NoPlacement::TooSlow { best, bound }, Some(most)) => {
            let [wanted, best, least] = [most, best, bound].map(|cost| format_cost(cost, unit));
            match bound > most {
                true => {
                    format!("no placement reaches {wanted}: nothing is below {least}, and the best found is {best}")
                }
                false => format!(
                    "no placement that reaches {wanted} was found in the time allowed; the best found is {best}"
                ),
            }
        }
        _ => reason.to_string(),
    })
}

fn describe(graph: &CostGraph, mode: Mode, answer: &Answer, stages: &[Stage], rivals: &[Baseline]) -> report::Mapping {
    let (Answer { placement, score, .. }, device) = (answer, |at: usize| graph.devices[at].name.clone());
    let single = rivals
        .iter()
        .filter_map(|rival| Some((rival.value.clone().ok()?, rival.device?)))
        .min_by_key(|(value, at)| (*value, *at != placement.devices[0]));
    let load = |(at, load): (usize, &cutset_mapper::Load)| report::Load {
        device: device(at),
        load: load.total(mode),
        run: load.run,
        h2d: load.h2d,
        d2h: load.d2h,
        memory: load.memory,
    };
    let stage = |stage: &Stage| report::Stage {
        device: device(stage.device),
        tasks: stage.tasks.iter().map(|task| graph.tasks[*task].name.clone()).collect(),
    };
    let cut_sets = cutset_mapper::cut_sets(graph, if matches!(mode, Mode::Throughput { .. }) { stages } else { &[] });
    report::Mapping {
        objective: match mode {
            Mode::Throughput { .. } => "throughput",
            Mode::Latency => "latency",
            Mode::Makespan => "makespan",
        },
        status: status(answer),
        value: score.value,
        bound: answer.bound,
        gap: answer.gap(),
        unit: graph.unit.clone(),
        method: answer.method,
        solve_seconds: answer.elapsed.as_secs_f64(),
        placement: by_task(graph, placement.devices.iter().copied().map(device)),
        start: by_task(graph, placement.starts.iter().copied()),
        time: by_task(graph, graph.tasks.iter().zip(&placement.devices).filter_map(|(task, at)| task.time[*at])),
        configs: IndexMap::new(),
        stages: stages.iter().map(stage).collect(),
        cut_sets: cut_sets
            .iter()
            .map(|cut| cut.iter().map(|buffer| graph.buffers[*buffer].name.clone()).collect())
            .collect(),
        loads: score.loads.iter().enumerate().map(load).collect(),
        bottleneck: device(score.bottleneck(mode)),
        comparison: Vec::new(),
        best_single_device: single.map(|(_, at)| device(at)),
        gain_over_best_single_device: single.map(|(value, _)| ratio(value, score.value)),
        with_many_stages: None,
        sweep: Vec::new(),
        rehearsals: 0,
        paces: Vec::new(),
    }
}

fn comparison(rivals: &[Baseline]) -> Vec<report::Rival> {
    let rival = |Baseline { name, value, device, .. }: &Baseline| report::Rival {
        is_single_device: device.is_some(),
        name: name.clone(),
        value: value.clone().ok(),
        illegal: value.clone().err().map(|reason| reason.0),
    };
    rivals.iter().map(rival).collect()
}

fn status(answer: &Answer) -> &'static str {
    if answer.is_optimal() { "optimal" } else { "feasible" }
}

fn by_task<T>(graph: &CostGraph, values: impl Iterator<Item = T>) -> IndexMap<String, T> {
    graph.tasks.iter().map(|task| task.name.clone()).zip(values).collect()
}
