//! Gives the policy the real devices, solvers and store.

use cutset_mapper::Placement;
use cutset_model::units::Nanos;
use cutset_plan::DeviceSet;
use cutset_plan::ids::DeviceId;
use cutset_runtime::Runner;

use super::brief_run::run_briefly;
use super::contest::Pass;
use super::policy::{Evidence, Rehearser};
use crate::context::Context;
use crate::failure::{Failure, FailureKind};
use crate::map::{Mapped, ModelMapper, Rehearsal};
use crate::plan;
use crate::records::Records;

pub(super) struct LiveRehearser<'a> {
    pub context: &'a Context<'a>,
    pub mapper: &'a ModelMapper<'a>,
    pub records: Records<'a>,
    pub runner: &'a mut Runner,
}

impl Rehearser for LiveRehearser<'_> {
    type Mapping = Mapped;

    fn devices(mapping: &Mapped) -> &[DeviceId] {
        mapping.devices()
    }

    fn teams(mapping: &Mapped) -> &[DeviceSet] {
        &mapping.placement().teams
    }

    fn best_single_device(&mut self) -> Option<Mapped> {
        self.mapper.best_single_device(&self.mapper.unknown_paces())
    }

    fn recall(&self, mapping: &Mapped) -> Result<Option<Rehearsal>, Failure> {
        self.records.recall_rehearsal(mapping)
    }

    fn can_run(&self, mapping: &Mapped) -> bool {
        plan::require_runnable(&self.records.tuned.project, mapping.placement()).is_ok()
    }

    fn run(&mut self, mapping: &Mapped, last_period: Option<Nanos>) -> Option<Pass> {
        let Records { tuned, costs, .. } = self.records;
        let expected = last_period.unwrap_or(mapping.value());
        let pass = run_briefly(self.context, self.runner, tuned, costs, mapping, expected, self.context.stop);
        pass.inspect_err(|failure| self.warn_of(failure)).ok()
    }

    fn map_again(&mut self, lessons: &[&Evidence<Mapped>], kept: Option<&Mapped>) -> Result<Mapped, Failure> {
        let Records { tuned, costs, .. } = self.records;
        let mut paces = self.mapper.unknown_paces();
        for lesson in lessons {
            paces.learn(&tuned.project.devices, &costs.isolated, &lesson.mapping, &lesson.rehearsal);
        }
        // Of equally good starts the first wins, and the last lesson is the one whose paces count.
        let starts: Vec<Placement> = lessons.iter().rev().map(|lesson| lesson.mapping.placement().clone()).collect();
        self.mapper.map_paced(&paces, &starts, kept.map(Mapped::placement))
    }
}

impl LiveRehearser<'_> {
    fn warn_of(&self, failure: &Failure) {
        // As in a solve, a request to stop leaves the best placement so far.
        if self.context.stop.is_due() {
            return;
        }
        self.context.warn(match failure.kind() {
            FailureKind::Interrupted => "--time-limit leaves too little time to finish the rehearsals".to_owned(),
            _ => format!("the rehearsal failed, so it corrects no cost: {}", failure.headline()),
        });
    }
}
