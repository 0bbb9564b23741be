//! Places a cost graph's tasks on its devices, as an integer program.
//!
//! **Sets.** The tasks t, the devices d and the buffers b.
//!
//! **Variables.** `on[t, d]` is 1 if task t runs on device d. `value` is the period, the latency or the makespan.
//!
//! **Objective.** Minimise `value`.
//!
//! **Constraints.** `placement.rs` has those of every mode. `stages.rs` and `loads.rs` add those of throughput and
//! latency, and `schedule.rs` those of the makespan. `trade_off.rs` adds alternatives and energy.
//!
//! **Numbers.** Costs are scaled so that the cutoff is at most 1000, since HiGHS's tolerances are absolute. Every
//! rounding loosens the program, so what it proves impossible is impossible; what it finds must be scored again.

mod encoder;
mod loads;
mod placement;
mod question;
mod schedule;
mod stages;
mod trade_off;

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, Edge, Pick};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask};

use self::encoder::Encoder;
pub(crate) use self::encoder::{LARGEST_SCALED_VALUE, MARGIN, label, unless_negligible};
pub(crate) use self::placement::{CAPACITY, share_of_capacity};
pub use self::question::{MappingObjective, MappingQuestion, StageOrder, TradeOffQuestion};
use self::schedule::PairOrder;
use self::trade_off::Way;
use crate::linear::Linear;
use crate::program::IntegerProgram;

/// A mapping's program, with what it takes to read a solution.
#[derive(Debug, Clone)]
pub struct MappingProgram {
    pub program: IntegerProgram,
    on: PerTask<PerDevice<Linear>>,
    ways: PerTask<PerDevice<Vec<Way>>>,
    /// Only the makespan has these.
    pair_orders: Vec<PairOrder>,
    scale: f64,
}

impl MappingProgram {
    pub fn encode(question: &MappingQuestion) -> Self {
        let mut encoder = Encoder::new(question);
        encoder.place_each_task_once();
        encoder.pick_one_way_for_each_task();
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
        let scale = question.trade_off.map_or(encoder.scale, |trade_off| encoder.account_for_energy(trade_off));
        Self { program: encoder.program, on: encoder.on, ways: encoder.ways, pair_orders, scale }
    }

    /// Rounds a solution to a device for each task.
    pub fn devices(&self, columns: &[f64]) -> PerTask<DeviceId> {
        let likeliest =
            |on: &PerDevice<Linear>| on.keys().max_by(|a, b| on[*a].value(columns).total_cmp(&on[*b].value(columns)));
        self.on.iter().map(|on| likeliest(on).expect("a graph has a device")).collect()
    }

    /// Rounds a solution to the way in which each task runs on its device.
    pub fn picks(&self, columns: &[f64]) -> PerTask<Pick> {
        let taken = |(ways, device): (&PerDevice<Vec<Way>>, DeviceId)| {
            ways[device].iter().find(|way| way.is_taken.value(columns) > 0.5)?.choice.pick
        };
        self.ways.iter().zip(self.devices(columns)).map(taken).collect()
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

    /// Rules out a solution that only the solver's tolerances let in: any with the same tasks on `devices`, in the
    /// same ways and the same order.
    pub fn exclude(&mut self, columns: &[f64], devices: DeviceSet) {
        let placed = self.on.iter().flat_map(|on| devices.iter().map(move |device| &on[device]));
        let ordered = self.pairs_on_one_device(columns).map(|pair| &pair.a_goes_first);
        let differs = |binary: &Linear| if binary.value(columns) > 0.5 { Linear::ONE - binary } else { binary.clone() };
        let ways = self.ways.iter().flat_map(|ways| devices.iter().flat_map(move |device| &ways[device]));
        let picked = ways.filter(|way| way.choice.pick.is_some()).map(|way| &way.is_taken);
        let differences: Linear = placed.chain(picked).chain(ordered).map(differs).sum();
        self.program.at_most("differ".into(), 1.0, differences);
    }

    fn pairs_on_one_device(&self, columns: &[f64]) -> impl Iterator<Item = &PairOrder> {
        let devices = self.devices(columns);
        self.pair_orders.iter().filter(move |pair| devices[pair.a] == devices[pair.b])
    }
}
