//! What a solve returns: a placement with what is proved about it, or the reason that there is none.

use std::time::Duration;

use cutset_plan::cost_graph::Cost;

use crate::evaluate::Score;
use crate::placement::Placement;

#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub placement: Placement,
    pub score: Score,
    pub proof: Proof,
    /// The time until the proof, or until the limit.
    pub elapsed: Duration,
}

/// What is proved about a placement's value. Only a solve makes one, and a caller can only weaken it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Proof {
    pub(crate) value: Cost,
    pub(crate) bound: Cost,
    pub(crate) method: &'static str,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum NoPlacement {
    #[error("no placement fits: {0}")]
    Impossible(String),
    /// The best placement is above [`MappingRequest::max_value`](crate::MappingRequest::max_value).
    #[error("no placement is fast enough")]
    TooSlow { best: Cost, bound: Cost },
    #[error("no placement that fits was found in the time allowed")]
    NotFound,
    #[error("this graph's integer program is past the limit of {0} coefficients; let --solver be auto")]
    TooLarge(usize),
}

impl Answer {
    /// The answer with another legal placement of the same problem in its place. The bound holds for that one too.
    pub fn with_placement(&self, placement: Placement, score: Score) -> Self {
        let proof = Proof { value: score.value, ..self.proof };
        Self { placement, score, proof, elapsed: self.elapsed }
    }
}

impl Proof {
    pub fn is_optimal(self) -> bool {
        self.bound == self.value
    }

    /// No placement has a lower value than this.
    pub fn bound(self) -> Cost {
        self.bound
    }

    /// The share of the value that might still be saved.
    pub fn gap(self) -> f64 {
        (self.value - self.bound) as f64 / self.value.max(1) as f64
    }

    /// What gave the bound.
    pub fn method(self) -> &'static str {
        self.method
    }

    /// What is left of the proof once the placement also competes with those of another problem, whose own bound is
    /// `other_bound`.
    pub fn weakened_to(self, other_bound: Cost) -> Self {
        Self { bound: self.bound.min(other_bound), ..self }
    }
}
