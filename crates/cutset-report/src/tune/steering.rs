//! How a total budget was spent, as data and as a sentence.

use std::fmt;

use cutset_model::units::{Nanos, format_time};
use serde::Serialize;

use crate::map::MappingObjective;
use crate::text::counted;

#[derive(Debug, Clone, Serialize)]
pub struct Steering {
    pub objective: MappingObjective,
    /// The first is after every search's opening.
    pub steps: Vec<SteeringStep>,
    pub ended_by: SteeringEnd,
}

#[derive(Debug, Clone, Serialize)]
pub struct SteeringStep {
    /// Of all searches so far, with those from the store.
    pub trials: u64,
    pub elapsed_ns: Nanos,
    /// That of the best placement at the times so far, without rehearsals.
    pub value_ns: Option<Nanos>,
    /// The same, if every search got as far as its surrogate hopes.
    pub hoped_ns: Option<Nanos>,
    /// The task and the device that got the last trials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuned: Option<[String; 2]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SteeringEnd {
    Budget,
    Time,
    NothingToGain,
    Interruption,
}

impl fmt::Display for Steering {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quantity = self.objective.quantity();
        let mut placed = self.steps.iter().filter_map(|step| Some((step.trials, step.value_ns?)));
        let describe = |(trials, value)| format!("{} after {}", format_time(value), counted(trials as usize, "trial"));
        match (placed.next().map(describe), placed.next_back().map(describe)) {
            (Some(first), Some(last)) => write!(f, "The predicted {quantity} went from {first} to {last}. ")?,
            (Some(only), None) => write!(f, "The predicted {quantity} is {only}. ")?,
            (None, _) => {}
        }
        match self.ended_by {
            SteeringEnd::Budget => write!(f, "The total budget is spent."),
            SteeringEnd::Time => write!(f, "The total time is up."),
            SteeringEnd::NothingToGain => write!(f, "No search is expected to shorten the {quantity} any more."),
            SteeringEnd::Interruption => write!(f, "It was interrupted."),
        }
    }
}
