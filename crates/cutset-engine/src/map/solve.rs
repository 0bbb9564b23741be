//! One solve of a cost graph under the user's demands, at each scale of the copies that is asked for.

use std::time::Duration;

use cutset_mapper::{Footprint, Illegal, MappingRequest, Mode, NoPlacement, Placement, Score};
use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_report::map::{format_cost, ratio};

use super::demands::Demands;
use super::mapped::{Correction, Mapped, ScaledAnswer};
use crate::context::Context;
use crate::failure::Failure;
use crate::files;

/// A smaller gain from more stages is not worth a mention.
const NOTABLE_GAIN: f64 = 1.01;
/// Rounding a scaled copy by more than this share of it deserves a warning.
const NOTABLE_ROUNDING: f64 = 0.05;
/// The answer holds a placement for each scale.
const MAX_SCALED_TASKS: usize = 2_000_000;
/// Even without time, a scale gets a first answer. On a large graph that takes long, so none starts this late.
const MAX_OVERRUN: Duration = Duration::from_millis(500);

/// What a solve needs to know beside the graph and the user's demands.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// A model's exact memory. `None` for a cost graph from a file.
    pub footprint: Option<&'a Footprint>,
    /// The solve's share of the time that is left.
    pub share: f64,
    /// The placements of earlier solves, than which the answer is no worse.
    pub starts: &'a [Placement],
    /// A placement to answer with, because rehearsals showed it to be the fastest.
    pub kept: Option<&'a Placement>,
}

impl Terms<'_> {
    pub const PLAIN: Self = Self { footprint: None, share: 1.0, starts: &[], kept: None };
}

/// A placement that replaces the solver's.
struct Given {
    placement: Placement,
    score: Score,
}

/// With several scales, the answer is that of the scale 1 if it is listed, and else that of the first.
pub fn solve(context: &Context, graph: CostGraph, demands: &Demands, terms: Terms) -> Result<Mapped, Failure> {
    let options = &context.options.map;
    let scales = if options.transfer_scale.is_empty() { &[1.0] } else { &options.transfer_scale[..] };
    let main = scales.iter().position(|scale| *scale == 1.0).unwrap_or(0);
    if scales.len() * graph.tasks.len() > MAX_SCALED_TASKS {
        return Err(
            format!("--transfer-scale: the factors times the tasks are past the limit of {MAX_SCALED_TASKS}").into()
        );
    }
    let main_graph = scaled(context, &graph, scales[main])?;
    let request = MappingRequest {
        max_devices: demands.max_devices,
        max_value: demands.max_value,
        grace: context.time_limit.grace() / scales.len() as u32,
        ..plain_request(context, demands.mode)
    };
    let given = given_placement(&main_graph, demands, terms, &request)?;
    if let Some(path) = &demands.lp_file {
        let program = cutset_mapper::integer_program(&main_graph, request.mode, request.max_devices);
        files::write_lp(path, &program.ok_or("--mapping-lp: this graph's program is too large to write")?)?;
    }

    context.time_limit.solve(terms.share, context.stop, |stop| {
        let request = MappingRequest { stop: stop.clone(), ..request };
        let overrun = context.stop.or_after(stop.remaining().unwrap_or(Duration::MAX).saturating_add(MAX_OVERRUN));
        // The scales share the time, and only the main one must reach the demanded value.
        let request_for = |scales_left: usize, max_value| MappingRequest {
            stop: stop.or_after_share(1.0 / scales_left as f64),
            max_value,
            ..request.clone()
        };
        let solved = solve_at_scale(&main_graph, scales[main], &request_for(scales.len(), request.max_value), terms)?;

        let mut at_scales = Vec::new();
        for (position, &scale) in options.transfer_scale.iter().enumerate() {
            if position == main {
                at_scales.push(solved.clone());
            } else if !overrun.is_due() {
                let scales_left = scales.len() - position - usize::from(position < main);
                at_scales.push(solve_at_scale(
                    &scaled(context, &graph, scale)?,
                    scale,
                    &request_for(scales_left, None),
                    terms,
                )?);
            }
        }
        if at_scales.len() < options.transfer_scale.len() {
            context.warn(format!("there was time for only {} of the {} scales", at_scales.len(), scales.len()));
        }
        Ok(Mapped { at_scales, ..conclude(main_graph, solved, given, &request, terms) })
    })
}

/// A request as the options have it, for any value, with no deadline and no time to tidy the answer.
pub fn plain_request(context: &Context, mode: Mode) -> MappingRequest {
    MappingRequest {
        mode,
        solver: context.options.map.mappers_solver(),
        max_devices: context.options.map.max_devices,
        max_value: None,
        threads: context.options.tune.job_count(),
        leftovers: context.solver_threads.clone(),
        stop: context.stop.clone(),
        grace: Duration::ZERO,
    }
}

/// The placement that replaces the solver's, if there is one. It must meet the same demands.
fn given_placement(
    graph: &CostGraph,
    demands: &Demands,
    terms: Terms,
    request: &MappingRequest,
) -> Result<Option<Given>, Failure> {
    let refuse = |reason: Illegal| {
        Failure::no_answer(match demands.placement {
            Some(_) => format!("the given placement is not legal: {reason}"),
            None => format!("the fastest placement that was rehearsed will not do: {reason}"),
        })
    };
    let placement = match (demands.placement.clone(), terms.kept) {
        (Some(given), _) => match given.starts {
            Some(starts) => Placement::scheduled(given.devices, starts),
            None if !given.teams.is_empty() => {
                Placement { teams: given.teams, ..Placement::unscheduled(given.devices) }
            }
            None => cutset_mapper::complete(graph, request.mode, given.devices).map_err(refuse)?,
        },
        (None, Some(kept)) => cutset_mapper::reschedule(graph, kept),
        (None, None) => return Ok(None),
    };
    let score = cutset_mapper::evaluate_within(graph, request.mode, &placement, terms.footprint).map_err(refuse)?;
    if request.max_devices.is_some_and(|most| score.devices_used > most) {
        return Err(refuse(Illegal(format!("it uses {} devices, past --max-devices", score.devices_used))));
    }
    if request.max_value.is_some_and(|most| score.value > most) {
        return Err(refuse(Illegal(format!("it takes {}, past --max-period", format_cost(score.value, &graph.unit)))));
    }
    Ok(Some(Given { placement, score }))
}

fn solve_at_scale(
    graph: &CostGraph,
    scale: f64,
    request: &MappingRequest,
    terms: Terms,
) -> Result<ScaledAnswer, Failure> {
    let rivals = cutset_mapper::baselines_within(graph, request.mode, &request.stop, terms.footprint);
    let earlier = terms.starts.iter().map(|start| cutset_mapper::reschedule(graph, start));
    let starts: Vec<_> = earlier.chain(cutset_mapper::starting_points(&rivals)).collect();
    match cutset_mapper::solve_within(graph, request, &starts, terms.footprint) {
        Ok(answer) => Ok(ScaledAnswer { scale, answer, rivals }),
        Err(reason) => Err(no_placement(&reason, request.max_value, &graph.unit)),
    }
}

fn conclude(
    graph: CostGraph,
    solved: ScaledAnswer,
    given: Option<Given>,
    request: &MappingRequest,
    terms: Terms,
) -> Mapped {
    let replaced = given.is_some().then(|| solved.answer.clone());
    let answer = match given {
        Some(Given { placement, score }) => solved.answer.with_placement(placement, score),
        None => solved.answer,
    };
    let with_many_stages = cutset_mapper::better_with_many_stages(&graph, request, &answer, terms.footprint);
    Mapped {
        mode: request.mode,
        stages: cutset_mapper::stages(&graph, &answer.placement),
        rivals: solved.rivals,
        replaced,
        with_many_stages: with_many_stages.filter(|period| ratio(answer.score.value, *period) > NOTABLE_GAIN),
        at_scales: Vec::new(),
        correction: Correction::default(),
        shapes: Vec::new(),
        traded: None,
        answer,
        graph,
    }
}

/// The graph with the cost of every copy multiplied by `scale`, if that is still a valid graph.
fn scaled(context: &Context, graph: &CostGraph, scale: f64) -> Result<CostGraph, Failure> {
    let mut graph = graph.clone();
    let copies = graph.buffers.iter_mut().flat_map(|buffer| buffer.h2d.iter_mut().chain(&mut buffer.d2h));
    let mut is_coarse = false;
    for cost in copies {
        let exact = *cost as f64 * scale;
        *cost = exact.round() as Cost;
        is_coarse |= (exact.round() - exact).abs() > NOTABLE_ROUNDING * exact;
    }
    if is_coarse {
        context.warn(format!(
            "at the scale {scale}, rounding to whole units changes some copies by over 5%; use a finer unit"
        ));
    }
    require_soundness(&graph)?;
    Ok(graph)
}

pub fn require_soundness(graph: &CostGraph) -> Result<(), Failure> {
    let mistakes = Diagnostics(graph.mistakes().into_iter().map(Diagnostic::error).collect());
    if mistakes.has_errors() { Err(mistakes.into()) } else { Ok(()) }
}

pub fn no_placement(reason: &NoPlacement, max_value: Option<Cost>, unit: &str) -> Failure {
    match (reason, max_value) {
        (NoPlacement::TooLarge(_), _) => Failure::bad_input(reason.to_string()),
        (&NoPlacement::TooSlow { best, bound }, Some(most)) => {
            let [wanted, best, least] = [most, best, bound].map(|cost| format_cost(cost, unit));
            Failure::no_answer(if bound > most {
                format!("no placement reaches {wanted}: nothing is below {least}, and the best found is {best}")
            } else {
                format!("no placement that reaches {wanted} was found in the time allowed; the best found is {best}")
            })
        }
        _ => Failure::no_answer(reason.to_string()),
    }
}
