//! The CUDA kernel of one step: the checks before its first launch, its arguments, and the launch.
//!
//! Every method needs the context to be current.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::{self, CUfunction, CUfunction_attribute, CUstream};
use cutset_model::device::Limits;
use cutset_model::image::{Addressing, Filter, Sampler};
use cutset_model::kernel::Access;
use cutset_plan::launch::{Passed, StepLaunch};

use super::arrays::Array;
use super::context::Handle;
use super::errors::During;
use super::memory::Buffer;
use super::module::{Module, Variable};
use crate::backend::{ArgumentValue, DeviceMemory, KernelFunction, Resources, ThreadResources};
use crate::error::DeviceError;

const PLAIN_SAMPLER: Sampler =
    Sampler { normalized: false, addressing: Addressing::ClampToEdge, filter: Filter::Nearest };
/// If the model leaves the size of a block open, it has at most so many threads.
const USUAL_BLOCK: usize = 256;
const WARP: u64 = 32;

#[derive(Clone, Copy)]
pub(super) struct BlockLimits {
    /// In bytes. A platform file may have lowered it.
    pub shared_memory: u64,
    pub threads_in_a_multiprocessor: u64,
}

pub(super) struct StepKernel {
    function: Handle<CUfunction>,
    /// For each of the function's parameters, the position of the step's argument.
    passed: Vec<usize>,
    /// The position of each argument that fills a variable.
    symbols: Vec<(usize, Variable)>,
    dynamic_shared: u32,
    /// What its registers and any `__launch_bounds__` allow.
    max_threads: usize,
    registers: u64,
    /// For each parameter, room for an address or a handle.
    words: Vec<u64>,
    /// For each parameter, where its value is.
    places: Vec<usize>,
    _module: Arc<Module>,
}

impl StepKernel {
    pub fn prepare(
        module: &Arc<Module>,
        step: &StepLaunch,
        limits: BlockLimits,
    ) -> Result<KernelFunction, DeviceError> {
        let entry = &module.cubin.contents.entries[&step.entry];
        let passed = entry.arguments_of(step)?;
        let function = module.function(&entry.lowered)?;
        let declared_shared = attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        let shared = allow_shared_memory(function, step, declared_shared, limits)?;
        let kernel = Self {
            function,
            symbols: symbols(module, step, &passed)?,
            dynamic_shared: step.dynamic_shared_bytes() as u32,
            max_threads: attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize,
            registers: attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            words: vec![0; passed.len()],
            places: vec![0; passed.len()],
            passed,
            _module: module.clone(),
        };
        let occupancy = kernel.occupancy(kernel.block(step)?, limits)?;
        let threads = ThreadResources { registers: kernel.registers, spills: entry.spills, occupancy };
        Ok(KernelFunction::with(kernel, Resources { local_memory: shared, threads: Some(threads) }))
    }

    /// Queues the copies to its `__constant__` variables, which are not a part of the launch's time.
    pub fn fill_symbols<'a>(
        &self,
        stream: CUstream,
        argument: &dyn Fn(usize) -> ArgumentValue<'a>,
    ) -> Result<(), DeviceError> {
        for &(position, variable) in &self.symbols {
            let ArgumentValue::Buffer(memory) = argument(position) else { unreachable!("only a buffer has a symbol") };
            if memory.bytes() > variable.bytes {
                return Err(DeviceError::Signature(format!(
                    "argument {} has {} bytes, and its `__constant__` variable {}",
                    position + 1,
                    memory.bytes(),
                    variable.bytes
                )));
            }
            let source = memory.object::<Buffer>().address;
            // SAFETY: both ends have so many bytes.
            let queued = unsafe { sys::cuMemcpyDtoDAsync_v2(variable.address, source, memory.bytes(), stream) };
            queued.during("filling a `__constant__` variable")?;
        }
        Ok(())
    }

    /// Returns what queues the launch, so that nothing slow comes between that and the event before it.
    pub fn bind<'k, 'a: 'k>(
        &'k mut self,
        step: &StepLaunch,
        argument: &dyn Fn(usize) -> ArgumentValue<'a>,
    ) -> Result<impl FnOnce(CUstream) -> Result<(), DeviceError> + use<'k, 'a>, DeviceError> {
        for ((&position, word), place) in self.passed.iter().zip(&mut self.words).zip(&mut self.places) {
            *place = match argument(position) {
                ArgumentValue::FixedScalar(bytes) | ArgumentValue::VaryingScalar(bytes) => {
                    bytes.as_ptr().expose_provenance()
                }
                ArgumentValue::Buffer(memory) => {
                    *word = handle_of(memory, step, position)?;
                    ptr::from_mut(word).expose_provenance()
                }
                ArgumentValue::Described | ArgumentValue::LocalArray(_) => ptr::from_mut(word).expose_provenance(),
            };
        }
        let block = self.block(step)?;
        let [grid_x, grid_y, grid_z] = grid(step, block)?;
        let [x, y, z] = block.map(|threads| threads as u32);
        Ok(move |stream| {
            let Self { function, dynamic_shared, places, .. } = self;
            let places = places.as_mut_ptr().cast();
            let no_extras = ptr::null_mut();
            // SAFETY: each place has a value of at least its parameter's size, which the driver copies at once.
            let launched = unsafe {
                sys::cuLaunchKernel(
                    function.0,
                    grid_x,
                    grid_y,
                    grid_z,
                    x,
                    y,
                    z,
                    *dynamic_shared,
                    stream,
                    places,
                    no_extras,
                )
            };
            launched.during("launching a kernel")
        })
    }

    fn block(&self, step: &StepLaunch) -> Result<[usize; 3], DeviceError> {
        if step.local.is_empty() {
            return Ok(dividing_block(&step.global, USUAL_BLOCK.min(self.max_threads)));
        }
        let threads: usize = step.local.iter().product();
        if threads > self.max_threads {
            return Err(DeviceError::Infeasible(format!(
                "`{}` has {} registers for each thread and runs in blocks of up to {} threads, not {threads}",
                step.entry, self.registers, self.max_threads
            )));
        }
        Ok([0, 1, 2].map(|axis| step.local.get(axis).copied().unwrap_or(1)))
    }

    fn occupancy(&self, block: [usize; 3], limits: BlockLimits) -> Result<f64, DeviceError> {
        let threads = block.iter().product::<usize>().max(1) as u64;
        let shared = self.dynamic_shared as usize;
        let mut blocks = 0;
        // SAFETY: the driver writes one number.
        let asked = unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, self.function.0, threads as i32, shared)
        };
        asked.during("asking for a kernel's occupancy")?;
        Ok((blocks as u64 * threads.next_multiple_of(WARP)) as f64 / limits.threads_in_a_multiprocessor as f64)
    }
}

fn attribute(function: Handle<CUfunction>, attribute: CUfunction_attribute) -> Result<u64, DeviceError> {
    let mut value = 0;
    // SAFETY: the driver writes one number.
    unsafe { sys::cuFuncGetAttribute(&mut value, attribute, function.0) }.during("describing a kernel")?;
    Ok(value as u64)
}

/// Returns the step's shared memory, if the device has that much.
fn allow_shared_memory(
    function: Handle<CUfunction>,
    step: &StepLaunch,
    declared: u64,
    BlockLimits { shared_memory: has, .. }: BlockLimits,
) -> Result<u64, DeviceError> {
    let dynamic = step.dynamic_shared_bytes();
    let needs = declared.saturating_add(dynamic);
    if needs > has {
        return Err(DeviceError::Infeasible(format!(
            "`{}` needs {needs} bytes of shared memory, has {has}",
            step.entry
        )));
    }
    // It is never lowered, since another step may have the same function.
    let allowance = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    if dynamic > attribute(function, allowance)? {
        // SAFETY: the call takes no pointers.
        unsafe { sys::cuFuncSetAttribute(function.0, allowance, dynamic as i32) }.during("asking for shared memory")?;
    }
    Ok(needs)
}

/// A source may have a variable only in some configurations, if it takes the buffer as well.
fn symbols(module: &Module, step: &StepLaunch, passed: &[usize]) -> Result<Vec<(usize, Variable)>, DeviceError> {
    let mut symbols = Vec::new();
    for (position, argument) in step.arguments.iter().enumerate() {
        let Some(name) = &argument.symbol else { continue };
        match module.variable(name)? {
            Some(variable) => symbols.push((position, variable)),
            None if passed.contains(&position) => {}
            None => return Err(DeviceError::Signature(format!("the source has no `__constant__` variable `{name}`"))),
        }
    }
    Ok(symbols)
}

/// A texture is read with the first sampler after it, or else with the last before it.
fn handle_of(memory: &DeviceMemory, step: &StepLaunch, position: usize) -> Result<u64, DeviceError> {
    if memory.image().is_none() {
        return Ok(memory.object::<Buffer>().address);
    }
    let array = memory.object::<Array>();
    if step.arguments[position].access != Access::Read {
        return array.surface();
    }
    let (before, after) = step.arguments.split_at(position);
    let mut nearest_first = after.iter().chain(before.iter().rev());
    let sampler =
        nearest_first.find_map(|own| if let Passed::Sampler(sampler) = own.passed { Some(sampler) } else { None });
    array.texture(sampler.unwrap_or(PLAIN_SAMPLER))
}

/// The largest block of powers of two that divides `global`, so that no thread is past its end.
fn dividing_block(global: &[usize], max_threads: usize) -> [usize; 3] {
    const MAX_DEPTH: usize = 64;
    let mut block = [1; 3];
    let mut room = 1 << max_threads.ilog2();
    for ((size, threads), limit) in block.iter_mut().zip(global).zip([room, room, MAX_DEPTH]) {
        *size = room.min(limit).min(1 << threads.max(&1).trailing_zeros());
        room /= *size;
    }
    block
}

fn grid(step: &StepLaunch, block: [usize; 3]) -> Result<[u32; 3], DeviceError> {
    let refusal = |cause: String| Err(DeviceError::Infeasible(format!("`{}` has {cause}", step.entry)));
    if step.offset.iter().any(|offset| *offset > 0) {
        return refusal("an offset, which CUDA has not".to_owned());
    }
    let mut grid = [1; 3];
    for (axis, threads) in step.global.iter().enumerate() {
        let blocks = threads / block[axis];
        if !threads.is_multiple_of(block[axis]) {
            return refusal(format!("{threads} threads along an axis, which is no multiple of {}", block[axis]));
        } else if blocks as u64 > Limits::CUDA_GRID[axis] {
            return refusal(format!("{blocks} blocks along an axis that takes {}", Limits::CUDA_GRID[axis]));
        }
        grid[axis] = blocks as u32;
    }
    Ok(grid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_that_is_left_open_divides_the_grid() {
        assert_eq!(dividing_block(&[4096], 256), [256, 1, 1]);
        assert_eq!(dividing_block(&[24, 1024], 256), [8, 32, 1]);
        assert_eq!(dividing_block(&[7, 1, 4096], 200), [1, 1, 64]);
    }

    #[test]
    fn a_grid_counts_blocks_and_keeps_to_its_limits() {
        let step = |global: &[usize]| StepLaunch { global: global.to_vec(), ..StepLaunch::default() };
        assert_eq!(grid(&step(&[64, 65_535 * 2]), [32, 2, 1]), Ok([2, 65_535, 1]));
        assert!(matches!(grid(&step(&[64, 65_536]), [32, 1, 1]), Err(DeviceError::Infeasible(_))));
        assert!(matches!(grid(&step(&[65]), [32, 1, 1]), Err(DeviceError::Infeasible(_))));
    }
}
