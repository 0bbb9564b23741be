//! A pruning as plain data, which serialised is its JSON.

use cutset_model::expr::Value;
use cutset_model::space::Settings;
use indexmap::IndexMap;
use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
pub struct Pruning {
    pub spaces: Vec<SpaceSummary>,
}

/// Counts are decimal strings, because they pass 2^64.
#[derive(Debug, Clone, Serialize)]
pub struct SpaceSummary {
    pub task: String,
    pub device: String,
    #[serde(flatten)]
    pub findings: SpaceFindings,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SpaceFindings {
    pub cartesian: String,
    pub feasible: String,
    pub rules: Vec<RuleCount>,
    /// By parameter, the values that are in no feasible configuration.
    pub impossible: IndexMap<String, Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict: Option<Conflict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extreme: Option<ExtremeAnswer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<Why>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RuleCount {
    #[serde(flatten)]
    pub quote: Quote,
    /// Of those that pass the rules before it. `None` if that was too costly to count.
    pub removed: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Quote {
    pub rule: String,
    /// `FILE:LINE` for a constraint, and `OpenCL` for a generic rule.
    pub from: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Conflict {
    pub rules: Vec<Quote>,
    pub method: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ExtremeAnswer {
    /// `maximum` or `minimum`.
    pub kind: &'static str,
    pub expression: String,
    pub value: Value,
    pub config: Settings,
    pub method: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Why {
    pub config: Settings,
    pub feasible: bool,
    pub broken: Vec<Broken>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest: Option<Settings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Broken {
    #[serde(flatten)]
    pub quote: Quote,
    pub detail: String,
}
