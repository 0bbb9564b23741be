//! Tells whether other programs used this process's cores while it was timing something.
//!
//! A steady load slows every pass alike, so no repeating of a measurement can show it. Linux's counters do.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustix::thread::CpuSet;

/// The unit of `/proc`'s counters.
const TICK: Duration = Duration::from_millis(10);
/// A load is notable above both of these.
const NOTABLE_CORES: f64 = 0.25;
const NOTABLE_SHARE: f64 = 0.05;
/// The counters are rounded to ticks, and are not read at one instant.
const SLACK_TICKS: f64 = 2.0;
const SLACK_TICKS_PER_CORE: f64 = 0.5;

pub(crate) struct LoadMeter {
    began: Instant,
    /// `None` where `/proc` cannot be read.
    first: Option<Counters>,
}

impl LoadMeter {
    pub fn start() -> Self {
        Self { first: Counters::read(), began: Instant::now() }
    }

    /// False also if the system does not tell.
    pub fn saw_foreign_load(&self) -> bool {
        let elapsed = self.began.elapsed();
        let (Some(first), Some(last)) = (&self.first, Counters::read()) else { return false };
        is_notable(first, &last, elapsed, &Cores::of_this_process())
    }
}

/// The times since some start, in ticks.
struct Counters {
    /// The times of each core, by its number.
    cores: BTreeMap<usize, CoreTime>,
    /// The time of this process and the children that it has waited for, such as a driver's linker.
    own: u64,
}

#[derive(Clone, Copy)]
struct CoreTime {
    /// Interrupts and stolen time are left out, since this process's own wake-ups cause some of both.
    in_programs: u64,
    idle: u64,
}

/// The cores that a process may use.
struct Cores {
    allowed: Vec<usize>,
    /// How many it can keep busy at once. A container's quota can make that fewer than are allowed.
    usable: usize,
}

fn is_notable(first: &Counters, last: &Counters, elapsed: Duration, cores: &Cores) -> bool {
    let mut watched: Vec<_> = last.cores.keys().filter(|core| cores.allowed.contains(core)).collect();
    // A container may be shown only its own cores, numbered anew.
    if watched.len() < cores.usable {
        watched = last.cores.keys().collect();
    }
    let total = |part: fn(&CoreTime) -> u64| {
        let growth = |core: &&usize| Some(part(&last.cores[*core]).saturating_sub(part(first.cores.get(*core)?)));
        watched.iter().filter_map(growth).sum::<u64>() as f64
    };
    let ticks = elapsed.as_secs_f64() / TICK.as_secs_f64();
    let count = watched.len() as f64;

    // Busy time is sampled, and idle time never grows where the counters are all zero. Either can overstate a load.
    let busy = total(|time| time.in_programs).min(ticks * count - total(|time| time.idle));
    let own = last.own.saturating_sub(first.own) as f64;
    // Under a quota the counters are the host's, whose other tenants are welcome to the cores beyond it.
    let spare = watched.len().saturating_sub(cores.usable) as f64 * ticks;
    let foreign = busy - own - spare - SLACK_TICKS - SLACK_TICKS_PER_CORE * count;
    foreign > ticks * NOTABLE_CORES.max(NOTABLE_SHARE * cores.usable as f64)
}

impl Counters {
    fn read() -> Option<Self> {
        let machine = std::fs::read_to_string("/proc/stat").ok()?;
        let process = std::fs::read_to_string("/proc/self/stat").ok()?;
        Self::parse(&machine, &process)
    }

    /// `proc_stat(5)` and `proc_pid_stat(5)` give the fields.
    fn parse(machine: &str, process: &str) -> Option<Self> {
        let core = |line: &str| {
            let (number, times) = line.strip_prefix("cpu")?.split_once(' ')?;
            let [user, nice, system, idle, waiting] = numbers(times.split_whitespace())?;
            Some((number.parse().ok()?, CoreTime { in_programs: user + nice + system, idle: idle + waiting }))
        };
        // The program's name may hold spaces and brackets.
        let (_, after_the_name) = process.rsplit_once(')')?;
        let own: [u64; 4] = numbers(after_the_name.split_whitespace().skip(11))?;
        Some(Self { cores: machine.lines().filter_map(core).collect(), own: own.iter().sum() })
    }
}

fn numbers<'a, const COUNT: usize>(words: impl Iterator<Item = &'a str>) -> Option<[u64; COUNT]> {
    let parsed: Option<Vec<_>> = words.take(COUNT).map(|word| word.parse().ok()).collect();
    parsed?.try_into().ok()
}

impl Cores {
    fn of_this_process() -> Self {
        let affinity = rustix::thread::sched_getaffinity(None).unwrap_or_default();
        Self {
            allowed: (0..CpuSet::MAX_CPU).filter(|core| affinity.is_set(*core)).collect(),
            usable: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each core has its ticks in programs, and idle.
    fn counters(cores: &[(u64, u64)], own: u64) -> Counters {
        let mut machine = "cpu  9 9 9 9 9 9 9 9 0 0\n".to_owned();
        for (number, (busy, idle)) in cores.iter().enumerate() {
            machine += &format!("cpu{number} {} 0 {} {idle} 0 0 0 0 0 0\n", busy - busy / 4, busy / 4);
        }
        let process = format!("7 (a (b) c) S 1 7 7 0 -1 4194304 9 9 0 0 {} {} 0 0 20 0", own - own / 3, own / 3);
        Counters::parse(&(machine + "intr 5 0 0\n"), &process).unwrap()
    }

    /// Over one second, which is 100 ticks.
    fn is_disturbed(cores: &[(u64, u64)], own: u64, allowed: &[usize], usable: usize) -> bool {
        let first = counters(&vec![(0, 0); cores.len()], 0);
        let allowed = allowed.to_vec();
        is_notable(&first, &counters(cores, own), Duration::from_secs(1), &Cores { allowed, usable })
    }

    #[test]
    fn a_process_is_not_disturbed_by_its_own_work() {
        assert!(!is_disturbed(&[(100, 0); 2], 198, &[0, 1], 2));
        assert!(!is_disturbed(&[(100, 0), (15, 85)], 100, &[0, 1], 2));
    }

    #[test]
    fn half_a_core_is_notable_on_a_small_machine_only() {
        assert!(is_disturbed(&[(100, 0); 2], 150, &[0, 1], 2));
        assert!(!is_disturbed(&[(100, 0); 16], 1550, &Vec::from_iter(0..16), 16));
        assert!(is_disturbed(&[(100, 0); 16], 1400, &Vec::from_iter(0..16), 16));
    }

    #[test]
    fn both_estimates_must_show_the_load() {
        assert!(!is_disturbed(&[(90, 50); 2], 100, &[0, 1], 2));
        assert!(!is_disturbed(&[(0, 0); 2], 100, &[0, 1], 2));
    }

    #[test]
    fn cores_that_the_process_may_not_use_do_not_count() {
        let cores = [(100, 0), (100, 0), (100, 0), (100, 0)];
        assert!(!is_disturbed(&cores, 200, &[0, 3], 2));
        assert!(is_disturbed(&cores, 120, &[0, 3], 2));
    }

    #[test]
    fn a_container_is_disturbed_only_when_its_host_runs_short() {
        assert!(!is_disturbed(&[(60, 40); 8], 200, &Vec::from_iter(0..8), 2));
        assert!(is_disturbed(&[(100, 0); 8], 120, &Vec::from_iter(0..8), 2));
    }

    #[test]
    fn a_container_with_cores_numbered_anew_watches_them_all() {
        assert!(is_disturbed(&[(100, 0); 2], 120, &[8, 9], 2));
    }
}
