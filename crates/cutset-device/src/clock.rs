//! Decides whether a device's profiling clock can be trusted.
//!
//! Rusticl 22.3 gives every command a start of 2 and an end of 3. A driver may also refuse to give times, or count in
//! another unit than nanoseconds. The test for all of these is whether the clock keeps pace with the host's.

use std::time::{Duration, Instant};

use cutset_model::device::Hardware;

use crate::backend::{Backend, DeviceMemory};
use crate::error::DeviceError;

/// The test's two commands are at least this far apart.
const PAUSE: Duration = Duration::from_millis(2);
/// A working clock is within this factor of the host's.
const MAX_RATIO: u32 = 2;
/// A driver may set its clock against the host's in the middle of one test.
const TESTS: usize = 2;

/// The clock that a device's commands are timed on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Device,
    /// Its times include the cost of queueing a command and of waiting for it.
    Host,
}

impl Clock {
    /// Tests the device's clock. That overwrites `memory` with zeros, and forgets the queue's commands.
    pub fn of(backend: &dyn Backend, hardware: &Hardware, memory: &DeviceMemory) -> Result<Self, DeviceError> {
        if !hardware.has_a_timer() {
            return Ok(Self::Host);
        }
        let resolution = Duration::from_nanos(hardware.timer_resolution);
        for _ in 0..TESTS {
            if time_a_pause(backend, memory)?.is_consistent(resolution) {
                return Ok(Self::Device);
            }
        }
        Ok(Self::Host)
    }
}

/// The time between the ends of two commands, by both clocks.
struct Interval {
    /// `None` if the device gave no times, or its clock went backwards.
    on_device: Option<Duration>,
    /// The host can only bound the true time. The bounds hold however busy the machine is.
    at_least: Duration,
    at_most: Duration,
}

impl Interval {
    fn is_consistent(&self, resolution: Duration) -> bool {
        let Some(on_device) = self.on_device else { return false };
        on_device + resolution >= self.at_least / MAX_RATIO && on_device <= self.at_most * MAX_RATIO + resolution
    }
}

fn time_a_pause(backend: &dyn Backend, memory: &DeviceMemory) -> Result<Interval, DeviceError> {
    let before_first = Instant::now();
    let first = backend.fill(memory, &[0])?;
    backend.wait(first)?;

    let after_first = Instant::now();
    std::thread::sleep(PAUSE);
    let at_least = after_first.elapsed();

    let second = backend.fill(memory, &[0])?;
    backend.wait(second)?;
    let at_most = before_first.elapsed();

    let on_device = match (backend.timestamps(first), backend.timestamps(second)) {
        (Ok(first), Ok(second)) => second.end.checked_sub(first.end).map(Duration::from_nanos),
        _ => None,
    };
    backend.forget_commands();
    Ok(Interval { on_device, at_least, at_most })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Driver;
    use crate::simulated::SimulatedDriver;

    fn clock_of(driver: &SimulatedDriver) -> Clock {
        let devices = driver.devices();
        let backend = driver.open(&devices).unwrap().remove(0);
        Clock::of(&*backend, &devices[0].hardware, &backend.allocate(4).unwrap()).unwrap()
    }

    #[test]
    fn a_clock_that_stands_still_or_counts_in_another_unit_is_not_used() {
        assert_eq!(clock_of(&SimulatedDriver::with_gpus(1)), Clock::Device);
        for speed in [0.0, 1e-6, 1e6] {
            assert_eq!(clock_of(&SimulatedDriver::with_gpus(1).with_clock_speed(speed)), Clock::Host, "{speed}");
        }
    }

    #[test]
    fn neither_a_busy_host_nor_a_coarse_timer_discredits_a_clock() {
        let ms = Duration::from_millis;
        let on_a_busy_host = Interval { on_device: Some(ms(3)), at_least: ms(2), at_most: ms(900) };
        assert!(on_a_busy_host.is_consistent(Duration::from_nanos(1)));
        let within_one_tick = Interval { on_device: Some(ms(0)), at_least: ms(2), at_most: ms(3) };
        assert!(within_one_tick.is_consistent(ms(4)));
        assert!(!within_one_tick.is_consistent(Duration::from_micros(1)));
    }
}
