//! The compiler options that read files. cutset follows them itself, so the compiler never sees them.

use std::path::{Path, PathBuf};

const FOLDER_FLAGS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
const FILE_FLAGS: [&str; 2] = ["-include", "-imacros"];

/// Where a source's includes come from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Includes {
    pub folders: Vec<PathBuf>,
    /// The names of the files that come before the source's first line.
    pub forced: Vec<String>,
    /// The model's folder, which the names in `forced` start from.
    pub base: PathBuf,
    /// Whether the compiler has headers of its own. It is left what is not among the model's own files.
    pub has_other_headers: bool,
}

/// As [`split_options`], for a compiler with headers of its own. A folder that is given by its full path holds a
/// library's, and stays an option.
pub(crate) fn split_among_headers(options: &[&str], base: &Path) -> (Vec<String>, Includes) {
    let (mut kept, mut includes) = split_options(options, base);
    let is_named_in_full = |folder: &mut PathBuf| {
        let full = folder.to_string_lossy();
        folder.is_absolute() && options.iter().any(|option| option.contains(&*full))
    };
    for folder in includes.folders.extract_if(.., is_named_in_full) {
        kept.push(format!("-I{}", folder.display()));
    }
    (kept, Includes { has_other_headers: true, ..includes })
}

/// The options that are left for the compiler, and what the others say.
pub(crate) fn split_options(options: &[&str], base: &Path) -> (Vec<String>, Includes) {
    let mut kept = Vec::new();
    let mut includes = Includes { base: base.to_owned(), ..Includes::default() };
    let mut words = options.iter().flat_map(|option| words_of(option.trim(), base));
    while let Some(word) = words.next() {
        let Some((flag, attached)) = reading_flag(word) else {
            kept.push(word.to_owned());
            continue;
        };
        let Some(path) = Some(attached).filter(|path| !path.is_empty()).or_else(|| words.next()) else { break };
        if FILE_FLAGS.contains(&flag) {
            includes.forced.push(path.to_owned());
        } else {
            includes.folders.push(base.join(path));
        }
    }
    (kept, includes)
}

/// An option stays whole, with any spaces in its path, unless it is a command line with a flag that reads files.
fn words_of<'a>(option: &'a str, base: &Path) -> Vec<&'a str> {
    let is_one_path = reading_flag(option).is_some_and(|(_, path)| base.join(path).exists());
    let reads_files = option.split_whitespace().any(|word| reading_flag(word).is_some());
    if option.is_empty() || (reads_files && !is_one_path) { option.split_whitespace().collect() } else { vec![option] }
}

/// The flag that `word` starts with, and the path that follows it.
fn reading_flag(word: &str) -> Option<(&'static str, &str)> {
    FOLDER_FLAGS.into_iter().chain(FILE_FLAGS).find_map(|flag| Some((flag, word.strip_prefix(flag)?.trim())))
}
