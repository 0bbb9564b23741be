//! What HiGHS tells us during a solve, and how we stop it.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cutset_model::stop::Stop;
use highs_sys::{
    HighsCallbackDataIn, HighsCallbackDataOut, kHighsCallbackIpmInterrupt, kHighsCallbackMipImprovingSolution,
    kHighsCallbackMipInterrupt, kHighsCallbackSimplexInterrupt,
};

use crate::observer::SolveObserver;
use crate::program::IntegerProgram;

/// A program without integers never asks the first of the interrupts. HiGHS asks none of them in presolve, or within
/// the relaxation of one node, where only its time limit ends the work.
const EVENTS: [c_int; 4] = [
    kHighsCallbackMipInterrupt,
    kHighsCallbackSimplexInterrupt,
    kHighsCallbackIpmInterrupt,
    kHighsCallbackMipImprovingSolution,
];

/// Solves `model`, which holds `program` and is set to use one thread. If the observer panics, HiGHS is stopped
/// first, and the panic goes on from here.
pub(crate) fn solve_observed(
    mut model: highs::Model,
    program: &IntegerProgram,
    stop: &Stop,
    observer: &dyn SolveObserver,
) -> Option<highs::SolvedModel> {
    let listener = Listener { program, stop, observer, panic: RefCell::default() };
    // SAFETY: the model is live, and `listener` outlives the solve, the only time that HiGHS calls back. With one
    // thread it calls back on this one.
    unsafe {
        highs_sys::Highs_setCallback(model.as_mut_ptr(), Some(callback), (&raw const listener).cast_mut().cast());
        for event in EVENTS {
            highs_sys::Highs_startCallback(model.as_mut_ptr(), event);
        }
    }
    let solved = model.try_solve();
    if let Some(panic) = listener.panic.take() {
        resume_unwind(panic);
    }
    solved.ok()
}

struct Listener<'a> {
    program: &'a IntegerProgram,
    stop: &'a Stop,
    observer: &'a dyn SolveObserver,
    /// A panic must not unwind into C++, so it waits here.
    panic: RefCell<Option<Box<dyn Any + Send>>>,
}

unsafe extern "C" fn callback(
    event: c_int,
    _: *const c_char,
    state: *const HighsCallbackDataOut,
    reply: *mut HighsCallbackDataIn,
    listener: *mut c_void,
) {
    // SAFETY: this is the pointer that was given to `Highs_setCallback`.
    let listener = unsafe { &*listener.cast::<Listener>() };
    // SAFETY: HiGHS passes its own live struct.
    let state = unsafe { &*state };
    let should_stop = listener.hear_safely(event, state);
    // SAFETY: HiGHS passes its own live struct, or null.
    if let Some(reply) = unsafe { reply.as_mut() } {
        // HiGHS asserts that a report of a solution is not answered with an interrupt.
        reply.user_interrupt = c_int::from(should_stop && event != kHighsCallbackMipImprovingSolution);
    }
}

impl Listener<'_> {
    /// Returns whether to stop. The observer is not called again once it has panicked.
    fn hear_safely(&self, event: c_int, state: &HighsCallbackDataOut) -> bool {
        if self.panic.borrow().is_some() {
            return true;
        }
        match catch_unwind(AssertUnwindSafe(|| self.hear(event, state))) {
            Ok(should_stop) => should_stop,
            Err(panic) => {
                self.panic.replace(Some(panic));
                true
            }
        }
    }

    fn hear(&self, event: c_int, state: &HighsCallbackDataOut) -> bool {
        let columns = self.program.columns.len();
        let has_a_solution = !state.mip_solution.is_null() && state.mip_solution_size as usize == columns;
        if event == kHighsCallbackMipImprovingSolution && has_a_solution {
            // SAFETY: the array is as long as was just checked, and lives until the callback returns.
            self.observer.found(unsafe { std::slice::from_raw_parts(state.mip_solution, columns) });
        }
        // The simplex and interior point methods report no bound.
        let is_enough = event == kHighsCallbackMipInterrupt
            && !self.observer.bounded(state.mip_dual_bound + self.program.objective.constant);
        is_enough || self.stop.is_due()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use highs::{HighsModelStatus, RowProblem, Sense};

    use super::*;

    /// A knapsack with five limits, which takes HiGHS some iterations.
    fn solve(is_integer: bool, method: &str, stop: &Stop, observer: &dyn SolveObserver) -> HighsModelStatus {
        let mut problem = RowProblem::default();
        let mut add = |at: u32| problem.add_column_with_integrality(f64::from(at % 7 + 3), 0..=1, is_integer);
        let columns: Vec<_> = (0..30).map(&mut add).collect();
        for row in 1..6u32 {
            let weights =
                columns.iter().zip(1..).map(|(column, at)| (*column, f64::from((at * at * row + at) % 23 + 2)));
            problem.add_row(..=101.5, weights);
        }
        let mut model = problem.optimise(Sense::Maximise);
        model.make_quiet();
        model.set_option("threads", 1);
        model.set_option("presolve", "off");
        model.set_option("solver", method);
        solve_observed(model, &IntegerProgram::new(String::new()), stop, observer).unwrap().status()
    }

    struct Panicking;

    impl SolveObserver for Panicking {
        fn bounded(&self, _: f64) -> bool {
            panic!("the observer broke")
        }
    }

    #[test]
    fn a_panic_of_the_observer_reaches_the_caller() {
        let panic = catch_unwind(|| solve(true, "choose", &Stop::default(), &Panicking)).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"the observer broke"));
        assert_eq!(solve(true, "choose", &Stop::default(), &()), HighsModelStatus::Optimal);
    }

    #[test]
    fn a_flag_stops_a_relaxation_and_no_bound_is_reported_from_one() {
        for method in ["simplex", "ipm"] {
            let flag = Arc::new(AtomicBool::new(false));
            let stop = Stop::default().or_on(&flag);
            assert_eq!(solve(false, method, &stop, &Panicking), HighsModelStatus::Optimal, "{method}");
            flag.store(true, Ordering::Relaxed);
            assert_eq!(solve(false, method, &stop, &Panicking), HighsModelStatus::ReachedInterrupt, "{method}");
        }
    }
}
