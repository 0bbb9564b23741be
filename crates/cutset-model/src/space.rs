//! A search space: parameters, and the rules that a configuration must pass on one device.
//!
//! A configuration is *infeasible* if any rule, or any operand of a rule's outermost `and`, is false. If none is
//! false but one has no value, as after a division by zero, the space is *faulty*. So the order of rules never
//! matters, and one rule can guard another.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Location};
use crate::expr::{Evaluated, Fault, Shape, Term, Value, Variable};

pub const MAX_PARAMETERS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Space {
    pub parameters: Arc<[Parameter]>,
    /// The rules read parameters and nothing else.
    pub rules: Vec<Rule>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub name: String,
    /// No two values are equal.
    pub values: Vec<Value>,
}

/// For each parameter, the position of its value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Configuration(pub Vec<u32>);

/// A configuration as files and JSON have it.
pub type Settings = IndexMap<String, Value>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Rule {
    /// A constraint as it was written, or a description of a generic rule.
    pub text: String,
    pub term: Term,
    pub origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    Constraint(Location),
    /// `need <= limit` of the device, in this unit.
    Limit(&'static str),
    /// `global % local == 0`.
    Divisibility,
    /// Any other rule of the device's API.
    Launch,
}

/// A rule without a value, at a configuration that no rule excludes.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{fault} in `{}` at {configuration}", rule.text)]
pub struct Faulty {
    pub fault: Fault,
    pub rule: Rule,
    pub configuration: String,
}

impl Space {
    pub fn values(&self, configuration: &Configuration) -> Vec<Value> {
        self.parameters.iter().zip(&configuration.0).map(|(parameter, at)| parameter.values[*at as usize]).collect()
    }

    pub fn settings(&self, configuration: &Configuration) -> Settings {
        self.named(&self.values(configuration))
    }

    pub fn named(&self, values: &[Value]) -> Settings {
        named(&self.parameters, values)
    }

    /// `None` if a value is not among its parameter's.
    pub fn locate(&self, values: &[Value]) -> Option<Configuration> {
        let positions = self.parameters.iter().zip(values).map(|(parameter, value)| parameter.position(*value));
        positions.collect::<Option<_>>().map(Configuration)
    }

    /// `None` unless `settings` has exactly this space's parameters, each with one of its values.
    pub fn locate_settings(&self, settings: &Settings) -> Option<Configuration> {
        let values = self.parameters.iter().map(|parameter| settings.get(&parameter.name).copied());
        self.locate(&values.collect::<Option<Vec<_>>>()?).filter(|_| settings.len() == self.parameters.len())
    }

    /// The definition of feasibility. The index and the integer program are tested against it.
    pub fn is_feasible(&self, values: &[Value]) -> Result<bool, Box<Faulty>> {
        if self.rules.iter().any(|rule| rule.broken_part(values).is_some()) {
            return Ok(false);
        }
        for rule in &self.rules {
            if let Err(fault) = evaluate(&rule.term, values) {
                return Err(Box::new(Faulty {
                    fault,
                    rule: rule.clone(),
                    configuration: describe(&self.named(values)),
                }));
            }
        }
        Ok(true)
    }

    pub fn with_rules(&self, rules: impl IntoIterator<Item = Rule>) -> Self {
        Self { parameters: self.parameters.clone(), rules: rules.into_iter().collect() }
    }
}

impl Parameter {
    pub fn position(&self, value: Value) -> Option<u32> {
        self.values.iter().position(|own| own.canonical() == value.canonical()).map(|at| at as u32)
    }
}

impl Rule {
    pub fn location(&self) -> Option<&Location> {
        if let Origin::Constraint(location) = &self.origin { Some(location) } else { None }
    }

    /// How `values` break this rule, with the numbers. `None` if they do not.
    pub fn violation(&self, values: &[Value]) -> Option<String> {
        let show = |term| {
            evaluate(term, values).map_or_else(|fault| fault.to_string(), |value| value.canonical().as_literal())
        };
        let Shape::Binary(operator, left, right) = self.broken_part(values)?.shape() else {
            return Some("it is false".into());
        };
        Some(match (&self.origin, left.shape(), operator.comparison_symbol()) {
            (Origin::Limit(unit), ..) => format!("needs {} {unit}, has {}", show(left), show(right)),
            (Origin::Divisibility, Shape::Binary(_, global, local), _) => {
                format!("{} is not a multiple of {}", show(global), show(local))
            }
            (.., Some(symbol)) => format!("{} {symbol} {} is false", show(left), show(right)),
            _ => "it is false".into(),
        })
    }

    fn broken_part(&self, values: &[Value]) -> Option<&Term> {
        self.term.conjuncts().into_iter().find(|part| evaluate(part, values).is_ok_and(|value| !value.is_true()))
    }
}

impl From<&Faulty> for Diagnostic {
    fn from(faulty: &Faulty) -> Self {
        let help = match faulty.fault {
            Fault::Type => "a value in quotes is a string, and bit operators take only integers",
            _ => "add a constraint that excludes such configurations",
        }
        .to_owned();
        Self::error(faulty.to_string()).at(faulty.rule.location().cloned()).help(help)
    }
}

pub(crate) fn named(parameters: &[Parameter], values: &[Value]) -> Settings {
    parameters.iter().map(|parameter| parameter.name.clone()).zip(values.iter().copied()).collect()
}

/// A term that reads only parameters, at their `values`.
pub fn evaluate(term: &Term, values: &[Value]) -> Evaluated {
    term.evaluate(&|variable| if let Variable::Parameter(at) = variable { Some(values[at]) } else { None })
}

/// The settings as text, such as `WG_X=16, WG_Y=8`.
pub fn describe(settings: &Settings) -> String {
    let pairs: Vec<_> = settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
    if pairs.is_empty() { "(no parameters)".into() } else { pairs.join(", ") }
}
