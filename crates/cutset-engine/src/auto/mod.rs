//! `--stages auto`: finds the fastest way to run a model, by rehearsal.
//!
//! A *shape* is a mode of the mapper on one arrangement of the devices: their lanes, and the parts of one. The mapper
//! finds and proves the best placement of a shape. Which shape is fastest is measured.

mod contender;
mod exploration;
mod field;
mod shape;
mod stored;
mod stragglers;
mod verdict;
mod workshop;

use cutset_model::kernel::Kernel;
pub use shape::{may_be_divided, may_have_lanes};
use workshop::Workshop;

use crate::context::Context;
use crate::failure::{Failure, FailureKind};
use crate::placed::PlacedProject;
use crate::project::Project;
use crate::run;
use crate::tune::TunedProject;

/// Whether every shape could be rehearsed here.
pub fn can_run(project: &Project) -> bool {
    let has_sources = |kernel: &Kernel| !kernel.sources.is_empty();
    let has_kernels = project.model.tasks.iter().all(|task| task.kernel.as_deref().is_some_and(has_sources));
    has_kernels && project.device_ids().all(|device| project.is_present(device))
}

pub fn choose(context: &Context, given: TunedProject) -> Result<PlacedProject, Failure> {
    let mut workshop = Workshop::new(context, given)?;
    // A stored choice may no longer work, as when a driver has stopped dividing its device.
    if let Some(placed) = workshop.recall()?.and_then(|choice| workshop.realise(&choice).ok()) {
        return Ok(placed);
    }

    let mut field = exploration::explore(&mut workshop);
    let mut choice = field.choice()?;
    let mut placed = workshop.realise(&choice)?;
    if let Err(failure) = verify_native_code(context, &mut placed) {
        if failure.kind() == FailureKind::Interrupted {
            return Err(failure);
        }
        context.warn(format!(
            "the fastest shape gives other results, so each task gets one frame at a time: {}. If a native function \
             keeps something from one call to the next, give its task `stateful = true`",
            failure.headline()
        ));
        field.rule_out_wide_shapes();
        choice = field.choice()?;
        placed = workshop.realise(&choice)?;
    }
    if choice.is_noisy {
        context.warn(
            "the machine was too noisy for rehearsals to tell close shapes apart. Map again when nothing else runs",
        );
    } else if field.fastest().is_some() && !context.stop.is_due() {
        workshop.remember(&choice)?;
    }
    Ok(placed)
}

/// A native function may have static variables, of which each lane has its own. A kernel has none.
fn verify_native_code(context: &Context, placed: &mut PlacedProject) -> Result<(), Failure> {
    let is_wide = contender::width(placed.project(), &placed.mapped) > 1;
    if is_wide && placed.project().model.has_native_code() { run::verify_briefly(context, placed) } else { Ok(()) }
}
