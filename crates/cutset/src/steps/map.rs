//! Solves a cost graph as the flags ask.

use cutset_mapper::{
    Answer, BaselinePlacement, Footprint, Illegal, MappingRequest, Mode, NoPlacement, Placement, Proof, Score,
};
use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use cutset_plan::PlacedStage;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_report::map::{self as report, format_cost, ratio};

use super::{demands, map_report};
use crate::arguments::{MapFlags, Objective, Solver, Stages};
use crate::console::Console;
use crate::failure::{Failure, Kind};

/// A smaller gain from more stages is not worth a mention.
const NOTABLE_GAIN: f64 = 1.01;

#[derive(Clone)]
pub struct Mapped {
    pub graph: CostGraph,
    pub mode: Mode,
    pub placement: Placement,
    pub score: Score,
    pub proof: Proof,
    pub stages: Vec<PlacedStage>,
    /// Whether the solver proved its own answer, which is not the placement if that was given.
    pub is_solved: bool,
    pub report: report::Mapping,
}

impl Mapped {
    /// Lets the placement also compete with those of another problem, whose own bound is `other_bound`.
    pub fn weaken_proof(&mut self, other_bound: Cost) {
        self.proof = self.proof.weakened_to(other_bound);
        self.report.status = self.proof.status();
        self.report.bound = self.proof.bound();
        self.report.gap = self.proof.gap();
    }
}

/// What a solve needs to know beside the graph and the flags.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// A model's exact memory. `None` for a cost graph from a file.
    pub footprint: Option<&'a Footprint>,
    pub threads: usize,
    /// Its share of the time that is left.
    pub share: f64,
    /// The placements of earlier solves, than which the answer is no worse.
    pub starts: &'a [Placement],
    /// A placement to answer with, as with `--placement`, because rehearsals showed it to be the fastest.
    pub kept: Option<&'a Placement>,
}

impl Terms<'_> {
    pub fn plain(threads: usize) -> Self {
        Self { footprint: None, threads, share: 1.0, starts: &[], kept: None }
    }
}

/// The solver's answer for one scale of the copies, with what it is compared with.
struct Solved {
    answer: Answer,
    rivals: Vec<BaselinePlacement>,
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

/// Maps a cost graph from a file.
pub fn map(graph: CostGraph, flags: &MapFlags, threads: usize, console: &Console) -> Result<Mapped, Failure> {
    console.time_limit.begin_mapping();
    map_on_terms(graph, flags, &Terms::plain(threads), console)
}

/// In a sweep, the answer is that of the scale 1 if it is listed, and else that of the first.
pub fn map_on_terms(
    mut graph: CostGraph,
    flags: &MapFlags,
    terms: &Terms,
    console: &Console,
) -> Result<Mapped, Failure> {
    let is_model = terms.footprint.is_some();
    demands::apply(&mut graph, flags)?;
    let scales = if flags.transfer_scale.is_empty() { &[1.0] } else { &flags.transfer_scale[..] };
    let request = MappingRequest {
        mode: mode(flags)?,
        solver: solver(flags.solver),
        max_devices: flags.max_devices.map(usize::from),
        max_value: flags.max_period.as_ref().map(|text| demands::max_value(&graph, text, is_model)).transpose()?,
        threads: terms.threads,
        leftovers: console.solver_threads.clone(),
        stop: console.stop(),
        grace: console.time_limit.grace() / scales.len() as u32,
    };
    let graphs = scales.iter().map(|scale| scaled(&graph, *scale, console)).collect::<Result<Vec<_>, _>>()?;
    let main = scales.iter().position(|scale| *scale == 1.0).unwrap_or(0);
    let graph = &graphs[main];
    let given = given_placement(graph, flags, terms, &request)?;
    if let Some(path) = &flags.mapping_lp {
        let program = cutset_mapper::integer_program(graph, request.mode, request.max_devices)
            .ok_or_else(|| "--mapping-lp: this graph's program is too large to write".to_owned())?;
        super::write_lp(path, &program)?;
    }

    console.time_limit.solve(terms.share, &request.stop, |stop| {
        let request = MappingRequest { stop: stop.clone(), ..request.clone() };
        let solved = solve_each(&graphs, main, &request, terms)?;
        let mut mapped = conclude(graph, &solved[main], given, &request, terms);
        for (scale, Solved { answer, rivals }) in flags.transfer_scale.iter().zip(&solved) {
            mapped.report.sweep.push(map_report::sweep_point(graph, *scale, answer, rivals));
        }
        Ok(mapped)
    })
}

fn solver(flag: Solver) -> cutset_mapper::SolverChoice {
    match flag {
        Solver::Auto => cutset_mapper::SolverChoice::Auto,
        Solver::Search => cutset_mapper::SolverChoice::Search,
        Solver::Ilp => cutset_mapper::SolverChoice::IntegerProgram,
        Solver::Local => cutset_mapper::SolverChoice::Local,
    }
}

/// The placement that replaces the solver's, if there is one. It must meet the same demands.
fn given_placement(
    graph: &CostGraph,
    flags: &MapFlags,
    terms: &Terms,
    request: &MappingRequest,
) -> Result<Option<(Placement, Score)>, Failure> {
    let placement = match (&flags.placement, terms.kept) {
        (Some(text), _) => demands::placement(graph, request.mode, text, terms.footprint.is_some())?,
        (None, Some(kept)) => cutset_mapper::reschedule(graph, kept),
        (None, None) => return Ok(None),
    };
    let refuse = |reason: Illegal| match flags.placement {
        Some(_) => demands::illegal(reason),
        None => Kind::NoAnswer.because(format!("the fastest placement that was rehearsed will not do: {reason}")),
    };
    let score = cutset_mapper::evaluate_within(graph, request.mode, &placement, terms.footprint).map_err(refuse)?;
    if request.max_devices.is_some_and(|most| score.devices_used > most) {
        return Err(refuse(Illegal(format!("it uses {} devices, past --max-devices", score.devices_used))));
    }
    if request.max_value.is_some_and(|most| score.value > most) {
        return Err(refuse(Illegal(format!("it takes {}, past --max-period", format_cost(score.value, &graph.unit)))));
    }
    Ok(Some((placement, score)))
}

/// The graphs share the request's time. Only the `main` one must reach its value.
fn solve_each(
    graphs: &[CostGraph],
    main: usize,
    request: &MappingRequest,
    terms: &Terms,
) -> Result<Vec<Solved>, Failure> {
    let mut solved = Vec::new();
    for (at, graph) in graphs.iter().enumerate() {
        let rivals = cutset_mapper::baselines_within(graph, request.mode, &request.stop, terms.footprint);
        let earlier = terms.starts.iter().map(|start| cutset_mapper::reschedule(graph, start));
        let starts: Vec<_> = earlier.chain(cutset_mapper::starting_points(&rivals)).collect();
        let request = MappingRequest {
            stop: request.stop.or_after_share(1.0 / (graphs.len() - at) as f64),
            max_value: request.max_value.filter(|_| at == main),
            ..request.clone()
        };
        let answer = cutset_mapper::solve_within(graph, &request, &starts, terms.footprint)
            .map_err(|reason| no_placement(&reason, request.max_value, &graph.unit))?;
        solved.push(Solved { answer, rivals });
    }
    Ok(solved)
}

fn conclude(
    graph: &CostGraph,
    solved: &Solved,
    given: Option<(Placement, Score)>,
    request: &MappingRequest,
    terms: &Terms,
) -> Mapped {
    let solvers_own = given.is_some().then(|| report::Rival {
        is_single_device: false,
        name: format!("the solver's ({})", solved.answer.proof.status()),
        value: Some(solved.answer.score.value),
        illegal: None,
    });
    let answer = match given {
        Some((placement, score)) => solved.answer.with_placement(placement, score),
        None => solved.answer.clone(),
    };
    let stages = cutset_mapper::stages(graph, &answer.placement);
    let mut report = map_report::describe(graph, request.mode, &answer, &stages, &solved.rivals);
    report.comparison.extend(solvers_own);
    report.with_many_stages = cutset_mapper::better_with_many_stages(graph, request, &answer, terms.footprint)
        .filter(|period| ratio(answer.score.value, *period) > NOTABLE_GAIN);
    Mapped {
        graph: graph.clone(),
        mode: request.mode,
        placement: answer.placement,
        score: answer.score,
        proof: answer.proof,
        stages,
        is_solved: solved.answer.proof.is_optimal(),
        report,
    }
}

fn scaled(graph: &CostGraph, scale: f64, console: &Console) -> Result<CostGraph, Failure> {
    let mut graph = graph.clone();
    let copies = graph.buffers.iter_mut().flat_map(|buffer| buffer.h2d.iter_mut().chain(&mut buffer.d2h));
    let mut is_coarse = false;
    for cost in copies {
        let exact = *cost as f64 * scale;
        *cost = exact.round() as Cost;
        is_coarse |= (exact.round() - exact).abs() > 0.05 * exact;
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
