//! `Arguments`, and the `ReferenceArguments` that say what is right in them.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::contents::{Fill, Vector};
use super::fields::{Fields, peek};
use super::space::Space;
use super::tree::{Members, array, literal, string, table, text, truncated};
use crate::data::Element;
use crate::device::Api;
use crate::diagnostic::Diagnostics;
use crate::document::Node;
use crate::expr::{Value, names_in};
use crate::kernel::Access;

const MEMORY_TYPES: [(&str, Memory); 4] =
    [("Scalar", Memory::Scalar), ("Vector", Memory::Vector), ("Local", Memory::Local), ("Symbol", Memory::Symbol)];
const ACCESS_TYPES: [(&str, Access); 3] =
    [("ReadOnly", Access::Read), ("WriteOnly", Access::Write), ("ReadWrite", Access::ReadWrite)];
const FUNCTIONS_OF_A_LIST: [&str; 4] = ["max(", "min(", "len(", "sum("];

#[derive(Clone, Copy, PartialEq)]
enum Memory {
    Scalar,
    Vector,
    Local,
    Symbol,
}

pub(super) struct Arguments {
    /// A kernel's `args`.
    pub list: Node,
    /// The constants that their sizes use.
    pub constants: Members<'static>,
}

pub(super) fn read(fields: &Fields, kernel: &Node, space: &Space, api: Api) -> Result<Arguments, Diagnostics> {
    let mut reader = ArgumentReader {
        fields,
        space,
        api,
        references: IndexMap::new(),
        value_lists: FxHashMap::default(),
        constants: Members::new(),
    };
    for reference in fields.list(kernel, "ReferenceArguments") {
        fields.accept(reference, &["Name"]);
        let target = text(fields.require(reference, "TargetName")?);
        if let Some(earlier) = reader.references.insert(target, reference) {
            ignore(fields, earlier, "a later one has the same `TargetName`");
        }
    }
    let mut list = Vec::new();
    for (position, argument) in fields.required_list(kernel, "Arguments")?.iter().enumerate() {
        list.push(table(argument, reader.argument(position, argument)?));
    }
    for (target, reference) in &reader.references {
        ignore(fields, reference, &format!("its `TargetName`, `{target}`, is no vector argument"));
    }
    Ok(Arguments { list: array(kernel, list), constants: reader.constants })
}

fn ignore(fields: &Fields, reference: &Node, reason: &str) {
    fields.warn(reference, format!("nothing is compared with this reference, since {reason}"));
    fields.accept_all(Some(reference));
}

struct ArgumentReader<'a> {
    fields: &'a Fields<'a>,
    space: &'a Space<'a>,
    api: Api,
    /// The references whose target has not come yet, by its name.
    references: IndexMap<String, &'a Node>,
    /// For each parameter whose values a size reads, the constant that holds them.
    value_lists: FxHashMap<String, &'static str>,
    constants: Members<'static>,
}

impl ArgumentReader<'_> {
    fn argument(&mut self, position: usize, node: &Node) -> Result<Members<'static>, Diagnostics> {
        let fields = self.fields;
        let name = fields.get(node, "Name").cloned().unwrap_or_else(|| string(node, &format!("arg{position}")));
        let element = element(fields, node)?;
        let memory = fields.choice(node, "MemoryType", &MEMORY_TYPES)?.unwrap_or(Memory::Vector);
        // CUDA does not pad a vector of three, so a buffer of them is one of their numbers.
        let is_packed = self.api == Api::Cuda && element.lanes == 3 && memory != Memory::Scalar;
        let (element, per_item) = if is_packed { (Element { lanes: 1, ..element }, 3) } else { (element, 1) };
        check_type_size(fields, node, element.bytes() * per_item);
        let mut members = vec![("name", name.clone()), ("type", string(node, &element.to_string()))];
        match memory {
            Memory::Scalar => {
                fields.accept(node, &["AccessType", "Size"]);
                fields.accept_if(node, "FillType", Value::string("Constant"));
                let value = fields.get(node, "Value").map_or_else(|| fields.require(node, "FillValue"), Ok)?;
                members.push(("value", value.clone()));
            }
            Memory::Local => {
                fields.accept(node, &["AccessType", "FillType", "FillValue"]);
                members.push(("local", self.stated_size(node, per_item)?));
            }
            Memory::Vector | Memory::Symbol => {
                let reference = self.references.swap_remove(&text(&name));
                let is_a_symbol = self.is_a_symbol(node, memory);
                members.extend(self.vector(node, element, per_item, is_a_symbol, reference)?);
                members.extend(is_a_symbol.then_some(("symbol", name)));
            }
        }
        Ok(members)
    }

    /// KTT says so with `MemoryType`, and Kernel Tuner with `MemType`.
    fn is_a_symbol(&self, node: &Node, memory: Memory) -> bool {
        if self.api == Api::OpenCl {
            if memory == Memory::Symbol {
                self.fields.warn(node, "OpenCL has no `Symbol`, so this is passed as a vector argument");
            }
            return false;
        }
        self.fields.get(node, "MemType").is_some_and(|kind| text(kind) == "Constant") || memory == Memory::Symbol
    }

    /// Each item that the file counts is `per_item` elements.
    fn vector(
        &mut self,
        node: &Node,
        element: Element,
        per_item: usize,
        is_a_symbol: bool,
        reference: Option<&Node>,
    ) -> Result<Members<'static>, Diagnostics> {
        let fields = self.fields;
        let fill = Fill::read(fields, node)?;
        let size = match &fill {
            Fill::File(path) if peek(node, "Size").or(peek(node, "Length")).is_none() => {
                size_of_file(fields, path, element)?
            }
            _ => self.stated_size(node, per_item)?,
        };
        let is_marked_output = fields.get(node, "Output").and_then(Node::as_scalar).is_some_and(Value::is_true);
        let access = match fields.choice(node, "AccessType", &ACCESS_TYPES)?.unwrap_or(Access::ReadWrite) {
            _ if is_a_symbol => Access::Read,
            Access::Read if is_marked_output || reference.is_some() => Access::ReadWrite,
            // What the kernel does not write keeps these contents, and a reference would show it.
            Access::Write if reference.is_some() && matches!(fill, Fill::Formula(_) | Fill::File(_)) => {
                Access::ReadWrite
            }
            stated => stated,
        };
        let access_name = match access {
            Access::Read => "read",
            Access::Write => "write",
            Access::ReadWrite => "read_write",
        };
        let vector = Vector { fields, node, element, size: &size };
        let mut members = vec![("shape", array(node, [size.clone()])), ("access", string(node, access_name))];
        members.extend(if access == Access::Write { vector.before_writing(fill) } else { vector.input(fill) });
        if let Some(reference) = reference {
            members.extend(vector.expected(reference)?);
        }
        Ok(members)
    }

    fn stated_size(&mut self, node: &Node, per_item: usize) -> Result<Node, Diagnostics> {
        let size = self.fields.get(node, "Length").map_or_else(|| self.fields.require(node, "Size"), Ok)?;
        let items = match size.as_str() {
            Some(expression) => string(size, &truncated(&self.with_value_lists(expression))),
            None => size.clone(),
        };
        Ok(if per_item == 1 { items } else { string(size, &format!("({}) * {per_item}", text(&items))) })
    }

    /// In a size, Kernel Tuner takes a parameter's name for the list of its values, as in `max(filter_width)`.
    fn with_value_lists(&mut self, expression: &str) -> String {
        let mut rewritten = String::new();
        let mut copied = 0;
        for name in names_in(expression) {
            let start = name.as_ptr().addr() - expression.as_ptr().addr();
            let before = expression[..start].trim_end();
            let after = expression[start + name.len()..].trim_start();
            let is_sole_argument =
                FUNCTIONS_OF_A_LIST.iter().any(|call| before.ends_with(call)) && after.starts_with(')');
            if let Some(values) = self.space.values_of(name).filter(|_| is_sole_argument || after.starts_with('[')) {
                rewritten += &expression[copied..start];
                rewritten += self.value_list(name, values);
                copied = start + name.len();
            }
        }
        rewritten + &expression[copied..]
    }

    fn value_list(&mut self, parameter: &str, values: &Node) -> &'static str {
        self.value_lists.entry(parameter.to_owned()).or_insert_with(|| {
            let name = Value::string(&format!("{parameter}_values")).as_str().expect("this is a string");
            self.constants.push((name, values.clone()));
            name
        })
    }
}

fn element(fields: &Fields, argument: &Node) -> Result<Element, Diagnostics> {
    let node = fields.require(argument, "Type")?;
    element_named(&text(node).to_lowercase()).ok_or_else(|| fields.error(node, "this is not a scalar or vector type"))
}

fn check_type_size(fields: &Fields, argument: &Node, bytes: usize) {
    let Some(size) = fields.get(argument, "TypeSize") else { return };
    if size.as_scalar().and_then(Value::as_whole).is_none_or(|stated| stated != 0 && stated != bytes as i128) {
        let name = peek(argument, "Type").map(text).unwrap_or_default().to_lowercase();
        fields.warn(size, format!("this `TypeSize` has no effect: an element of type {name} takes {bytes} bytes"));
    }
}

/// T1's `int8` is a byte, where OpenCL's is a vector. Its `float16` is a vector, as in OpenCL.
fn element_named(name: &str) -> Option<Element> {
    let sized = |word: &str, letter: &str| Element::from_name(&format!("{letter}{}", name.strip_prefix(word)?));
    match name {
        "bool" => Element::from_name("u8"),
        "float32" | "float64" => sized("float", "f"),
        _ => sized("uint", "u").or(sized("int", "i")).or_else(|| Element::from_c_name(name)),
    }
}

/// KTT takes a vector's size from its file.
fn size_of_file(fields: &Fields, name: &Node, element: Element) -> Result<Node, Diagnostics> {
    let path = fields.file.folder().join(text(name));
    let metadata =
        path.metadata().map_err(|error| fields.error(name, format!("cannot read {}: {error}", path.display())))?;
    Ok(literal(name, Value::from(metadata.len() / element.bytes() as u64)))
}
