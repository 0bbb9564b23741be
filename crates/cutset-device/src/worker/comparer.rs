//! Tells whether two buffers on a GPU have the same bytes. That is hundreds of times as fast as fetching one.

use std::cell::RefCell;

use cutset_model::data::{Element, Scalar, Type};
use cutset_model::device::Api;
use cutset_plan::launch::{LaunchArgument, Passed, StepLaunch};

use super::own_kernels::{self, Source};
use crate::backend::{ArgumentValue, Backend, Built, DeviceMemory, KernelFunction};
use crate::error::DeviceError;

const SOURCE: Source = Source {
    opencl:
        "__kernel void compare(__global const uint *a, __global const uint *b, ulong count, __global uint *differs) {
        for (ulong i = get_global_id(0); i < count; i += get_global_size(0))
            if (a[i] != b[i]) *differs = 1;
    }",
    cuda: "__global__ void compare(const unsigned *a, const unsigned *b, unsigned long count, unsigned *differs) {
        for (unsigned long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
            if (a[i] != b[i]) *differs = 1;
    }",
};
const THREADS: usize = 1 << 18;
pub(super) const WORD_BYTES: usize = 4;

pub(super) struct Comparer {
    step: StepLaunch,
    function: RefCell<KernelFunction>,
    differs: DeviceMemory,
    _built: Built,
}

impl Comparer {
    pub fn new(backend: &dyn Backend, api: Api) -> Result<Self, DeviceError> {
        let word = Element { scalar: Scalar::U32, lanes: 1 };
        let buffer = |name| LaunchArgument::new(name, word.into(), Passed::Slot(0));
        let count = LaunchArgument::new("count", Type::COUNT, Passed::Varying(Vec::new()));
        let arguments = vec![buffer("a"), buffer("b"), count, buffer("differs")];
        let step = StepLaunch { entry: "compare".into(), global: vec![THREADS], arguments, ..StepLaunch::default() };
        let program = own_kernels::program(&SOURCE, api, &step);
        let built = backend.build(&program)?;
        let function = RefCell::new(backend.function(&built, &step)?);
        Ok(Self { step, function, differs: backend.allocate(WORD_BYTES)?, _built: built })
    }

    /// Both have the same whole number of words.
    pub fn are_equal(&self, backend: &dyn Backend, a: &DeviceMemory, b: &DeviceMemory) -> Result<bool, DeviceError> {
        let count = ((a.bytes() / WORD_BYTES) as u64).to_ne_bytes();
        let values = [
            ArgumentValue::Buffer(a),
            ArgumentValue::Buffer(b),
            ArgumentValue::VaryingScalar(&count),
            ArgumentValue::Buffer(&self.differs),
        ];
        backend.fill(&self.differs, &[0])?;
        backend.launch(&mut self.function.borrow_mut(), &self.step, &|position| values[position])?;
        let mut differs = [0; WORD_BYTES];
        backend.read(&self.differs, 0, &mut differs)?;
        Ok(differs == [0; WORD_BYTES])
    }
}
