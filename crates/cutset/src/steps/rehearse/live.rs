//! Rehearsing on the real devices, solvers and store.

use std::time::Duration;

use cutset_mapper::Placement;
use cutset_model::units::Nanos;
use cutset_plan::ids::DeviceId;
use cutset_report::run::MIN_TIMED_FRAMES;
use cutset_runtime::{Deadlines, Job, Measured, RunRequest, Runner};

use super::Rehearsal;
use super::contest::Pass;
use super::policy::{Evidence, Rehearser};
use super::stored::Records;
use crate::failure::{Failure, Kind};
use crate::steps::map::Mapped;
use crate::steps::model_mapping::ModelMapper;
use crate::steps::paces::Paces;
use crate::steps::plan::{self, Choice};
use crate::steps::run;

const TIME_OF_A_PASS: Nanos = 450_000_000;
const MAX_FRAMES: u64 = 1000;

pub(super) struct Live<'a> {
    pub mapper: &'a ModelMapper<'a>,
    pub records: Records<'a>,
    pub runner: &'a mut Runner,
    pub deadlines: Deadlines,
}

impl Rehearser for Live<'_> {
    type Device = DeviceId;
    type Mapping = Mapped;

    fn devices(mapping: &Mapped) -> &[DeviceId] {
        &mapping.placement.devices.raw
    }

    fn best_single_device(&mut self) -> Option<Mapped> {
        self.mapper.best_single_device(&Paces::unknown(self.mapper.project.devices.len()))
    }

    fn recall(&self, mapping: &Mapped) -> Result<Option<Rehearsal>, Failure> {
        self.records.recall_rehearsal(mapping)
    }

    fn can_run(&self, mapping: &Mapped) -> bool {
        plan::obstacle(self.mapper.project, &mapping.placement.devices).is_none()
    }

    fn run(&mut self, mapping: &Mapped, last_period: Option<Nanos>) -> Option<Pass> {
        let console = self.mapper.console;
        match self.measure(mapping, last_period.unwrap_or(mapping.score.value)) {
            Ok(measured) => {
                let rehearsal = Rehearsal { period: measured.period, stages: measured.stages };
                return Some(Pass { rehearsal, is_disturbed: measured.is_disturbed });
            }
            // As in a solve, Ctrl-C leaves the best placement so far.
            Err(_) if console.stop().is_due() => {}
            Err(failure) if failure.kind == Kind::Interrupted => {
                console.warn("--time-limit leaves too little time to finish the rehearsals");
            }
            Err(failure) => {
                let cause = &failure.diagnostics.0[0].message;
                console.warn(format!("the rehearsal failed, so it corrects no cost: {cause}"));
            }
        }
        None
    }

    fn map_again(&mut self, lessons: &[&Evidence<Mapped>], kept: Option<&Mapped>) -> Result<Mapped, Failure> {
        let ModelMapper { project, isolated, .. } = self.mapper;
        let mut paces = Paces::unknown(project.devices.len());
        for lesson in lessons {
            paces.learn(&project.devices, isolated, &lesson.mapping, &lesson.rehearsal);
        }
        // Of equally good starts the first wins, and the last lesson is the one whose paces count.
        let starts: Vec<Placement> = lessons.iter().rev().map(|lesson| lesson.mapping.placement.clone()).collect();
        self.mapper.map_paced(&paces, &starts, kept.map(|kept| &kept.placement))
    }
}

impl Live<'_> {
    fn measure(&mut self, mapped: &Mapped, expected_period: Nanos) -> Result<Measured, Failure> {
        let ModelMapper { project, tuned, console, .. } = self.mapper;
        let stages = plan::stages(project, tuned, &mapped.graph, &mapped.placement, Choice::Tuned)?;
        let job = Job::new(&project.model, &project.devices, &stages, plan::flow(mapped.mode))?;
        let frames = (TIME_OF_A_PASS / expected_period.max(1)).clamp(MIN_TIMED_FRAMES, MAX_FRAMES);
        let trial = RunRequest::rehearsal(job, frames, self.deadlines);
        let expected_time = Duration::from_nanos(expected_period.saturating_mul(frames));
        console.time_limit.rehearse(&console.stop(), |stop| {
            if stop.is_due() || stop.remaining().is_some_and(|time| time < expected_time) {
                return Err(Failure::interrupted());
            }
            let mut findings = run::execute(self.runner, &trial, "rehearsing", stop, console)?;
            Ok(findings.runs.swap_remove(0))
        })
    }
}
