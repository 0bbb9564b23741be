//! How far each buffer of a run may be from the reference run's.
//!
//! Each task may differ from its reference by its tolerance, so along a path the tolerances add up: the relative ones
//! of floats, and the steps of normalised images.

use cutset_model::data::Tolerance;
use cutset_model::model::{BufferId, Model};

/// An entry for each buffer. It is `None` if that is not verified.
pub(super) fn accumulated(model: &Model) -> Vec<Option<Tolerance>> {
    let mut tolerances: Vec<_> = model.buffers.iter().map(|buffer| buffer.tolerance).collect();
    for task in &model.tasks {
        let computed = task.ports.iter().filter_map(|port| port.from).filter(|id| model[*id].writer.is_some());
        let mut of_floats = Tolerance::default();
        // The share of the range from 0 to 1 by which a normalised input may be off.
        let mut of_images = 0.0f64;
        for (input, tolerance) in computed.filter_map(|id| Some((id, tolerances[id.0]?))) {
            if let Some(steps) = steps(model, input) {
                of_images = of_images.max(tolerance.abs / steps);
            } else if has_floats(model, input) {
                of_floats = of_floats.union(tolerance);
            }
        }
        for output in task.ports.iter().filter_map(|port| port.to) {
            let Some(own) = &mut tolerances[output.0] else { continue };
            // A step is coarse, so it widens only a default.
            let is_the_default = own.rounding > 0.0 || *own == Tolerance::ONE_STEP;
            let of_images = if is_the_default { of_images } else { 0.0 };
            match steps(model, output) {
                Some(steps) if *own == Tolerance::ONE_STEP => own.abs += ((of_images + of_floats.rel) * steps).round(),
                None if has_floats(model, output) => {
                    *own = own.after(Tolerance { rel: of_floats.rel + of_images, ..of_floats })
                }
                _ => {}
            }
        }
    }
    tolerances
}

fn steps(model: &Model, buffer: BufferId) -> Option<f64> {
    model[buffer].image?.format.channel.steps()
}

fn has_floats(model: &Model, buffer: BufferId) -> bool {
    model[buffer].kernel_layout().element.has_floats()
}
