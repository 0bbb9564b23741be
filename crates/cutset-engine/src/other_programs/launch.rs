//! Hands the work-group sizes of plans to the layer.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use cutset_capture::Layer;
use cutset_layer::counters::Counter;
use cutset_layer::recipe::Macro;
use cutset_layer::settings::{Resizing, Settings};
use cutset_layer::trace::{Device, Sizes};
use cutset_plan::plan::{self, Plan};
use cutset_report::capture::LaunchSummary;

use super::loader;
use crate::failure::Failure;
use crate::workers::Workers;

pub struct TunedLaunch {
    layer: Layer,
    has_resizings: bool,
}

impl TunedLaunch {
    pub fn prepare(plans: &[PathBuf]) -> Result<Self, Failure> {
        let mut resizings = Vec::new();
        for path in plans {
            for own in Plan::load(path)?.resizings {
                let task = own.task.clone();
                let mistake = || {
                    format!("{}: the sizes of `{task}` do not have the same one to three dimensions", path.display())
                };
                resizings.push(for_the_layer(own).ok_or_else(mistake)?);
            }
        }
        Ok(Self { has_resizings: !resizings.is_empty(), layer: loader::prepare(&Settings::Resize(resizings))? })
    }

    /// What to add to the program's environment.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        self.layer.environment()
    }

    /// The counts, and the reason if no launch was changed.
    pub fn finish(self, workers: &Workers) -> Result<(LaunchSummary, Option<Failure>), Failure> {
        let counts = loader::counts(&self.layer)?;
        let changed = counts.get(Counter::Resized);
        let summary = LaunchSummary { changed, passed_through: counts.get(Counter::Launches).saturating_sub(changed) };
        let reason = match changed {
            1.. => None,
            _ if counts.get(Counter::Starts) == 0 => Some(loader::explain_silence(&self.layer, workers)),
            _ if self.has_resizings => {
                Some("no launch had the source, options, device and sizes that the plan was verified with".into())
            }
            _ => Some("the plan has no task that differs from its baseline in the work-group size alone".into()),
        };
        Ok((summary, reason))
    }
}

fn for_the_layer(own: plan::Resizing) -> Option<Resizing> {
    let plan::Sizes { entry, global, local } = own.sizes;
    let fits = |sizes: &Vec<usize>| sizes.is_empty() || sizes.len() == global.len();
    if !(1..=3).contains(&global.len()) || ![&local, &own.offset, &own.tuned_local].into_iter().all(fits) {
        return None;
    }
    let macros = |all: BTreeMap<String, String>| all.into_iter().map(|(name, body)| Macro { name, body }).collect();
    Some(Resizing {
        fingerprint: own.fingerprint,
        flags: own.flags,
        macros: macros(own.macros),
        unused_macros: macros(own.unused_macros),
        entry,
        device: Device { product: own.product, driver: own.driver, compute_units: own.compute_units },
        sizes: Sizes::new(&global, &local, &own.offset),
        tuned_local: Sizes::new(&global, &own.tuned_local, &[]).local,
    })
}
