//! The compiler options that build a kernel's own file as it was tuned, and where options cannot do that.
//!
//! Tuning builds a text with the macros in front and the includes expanded. Here the compiler has to do both.

use std::path::Path;

use cutset_model::kernel::{IncludePaths, Language};
use cutset_plan::launch::Launch;

use super::driver_names::is_a_drivers_name;

#[derive(Default)]
pub struct BuildOptions {
    words: Vec<String>,
    /// Each says why a driver may build something else with these options.
    pub caveats: Vec<String>,
}

impl BuildOptions {
    pub fn of(launch: &Launch, includes: &IncludePaths) -> Self {
        let program = launch.program();
        let mut options = Self { words: program.options.clone(), caveats: Vec::new() };
        for folder in &includes.folders {
            options.add_path("-I", folder);
        }
        for file in &includes.forced {
            options.add_path("-include ", file);
            options.caveats.push("-include is no option of OpenCL's, and PoCL refuses it".to_owned());
        }
        for (name, body) in &program.macros {
            options.define(name, body);
        }
        if launch.programs.len() > 1 {
            options.caveats.push("its steps have macros of their own, and these are the first step's".to_owned());
        }
        if program.lacks_a_pragma {
            options.caveats.push("it was tuned without the `#pragma unroll` whose factor is 0".to_owned());
        }
        // The rest is about OpenCL's drivers.
        if program.language != Language::OpenCl {
            options.caveats.retain(|caveat| !caveat.contains("driver") && !caveat.contains("PoCL"));
        }
        options
    }

    pub fn text(&self) -> String {
        self.words.join(" ")
    }

    /// An absolute path holds wherever the host program runs. But drivers disagree on quotes, so a path that would
    /// need them stays as the model reaches it.
    fn add_path(&mut self, flag: &str, path: &Path) {
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let spellings = [absolute.to_string_lossy(), path.to_string_lossy()];
        let is_plain = |character: char| character.is_alphanumeric() || "_+-./,:=@%".contains(character);
        match spellings.iter().find(|spelling| spelling.chars().all(is_plain)) {
            Some(plain) => self.words.push(format!("{flag}{plain}")),
            None => {
                self.words.push(format!("{flag}{}", quoted(&absolute.to_string_lossy())));
                self.caveats.push(format!("the path `{}` needs quotes, which PoCL does not read", path.display()));
            }
        }
    }

    fn define(&mut self, name: &str, body: &str) {
        if is_a_drivers_name(name) {
            self.caveats
                .push(format!("-D{name} also applies to the driver's own header, which may use the name `{name}`"));
        }
        if body.chars().all(|character| character.is_ascii_alphanumeric() || "_+-.".contains(character)) {
            self.words.push(format!("-D{name}={body}"));
        } else {
            self.words.push(format!("-D{name}={}", quoted(body)));
            self.caveats.push(format!("the value of `{name}` needs quotes, which drivers read in different ways"));
        }
    }
}

/// The text also stays one word in a shell.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        if matches!(character, '\\' | '"' | '$' | '`') {
            quoted.push('\\');
        }
        quoted.push(character);
    }
    quoted + "\""
}
