//! The text that a compiler is given for one configuration.

use std::sync::Arc;

use cutset_model::data::Type;
use cutset_model::kernel::{KernelSource, Language};
use serde::{Deserialize, Serialize};

use super::{LaunchArgument, Passed, StepLaunch};

/// As in Kernel Tuner, 0 for a macro with this in its name leaves the unrolling to the compiler.
const UNROLL_FACTOR: &str = "loop_unroll_factor";

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Program {
    /// Only those that the source can use, so that configurations which differ in no other share a build.
    pub macros: Vec<(String, String)>,
    pub source: Arc<str>,
    pub options: Vec<String>,
    /// Whether `source` lacks a `#pragma unroll` of the kernel's file, since its factor is 0.
    pub lacks_a_pragma: bool,
    pub language: Language,
    /// The calls that the steps make, unless it is OpenCL C. Its compiler checks them.
    pub calls: Vec<Call>,
}

/// A function, with what it is passed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub entry: String,
    pub arguments: Vec<CallArgument>,
    /// The `__constant__` variables that it fills.
    pub symbols: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CallArgument {
    Pointer(Type),
    Value(Type),
}

impl Program {
    /// `template_arguments` are those in the names of its functions, which may be macros too.
    pub(super) fn new(mut macros: Vec<(String, String)>, file: &KernelSource, template_arguments: &str) -> Self {
        let source = without_unrolling(&file.text, &macros);
        // Token pasting and spliced lines can spell a name that is nowhere in the text, and so can a library's header.
        let has_a_header = file.language != Language::OpenCl && source.contains("include");
        if !source.contains("##") && !source.contains("\\\n") && !has_a_header {
            let bodies = macros.iter().map(|(_, body)| body).chain(&file.options);
            let bodies: String = bodies.map(String::as_str).collect();
            macros.retain(|(name, _)| {
                source.contains(name) || bodies.contains(name) || template_arguments.contains(name)
            });
        }
        Self {
            macros,
            lacks_a_pragma: source.len() != file.text.len(),
            source,
            options: file.options.clone(),
            language: file.language.clone(),
            calls: Vec::new(),
        }
    }

    /// Macros go in the text, because a `-D` option cannot hold a space.
    pub fn text(&self) -> String {
        self.definitions() + &self.source
    }

    /// The lines that come before the source.
    pub fn definitions(&self) -> String {
        self.macros.iter().map(|(name, body)| format!("#define {name} {body}\n")).collect()
    }
}

impl Call {
    pub fn of(step: &StepLaunch) -> Self {
        let argument = |LaunchArgument { element, passed, .. }: &LaunchArgument| match passed {
            Passed::Bytes(_) | Passed::Varying(_) => CallArgument::Value(element.clone()),
            _ => CallArgument::Pointer(element.clone()),
        };
        Self {
            entry: step.entry.clone(),
            arguments: step.arguments.iter().map(argument).collect(),
            symbols: step.arguments.iter().filter_map(|own| own.symbol.clone()).collect(),
        }
    }
}

/// Empties each line `#pragma unroll NAME` whose factor is 0, which compilers refuse or read as "never".
fn without_unrolling(source: &Arc<str>, macros: &[(String, String)]) -> Arc<str> {
    let unset = macros.iter().filter(|(name, body)| name.contains(UNROLL_FACTOR) && body == "0");
    let names: Vec<_> = unset.map(|(name, _)| name.as_str()).collect();
    if names.is_empty() {
        return source.clone();
    }
    let is_dropped = |line: &str| {
        let mut words =
            line.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
        let is_unroll = words.next() == Some("pragma") && words.next() == Some("unroll");
        line.trim_start().starts_with('#') && is_unroll && words.next().is_some_and(|name| names.contains(&name))
    };
    let lines = source.split_inclusive('\n').map(|line| if is_dropped(line) { "\n" } else { line });
    lines.collect::<String>().into()
}
