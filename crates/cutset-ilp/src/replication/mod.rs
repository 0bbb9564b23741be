//! Replicated stages, as an integer program.
//!
//! A stage's period is 1 / sum(1 / load) if its devices take frames in proportion to their speed. That is also the least
//! that its busiest device works in a frame, over all ways to share the frames out, and so the shares are variables.
//!
//! **Sets.** The tasks t, the devices d, the stages s and the buffers b.
//!
//! **Variables.** `by[t, s]` is 1 if task t is in stage s or an earlier one, and `member[d, s]` if device d is in stage
//! s. `share[d, s]` is the part of that stage's frames which d takes. `value` is the period.
//!
//! **Objective.** Minimise `value`.
//!
//! **Constraints.** `teams.rs` has those of the stages and their devices, and `loads.rs` those of the period.
//!
//! **Numbers.** They are scaled and rounded as in [`crate::mapping`].

mod encoder;
mod loads;
mod teams;

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{PerDevice, PerTask};

use self::encoder::Encoder;
pub use self::encoder::ReplicationQuestion;
use crate::linear::Linear;
use crate::mapping::MARGIN;
use crate::program::IntegerProgram;

/// The program, with what it takes to read a solution.
#[derive(Debug, Clone)]
pub struct ReplicationProgram {
    pub program: IntegerProgram,
    by: PerTask<Vec<Linear>>,
    member: PerDevice<Vec<Linear>>,
    scale: f64,
}

impl ReplicationProgram {
    pub fn encode(question: &ReplicationQuestion) -> Self {
        let mut encoder = Encoder::new(question);
        encoder.keep_stages_feed_forward();
        encoder.give_each_device_one_stage_at_most();
        encoder.give_stages_only_devices_that_suit_them();
        encoder.fit_device_memory();
        encoder.break_symmetries();
        encoder.share_out_the_frames();
        encoder.bound_period_by_loads();
        Self { program: encoder.program, by: encoder.by, member: encoder.member, scale: encoder.scale }
    }

    /// Rounds a solution to the devices of each task's stage. Returns `None` if that leaves a stage without any.
    pub fn teams(&self, columns: &[f64]) -> Option<PerTask<DeviceSet>> {
        let is_set = |binary: &Linear| binary.value(columns) > 0.5;
        let team_of = |by: &Vec<Linear>| {
            let stage = by.iter().position(is_set)?;
            let team: DeviceSet = self.member.keys().filter(|device| is_set(&self.member[*device][stage])).collect();
            (!team.is_empty()).then_some(team)
        };
        self.by.iter().map(team_of).collect()
    }

    /// What a bound on the scaled value proves.
    pub fn proven(&self, bound: f64) -> Cost {
        ((bound - MARGIN) / self.scale).ceil() as Cost
    }

    /// Rules out a solution, once it has been scored.
    pub fn exclude(&mut self, columns: &[f64]) {
        let differs = |binary: &Linear| if binary.value(columns) > 0.5 { Linear::ONE - binary } else { binary.clone() };
        let differences: Linear = self.by.iter().chain(&self.member).flatten().map(differs).sum();
        self.program.at_most("differ".into(), 1.0, differences);
    }
}
