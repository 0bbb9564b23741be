//! The header's macros: one for each parameter of each configuration.

use std::collections::HashSet;

use cutset_model::expr::Value;

use super::syntax::{Definitions, identifier, integer, literal};
use crate::host::data::{Configured, ParameterValue};

/// The names in capitals that the header's own code uses.
const RESERVED: [&str; 7] = [
    "NULL",
    "CUTSET_TYPES_1",
    "CUTSET_TYPES_2",
    "CUTSET_BUFFER",
    "CUTSET_LOCAL",
    "CUTSET_SCALAR",
    "CUTSET_HOST_SCALAR",
];

/// A macro whose plain name was taken, since different names can have one spelling in C.
pub struct RenamedMacro {
    pub name: String,
    pub task: String,
    pub device: String,
    pub parameter: String,
}

pub(super) struct Macros {
    taken: HashSet<String>,
    pub renamed: Vec<RenamedMacro>,
}

impl Macros {
    pub fn beside(guard: &str) -> Self {
        Self { taken: RESERVED.into_iter().chain([guard]).map(str::to_owned).collect(), renamed: Vec::new() }
    }

    /// `size` is empty if the header has only one.
    pub fn define(&mut self, definitions: &mut Definitions, configured: &Configured, size: &str) {
        let Configured { task, device, .. } = configured;
        for parameter in &configured.parameters {
            let plain_name = identifier(&[task, &device.name, size, &parameter.name]).to_uppercase();
            let mut name = plain_name.clone();
            while !self.taken.insert(name.clone()) {
                name += "_";
            }
            definitions.line(format_args!("#define {name} {}", body(parameter)));
            if name != plain_name {
                let parameter = parameter.name.clone();
                self.renamed.push(RenamedMacro { name, task: task.clone(), device: device.name.clone(), parameter });
            }
        }
    }
}

/// A string is OpenCL C, which need not be C, so the host gets it as a string.
fn body(parameter: &ParameterValue) -> String {
    match parameter.value {
        Value::Str(text) => literal(text),
        _ => parameter.macro_body.parse().map_or_else(|_| parameter.macro_body.clone(), integer),
    }
}
