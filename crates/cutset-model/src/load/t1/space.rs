//! `ConfigurationSpace`: the parameters, their defaults and the conditions.

use indexmap::IndexMap;

use super::fields::{Fields, has_key, is_empty};
use super::tree::{Members, array, literal, string, table, text};
use crate::diagnostic::{Diagnostic, Diagnostics, did_you_mean};
use crate::document::Node;
use crate::expr::Value;

const CONDITION_KEYS: [&str; 2] = ["Conditions", "Constraints"];
const TYPES: [(&str, Type); 6] = [
    ("int", Type::Exact),
    ("uint", Type::Exact),
    ("bool", Type::Exact),
    ("float", Type::Float),
    ("double", Type::Float),
    ("string", Type::Text),
];

pub(super) struct Space<'a> {
    node: &'a Node,
    parameters: IndexMap<&'static str, ListedParameter>,
    conditions: Vec<Node>,
}

struct ListedParameter {
    kind: Type,
    values: Node,
    default: Option<Node>,
}

#[derive(Clone, Copy, PartialEq)]
enum Type {
    /// An integer or a boolean.
    Exact,
    Float,
    Text,
}

impl<'a> Space<'a> {
    pub fn read(fields: &Fields, root: &'a Node) -> Result<Self, Diagnostics> {
        let node = fields.require(root, "ConfigurationSpace")?;
        refuse_misspelt_conditions(fields, node)?;
        let mut space = Self { node, parameters: IndexMap::new(), conditions: Vec::new() };
        for parameter in fields.required_list(node, "TuningParameters")? {
            space.add_parameter(fields, parameter)?;
        }
        for condition in CONDITION_KEYS.iter().flat_map(|key| fields.list(node, key)) {
            space.add_condition(fields, condition)?;
        }
        let has_a_default = space.parameters.values().any(|parameter| parameter.default.is_some());
        if let Some((name, parameter)) = space.without_default().filter(|_| has_a_default) {
            fields.warn(&parameter.values, format!("`{name}` has no `Default`, so the others make no baseline"));
        }
        Ok(space)
    }

    fn add_parameter(&mut self, fields: &Fields, node: &Node) -> Result<(), Diagnostics> {
        let name_node = fields.require(node, "Name")?;
        let name = name_node.as_str().ok_or_else(|| fields.error(name_node, "expected a string"))?;
        let parameter = ListedParameter::read(fields, node)?;
        match self.parameters.get(name) {
            None => _ = self.parameters.insert(name, parameter),
            Some(earlier) if earlier.is_like(&parameter) => {
                fields.warn(name_node, format!("the parameter `{name}` is listed twice; it counts once"));
            }
            Some(_) => {
                return Err(fields.error(name_node, format!("there are two parameters `{name}`, and they differ")));
            }
        }
        Ok(())
    }

    fn add_condition(&mut self, fields: &Fields, node: &Node) -> Result<(), Diagnostics> {
        // The expression itself shows which parameters it reads.
        fields.accept(node, &["Parameters"]);
        let expression = if node.as_str().is_some() { Some(node) } else { fields.get(node, "Expression") };
        match expression.filter(|expression| !is_empty(expression)) {
            Some(expression) => self.conditions.push(expression.clone()),
            None if is_empty(node) || has_key(node, "Expression") => {
                fields.warn(node, "this condition is empty, so it excludes nothing");
            }
            None => _ = fields.require(node, "Expression")?,
        }
        Ok(())
    }

    /// The first parameter that leaves the baseline open.
    fn without_default(&self) -> Option<(&&'static str, &ListedParameter)> {
        self.parameters.iter().find(|(_, parameter)| parameter.default.is_none())
    }

    /// The values of the parameter `name`, as the file has them.
    pub fn values_of(&self, name: &str) -> Option<&Node> {
        self.parameters.get(name).map(|parameter| &parameter.values)
    }

    /// The keys of a kernel that say the same.
    pub fn members(&self) -> Members<'static> {
        let mut values = Members::new();
        let mut defaults = Members::new();
        let mut floats = Vec::new();
        for (name, parameter) in &self.parameters {
            values.push((name, parameter.values.clone()));
            defaults.extend(parameter.default.clone().map(|default| (*name, default)));
            if parameter.kind == Type::Float {
                floats.push(string(&parameter.values, name));
            }
        }
        let mut members = vec![("constraints", array(self.node, self.conditions.clone()))];
        if !floats.is_empty() {
            members.push(("floats", array(self.node, floats)));
        }
        if !defaults.is_empty() && self.without_default().is_none() {
            members.push(("baseline", table(self.node, defaults)));
        }
        members.push(("parameters", table(self.node, values)));
        members
    }
}

/// Without its conditions a space would get a wrong count, which a warning is too weak for.
fn refuse_misspelt_conditions(fields: &Fields, space: &Node) -> Result<(), Diagnostics> {
    for entry in space.entries() {
        let is_known = CONDITION_KEYS.iter().any(|key| entry.key.eq_ignore_ascii_case(key));
        if let Some(help) = did_you_mean(&entry.key, CONDITION_KEYS).filter(|_| !is_known) {
            let mistake = Diagnostic::error(format!("unknown key `{}`", entry.key)).help(help);
            return Err(fields.located(&entry.value, mistake).into());
        }
    }
    Ok(())
}

impl ListedParameter {
    fn read(fields: &Fields, node: &Node) -> Result<Self, Diagnostics> {
        let kind = fields.choice(node, "Type", &TYPES).unwrap_or_else(|_| {
            fields.warn(node, "this parameter's `Type` is none of T1's, so its values are taken as they are written");
            Some(Type::Exact)
        });
        let kind = kind.unwrap_or(Type::Text);
        let typed = |item: &Node| match item.as_str() {
            Some(text) if kind != Type::Text => literal(item, Value::from_bare(text)),
            _ => item.clone(),
        };
        let values = fields.require(node, "Values")?;
        let values = if values.as_scalar().is_some() {
            values.clone()
        } else {
            array(values, values.one_or_many().iter().map(typed))
        };
        let default = match fields.list(node, "Default") {
            [] => None,
            [only] if only.as_scalar().is_some() => Some(typed(only)),
            _ => {
                fields.warn(node, "this parameter's `Default` is not one value, so it has no effect");
                None
            }
        };
        Ok(Self { kind, values, default })
    }

    fn is_like(&self, other: &Self) -> bool {
        // Spaces mean something only inside a string.
        let spelling = |node: &Node| if self.kind == Type::Text { text(node) } else { text(node).replace(' ', "") };
        let has_same_default = self.default.as_ref().map(spelling) == other.default.as_ref().map(spelling);
        self.kind == other.kind && spelling(&self.values) == spelling(&other.values) && has_same_default
    }
}
