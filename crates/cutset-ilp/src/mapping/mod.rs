//! Places a cost graph's tasks on its devices, as an integer program.
//!
//! **Sets.** The tasks t, the devices d and the buffers b.
//!
//! **Variables.** `on[t, d]` is 1 if task t runs on device d. `value` is the period, the latency or the makespan.
//!
//! **Objective.** Minimise `value`.
//!
//! **Constraints.** `placement.rs` has those of every mode. `stages.rs` and `loads.rs` add those of throughput and
//! latency, and `schedule.rs` those of the makespan.
//!
//! **Numbers.** Costs are scaled so that the cutoff is at most 1000, since HiGHS's tolerances are absolute. Every
//! rounding loosens the program, so what it proves impossible is impossible; what it finds must be scored again.

mod encoder;
mod loads;
mod placement;
mod question;
mod schedule;
mod stages;

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, Edge};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask};

use self::encoder::Encoder;
pub(crate) use self::encoder::{LARGEST_SCALED_VALUE, MARGIN, label, unless_negligible};
pub(crate) use self::placement::{CAPACITY, share_of_capacity};
pub use self::question::{MappingObjective, MappingQuestion, StageOrder};
use self::schedule::PairOrder;
use crate::linear::Linear;
use crate::program::IntegerProgram;

/// A mapping's program, with what it takes to read a solution.
#[derive(Debug, Clone)]
pub struct MappingProgram {
    pub program: IntegerProgram,
    on: PerTask<PerDevice<Linear>>,
    /// Only the makespan has these.
    pair_orders: Vec<PairOrder>,
    scale: f64,
}

impl MappingProgram {
    pub fn encode(question: &MappingQuestion) -> Self {
        let mut encoder = Encoder::new(question);
        encoder.place_each_task_once();
        encoder.keep_groups_together();
        encoder.fit_device_memory();
        encoder.limit_the_devices_used();

        let mut pair_orders = Vec::new();
        match question.objective {
            MappingObjective::Period { overlap, stages } => {
                encoder.keep_stages_feed_forward(stages);
                encoder.bound_period_by_loads(overlap);
            }
            MappingObjective::Latency => encoder.bound_latency_by_loads(),
            MappingObjective::Makespan => {
                let times = encoder.end_each_task_within_the_makespan();
                encoder.wait_for_buffers(&times);
                encoder.bound_makespan_by_work();
                pair_orders = encoder.run_one_task_at_a_time(&times);
            }
        }
        Self { program: encoder.program, on: encoder.on, pair_orders, scale: encoder.scale }
    }

    /// Rounds a solution to a device for each task.
    pub fn devices(&self, columns: &[f64]) -> PerTask<DeviceId> {
        let likeliest =
            |on: &PerDevice<Linear>| on.keys().max_by(|a, b| on[*a].value(columns).total_cmp(&on[*b].value(columns)));
        self.on.iter().map(|on| likeliest(on).expect("a graph has a device")).collect()
    }

    /// The order in a solution of each two independent tasks that share a device. Only the makespan has any.
    pub fn turns(&self, columns: &[f64]) -> Vec<Edge> {
        let oriented = |pair: &PairOrder| match pair.a_goes_first.value(columns) > 0.5 {
            true => Edge { from: pair.a, to: pair.b },
            false => Edge { from: pair.b, to: pair.a },
        };
        self.pairs_on_one_device(columns).map(oriented).collect()
    }

    /// What a bound on the scaled value proves.
    pub fn proven(&self, bound: f64) -> Cost {
        ((bound - MARGIN) / self.scale).ceil() as Cost
    }

    /// Rules out a solution that only the solver's tolerances let in: any with the same tasks on `devices`, and in
    /// the same order.
    pub fn exclude(&mut self, columns: &[f64], devices: DeviceSet) {
        let placed = self.on.iter().flat_map(|on| devices.iter().map(move |device| &on[device]));
        let ordered = self.pairs_on_one_device(columns).map(|pair| &pair.a_goes_first);
        let differs = |binary: &Linear| if binary.value(columns) > 0.5 { Linear::ONE - binary } else { binary.clone() };
        let differences: Linear = placed.chain(ordered).map(differs).sum();
        self.program.at_most("differ".into(), 1.0, differences);
    }

    fn pairs_on_one_device(&self, columns: &[f64]) -> impl Iterator<Item = &PairOrder> {
        let devices = self.devices(columns);
        self.pair_orders.iter().filter(move |pair| devices[pair.a] == devices[pair.b])
    }
}
