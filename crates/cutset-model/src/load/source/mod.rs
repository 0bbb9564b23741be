//! Kernel source with its `#include`s expanded.
//!
//! The expanded text is what gets hashed and compiled. So an edited header is never missed, by the store or by a
//! driver's cache. For the same reason, a change to the text that this module makes orphans stored results.

mod lines;
mod memory;
mod options;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use lines::{Directive, FileQuery, Line, Lines, file_query};
pub(crate) use memory::InMemory;
pub(crate) use options::{Includes, split_among_headers, split_options};

use crate::diagnostic::read_limited;
use crate::kernel::IncludePaths;

const MAX_EXPANDED_BYTES: usize = 16 << 20;
/// GCC and Clang have the same limit.
const MAX_INCLUDE_DEPTH: usize = 200;

#[derive(Clone)]
pub(crate) struct Expanded {
    pub text: Arc<str>,
    pub includes: IncludePaths,
}

/// Adds each file that it reads from the disk to `read`.
pub(crate) fn expand(
    path: &Path,
    includes: &Includes,
    in_memory: &InMemory,
    read: &mut Vec<PathBuf>,
) -> Result<Expanded, String> {
    let mut expansion = Expansion {
        folders: &includes.folders,
        has_other_headers: includes.has_other_headers,
        in_memory,
        read,
        open: Vec::new(),
        guarded: IndexSet::new(),
        own_folders: IndexSet::new(),
        text: String::new(),
        bytes_ahead: 0,
    };
    let mut forced = Vec::new();
    for name in &includes.forced {
        // A compiler looks for such a file in the working directory.
        let found = expansion.find(name, &includes.base).unwrap_or_else(|| name.into());
        expansion.append(&found, name)?;
        forced.push(found);
    }
    expansion.append(path, &path.file_name().unwrap_or_default().to_string_lossy())?;

    // The source's own folder is searched first, and a header's serves only that header.
    let mut folders: IndexSet<_> =
        path.parent().and_then(|own| expansion.own_folders.shift_take(own)).into_iter().collect();
    folders.extend(includes.folders.iter().cloned());
    folders.extend(expansion.own_folders);
    let includes = IncludePaths { folders: folders.into_iter().collect(), forced };
    Ok(Expanded { text: expansion.text.into(), includes })
}

struct Expansion<'a> {
    folders: &'a [PathBuf],
    has_other_headers: bool,
    in_memory: &'a InMemory<'a>,
    read: &'a mut Vec<PathBuf>,
    /// The files that are being expanded, the outermost first.
    open: Vec<PathBuf>,
    /// The files with `#pragma once`.
    guarded: IndexSet<PathBuf>,
    /// The folders in which a file was found because the file that includes it is there.
    own_folders: IndexSet<PathBuf>,
    text: String,
    /// The bytes of the open files that have not been expanded yet.
    bytes_ahead: usize,
}

impl Expansion<'_> {
    /// `shown` is the name in the compiler's messages. It is not the full path, so that a model can be moved.
    fn append(&mut self, path: &Path, shown: &str) -> Result<(), String> {
        let identity = self.identity(path)?;
        if self.open.contains(&identity) {
            return Ok(());
        } else if self.open.len() == MAX_INCLUDE_DEPTH {
            return Err(format!("its includes are nested past the limit of {MAX_INCLUDE_DEPTH} levels"));
        }
        let bytes = self.load(path)?;
        let source = String::from_utf8_lossy(&bytes);
        if source.contains('\0') {
            return Err(format!("{} is not UTF-8 text; save it as UTF-8", path.display()));
        }
        let source = source.trim_start_matches('\u{feff}');
        self.bytes_ahead += source.len();
        self.check_size()?;

        let is_guarded = Lines::of(source).any(|line| line.directive == Some(Directive::PragmaOnce));
        if is_guarded {
            let (number, _) = self.guarded.insert_full(identity.clone());
            self.text += &format!("#ifndef CUTSET_ONCE_{number}\n#define CUTSET_ONCE_{number}\n");
        }
        if self.in_memory.get(path).is_none() {
            self.read.push(identity.clone());
        }
        self.open.push(identity);
        self.append_lines(source, path, &shown.replace(['"', '\\'], "/"))?;
        self.open.pop();
        if is_guarded {
            self.text += "#endif\n";
        }
        Ok(())
    }

    /// A path that is the same however the file is reached.
    fn identity(&self, path: &Path) -> Result<PathBuf, String> {
        match self.in_memory.get(path) {
            Some((identity, _)) => Ok(identity.to_owned()),
            None => path.canonicalize().map_err(|error| unreadable(path, &error)),
        }
    }

    fn load(&self, path: &Path) -> Result<Vec<u8>, String> {
        match self.in_memory.get(path) {
            Some((_, text)) => Ok(text.into()),
            None => read_limited(path).map_err(|error| unreadable(path, &error)),
        }
    }

    fn check_size(&self) -> Result<(), String> {
        if self.text.len() + self.bytes_ahead > MAX_EXPANDED_BYTES {
            return Err(format!("with its includes, the source is past the limit of {} MiB", MAX_EXPANDED_BYTES >> 20));
        }
        Ok(())
    }

    fn append_lines(&mut self, source: &str, path: &Path, shown: &str) -> Result<(), String> {
        self.text += &format!("#line 1 \"{shown}\"\n");
        let mut logical_start = self.text.len();
        for line in Lines::of(source) {
            self.bytes_ahead -= line.text.len();
            if !line.starts_in_comment {
                logical_start = self.text.len();
            }
            match line.directive.as_ref().filter(|directive| !self.is_left_to_the_compiler(directive, &line, path)) {
                None => line.append_to(&mut self.text),
                Some(directive) => {
                    self.text.truncate(logical_start);
                    self.carry_out(directive, path)?;
                    self.resume_after(&line, shown);
                }
            }
            self.check_size()?;
        }
        Ok(())
    }

    /// A compiler with headers of its own is told of the model's folders too.
    fn is_left_to_the_compiler(&self, directive: &Directive, line: &Line, from: &Path) -> bool {
        let own_folder = from.parent().unwrap_or(from);
        match directive {
            _ if !self.has_other_headers => false,
            Directive::PragmaOnce => false,
            Directive::Unfollowable(_) | Directive::AsksForFiles(_) => true,
            Directive::Include(name) if line.text.contains(&format!("<{name}>")) => {
                self.folders.iter().all(|folder| !folder.join(name).is_file())
            }
            Directive::Include(name) => self.find(name, own_folder).is_none(),
        }
    }

    /// A failure becomes an `#error`, since the directive may be in a branch that the preprocessor skips.
    fn carry_out(&mut self, directive: &Directive, from: &Path) -> Result<(), String> {
        match directive {
            Directive::PragmaOnce => {}
            Directive::Unfollowable(what) => self.text += &format!("#error cutset cannot follow {what}\n"),
            Directive::Include(name) => self.include(name, from.parent().unwrap_or(from))?,
            Directive::AsksForFiles(condition) => self.answer(condition, from.parent().unwrap_or(from)),
        }
        Ok(())
    }

    fn include(&mut self, name: &str, own_folder: &Path) -> Result<(), String> {
        let Some(path) = self.find_from(name, own_folder) else {
            self.text += &format!("#error cutset cannot find the included file \"{name}\"\n");
            return Ok(());
        };
        self.append(&path, name)
    }

    /// The driver is told of no folder, so it could not answer by itself.
    fn answer(&mut self, mut condition: &str, own_folder: &Path) {
        while let Some(FileQuery { before, file, after }) = file_query(condition) {
            let exists = self.find_from(file, own_folder).is_some();
            self.text += &format!("{before} {} ", u8::from(exists));
            condition = after;
        }
        self.text += condition;
        self.text += "\n";
    }

    /// Finds a file for one that lies in `own_folder`, and notes if that folder was needed.
    fn find_from(&mut self, name: &str, own_folder: &Path) -> Option<PathBuf> {
        let path = self.find(name, own_folder)?;
        if path == own_folder.join(name) {
            self.own_folders.insert(own_folder.to_owned());
        }
        Some(path)
    }

    /// Keeps the compiler's line numbers right, and a comment open, after a directive has been replaced.
    fn resume_after(&mut self, line: &Line, shown: &str) {
        let is_one_line = line.parts == 1 && !line.starts_in_comment;
        if is_one_line && line.directive == Some(Directive::PragmaOnce) {
            self.text += "\n";
        } else {
            self.text += &format!("#line {} \"{shown}\"\n", line.next_number);
        }
        if line.ends_in_comment {
            self.text += "/*";
        }
    }

    fn find(&self, name: &str, first_folder: &Path) -> Option<PathBuf> {
        let folders = std::iter::once(first_folder).chain(self.folders.iter().map(PathBuf::as_path));
        let candidates: Vec<_> = folders.map(|folder| folder.join(name)).collect();
        self.in_memory.find(name, &candidates).or_else(|| candidates.into_iter().find(|path| path.is_file()))
    }
}

fn unreadable(path: &Path, error: &std::io::Error) -> String {
    format!("cannot read {}: {error}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a.h` and `my headers/b.h` lie beside the source.
    fn expanded(source: &str, options: &[&str]) -> (String, Vec<String>) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("my headers")).unwrap();
        std::fs::create_dir(folder.path().join("inc")).unwrap();
        let files = [
            ("main.cl", source),
            ("a.h", "#include \"main.cl\"\nint a;\n"),
            ("my headers/b.h", "int b;\n"),
            ("inc/c.h", "#pragma once\nint c;\n"),
        ];
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let (kept, includes) = split_options(options, folder.path());
        let expanded = expand(&folder.path().join("main.cl"), &includes, &InMemory::default(), &mut Vec::new());
        (expanded.unwrap().text.to_string(), kept)
    }

    #[test]
    fn the_expanded_text_is_what_stored_keys_were_made_of() {
        let source = "\u{feff}#include <c.h> /* on\r\n#include \"a.h\"\r\n*/\r\n#include <missing.h>\r\n#include NAME";
        let expected = "#line 1 \"main.cl\"\n\
            #ifndef CUTSET_ONCE_0\n#define CUTSET_ONCE_0\n#line 1 \"c.h\"\n\nint c;\n#endif\n\
            #line 2 \"main.cl\"\n/*#include \"a.h\"\n*/\n\
            #error cutset cannot find the included file \"missing.h\"\n#line 5 \"main.cl\"\n\
            #error cutset cannot follow an include that is named by a macro\n#line 6 \"main.cl\"\n";
        assert_eq!(expanded(source, &["-Iinc"]).0, expected);
    }

    #[test]
    fn a_question_whether_a_file_exists_is_answered() {
        let source =
            "#if defined(__has_include) && __has_include( <c.h> ) // why\n#elif __has_include(\"no.h\")\n#endif\n";
        let (text, _) = expanded(source, &["-Iinc"]);
        assert!(text.contains("#if defined(__has_include) &&  1  \n"), "{text}");
        assert!(text.contains("#elif  0 \n"), "{text}");
    }

    #[test]
    fn an_include_is_seen_wherever_a_preprocessor_sees_it() {
        for source in [
            "/* why */ #include \"a.h\"",
            "/* why\n */ #include \"a.h\"",
            "# /* why */ include /* and\n how */ \"a.h\"",
            "#inc\\\nlude \\ \n \"a.h\"",
            "%:include \"a.h\"",
            "char quote = '\"'; /*\n*/\n#include \"a.h\"",
            "char *opening = \"\\\"/*\";\n#include \"a.h\"",
            "// no /* comment\n#include \"a.h\"",
            "int before;\r#include \"a.h\"\rint after;",
        ] {
            let (text, _) = expanded(source, &[]);
            assert!(text.matches("int a;").count() == 1 && !text.contains("include"), "{source:?} gave {text:?}");
        }
    }

    #[test]
    fn what_only_looks_like_an_include_is_left_alone() {
        for source in [
            "/*\n#include \"a.h\"\n*/",
            "// goes on \\\n#include \"a.h\"",
            "char quote = '\"'; /*\n#include \"a.h\"\n*/",
            "int x; /*\n*/ #include \"a.h\"",
            "#define QUOTED(include) \\\n#include",
        ] {
            assert_eq!(expanded(source, &[]).0, format!("#line 1 \"main.cl\"\n{source}\n"));
        }
    }

    #[test]
    fn lines_keep_their_numbers_after_a_directive_of_several() {
        assert!(expanded("/*\n*/ #include \\\n\"a.h\"\nint x;", &[]).0.ends_with("#line 4 \"main.cl\"\nint x;\n"));
    }

    #[test]
    fn options_that_read_files_are_followed_and_taken_out() {
        for options in [&["-w", "-I my headers"][..], &["-I", "my headers", "-w"], &["-w -iquote", "my headers"]] {
            let (text, kept) = expanded("#include <b.h>", options);
            assert!(text.contains("int b;") && kept == ["-w"], "{options:?}");
        }
        let (text, kept) = expanded("int x;", &["-D A=1 -D B", "-isystem inc -include c.h -w"]);
        assert!(text.find("int c;").unwrap() < text.find("int x;").unwrap());
        assert_eq!(kept, ["-D A=1 -D B", "-w"]);
    }
}
