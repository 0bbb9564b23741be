//! The rules of OpenCL and CUDA themselves, which hold for every kernel without the user writing them.
//!
//! Paone et al., section III-A, keep these apart from a kernel's own constraints in the same way.

use std::borrow::Cow;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::data::Scalar;
use crate::device::{Api, Device, DeviceKind, Hardware, Limits};
use crate::expr::{Binary, Shape, Term, Unary, Value, Variable};
use crate::image::Image;
use crate::kernel::{Access, Argument, ConstantArgument, Kernel, KernelSource, Role, Step};
use crate::model::Model;
use crate::space::{Origin, Rule, Space};

const AXES: [&str; 3] = ["x", "y", "z"];
const SIDES: [&str; 3] = ["width", "height", "depth"];
const ITERATIONS_AT_EACH_END: u64 = 32;

/// The smallest that a count may be.
#[derive(Clone, Copy)]
enum Least {
    Zero,
    One,
}

impl Model {
    /// The kernel's own constraints on `device`, followed by the rules of its API.
    pub fn space(&self, kernel: &Kernel, device: &Device) -> Space {
        let mut rules = Rules {
            kernel,
            limits: &device.hardware.limits,
            found: kernel.constraints.clone(),
            known: kernel.constraints.iter().map(|rule| rule.term.clone()).collect(),
        };
        // Other tools count a T1 file by its conditions alone.
        if !(self.is_t1 && device.hardware.kind == DeviceKind::None) {
            rules.of_kernel(&device.hardware);
        }
        let rules = rules.found.into_iter().map(|rule| Rule { term: device.specialise(&rule.term), ..rule });
        let matters = |rule: &Rule| rule.location().is_some() || !rule.term.as_constant().is_some_and(Value::is_true);
        Space { parameters: kernel.parameters.clone(), rules: rules.filter(matters).collect() }
    }
}

impl Device {
    /// `term` with this device's attributes filled in.
    pub fn specialise(&self, term: &Term) -> Term {
        term.substitute(&|variable| {
            if let Variable::Device(name) = variable { Some(self.attribute(name)) } else { None }
        })
    }
}

struct Rules<'a> {
    kernel: &'a Kernel,
    limits: &'a Limits,
    found: Vec<Rule>,
    /// The terms of those rules, since several steps often give the same one.
    known: FxHashSet<Term>,
}

impl Rules<'_> {
    fn of_kernel(&mut self, hardware: &Hardware) {
        let kernel = self.kernel;
        let source = kernel.source_of(hardware);
        let is_imaginary = hardware.kind == DeviceKind::None;
        if source.is_none() && !kernel.sources.is_empty() && !is_imaginary {
            return self.require("the kernel has a source for this kind of device".into(), false);
        }
        let Some(api) = source.map_or(Some(hardware.api), |source| source.language.api()) else {
            self.require("a native function runs on a CPU".into(), hardware.kind == DeviceKind::Cpu || is_imaginary);
            return self.of_buffers(false);
        };
        let has_the_api = is_imaginary || (hardware.api == api && !hardware.is_host());
        self.require(format!("the device runs {api} kernels"), has_the_api);
        for step in source.map_or(Cow::from(&kernel.steps), |source| kernel.steps_in(source)).iter() {
            self.of_step(step, api);
        }
        self.of_buffers(true);
        self.of_images();
        match (api, source) {
            (Api::Cuda, _) => self.of_symbols(),
            (Api::OpenCl, Some(source)) => self.of_constant_memory(source),
            (Api::OpenCl, None) => {}
        }
    }

    fn of_step(&mut self, step: &Step, api: Api) {
        let of = if self.kernel.steps.len() > 1 { format!(" of `{}`", step.entry) } else { String::new() };
        if step.has_varying_sizes() {
            self.of_varying_sizes(step, &of);
        } else {
            self.of_sizes(step, &of, Least::One);
        }
        let arguments = step.arguments.iter().map(|at| &self.kernel.arguments[*at]);
        let dynamic = arguments.filter(|argument| matches!(argument.role, Role::Local(_))).filter_map(bytes);
        let stated = step.local_memory.iter().chain(step.shared.iter().filter(|_| api == Api::Cuda));
        let total = Term::fold(Binary::Add, stated.cloned().chain(dynamic), Value::Int(0));
        let memory = if api == Api::Cuda { "shared memory" } else { "local memory" };
        self.limit(format!("{memory}{of}"), total, self.limits.local_memory, "bytes");
        if api == Api::Cuda {
            self.of_a_cuda_launch(step, &of);
        }
    }

    fn of_a_cuda_launch(&mut self, step: &Step, of: &str) {
        if let Some(declared) = &step.local_memory {
            self.limit(format!("static shared memory{of}"), declared.clone(), Limits::CUDA_STATIC_SHARED, "bytes");
        }
        if let Some(dynamic) = &step.shared {
            self.require_count(format!("dynamic shared memory{of}"), dynamic, Least::Zero);
        }
        // A size that varies is left to the launch.
        if step.has_varying_sizes() {
            return;
        }
        for (axis, offset) in AXES.iter().zip(&step.offset) {
            let term = offset.clone().binary(Binary::Equal, Term::constant(0));
            self.add(format!("offset in {axis}{of} is 0, since CUDA has none"), term, Origin::Launch);
        }
        let sizes = step.global.iter().zip(step.divisors()).filter(|_| !step.has_auto_local);
        for ((axis, (global, local)), limit) in AXES.iter().zip(sizes).zip(Limits::CUDA_GRID) {
            let blocks = global.clone().binary(Binary::FloorDivide, local);
            self.limit(format!("grid size in {axis}{of}"), blocks, limit, "blocks");
        }
    }

    /// CUDA's limit is for all `__constant__` variables together.
    fn of_symbols(&mut self) {
        let symbols = self.kernel.arguments.iter().filter(|argument| argument.symbol.is_some());
        let total = Term::fold(Binary::Add, symbols.filter_map(bytes), Value::Int(0));
        self.limit("constant memory".into(), total, self.limits.constant_memory, "bytes");
    }

    fn of_sizes(&mut self, step: &Step, of: &str, least_global: Least) {
        let least_local = if step.has_auto_local { Least::Zero } else { Least::One };
        for (axis, local) in AXES.iter().zip(&step.local) {
            self.require_count(format!("local size in {axis}{of}"), local, least_local);
        }
        let is_zero = |size: &Term| size.clone().binary(Binary::Equal, Term::constant(0));
        for (axis, local) in AXES.iter().zip(&step.local).skip(1).filter(|_| step.has_auto_local) {
            let term = is_zero(local).binary(Binary::Equal, is_zero(&step.local[0]));
            self.add(
                format!("the driver chooses the local size in both x and {axis}{of}, or in neither"),
                term,
                Origin::Launch,
            );
        }
        for ((axis, local), limit) in AXES.iter().zip(&step.local).zip(self.limits.max_work_item_sizes) {
            self.limit(format!("work-group size in {axis}{of}"), local.clone(), limit, "work-items");
        }
        let group = Term::fold(Binary::Multiply, step.local.iter().cloned(), Value::Int(1));
        self.limit(format!("work-group size{of}"), group, self.limits.max_work_group_size, "work-items");
        for (axis, global) in AXES.iter().zip(&step.global) {
            self.require_count(format!("global size in {axis}{of}"), global, least_global);
        }
        for (axis, offset) in AXES.iter().zip(&step.offset) {
            self.require_count(format!("offset in {axis}{of}"), offset, Least::Zero);
        }
        for ((axis, global), local) in AXES.iter().zip(&step.global).zip(step.divisors()).filter(|_| !step.is_rounded) {
            let term = global.clone().binary(Binary::Modulo, local).binary(Binary::Equal, Term::constant(0));
            self.add(format!("local size divides global size in {axis}{of}"), term, Origin::Divisibility);
        }
    }

    /// Each rule must hold in every iteration. One that reads a buffer is left to the launch.
    fn of_varying_sizes(&mut self, step: &Step, of: &str) {
        let mut merged: IndexMap<String, Rule> = IndexMap::new();
        for iteration in checked_iterations(&self.kernel.iterations) {
            let is_past_the_end = self.kernel.iterations.clone().binary(Binary::LessEqual, Term::constant(iteration));
            let mut in_one = Rules { found: Vec::new(), known: self.known.clone(), ..*self };
            in_one.of_sizes(&in_iteration(step, iteration), of, Least::Zero);
            for rule in in_one.found.into_iter().filter(|rule| rule.term.stored().is_empty()) {
                let term = is_past_the_end.clone().binary(Binary::Or, rule.term.clone());
                let all = merged.entry(rule.text.clone()).or_insert(Rule { term: term.clone(), ..rule });
                if !all.term.conjuncts().contains(&&term) && !term.as_constant().is_some_and(Value::is_true) {
                    all.term = all.term.clone().binary(Binary::And, term);
                }
            }
        }
        for Rule { text, term, origin } in merged.into_values() {
            self.add(text, term, origin);
        }
    }

    fn of_images(&mut self) {
        let Some(limits) = &self.limits.images else { return };
        for argument in &self.kernel.arguments {
            let Some(Image { format, extents }) = argument.image else { continue };
            let name = &argument.name;
            self.require(format!("the device has {format} images, for `{name}`"), limits.formats.contains(&format));
            if limits.formats.is_empty() {
                continue;
            }
            for ((side, extent), largest) in SIDES.iter().zip(extents).zip(limits.largest(format.dimensions)) {
                self.limit(format!("{side} of image `{name}`"), Term::constant(extent), *largest, "pixels");
            }
            let access = argument.as_buffer().map(|buffer| buffer.access);
            if format.dimensions == 3 && access != Some(Access::Read) {
                self.require(format!("the device writes to 3D images, for `{name}`"), limits.writes_3d);
            }
            // A `write_only` image is updated too if only a part of it is written, or if another step reads it.
            let has_the_qualifier = || self.kernel.sources.iter().any(|source| source.text.contains("read_write"));
            if access == Some(Access::ReadWrite) && self.kernel.steps.len() == 1 && has_the_qualifier() {
                self.require(format!("the device has `read_write` images, for `{name}`"), limits.updates);
            }
        }
    }

    fn of_buffers(&mut self, needs_a_driver: bool) {
        let kernel = self.kernel;
        self.require_count("number of iterations".into(), &kernel.iterations, Least::One);
        let mut in_global_memory = Vec::new();
        for (at, argument) in kernel.arguments.iter().enumerate() {
            if let Role::Local(elements) | Role::Scratch { elements, .. } = &argument.role {
                self.require_count(format!("size of `{}`", argument.name), elements, Least::One);
            }
            if let Some(size) = bytes(argument).filter(|_| !matches!(argument.role, Role::Local(_))) {
                let what = format!("size of buffer `{}`", argument.name);
                self.limit(what, size.clone(), self.limits.max_buffer_size, "bytes");
                let copies = 1 + kernel.swaps.iter().filter(|swap| swap.written == at).count();
                in_global_memory.extend(std::iter::repeat_n(size, copies));
            }
        }
        let total = Term::fold(Binary::Add, in_global_memory, Value::Int(0));
        self.limit("global memory".into(), total, self.limits.global_memory, "bytes");
        if kernel.arguments.iter().any(|argument| argument.element.scalars().contains(&Scalar::F64)) {
            self.require("the device supports f64".into(), self.limits.fp64 || !needs_a_driver);
        }
    }

    /// OpenCL's limit is for each `__constant` argument, not for their sum.
    fn of_constant_memory(&mut self, source: &KernelSource) {
        for ConstantArgument { position, when } in &source.in_constant_memory {
            let argument = &self.kernel.arguments[*position];
            let Some(size) = bytes(argument) else { continue };
            let need = when.clone().select(size, Term::constant(0));
            self.limit(format!("constant memory for `{}`", argument.name), need, self.limits.constant_memory, "bytes");
        }
    }

    fn require(&mut self, text: String, holds: bool) {
        self.add(text, Term::constant(Value::Bool(holds)), Origin::Launch);
    }

    /// A global size of zero launches without error, and would win any tuning.
    fn require_count(&mut self, what: String, term: &Term, least: Least) {
        let (comparison, words) = match least {
            Least::One => (Binary::Greater, "is positive"),
            Least::Zero => (Binary::GreaterEqual, "is not negative"),
        };
        self.add(format!("{what} {words}"), term.clone().binary(comparison, Term::constant(0)), Origin::Launch);
        let is_float = |value: &Value| matches!(value, Value::Float(_));
        let may_be_fractional = term.any(&|shape| match shape {
            Shape::Constant(value) => value.as_ref().is_ok_and(is_float),
            Shape::Variable(Variable::Parameter(at)) => self.kernel.parameters[*at].values.iter().any(is_float),
            Shape::Binary(Binary::Divide | Binary::Power, ..) | Shape::Unary(Unary::Sqrt | Unary::Log2, _) => true,
            _ => false,
        });
        if may_be_fractional {
            let whole = term.clone().binary(Binary::Equal, term.clone().unary(Unary::Floor));
            self.add(format!("{what} is a whole number"), whole, Origin::Launch);
        }
    }

    fn limit(&mut self, what: String, need: Term, limit: u64, unit: &'static str) {
        if limit == Limits::UNLIMITED {
            return;
        }
        // A need that no parameter changes folds to `false`, so its figure goes into the text.
        let fixed = need.as_constant().map_or(String::new(), |need| format!(" ({need} {unit})"));
        let term = need.binary(Binary::LessEqual, Term::constant(limit));
        self.add(format!("{what}{fixed} is at most {limit} {unit}"), term, Origin::Limit(unit));
    }

    fn add(&mut self, text: String, term: Term, origin: Origin) {
        if term.as_constant().is_some() || self.known.insert(term.clone()) {
            self.found.push(Rule { text, term, origin });
        }
    }
}

/// The iterations that pruning looks at. A size that is wrong in another one fails its trial.
fn checked_iterations(iterations: &Term) -> impl Iterator<Item = u64> + use<> {
    let known = iterations.as_constant().and_then(Value::as_whole).and_then(|count| u64::try_from(count).ok());
    let count = known.unwrap_or(2 * ITERATIONS_AT_EACH_END).max(1);
    let first = 0..count.min(ITERATIONS_AT_EACH_END);
    let last = count.saturating_sub(ITERATIONS_AT_EACH_END).max(first.end)..count;
    first.chain(last)
}

fn in_iteration(step: &Step, iteration: u64) -> Step {
    let lookup = |variable| (variable == Variable::Iteration).then_some(iteration.into());
    let settled = |terms: &[Term]| terms.iter().map(|term| term.substitute(&lookup)).collect();
    Step { global: settled(&step.global), local: settled(&step.local), offset: settled(&step.offset), ..step.clone() }
}

fn bytes(argument: &Argument) -> Option<Term> {
    let elements = match &argument.role {
        Role::Scalar(_) | Role::Sampler(_) | Role::Null => return None,
        Role::Local(elements) | Role::Scratch { elements, .. } => elements.clone(),
        Role::Buffer { .. } => Term::constant(argument.as_buffer()?.layout.elements()),
    };
    Some(elements.binary(Binary::Multiply, Term::constant(argument.element.bytes() as u64)))
}
