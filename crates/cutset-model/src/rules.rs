//! The rules of OpenCL itself, which hold for every kernel without the user writing them.
//!
//! Paone et al., section III-A, keep these apart from a kernel's own constraints in the same way.

use rustc_hash::FxHashSet;

use crate::data::Scalar;
use crate::device::{Device, DeviceKind, Limits};
use crate::expr::{Binary, Shape, Term, Unary, Value, Variable};
use crate::kernel::{Argument, ConstantArgument, Kernel, Role, Step};
use crate::model::Model;
use crate::space::{Origin, Rule, Space};

const AXES: [&str; 3] = ["x", "y", "z"];

impl Model {
    /// The kernel's own constraints on `device`, followed by OpenCL's rules.
    pub fn space(&self, kernel: &Kernel, device: &Device) -> Space {
        let mut rules = Rules {
            kernel,
            limits: &device.hardware.limits,
            found: kernel.constraints.clone(),
            known: kernel.constraints.iter().map(|rule| rule.term.clone()).collect(),
        };
        // Other tools count a T1 file by its conditions alone.
        if !(self.is_t1 && device.hardware.kind == DeviceKind::None) {
            for step in &kernel.steps {
                rules.of_step(step);
            }
            rules.of_buffers();
            rules.of_constant_memory(device.hardware.kind);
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
    fn of_step(&mut self, step: &Step) {
        let of = if self.kernel.steps.len() > 1 { format!(" of `{}`", step.entry) } else { String::new() };
        for (axis, local) in AXES.iter().zip(&step.local) {
            self.require_count(format!("local size in {axis}{of}"), local);
        }
        for ((axis, local), limit) in AXES.iter().zip(&step.local).zip(self.limits.max_work_item_sizes) {
            self.limit(format!("work-group size in {axis}{of}"), local.clone(), limit, "work-items");
        }
        let group = Term::fold(Binary::Multiply, step.local.iter().cloned(), Value::Int(1));
        self.limit(format!("work-group size{of}"), group, self.limits.max_work_group_size, "work-items");
        for (axis, global) in AXES.iter().zip(&step.global) {
            self.require_count(format!("global size in {axis}{of}"), global);
        }
        for ((axis, global), local) in AXES.iter().zip(&step.global).zip(&step.local).filter(|_| !step.is_rounded) {
            let term = global.clone().binary(Binary::Modulo, local.clone()).binary(Binary::Equal, Term::constant(0));
            self.add(format!("local size divides global size in {axis}{of}"), term, Origin::Divisibility);
        }
        let arguments = step.arguments.iter().map(|at| &self.kernel.arguments[*at]);
        let dynamic = arguments.filter(|argument| matches!(argument.role, Role::Local(_))).filter_map(bytes);
        let total = Term::fold(Binary::Add, step.local_memory.iter().cloned().chain(dynamic), Value::Int(0));
        self.limit(format!("local memory{of}"), total, self.limits.local_memory, "bytes");
    }

    fn of_buffers(&mut self) {
        let kernel = self.kernel;
        self.require_count("number of iterations".into(), &kernel.iterations);
        let mut in_global_memory = Vec::new();
        for (at, argument) in kernel.arguments.iter().enumerate() {
            if let Role::Local(elements) | Role::Scratch { elements, .. } = &argument.role {
                self.require_count(format!("size of `{}`", argument.name), elements);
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
            self.add("the device supports f64".into(), Term::constant(Value::Bool(self.limits.fp64)), Origin::Launch);
        }
    }

    /// OpenCL's limit is for each `__constant` argument, not for their sum.
    fn of_constant_memory(&mut self, kind: DeviceKind) {
        let Some(source) = self.kernel.source_of(kind) else { return };
        for ConstantArgument { position, when } in &source.in_constant_memory {
            let argument = &self.kernel.arguments[*position];
            let Some(size) = bytes(argument) else { continue };
            let need = when.clone().select(size, Term::constant(0));
            self.limit(format!("constant memory for `{}`", argument.name), need, self.limits.constant_memory, "bytes");
        }
    }

    /// A global size of zero launches without error, and would win any tuning.
    fn require_count(&mut self, what: String, term: &Term) {
        let positive = term.clone().binary(Binary::Greater, Term::constant(0));
        self.add(format!("{what} is positive"), positive, Origin::Launch);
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

fn bytes(argument: &Argument) -> Option<Term> {
    let elements = match &argument.role {
        Role::Scalar(_) => return None,
        Role::Local(elements) | Role::Scratch { elements, .. } => elements.clone(),
        Role::Buffer { .. } => Term::constant(argument.as_buffer()?.layout.elements()),
    };
    Some(elements.binary(Binary::Multiply, Term::constant(argument.element.bytes() as u64)))
}
