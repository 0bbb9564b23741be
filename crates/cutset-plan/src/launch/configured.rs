//! Makes a [`Launch`] of a kernel, a value for each of its parameters, and a device.

use cutset_model::data::Type;
use cutset_model::device::Device;
use cutset_model::expr::{Shape, Stored, Term, Value, Variable};
use cutset_model::kernel::{Access, Argument, Derived, Kernel, KernelSource, Language, MAX_LAUNCHES, Role, Step};
use cutset_model::model::{Model, Task};

use super::slots::Slots;
use super::{Bound, Call, Launch, LaunchArgument, Moment, Passed, Program, Reading, StepLaunch, VaryingSizes};

impl Launch {
    /// `kernel` is the task's own or its reference, and `values` are those of its parameters.
    pub fn new(model: &Model, task: &Task, kernel: &Kernel, values: &[Value], device: &Device) -> Result<Self, String> {
        let source = kernel.source_of(&device.hardware).ok_or("the kernel has no source for this device")?;
        let configured = Configured { kernel, source, values, device };
        let steps = kernel.steps_in(source);

        let mut slots = Slots::new(model, task, device);
        let passed = kernel.arguments.iter().map(|argument| configured.pass(argument, &mut slots));
        let arguments: Vec<_> = passed.collect::<Result<_, _>>()?;
        for swapped in &kernel.swaps {
            slots.add_swap(&arguments[swapped.read], &arguments[swapped.written]);
        }
        for number in kernel.stored() {
            let reading = configured.reading(number, &arguments, &mut slots)?;
            slots.launch.readings.push(reading);
        }

        let mut launch = slots.launch;
        for step in steps.iter() {
            configured.add_step(&mut launch, step, &arguments)?;
        }
        for step in launch.steps.iter().filter(|_| source.language != Language::OpenCl) {
            launch.programs[step.program].calls.push(Call::of(step));
        }
        let iterations = configured.count(&kernel.iterations, "`iterations`")?;
        if iterations.saturating_mul(steps.len() as u64) > MAX_LAUNCHES {
            return Err(format!("{iterations} iterations are past the limit of {MAX_LAUNCHES} launches for one task"));
        }
        Ok(Self { iterations, ..launch })
    }

    /// One call of a function that the host program supplies. It gets every port as plain bytes, and then the frame.
    pub fn supplied(model: &Model, task: &Task, device: &Device) -> Result<Self, String> {
        let mut slots = Slots::new(model, task, device);
        let mut arguments = Vec::new();
        for port in &task.ports {
            let passed = Passed::Slot(slots.use_port(&port.argument, None)?);
            let access = if port.to.is_some() { Access::ReadWrite } else { Access::Read };
            arguments.push(LaunchArgument { access, ..LaunchArgument::new(&port.argument, Type::BYTE, passed) });
        }
        let frame = Passed::Varying(vec![Term::variable(Variable::Frame)]);
        arguments.push(LaunchArgument::new("frame", Type::COUNT, frame));
        let step = StepLaunch { entry: task.name.clone(), arguments, ..StepLaunch::default() };
        Ok(Self { programs: vec![Program::default()], steps: vec![step], iterations: 1, ..slots.launch })
    }
}

/// A kernel with a value for each parameter, on a device.
struct Configured<'a> {
    kernel: &'a Kernel,
    source: &'a KernelSource,
    values: &'a [Value],
    device: &'a Device,
}

impl Configured<'_> {
    fn pass(&self, argument: &Argument, slots: &mut Slots) -> Result<LaunchArgument, String> {
        let Argument { name, element, role, .. } = argument;
        // A native function has an image's pixels as an array.
        let image = argument.image.filter(|_| !self.source.language.is_native());
        let passed = match role {
            Role::Local(_) if self.source.language.is_native() => Passed::Null,
            Role::Local(elements) => Passed::LocalBytes(self.bytes(argument, elements)? as usize),
            Role::Scalar(lanes) => self.scalar(argument, lanes)?,
            Role::Scratch { elements, fill } => {
                let slot = slots.add_private(name, self.bytes(argument, elements)?, image);
                slots.fill(slot, element, *fill)?;
                Passed::Slot(slot)
            }
            Role::Buffer { .. } => Passed::Slot(slots.use_port(name, image)?),
            Role::Sampler(sampler) => Passed::Sampler(*sampler),
            Role::Null => Passed::Null,
        };
        let access = if let Role::Buffer { access, .. } = role { *access } else { Access::ReadWrite };
        let symbol = argument.symbol.clone().filter(|_| self.source.language.is_cuda());
        Ok(LaunchArgument { name: name.clone(), element: element.clone(), passed, access, image, symbol })
    }

    fn scalar(&self, argument: &Argument, lanes: &[Term]) -> Result<Passed, String> {
        let lanes: Vec<_> = lanes.iter().map(|lane| self.settle(lane)).collect();
        if lanes.iter().any(|lane| !lane.stored().is_empty()) {
            return Ok(Passed::Varying(lanes));
        }
        // A varying scalar is encoded once too, so that a mistake in it shows before anything runs.
        let mut bytes = Vec::new();
        let encoded = Moment::default().encode(&argument.element, &lanes, &mut bytes);
        encoded.map_err(|cause| format!("argument `{}`: {cause}", argument.name))?;
        let is_fixed = lanes.iter().all(|lane| matches!(lane.shape(), Shape::Constant(_)));
        Ok(if is_fixed { Passed::Bytes(bytes) } else { Passed::Varying(lanes) })
    }

    fn reading(&self, number: Stored, arguments: &[LaunchArgument], slots: &mut Slots) -> Result<Reading, String> {
        let name = number.buffer;
        let bound = self.bound(number);
        let Some(own) = self.kernel.memory_named(name) else {
            let layout = slots.buffer(name).kernel_layout();
            let (scalar, offset) = layout.element.place_of(number, layout.elements())?;
            return Ok(Reading {
                number,
                slot: slots.use_port(name, None)?,
                offset,
                scalar,
                is_rewritten: false,
                bound,
            });
        };
        let passed = arguments.iter().find(|argument| argument.name == name).map(|argument| &argument.passed);
        let Some(&Passed::Slot(slot)) = passed else { unreachable!("a buffer is passed as a slot") };
        let (scalar, offset) = own.element.place_of(number, self.elements(own).unwrap_or(0))?;
        let is_scratch = matches!(own.role, Role::Scratch { .. });
        let is_rewritten = is_scratch || slots.is_written(name) || !self.kernel.swaps.is_empty();
        Ok(Reading { number, slot, offset, scalar, is_rewritten, bound })
    }

    /// The `max` of a scalar that reads the number. Without one, a size may count no more than the largest buffer has.
    fn bound(&self, number: Stored) -> Option<Bound> {
        let reads_it = |term: &Term| term.stored().contains(&number);
        for argument in &self.kernel.arguments {
            if let (Role::Scalar(lanes), Some(max)) = (&argument.role, argument.max)
                && lanes.iter().any(reads_it)
            {
                return Some(Bound { max, origin: format!("the `max` of `{}`", argument.name) });
            }
        }
        self.kernel.steps.iter().flat_map(Step::sizes).find(|size| reads_it(size))?;
        let sizes = self.kernel.arguments.iter().filter_map(|argument| Some((self.elements(argument)?, argument)));
        let (elements, largest) = sizes.rev().max_by_key(|(elements, _)| *elements)?;
        Some(Bound { max: elements.into(), origin: format!("the shape of `{}`", largest.name) })
    }

    /// `None` unless it is a buffer or scratch.
    fn elements(&self, argument: &Argument) -> Option<u64> {
        match &argument.role {
            Role::Buffer { shape, .. } => Some(shape.iter().product()),
            Role::Scratch { elements, .. } => self.count(elements, "a size").ok(),
            _ => None,
        }
    }

    fn add_step(&self, launch: &mut Launch, step: &Step, arguments: &[LaunchArgument]) -> Result<(), String> {
        let program = self.program(step)?;
        let known = launch.programs.iter().position(|known| known.macros == program.macros);
        let stated = step.local_memory.as_ref().and_then(|term| self.value(term, "`local_memory`").ok()?.as_float());
        let mut own = StepLaunch {
            program: known.unwrap_or(launch.programs.len()),
            entry: step.entry.clone(),
            local_memory: stated.map_or(0, |bytes| bytes.ceil() as u64),
            shared: self.shared(step)?,
            arguments: step.arguments.iter().map(|at| arguments[*at].clone()).collect(),
            ..self.sized(step, &launch.readings)?
        };
        let scalars = own.arguments.iter().flat_map(|argument| match &argument.passed {
            Passed::Varying(lanes) => &lanes[..],
            _ => &[],
        });
        let needed: Vec<_> = scalars.chain(step.sizes()).flat_map(Term::stored).collect();
        own.readings = (0..launch.readings.len()).filter(|at| needed.contains(&launch.readings[*at].number)).collect();
        launch.programs.extend(known.is_none().then_some(program));
        launch.steps.push(own);
        Ok(())
    }

    fn shared(&self, step: &Step) -> Result<u64, String> {
        let Some(term) = step.shared.as_ref().filter(|_| self.source.language.is_cuda()) else { return Ok(0) };
        let value = self.value(term, "`shared`")?;
        let bytes = value.as_whole().and_then(|bytes| u64::try_from(bytes).ok());
        bytes.ok_or_else(|| format!("`shared` is {value}, which is not a number of bytes"))
    }

    fn program(&self, step: &Step) -> Result<Program, String> {
        let kernel = self.kernel;
        let mut macros = Vec::new();
        for (parameter, value) in kernel.parameters.iter().zip(self.values) {
            macros.push((parameter.name.clone(), kernel.macro_body(&parameter.name, *value)));
        }
        let is_replaced = |shared: &&Derived| step.derived.iter().any(|own| own.name == shared.name);
        for Derived { name, term } in kernel.derived.iter().filter(|shared| !is_replaced(shared)).chain(&step.derived) {
            let value = self.value(term, &format!("`{name}`"))?;
            macros.push((name.clone(), kernel.macro_body(name, value)));
        }
        let steps = kernel.steps_in(self.source);
        let of_templates: String = steps.iter().filter_map(|step| Some(step.entry.split_once('<')?.1)).collect();
        Ok(Program::new(macros, self.source, &of_templates))
    }

    /// A step that has only its sizes.
    fn sized(&self, step: &Step, readings: &[Reading]) -> Result<StepLaunch, String> {
        let settled = |terms: &[Term]| terms.iter().map(|term| self.settle(term)).collect();
        let is_zero = |size: &Term| self.value(size, "").ok().and_then(Value::as_whole) == Some(0);
        let local = if step.has_auto_local && step.local.iter().all(is_zero) { &[] } else { &step.local[..] };
        let mut sized = StepLaunch {
            global: vec![0; step.global.len()],
            local: vec![0; local.len()],
            offset: vec![0; step.offset.len()],
            varying: Some(VaryingSizes {
                global: settled(&step.global),
                local: settled(local),
                offset: settled(&step.offset),
            }),
            ..StepLaunch::default()
        };
        let bounds: Vec<_> = readings.iter().map(|reading| Some(reading.bound.as_ref()?.max)).collect();
        let first = Moment { readings, values: &bounds, ..Moment::default() }.resize(&mut sized);
        if step.has_varying_sizes() {
            // The launch may never meet the bounds, so only it can tell of a wrong size.
            return Ok(sized);
        }
        first?;
        if sized.global.contains(&0) {
            return Err("a global size is 0, which is not a positive whole number".to_owned());
        }
        Ok(StepLaunch { varying: None, ..sized })
    }

    fn bytes(&self, argument: &Argument, elements: &Term) -> Result<u64, String> {
        let elements = self.count(elements, &format!("the size of `{}`", argument.name))?;
        Ok(elements.saturating_mul(argument.element.bytes() as u64))
    }

    /// `what` names the term in an error.
    fn count(&self, term: &Term, what: &str) -> Result<u64, String> {
        let value = self.value(term, what)?;
        let whole = value.as_whole().and_then(|int| u64::try_from(int).ok()).filter(|int| *int > 0);
        whole.ok_or_else(|| format!("{what} is {value}, which is not a positive whole number"))
    }

    fn value(&self, term: &Term, what: &str) -> Result<Value, String> {
        self.settle(term).evaluate(&|_| None).map_err(|fault| format!("{fault} in {what}"))
    }

    /// Puts in the device's properties and the parameters' values. What a [`Moment`] knows stays open.
    fn settle(&self, term: &Term) -> Term {
        self.device.specialise(term).substitute(&|variable| match variable {
            Variable::Parameter(at) => Some(self.values[at]),
            _ => None,
        })
    }
}
