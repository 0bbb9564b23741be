//! The cores of a CPU device.

use cutset_model::device::Device;
use rustix::thread::CpuSet;

#[derive(Clone)]
pub(super) struct Cores {
    /// It is empty if the device may use all that this process has.
    own: Vec<usize>,
    /// How many threads can work at once.
    pub count: usize,
}

impl Cores {
    pub fn of(device: &Device) -> Self {
        let count = device.hardware.working_units().max(1) as usize;
        let Some(address) = device.address.as_ref().filter(|address| !address.partition.is_empty()) else {
            return Self { own: Vec::new(), count };
        };
        let allowed = rustix::thread::sched_getaffinity(Some(rustix::process::getpid())).unwrap_or_default();
        let allowed: Vec<_> = (0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)).collect();
        // The parts of a device take its cores in order. In a confined process they may have to share some.
        let first = address.partition.iter().take(address.part).sum::<u64>() as usize;
        Self { own: allowed.into_iter().cycle().skip(first).take(count).collect(), count }
    }

    /// The threads that this one starts later inherit its cores, and so do OpenMP's.
    pub fn confine_this_thread(&self) {
        let mut set = CpuSet::new();
        for &core in &self.own {
            set.set(core);
        }
        if !self.own.is_empty() {
            // A container may forbid this, and the function is right on any core.
            _ = rustix::thread::sched_setaffinity(None, &set);
        }
    }
}
