//! Keeps the stages feed-forward. For each edge from task p to task c:
//!
//! ```text
//! by[c, s] <= by[p, s]                          for each stage s of a given order
//! on[p, d] + on[c, e] <= 1 + feeds[d, e]        for a free order, and each two devices
//! rank[d] + M feeds[d, e] <= rank[e] + M - 1
//! ```
//!
//! M is the number of devices, since the ranks are from 0 to M - 1.

use std::collections::BTreeSet;

use cutset_plan::cost_graph::Edge;
use cutset_plan::ids::PerDevice;

use super::encoder::Encoder;
use super::question::StageOrder;
use crate::linear::Linear;

impl Encoder<'_> {
    pub(super) fn keep_stages_feed_forward(&mut self, order: StageOrder) {
        let edges: BTreeSet<Edge> = self.graph.edges().filter(|edge| edge.from != edge.to).collect();
        match order {
            StageOrder::Given(_) => self.put_no_reader_before_its_writer(&edges),
            StageOrder::Free => self.rank_each_device_after_its_feeders(&edges),
        }
    }

    fn put_no_reader_before_its_writer(&mut self, edges: &BTreeSet<Edge>) {
        for &Edge { from, to } in edges {
            let name = format!("forward_{}_{}", self.task_name(from), self.task_name(to));
            for (reader_is_by, writer_is_by) in self.by[to].iter().zip(&self.by[from]) {
                if *reader_is_by != Linear::ZERO && *writer_is_by != Linear::ONE {
                    self.program.at_most(name.clone(), reader_is_by, writer_is_by);
                }
            }
        }
    }

    fn rank_each_device_after_its_feeders(&mut self, edges: &BTreeSet<Edge>) {
        let big_m = self.graph.devices.len() as f64;
        let mut ranks = PerDevice::new();
        for device in self.graph.device_ids() {
            ranks.push(self.program.continuous(format!("rank_{}", self.device_name(device)), 0.0, big_m - 1.0));
        }
        for feeder in self.graph.device_ids() {
            for fed in self.graph.device_ids().filter(|fed| *fed != feeder) {
                let name = format!("feeds_{}_{}", self.device_name(feeder), self.device_name(fed));
                let feeds = self.program.binary(name.clone());
                for edge in edges {
                    let both = &self.on[edge.from][feeder] + &self.on[edge.to][fed];
                    self.program.at_most(format!("set_{name}"), both, &feeds + 1.0);
                }
                let raised = &ranks[feeder] + feeds * big_m;
                self.program.at_most(format!("order_{name}"), raised, &ranks[fed] + (big_m - 1.0));
            }
        }
    }
}
