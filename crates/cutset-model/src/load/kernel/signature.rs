//! Holds a kernel against the functions in its source. The driver has the last word, but it needs a build.

use super::sources::Source;
use crate::data::Element;
use crate::diagnostic::{Diagnostic, did_you_mean};
use crate::expr::{Binary, Term, Value, is_identifier};
use crate::kernel::{Argument, ConstantArgument, Kernel, KernelSource, Language, Role, Step};
use crate::opencl_c::{Declaration, Function, Outline, Preprocessing};

/// A condition grows with each step that passes the argument, and past this size it is left as it is.
const MAX_CONDITION_SIZE: u32 = 200;

/// The source, with the arguments that it puts in constant memory.
pub(super) fn kernel_source(Source { source, outline }: &Source, kernel: &Kernel) -> KernelSource {
    let preprocessing = Preprocessing { outline, kernel };
    let mut in_constant_memory: Vec<ConstantArgument> = Vec::new();
    for step in kernel.steps_in(source).iter().filter(|_| source.language == Language::OpenCl) {
        for function in outline.functions_named(&step.entry) {
            for (number, declared) in function.arguments.iter().enumerate() {
                let when = preprocessing.is_constant(declared);
                let is_never = when == Term::constant(Value::Bool(false));
                let Some(position) = passed_for(kernel, step, function, number).filter(|_| !is_never) else { continue };
                match in_constant_memory.iter_mut().find(|known| known.position == position) {
                    Some(known) if known.when.size() > MAX_CONDITION_SIZE => {}
                    Some(known) => known.when = known.when.clone().binary(Binary::Or, when),
                    None => in_constant_memory.push(ConstantArgument { position, when }),
                }
            }
        }
    }
    KernelSource { in_constant_memory, ..source.clone() }
}

/// The position of the kernel's argument that the step passes as the function's argument of this number.
fn passed_for(kernel: &Kernel, step: &Step, function: &Function, number: usize) -> Option<usize> {
    if function.has_fixed_arguments && function.arguments.len() == step.arguments.len() {
        return Some(step.arguments[number]);
    }
    step.arguments.iter().copied().find(|position| kernel.arguments[*position].name == function.arguments[number].name)
}

/// The slips between the model and the source's text.
pub(super) fn warnings(outline: &Outline, source: &KernelSource, kernel: &Kernel) -> Vec<Diagnostic> {
    kernel.steps_in(source).iter().flat_map(|step| slips(outline, source, kernel, step)).collect()
}

fn slips(outline: &Outline, source: &KernelSource, kernel: &Kernel, step: &Step) -> Vec<Diagnostic> {
    let entry = &step.entry;
    let function = match outline.functions_named(entry) {
        // Such a function may come from a library, or be a template's instance.
        [] if source.language != Language::OpenCl && (source.text.contains("#include") || !is_identifier(entry)) => {
            return Vec::new();
        }
        [only] if only.has_fixed_arguments => only,
        [] => return missing_function(&source.text, entry).into_iter().collect(),
        _ => return Vec::new(),
    };
    let mut given: Vec<_> = step.arguments.iter().map(|position| &kernel.arguments[*position]).collect();
    if source.language.is_cuda() {
        given.retain(|argument| !matches!(argument.role, Role::Local(_) | Role::Sampler(_)));
        if given.len() != function.arguments.len() {
            given.retain(|argument| argument.symbol.is_none());
        }
    }
    if let Some(message) = wrong_order(entry, &function.arguments, &given) {
        return vec![Diagnostic::warning(message)];
    }
    // A native function may take a pointer of any type, and CUDA's compiler is asked for the types.
    if source.language != Language::OpenCl {
        return Vec::new();
    }
    let preprocessing = Preprocessing { outline, kernel };
    let wrong_type = |(declared, given): (&Declaration, &Argument)| {
        let element = preprocessing.element(declared).filter(|_| declared.is_array && given.role != Role::Null)?;
        wrong_element(&format!("`{entry}` takes `{}` as {}", declared.name, element.c_name()), element, given)
    };
    function.arguments.iter().zip(given).filter_map(wrong_type).collect()
}

/// Token pasting can spell a name that is nowhere in the text.
fn missing_function(text: &str, entry: &str) -> Option<Diagnostic> {
    if text.contains(entry) || text.contains("##") {
        return None;
    }
    let help = did_you_mean(entry, text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    Some(Diagnostic::warning(format!("the source does not mention the function `{entry}`")).help(help))
}

fn wrong_order(entry: &str, declared: &[Declaration], given: &[&Argument]) -> Option<String> {
    let names: Vec<_> = declared.iter().map(|argument| argument.name.as_str()).collect();
    // A macro may stand for further arguments.
    let looks_like_a_macro = |name: &&str| name.contains('_') && !name.contains(char::is_lowercase);
    if names.len() < given.len() && names.iter().any(looks_like_a_macro) {
        return None;
    }
    if names.len() != given.len() {
        let listed = names.join(", ");
        return Some(format!(
            "`{entry}` seems to take {} arguments ({listed}), and the model gives {}",
            names.len(),
            given.len()
        ));
    }
    if !given.iter().all(|argument| names.contains(&argument.name.as_str())) {
        return None;
    }
    let (name, argument) = names.iter().zip(given).find(|(name, argument)| **name != argument.name)?;
    Some(format!("`{entry}` takes `{name}` where the model gives `{}`; arguments go by position", argument.name))
}

/// `takes` says that the function takes an array of `declared`.
fn wrong_element(takes: &str, declared: Element, given: &Argument) -> Option<Diagnostic> {
    let element = given.element.as_plain()?;
    let packed = Element { lanes: 1, ..element };
    let padded = Element { lanes: 3, ..element };
    let has_packed_triples = matches!(&given.role, Role::Buffer { shape, .. } if shape.last() == Some(&3));
    if element == padded && declared == packed {
        let message = format!("{takes}, and the model gives {element}, which pads each three numbers to four");
        let help =
            format!("for packed data, as `vload3` reads it, write type = \"{packed}\" and add a last dimension of 3");
        Some(Diagnostic::warning(message).help(help))
    } else if element == packed && declared == padded && has_packed_triples {
        let message = format!("{takes}, which pads each three numbers to four, and the model gives them packed");
        Some(Diagnostic::warning(message).help(format!("write type = \"{padded}\" without the last dimension")))
    } else {
        // A kernel may well read integers in wider words.
        let is_narrower = declared.scalar.bytes() < element.scalar.bytes();
        is_narrower.then(|| Diagnostic::warning(format!("{takes}, and the model gives {element}")))
    }
}
