//! Makes a command's session: its options from the flags, the console as its observer, and Ctrl-C to stop it.

use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Arc;

use cutset::{Event, Failure, ModelSource, Options, Session, Step, Workers};
use cutset_model::diagnostic::SourceFile;

use crate::arguments::{Flags, Input, STANDARD_STREAM};
use crate::console::{Console, Layout};
use crate::signals::Interrupt;

pub struct SessionMaker<'a> {
    pub workers: &'a Workers,
    pub console: &'a Arc<Console>,
    pub layout: Layout,
}

impl SessionMaker<'_> {
    /// The session is never dropped, since a command that has its answer need not wait for solvers to notice.
    pub fn open(&self, input: &Input, flags: &[&dyn Flags]) -> Result<ManuallyDrop<Session>, Failure> {
        let mut options = Options::default();
        input.write_into(&mut options)?;
        for group in flags {
            group.write_into(&mut options)?;
        }

        let interrupt = Interrupt::new();
        let session = Session::new(model_source(&input.model)?, options, self.workers.clone());
        let session = session.stopped_by(interrupt.flag.clone());
        let console = self.console.clone();
        let layout = self.layout;
        Ok(ManuallyDrop::new(session.observed_by(move |event| {
            // Before tuning there is nothing to save, so Ctrl-C may end the process at once.
            if matches!(event, Event::Started(step) if step != Step::Prune) {
                interrupt.listen();
            }
            console.observe(event, layout);
        })))
    }
}

/// The files that a model on standard input names are relative to the working directory.
fn model_source(path: &Path) -> Result<ModelSource, Failure> {
    if path != Path::new(STANDARD_STREAM) {
        return Ok(ModelSource::file(path));
    }
    Ok(ModelSource::text("standard input", &SourceFile::read(Path::new("/dev/stdin"))?.text))
}
