//! Works out the sizes and the scalars that are known only just before a launch.

use cutset_model::data::Type;
use cutset_model::expr::{Term, Value, Variable};

use super::{Reading, StepLaunch};

/// When a step is launched.
#[derive(Clone, Copy, Default)]
pub struct Moment<'a> {
    pub frame: u64,
    pub iteration: u64,
    pub readings: &'a [Reading],
    /// For each reading, its value if it has been fetched.
    pub values: &'a [Option<Value>],
}

impl Moment<'_> {
    /// Replaces `bytes` with a scalar's. A single term fills every lane.
    pub fn encode(&self, element: &Type, lanes: &[Term], bytes: &mut Vec<u8>) -> Result<(), String> {
        element.encode_each(|position| self.evaluate(&lanes[position % lanes.len()]), bytes)
    }

    /// Gives `step` the sizes that it has now. A global size of 0 means that there is nothing to do.
    pub fn resize(&self, step: &mut StepLaunch) -> Result<(), String> {
        let Some(varying) = &step.varying else { return Ok(()) };
        self.sizes(&varying.global, &mut step.global, "a global size")?;
        if step.global.contains(&0) {
            return Ok(());
        }
        self.sizes(&varying.local, &mut step.local, "a local size")?;
        self.sizes(&varying.offset, &mut step.offset, "an offset")?;
        match step.global.iter().zip(&step.local).find(|(items, group)| !items.is_multiple_of(**group)) {
            Some((items, group)) => Err(format!("the global size {items} is no multiple of the local size {group}")),
            None => Ok(()),
        }
    }

    fn sizes(&self, terms: &[Term], sizes: &mut [usize], what: &str) -> Result<(), String> {
        for (term, size) in terms.iter().zip(sizes) {
            let value = self.evaluate(term).map_err(|fault| format!("{fault} in {what}"))?;
            let whole = value.as_whole().and_then(|whole| usize::try_from(whole).ok());
            *size = whole.ok_or_else(|| format!("{what} is {value}, which is not a whole number from 0 up"))?;
        }
        Ok(())
    }

    pub(crate) fn evaluate(&self, term: &Term) -> Result<Value, String> {
        let lookup = |variable| match variable {
            Variable::Frame => Some(self.frame.into()),
            Variable::Iteration => Some(self.iteration.into()),
            Variable::Stored(number) => self.values[self.readings.iter().position(|own| own.number == number)?],
            _ => None,
        };
        term.evaluate(&lookup).map_err(|fault| fault.to_string())
    }
}
