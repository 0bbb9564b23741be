//! One configuration as its `cutset_cuda_step`s: what `cuLaunchKernel` needs beside the sizes and the arguments.

use cutset_plan::launch::Launch;

use super::syntax::{Definitions, braced, literal_or_null};

/// Defines the array of its steps, and returns a pointer to that. `number` tells it from others'.
pub(super) fn steps(definitions: &mut Definitions, number: usize, launch: &Launch) -> String {
    let mut steps = Vec::new();
    for (position, step) in launch.steps.iter().enumerate().filter(|_| launch.program().language.is_cuda()) {
        let symbols: Vec<_> = step.arguments.iter().map(|own| literal_or_null(own.symbol.as_deref())).collect();
        let symbols = definitions.array("const char *", &format!("symbols_{number}_{position}"), &symbols).pointer;
        steps.push(braced(&[&step.dynamic_shared_bytes(), &symbols]));
    }
    braced(&[&definitions.array("cutset_cuda_step", &format!("cuda_steps_{number}"), &steps).pointer])
}
