//! How each part of a model is spelled in a key. The names here are frozen, whatever the types come to be called.
//!
//! Every pattern names all fields and variants, so that a new one does not compile until it has been given its place.

use cutset_model::data::{Compare, Element, Field, Scalar, Struct, Tolerance, Type};
use cutset_model::device::{Attribute, DeviceKind};
use cutset_model::expr::{Binary, Fault, Shape, Stored, Term, Unary, Value, Variable};
use cutset_model::image::{Image, ImageFormat, Sampler};
use cutset_model::kernel::{Access, Argument, Derived, Role, Step, Toolchain};
use cutset_model::space::Settings;
use cutset_plan::launch::{LaunchArgument, Passed, Reading, SlotCopy, StepLaunch, Swap, VaryingSizes};
use serde_json::{Map, Value as Json, json};

use crate::reference::Reference;

/// One buffer argument in one input set, as a content key has it.
pub struct PortOutline {
    pub element: Type,
    pub is_read: bool,
    pub is_written: bool,
    /// The most that any one number may differ by, leaving out `each`. `None` if the port is not verified.
    pub widest_difference: Option<f64>,
    /// The tolerance's `each`.
    pub each: f64,
    pub compare: Compare,
}

pub(super) fn argument(Argument { name, element: own, role, image: as_image, max, symbol }: &Argument) -> Json {
    let role = match role {
        Role::Scalar(lanes) => json!({ "Scalar": list(lanes, term) }),
        Role::Local(elements) => json!({ "Local": term(elements) }),
        Role::Scratch { elements, fill } => {
            json!({ "Scratch": { "elements": term(elements), "fill": fill.map(value) } })
        }
        Role::Buffer { access: how, shape } => json!({ "Buffer": { "access": access(*how), "shape": shape } }),
        Role::Sampler(own) => sampler(*own),
        Role::Null => json!("Null"),
    };
    let written = json!({ "name": name, "element": element(own), "role": role });
    with_extras(
        written,
        [("image", as_image.map(image)), ("max", max.map(value)), ("symbol", symbol.as_ref().map(|name| json!(name)))],
    )
}

/// `written`, with those of the later additions to the format that are in use.
pub(super) fn with_extras<const COUNT: usize>(written: Json, extras: [(&str, Option<Json>); COUNT]) -> Json {
    let used: Map<_, _> = extras.into_iter().filter_map(|(name, extra)| Some((name.to_owned(), extra?))).collect();
    if used.is_empty() { written } else { json!([written, used]) }
}

pub(super) fn list_if_any<T>(items: &[T], write: impl FnMut(&T) -> Json) -> Option<Json> {
    (!items.is_empty()).then(|| list(items, write))
}

pub(super) fn image(Image { format: ImageFormat { dimensions, order, channel }, extents }: Image) -> Json {
    json!([dimensions, order.code(), channel.code(), extents])
}

fn sampler(Sampler { normalized, addressing, filter }: Sampler) -> Json {
    json!({ "Sampler": [normalized, addressing.code(), filter.code()] })
}

/// Its folders are left out, so that a model can be moved.
pub(super) fn toolchain(Toolchain { is_cpp, compiler, libraries, folder: _, include_folders: _ }: &Toolchain) -> Json {
    json!([is_cpp, compiler, libraries])
}

pub(super) fn derived(Derived { name, term: own }: &Derived) -> Json {
    json!([name, term(own)])
}

pub(super) fn slot_copy(SlotCopy { from, to }: &SlotCopy) -> Json {
    json!([from, to])
}

pub(super) fn reading(Reading { number, slot, offset, scalar, is_rewritten: _, bound }: &Reading) -> Json {
    let scalar = plain_element(Element { scalar: *scalar, lanes: 1 });
    json!([variable(Variable::Stored(*number)), slot, offset, scalar, bound.as_ref().map(|bound| value(bound.max))])
}

pub(super) fn step(step: &Step) -> Json {
    let Step {
        entry,
        global,
        local,
        offset,
        derived: own,
        is_rounded,
        has_auto_local,
        local_memory,
        shared,
        arguments,
    } = step;
    let written = json!({
        "entry": entry,
        "global": list(global, term),
        "local": list(local, term),
        "is_rounded": is_rounded,
        "local_memory": local_memory.as_ref().map(term),
        "arguments": arguments,
    });
    let extras = [
        ("offset", list_if_any(offset, term)),
        ("derived", list_if_any(own, derived)),
        ("auto_local", has_auto_local.then_some(Json::Bool(true))),
        ("shared", shared.as_ref().map(term)),
    ];
    with_extras(written, extras)
}

pub(super) fn step_launch(step: &StepLaunch) -> Json {
    let StepLaunch { program, entry, global, local, offset, varying, local_memory: _, shared, arguments, readings: _ } =
        step;
    let sizes = |VaryingSizes { global, local, offset }: &VaryingSizes| {
        json!([list(global, term), list(local, term), list(offset, term)])
    };
    let extras = [
        ("program", (*program > 0).then(|| json!(program))),
        ("offset", list_if_any(offset, |size| json!(size))),
        ("varying", varying.as_ref().map(sizes)),
        ("shared", (*shared > 0).then(|| json!(shared))),
    ];
    with_extras(json!([entry, global, local, list(arguments, launch_argument)]), extras)
}

fn launch_argument(
    LaunchArgument { name: _, element: own, passed, access: _, image: as_image, symbol }: &LaunchArgument,
) -> Json {
    let passed = match passed {
        Passed::Slot(slot) => json!({ "Slot": slot }),
        Passed::LocalBytes(bytes) => json!({ "LocalBytes": bytes }),
        Passed::Bytes(bytes) => json!({ "Bytes": bytes }),
        Passed::Varying(lanes) => json!({ "Varying": list(lanes, term) }),
        Passed::Sampler(own) => sampler(*own),
        Passed::Null => json!("Null"),
    };
    with_extras(
        json!([element(own), passed]),
        [("image", as_image.map(image)), ("symbol", symbol.as_ref().map(|name| json!(name)))],
    )
}

pub(super) fn swap(Swap { read, written, spare }: &Swap) -> Json {
    json!({ "read": read, "written": written, "spare": spare })
}

/// The default is spelled as the `rel` that bounds it. A trial's `rule` tells the two apart.
pub(super) fn tolerance(Tolerance { rel, abs, each, rounding }: Tolerance) -> Json {
    let mut written = json!({ "rel": rel + rounding, "abs": abs });
    if each > 0.0 {
        written["each"] = json!(each);
    }
    written
}

pub(super) fn port(
    PortOutline { element: own, is_read, is_written, widest_difference, each, compare: how }: &PortOutline,
) -> Json {
    let mut written = vec![element(own), json!(is_read), json!(is_written), json!(widest_difference)];
    if *each > 0.0 {
        written.push(json!(each));
    }
    written.extend(compare(*how));
    Json::Array(written)
}

/// The default is left out.
pub(super) fn compare(compare: Compare) -> Option<Json> {
    match compare {
        Compare::Each => None,
        Compare::Sorted => Some(json!("sorted")),
        Compare::Sum => Some(json!("sum")),
    }
}

pub(super) fn reference(reference: &Reference) -> Json {
    let settings = |config: &Settings| -> Json { config.iter().map(|(name, own)| (name, value(*own))).collect() };
    match reference {
        Reference::Expected => json!({ "kind": "expected" }),
        Reference::Kernel { name, config } => json!({ "kind": "kernel", "name": name, "config": settings(config) }),
        Reference::Baseline { config } => json!({ "kind": "baseline", "config": settings(config) }),
        Reference::FirstToRun { config } => json!({ "kind": "first_to_run", "config": settings(config) }),
        Reference::Recording => json!({ "kind": "recording" }),
        Reference::None => json!({ "kind": "none" }),
    }
}

pub(super) fn value(value: Value) -> Json {
    match value {
        Value::Int(int) => serde_json::Number::from_i128(int).map_or(json!(int as f64), Json::Number),
        Value::Float(float) if !float.is_finite() => json!([float.to_string()]),
        Value::Float(float) => json!(float),
        Value::Bool(flag) => json!(flag),
        Value::Str(text) => json!(text),
    }
}

pub(super) fn term(term: &Term) -> Json {
    SizedTerm::of(term).json
}

/// A term, with the number of its nodes and the longest path through them.
struct SizedTerm {
    json: Json,
    size: u32,
    depth: u32,
}

impl SizedTerm {
    fn of(term: &Term) -> Self {
        match term.shape() {
            Shape::Constant(Ok(known)) => Self::new(json!({ "Constant": { "Ok": value(*known) } }), 1, 1),
            Shape::Constant(Err(cause)) => Self::new(json!({ "Constant": { "Err": fault(*cause) } }), 1, 1),
            Shape::Variable(name) => Self::new(json!({ "Variable": variable(*name) }), 1, 1),
            // These only refuse what Python refuses. A result that exists is the same without them.
            Shape::Unary(Unary::Plus, value) | Shape::Binary(Binary::After, _, value) => Self::of(value),
            Shape::Binary(Binary::And, test, value) if matches!(test.shape(), Shape::Unary(Unary::IsNumber, _)) => {
                Self::of(value)
            }
            Shape::Unary(operator, operand) => Self::operation("Unary", unary(*operator), vec![Self::of(operand)]),
            Shape::Binary(operator, left, right) => {
                Self::operation("Binary", binary(*operator), vec![Self::of(left), Self::of(right)])
            }
        }
    }

    fn operation(kind: &str, operator: &str, operands: Vec<Self>) -> Self {
        let size = operands.iter().fold(1, |size: u32, operand| size.saturating_add(operand.size));
        let depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        let parts = std::iter::once(json!(operator)).chain(operands.into_iter().map(|operand| operand.json));
        Self::new(Json::from_iter([(kind, parts.collect::<Json>())]), size, depth)
    }

    /// `json!` would copy `shape` at every level of the term.
    fn new(shape: Json, size: u32, depth: u32) -> Self {
        Self { json: Json::from_iter([("shape", shape), ("size", json!(size)), ("depth", json!(depth))]), size, depth }
    }
}

fn variable(variable: Variable) -> Json {
    match variable {
        Variable::Parameter(position) => json!({ "Parameter": position }),
        Variable::Device(which) => json!({ "Device": attribute(which) }),
        Variable::Metric(position) => json!({ "Metric": position }),
        Variable::Stored(Stored { buffer, index }) => json!({ "Stored": [buffer, index] }),
        Variable::Frame => json!("Frame"),
        Variable::Iteration => json!("Iteration"),
        Variable::Element => json!("Element"),
        Variable::Column => json!("Column"),
        Variable::Row => json!("Row"),
        Variable::Lane => json!("Lane"),
        Variable::Found => json!("Found"),
        Variable::Expected => json!("Expected"),
    }
}

fn attribute(attribute: Attribute) -> Json {
    json!(match attribute {
        Attribute::MaxWorkItemSize(axis) => return json!({ "MaxWorkItemSize": axis }),
        Attribute::Kind => "Kind",
        Attribute::Name => "Name",
        Attribute::Vendor => "Vendor",
        Attribute::ComputeUnits => "ComputeUnits",
        Attribute::MaxWorkGroupSize => "MaxWorkGroupSize",
        Attribute::LocalMemory => "LocalMemory",
        Attribute::ConstantMemory => "ConstantMemory",
        Attribute::MaxBufferSize => "MaxBufferSize",
        Attribute::GlobalMemory => "GlobalMemory",
        Attribute::Fp64 => "Fp64",
        Attribute::Fp16 => "Fp16",
    })
}

fn unary(operator: Unary) -> &'static str {
    match operator {
        Unary::Negate => "Negate",
        Unary::Invert => "Invert",
        Unary::Not => "Not",
        Unary::Abs => "Abs",
        Unary::Ceil => "Ceil",
        Unary::Floor => "Floor",
        Unary::Truncate => "Truncate",
        Unary::Round => "Round",
        Unary::ToFloat => "ToFloat",
        Unary::Sqrt => "Sqrt",
        Unary::Log2 => "Log2",
        Unary::Plus => "Plus",
        Unary::Length => "Length",
        Unary::IsNumber => "IsNumber",
    }
}

fn binary(operator: Binary) -> &'static str {
    match operator {
        Binary::Add => "Add",
        Binary::Subtract => "Subtract",
        Binary::Multiply => "Multiply",
        Binary::Divide => "Divide",
        Binary::FloorDivide => "FloorDivide",
        Binary::Modulo => "Modulo",
        Binary::Power => "Power",
        Binary::BitAnd => "BitAnd",
        Binary::BitOr => "BitOr",
        Binary::BitXor => "BitXor",
        Binary::ShiftLeft => "ShiftLeft",
        Binary::ShiftRight => "ShiftRight",
        Binary::Min => "Min",
        Binary::Max => "Max",
        Binary::Equal => "Equal",
        Binary::NotEqual => "NotEqual",
        Binary::Less => "Less",
        Binary::LessEqual => "LessEqual",
        Binary::Greater => "Greater",
        Binary::GreaterEqual => "GreaterEqual",
        Binary::And => "And",
        Binary::Or => "Or",
        Binary::When => "When",
        Binary::Else => "Else",
        Binary::After => "After",
        Binary::In => "In",
        Binary::Character => "Character",
        Binary::RoundTo => "RoundTo",
    }
}

fn fault(fault: Fault) -> &'static str {
    match fault {
        Fault::DivisionByZero => "DivisionByZero",
        Fault::Overflow => "Overflow",
        Fault::Type => "Type",
        Fault::Domain => "Domain",
        Fault::Absent => "Absent",
        Fault::Index => "Index",
    }
}

fn access(access: Access) -> &'static str {
    match access {
        Access::Read => "Read",
        Access::Write => "Write",
        Access::ReadWrite => "ReadWrite",
    }
}

fn element(own: &Type) -> Json {
    let Struct { name: _, fields, bytes, alignment: _ } = match own {
        Type::Plain(plain) => return plain_element(*plain),
        Type::Struct(own) => &**own,
    };
    let field = |Field { name, element: own, shape, offset }: &Field| json!([name, element(own), shape, offset]);
    json!({ "fields": list(fields, field), "bytes": bytes })
}

fn plain_element(Element { scalar, lanes }: Element) -> Json {
    let scalar = match scalar {
        Scalar::I8 => "I8",
        Scalar::U8 => "U8",
        Scalar::I16 => "I16",
        Scalar::U16 => "U16",
        Scalar::I32 => "I32",
        Scalar::U32 => "U32",
        Scalar::I64 => "I64",
        Scalar::U64 => "U64",
        Scalar::F16 => "F16",
        Scalar::F32 => "F32",
        Scalar::F64 => "F64",
    };
    json!({ "scalar": scalar, "lanes": lanes })
}

pub(super) fn device_kind(kind: DeviceKind) -> &'static str {
    match kind {
        DeviceKind::Cpu => "cpu",
        DeviceKind::Gpu => "gpu",
        DeviceKind::Accelerator => "accelerator",
        DeviceKind::None => "none",
    }
}

pub(super) fn list<T>(items: impl IntoIterator<Item = T>, write: impl FnMut(T) -> Json) -> Json {
    items.into_iter().map(write).collect()
}
