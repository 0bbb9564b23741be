//! A tuning as text.

use std::fmt;

use cutset_model::units::format_time;
use indexmap::IndexMap;

use super::data::Tuning;
use super::notes::Notes;
use super::overview::overview;
use crate::text::{abridged, counted};

/// With more searches than this, their fronts would bury the table.
const MAX_FRONTS: usize = 2;

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&overview(self))?;
        self.write_verifications(f)?;
        let with_front = self.own_results().count() <= MAX_FRONTS;
        for result in self.own_results() {
            Notes { result, with_logs: self.with_logs, with_front }.fmt(f)?;
        }
        if let Some(steering) = &self.steering {
            write!(f, "\n  {steering}")?;
        }
        self.write_effort(f)
    }
}

impl Tuning {
    fn write_verifications(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut tasks_by_verification: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for result in self.own_results().filter(|result| result.best.is_some()) {
            tasks_by_verification.entry(&result.verification).or_default().push(&result.task);
        }
        for (verification, mut tasks) in tasks_by_verification {
            tasks.dedup();
            write!(f, "\n  {}: {verification}", abridged(tasks, 8))?;
        }
        Ok(())
    }

    fn write_effort(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let spent = &self.spent;
        let measured = self.own_results().map(|result| result.measured).sum();
        write!(f, "\n  {} in {}", counted(measured, "new trial"), format_time(spent.wall_ns))?;

        let searches = self.results.iter().filter(|result| result.shared_with.is_none());
        let stored: usize = searches.map(|result| result.trials.len().saturating_sub(result.measured)).sum();
        if stored > 0 {
            write!(f, ", and {stored} from the store")?;
        }
        if spent.building_ns + spent.verifying_ns + spent.timing_ns > 0 {
            write!(f, ". Over all workers: building {}", format_time(spent.building_ns))?;
            write!(f, ", first launch and verifying {}", format_time(spent.verifying_ns))?;
            write!(f, ", timing {}", format_time(spent.timing_ns))?;
            write!(f, ", references {}", format_time(spent.references_ns))?;
        }
        Ok(())
    }
}
