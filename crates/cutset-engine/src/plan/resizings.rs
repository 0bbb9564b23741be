//! The part of a plan that an unchanged program can use: where tuning has changed nothing but a work-group size.

use std::collections::BTreeMap;

use cutset_expr::Value;
use cutset_layer::recipe::Recipe;
use cutset_model::kernel::{Kernel, Language};
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_plan::launch::{Launch, StepLaunch};
use cutset_plan::plan::{Resizing, Sizes};

use super::tasks::working_baseline;
use crate::tune::TunedProject;

type Macros = BTreeMap<String, String>;

/// They are for every device that was tuned, since the program and not the placement says where a kernel runs.
pub fn of(tuned: &TunedProject) -> Vec<Resizing> {
    tuned.results.iter().filter_map(|result| of_task(tuned, result.task, result.device)).flatten().collect()
}

fn of_task(tuned: &TunedProject, task: TaskId, device: DeviceId) -> Option<Vec<Resizing>> {
    let project = &tuned.project;
    let kernel = project.model[task].kernel.as_ref()?;
    let hardware = &project.device(device).hardware;
    let source = kernel.source_of(hardware).filter(|source| source.language == Language::OpenCl)?;
    let baseline_values = working_baseline(tuned, task, device)?;
    let chosen_values = tuned.chosen(task, device)?;
    let baseline = project.launch(task, device, &baseline_values).ok()?;
    let chosen = project.launch(task, device, &chosen_values).ok()?;
    if baseline.programs.len() > 1 || without_groups(&baseline) != without_groups(&chosen) {
        return None;
    }

    let mut recipe =
        Recipe::read(std::fs::read(&source.path).ok()?, &source.options.join(" "), &[], &source.includes.folders);
    let in_options: Macros = recipe.macros.iter().map(|own| (own.name.clone(), own.body.clone())).collect();
    let of_the_baseline = macros(kernel, &baseline_values, &baseline);
    let of_the_chosen = macros(kernel, &chosen_values, &chosen);
    let is_used = |name: &str| recipe.mentions(name) || of_the_baseline.values().any(|body| body.contains(name));
    let mut used = in_options;
    let mut unused = Macros::new();
    for (name, body) in &of_the_baseline {
        match (is_used(name), of_the_chosen.get(name) == Some(body)) {
            (true, true) => used.insert(name.clone(), body.clone()),
            (false, true) => unused.insert(name.clone(), body.clone()),
            // Token pasting could spell its name. A program that defines it then matches nothing.
            (false, false) => None,
            (true, false) => return None,
        };
    }

    let flags = std::mem::take(&mut recipe.flags);
    let resizing = |(before, after): (&StepLaunch, &StepLaunch)| Resizing {
        task: project.model[task].name.clone(),
        fingerprint: recipe.fingerprint(),
        flags: flags.clone(),
        macros: used.clone(),
        unused_macros: unused.clone(),
        product: hardware.product.clone(),
        driver: hardware.driver.clone(),
        compute_units: hardware.compute_units,
        sizes: Sizes::of_step(before),
        offset: before.offset.clone(),
        tuned_local: after.local.clone(),
    };
    let changed = baseline.steps.iter().zip(&chosen.steps).filter(|(before, after)| before.local != after.local);
    Some(changed.map(resizing).collect())
}

/// All of a launch but its work-group sizes and its programs.
fn without_groups(launch: &Launch) -> Launch {
    let steps = launch.steps.iter().map(|step| StepLaunch { local: Vec::new(), ..step.clone() }).collect();
    Launch { steps, programs: Vec::new(), ..launch.clone() }
}

/// A launch lacks the parameters that its source does not name.
fn macros(kernel: &Kernel, values: &[Value], launch: &Launch) -> Macros {
    let of_a_parameter = |(name, value): (String, Value)| (name.clone(), kernel.macro_body(&name, value));
    kernel.settings(values).into_iter().map(of_a_parameter).chain(launch.program().macros.clone()).collect()
}
