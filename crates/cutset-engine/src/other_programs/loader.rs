//! Gets the layer to the OpenCL loader, and finds out why it never started.

use cutset_capture::Layer;
use cutset_layer::counters::{Counter, Counts};
use cutset_layer::settings::Settings;
use cutset_model::diagnostic::Diagnostic;

use crate::failure::Failure;
use crate::workers::Workers;

pub fn prepare(settings: &Settings) -> Result<Layer, Failure> {
    Layer::new(settings).map_err(|error| Failure::machine(format!("cannot write the OpenCL layer to TMPDIR: {error}")))
}

pub fn counts(layer: &Layer) -> Result<Counts, Failure> {
    layer.counts().map_err(|error| Failure::machine(format!("cannot read what the OpenCL layer has counted: {error}")))
}

/// A worker lists the devices under the same layer. If that starts it, the loader is not to blame.
pub fn explain_silence(layer: &Layer, workers: &Workers) -> Failure {
    let listed = cutset_tuner::discover(&workers.launcher.clone().with_environment(layer.environment()), false);
    if layer.counts().is_ok_and(|counts| counts.get(Counter::Starts) > 0) {
        let help = "see that its OpenCL is turned on. If it brings its own libOpenCL.so.1, that one needs layers too, and a \
                    program that clears its environment cannot be reached";
        return Failure::no_answer(Diagnostic::error("the program never used OpenCL").help(help.to_owned()));
    }
    if let Err(error) = listed {
        return Failure::machine(format!("the program never used OpenCL, and {error}"));
    }
    let help = "put the folder of a libOpenCL.so.1 that has them first in LD_LIBRARY_PATH: that of ocl-icd 2.3 or later, \
                which is ocl-icd-libopencl1 on Debian and Ubuntu. TMPDIR must also allow programs to run from it";
    Failure::machine(Diagnostic::error("this machine's OpenCL loader does not load layers").help(help.to_owned()))
}
