//! Chooses the solvers for a graph, and runs them side by side until they have a proof or the time is up.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cutset_model::cost_graph::{Cost, CostGraph};
use cutset_model::stop::Stop;

use crate::board::Board;
use crate::bounds::Weighted;
use crate::evaluate::evaluate;
use crate::problem::{Problem, members};
use crate::programs::{self, Orders};
use crate::{
    Answer, Baseline, Mode, NoPlacement, Placement, Request, Solver, annealing, baselines, branching, cuts, forest,
    makespan, polish,
};

/// Most graphs are proved within this, with no help.
const HEAD_START: Duration = Duration::from_millis(30);

/// Past this many coefficients, HiGHS takes too much memory and does not finish its first relaxation.
const MAX_PROGRAM_SIZE: usize = 400_000;

#[derive(Clone, Copy)]
enum Work {
    Exact,
    Forest,
    Local(u64),
    Programs,
}

/// `graph` must have no [`CostGraph::mistakes`]. A solver that overruns the time is left behind to end by itself.
pub fn solve(graph: &CostGraph, request: &Request, starts: &[Baseline]) -> Result<Answer, NoPlacement> {
    let began = Instant::now();
    let problem = Problem::new(graph, request.mode, request.max_devices);
    check_the_obvious(&problem)?;
    if request.solver == Solver::IntegerProgram && programs::size(&problem) > MAX_PROGRAM_SIZE {
        return Err(NoPlacement::TooLarge(MAX_PROGRAM_SIZE));
    }
    let ceiling = problem.ceiling;
    let board = Arc::new(Board::new(problem, ceiling + 1, &request.stop));
    starts.iter().for_each(|start| _ = board.offer(board.problem.contract(&start.placement)));
    start(&board, request.solver != Solver::IntegerProgram);
    if !board.stop.is_due() {
        work_together(&board, request);
    }
    let (elapsed, bound) = (began.elapsed(), board.state().bound);
    polish::polish(&board, &Stop::default().or_after(request.grace));

    let state = board.state().clone();
    match state.best {
        None if bound > ceiling => Err(NoPlacement::Impossible(what_conflicts(&board.problem))),
        None => Err(NoPlacement::NotFound),
        Some((_, score)) if request.max_value.is_some_and(|most| score.value > most) => {
            Err(NoPlacement::TooSlow { best: score.value, bound })
        }
        Some((placement, score)) => Ok(Answer {
            placement: board.problem.expand(&placement),
            score,
            bound: state.bound,
            method: state.method,
            elapsed,
        }),
    }
}

/// A period below the answer's that a quick search reaches once a device may hold several stages.
pub fn better_with_many_stages(graph: &CostGraph, request: &Request, answer: &Answer) -> Option<Cost> {
    let Mode::Throughput { one_stage_each: true, overlap } = request.mode else { return None };
    let problem = Problem::new(graph, Mode::Throughput { one_stage_each: false, overlap }, request.max_devices);
    let (placement, moves) = (problem.contract(&answer.placement), 3000 + 40 * problem.tasks() as u64);
    let board = Board::new(problem, answer.score.value + 1, &Stop::default().or_after(request.grace));
    board.offer(placement);
    annealing::refine(&board, moves);
    Some(board.to_beat()).filter(|period| *period < answer.score.value)
}

/// A user's own devices as a placement. Under the makespan they get a schedule, which need not be the best for them.
pub fn complete(graph: &CostGraph, mode: Mode, devices: Vec<usize>) -> Result<Placement, crate::Illegal> {
    let unscheduled = Placement { devices, starts: Vec::new() };
    evaluate(graph, if mode == Mode::Makespan { Mode::Latency } else { mode }, &unscheduled)?;
    let problem = Problem::new(graph, mode, None);
    Ok(problem.expand(&baselines::timed(&problem, problem.contract(&unscheduled).devices)))
}

/// The bounds, and the search, that take no real time.
pub(crate) fn start(board: &Board, may_search: bool) {
    let problem = &board.problem;
    board.raise(Weighted::new(problem).bound(), "the work that the devices must share");
    if problem.mode == Mode::Makespan {
        board.raise(makespan::critical_path(problem), "the critical path");
    }

    if may_search && problem.mode.is_feed_forward() && !board.stop.is_due() {
        cuts::search_along(board, &(0..problem.tasks()).collect::<Vec<_>>(), 20_000);
    }
}

pub(crate) fn search_exactly(board: &Board, effort: u64, stop: &Stop) {
    match board.problem.mode {
        Mode::Throughput { one_stage_each: true, .. } => cuts::search(board, effort, stop),
        Mode::Makespan => makespan::search(board, effort, stop),
        _ => branching::search(board, effort),
    }
}

fn work_together(board: &Arc<Board>, request: &Request) {
    let (threads, is_forced) = (request.threads.max(2), request.solver != Solver::Auto);
    let has_programs = programs::size(&board.problem) <= MAX_PROGRAM_SIZE;
    // Memory grows with each program in hand, and only an order of devices makes more than one.
    let programs = if request.mode.is_feed_forward() {
        (threads / 2).min(MAX_PROGRAM_SIZE / programs::size(&board.problem)).max(1)
    } else {
        1
    };
    let locals = (0..threads as u64).map(Work::Local);
    let queue: Vec<_> = match request.solver {
        Solver::Search => vec![Work::Exact],
        Solver::IntegerProgram => vec![Work::Programs; programs],
        Solver::Local => locals.collect(),
        Solver::Auto => [Work::Exact, Work::Forest, Work::Local(u64::MAX)]
            .into_iter()
            .chain(vec![Work::Programs; if has_programs { programs } else { 0 }])
            .chain(locals)
            .collect(),
    };
    let (count, queue, orders) =
        (queue.len().min(threads), Arc::new(Mutex::new(queue.into_iter())), Arc::new(Orders::new()));
    let spawn = || {
        let (board, queue, orders) = (board.clone(), queue.clone(), orders.clone());
        std::thread::spawn(move || {
            let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next().filter(|_| !board.stop.is_due());
            while let Some(work) = next() {
                match (work, board.problem.mode) {
                    (Work::Exact, _) if is_forced => search_exactly(&board, u64::MAX, &board.stop),
                    // Branch and bound ends soon or never. The others need their turn in any case.
                    (Work::Exact, Mode::Throughput { one_stage_each: false, .. } | Mode::Latency) => {
                        search_exactly(&board, 100_000, &board.stop)
                    }
                    (Work::Exact, _) => search_exactly(&board, u64::MAX, &board.stop.or_after_share(0.7)),
                    (Work::Forest, Mode::Makespan | Mode::Throughput { overlap: true, .. }) => {}
                    (Work::Forest, _) => forest::bound(&board),
                    (Work::Local(seed), Mode::Makespan) => makespan::anneal(&board, seed),
                    (Work::Local(seed), _) => annealing::search(&board, seed),
                    (Work::Programs, _) => orders.work(&board),
                }
            }
        })
    };
    let mut running = vec![spawn()];
    if board.pause(HEAD_START) {
        running.extend((1..count).map(|_| spawn()));
    }
    let is_hopeless = || request.max_value.is_some_and(|most| board.state().bound > most);
    while !running.is_empty() && !is_hopeless() && board.pause(Duration::from_millis(10)) {
        for ended in running.extract_if(.., |thread| thread.is_finished()) {
            ended.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
    board.close();
}

fn check_the_obvious(problem: &Problem) -> Result<(), NoPlacement> {
    let (graph, impossible) = (&problem.graph, |reason: String| Err(NoPlacement::Impossible(reason)));
    for (at, task) in graph.tasks.iter().enumerate() {
        let own_buffers =
            problem.reads[at].iter().chain(&problem.writes[at]).map(|buffer| graph.buffers[*buffer].bytes);
        let needs = task.memory + own_buffers.sum::<u64>();
        match members(problem.able[at]).map(|device| problem.capacity(device)).max() {
            None => {
                return impossible(format!(
                    "`{}` can run on no device that its times, pins and forbidden devices leave it",
                    task.name
                ));
            }
            Some(most) if needs > most => {
                return impossible(format!(
                    "`{}` needs {needs} of memory, and no device that can run it has over {most}",
                    task.name
                ));
            }
            Some(_) => {}
        }
    }
    if let Some(group) =
        graph.together.iter().find(|group| group.iter().fold(u64::MAX, |able, task| able & problem.able[*task]) == 0)
    {
        return impossible(format!(
            "no device can run `{}` and all the tasks that stay with it",
            graph.tasks[group[0]].name
        ));
    }
    let mut capacities: Vec<_> = (0..problem.devices()).map(|device| problem.capacity(device)).collect();
    capacities.sort_unstable_by(|a, b| b.cmp(a));
    let (needs, has) = (
        graph.tasks.iter().map(|task| task.memory).sum::<u64>(),
        capacities[..problem.max_devices].iter().fold(0, |sum: u64, room| sum.saturating_add(*room)),
    );
    if needs > has {
        impossible(format!("the tasks need {needs} of memory, and the devices have {has} in all"))
    } else {
        Ok(())
    }
}

fn what_conflicts(problem: &Problem) -> String {
    let limits = [
        (
            problem.able.iter().any(|able| *able != problem.all_devices()),
            "the devices that each task may use".to_owned(),
        ),
        (problem.graph.devices.iter().any(|device| device.memory.is_some()), "the devices' memory".to_owned()),
        (!problem.original.together.is_empty(), "the tasks that stay together".to_owned()),
        (problem.max_devices < problem.devices(), format!("the limit of {} devices", problem.max_devices)),
        (problem.mode.is_feed_forward(), "one stage for each device (--stages many lifts that)".to_owned()),
    ];
    let applying: Vec<_> = limits.into_iter().filter(|(applies, _)| *applies).map(|(_, limit)| limit).collect();
    format!("none keeps to all of: {}", applying.join("; "))
}
