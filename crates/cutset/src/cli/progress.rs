//! A progress bar for each activity. They are hidden unless standard error is a terminal.

use std::collections::HashMap;

use cutset::Progress;
use cutset_model::units::{Nanos, format_time};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;

const TEMPLATE: &str = "{prefix} [{bar:24}] {pos}/{len} {elapsed} {msg}";

#[derive(Default)]
pub struct Bars {
    screen: MultiProgress,
    by_activity: Mutex<HashMap<String, ProgressBar>>,
}

impl Bars {
    pub fn update(&self, progress: Progress) {
        let mut bars = self.by_activity.lock();
        let bar = bars.entry(progress.activity.to_owned()).or_insert_with(|| self.add(progress));
        if let Some(best) = progress.best {
            bar.set_message(format!("best {}", format_time(best.as_nanos() as Nanos)));
        }
        bar.set_position(progress.done);
    }

    pub fn remove(&self, activity: &str) {
        if let Some(bar) = self.by_activity.lock().remove(activity) {
            bar.finish_and_clear();
        }
    }

    /// Takes the bars off the screen while `write` runs.
    pub fn suspend(&self, write: impl FnOnce()) {
        self.screen.suspend(write);
    }

    fn add(&self, progress: Progress) -> ProgressBar {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::new(progress.total).with_style(style).with_prefix(progress.activity.to_owned());
        let bar = self.screen.add(bar);
        bar.tick();
        bar
    }
}
