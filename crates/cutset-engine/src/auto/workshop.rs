//! Gives a choice of shape the real tuner, solvers, devices and store.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use cutset_mapper::{Mode, Placement};
use cutset_model::device::Device;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::DeviceId;
use cutset_plan::launch::Launch;
use cutset_runtime::Runner;

use super::shape::{Division, Shape, ShapeOfStages, may_be_divided};
use super::stored::StoredChoice;
use crate::context::Context;
use crate::costs::Costs;
use crate::failure::Failure;
use crate::map::{Mapped, ModelMapper, Pace};
use crate::placed::{Choice, PlacedProject};
use crate::records::key_of_a_choice;
use crate::rehearse::{Pass, run_briefly};
use crate::tune::{self, TunedProject};

/// Shares of the solvers' time that is left. Most solves take milliseconds, and one on a wide graph takes all it gets.
const SHARE_OF_A_SHAPE: f64 = 0.08;
const SHARE_OF_THE_WINNER: f64 = 1.0;
/// The share of the time for a new part in which trials start. The rest is for those that have, and for its first pass.
const SHARE_OF_TRIALS: f64 = 0.35;

pub(super) struct Workshop<'a> {
    pub context: &'a Context<'a>,
    given: TunedProject,
    key: String,
    /// One part of each division that has been tuned.
    parts: Vec<(Division, TunedProject)>,
    runner: Runner,
}

/// A shape's devices with their results, and the costs that follow.
pub(super) struct Arranged {
    pub tuned: TunedProject,
    pub costs: Costs,
}

impl<'a> Workshop<'a> {
    pub fn new(context: &'a Context<'a>, given: TunedProject) -> Result<Self, Failure> {
        let costs = Costs::of(&given, Mode::Replicated)?;
        let mapper = ModelMapper::new(context, &costs, Mode::Replicated)?;
        let key = key_of_a_choice(&given.project, &costs, mapper.graph(), context.options.map.max_devices);
        let runner = Runner::new(&given.project.devices, context.launcher.clone());
        Ok(Self { context, given, key, parts: Vec::new(), runner })
    }

    pub fn platform(&self) -> &[Device] {
        &self.given.project.devices
    }

    /// A device that the user has named keeps its name, and so stays whole.
    pub fn may_divide(&self, device: DeviceId) -> bool {
        let options = &self.context.options.map;
        let device = &self.platform()[device.0];
        let in_the_model = self.given.project.model.device_mentions().into_iter().map(|(name, _)| name);
        let pins = options.pin.iter().map(|(_, name)| name.trim());
        let mut named = in_the_model.chain(pins).chain(options.forbid.iter().map(|ban| ban.device.trim()));
        may_be_divided(device) && options.max_devices.is_none() && named.all(|name| name != device.name)
    }

    /// Without `time`, a tuning that the store has is enough.
    pub fn tune_a_part(&mut self, division: Division, time: Option<Duration>) -> Result<(), Failure> {
        if self.parts.iter().any(|(tuned, _)| *tuned == division) {
            return Ok(());
        }
        let context = self.context;
        let stop = context.stop.or_after(time.unwrap_or(Duration::MAX));
        let part = self.platform()[division.device.0].divided(division.parts).swap_remove(0);
        let project = self.given.project.on(part, &stop)?;
        let studies = self.given.results.iter().filter(|result| result.device == division.device);
        let searches = studies.map(|result| Arc::as_ptr(&result.study)).collect::<HashSet<_>>().len().max(1);
        let time_of_each = time.map(|time| time.mul_f64(SHARE_OF_TRIALS) / searches as u32);
        let tuned =
            context.time_limit.rehearse(&stop, |stop| tune::tune_a_part(context, project, time_of_each, stop))?;
        self.parts.push((division, tuned));
        Ok(())
    }

    /// Whether a part would launch just what the whole device does, which has been verified.
    pub fn can_borrow(&self, division: Division) -> bool {
        let project = &self.given.project;
        let part = self.platform()[division.device.0].divided(division.parts).swap_remove(0);
        project.tasks.iter().all(|&task| {
            let Some(values) = self.given.chosen(task, division.device) else { return true };
            let kernel = project.kernel(task);
            let on_the_part = Launch::new(&project.model, &project.model[task], kernel, &values, &part).ok();
            project.model.space(kernel, &part).is_feasible(&values) == Ok(true)
                && on_the_part == project.launch(task, division.device, &values).ok()
        })
    }

    /// If it has tuned parts, they must have been tuned.
    pub fn arrange(&self, shape: &Shape) -> Result<Arranged, Failure> {
        self.arrange_like(
            shape,
            self.parts.iter().find(|(tuned, _)| Some(*tuned) == shape.division).map(|(_, part)| part),
        )
    }

    /// The parts of the shape's division get the results of `part`, or else those of the whole device.
    fn arrange_like(&self, shape: &Shape, part: Option<&TunedProject>) -> Result<Arranged, Failure> {
        let with_results = |(device, origin): (Device, DeviceId)| {
            let part = part.filter(|_| shape.division.is_some_and(|division| division.device == origin));
            (device, part.map_or((&self.given, origin), |part| (part, DeviceId(0))))
        };
        let tuned = self.given.on_devices(shape.devices(self.platform()).into_iter().map(with_results).collect());
        Ok(Arranged { costs: Costs::of(&tuned, shape.mode())?, tuned })
    }

    /// No placement on a division has a lower period, however its parts are tuned: a part is no faster than the whole
    /// device. The other devices are at `paces`.
    pub fn bound(&self, shape: &Shape, paces: &[Pace]) -> Cost {
        let divided = shape.division.map(|division| division.device);
        let origins = shape.devices(self.platform()).into_iter().map(|(_, origin)| Some(origin));
        let paces: Vec<_> =
            origins.zip(paces).map(|(origin, pace)| if origin == divided { Pace::UNCHANGED } else { *pace }).collect();
        let mapped = self.arrange_like(shape, None).and_then(|arranged| self.solve(shape, &arranged, &paces, None));
        mapped.map_or(0, |mapped| mapped.bound())
    }

    /// With `kept`, the answer is that placement.
    pub fn solve(
        &self,
        shape: &Shape,
        arranged: &Arranged,
        paces: &[Pace],
        kept: Option<&Placement>,
    ) -> Result<Mapped, Failure> {
        let alone = match shape.stages {
            ShapeOfStages::Alone(device) => {
                Some(Placement::unscheduled(vec![device; arranged.costs.isolated.tasks.len()].into()))
            }
            _ => None,
        };
        self.mapper(shape, arranged)?.at_any_value().map_at(paces, SHARE_OF_A_SHAPE, kept.or(alone.as_ref()))
    }

    pub fn rehearse(
        &mut self,
        arranged: &Arranged,
        mapped: &Mapped,
        expected: Cost,
        time: Duration,
    ) -> Result<Pass, Failure> {
        let stop = self.context.stop.or_after(time);
        run_briefly(self.context, &mut self.runner, &arranged.tuned, &arranged.costs, mapped, expected, &stop)
    }

    /// The chosen placement at its paces, with the proof that it has there. It must meet all the user's demands.
    pub fn realise(&mut self, choice: &StoredChoice) -> Result<PlacedProject, Failure> {
        let shape = &choice.shape;
        if let Some(division) = shape.division.filter(|division| division.is_tuned) {
            self.tune_a_part(division, None)?;
        }
        let arranged = self.arrange(shape)?;
        let mut mapped =
            self.mapper(shape, &arranged)?.map_at(&choice.paces, SHARE_OF_THE_WINNER, Some(&choice.placement()))?;
        mapped.shapes.clone_from(&choice.shapes);
        mapped.with_many_stages = None;
        mapped.replaced = mapped.replaced.take().filter(|own| own.score.value < mapped.answer.score.value);
        mapped.correction.rehearsals = choice.shapes.iter().filter(|shape| shape.passes > 0).count();
        mapped.correction.is_noisy = choice.is_noisy;

        let as_given = self.given.project.device_ids().map(|id| (self.platform()[id.0].clone(), (&self.given, id)));
        let given = self.given.on_devices(as_given.collect());
        let origins = shape.devices(self.platform()).into_iter().map(|(_, origin)| origin).collect();
        let idle = Runner::new(self.platform(), self.context.launcher.clone());
        let runner = std::mem::replace(&mut self.runner, idle);
        let placed = PlacedProject::new(arranged.tuned, arranged.costs, mapped, runner);
        Ok(PlacedProject { choice: Some(Choice { given, origins, key: self.key.clone() }), ..placed })
    }

    pub fn recall(&self) -> Result<Option<StoredChoice>, Failure> {
        match self.given.store.as_ref().filter(|_| !self.context.options.tune.fresh) {
            Some(store) => StoredChoice::recall(store, &self.key),
            None => Ok(None),
        }
    }

    pub fn remember(&self, choice: &StoredChoice) -> Result<(), Failure> {
        self.given.store.as_ref().map_or(Ok(()), |store| choice.remember(store, &self.key))
    }

    fn mapper(&self, shape: &Shape, arranged: &Arranged) -> Result<ModelMapper<'a>, Failure> {
        let mut mapper = ModelMapper::new(self.context, &arranged.costs, shape.mode())?;
        for ((_, origin), device) in shape.devices(self.platform()).into_iter().zip((0..).map(DeviceId)) {
            for straggler in shape.stragglers.iter().filter(|own| own.device == origin) {
                mapper.keep_off(device, &straggler.tasks);
            }
        }
        Ok(if let ShapeOfStages::Alone(_) = shape.stages { mapper.on_one_device() } else { mapper })
    }
}
