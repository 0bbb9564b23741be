//! Gives the policy the real devices, solvers and store.

use std::time::Duration;

use cutset_mapper::Placement;
use cutset_model::units::Nanos;
use cutset_plan::ids::DeviceId;
use cutset_report::run::MIN_TIMED_FRAMES;
use cutset_runtime::{Job, Measured, RunRequest, Runner};

use super::contest::Pass;
use super::policy::{Evidence, Rehearser};
use crate::context::Context;
use crate::execute::execute;
use crate::failure::{Failure, FailureKind};
use crate::map::{Mapped, ModelMapper, Rehearsal};
use crate::plan::{self, ConfigurationSource};
use crate::records::Records;

const TIME_OF_A_PASS: Nanos = 450_000_000;
const MAX_FRAMES: u64 = 1000;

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

    fn best_single_device(&mut self) -> Option<Mapped> {
        self.mapper.best_single_device(&self.mapper.unknown_paces())
    }

    fn recall(&self, mapping: &Mapped) -> Result<Option<Rehearsal>, Failure> {
        self.records.recall_rehearsal(mapping)
    }

    fn can_run(&self, mapping: &Mapped) -> bool {
        plan::require_runnable(&self.records.tuned.project, mapping.devices()).is_ok()
    }

    fn run(&mut self, mapping: &Mapped, last_period: Option<Nanos>) -> Option<Pass> {
        match self.measure(mapping, last_period.unwrap_or(mapping.value())) {
            Ok(measured) => {
                let rehearsal = Rehearsal { period: measured.period, stages: measured.stages };
                Some(Pass { rehearsal, is_disturbed: measured.is_disturbed })
            }
            Err(failure) => {
                self.warn_of(&failure);
                None
            }
        }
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
    fn measure(&mut self, mapped: &Mapped, expected_period: Nanos) -> Result<Measured, Failure> {
        let context = self.context;
        let Records { tuned, costs, .. } = self.records;
        let stages = plan::stages(tuned, &mapped.graph, mapped.placement(), ConfigurationSource::Tuned)?;
        let job = Job::new(&tuned.project.model, &tuned.project.devices, &stages, costs.flow)?;
        let frames = (TIME_OF_A_PASS / expected_period.max(1)).clamp(MIN_TIMED_FRAMES, MAX_FRAMES);
        let request = RunRequest::rehearsal(job, frames, context.options.tune.deadlines());
        let expected_time = Duration::from_nanos(expected_period.saturating_mul(frames));
        context.time_limit.rehearse(context.stop, |stop| {
            if stop.is_due() || stop.remaining().is_some_and(|time| time < expected_time) {
                return Err(Failure::interrupted());
            }
            let mut findings = execute(context, self.runner, &request, "rehearsing", stop)?;
            Ok(findings.runs.swap_remove(0))
        })
    }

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
