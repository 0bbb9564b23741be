//! `init`: lists the examples, or says where a first model was written and what to do next.

use std::path::Path;

use cutset::Failure;
use cutset_engine::tools::{self, EXAMPLES, InitOptions};
use serde_json::json;

use crate::console::Console;

pub fn init(source: &Path, options: &InitOptions, console: &Console) -> Result<(), Failure> {
    let written = tools::init(source, options)?;
    console.warn_of(&written.warnings);
    let model = written.path.to_string_lossy();
    let next = if written.is_example { "explore" } else { "check" };
    console.show(&json!({ "model": model }), || {
        format!("Wrote {model}. Next: cutset {next} {}", shlex::try_quote(&model).unwrap_or_default())
    });
    Ok(())
}

pub fn list_examples(console: &Console) {
    console.show(&json!({ "examples": EXAMPLES.map(|example| example.name) }), || {
        let rows = EXAMPLES.map(|example| [example.name.to_owned(), example.summary.to_owned()]);
        let table = cutset_report::table(["example", ""], rows);
        format!("{table}\n\n`cutset init NAME` writes one. `cutset init FILE.cl` drafts a model of your own.")
    });
}
