//! What a task's winners were verified against, output by output, and the words for it.

use cutset_model::model::{Model, TaskId};
use cutset_store::Reference;

/// How far a task's winners were verified.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Verification {
    /// Every output was compared with the study's reference.
    #[default]
    Uniform,
    /// The outputs were not all compared with the same thing.
    ByOutput(OutputChecks),
    /// No launch was compared, but the result of the whole loop with the chosen configurations is.
    ByItsLoop,
    Unverified(Unverified),
}

/// The names of a task's output arguments, by what each is compared with.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct OutputChecks {
    against_expected: Vec<String>,
    against_reference: Vec<String>,
    not_compared: Vec<String>,
}

/// Why a task's winners cannot be called verified.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Unverified {
    OnlyForAnotherTask,
    OnlyByAnOldRule,
    NothingCompared,
}

impl Verification {
    /// Returns the verification of a task whose winners have passed every comparison that the model asks for.
    pub fn of_passed(model: &Model, task: TaskId) -> Self {
        if model.loop_of(task).is_some_and(|own| own.has_free_rounds) {
            return Self::ByItsLoop;
        }
        let mut checks = OutputChecks::default();
        for port in &model[task].ports {
            let Some(output) = port.to.map(|buffer| &model[buffer]) else { continue };
            let group = if output.tolerance.is_none() {
                &mut checks.not_compared
            } else if output.expected.is_some() && model[task].in_loop.is_none() {
                &mut checks.against_expected
            } else {
                &mut checks.against_reference
            };
            group.push(port.argument.clone());
        }
        let has_one_source = checks.against_expected.is_empty() || checks.against_reference.is_empty();
        if checks.against_expected.is_empty() && checks.against_reference.is_empty() {
            Self::Unverified(Unverified::NothingCompared)
        } else if has_one_source && checks.not_compared.is_empty() {
            Self::Uniform
        } else {
            Self::ByOutput(checks)
        }
    }

    pub fn describe(&self, reference: &Reference) -> String {
        match self {
            Self::Uniform => reference.to_string(),
            Self::ByOutput(checks) => checks.describe(reference),
            Self::ByItsLoop => "only the result of its loop is compared, with the chosen configurations".to_owned(),
            Self::Unverified(reason) => reason.describe().to_owned(),
        }
    }
}

impl OutputChecks {
    fn describe(&self, reference: &Reference) -> String {
        let clauses = [
            clause(&self.against_expected, &Reference::Expected.to_string()),
            clause(&self.against_reference, &reference.to_string()),
            clause(&self.not_compared, "not compared"),
        ];
        clauses.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}

fn clause(outputs: &[String], verdict: &str) -> Option<String> {
    (!outputs.is_empty()).then(|| format!("`{}` {verdict}", outputs.join("`, `")))
}

impl Unverified {
    pub fn describe(self) -> &'static str {
        match self {
            Self::OnlyForAnotherTask => "not verified: its configuration ran only for another task of the same size",
            Self::OnlyByAnOldRule => "not verified: its configuration passed only a weaker comparison than today's",
            Self::NothingCompared => "not verified: the model compares none of its outputs",
        }
    }
}
