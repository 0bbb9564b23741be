//! Finds the replicas that add little to their stage, and can hold it up.
//!
//! Frames leave in order, so all others wait for a far slower device whenever its frame is late.

use cutset_mapper::Mode;
use cutset_model::device::Device;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::DeviceId;

use super::shape::Straggler;
use crate::map::Mapped;

/// A device is too slow for a stage if one of another product is more than this many times as fast there.
const MOST_DISPARITY: Cost = 8;

/// `origins` has, for each device of the placement, the one of the platform's that it is or is a part of.
pub(super) fn among(mapped: &Mapped, origins: &[DeviceId], platform: &[Device]) -> Vec<Straggler> {
    let mut stragglers = Vec::new();
    for stage in mapped.stages.iter().filter(|stage| !stage.replicas.is_empty()) {
        let replica = |device: DeviceId| Replica {
            product: &platform[origins[device.0].0].hardware.product,
            load: Mode::Replicated.duration(mapped.answer.score.loads[device]),
        };
        let replicas: Vec<_> = stage.devices().map(replica).collect();
        for (device, _) in stage.devices().zip(&replicas).filter(|(_, own)| own.is_too_slow_among(&replicas)) {
            let straggler = Straggler { device: origins[device.0], tasks: stage.tasks.clone() };
            if !stragglers.contains(&straggler) {
                stragglers.push(straggler);
            }
        }
    }
    stragglers
}

struct Replica<'a> {
    product: &'a str,
    load: Cost,
}

impl Replica<'_> {
    fn is_too_slow_among(&self, all: &[Self]) -> bool {
        all.iter().any(|other| other.product != self.product && other.load.saturating_mul(MOST_DISPARITY) < self.load)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn too_slow(replicas: &[(&str, Cost)]) -> Vec<bool> {
        let all: Vec<_> = replicas.iter().map(|&(product, load)| Replica { product, load }).collect();
        all.iter().map(|own| own.is_too_slow_among(&all)).collect()
    }

    #[test]
    fn slow_parts_do_not_add_up_to_a_fast_device() {
        assert_eq!(too_slow(&[("gpu", 1), ("cpu", 9), ("cpu", 9)]), [false, true, true]);
        assert_eq!(too_slow(&[("gpu", 1), ("cpu", 8)]), [false; 2]);
        assert_eq!(too_slow(&[("cpu", 1), ("cpu", 15)]), [false; 2]);
    }
}
