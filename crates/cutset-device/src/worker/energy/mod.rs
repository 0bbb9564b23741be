//! The energy of one run, from the counter of an NVIDIA GPU or of the CPU.
//!
//! A GPU's counter moves only every 20 to 100 ms. So the kernel runs back to back, and the window is taken from one of
//! the counter's steps to a later one. The result is the whole board's or package's energy, idle power included.

mod nvml;
mod rapl;

use std::time::{Duration, Instant};

use cutset_model::device::Device;

use self::nvml::Board;
use self::rapl::Packages;
use super::protocol::WorkerFailure;
use crate::backend::CardId;

/// The power takes this long to follow a new kernel.
const SETTLING: Duration = Duration::from_millis(150);
const MIN_WINDOW: Duration = Duration::from_millis(380);
const MIN_INTERVALS: usize = 4;
const MAX_WAIT: Duration = Duration::from_secs(10);

pub(super) struct EnergyMeter(Box<dyn Counter>);

trait Counter: Sync {
    /// It never falls.
    fn microjoules(&self) -> Result<u64, String>;

    fn time_between_looks(&self) -> Duration;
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
    microjoules: u64,
}

struct Power {
    watts: f64,
    standard_error: f64,
}

/// Whether a worker is likely to find a counter for the device. For one that is absent, it is whether it might have.
pub fn has_a_meter(device: &Device) -> bool {
    if device.is_cpu() {
        device.address.is_none() || Packages::of_this_machine().is_ok()
    } else {
        device.hardware.vendor.contains("NVIDIA")
    }
}

impl EnergyMeter {
    pub fn of(device: &Device, card: Option<CardId>) -> Result<Self, WorkerFailure> {
        let counter: Result<Box<dyn Counter>, _> = match device.is_cpu() {
            true => Packages::of_this_machine().map(|packages| Box::new(packages) as _),
            false => Board::of(card).map(|board| Box::new(board) as _),
        };
        counter.map(Self).map_err(WorkerFailure::NoMeter)
    }

    /// In watts, while nothing runs.
    pub fn idle_power(&self) -> Result<f64, WorkerFailure> {
        Ok(Power::over(&self.watch_counter(Instant::now())?).watts)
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
        std::thread::sleep(SETTLING);
        let mut last_value = self.0.microjoules().map_err(WorkerFailure::NoMeter)?;
        let mut readings = Vec::new();
        while !are_enough(&readings) {
            let microjoules = self.0.microjoules().map_err(WorkerFailure::NoMeter)?;
            if microjoules != last_value {
                readings.push(CounterReading { time: start.elapsed(), microjoules });
                last_value = microjoules;
            }
            if start.elapsed() > MAX_WAIT {
                return Err(WorkerFailure::NoMeter("its energy counter does not move".into()));
            }
            std::thread::sleep(self.0.time_between_looks());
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
    let joules = last.microjoules.saturating_sub(first.microjoules) as f64 / 1e6;
    joules / (last.time - first.time).as_secs_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_is_taken_between_the_counters_steps() {
        let reading = |ms, microjoules| CounterReading { time: Duration::from_millis(ms), microjoules };
        let power = Power::over(&[reading(130, 5_000_000), reading(230, 34_000_000), reading(330, 65_000_000)]);
        assert_eq!(power.watts.round(), 300.0);
        assert_eq!(power.standard_error.round(), 10.0);
    }
}
