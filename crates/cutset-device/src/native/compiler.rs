//! Has the system's compiler make a shared library of a native program.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use cutset_model::kernel::Toolchain;
use cutset_plan::launch::Program;

use super::glue::Glue;
use crate::error::DeviceError;
use crate::process::own_folder;

/// The user's options come later, and so win. With `-Bsymbolic`, a function called `step` or `time` is the user's own
/// and not the C library's. With `-z defs`, a missing function fails the build and not the run.
const DEFAULT_OPTIONS: [&str; 5] = ["-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-Wl,-z,defs"];

pub(super) struct Compiled {
    pub library: Vec<u8>,
    pub log: String,
}

pub(super) fn compile(program: &Program, toolchain: &Toolchain) -> Result<Compiled, DeviceError> {
    let folder = own_folder().map_err(cannot_write)?;
    let source = folder.path().join(if toolchain.is_cpp { "cutset.cpp" } else { "cutset.c" });
    let library = folder.path().join("cutset.so");
    let glue = Glue::of(program);
    std::fs::write(&source, program.text() + &glue.text(toolchain.is_cpp)).map_err(cannot_write)?;

    let mut command = command(program, toolchain, &source)?;
    command.arg("-o").arg(&library).env("TMPDIR", folder.path()).env("LC_ALL", "C").stdin(Stdio::null());
    let output = command.output().map_err(|cause| not_installed(toolchain, &cause))?;
    let log = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    if !output.status.success() {
        return Err(glue.blame(if log.is_empty() {
            format!("the compiler ended with {}", output.status)
        } else {
            log
        }));
    }
    let library =
        std::fs::read(&library).map_err(|_| DeviceError::Build(format!("the compiler made no library\n{log}")))?;
    Ok(Compiled { library, log })
}

fn command(program: &Program, toolchain: &Toolchain, source: &Path) -> Result<Command, DeviceError> {
    let compiler = words(&toolchain.compiler)?;
    let (name, own_options) = compiler.split_first().ok_or_else(|| unquotable(&toolchain.compiler))?;
    let mut command = Command::new(name);
    command.args(own_options).args(DEFAULT_OPTIONS).arg(source);
    // A model in memory may name a folder that does not exist.
    if toolchain.folder.is_dir() {
        command.current_dir(&toolchain.folder);
    }
    for (position, folder) in toolchain.include_folders.iter().enumerate() {
        command.arg(if position == 0 { "-iquote" } else { "-I" }).arg(folder);
    }
    for option in &program.options {
        for word in words(option)? {
            // The library must also be found when it is loaded.
            if let Some(folder) = word.strip_prefix("-L").filter(|folder| !folder.is_empty()) {
                add_run_path(&mut command, &toolchain.folder.join(folder));
            }
            command.arg(word);
        }
    }
    for library in &toolchain.libraries {
        if library.contains('/') || library.ends_with(".a") || library.contains(".so") {
            let path = toolchain.folder.join(library);
            add_run_path(&mut command, path.parent().unwrap_or(&path));
            command.arg(path);
        } else {
            command.arg(format!("-l{library}"));
        }
    }
    command.arg("-lm");
    Ok(command)
}

fn add_run_path(command: &mut Command, folder: &Path) {
    command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder);
}

/// Splits as a shell would, though none is involved.
fn words(text: &str) -> Result<Vec<String>, DeviceError> {
    shlex::split(text).ok_or_else(|| unquotable(text))
}

fn unquotable(text: &str) -> DeviceError {
    DeviceError::Build(format!("`{text}` cannot be split into words; close its quotes"))
}

fn not_installed(toolchain: &Toolchain, cause: &io::Error) -> DeviceError {
    let (package, variable) = if toolchain.is_cpp { ("g++", "CXX") } else { ("gcc", "CC") };
    DeviceError::NotInstalled(format!(
        "cannot start the compiler `{}`: {cause}. Install one, as with `sudo apt-get install {package}`, or set {variable}",
        toolchain.compiler
    ))
}

pub(super) fn cannot_write(cause: io::Error) -> DeviceError {
    DeviceError::NotInstalled(format!("cannot write a native program to TMPDIR: {cause}"))
}
