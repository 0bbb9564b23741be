//! `check`: says what a valid file holds.

use std::path::Path;

use cutset::{Failure, Session};
use cutset_engine::tools::{self, Checked};
use cutset_report::abridged;
use serde_json::json;

use crate::console::Console;

const MAX_NAMES: usize = 12;

pub fn check(session: &Session, path: &Path, console: &Console) -> Result<(), Failure> {
    let (kind, contents) = match tools::check(session)? {
        Checked::CostGraph { tasks, devices } => ("cost graph", format!(" of {tasks} tasks on {devices} devices")),
        Checked::Platform => ("platform", String::new()),
        Checked::Model { tasks, inputs, outputs } => {
            let inputs = abridged(inputs, MAX_NAMES);
            let outputs = abridged(outputs, MAX_NAMES);
            ("model", format!("\n  tasks: {tasks}\n  inputs: {inputs}\n  outputs: {outputs}"))
        }
    };
    console.show(&json!({ "valid": true, "kind": kind }), || format!("{} is a valid {kind}{contents}", path.display()));
    Ok(())
}
