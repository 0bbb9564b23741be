//! The parts of `KernelSpecification` that say what is built and how it is launched.

use std::path::Path;

use super::fields::{Fields, has_key, peek};
use super::space::Space;
use super::tree::{Members, array, literal, string, table, text, truncated};
use crate::device::Api;
use crate::diagnostic::{Diagnostics, read_limited};
use crate::document::Node;
use crate::expr::Value;

const AXES: [&str; 3] = ["X", "Y", "Z"];
/// For each `GlobalSizeType`, whether `GlobalSize` counts work-groups.
const COUNTS_GROUPS: [(&str, bool); 3] = [("OpenCL", false), ("CUDA", true), ("Vulkan", true)];

pub(super) fn api(fields: &Fields, kernel: &Node) -> Result<Api, Diagnostics> {
    let language = fields.require(kernel, "Language")?;
    let named = Api::NAMED.into_iter().find(|(name, _)| text(language).eq_ignore_ascii_case(name));
    named.map(|(_, api)| api).ok_or_else(|| fields.error(language, "cutset runs only OpenCL and CUDA kernels"))
}

/// A kernel's `source`, `language`, `options` and `shared`.
pub(super) fn program(fields: &Fields, kernel: &Node, api: Api) -> Result<Members<'static>, Diagnostics> {
    fields.accept_if(kernel, "Profiling", Value::Bool(false));
    fields.accept_if(kernel, "SharedMemory", Value::Int(0));
    let file = fields.require(kernel, "KernelFile")?;
    let mut members = vec![("source", string(file, &source_path(fields.file.folder(), &text(file))))];
    if let Some(options) = fields.get(kernel, "CompilerOptions") {
        members.push(("options", array(options, options.one_or_many().to_vec())));
    }
    if api == Api::Cuda {
        members.push(("language", string(file, "cuda")));
        let shared = fields.get(kernel, "SharedMemory").filter(|bytes| bytes.as_scalar() != Some(Value::Int(0)));
        members.extend(shared.map(|bytes| ("shared", bytes.clone())));
    }
    Ok(members)
}

/// KTT looks for the source beside the T1 file, and Kernel Tuner also in the folder above.
fn source_path(folder: &Path, name: &str) -> String {
    let above = format!("../{name}");
    if !folder.join(name).exists() && folder.join(&above).is_file() { above } else { name.to_owned() }
}

/// Kernel Tuner's `ProblemSize`, as a constant that sizes can use.
pub(super) fn problem_size(fields: &Fields, kernel: &Node) -> Option<(&'static str, Node)> {
    let node = fields.get(kernel, "ProblemSize")?;
    if !node.one_or_many().iter().all(|size| size.as_scalar().and_then(Value::as_whole).is_some()) {
        return None;
    }
    let is_indexed = fields.file.text.contains("ProblemSize[");
    Some(("ProblemSize", if is_indexed { array(node, node.one_or_many().to_vec()) } else { node.clone() }))
}

/// The sizes of a launch.
pub(super) struct Sizes<'a> {
    global_node: &'a Node,
    local_node: &'a Node,
    axes: Vec<LaunchDimension>,
}

/// Expressions for the work-items in one dimension.
struct LaunchDimension {
    global: String,
    local: String,
}

impl<'a> Sizes<'a> {
    pub fn read(fields: &Fields, kernel: &'a Node) -> Result<Self, Diagnostics> {
        let local_node = fields.require(kernel, "LocalSize")?;
        fields.require(local_node, "X")?;
        // Without the field, KTT and BAT count as the kernel's language does.
        let is_cuda = peek(kernel, "Language").is_some_and(|language| text(language).eq_ignore_ascii_case("CUDA"));
        let counts_groups = fields.choice(kernel, "GlobalSizeType", &COUNTS_GROUPS)?.unwrap_or(is_cuda);
        let problem = fields.list(kernel, "ProblemSize");
        // Kernel Tuner never reads `GlobalSize`, and it is wrong in many of the files that have divisors.
        let has_divisors = AXES.iter().any(|axis| has_key(kernel, &format!("GridDiv{axis}")));
        let stated = if has_divisors && !problem.is_empty() { None } else { fields.get(kernel, "GlobalSize") };
        if let (Some(sizes), [_, ..]) = (stated, problem) {
            let message = "this `GlobalSize` sets the grid, where Kernel Tuner would cover the `ProblemSize`; \
                           add `GridDivX` to have that";
            fields.warn(sizes, message);
        }
        if problem.is_empty() {
            fields.require(fields.require(kernel, "GlobalSize")?, "X")?;
        }

        let mut axes = Vec::new();
        for (position, axis) in AXES.into_iter().enumerate() {
            let local = fields.get(local_node, axis).map_or("1".to_owned(), text);
            let global = match (stated.and_then(|sizes| fields.get(sizes, axis)), problem.get(position)) {
                (Some(groups), _) if counts_groups => format!("({}) * ({local})", text(groups)),
                (Some(items), _) => text(items),
                (None, Some(size)) => covering(size, fields.list(kernel, &format!("GridDiv{axis}")), &local),
                (None, None) => local.clone(),
            };
            axes.push(LaunchDimension { global, local });
        }
        while axes.len() > 1 && axes.last().is_some_and(LaunchDimension::is_trivial) {
            axes.pop();
        }
        Ok(Self { global_node: stated.unwrap_or(local_node), local_node, axes })
    }

    /// A kernel's `global` and `local`.
    pub fn members(&self) -> Members<'static> {
        let global = self.axes.iter().map(|axis| string(self.global_node, &axis.global));
        let local = self.axes.iter().map(|axis| string(self.local_node, &axis.local));
        vec![("global", array(self.global_node, global)), ("local", array(self.local_node, local))]
    }

    /// A kernel's `derived`, with those of Kernel Tuner's own macros that the source mentions.
    ///
    /// Sources often define their parameters themselves unless `kernel_tuner` is defined.
    pub fn implied_macros(&self, fields: &Fields, kernel: &Node, space: &Space) -> Option<(&'static str, Node)> {
        let origin = peek(kernel, "ProblemSize")?;
        let folder = fields.file.folder();
        let source = read_limited(&folder.join(source_path(folder, &text(peek(kernel, "KernelFile")?)))).ok()?;
        let source = String::from_utf8_lossy(&source);

        let mut macros = vec![("kernel_tuner", literal(origin, Value::Int(1)))];
        let names = [("block_size_x", "grid_size_x"), ("block_size_y", "grid_size_y"), ("block_size_z", "grid_size_z")];
        for (position, (block, grid)) in names.into_iter().enumerate() {
            let axis = self.axes.get(position);
            let groups = axis.map_or("1".to_owned(), |axis| format!("({}) // ({})", axis.global, axis.local));
            macros.push((block, string(origin, axis.map_or("1", |axis| &axis.local))));
            macros.push((grid, string(origin, &groups)));
        }
        macros.retain(|(name, _)| source.contains(name) && space.values_of(name).is_none());
        (!macros.is_empty()).then(|| ("derived", table(origin, macros)))
    }
}

/// The work-items of enough groups to cover `size`, as Kernel Tuner counts them.
fn covering(size: &Node, divisors: &[Node], local: &str) -> String {
    let mut quotient = format!("({})", text(size));
    for divisor in divisors {
        quotient += &format!(" / ({})", truncated(&text(divisor)));
    }
    if divisors.is_empty() {
        quotient += &format!(" / ({local})");
    }
    format!("ceil({quotient}) * ({local})")
}

impl LaunchDimension {
    fn is_trivial(&self) -> bool {
        self.local == "1" && ["1", "(1) * (1)"].contains(&self.global.as_str())
    }
}
