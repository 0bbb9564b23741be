//! A model's tasks and buffers, before they are text.

use std::collections::HashSet;

use cutset_layer::trace::Blob;
use cutset_model::data::Type;
use cutset_report::capture::Cut;
use indexmap::IndexMap;
use toml_edit::{Table, Value};

#[derive(Default)]
pub struct Graph {
    pub tasks: Vec<Task>,
    pub buffers: IndexMap<String, Buffer>,
    pub cuts: Vec<Cut>,
    pub has_copies: bool,
    pub warnings: Vec<String>,
}

pub struct Task {
    pub name: String,
    pub kernel: Table,
    pub bindings: Vec<Binding>,
}

pub struct Binding {
    pub argument: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// Each list of contents has an entry for each input set, or none.
#[derive(Default)]
pub struct Buffer {
    pub contents: Vec<Blob>,
    pub is_constant: bool,
    pub previous: Option<String>,
    pub fill: Option<Value>,
    pub expected: Vec<Blob>,
    pub is_unordered: bool,
    pub is_read_by_the_host: bool,
    pub has_readers: bool,
    /// The types that kernels take it as.
    pub types: HashSet<Type>,
}

impl Graph {
    pub fn buffer(&mut self, name: &str) -> &mut Buffer {
        self.buffers.entry(name.to_owned()).or_default()
    }

    /// What is computed from a list in a free order mostly has that order too.
    pub fn pass_on_free_orders(&mut self) {
        for Task { name, bindings, .. } in &self.tasks {
            let mut inputs = bindings.iter().filter_map(|binding| binding.from.as_ref());
            let Some(list) = inputs.find(|input| self.buffers[*input].is_unordered) else { continue };
            self.warnings.push(format!(
                "atomics decide the order of `{list}`, so what `{name}` makes of it is compared sorted; if it differs \
                 even so, give it `verify = false`"
            ));
            for output in bindings.iter().filter_map(|binding| binding.to.as_ref()) {
                self.buffers[output].is_unordered = true;
            }
        }
    }

    /// Notes that a task takes the buffers of a binding as this type.
    pub fn bind(&mut self, binding: &Binding, element: Option<Type>) {
        for name in binding.from.iter().chain(&binding.to) {
            self.buffer(name).types.extend(element.clone());
        }
        if let Some(read) = &binding.from {
            self.buffer(read).has_readers = true;
        }
    }
}

impl Binding {
    /// What an argument is bound to if its task does not say.
    pub fn by_default(task: &str, argument: &str, is_read: bool, is_written: bool) -> Self {
        let own = format!("{task}.{argument}");
        let to = is_written.then(|| if is_read { format!("{own}.out") } else { own.clone() });
        Self { argument: argument.to_owned(), from: is_read.then_some(own), to }
    }
}
