//! The counters of the CPU's packages, as Linux's power capping framework has them for Intel and AMD.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;

use super::Counter;

const ZONES: &str = "/sys/class/powercap";
/// `intel-rapl-mmio` has the same packages again.
const ZONE_PREFIX: &str = "intel-rapl:";

pub(super) struct Packages(Mutex<Vec<Package>>);

struct Package {
    counter: PathBuf,
    /// The counter starts again from 0 after this.
    range: u64,
    last: u64,
    total: u64,
}

impl Packages {
    pub fn of_this_machine() -> Result<Self, String> {
        Self::in_folder(Path::new(ZONES))
    }

    fn in_folder(zones: &Path) -> Result<Self, String> {
        let mut packages = Vec::new();
        for zone in fs::read_dir(zones).into_iter().flatten().flatten() {
            let folder = zone.path();
            // The other zones are parts of a package, or the whole platform.
            let is_a_package = fs::read_to_string(folder.join("name")).is_ok_and(|name| name.starts_with("package"));
            if is_a_package && zone.file_name().to_string_lossy().starts_with(ZONE_PREFIX) {
                let counter = folder.join("energy_uj");
                let range = number_in(&folder.join("max_energy_range_uj"))?;
                packages.push(Package { last: number_in(&counter)?, counter, range, total: 0 });
            }
        }
        if packages.is_empty() { Err("this machine has no RAPL counter".to_owned()) } else { Ok(Self(packages.into())) }
    }
}

impl Counter for Packages {
    fn microjoules(&self) -> Result<u64, String> {
        let mut packages = self.0.lock();
        for package in packages.iter_mut() {
            let now = number_in(&package.counter)?;
            package.total += now.checked_sub(package.last).unwrap_or(package.range.saturating_sub(package.last) + now);
            package.last = now;
        }
        Ok(packages.iter().map(|package| package.total).sum())
    }

    /// It moves every millisecond, and each look takes a core from the kernel.
    fn time_between_looks(&self) -> Duration {
        Duration::from_millis(50)
    }
}

fn number_in(file: &Path) -> Result<u64, String> {
    let text = fs::read_to_string(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    text.trim().parse().map_err(|_| format!("{} has no number", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_package_counts_once_also_past_the_end_of_its_range() {
        let zones = tempfile::tempdir().unwrap();
        assert!(Packages::in_folder(zones.path()).is_err());
        let set = |zone: &str, name: &str, microjoules: u64| {
            let folder = zones.path().join(zone);
            fs::create_dir_all(&folder).unwrap();
            for (file, text) in
                [("name", name), ("max_energy_range_uj", "1000"), ("energy_uj", &microjoules.to_string())]
            {
                fs::write(folder.join(file), format!("{text}\n")).unwrap();
            }
        };
        let set_all = |first, second| {
            set("intel-rapl:0", "package-0", first);
            set("intel-rapl:0:0", "core", first);
            set("intel-rapl-mmio:0", "package-0", first);
            set("intel-rapl:1", "package-1", second);
            set("intel-rapl:2", "psys", second);
        };
        set_all(100, 900);
        let packages = Packages::in_folder(zones.path()).unwrap();
        set_all(130, 50);
        assert_eq!(packages.microjoules(), Ok(30 + 150));
    }
}
