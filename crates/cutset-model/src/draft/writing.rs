//! Writes drafted kernels as a model's TOML.

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value};

use super::cuda::Symbol;
use super::kernel::{ArgumentDraft, CudaDraft, KernelDraft, Length, ParameterDraft, RoleDraft};
use super::settling::{Reason, Supplied};
use super::signature::{DeclaredImage, ScalarGuess};
use super::structs::ElementDraft;
use super::tunables::Origin;
use super::type_tables::TypeTables;
use super::undefined::Usage;
use super::work_group::Axis;
use crate::kernel::Access;
use crate::tokens::integer;

/// It starts the comment of each line that the user has to look at.
pub(super) const FILL_IN: &str = "# fill in:";
const HEADING: &str =
    "# A draft from the kernels' source. Every size, scalar and image format is a guess: put in the real ones.\n";

/// `file` is the source's name, and `options` are the user's for the compiler.
pub(super) fn model(kernels: &[KernelDraft], file: &str, options: &[String]) -> String {
    let mut constants = Table::new();
    let mut types = TypeTables::default();
    for argument in kernels.iter().flat_map(|kernel| &kernel.arguments) {
        types.add(&argument.element);
    }
    for symbol in kernels.iter().flat_map(symbols_of) {
        types.add(&symbol.element);
    }
    let mut tables = Table::new();
    tables.set_implicit(true);
    for kernel in kernels {
        let mut size = if kernel.size == kernels[0].size { "size".to_owned() } else { format!("size_{}", kernel.size) };
        while kernels.iter().any(|any| any.parameters.contains_key(&size) || any.fixed.contains_key(&size)) {
            size += "_";
        }
        constants[&size] = toml_edit::value(kernel.size as i64);
        tables[&kernel.name] = Item::Table(KernelTable { kernel, size: &size, types: &types }.build(file, options));
    }
    let mut document = DocumentMut::new();
    document["version"] = toml_edit::value(1);
    document["constants"] = Item::Table(constants);
    document["mapping"] = Item::Table(Table::from_iter([("stages", "auto")]));
    if let Some(table) = types.table() {
        document["types"] = Item::Table(table);
    }
    document["kernels"] = Item::Table(tables);
    format!("{HEADING}{document}")
}

struct KernelTable<'a> {
    kernel: &'a KernelDraft,
    /// The name of its constant.
    size: &'a str,
    types: &'a TypeTables,
}

impl KernelTable<'_> {
    fn build(&self, file: &str, options: &[String]) -> Table {
        let kernel = self.kernel;
        let mut table = Table::new();
        if !kernel.switches.is_empty() {
            let names = kernel.switches.join(", ");
            table
                .decor_mut()
                .set_prefix(format!("\n# These stay undefined, unless you add them to `options` with -D: {names}\n"));
        }
        table["source"] = toml_edit::value(file);
        if kernel.cuda.is_some() && !file.ends_with(".cu") {
            table["language"] = toml_edit::value("cuda");
        }
        if let Some(CudaDraft { entry, .. }) = kernel.cuda.as_ref().filter(|cuda| cuda.entry != kernel.name) {
            table["entry"] = toml_edit::value(entry);
        }
        if !options.is_empty() {
            table["options"] = toml_edit::value(Array::from_iter(options));
        }
        table["global"] = toml_edit::value(Array::from_iter(kernel.axes.iter().map(|axis| self.global(axis))));
        table["local"] = toml_edit::value(Array::from_iter(kernel.axes.iter().map(local)));
        if kernel.rounds_global {
            table["round_global"] = toml_edit::value(true);
        }
        if let Some(bytes) = kernel.cuda.as_ref().and_then(|cuda| cuda.extras.shared_element) {
            let comment =
                format!("{FILL_IN} the bytes of the `extern __shared__` array, if a thread has more than one");
            table["shared"] = Item::Value(commented(self.local_elements(bytes as u64).into(), &comment));
        }
        if !kernel.parameters.is_empty() {
            let values = kernel.parameters.iter().map(|(name, own)| (name, baseline(own)));
            table["baseline"] = toml_edit::value(InlineTable::from_iter(values));
        }
        table["args"] = toml_edit::value(self.arguments());

        let parameters = kernel.parameters.iter().map(|(name, own)| (name, parameter(own)));
        let fixed = kernel.fixed.iter().filter(|(_, own)| own.reason != Reason::Given);
        let derived = fixed.map(|(name, own)| (name, derived(own)));
        for (key, inner) in [("parameters", Table::from_iter(parameters)), ("derived", Table::from_iter(derived))] {
            if !inner.is_empty() {
                table[key] = Item::Table(inner);
            }
        }
        table
    }

    fn global(&self, axis: &Axis) -> String {
        let divisors = axis.per_item.iter().map(|name| format!(" // {name}"));
        format!("{}{}", self.size, divisors.collect::<String>())
    }

    /// One to a line. A comment has to follow the comma, so it goes before whatever comes next.
    fn arguments(&self) -> Array {
        let mut array = Array::new();
        let mut last_comment = String::new();
        for argument in &self.kernel.arguments {
            array.push_formatted(Value::from(self.argument(argument)).decorated(format!("{last_comment}\n  "), ""));
            last_comment = match argument.role {
                RoleDraft::Local(None) | RoleDraft::Buffer { length: None, .. } => {
                    format!("   {FILL_IN} its size, which the code does not show")
                }
                _ => String::new(),
            };
        }
        for symbol in symbols_of(self.kernel) {
            let prefix = format!("{}\n  ", std::mem::take(&mut last_comment));
            array.push_formatted(Value::from(self.symbol(symbol)).decorated(prefix, ""));
        }
        array.set_trailing_comma(true);
        array.set_trailing(format!("{last_comment}\n"));
        array
    }

    fn argument(&self, argument: &ArgumentDraft) -> InlineTable {
        let mut keys: Vec<(&str, Value)> = vec![("name", argument.name.as_str().into())];
        let element = ("type", self.types.name_of(&argument.element).into());
        match argument.role {
            RoleDraft::Scalar => keys.extend([element, ("value", self.value(&argument.name, &argument.element))]),
            RoleDraft::Local(share) => {
                keys.extend([element, ("local", self.local_elements(share.unwrap_or(1)).into())])
            }
            RoleDraft::Buffer { access, length } => {
                let one_each = Length { factor: 1, power: self.kernel.axes.len() as u32, extra: 0 };
                keys.extend(self.type_and_shape(&argument.element, self.shape(length.unwrap_or(one_each))));
                keys.push(access_key(access));
            }
            RoleDraft::Image(DeclaredImage { dimensions, is_depth, access }, channel) => keys.extend([
                ("image", if is_depth { "depth" } else { "rgba" }.into()),
                ("type", channel.into()),
                ("shape", Array::from_iter(vec![self.size; dimensions]).into()),
                access_key(access),
            ]),
            RoleDraft::Sampler => {
                let plainest: [(_, Value); 3] = [
                    ("normalized", false.into()),
                    ("addressing", "clamp_to_edge".into()),
                    ("filter", "nearest".into()),
                ];
                keys.push(("sampler", InlineTable::from_iter(plainest).into()));
            }
        }
        InlineTable::from_iter(keys)
    }

    fn symbol(&self, Symbol { name, element, elements }: &Symbol) -> InlineTable {
        let is_taken = self.kernel.arguments.iter().any(|argument| argument.name == *name);
        let mut keys = vec![("name", if is_taken { format!("{name}_symbol") } else { name.clone() }.into())];
        keys.extend(self.type_and_shape(element, Array::from_iter([*elements as i64])));
        keys.extend([access_key(Access::Read), ("symbol", name.into())]);
        InlineTable::from_iter(keys)
    }

    /// CUDA does not pad a vector of three, so there it is a last dimension.
    fn type_and_shape(&self, element: &ElementDraft, mut shape: Array) -> [(&'static str, Value); 2] {
        let name = match element {
            ElementDraft::Plain(plain) if plain.lanes == 3 && self.kernel.cuda.is_some() => {
                shape.push(3);
                plain.scalar.to_string()
            }
            _ => self.types.name_of(element).to_string(),
        };
        [("type", name.into()), ("shape", shape.into())]
    }

    /// One value stands for all items of an array.
    fn value(&self, name: &str, element: &ElementDraft) -> Value {
        match element {
            ElementDraft::Plain(plain) => match ScalarGuess::of(name, *plain) {
                ScalarGuess::Size => self.size.into(),
                ScalarGuess::Integer(value) => value.into(),
                ScalarGuess::Float => 1.0.into(),
            },
            ElementDraft::Struct(own) => {
                let fields = own.fields.iter().map(|field| (&field.name, self.value(&field.name, &field.element)));
                InlineTable::from_iter(fields).into()
            }
        }
    }

    fn local_elements(&self, share: u64) -> String {
        let factor = |axis: &Axis| if axis.local.len() > 1 { format!("({})", local(axis)) } else { local(axis) };
        let share = (share > 1).then(|| share.to_string());
        share.into_iter().chain(self.kernel.axes.iter().map(factor)).collect::<Vec<_>>().join(" * ")
    }

    fn shape(&self, Length { factor, power, extra }: Length) -> Array {
        if factor == 0 {
            return Array::from_iter([extra as i64]);
        }
        let mut extents = vec![self.size.to_owned(); power as usize];
        if factor > 1 {
            extents[power as usize - 1] = format!("{factor} * {}", self.size);
        }
        match extra {
            0 => Array::from_iter(extents),
            _ => Array::from_iter([format!("{} + {extra}", extents.join(" * "))]),
        }
    }
}

fn symbols_of(kernel: &KernelDraft) -> impl Iterator<Item = &Symbol> {
    kernel.cuda.iter().flat_map(|cuda| &cuda.extras.symbols)
}

fn access_key(access: Access) -> (&'static str, Value) {
    let word = match access {
        Access::Read => "read",
        Access::Write => "write",
        Access::ReadWrite => "read_write",
    };
    ("access", word.into())
}

/// The C expression as a model's.
fn local(axis: &Axis) -> String {
    let word = |word: &String| match integer(word) {
        Some(value) => value.to_string(),
        None if word == "/" => "//".to_owned(),
        None => word.clone(),
    };
    axis.local.iter().map(word).collect::<Vec<_>>().join(" ").replace("( ", "(").replace(" )", ")")
}

fn baseline(parameter: &ParameterDraft) -> Value {
    parameter.tunable.integer().map_or_else(|| parameter.tunable.baseline.as_str().into(), Value::from)
}

fn parameter(parameter: &ParameterDraft) -> Value {
    let tunable = &parameter.tunable;
    let mut integers: Vec<_> = tunable.integer().into_iter().chain(tunable.others.iter().copied()).collect();
    integers.sort_unstable();
    let values = match tunable.integer() {
        Some(_) => Array::from_iter(integers),
        None => Array::from_iter([baseline(parameter)]),
    };
    let refused: Vec<_> = parameter.refused.iter().map(i64::to_string).collect();
    let comment = match tunable.origin {
        Origin::Guessed(Usage::Type) => guess_comment(Usage::Type),
        Origin::Guessed(Usage::LocalLength) if !parameter.is_group_size => {
            format!("{FILL_IN} the length of the `__local` array")
        }
        _ if !refused.is_empty() => format!("# {} would need other arguments or macros", refused.join(", ")),
        _ if values.len() > 1 => String::new(),
        Origin::Default => "# the source's default: add the values to try".to_owned(),
        Origin::Condition | Origin::Guessed(_) => "# the source does not define it: list the values to try".to_owned(),
    };
    commented(values.into(), &comment)
}

fn derived(supplied: &Supplied) -> Value {
    let value = match supplied.body.parse::<i64>() {
        Ok(value) if value.to_string() == supplied.body => value.into(),
        _ => format!("'{}'", supplied.body.replace('\\', "\\\\").replace('\'', "\\'")).into(),
    };
    match supplied.reason {
        Reason::Guessed(usage) => commented(value, &guess_comment(usage)),
        Reason::Given | Reason::Selects => value,
    }
}

fn guess_comment(usage: Usage) -> String {
    match usage {
        Usage::Value | Usage::LocalLength => "# the file needs it to build".to_owned(),
        Usage::Type => format!("{FILL_IN} the type that this stands for"),
        Usage::Function => format!("{FILL_IN} the function that this stands for"),
        Usage::Qualifier | Usage::AddressSpace => format!("{FILL_IN} the qualifier that this stands for"),
    }
}

fn commented(value: Value, comment: &str) -> Value {
    if comment.is_empty() { value } else { value.decorated(" ", format!("   {comment}")) }
}
