//! The energy of one run, from the counter of an NVIDIA GPU. NVML is loaded when it is first needed.
//!
//! The counter moves only every 20 to 100 ms. So the kernel runs back to back, and the window is taken from one of the
//! counter's steps to a later one. The result is the whole board's energy, idle power included.

use std::time::{Duration, Instant};

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use super::WorkerFailure;

/// For the power to follow the new kernel.
const SETTLING: Duration = Duration::from_millis(150);
const MIN_WINDOW: Duration = Duration::from_millis(380);
const MIN_STEPS: usize = 4;
const MAX_WAIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(1);

pub(super) struct Meter {
    nvml: Nvml,
    uuid: String,
}

/// When the counter moved, and what it then read in millijoules.
type Step = (Duration, u64);

impl Meter {
    pub fn of(uuid: [u8; 16]) -> Result<Self, WorkerFailure> {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let uuid = format!("GPU-{}", [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&uuid[part])).join("-"));
        Ok(Self { nvml: Nvml::init().map_err(unavailable)?, uuid })
    }

    /// Joules for each run, and the standard error of that. `batch` runs the kernel, and says how many times.
    pub fn measure(&self, mut batch: impl FnMut() -> Result<u64, WorkerFailure>) -> Result<[f64; 2], WorkerFailure> {
        let (start, mut runs) = (Instant::now(), 0);
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| self.watch(start));
            while runs == 0 || !watcher.is_finished() {
                runs += batch()?;
            }
            let each = start.elapsed().as_secs_f64() / runs as f64;
            let steps = watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(power(&steps).map(|watts| watts * each))
        })
    }

    fn watch(&self, start: Instant) -> Result<Vec<Step>, WorkerFailure> {
        let device = self.nvml.device_by_uuid(self.uuid.as_str()).map_err(unavailable)?;
        std::thread::sleep(SETTLING);
        let (mut last, mut steps) = (device.total_energy_consumption().map_err(unavailable)?, Vec::<Step>::new());
        while steps.len() <= MIN_STEPS || steps[steps.len() - 1].0 - steps[0].0 < MIN_WINDOW {
            let now = device.total_energy_consumption().map_err(unavailable)?;
            steps.extend((std::mem::replace(&mut last, now) != now).then(|| (start.elapsed(), now)));
            if start.elapsed() > MAX_WAIT {
                return Err(WorkerFailure::NoMeter("its energy counter does not move".into()));
            }
            std::thread::sleep(POLL);
        }
        Ok(steps)
    }
}

/// The mean in watts, and its standard error.
fn power(steps: &[Step]) -> [f64; 2] {
    let between = |from: Step, to: Step| to.1.saturating_sub(from.1) as f64 / 1e3 / (to.0 - from.0).as_secs_f64();
    let (mean, count) = (between(steps[0], steps[steps.len() - 1]), (steps.len() - 1) as f64);
    let squares: f64 = steps.windows(2).map(|pair| (between(pair[0], pair[1]) - mean).powi(2)).sum();
    [mean, (squares / (count - 1.0) / count).sqrt()]
}

fn unavailable(error: NvmlError) -> WorkerFailure {
    WorkerFailure::NoMeter(format!("NVML gives no energy counter for it: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_is_taken_between_the_counters_steps() {
        let steps = [(130, 5_000), (230, 34_000), (330, 65_000)]
            .map(|(ms, millijoules)| (Duration::from_millis(ms), millijoules));
        assert_eq!(power(&steps).map(f64::round), [300.0, 10.0]);
    }
}
