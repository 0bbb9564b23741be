//! The programs of the few kernels that a worker has for itself.

use cutset_model::device::Api;
use cutset_model::kernel::Language;
use cutset_plan::launch::{Call, Program, StepLaunch};

pub(super) struct Source {
    pub opencl: &'static str,
    pub cuda: &'static str,
}

pub(super) fn program(source: &Source, api: Api, step: &StepLaunch) -> Program {
    match api {
        Api::OpenCl => Program { source: source.opencl.into(), ..Program::default() },
        Api::Cuda => Program {
            source: source.cuda.into(),
            language: Language::Cuda { include_folders: Vec::new() },
            calls: vec![Call::of(step)],
            ..Program::default()
        },
    }
}
