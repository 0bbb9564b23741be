//! Kernel source with its `#include`s expanded.
//!
//! The expanded text is what gets hashed and compiled. So an edited header is never missed, by the store or by a
//! driver's cache.

use std::path::{Path, PathBuf};

use crate::diagnostic::read_limited;

const MAX_EXPANDED_BYTES: usize = 16 << 20;

/// Adds each file that it reads to `read`.
pub(crate) fn expand(path: &Path, include_folders: &[PathBuf], read: &mut Vec<PathBuf>) -> Result<String, String> {
    let mut expansion = Expansion { include_folders, read, open: Vec::new(), seen: Vec::new(), text: String::new() };
    expansion.append(path, &path.file_name().unwrap_or_default().to_string_lossy())?;
    Ok(expansion.text)
}

/// Takes `-I folder` out of the compiler's options, since nothing is left for the compiler to include.
pub(super) fn split_options(options: &[&str], base: &Path) -> (Vec<String>, Vec<PathBuf>) {
    let (mut kept, mut folders) = (Vec::new(), Vec::new());
    let mut options = options.iter().map(|option| option.trim()).filter(|option| !option.is_empty());
    while let Some(option) = options.next() {
        match option.strip_prefix("-I") {
            Some("") => folders.extend(options.next().map(|folder| base.join(folder))),
            Some(folder) => folders.push(base.join(folder.trim())),
            None => kept.push(option.to_owned()),
        }
    }
    (kept, folders)
}

struct Expansion<'a> {
    include_folders: &'a [PathBuf],
    read: &'a mut Vec<PathBuf>,
    open: Vec<PathBuf>,
    seen: Vec<PathBuf>,
    text: String,
}

impl Expansion<'_> {
    /// `shown` is the name in the compiler's messages. It is not the full path, so that a model can be moved.
    fn append(&mut self, path: &Path, shown: &str) -> Result<(), String> {
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        let (bytes, identity) = (read_limited(path).map_err(unreadable)?, path.canonicalize().map_err(unreadable)?);
        if self.open.contains(&identity) {
            return Ok(());
        }
        let source = String::from_utf8_lossy(&bytes);
        if source.contains('\0') {
            return Err(format!("{} is not UTF-8 text; save it as UTF-8", path.display()));
        }
        let is_once = |line: &str| directive(line, "pragma").is_some_and(|rest| rest.starts_with("once"));
        let guard = source.lines().any(is_once).then(|| self.number(&identity));
        if let Some(number) = guard {
            self.text += &format!("#ifndef CUTSET_ONCE_{number}\n#define CUTSET_ONCE_{number}\n");
        }
        self.read.push(identity.clone());
        self.open.push(identity);
        let shown = shown.replace(['"', '\\'], "/");
        self.text += &format!("#line 1 \"{shown}\"\n");
        let mut in_comment = false;
        for (index, line) in source.trim_start_matches('\u{feff}').lines().enumerate() {
            let included = directive(line, "include").filter(|_| !in_comment);
            in_comment = ends_in_comment(line, in_comment);
            if let Some(rest) = included {
                self.include(rest, path)?;
                self.text += &format!("#line {} \"{shown}\"\n{}", index + 2, if in_comment { "/*" } else { "" });
            } else {
                self.text.extend([if is_once(line) { "" } else { line }, "\n"]);
            }
            if self.text.len() > MAX_EXPANDED_BYTES {
                return Err(format!(
                    "with its includes, the source is past the limit of {} MiB",
                    MAX_EXPANDED_BYTES >> 20
                ));
            }
        }
        self.open.pop();
        self.text += if guard.is_some() { "#endif\n" } else { "" };
        Ok(())
    }

    fn include(&mut self, operand: &str, from: &Path) -> Result<(), String> {
        let name = operand.strip_prefix(['"', '<']).and_then(|rest| rest.split_once(['"', '>'])).map(|(name, _)| name);
        let folders = from.parent().into_iter().chain(self.include_folders.iter().map(PathBuf::as_path));
        let found = name.and_then(|name| folders.map(|folder| folder.join(name)).find(|path| path.is_file()));
        match (found, name) {
            (Some(path), Some(name)) => return self.append(&path, name),
            // It may be in a branch that the preprocessor skips.
            (_, Some(name)) => self.text += &format!("#error cutset cannot find the included file \"{name}\"\n"),
            _ => self.text += "#error cutset cannot follow an include that is named by a macro\n",
        }
        Ok(())
    }

    fn number(&mut self, identity: &PathBuf) -> usize {
        self.seen.iter().position(|seen| seen == identity).unwrap_or_else(|| {
            self.seen.push(identity.clone());
            self.seen.len() - 1
        })
    }
}

fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim_start())
}

fn ends_in_comment(line: &str, mut in_comment: bool) -> bool {
    let (mut rest, mut in_string) = (line.as_bytes(), false);
    loop {
        rest = match (rest, in_comment, in_string) {
            ([], ..) | ([b'/', b'/', ..], false, false) => return in_comment,
            ([b'*', b'/', after @ ..], true, _) | ([b'/', b'*', after @ ..], false, false) => {
                in_comment = !in_comment;
                after
            }
            ([b'\\', _, after @ ..], false, true) => after,
            ([byte, after @ ..], ..) => {
                in_string ^= *byte == b'"' && !in_comment;
                after
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_are_expanded_unless_commented_out_or_circular() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("main.cl", "\u{feff}#include \"a.h\"\r\n/*\r\n#include \"a.h\"\r\n*/\r\n#include <missing.h>\r\n");
        write("a.h", "#include \"main.cl\"\nint a;\n");
        let text = expand(&folder.path().join("main.cl"), &[], &mut Vec::new()).unwrap();
        assert_eq!(text.matches("int a;").count(), 1);
        assert!(text.starts_with("#line 1 \"main.cl\"\n#line 1 \"a.h\"\n"), "{text}");
        assert!(text.contains("#line 2 \"main.cl\"\n/*\n#include \"a.h\"\n*/\n#error cutset cannot find"), "{text}");
    }
}
