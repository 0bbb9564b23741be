//! Slips between a model and its source's text. The driver has the last word, but it needs a build, and knows no names.

use crate::data::Element;
use crate::diagnostic::{Diagnostic, did_you_mean};
use crate::kernel::{Argument, Kernel, Step};
use crate::opencl_c::Source;

pub(super) fn warnings(kernel: &Kernel) -> Vec<Diagnostic> {
    let of_source = |text: &str| {
        let source = Source::new(text);
        kernel.steps.iter().filter_map(|step| slip(text, &source, kernel, step)).collect::<Vec<_>>()
    };
    kernel.sources.iter().flat_map(|source| of_source(&source.text)).collect()
}

fn slip(text: &str, source: &Source, kernel: &Kernel, Step { entry, arguments, .. }: &Step) -> Option<Diagnostic> {
    if !text.contains(entry) && !text.contains("##") {
        let help = did_you_mean(entry, text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        return Some(Diagnostic::warning(format!("the source does not mention the function `{entry}`")).help(help));
    }
    let defined: Vec<_> = source.kernels().into_iter().filter(|found| found.name == entry).collect();
    let [only] = &defined[..] else { return None };
    let (declared, given) =
        (source.arguments(only)?, arguments.iter().map(|at| &kernel.arguments[*at]).collect::<Vec<&Argument>>());
    let names = declared.iter().map(|argument| argument.name).collect::<Vec<_>>();
    if declared.len() != given.len() {
        let message = format!(
            "`{entry}` seems to take {} arguments ({}), and the model gives {}",
            names.len(),
            names.join(", "),
            given.len()
        );
        return Some(Diagnostic::warning(message));
    }
    let is_shuffled = given.iter().all(|argument| names.contains(&argument.name.as_str()));
    let mismatch = |(own, given): (&crate::opencl_c::Argument, &Argument)| {
        // A kernel may well read integers in wider words.
        let is_narrower = |own: Element| own.scalar.bytes() < given.element.scalar.bytes();
        if is_shuffled && own.name != given.name {
            Some(format!(
                "`{entry}` takes `{}` where the model gives `{}`; arguments go by position",
                own.name, given.name
            ))
        } else {
            let is_odd = own.is_array && Element::from_c_name(&own.type_name).is_some_and(is_narrower);
            is_odd.then(|| {
                format!("`{entry}` takes `{}` as {}, and the model gives {}", own.name, own.type_name, given.element)
            })
        }
    };
    declared.iter().zip(given).find_map(mismatch).map(Diagnostic::warning)
}
