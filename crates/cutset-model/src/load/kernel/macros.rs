//! A kernel's `derived` values, and its `floats`: the macros that are floating literals even where they are whole.

use super::parameters::Parameters;
use crate::diagnostic::Diagnostic;
use crate::document::Node;
use crate::expr::{Binary, Lowered, Scope, Shape, Term, Unary, Value, Variable};
use crate::kernel::{Derived, Kernel};
use crate::load::definitions::{self, Definition};
use crate::reader::{Reader, Table, all};

/// Reads the derived values, and gives their names their meaning in `scope`.
pub(super) fn derived(
    reader: &Reader,
    node: Option<&Node>,
    is_replaceable: &dyn Fn(&str) -> bool,
    scope: &mut Scope,
) -> Option<Vec<Derived>> {
    let mut derived = Vec::new();
    for Definition { entry, is_sound } in definitions::in_dependency_order(reader, node) {
        // `n = "n"` is how a constant becomes a macro.
        let is_allowed = is_replaceable(&entry.key) || definitions::check_new(reader, entry, scope);
        let term = if is_sound && is_allowed { reader.term(&entry.value, scope) } else { None };
        scope.define(&entry.key, term.clone().map(Lowered::from));
        derived.push(term.map(|term| Derived { name: entry.key.clone(), term }));
    }
    all(derived)
}

/// The names in `floats`, each of which is a parameter or a derived value.
pub(super) fn listed_floats(reader: &Reader, kernel: &Table) -> Vec<&'static str> {
    let tables = [kernel.get("parameters"), kernel.get("derived")];
    let of_steps = kernel.get("steps").map_or(&[][..], Node::one_or_many).iter().map(|step| step.get("derived"));
    let macros = tables.into_iter().chain(of_steps).flatten().flat_map(Node::entries).map(|entry| entry.key.as_str());
    let mut listed = Vec::new();
    for node in kernel.get("floats").map_or(&[][..], Node::one_or_many) {
        let Some(name) = reader.string(node).filter(|name| !listed.contains(name)) else { continue };
        if reader.has_given_up() {
            break;
        } else if macros.clone().any(|known| known == name) {
            listed.push(name);
        } else {
            reader.report_unknown(&node.span, "parameter or derived value", name, macros.clone());
        }
    }
    listed
}

/// Warns of each macro that looks like a float in the model, and is an integer in the source wherever it is whole.
pub(super) fn warn_of_whole_floats(
    reader: &Reader,
    table: &Table,
    kernel: &Kernel,
    parameters: &Parameters,
    floats: &[&str],
) {
    let warn = |name: &str, node: &Node, remedy: &str| {
        if floats.contains(&name) || !kernel.sources.iter().any(|source| source.text.contains(name)) {
            return;
        }
        let message = format!("a whole value of `{name}` becomes an integer macro, so `1 / {name}` divides integers");
        let help = format!("for floating literals, add `floats = [\"{name}\"]` to the kernel; for integers, {remedy}");
        reader.report(&node.span, Diagnostic::warning(message).help(help));
    };
    let node_of = |key, name: &str| table.get(key).and_then(|entries| entries.get(name));

    let mut is_float = Vec::new();
    for (parameter, numbers) in parameters.list.iter().zip(parameters.numbers.iter()) {
        is_float.push(numbers.has_fraction || floats.contains(&parameter.name.as_str()));
        if let Some(node) =
            node_of("parameters", &parameter.name).filter(|_| numbers.has_whole_float && !numbers.has_fraction)
        {
            warn(&parameter.name, node, "write 2 and not 2.0, and divide with `//`");
        }
    }
    for Derived { name, term } in &kernel.derived {
        let Some(node) = node_of("derived", name) else { continue };
        let is_suspect = match term.as_constant() {
            // A quotient of integers is usually meant as an integer.
            Some(Value::Float(float)) => float.fract() == 0.0 && !node.as_str().is_some_and(|text| text.contains('/')),
            _ => follows_a_float(term, &is_float),
        };
        if is_suspect {
            warn(name, node, "put `int(...)` around it");
        }
    }
}

/// Whether `term` is arithmetic on a parameter that `is_float`.
fn follows_a_float(term: &Term, is_float: &[bool]) -> bool {
    use Binary::{Add, After, Divide, Else, Max, Min, Modulo, Multiply, Power, Subtract, When};
    match term.shape() {
        Shape::Variable(Variable::Parameter(position)) => is_float[*position],
        Shape::Unary(Unary::Negate | Unary::Plus | Unary::Abs | Unary::Sqrt | Unary::Log2, value)
        | Shape::Binary(After | When, _, value) => follows_a_float(value, is_float),
        Shape::Binary(Add | Subtract | Multiply | Divide | Modulo | Power | Min | Max | Else, left, right) => {
            follows_a_float(left, is_float) || follows_a_float(right, is_float)
        }
        _ => false,
    }
}
