//! One configuration as a `cutset_extras`: its images, samplers, offsets, sizes by iteration, and language.

use cutset_model::data::Element;
use cutset_model::expr::{Term, Variable};
use cutset_model::image::{Image, Sampler};
use cutset_model::kernel::Language;
use cutset_plan::launch::{Moment, Passed, Reading, SlotCopy, StepLaunch};

use super::config::work_size;
use super::details::Sources;
use super::syntax::{Array, Definitions, braced, literal};
use crate::host::data::Configured;

/// The sizes of more iterations are left to the host.
const MAX_LISTED_ITERATIONS: u64 = 10_000;

/// Defines the arrays that the struct points to, and returns its initialiser. `number` tells those from others'.
pub(super) fn extras<'a>(
    definitions: &mut Definitions,
    sources: &mut Sources<'a>,
    number: usize,
    configured: &'a Configured,
) -> String {
    let launch = &configured.launch;
    let toolchain = launch.program().language.toolchain();
    let language = match &launch.program().language {
        Language::OpenCl => "opencl",
        Language::Cuda { .. } => "cuda",
        Language::Native(toolchain) if toolchain.is_cpp => "c++",
        Language::Native(_) => "c",
    };
    let libraries: Vec<_> = toolchain.iter().flat_map(|native| &native.libraries).map(|name| literal(name)).collect();
    let stored_as = configured.ports.iter().map(|port| port.image).chain(launch.private.iter().map(|own| own.image));
    let images: Vec<_> = stored_as.map(image).collect();
    let readings: Vec<_> = launch.readings.iter().map(reading).collect();

    let mut texts = Vec::new();
    for (position, program) in launch.programs.iter().enumerate() {
        texts.push(match position {
            0 => sources.of_configuration(number),
            _ => sources.define(definitions, &format!("{number}_step_{position}"), program),
        });
    }
    let mut steps = Vec::new();
    for (position, step) in launch.steps.iter().enumerate() {
        let sizes = sizes(configured, step).unwrap_or_default();
        let sizes = definitions.array("cutset_sizes", &format!("sizes_{number}_{position}"), &sizes);
        let samplers = definitions.array("cutset_sampler", &format!("samplers_{number}_{position}"), &samplers(step));
        steps.push(braced(&[&texts[step.program], &sizes, &samplers]));
    }
    braced(&[
        &literal(language),
        &definitions.array("const char *", &format!("libraries_{number}"), &libraries),
        &definitions.array("cutset_image", &format!("images_{number}"), &images).pointer,
        &copies(definitions, &format!("copies_in_{number}"), &launch.copies_in),
        &copies(definitions, &format!("copies_out_{number}"), &launch.copies_out),
        &definitions.array("cutset_reading", &format!("readings_{number}"), &readings),
        &definitions.array("cutset_step_extras", &format!("step_extras_{number}"), &steps).pointer,
    ])
}

fn image(image: Option<Image>) -> String {
    let Some(Image { format, extents: [width, height, depth] }) = image else { return "{0, 0, 0, 0, 0, 0}".to_owned() };
    let order = format!("{:#X}", format.order.code());
    let channel = format!("{:#X}", format.channel.code());
    braced(&[&format.dimensions, &order, &channel, &width, &height, &depth])
}

fn samplers(step: &StepLaunch) -> Vec<String> {
    let mut samplers = Vec::new();
    for (position, argument) in step.arguments.iter().enumerate() {
        if let Passed::Sampler(Sampler { normalized, addressing, filter }) = argument.passed {
            samplers.push(format!(
                "{{{position}, {}, {:#X}, {:#X}}}",
                u8::from(normalized),
                addressing.code(),
                filter.code()
            ));
        }
    }
    samplers
}

fn reading(Reading { number, slot, offset, scalar, .. }: &Reading) -> String {
    let c_name = Element { scalar: *scalar, lanes: 1 }.c_name();
    braced(&[&literal(&number.to_string()), &literal(&c_name), slot, offset])
}

fn copies(definitions: &mut Definitions, name: &str, copies: &[SlotCopy]) -> Array {
    let copies: Vec<_> = copies.iter().map(|copy| braced(&[&copy.from, &copy.to])).collect();
    definitions.array("cutset_copy", name, &copies)
}

/// Returns `None` if only the host can know them.
fn sizes(Configured { launch, is_in_a_loop, .. }: &Configured, step: &StepLaunch) -> Option<Vec<String>> {
    let terms =
        || step.varying.iter().flat_map(|varying| varying.global.iter().chain(&varying.local).chain(&varying.offset));
    let reads_the_iteration = terms().any(|term| term.reads(Variable::Iteration));
    let reads_the_round = reads_the_iteration && *is_in_a_loop && launch.iterations == 1;
    let count = if reads_the_iteration { launch.iterations } else { 1 };
    if reads_the_round || count > MAX_LISTED_ITERATIONS || terms().flat_map(Term::stored).next().is_some() {
        return None;
    }
    let mut sized = step.clone();
    let in_iteration = |iteration| {
        Moment { iteration, ..Moment::default() }.resize(&mut sized).ok()?;
        Some(braced(&[&work_size(&sized.global), &work_size(&sized.local), &work_size(&sized.offset)]))
    };
    (0..count).map(in_iteration).collect()
}
