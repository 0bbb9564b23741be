//! Solves an LP file with HiGHS's own reader, so that tests can show that a written program is the solved one.
#![allow(unsafe_code)]

use highs::HighsModelStatus;

/// Returns the optimum, if there is one.
#[doc(hidden)]
pub fn solve_lp_file(path: &std::path::Path) -> Option<f64> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes()).ok()?;
    let mut model = highs::Model::new(highs::ColProblem::default());
    model.make_quiet();
    model.try_set_option("threads", 1).ok()?;
    model.try_set_option("mip_rel_gap", 0.0).ok()?;
    // SAFETY: the model is live, and the path ends in NUL.
    let status = unsafe { highs_sys::Highs_readModel(model.as_mut_ptr(), path.as_ptr()) };
    assert_ne!(status, highs_sys::kHighsStatusError, "HiGHS reads every file that we write");
    let solved = model.try_solve().ok()?;
    (solved.status() == HighsModelStatus::Optimal).then(|| solved.objective_value())
}
