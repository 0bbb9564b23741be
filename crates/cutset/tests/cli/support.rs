//! What the tests share: a folder to run cutset in, a small model, and checks of what a command printed.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// y = 2x + 1 over 256 floats. A test adds its parameters.
pub const LINE_MODEL: &str = r#"
[constants]
n = 256
[kernels.line]
source = "line.cl"
global = ["n"]
local = ["WG"]
args = [
  { name = "x", type = "f32", shape = ["n"], access = "read" },
  { name = "y", type = "f32", shape = ["n"], access = "write" },
]
"#;
pub const LINE_KERNEL: &str = "__kernel void line(__global const float *x, __global float *y) {
    y[get_global_id(0)] = 2.0f * x[get_global_id(0)] + 1.0f;
}";

/// One frame on the CPU.
pub const ONCE: &str = "--platform cpu.toml --frames 1";

/// A working directory. Its name has a space and an accent, as users' do.
pub struct Folder(tempfile::TempDir);

/// A command that has ended.
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    /// Its `cpu.toml` keeps a test off any GPU, where an endless kernel could not be stopped.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("café test").tempdir().unwrap());
        std::fs::create_dir(folder.path("tmp")).unwrap();
        std::fs::create_dir(folder.path("locks")).unwrap();
        folder.write("cpu.toml", "devices.cpu.type = 'cpu'");
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub fn line(parameters: &str) -> Self {
        Self::with(&[("model.toml", &format!("{LINE_MODEL}{parameters}")), ("line.cl", LINE_KERNEL)])
    }

    /// A copy of one of the bundled models.
    pub fn bundled(name: &str) -> Self {
        Self::copy_of(&repository().join("models").join(name))
    }

    /// Hidden folders are left out, since a store may lie in one.
    pub fn copy_of(original: &Path) -> Self {
        let folder = Self::with(&[]);
        let mut open = vec![PathBuf::new()];
        while let Some(inner) = open.pop() {
            for entry in std::fs::read_dir(original.join(&inner)).unwrap().map(Result::unwrap) {
                let name = inner.join(entry.file_name());
                if entry.path().is_file() {
                    folder.write(name, std::fs::read(entry.path()).unwrap());
                } else if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                    open.push(name);
                }
            }
        }
        folder
    }

    /// From now on its commands reach OpenCL through `tests/driver.c`.
    pub fn with_test_driver(self) -> Self {
        self.write("driver.c", include_str!("../driver.c"));
        self.shell("cc -shared -fPIC -o driver.so driver.c -Wl,--no-as-needed -l:libOpenCL.so.1").ending(0);
        self
    }

    /// From now on its driver says that every kernel takes this much local memory. PoCL 5 says 0 of all.
    pub fn with_reported_local_memory(self, bytes: u64) -> Self {
        self.write("local-memory", bytes.to_string());
        self.with_test_driver()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn write_numbers<T: bytemuck::Pod>(&self, name: &str, numbers: &[T]) {
        self.write(name, bytemuck::cast_slice(numbers));
    }

    pub fn read_numbers<T: bytemuck::Pod>(&self, name: &str) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&std::fs::read(self.path(name)).unwrap())
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        assert!(self.read(name).contains(from), "{name} has `{from}`");
        self.write(name, self.read(name).replace(from, to));
    }

    /// `line` is split at spaces. `configs/` in it is the repository's.
    pub fn command(&self, line: &str) -> Command {
        let word = |word: &str| if word.starts_with("configs/") { repository().join(word) } else { word.into() };
        let mut command = Command::new(env!("CARGO_BIN_EXE_cutset"));
        command.args(line.split(' ').map(word)).current_dir(self.path("")).env("TMPDIR", self.path("tmp"));
        // Tests run side by side, and some hold their device with a kernel that hangs.
        command.env("CUTSET_LOCK_DIR", self.path("locks"));
        if self.path("driver.so").exists() {
            command.env("OPENCL_DYLIB_PATH", self.path("driver.so")).env("DRIVER_LOG", self.path("driver.log"));
            command.env("DRIVER_LOCAL_MEMORY", self.path("local-memory"));
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// With `cutset` on the path, after the folder's own `bin`.
    pub fn shell(&self, script: &str) -> Ran {
        let mut folders = vec![self.path("bin"), Path::new(env!("CARGO_BIN_EXE_cutset")).parent().unwrap().to_owned()];
        folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        let path = std::env::join_paths(folders).unwrap();
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.path("")).env("PATH", path).env("TMPDIR", self.path("tmp"));
        command.env("CUTSET_LOCK_DIR", self.path("locks"));
        command.stdin(Stdio::null()).output().unwrap().into()
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).ending(0).json()
    }

    /// Runs `model.toml`, which must end verified, and returns the numbers of one output in all its frames.
    #[track_caller]
    pub fn output<T: bytemuck::Pod>(&self, buffer: &str, flags: &str) -> Vec<T> {
        let line = format!("run model.toml --rehearsals 0 --output {buffer}=output.raw {flags}");
        assert_eq!(self.json(&line)["verified"], true);
        self.read_numbers("output.raw")
    }

    /// The results of tuning `model.toml` on the CPU.
    #[track_caller]
    pub fn tune(&self, flags: &str) -> Value {
        self.json(format!("tune model.toml --platform cpu.toml {flags}").trim())["results"].take()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().unwrap_or(-1),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn ending(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn saying(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "`{text}` is not in:\n{}\n{}", self.out, self.err);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// The command that runs one test of this program again, in a process of its own.
pub fn this_test_alone(name: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", name]);
    command
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

/// The outcomes of one result, by rising value of a parameter.
pub fn outcomes<'a>(result: &'a Value, parameter: &str) -> Vec<&'a str> {
    let mut trials: Vec<_> = items(&result["trials"]).iter().collect();
    trials.sort_by_key(|trial| trial["config"][parameter].as_i64());
    trials.iter().map(|trial| trial["outcome"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn assert_all_correct(results: &Value, reference: &str) {
    for result in items(results) {
        let trials = items(&result["trials"]);
        assert!(!trials.is_empty(), "{result:#}");
        assert!(trials.iter().all(|trial| trial["outcome"] == "ok"), "{result:#}");
        assert_eq!(result["reference"], reference);
    }
}

/// Floats in -1..1 that no two seeds share.
pub fn noise(count: usize, seed: u64) -> Vec<f32> {
    use rand::{RngExt, SeedableRng};
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
    (0..count).map(|_| random.random_range(-1.0..1.0)).collect()
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(120), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The live processes that work in this folder: a command's workers inherit its directory.
pub fn processes_in(folder: &Folder) -> usize {
    let directory = folder.path("").canonicalize().unwrap();
    let processes =
        std::fs::read_dir("/proc").unwrap().filter_map(|process| process.ok()?.path().join("cwd").read_link().ok());
    processes.filter(|cwd| *cwd == directory).count()
}
