//! Lists this machine's hardware, through the APIs that a call has a use for.

use cutset_device::process::Launcher;
use cutset_model::device::{Api, Hardware};
use cutset_model::model::Model;
use cutset_model::platform::Platform;
use cutset_plan::plan::Plan;
use cutset_tuner::TuneError;

pub type Warn<'a> = &'a dyn Fn(String);

#[derive(Clone, Copy)]
pub struct DeviceSearch<'a> {
    launcher: &'a Launcher,
    warn: Warn<'a>,
    with_images: bool,
    /// The API for a GPU that both reach.
    pub preferred: Api,
    asks_opencl: bool,
    cuda: CudaNeed,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum CudaNeed {
    /// Its driver is not even started.
    None,
    /// A GPU that it cannot be used on is worth a warning.
    Welcome,
    /// Such a GPU is an error.
    IfPresent,
    /// And so is a machine without one.
    Required,
}

impl<'a> DeviceSearch<'a> {
    pub fn for_all(launcher: &'a Launcher, warn: Warn<'a>) -> Self {
        Self { launcher, warn, with_images: false, preferred: Api::OpenCl, asks_opencl: true, cuda: CudaNeed::Welcome }
    }

    pub fn for_model(model: &Model, launcher: &'a Launcher, warn: Warn<'a>) -> Self {
        let preferred = model.gpu_api();
        let cuda = match preferred {
            Api::OpenCl => CudaNeed::None,
            Api::Cuda if model.needs_cuda() => CudaNeed::Required,
            Api::Cuda => CudaNeed::Welcome,
        };
        Self { with_images: !model.image_formats().is_empty(), preferred, cuda, ..Self::for_all(launcher, warn) }
    }

    pub fn for_plan(plan: &Plan, launcher: &'a Launcher, warn: Warn<'a>) -> Self {
        let cuda = if plan.uses(Api::Cuda) { CudaNeed::Required } else { CudaNeed::None };
        Self { asks_opencl: plan.uses(Api::OpenCl), cuda, ..Self::for_all(launcher, warn) }
    }

    /// A platform says itself which devices must be there.
    pub fn for_platform(self, platform: &Platform) -> Self {
        let cuda = match self.cuda {
            _ if platform.needs_cuda() => CudaNeed::IfPresent,
            _ if !platform.may_use(Api::Cuda, self.preferred) => CudaNeed::None,
            CudaNeed::Required => CudaNeed::IfPresent,
            other => other,
        };
        Self { asks_opencl: platform.may_use(Api::OpenCl, self.preferred), cuda, ..self }
    }

    /// OpenCL's devices come first.
    pub fn run(self) -> Result<Vec<Hardware>, TuneError> {
        let Self { launcher, with_images, .. } = self;
        let ask = |api, is_asked: bool| {
            if is_asked { cutset_tuner::discover(launcher, api, with_images) } else { Ok(Vec::new()) }
        };
        let asks_cuda = self.cuda > CudaNeed::None;
        let (of_opencl, of_cuda) = std::thread::scope(|scope| {
            let of_cuda = scope.spawn(|| ask(Api::Cuda, asks_cuda));
            let of_opencl = ask(Api::OpenCl, self.asks_opencl);
            (of_opencl, of_cuda.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let of_cuda = match of_cuda {
            Err(cause) if self.cuda == CudaNeed::Welcome => {
                (self.warn)(format!("no GPU is reached through CUDA: {cause}"));
                Vec::new()
            }
            Ok(none) if none.is_empty() && self.cuda == CudaNeed::Required => return Err(no_gpu()),
            other => other?,
        };
        // CUDA needs no OpenCL beside it.
        let of_opencl = if of_cuda.is_empty() { of_opencl? } else { of_opencl.unwrap_or_default() };
        Ok([of_opencl, of_cuda].concat())
    }
}

fn no_gpu() -> TuneError {
    TuneError::Machine(
        "no CUDA device was found. CUDA needs an NVIDIA GPU with its driver, and the compiler NVRTC from a toolkit or from \
         `pip install nvidia-cuda-nvrtc`"
            .to_owned(),
    )
}
