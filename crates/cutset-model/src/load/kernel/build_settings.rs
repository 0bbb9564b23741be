//! How a source is built: its `language`, `options`, `libraries` and `entry`.

use std::path::{Path, PathBuf};

use crate::document::Node;
use crate::kernel::{Language, Toolchain};
use crate::load::source::{self, Includes};
use crate::reader::{Reader, Table};

const DIALECTS: [(&str, Dialect); 4] =
    [("opencl", Dialect::OpenCl), ("cuda", Dialect::Cuda), ("c", Dialect::C), ("c++", Dialect::Cpp)];
/// These mean the same to every compiler.
const PREPROCESSOR_FLAGS: [&str; 3] = ["-D", "-U", "-I"];

/// A `language` as a model names it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Dialect {
    #[default]
    OpenCl,
    Cuda,
    C,
    Cpp,
}

#[derive(Clone, Default)]
pub(super) struct BuildSettings {
    dialect: Dialect,
    options: Vec<&'static str>,
    libraries: Vec<&'static str>,
    pub entry: Option<&'static str>,
}

impl BuildSettings {
    pub fn of_kernel(reader: &Reader, kernel: &Table) -> Self {
        Self::default().for_file(kernel.get("source")).with_keys_of(reader, kernel)
    }

    /// The settings of one entry of `sources` that is a table.
    pub fn refined(&self, reader: &Reader, source: &Table) -> Self {
        let own = if source.get("language").is_some() { self.clone() } else { self.for_file(source.get("file")) };
        Self { entry: source.string("entry"), ..own.with_keys_of(reader, source) }
    }

    /// The settings for a file whose language only its name can tell.
    pub fn for_file(&self, name: Option<&Node>) -> Self {
        let ending = name.and_then(Node::as_str).and_then(|name| Path::new(name).extension());
        match ending.and_then(|ending| ending.to_str()) {
            Some("cu") => self.in_dialect(Dialect::Cuda),
            Some("cl") if self.is_cuda() => self.in_dialect(Dialect::OpenCl),
            _ => self.clone(),
        }
    }

    /// In another language, it keeps only the preprocessor's options.
    fn in_dialect(&self, dialect: Dialect) -> Self {
        if dialect == self.dialect {
            return self.clone();
        }
        Self { dialect, options: preprocessor_options(&self.options), ..Self::default() }
    }

    fn with_keys_of(&self, reader: &Reader, table: &Table) -> Self {
        let named = table.get("language").and_then(|node| reader.choice(node, "language", &DIALECTS));
        let mut own = self.in_dialect(named.unwrap_or(self.dialect));
        let strings = |key| reader.items(table.get(key)).iter().filter_map(|item| reader.string(item));
        own.options.extend(strings("options"));
        own.libraries.extend(strings("libraries"));
        if !own.is_native() {
            table.refuse(&["libraries"], "is for a native function; give it language = \"c\" or \"c++\"");
        }
        own
    }

    pub fn is_native(&self) -> bool {
        matches!(self.dialect, Dialect::C | Dialect::Cpp)
    }

    pub fn is_cuda(&self) -> bool {
        self.dialect == Dialect::Cuda
    }

    /// The options that are left for the compiler, and what the others say.
    pub fn split(&self, reader: &Reader) -> (Vec<String>, Includes) {
        let split = if self.dialect == Dialect::OpenCl { source::split_options } else { source::split_among_headers };
        split(&self.options, reader.file.folder())
    }

    pub fn language(&self, source: &Path, includes: &Includes) -> Language {
        let folders = source.parent().into_iter().chain(includes.folders.iter().map(PathBuf::as_path));
        let include_folders = folders.map(absolute).collect();
        let (variable, default) = match self.dialect {
            Dialect::OpenCl => return Language::OpenCl,
            Dialect::Cuda => return Language::Cuda { include_folders },
            Dialect::C => ("CC", "cc"),
            Dialect::Cpp => ("CXX", "c++"),
        };
        let chosen = std::env::var(variable).ok().filter(|command| !command.trim().is_empty());
        Language::Native(Toolchain {
            is_cpp: self.dialect == Dialect::Cpp,
            compiler: chosen.unwrap_or(default.to_owned()),
            libraries: self.libraries.iter().map(|name| (*name).to_owned()).collect(),
            folder: absolute(&includes.base),
            include_folders,
        })
    }
}

fn preprocessor_options(options: &[&'static str]) -> Vec<&'static str> {
    let mut kept = Vec::new();
    let mut words = options.iter().flat_map(|option| option.split_whitespace());
    while let Some(word) = words.next() {
        if PREPROCESSOR_FLAGS.iter().any(|flag| word.starts_with(flag)) {
            kept.push(word);
        }
        if PREPROCESSOR_FLAGS.contains(&word) {
            kept.extend(words.next());
        }
    }
    kept
}

fn absolute(folder: &Path) -> PathBuf {
    std::path::absolute(Path::new(".").join(folder)).unwrap_or_else(|_| folder.to_owned())
}
