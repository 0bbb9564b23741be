//! All that a program is built from: its source, the headers that it includes, and its options.

use std::path::{Component, Path, PathBuf};

use crate::wire::wire_struct;

/// The option that makes a driver keep the names and types of arguments. It changes no code.
pub(crate) const ARGUMENT_INFO: &str = "-cl-kernel-arg-info";
/// The headers that are given to `clCompileProgram` lie as if in this folder.
const EMBEDDED_FOLDER: &str = "/embedded";
/// A model's limit on a source with its includes.
const MAX_HEADER_BYTES: u64 = 16 << 20;

wire_struct! {
    #[derive(Debug, Clone, Default, PartialEq)]
    pub struct Recipe {
        pub source: Vec<u8>,
        /// The options other than `-D` and `-I`.
        pub flags: Vec<String>,
        pub macros: Vec<Macro>,
        /// Those in which a header was found, in the order of the search.
        pub include_folders: Vec<PathBuf>,
        /// In the order of their first mention, in whichever branch of an `#if`.
        pub headers: Vec<Header>,
    }
}

wire_struct! {
    #[derive(Debug, Clone, PartialEq)]
    pub struct Macro {
        /// With its parameters, if it has any.
        pub name: String,
        pub body: String,
    }
}

wire_struct! {
    #[derive(Debug, Clone, PartialEq)]
    pub struct Header {
        /// As its `#include` has it.
        pub name: String,
        /// It is absolute, and has no `..`.
        pub path: PathBuf,
        pub text: Vec<u8>,
    }
}

struct Search<'a> {
    folders: Vec<PathBuf>,
    is_used: Vec<bool>,
    embedded: &'a [(String, Vec<u8>)],
    headers: Vec<Header>,
}

impl Recipe {
    /// Headers are looked for among `embedded`, in the `-I` folders of `options`, and then in `other_folders`.
    pub fn read(source: Vec<u8>, options: &str, embedded: &[(String, Vec<u8>)], other_folders: &[PathBuf]) -> Self {
        let mut recipe = Self { source, ..Self::default() };
        let mut folders = vec![PathBuf::from(EMBEDDED_FOLDER)];
        let mut words = words(options).into_iter();
        while let Some(word) = words.next() {
            let mut operand = || if word.len() > 2 { word[2..].to_owned() } else { words.next().unwrap_or_default() };
            match word.get(..2) {
                Some("-D") => recipe.define(&operand()),
                Some("-U") => {
                    let name = operand();
                    recipe.macros.retain(|own| own.name != name);
                    recipe.flags.push(format!("-U{name}"));
                }
                Some("-I") => folders.push(operand().into()),
                _ if word == ARGUMENT_INFO => {}
                _ => recipe.flags.push(word),
            }
        }
        let folders: Vec<_> = folders.iter().chain(other_folders).map(|folder| resolved(folder)).collect();
        let mut search = Search { is_used: vec![false; folders.len()], folders, embedded, headers: Vec::new() };
        search.follow_includes(&recipe.source, None);
        let used = search.folders.into_iter().zip(search.is_used).filter(|(_, is_used)| *is_used);
        Self { include_folders: used.map(|(folder, _)| folder).collect(), headers: search.headers, ..recipe }
    }

    /// The texts of the source and its headers as 32 hex digits, wherever the files lie. Plans hold it, so it is fixed:
    /// the 128-bit FNV-1a of each text in turn, each followed by a zero byte.
    pub fn fingerprint(&self) -> String {
        const OFFSET_BASIS: u128 = 0x6c62272e07bb014262b821756295c58d;
        const PRIME: u128 = (1 << 88) + 0x13b;
        let bytes = self.texts().flat_map(|text| text.iter().chain(&[0]));
        format!("{:032x}", bytes.fold(OFFSET_BASIS, |hash, byte| (hash ^ u128::from(*byte)).wrapping_mul(PRIME)))
    }

    /// Whether the name stands anywhere in a text, or in the body of a macro.
    pub fn mentions(&self, name: &str) -> bool {
        self.texts().any(|text| String::from_utf8_lossy(text).contains(name))
            || self.macros.iter().any(|own| own.body.contains(name))
    }

    fn texts(&self) -> impl Iterator<Item = &Vec<u8>> {
        std::iter::once(&self.source).chain(self.headers.iter().map(|header| &header.text))
    }

    /// One program for two that are linked. It is `None` unless they were compiled with the same options.
    pub(crate) fn joined(mut self, other: &Self) -> Option<Self> {
        self.source.push(b'\n');
        self.source.extend(&other.source);
        extend_with_new(&mut self.headers, &other.headers);
        extend_with_new(&mut self.include_folders, &other.include_folders);
        (self.flags == other.flags && self.macros == other.macros).then_some(self)
    }

    fn define(&mut self, definition: &str) {
        let (name, body) = definition.split_once('=').unwrap_or((definition, "1"));
        self.macros.retain(|earlier| earlier.name != name);
        self.macros.push(Macro { name: name.to_owned(), body: body.to_owned() });
    }
}

impl Search<'_> {
    /// `own_folder` is that of the file which has this text. A program's source has none.
    fn follow_includes(&mut self, text: &[u8], own_folder: Option<&Path>) {
        for name in String::from_utf8_lossy(text).lines().filter_map(included_name) {
            let Some(header) = self.find(name, own_folder) else { continue };
            if self.headers.iter().all(|known| known.path != header.path) {
                self.headers.push(header.clone());
                self.follow_includes(&header.text, header.path.parent());
            }
        }
    }

    fn find(&mut self, name: &str, own_folder: Option<&Path>) -> Option<Header> {
        if let Some(beside) = own_folder.and_then(|folder| self.load(name, folder)) {
            return Some(beside);
        }
        let (position, header) =
            self.folders.iter().enumerate().find_map(|(at, own)| Some((at, self.load(name, own)?)))?;
        self.is_used[position] = true;
        Some(header)
    }

    fn load(&self, name: &str, folder: &Path) -> Option<Header> {
        let path = resolved(&folder.join(name));
        let embedded = self.embedded.iter().find(|(own, _)| resolved(&Path::new(EMBEDDED_FOLDER).join(own)) == path);
        let is_readable = || path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_HEADER_BYTES);
        let text = match embedded {
            Some((_, text)) => text.clone(),
            None if is_readable() => std::fs::read(&path).ok()?,
            None => return None,
        };
        Some(Header { name: name.to_owned(), path, text })
    }
}

fn included_name(line: &str) -> Option<&str> {
    let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.trim_start();
    Some(operand.strip_prefix(['"', '<'])?.split_once(['"', '>'])?.0)
}

/// Drivers split options at spaces outside double quotes, and drop the quotes unless a backslash comes first.
fn words(options: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut is_quoted = false;
    for character in options.chars() {
        let word = words.last_mut().expect("there is always a last word");
        match character {
            '"' if word.ends_with('\\') => word.replace_range(word.len() - 1.., "\""),
            '"' => is_quoted = !is_quoted,
            _ if character.is_whitespace() && !is_quoted => words.push(String::new()),
            _ => word.push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The absolute path, without `..`.
fn resolved(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in std::env::current_dir().unwrap_or_else(|_| "/".into()).join(path).components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

fn extend_with_new<T: Clone + PartialEq>(known: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !known.contains(item) {
            known.push(item.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_split_as_drivers_split_them() {
        let options =
            "-D A=1 -DB -cl-mad-enable -DA=2\n-D T=\"unsigned int\" -DS=\\\"x\\\" -DGONE -U GONE -cl-kernel-arg-info";
        let recipe = Recipe::read(Vec::new(), options, &[], &[]);
        let macros: Vec<_> = recipe.macros.iter().map(|Macro { name, body }| format!("{name}={body}")).collect();
        assert_eq!(macros, ["B=1", "A=2", "T=unsigned int", "S=\"x\""]);
        assert_eq!(recipe.flags, ["-cl-mad-enable", "-UGONE"]);
    }

    #[test]
    fn a_fingerprint_follows_the_headers_texts_and_not_their_places() {
        let fingerprint = |inner: &str| {
            let folder = tempfile::tempdir().unwrap();
            std::fs::create_dir(folder.path().join("sub")).unwrap();
            std::fs::write(folder.path().join("sub/a.h"), "#include \"../b.h\"").unwrap();
            std::fs::write(folder.path().join("b.h"), format!("#include <sub/a.h>\n{inner}")).unwrap();
            Recipe::read(b" # include <sub/a.h>".into(), "", &[], &[folder.path().into()]).fingerprint()
        };
        assert_eq!(fingerprint("int x;"), fingerprint("int x;"));
        assert_ne!(fingerprint("int x;"), fingerprint("int y;"));
        assert_eq!(
            Recipe { source: b"a".into(), ..Recipe::default() }.fingerprint(),
            "0880954519ab1be95aa0733055b70e0c"
        );
    }
}
