//! The options that name a model's buffers, such as `--input`, and the mistakes that can be made in them.

use cutset_model::diagnostic::{Diagnostic, unknown};
use cutset_model::model::{Buffer, Model};
use cutset_plan::ids::BufferId;
use cutset_report::abridged;

use crate::failure::Failure;

#[derive(Clone, Copy)]
pub struct BufferOption {
    flag: &'static str,
    /// What a message calls a buffer that it may name.
    kind: &'static str,
    accepts: fn(&Buffer) -> bool,
}

impl BufferOption {
    pub const INPUT: Self = Self { flag: "--input", kind: "input", accepts: |buffer| buffer.writer.is_none() };
    pub const OUTPUT: Self = Self { flag: "--output", kind: "output", accepts: |buffer| buffer.is_output };
    pub const EXPECTED: Self = Self { flag: "--expected", ..Self::OUTPUT };

    /// Finds the buffer of each name.
    pub fn bind<'a, T>(self, model: &Model, given: &'a [(String, T)]) -> Result<Vec<(BufferId, &'a T)>, Failure> {
        let is_accepted = |id: &BufferId| model[*id].layout.is_some() && (self.accepts)(&model[*id]);
        let accepted: Vec<_> = model.buffer_ids().filter(is_accepted).collect();
        let mut bound = Vec::new();
        for (name, value) in given {
            let Some(&id) = accepted.iter().find(|id| model[**id].name == *name) else {
                let names: Vec<_> = accepted.iter().map(|id| model[*id].name.as_str()).collect();
                return Err(self.unknown_name(name, &names).into());
            };
            if bound.iter().any(|(other, _)| *other == id) {
                return Err(format!("{} names `{name}` twice", self.flag).into());
            }
            bound.push((id, value));
        }
        Ok(bound)
    }

    /// Says why a file does not suit the buffer that it was given for.
    pub fn misfit(self, buffer: &Buffer, cause: &str) -> Diagnostic {
        let is_about_the_size = cause.contains(&buffer.kernel_layout().to_string());
        let help = is_about_the_size.then(|| "if a constant gives its size, --set changes that".to_owned());
        Diagnostic::error(self.about(buffer, cause)).help(help)
    }

    pub fn about(self, buffer: &Buffer, remark: &str) -> String {
        format!("{} {}: {remark}", self.flag, buffer.name)
    }

    fn unknown_name(self, name: &str, known: &[&str]) -> Diagnostic {
        let mistake = unknown(self.kind, name, known.iter().copied());
        let listed = (!known.is_empty()).then(|| format!("the model has: {}", abridged(known, 12)));
        Diagnostic::error(format!("{}: {}", self.flag, mistake.message)).help(mistake.help.or(listed))
    }
}
