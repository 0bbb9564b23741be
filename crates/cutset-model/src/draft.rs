//! A first model for an OpenCL C file, from its kernels' signatures. What a signature cannot say is marked as a guess.

use std::fmt::Write;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use crate::data::Element;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::document::{toml_key, toml_string};

const GLOBAL_SIZES: [u64; 3] = [1 << 16, 256, 32];
const GROUP_SIZES: [&[&str]; 3] =
    [&["[32, 64, 128, 256]"], &["[8, 16, 32]", "[1, 4, 8]"], &["[4, 8, 16]", "[1, 4]", "[1, 4]"]];
const GROUP_NAMES: [&str; 3] = ["WG_X", "WG_Y", "WG_Z"];
/// Of the macros that OpenCL C itself defines.
const BUILT_IN: [&str; 21] = [
    "CL_", "CLK_", "FLT_", "DBL_", "HALF_", "FP_", "M_", "INT_", "UINT_", "LONG_", "ULONG_", "SHRT_", "USHRT_",
    "CHAR_", "SCHAR_", "UCHAR_", "MAXFLOAT", "HUGE_VAL", "INFINITY", "NAN", "NULL",
];
const QUALIFIERS: [&str; 9] =
    ["const", "restrict", "volatile", "signed", "global", "local", "constant", "private", "restrict__"];

/// The model's text, for a file beside the source. A kernel that cutset cannot run is left out, with a warning.
pub fn draft(path: &Path) -> Result<(String, Diagnostics), Diagnostics> {
    let text = crate::load::expand_source(path, &[])?;
    let source = Source::new(&text);
    let (mut tables, mut warnings, mut dimensions) = (String::new(), Vec::new(), 1);
    for kernel in source.kernels() {
        match source.table(&kernel, &path.file_name().unwrap_or_default().to_string_lossy()) {
            Ok(table) => (tables, dimensions) = (tables + &table, dimensions.max(kernel.dimensions())),
            Err(cause) => warnings.push(Diagnostic::warning(format!("`{}` is left out: {cause}", kernel.name))),
        }
    }
    if tables.is_empty() {
        warnings.push(Diagnostic::error(format!("{} has no `__kernel` function that cutset can run", path.display())));
        return Err(Diagnostics(warnings));
    }
    let head = "# A draft from the kernels' signatures. Every size and scalar is a guess: put in the real ones.";
    Ok((
        format!("{head}\nversion = 1\n\n[constants]\nsize = {}\n{tables}", GLOBAL_SIZES[dimensions - 1]),
        Diagnostics(warnings),
    ))
}

struct Source<'a> {
    /// Words and single marks, without comments and strings.
    tokens: Vec<&'a str>,
    /// What each `typedef` and `#define` starts with.
    definitions: IndexMap<&'a str, &'a str>,
}

struct Kernel<'a> {
    name: &'a str,
    attributes: &'a [&'a str],
    arguments: &'a [&'a str],
    body: &'a [&'a str],
}

impl<'a> Source<'a> {
    fn new(mut text: &'a str) -> Self {
        let (mut tokens, mut definitions) = (Vec::new(), IndexMap::new());
        let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
        while let Some(first) = text.chars().next() {
            let skipped =
                [("//", "\n"), ("/*", "*/"), ("\"", "\""), ("#pragma OPENCL", "\n"), ("#line", "\n"), ("#error", "\n")];
            let past = |(open, close): (&str, &str)| {
                Some(text.strip_prefix(open)?.split_once(close).map_or("", |(_, rest)| rest))
            };
            if let Some(rest) = skipped.into_iter().find_map(past) {
                text = rest;
                continue;
            }
            let length = if is_in_word(first) {
                text.find(|next| !is_in_word(next)).unwrap_or(text.len())
            } else {
                first.len_utf8()
            };
            tokens.extend((!first.is_whitespace()).then(|| &text[..length]));
            text = &text[length..];
        }
        for window in tokens.windows(4) {
            if let ["#", "define", name, meaning] | ["typedef", meaning, name, ";"] = *window {
                definitions.insert(name, meaning);
            }
        }
        Self { tokens, definitions }
    }

    fn kernels(&self) -> Vec<Kernel<'_>> {
        let kernel = |start: usize| {
            let rest = &self.tokens[start..];
            let open = (2..rest.len()).take_while(|at| !["{", ";"].contains(&rest[*at])).find(|at| {
                rest[*at] == "("
                    && rest[..*at].contains(&"void")
                    && !rest[at - 1].starts_with("__attribute")
                    && is_outermost(&rest[..*at])
            })?;
            let arguments = enclosed(&rest[open..]);
            let after = &rest[(open + arguments.len() + 2).min(rest.len())..];
            let body = after.iter().position(|token| ["{", ";"].contains(token)).filter(|at| after[*at] == "{")?;
            let attributes = &self.tokens
                [self.tokens[..start].iter().rposition(|token| ["}", ";"].contains(token)).unwrap_or(0)..start + open];
            Some(Kernel { name: rest[open - 1], attributes, arguments, body: enclosed(&after[body..]) })
        };
        let mut seen = IndexSet::new();
        let starts = (0..self.tokens.len()).filter(|at| ["kernel", "__kernel"].contains(&self.tokens[*at]));
        starts.filter_map(kernel).filter(|kernel| seen.insert(kernel.name)).collect()
    }

    fn table(&self, kernel: &Kernel, file: &str) -> Result<String, String> {
        let (dimensions, name) = (kernel.dimensions(), toml_key(kernel.name));
        let sizes = format!("[{}]", vec!["\"size\""; dimensions].join(", "));
        let macros = self.undefined_macros(kernel);
        let required = kernel
            .attributes
            .iter()
            .position(|token| *token == "reqd_work_group_size")
            .map(|at| enclosed(&kernel.attributes[at + 1..]));
        let local: Vec<_> = match required {
            Some(sizes) => {
                sizes.split(|token| *token == ",").take(dimensions).map(|size| self.resolved(size)).collect()
            }
            None => GROUP_NAMES[..dimensions].iter().map(|name| name.to_string()).collect(),
        };
        let argument = |tokens: &[&str]| {
            self.argument(tokens, kernel, &sizes, &local.join(" * ")).map(|keys| format!("  {{ {keys} }},\n"))
        };
        let arguments = kernel.arguments.split(|token| *token == ",").filter(|tokens| !matches!(tokens, [] | ["void"]));
        let arguments = arguments.map(argument).collect::<Result<String, _>>()?;
        let local = local.iter().map(|size| toml_string(size)).collect::<Vec<_>>().join(", ");
        let mut text = format!(
            "\n[kernels.{name}]\nsource = {}\nglobal = {sizes}\nlocal = [{local}]\nargs = [\n{arguments}]\n",
            toml_string(file)
        );
        _ = writeln!(text, "\n[kernels.{name}.parameters]");
        let groups = GROUP_NAMES.iter().zip(GROUP_SIZES[dimensions - 1]).filter(|_| required.is_none());
        groups.clone().for_each(|(name, values)| _ = writeln!(text, "{name} = {values}"));
        for name in macros.into_iter().filter(|name| groups.clone().all(|(group, _)| group != name)) {
            _ = writeln!(
                text,
                "{name} = [1]   # the source uses this macro and does not define it: list the values to try"
            );
        }
        Ok(text)
    }

    fn argument(&self, tokens: &[&str], kernel: &Kernel, shape: &str, group: &str) -> Result<String, String> {
        let declared = tokens.split(|token| *token == "[").next().unwrap_or_default();
        let (name, before) = declared.split_last().ok_or("an argument has no name")?;
        let has = |qualifier: &str| {
            before.iter().take_while(|token| **token != "*").any(|token| token.trim_start_matches("__") == qualifier)
        };
        let words: Vec<_> = before
            .iter()
            .copied()
            .filter(|word| *word != "*" && !QUALIFIERS.contains(&word.trim_start_matches("__")))
            .collect();
        let written = if words == ["unsigned"] {
            "uint".to_owned()
        } else {
            words.iter().map(|word| self.meaning(word)).collect::<Vec<_>>().join(" ")
        };
        let element = Element::from_c_name(&written)
            .ok_or_else(|| format!("`{name}` is a `{written}`, and arguments must be numbers or arrays of them"))?;
        let role = match before.contains(&"*") || declared.len() < tokens.len() {
            true if has("local") => format!("local = {}", toml_string(group)),
            true if has("const") || has("constant") => format!("shape = {shape}, access = \"read\""),
            true => format!("shape = {shape}, access = \"{}\"", kernel.access(name)),
            false if element.scalar.is_float() => "value = 1.0".into(),
            false if element.scalar.bytes() < 4 => "value = 1".into(),
            false => "value = \"size\"".into(),
        };
        Ok(format!("name = {}, type = \"{element}\", {role}", toml_string(name)))
    }

    /// Words in capitals that nothing defines or declares, outside the other kernels.
    fn undefined_macros(&self, kernel: &Kernel) -> IndexSet<&'a str> {
        let kernels = self.kernels();
        let others = kernels.iter().filter(|other| other.name != kernel.name);
        let others: Vec<_> =
            others.map(|other| other.attributes.as_ptr_range().start..other.body.as_ptr_range().end).collect();
        let is_type = |word: &str| {
            Element::from_c_name(self.meaning(word)).is_some() || ["size_t", "bool", "unsigned", "void"].contains(&word)
        };
        let is_declared = |name: &str| {
            self.tokens.windows(2).any(|pair| pair[1] == name && is_type(pair[0]))
                || kernels.iter().any(|kernel| {
                    kernel.arguments.split(|token| *token == ",").any(|argument| argument.last() == Some(&name))
                })
        };
        let is_capital = |word: &&str| {
            word.starts_with(|first: char| first.is_ascii_uppercase()) && word.len() > 1 && *word == word.to_uppercase()
        };
        let seen =
            self.tokens.iter().filter(|token| !others.iter().any(|body| body.contains(&std::ptr::from_ref(*token))));
        let mut words: IndexSet<_> = seen.copied().filter(is_capital).collect();
        words.retain(|word| {
            !self.definitions.contains_key(word)
                && !BUILT_IN.iter().any(|start| word.starts_with(start))
                && !is_declared(word)
        });
        words
    }

    fn meaning<'b>(&'b self, word: &'b str) -> &'b str {
        self.definitions.get(word).unwrap_or(&word)
    }

    fn resolved(&self, tokens: &[&str]) -> String {
        tokens.iter().map(|token| self.meaning(token)).collect()
    }
}

impl Kernel<'_> {
    fn dimensions(&self) -> usize {
        let asks_for = |axis: &str| {
            self.body.windows(3).any(|call| call[0].starts_with("get_") && call[0].ends_with("_id") && call[2] == axis)
        };
        1 + if asks_for("2") { 2 } else { usize::from(asks_for("1")) }
    }

    /// Any use but `name[...] =` may read it, and any but a plain `name[...]` may write it.
    fn access(&self, name: &str) -> &'static str {
        let (mut is_read, mut is_written) = (false, false);
        for at in (0..self.body.len()).filter(|at| self.body[*at] == name) {
            let (rest, is_addressed) = (&self.body[at + 1..], at > 0 && self.body[at - 1] == "&");
            let after = rest.get(enclosed(rest).len() + 2..).filter(|_| rest.first() == Some(&"[") && !is_addressed);
            let (reads, writes) = match after {
                Some(["=", "=", ..] | ["!" | "<" | ">", "=", ..]) => (true, false),
                Some(["=", ..]) => (false, true),
                Some([_, "=", ..] | ["+", "+", ..] | ["-", "-", ..] | [".", _, "=", ..]) | None => (true, true),
                Some(_) => (true, false),
            };
            (is_read, is_written) = (is_read || reads, is_written || writes);
        }
        match (is_read, is_written) {
            (true, true) => "read_write",
            (false, true) => "write",
            (_, false) => "read",
        }
    }
}

fn nesting(token: &str) -> i32 {
    i32::from(["(", "[", "{"].contains(&token)) - i32::from([")", "]", "}"].contains(&token))
}

fn is_outermost(before: &[&str]) -> bool {
    before.iter().map(|token| nesting(token)).sum::<i32>() == 0
}

/// What the bracket at the start encloses.
fn enclosed<'a>(tokens: &'a [&'a str]) -> &'a [&'a str] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += nesting(token);
        depth <= 0
    });
    tokens.get(1..end.unwrap_or(tokens.len())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    #[test]
    fn a_draft_has_each_kernels_arguments_and_macros_and_is_a_valid_model() {
        let folder = tempfile::tempdir().unwrap();
        let source = "typedef float real; // __kernel void old(int x) {}
            #define WIDE 4
            kernel __attribute__((reqd_work_group_size(TILE, WIDE, 1))) void blur(global const real * restrict in,
                    __global real *out, __global unsigned int *HITS, __local float4 *tile, const int N, float gain) {
                out[get_global_id(1) * N + get_global_id(0)] = gain * in[UNROLL] * M_PI_F;
                atomic_inc(&HITS[0]);
            }
            __kernel void bump(__global uchar x[], __global short *y) { if (y[0] == 1) x[get_global_id(0)] += STEP; }
            __kernel void sample(read_only image2d_t picture) {}";
        std::fs::write(folder.path().join("k.cl"), source).unwrap();
        let (text, warnings) = draft(&folder.path().join("k.cl")).unwrap();
        for expected in [
            "global = [\"size\", \"size\"]\nlocal = [\"TILE\", \"4\"]",
            "\"in\", type = \"f32\", shape = [\"size\", \"size\"], access = \"read\"",
            "\"out\", type = \"f32\", shape = [\"size\", \"size\"], access = \"write\"",
            "\"HITS\", type = \"u32\", shape = [\"size\", \"size\"], access = \"read_write\"",
            "\"tile\", type = \"f32x4\", local = \"TILE * 4\"",
            "\"x\", type = \"u8\", shape = [\"size\"], access = \"read_write\"",
            "\"y\", type = \"i16\", shape = [\"size\"], access = \"read\"",
        ] {
            assert!(text.contains(expected), "{expected}\n{text}");
        }
        assert!(warnings.0.len() == 1 && warnings.0[0].message.starts_with("`sample` is left out: `picture` is a"));
        std::fs::write(folder.path().join("k.toml"), text).unwrap();
        let model = Model::load(&folder.path().join("k.toml"), &[]).unwrap();
        let parameters = |task: usize| {
            model.tasks[task].kernel.as_ref().unwrap().parameters.iter().map(|own| &own.name[..]).collect::<Vec<_>>()
        };
        assert_eq!([parameters(0), parameters(1)], [["TILE", "UNROLL"], ["WG_X", "STEP"]]);
    }
}
