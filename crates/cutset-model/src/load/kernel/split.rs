//! What a kernel must be like if devices are to share its work-items.

use crate::expr::{Shape, Value};
use crate::kernel::{Kernel, Role};

/// Why the kernel cannot have its `split`. Each part is one launch, and sees nothing that another part writes.
pub(super) fn obstacle(kernel: &Kernel) -> Option<String> {
    let dimension = kernel.split?;
    let [step] = &kernel.steps[..] else { return Some("a kernel with several steps cannot be split".into()) };
    let runs_once = matches!(kernel.iterations.shape(), Shape::Constant(Ok(Value::Int(1))));
    let has_scratch = kernel.arguments.iter().any(|argument| matches!(argument.role, Role::Scratch { .. }));
    Some(if step.global.is_empty() {
        "a native function has no work-items to split".into()
    } else if dimension >= step.global.len() {
        format!("`split` counts the dimensions of `global` from 0, so the last is {}", step.global.len() - 1)
    } else if !runs_once {
        "a kernel with `iterations` cannot be split".into()
    } else if has_scratch {
        "a kernel with a scratch buffer cannot be split".into()
    } else if kernel.stored().into_iter().next().is_some() {
        "a kernel whose sizes or scalars read a buffer cannot be split".into()
    } else {
        return None;
    })
}
