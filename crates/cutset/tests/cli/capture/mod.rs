//! `capture` and `launch`, on host programs in C.

mod arguments;
mod edges;
mod frames;
mod launch;
mod processes;

use serde_json::Value;

use crate::support::{Folder, items};

/// No argument is `const`, as in much real code.
const KERNELS: &str = "
    #define I get_global_id(0)
    __kernel void twice(__global int *x, __global int *y) { y[I] = 2 * x[I]; }
    __kernel void plus(__global int *x, __global int *y) { y[I] = x[I] + 1; }
    __kernel void add_to(__global int *x, __global int *y) { y[I] += x[I]; }";

/// A folder with the program `./app`. `body` is its `main`, once k.cl is built.
fn program(kernels: &str, body: &str) -> Folder {
    let source = format!("#include \"program.h\"\nint main(int count, char **words) {{\nstart();\n{body}\n}}\n");
    let kernels = format!("{KERNELS}\n{kernels}");
    let folder =
        Folder::with(&[("program.h", include_str!("../../program.h")), ("app.c", &source), ("k.cl", &kernels)]);
    folder.shell("cc app.c -o app -pthread -l:libOpenCL.so.1").ending(0);
    folder
}

/// A capture whose program has behaved as it does without cutset.
struct Captured {
    folder: Folder,
    summary: Value,
    model: toml::Table,
}

impl Captured {
    #[track_caller]
    fn of(kernels: &str, body: &str) -> Self {
        Self::with(program(kernels, body), "", "")
    }

    /// `variables` are assignments for the shell.
    #[track_caller]
    fn with(folder: Folder, variables: &str, flags: &str) -> Self {
        let plain = folder.shell(&format!("{variables} ./app")).ending(0);
        let ran = folder.shell(&format!("{variables} cutset capture --into m --json {flags} -- ./app")).ending(0);
        let programs_own = ran.err.split("warning: ").next().unwrap();
        assert_eq!(programs_own, plain.err + &plain.out);
        Self { summary: ran.json(), model: folder.read("m/model.toml").parse().unwrap(), folder }
    }

    /// Nothing is left out, and the model's own run gives what the program's did.
    #[track_caller]
    fn whole(self) -> Self {
        assert_eq!(self.summary["left_out"], serde_json::json!([]));
        let run = self.folder.json("run m/model.toml --platform cpu.toml --budget 1 --frames 4 --rehearsals 0");
        assert_eq!(run["verified"], true);
        assert_ne!(run["expected_frames"], 0);
        self
    }

    /// Each as `writer>reader`, in the order of the readers.
    fn edges(&self) -> Vec<String> {
        let mut edges = Vec::new();
        for (reader, task) in self.model["tasks"].as_table().unwrap() {
            for binding in task.get("bind").iter().flat_map(|bindings| bindings.as_table().unwrap().values()) {
                let buffer = binding.get("from").unwrap_or(binding).as_str().unwrap();
                let writer = buffer.split('.').next().unwrap();
                if writer != reader && self.setting(buffer, "file").is_none() {
                    edges.push(format!("{writer}>{reader}"));
                }
            }
        }
        edges
    }

    fn cuts(&self) -> Vec<String> {
        let ends = |cut: &Value| [&cut["from"], &cut["to"]].map(|end| end.as_str().unwrap()).join(">");
        items(&self.summary["cuts"]).iter().map(ends).collect()
    }

    /// The key of a buffer, as TOML.
    fn setting(&self, buffer: &str, key: &str) -> Option<String> {
        Some(self.model["buffers"].get(buffer)?.get(key)?.to_string())
    }

    fn argument(&self, kernel: &str, name: &str) -> &toml::Value {
        let mut arguments = self.model["kernels"][kernel]["args"].as_array().unwrap().iter();
        arguments.find(|argument| argument["name"].as_str() == Some(name)).unwrap()
    }

    fn access(&self, kernel: &str, name: &str) -> &str {
        self.argument(kernel, name)["access"].as_str().unwrap()
    }

    /// Each as the kernel's name and the reason.
    fn left_out(&self) -> Vec<String> {
        let text = |own: &Value| [&own["kernel"], &own["why"]].map(|part| part.as_str().unwrap()).join(" ");
        items(&self.summary["left_out"]).iter().map(text).collect()
    }
}
