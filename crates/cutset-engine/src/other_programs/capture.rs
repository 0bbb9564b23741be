//! Gives a capture its folder, and turns the records into models once the program has ended.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cutset_capture::Layer;
use cutset_layer::counters::{Counter, Counts};
use cutset_layer::settings::{Recording, Settings};
use cutset_layer::trace::{MAX_RECORDS, RECORDS_FILE};
use cutset_model::diagnostic::Diagnostic;
use cutset_model::stop::Stop;
use cutset_report::capture::CaptureSummary;

use super::loader;
use super::replayer::WorkerReplayer;
use crate::context::Observer;
use crate::failure::Failure;
use crate::workers::Workers;

/// It is in the model's folder, so that its files can become the model's without a copy.
const TRACE_FOLDER: &str = ".trace";

#[derive(Debug, Clone)]
pub struct CaptureOptions {
    /// It must be new or empty.
    pub folder: PathBuf,
    /// If there are any, only launches of these kernels count.
    pub kernels: Vec<String>,
    /// The launches to pass over first.
    pub skip: u64,
    pub max_launches: Option<u64>,
    /// For the data on the disk.
    pub max_bytes: u64,
}

/// Dropping it removes the records, and a new folder too if that is empty then.
pub struct Capture {
    options: CaptureOptions,
    layer: Layer,
    is_a_new_folder: bool,
}

impl Capture {
    pub fn prepare(options: CaptureOptions) -> Result<Self, Failure> {
        let folder = &options.folder;
        let cannot_write = |error| Failure::cannot_write(folder.display(), &error);
        let trace = std::path::absolute(folder.join(TRACE_FOLDER)).map_err(cannot_write)?;
        let layer = loader::prepare(&Settings::Record(Recording {
            folder: trace.clone(),
            kernels: options.kernels.clone(),
            skip: options.skip,
            max_launches: options.max_launches.unwrap_or(u64::MAX),
            max_bytes: options.max_bytes,
        }))?;

        let is_a_new_folder = !folder.exists();
        if !is_a_new_folder && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            let mistake =
                Diagnostic::error(format!("{} already exists, and a capture replaces nothing", folder.display()));
            return Err(mistake.help("name another folder with --into".to_owned()).into());
        }
        std::fs::create_dir_all(folder).map_err(cannot_write)?;
        // Of two captures into one folder, only one makes this.
        std::fs::create_dir(&trace).map_err(cannot_write)?;
        std::fs::write(trace.join(RECORDS_FILE), []).map_err(cannot_write)?;
        Ok(Self { options, layer, is_a_new_folder })
    }

    /// What to add to the program's environment.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        self.layer.environment()
    }

    /// Once `stop` is raised, no more launches are run again, and the model is written without what that would show.
    pub fn finish(
        self,
        workers: &Workers,
        stop: &Arc<AtomicBool>,
        observer: &Observer,
    ) -> Result<CaptureSummary, Failure> {
        let counts = loader::counts(&self.layer)?;
        if counts.get(Counter::Starts) == 0 {
            return Err(loader::explain_silence(&self.layer, workers));
        }
        self.require_launches(&counts)?;
        let mut replayer = WorkerReplayer::new(workers, Stop::default().or_on(stop), observer);
        let written = self.write_models(&mut replayer);
        let mut summary = written.map_err(|error| Failure::cannot_write(self.options.folder.display(), &error))?;
        summary.launches = counts.get(Counter::Launches);
        if let Some(cause) = write_error(&counts) {
            summary.warnings.push(format!("not everything could be recorded: {cause}"));
        }
        if counts.get(Counter::Records) >= MAX_RECORDS {
            summary
                .warnings
                .push(format!("only the first {MAX_RECORDS} calls were looked at; --skip reaches later ones"));
        }
        Ok(summary)
    }

    /// The files get their places only when all are written.
    fn write_models(&self, replayer: &mut WorkerReplayer) -> io::Result<CaptureSummary> {
        let unfinished = self.trace().join("model");
        std::fs::create_dir(&unfinished)?;
        let mut summary = cutset_capture::write_models(&self.trace(), &unfinished, replayer)?;
        let Some(written) = &mut summary.written else { return Ok(summary) };

        let folder = &self.options.folder;
        for entry in unfinished.read_dir()? {
            let name = entry?.file_name();
            // The program may have written to the folder too.
            if folder.join(&name).exists() {
                return Err(io::Error::other(format!("the program has made {} there", name.display())));
            }
            std::fs::rename(unfinished.join(&name), folder.join(name))?;
        }
        for path in
            std::iter::once(&mut written.model).chain(summary.other_model.as_mut().map(|other| &mut other.model))
        {
            *path = folder.join(&path).to_string_lossy().into_owned();
        }
        Ok(summary)
    }

    fn require_launches(&self, counts: &Counts) -> Result<(), Failure> {
        let launches = counts.get(Counter::Launches);
        let wanted = counts.get(Counter::Wanted);
        let (message, help) = if launches == 0 {
            let help =
                "it may have found no device that it likes. OpenCV takes a CPU only with OPENCV_OPENCL_DEVICE=:CPU:0";
            ("the program used OpenCL, but launched no kernel".to_owned(), help)
        } else if wanted == 0 {
            let names = self.options.kernels.join("`, `");
            (
                format!("none of the program's {launches} launches is of `{names}`"),
                "without --kernel, the model shows the names",
            )
        } else if wanted <= self.options.skip {
            (format!("--skip {} leaves none of the {wanted} launches", self.options.skip), "skip fewer")
        } else {
            return Ok(());
        };
        Err(Failure::no_answer(Diagnostic::error(message).help(help.to_owned())))
    }

    fn trace(&self) -> PathBuf {
        self.options.folder.join(TRACE_FOLDER)
    }
}

impl Drop for Capture {
    /// What cannot be removed does no harm.
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(self.trace());
        if self.is_a_new_folder {
            _ = std::fs::remove_dir(&self.options.folder);
        }
    }
}

fn write_error(counts: &Counts) -> Option<io::Error> {
    i32::try_from(counts.get(Counter::WriteError)).ok().filter(|number| *number != 0).map(io::Error::from_raw_os_error)
}
