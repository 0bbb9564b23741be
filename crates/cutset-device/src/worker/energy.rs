//! The energy of one run, from the counter of an NVIDIA GPU. NVML is loaded when it is first needed.
//!
//! The counter moves only every 20 to 100 ms. So the kernel runs back to back, and the window is taken from one of the
//! counter's steps to a later one. The result is the whole board's energy, idle power included.

use std::time::{Duration, Instant};

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use super::protocol::WorkerFailure;
use crate::backend::CardId;

/// The power takes this long to follow a new kernel.
const SETTLING: Duration = Duration::from_millis(150);
const MIN_WINDOW: Duration = Duration::from_millis(380);
const MIN_INTERVALS: usize = 4;
const MAX_WAIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(1);

pub(super) struct EnergyMeter {
    nvml: Nvml,
    /// The card, as NVML spells it.
    uuid: String,
}

/// The energy of one run.
pub(super) struct Energy {
    pub joules: f64,
    pub standard_error: f64,
}

/// The counter's value just after it moved.
#[derive(Clone, Copy)]
struct CounterReading {
    time: Duration,
    millijoules: u64,
}

struct Power {
    watts: f64,
    standard_error: f64,
}

impl EnergyMeter {
    pub fn of(card: Option<CardId>) -> Result<Self, WorkerFailure> {
        let Some(CardId(uuid)) = card else {
            return Err(WorkerFailure::NoMeter("its driver does not say which card it is".into()));
        };
        let hex = format!("{:032x}", u128::from_be_bytes(uuid));
        let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|digits| &hex[digits]);
        Ok(Self { nvml: Nvml::init().map_err(unavailable)?, uuid: format!("GPU-{}", groups.join("-")) })
    }

    /// `run_batch` runs the kernel, and says how many times.
    pub fn measure(&self, mut run_batch: impl FnMut() -> Result<u64, WorkerFailure>) -> Result<Energy, WorkerFailure> {
        let start = Instant::now();
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| self.watch_counter(start));
            let mut runs = run_batch()?;
            while !watcher.is_finished() {
                runs += run_batch()?;
            }
            let seconds_per_run = start.elapsed().as_secs_f64() / runs as f64;
            let readings = watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            let Power { watts, standard_error } = Power::over(&readings);
            Ok(Energy { joules: watts * seconds_per_run, standard_error: standard_error * seconds_per_run })
        })
    }

    fn watch_counter(&self, start: Instant) -> Result<Vec<CounterReading>, WorkerFailure> {
        let device = self.nvml.device_by_uuid(self.uuid.as_str()).map_err(unavailable)?;
        std::thread::sleep(SETTLING);
        let mut last_value = device.total_energy_consumption().map_err(unavailable)?;
        let mut readings = Vec::new();
        while !are_enough(&readings) {
            let millijoules = device.total_energy_consumption().map_err(unavailable)?;
            if millijoules != last_value {
                readings.push(CounterReading { time: start.elapsed(), millijoules });
                last_value = millijoules;
            }
            if start.elapsed() > MAX_WAIT {
                return Err(WorkerFailure::NoMeter("its energy counter does not move".into()));
            }
            std::thread::sleep(POLL);
        }
        Ok(readings)
    }
}

fn are_enough(readings: &[CounterReading]) -> bool {
    readings.len() > MIN_INTERVALS && readings[readings.len() - 1].time - readings[0].time >= MIN_WINDOW
}

impl Power {
    /// The mean from the first reading to the last. Its error comes from how the single intervals differ.
    fn over(readings: &[CounterReading]) -> Self {
        let watts = watts_between(readings[0], readings[readings.len() - 1]);
        let intervals = (readings.len() - 1) as f64;
        let squares: f64 = readings.windows(2).map(|pair| (watts_between(pair[0], pair[1]) - watts).powi(2)).sum();
        Self { watts, standard_error: (squares / (intervals - 1.0) / intervals).sqrt() }
    }
}

fn watts_between(first: CounterReading, last: CounterReading) -> f64 {
    let joules = last.millijoules.saturating_sub(first.millijoules) as f64 / 1e3;
    joules / (last.time - first.time).as_secs_f64()
}

fn unavailable(error: NvmlError) -> WorkerFailure {
    WorkerFailure::NoMeter(format!("NVML gives no energy counter for it: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_is_taken_between_the_counters_steps() {
        let reading = |ms, millijoules| CounterReading { time: Duration::from_millis(ms), millijoules };
        let power = Power::over(&[reading(130, 5_000), reading(230, 34_000), reading(330, 65_000)]);
        assert_eq!(power.watts.round(), 300.0);
        assert_eq!(power.standard_error.round(), 10.0);
    }
}
