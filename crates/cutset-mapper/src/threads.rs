//! The solver threads that outlive their solve.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use cutset_model::stop::Stop;
use parking_lot::Mutex;

/// Owns the threads that have been told to stop, but have not yet ended. HiGHS can take seconds to notice, and an
/// answer does not wait for that.
///
/// Clones share their threads, and the last one to be dropped joins them. A thread's panic goes on in whoever joins it.
#[derive(Debug, Clone, Default)]
pub struct SolverThreads {
    shared: Arc<Running>,
}

#[derive(Debug, Default)]
struct Running {
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl SolverThreads {
    /// Waits until every thread has ended, so that none takes a core from what is timed next. Returns false if `stop`
    /// fires first.
    pub fn wait(&self, stop: &Stop) -> bool {
        while self.join_ended() > 0 {
            if stop.is_due() {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        true
    }

    pub(crate) fn adopt(&self, threads: Vec<JoinHandle<()>>) {
        self.shared.threads.lock().extend(threads);
        self.join_ended();
    }

    /// Returns how many are left.
    fn join_ended(&self) -> usize {
        let mut threads = self.shared.threads.lock();
        let ended = threads.extract_if(.., |thread| thread.is_finished()).collect();
        join(ended);
        threads.len()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        join(std::mem::take(self.threads.get_mut()));
    }
}

/// Joins all the threads before it passes on a panic. A second panic would abort, so none is passed on during one.
fn join(threads: Vec<JoinHandle<()>>) {
    let panics: Vec<_> = threads.into_iter().filter_map(|thread| thread.join().err()).collect();
    if let Some(first) = panics.into_iter().next().filter(|_| !std::thread::panicking()) {
        std::panic::resume_unwind(first);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::mpsc;

    use super::*;

    /// A thread that ends a little after the sender is dropped, and raises the flag as it does.
    fn adopt_a_slow_thread(threads: &SolverThreads) -> (mpsc::Sender<()>, Arc<AtomicBool>) {
        let (release, released) = mpsc::channel();
        let has_ended = Arc::new(AtomicBool::new(false));
        let flag = has_ended.clone();
        threads.adopt(vec![std::thread::spawn(move || {
            _ = released.recv();
            std::thread::sleep(Duration::from_millis(20));
            flag.store(true, Ordering::SeqCst);
        })]);
        (release, has_ended)
    }

    #[test]
    fn the_last_owner_joins_its_threads() {
        let threads = SolverThreads::default();
        let (release, has_ended) = adopt_a_slow_thread(&threads);
        drop(threads.clone());
        assert!(!has_ended.load(Ordering::SeqCst));
        drop(release);
        drop(threads);
        assert!(has_ended.load(Ordering::SeqCst));
    }

    #[test]
    fn waiting_ends_with_the_threads_or_with_the_stop() {
        let threads = SolverThreads::default();
        let (release, has_ended) = adopt_a_slow_thread(&threads);
        assert!(!threads.wait(&Stop::default().or_after(Duration::ZERO)));
        drop(release);
        assert!(threads.wait(&Stop::default()));
        assert!(has_ended.load(Ordering::SeqCst));
    }

    #[test]
    #[should_panic = "a late failure"]
    fn a_late_panic_is_not_lost() {
        SolverThreads::default().adopt(vec![std::thread::spawn(|| panic!("a late failure"))]);
    }
}
