//! Finds NVRTC on the disk: in a toolkit, or in NVIDIA's wheel for Python.

use std::ffi::CStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const LIBRARY: &str = "libnvrtc.so.";
const BUILT_INS: &str = "libnvrtc-builtins.so.";
const USUAL_PREFIXES: [&str; 3] = ["/usr/local/cuda", "/opt/cuda", "/usr"];
/// Below a toolkit's prefix.
const LIBRARY_FOLDERS: [&str; 3] = ["lib64", "lib", "lib/x86_64-linux-gnu"];
/// From the library's folder. Before CUDA 13, each wheel had a folder of its own.
const INCLUDE_FOLDERS: [&str; 6] = [
    "../include",
    "../include/cccl",
    "../targets/x86_64-linux/include",
    "../../include",
    "../../cuda_runtime/include",
    "../../cuda_cccl/include",
];
/// A folder with one of these has CUDA's headers.
const TELLING_HEADERS: [&str; 2] = ["cuda_fp16.h", "cuda/std"];

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(in crate::cuda) struct Version {
    pub major: i32,
    pub minor: i32,
}

pub(super) struct Installation {
    pub library: PathBuf,
    pub major: i32,
}

/// Those that the environment names come first. Python is asked only if nothing else will do.
pub(super) fn all() -> impl Iterator<Item = Installation> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let named = ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable);
    let own_file = own_file();
    let around_cutset = own_file.iter().flat_map(|file| file.ancestors().skip(1).take(2)).map(Path::to_owned);
    let prefixes = named.map(PathBuf::from).chain(around_cutset).chain(USUAL_PREFIXES.map(PathBuf::from));
    let mut folders: Vec<_> = prefixes.flat_map(|prefix| library_folders(&prefix)).collect();
    folders.extend(variable("LD_LIBRARY_PATH").iter().flat_map(std::env::split_paths));
    let of_python = std::iter::once_with(pythons_folders).flatten().flat_map(|site| wheel_folders(&site));
    folders.into_iter().chain(of_python).flat_map(|folder| in_folder(&folder))
}

impl Installation {
    /// NVRTC opens this by its bare name, which finds it in a wheel only if it is loaded already.
    pub fn built_ins(&self) -> impl Iterator<Item = PathBuf> {
        named_in(self.folder(), &format!("{BUILT_INS}{}.", self.major)).into_iter()
    }

    pub fn include_folders(&self) -> Vec<PathBuf> {
        let folders = INCLUDE_FOLDERS.iter().filter_map(|relative| self.folder().join(relative).canonicalize().ok());
        folders.filter(|folder| TELLING_HEADERS.iter().any(|header| folder.join(header).exists())).collect()
    }

    fn folder(&self) -> &Path {
        self.library.parent().expect("it was found in a folder")
    }
}

/// A prefix may be a toolkit, an environment of Python's, or a folder of packages.
fn library_folders(prefix: &Path) -> Vec<PathBuf> {
    let mut folders = LIBRARY_FOLDERS.map(|folder| prefix.join(folder)).to_vec();
    folders.extend(wheel_folders(prefix));
    for python in named_in(&prefix.join("lib"), "python3") {
        folders.extend(wheel_folders(&python.join("site-packages")));
    }
    folders
}

fn wheel_folders(packages: &Path) -> Vec<PathBuf> {
    named_in(&packages.join("nvidia"), "cu").into_iter().map(|wheel| wheel.join("lib")).collect()
}

fn pythons_folders() -> Vec<PathBuf> {
    let mut command = Command::new("python3");
    command.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).stdin(Stdio::null());
    let printed = command.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&printed).lines().filter(|line| !line.is_empty()).map(PathBuf::from).collect()
}

fn in_folder(folder: &Path) -> Vec<Installation> {
    let installation = |library: PathBuf| {
        let version = library.file_name()?.to_str()?.strip_prefix(LIBRARY)?;
        Some(Installation { major: version.split('.').next()?.parse().ok()?, library })
    };
    named_in(folder, LIBRARY).into_iter().filter_map(installation).collect()
}

/// The entries whose names start so. Of several versions, the latest is first.
fn named_in(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().as_bytes().starts_with(start.as_bytes()));
    let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
    paths.sort_unstable_by(|one, other| other.cmp(one));
    paths
}

/// The program or the shared library that has this code.
fn own_file() -> Option<PathBuf> {
    // SAFETY: the struct is pointers, and the loader sets the name to a string that lasts while the file is loaded.
    let name = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(own_file as *const _, &mut found) != 0 && !found.dli_fname.is_null();
        is_known.then(|| PathBuf::from(std::ffi::OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes())))
    };
    name.filter(|name| name.is_absolute()).or_else(|| std::env::current_exe().ok())
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
