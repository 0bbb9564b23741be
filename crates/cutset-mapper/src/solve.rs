//! Chooses the solvers for a graph, and runs them side by side until they have a proof or the time is up.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostGraph};

use crate::board::Board;
use crate::bounds::Weighted;
use crate::evaluate::{evaluate_within, ignoring_memory};
use crate::problem::Problem;
use crate::programs::{self, Orders};
use crate::{
    Answer, Footprint, Illegal, Mode, NoPlacement, Placement, Request, Solver, annealing, baselines, branching, cuts,
    footprint, forest, makespan, obstacles, polish,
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

/// `graph` must have no [`CostGraph::mistakes`]. The answer is no worse than any legal one of `starts`.
pub fn solve(graph: &CostGraph, request: &Request, starts: &[Placement]) -> Result<Answer, NoPlacement> {
    solve_within(graph, request, starts, None)
}

/// As [`solve`], but a footprint decides what fits. The graph's own sizes must never add up to more than it does.
pub fn solve_within(
    graph: &CostGraph,
    request: &Request,
    starts: &[Placement],
    footprint: Option<&Footprint>,
) -> Result<Answer, NoPlacement> {
    let began = Instant::now();
    let problem = prepare(graph, request)?;
    let has_limits = graph.devices.iter().any(|device| device.memory.is_some());
    let board = match footprint.filter(|_| has_limits) {
        Some(footprint) => Arc::new(footprint::search(problem, request, starts, footprint)),
        None => search(problem, request, starts, &mut |_| false),
    };
    let elapsed = began.elapsed();
    polish::polish(&board, &Stop::default().or_after(request.grace));

    let state = board.state().clone();
    match state.best {
        None if state.bound > board.problem.ceiling => {
            Err(NoPlacement::Impossible(obstacles::what_conflicts(&board.problem)))
        }
        None => Err(NoPlacement::NotFound),
        Some((_, score)) if request.max_value.is_some_and(|most| score.value > most) => {
            Err(NoPlacement::TooSlow { best: score.value, bound: state.bound })
        }
        Some((placement, _)) => {
            let placement = board.problem.expand(&placement);
            let score = evaluate_within(graph, request.mode, &placement, footprint).expect("the board's best is legal");
            Ok(Answer { placement, score, bound: state.bound, method: state.method, elapsed })
        }
    }
}

/// A period below the answer's that a quick search reaches once a device may hold several stages.
pub fn better_with_many_stages(
    graph: &CostGraph,
    request: &Request,
    answer: &Answer,
    footprint: Option<&Footprint>,
) -> Option<Cost> {
    let Mode::Throughput { one_stage_each: true, overlap } = request.mode else { return None };
    let problem = Problem::new(graph, Mode::Throughput { one_stage_each: false, overlap }, request.max_devices);
    let moves = 3000 + 40 * problem.tasks() as u64;
    let board = Board::new(problem, answer.score.value + 1, &Stop::default().or_after(request.grace)).within(footprint);
    board.offer_original(&answer.placement);
    annealing::refine(&board, moves);
    Some(board.to_beat()).filter(|period| *period < answer.score.value)
}

/// A user's own devices as a placement, which may still not fit in memory. Under the makespan they get a schedule,
/// which need not be the best for them.
pub fn complete(graph: &CostGraph, mode: Mode, devices: Vec<usize>) -> Result<Placement, Illegal> {
    let unscheduled = Placement { devices, starts: Vec::new() };
    ignoring_memory(graph, if mode == Mode::Makespan { Mode::Latency } else { mode }, &unscheduled)?;
    let problem = Problem::new(graph, mode, None);
    Ok(problem.expand(&baselines::timed(&problem, problem.contract(&unscheduled).devices)))
}

/// A placement that was made for other costs, with the same devices and order, and starts that suit `graph`'s.
pub fn reschedule(graph: &CostGraph, placement: &Placement) -> Placement {
    if placement.starts.is_empty() {
        return placement.clone();
    }
    let problem = Problem::new(graph, Mode::Makespan, None);
    let Placement { devices, starts } = problem.contract(placement);
    let mut order: Vec<_> = (0..problem.tasks()).collect();
    order.sort_by_key(|task| (starts[*task], problem.time(*task, devices[*task]) > 0));
    problem.expand(&makespan::in_order(&problem, &order, devices))
}

/// Fails if no solver need be asked, or the one that is asked for cannot be.
pub(crate) fn prepare(graph: &CostGraph, request: &Request) -> Result<Problem, NoPlacement> {
    let problem = Problem::new(graph, request.mode, request.max_devices);
    obstacles::check_the_obvious(&problem).map_err(NoPlacement::Impossible)?;
    if request.solver == Solver::IntegerProgram && programs::size(&problem) > MAX_PROGRAM_SIZE {
        return Err(NoPlacement::TooLarge(MAX_PROGRAM_SIZE));
    }
    Ok(problem)
}

/// Runs the solvers by the problem's own sizes. It asks `should_give_up` about a hundred times a second.
pub(crate) fn search(
    problem: Problem,
    request: &Request,
    starts: &[Placement],
    should_give_up: &mut dyn FnMut(&Board) -> bool,
) -> Arc<Board> {
    let to_beat = problem.ceiling + 1;
    let board = Arc::new(Board::new(problem, to_beat, &request.stop));
    for placement in starts {
        board.offer_original(placement);
    }
    start(&board, request.solver != Solver::IntegerProgram);
    if !board.stop.is_due() {
        work_together(&board, request, should_give_up);
    }
    board
}

/// Whether the bound has passed the value that is asked for.
pub(crate) fn is_hopeless(board: &Board, request: &Request) -> bool {
    request.max_value.is_some_and(|most| board.state().bound > most)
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

fn work_together(board: &Arc<Board>, request: &Request, should_give_up: &mut dyn FnMut(&Board) -> bool) {
    let threads = request.threads.max(2);
    let queue = work_to_do(&board.problem, request.solver, threads);
    let count = queue.len().min(threads);
    let queue = Arc::new(Mutex::new(queue.into_iter()));
    let orders = Arc::new(Orders::new());
    let is_forced = request.solver != Solver::Auto;
    let spawn = || {
        let board = board.clone();
        let queue = queue.clone();
        let orders = orders.clone();
        std::thread::spawn(move || {
            let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next().filter(|_| !board.stop.is_due());
            while let Some(work) = next() {
                work.carry_out(&board, &orders, is_forced);
            }
        })
    };

    let mut running = vec![spawn()];
    if board.pause(HEAD_START) {
        running.extend((1..count).map(|_| spawn()));
    }
    let mut panic = None;
    while !running.is_empty() && panic.is_none() && !is_hopeless(board, request) {
        if should_give_up(board) || !board.pause(Duration::from_millis(10)) {
            break;
        }
        for ended in running.extract_if(.., |thread| thread.is_finished()) {
            panic = panic.or(ended.join().err());
        }
    }
    board.close();
    request.leftovers.adopt(running);
    if let Some(panic) = panic {
        std::panic::resume_unwind(panic);
    }
}

/// In the order in which threads take it.
fn work_to_do(problem: &Problem, solver: Solver, threads: usize) -> Vec<Work> {
    let size = programs::size(problem);
    // Memory grows with each program in hand, and only an order of devices makes more than one.
    let programs = if problem.mode.is_feed_forward() { (threads / 2).min(MAX_PROGRAM_SIZE / size).max(1) } else { 1 };
    let locals = (0..threads as u64).map(Work::Local);
    match solver {
        Solver::Search => vec![Work::Exact],
        Solver::IntegerProgram => vec![Work::Programs; programs],
        Solver::Local => locals.collect(),
        Solver::Auto => [Work::Exact, Work::Forest, Work::Local(u64::MAX)]
            .into_iter()
            .chain(vec![Work::Programs; if size <= MAX_PROGRAM_SIZE { programs } else { 0 }])
            .chain(locals)
            .collect(),
    }
}

impl Work {
    /// `is_forced` means that no other kind of work waits for the thread.
    fn carry_out(self, board: &Board, orders: &Orders, is_forced: bool) {
        match (self, board.problem.mode) {
            (Self::Exact, _) if is_forced => search_exactly(board, u64::MAX, &board.stop),
            // Branch and bound ends soon or never. The others need their turn in any case.
            (Self::Exact, Mode::Throughput { one_stage_each: false, .. } | Mode::Latency) => {
                search_exactly(board, 100_000, &board.stop)
            }
            (Self::Exact, _) => search_exactly(board, u64::MAX, &board.stop.or_after_share(0.7)),
            (Self::Forest, Mode::Makespan | Mode::Throughput { overlap: true, .. }) => {}
            (Self::Forest, _) => forest::bound(board),
            (Self::Local(seed), Mode::Makespan) => makespan::anneal(board, seed),
            (Self::Local(seed), _) => annealing::search(board, seed),
            (Self::Programs, _) => orders.work(board),
        }
    }
}
