//! Runs somebody else's program as a shell would, and ends as that has ended.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cutset::Failure;
use parking_lot::Mutex;
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::signals::INTERRUPTED_STATUS;

const PASSED_ON: [i32; 6] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2];
/// The `si_code` of a signal from the terminal. That reaches the program by itself.
const SENT_BY_THE_KERNEL: i32 = 0x80;

pub struct Ended {
    pub status: ExitStatus,
    /// The first signal after the program's end raises it, and a second one ends this process.
    pub stop: Arc<AtomicBool>,
}

/// `words` are the program and its arguments. With `is_json`, standard output is kept for cutset's own object.
pub fn run(words: &[OsString], environment: Vec<(&str, OsString)>, is_json: bool) -> Result<Ended, Failure> {
    let (program, arguments) = words.split_first().expect("clap requires a program");
    let output = if is_json { std::io::stderr().into() } else { Stdio::inherit() };
    let cannot_run = |error| format!("cannot run {}: {error}", program.display());
    let mut child =
        Command::new(program).args(arguments).envs(environment).stdout(output).spawn().map_err(cannot_run)?;

    // The handlers come only now, so that the program inherits any signal that is ignored, as under `nohup`.
    let running = Arc::new(Mutex::new(Some(Pid::from_child(&child))));
    let stop = Arc::new(AtomicBool::new(false));
    pass_signals_on(running.clone(), stop.clone());
    let status = child.wait().map_err(cannot_run)?;
    running.lock().take();
    Ok(Ended { status, stop })
}

/// If the handlers cannot be set, a signal ends this process and leaves the program running.
fn pass_signals_on(running: Arc<Mutex<Option<Pid>>>, stop: Arc<AtomicBool>) {
    let Ok(mut signals) = SignalsInfo::<WithRawSiginfo>::new(PASSED_ON) else { return };
    std::thread::spawn(move || {
        for signal in &mut signals {
            match (*running.lock(), Signal::from_named_raw(signal.si_signo)) {
                (Some(_), _) if signal.si_code == SENT_BY_THE_KERNEL => {}
                // The program may have ended this moment.
                (Some(program), Some(signal)) => _ = kill_process(program, signal),
                _ if stop.swap(true, Ordering::Relaxed) => signal_hook::low_level::exit(INTERRUPTED_STATUS),
                _ => {}
            }
        }
    });
}

/// The program's own exit status. If a signal ended it, the same one ends this process, without a second core file.
pub fn pass_on(status: ExitStatus) -> i32 {
    let Some(signal) = status.signal() else { return status.code().unwrap_or(1) };
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    _ = signal_hook::low_level::emulate_default_handler(signal);
    128 + signal
}
