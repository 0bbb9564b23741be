//! How a source is built: its `language`, `options`, `libraries` and `entry`.

use std::path::{Path, PathBuf};

use crate::document::Node;
use crate::kernel::Toolchain;
use crate::load::source::{self, Includes};
use crate::reader::{Reader, Table};

const LANGUAGES: [(&str, Language); 3] = [("opencl", Language::OpenCl), ("c", Language::C), ("c++", Language::Cpp)];
/// These mean the same to every compiler.
const PREPROCESSOR_FLAGS: [&str; 3] = ["-D", "-U", "-I"];

#[derive(Clone, Copy, Default, PartialEq)]
enum Language {
    #[default]
    OpenCl,
    C,
    Cpp,
}

#[derive(Clone, Default)]
pub(super) struct BuildSettings {
    language: Language,
    options: Vec<&'static str>,
    libraries: Vec<&'static str>,
    pub entry: Option<&'static str>,
}

impl BuildSettings {
    pub fn of_kernel(reader: &Reader, kernel: &Table) -> Self {
        Self::default().with_keys_of(reader, kernel)
    }

    /// The settings of one entry of `sources`. In another language, it keeps only the preprocessor's options.
    pub fn refined(&self, reader: &Reader, source: &Table) -> Self {
        Self { entry: source.string("entry"), ..self.with_keys_of(reader, source) }
    }

    fn with_keys_of(&self, reader: &Reader, table: &Table) -> Self {
        let language = table.get("language").and_then(|node| language(reader, node)).unwrap_or(self.language);
        let mut own = if language == self.language {
            self.clone()
        } else {
            Self { language, options: preprocessor_options(&self.options), ..Self::default() }
        };
        let strings = |key| reader.items(table.get(key)).iter().filter_map(|item| reader.string(item));
        own.options.extend(strings("options"));
        own.libraries.extend(strings("libraries"));
        if !own.is_native() {
            table.refuse(&["libraries"], "is for a native function; give it language = \"c\" or \"c++\"");
        }
        own
    }

    pub fn is_native(&self) -> bool {
        self.language != Language::OpenCl
    }

    /// The options that are left for the compiler, and what the others say.
    pub fn split(&self, reader: &Reader) -> (Vec<String>, Includes) {
        let split = if self.is_native() { source::split_native_options } else { source::split_options };
        split(&self.options, reader.file.folder())
    }

    pub fn toolchain(&self, source: &Path, includes: &Includes) -> Option<Toolchain> {
        let (variable, default) = match self.language {
            Language::OpenCl => return None,
            Language::C => ("CC", "cc"),
            Language::Cpp => ("CXX", "c++"),
        };
        let chosen = std::env::var(variable).ok().filter(|command| !command.trim().is_empty());
        let folders = source.parent().into_iter().chain(includes.folders.iter().map(PathBuf::as_path));
        Some(Toolchain {
            is_cpp: self.language == Language::Cpp,
            compiler: chosen.unwrap_or(default.to_owned()),
            libraries: self.libraries.iter().map(|name| (*name).to_owned()).collect(),
            folder: absolute(&includes.base),
            include_folders: folders.map(absolute).collect(),
        })
    }
}

fn language(reader: &Reader, node: &Node) -> Option<Language> {
    if node.as_str() == Some("cuda") {
        return reader.advise(&node.span, "cutset cannot build CUDA", "it builds \"opencl\", \"c\" and \"c++\"");
    }
    reader.choice(node, "language", &LANGUAGES)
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
