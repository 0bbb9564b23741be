//! Gets the layer to the OpenCL loader, and finds out why it never started.

use std::path::{Path, PathBuf};
use std::process::Command;

use cutset_capture::Layer;
use cutset_layer::counters::{Counter, Counts};
use cutset_layer::settings::Settings;
use cutset_model::device::Api;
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
    let listed =
        cutset_tuner::discover(&workers.launcher.clone().with_environment(layer.environment()), Api::OpenCl, false);
    if layer.counts().is_ok_and(|counts| counts.get(Counter::Starts) > 0) {
        let help = "see that its OpenCL is turned on. If it brings its own libOpenCL.so.1, that one needs layers too, and a \
                    program that clears its environment cannot be reached";
        return Failure::no_answer(Diagnostic::error("the program never used OpenCL").help(help.to_owned()));
    }
    if let Err(error) = listed {
        return Failure::machine(format!("the program never used OpenCL, and {error}"));
    }
    let help = match folder_of_a_loader_with_layers() {
        Some(folder) => format!("the one in {0} does, so run this with LD_LIBRARY_PATH={0}", folder.display()),
        None => "install ocl-icd 2.3 or later, which is ocl-icd-libopencl1 on Debian and Ubuntu".to_owned(),
    };
    let help = format!("{help}. TMPDIR must also allow programs to run from it");
    Failure::machine(Diagnostic::error("this machine's OpenCL loader does not load layers").help(help))
}

/// CUDA's toolkit puts a loader without layers in front of the system's own.
fn folder_of_a_loader_with_layers() -> Option<PathBuf> {
    let listed = Command::new("/sbin/ldconfig").arg("-p").output().ok()?.stdout;
    let listed = String::from_utf8_lossy(&listed);
    let mut loaders = listed.lines().filter_map(|line| Some(Path::new(line.split_once("=> ")?.1)));
    let has_layers = |loader: &&Path| {
        let names_the_variable = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains("OPENCL_LAYERS");
        loader.ends_with("libOpenCL.so.1") && std::fs::read(loader).is_ok_and(names_the_variable)
    };
    Some(loaders.find(has_layers)?.parent()?.to_owned())
}
