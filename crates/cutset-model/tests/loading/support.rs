//! Loads models from text, and puts what comes of it into words.

use cutset_model::device::Device;
use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile};
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::Model;
use cutset_plan::launch::Launch;

pub const KERNEL: &str = r#"
[constants]
n = 64
[kernels.copy]
source = "k.cl"
global = ["n"]
local = ["WG"]
parameters = { WG = [8, 16] }
args = [
  { name = "x", type = "f32", shape = ["n"], access = "read" },
  { name = "y", type = "f32", shape = ["n"], access = "write" },
]
"#;

pub fn load_with(name: &str, text: &str, overrides: &[&str]) -> Result<Model, Diagnostics> {
    load_beside("// copy WG HALF n", name, text, overrides)
}

/// Loads a model whose `k.cl` holds `source`.
pub fn load_beside(source: &str, name: &str, text: &str, overrides: &[&str]) -> Result<Model, Diagnostics> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), source).unwrap();
    let overrides: Vec<_> = overrides.iter().map(|pair| pair.parse().unwrap()).collect();
    Model::from_file(&SourceFile::new(&folder.path().join(name), text), &overrides)
}

pub fn load(text: &str) -> Model {
    load_with("model.toml", text, &[]).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

/// Each diagnostic as `marked text: message; help`.
pub fn summarise(diagnostics: &Diagnostics) -> Vec<String> {
    let line = |Diagnostic { location, message, help, .. }: &Diagnostic| {
        let marked = location.as_ref().map_or("", |location| &location.file.text[location.span.clone()]);
        format!("{marked}: {message}{}", help.as_ref().map_or(String::new(), |help| format!("; {help}")))
    };
    diagnostics.0.iter().map(line).collect()
}

#[track_caller]
pub fn check(text: &str, expected: &[&str]) {
    let found = summarise(&load_with("model.toml", text, &[]).err().unwrap_or_default());
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(found, start)| found.starts_with(start)),
        "{found:#?}"
    );
}

pub fn with_tasks(tasks: &[(&str, &str, &str)]) -> String {
    let task = |(name, from, to): &(&str, &str, &str)| {
        format!("[tasks.{name}]\nkernel = 'copy'\nbind = {{ x = '{from}', y = '{to}' }}\n")
    };
    KERNEL.to_owned() + &tasks.iter().map(task).collect::<String>()
}

pub fn first_kernel(model: &Model) -> &Kernel {
    model.tasks[0].kernel.as_ref().unwrap()
}

pub fn launch(model: &Model, values: &[Value]) -> Launch {
    Launch::new(model, &model.tasks[0], first_kernel(model), values, &Device::imaginary("none")).unwrap()
}

/// The `#define` lines of the first task, joined by semicolons.
pub fn macros(model: &Model, values: &[Value]) -> String {
    let text = launch(model, values).program().text();
    let definitions = text.lines().map_while(|line| line.strip_prefix("#define "));
    definitions.collect::<Vec<_>>().join("; ")
}

/// Asserts that each warning has the words of one of `expected`, in order.
#[track_caller]
pub fn assert_warnings(model: &Model, expected: &[&str]) {
    let found = summarise(&model.warnings);
    let agree = found.iter().zip(expected).all(|(warning, words)| warning.contains(words));
    assert!(found.len() == expected.len() && agree, "{found:#?}");
}
