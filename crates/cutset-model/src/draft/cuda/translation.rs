//! CUDA C++ in the words of OpenCL C. It is good enough to show arguments, macros and indices, and is never built.

use indexmap::{IndexMap, IndexSet};

use super::templates;
use crate::cuda::Words;
use crate::draft::built_in::{is_keyword, is_qualifier};
use crate::draft::types::Types;
use crate::tokens::{self, is_name};

const SYNONYMS: [(&str, &str); 30] = [
    ("__global__", "__kernel"),
    ("__shared__", "__local"),
    ("__constant__", "__constant"),
    ("__device__", ""),
    ("__host__", ""),
    ("__forceinline__", ""),
    ("__noinline__", ""),
    ("__grid_constant__", ""),
    ("typename", ""),
    ("constexpr", "const"),
    ("auto", "int"),
    ("nullptr", "0"),
    ("warpSize", "32"),
    ("bool", "uchar"),
    ("size_t", "ulong"),
    ("ptrdiff_t", "long"),
    ("int8_t", "char"),
    ("uint8_t", "uchar"),
    ("int16_t", "short"),
    ("uint16_t", "ushort"),
    ("int32_t", "int"),
    ("uint32_t", "uint"),
    ("int64_t", "long"),
    ("uint64_t", "ulong"),
    ("__half", "half"),
    ("__half2", "half2"),
    ("dim3", "uint3"),
    ("cuComplex", "float2"),
    ("cuFloatComplex", "float2"),
    ("cuDoubleComplex", "double2"),
];
const IDS: [(&str, &str); 4] = [
    ("threadIdx", "get_local_id"),
    ("blockIdx", "get_group_id"),
    ("blockDim", "get_local_size"),
    ("gridDim", "get_num_groups"),
];
/// CUDA leaves these to the program.
const RESERVED_IN_OPENCL: [&str; 7] = ["kernel", "global", "local", "constant", "generic", "pipe", "read_only"];

pub(in crate::draft) struct Translation {
    pub text: String,
    /// For each kernel, the name that NVRTC knows it by.
    pub entries: IndexMap<String, String>,
}

pub(in crate::draft) fn translate(text: &str) -> Translation {
    // What is still included are the system's headers.
    let is_an_include = |line: &str| tokens::words(line).starts_with(&["#", "include"]);
    let kept: Vec<_> = text.lines().map(|line| if is_an_include(line) { "" } else { line }).collect();
    let text = &kept.join("\n");
    let mut words = Words::of(text);
    let templates = templates::remove(&mut words);
    let mut entries = IndexMap::new();
    // Each namespace that is open, with where it ends.
    let mut namespaces: Vec<(&str, usize)> = Vec::new();
    for position in 0..words.all.len() {
        namespaces.retain(|(_, end)| position < *end);
        namespaces.extend(flatten_block(&mut words, position));
        if let Some(name) = kernel_at(&words.all[position..]) {
            let scope: String = namespaces.iter().map(|(namespace, _)| format!("{namespace}::")).collect();
            let arguments = templates.get(name).map_or(String::new(), |macros| format!("<{}>", macros.join(", ")));
            entries.insert(name.to_owned(), format!("{scope}{name}{arguments}"));
        }
        rewrite(&mut words, position, text);
    }
    let declarations: String = certainly_no_macros(&words).iter().map(|name| format!("int {name};")).collect();
    Translation { text: format!("{}\n{declarations}\n", words.to_text()), entries }
}

fn kernel_at<'a>(words: &[&'a str]) -> Option<&'a str> {
    let head = words.strip_prefix(&["__global__"])?.split(|word| ["{", ";"].contains(word)).next()?;
    head.windows(2).find(|pair| pair[1] == "(" && !pair[0].ends_with("__")).map(|pair| pair[0])
}

/// Removes the braces of a namespace or of `extern "C"`. Returns a namespace's name and its end.
fn flatten_block<'a>(words: &mut Words<'a>, position: usize) -> Option<(&'a str, usize)> {
    let (name, opening) = match words.all[position..] {
        ["namespace", name, "{", ..] => (Some(name), position + 2),
        ["namespace", "{", ..] => (None, position + 1),
        ["extern", "\"C\"", "{", ..] => (None, position + 2),
        _ => return None,
    };
    let closing = words.closing(opening);
    words.remove((position..=opening).chain([closing]));
    Some((name?, closing))
}

fn rewrite(words: &mut Words, position: usize, text: &str) {
    let end_of_statement = |words: &Words| (position..words.all.len()).find(|at| words.all[*at] == ";");
    match words.all[position..] {
        ["extern", "\"C\"", ..] => words.remove([position, position + 1]),
        ["using", alias, "=", ..] if let Some(end) = end_of_statement(words) => {
            words.replace(position, "typedef");
            words.remove([position + 1, position + 2]);
            words.replace(end, format!(" {alias};"));
        }
        ["using" | "namespace" | "static_assert", ..]
            if let Some(end) = end_of_statement(words)
                && !words.all[position..end].contains(&"{") =>
        {
            words.remove(position..=end);
        }
        [scope, ":", ":", ..] if is_name(scope) => words.remove(position..position + 3),
        ["static_cast" | "reinterpret_cast" | "const_cast", "<", ..]
            if let Some(closing) = words.closing_angle(position + 1) =>
        {
            words.remove([position]);
            words.replace(position + 1, "(");
            words.replace(closing, ")");
        }
        ["__launch_bounds__", "(", ..] => words.remove(position..=words.closing(position + 1)),
        ["__align__" | "alignas", "(", ..] => {
            words.replace(position, "__attribute__((aligned");
            words.replace(words.closing(position + 1), ")))");
        }
        // In C++, a tag is a type's name.
        ["struct", ..] if let Some(tag) = defined_tag(words, position) => {
            words.replace(position, format!("typedef struct {tag} {tag}; struct"));
        }
        [id, ".", axis @ ("x" | "y" | "z"), ..] if let Some((_, function)) = IDS.iter().find(|(own, _)| *own == id) => {
            words.replace(position, format!("{function}({})", axis.as_bytes()[0] - b'x'));
            words.remove([position + 1, position + 2]);
        }
        ["cudaTextureObject_t", ..] => words.replace(position, format!("__read_only {}", image_type(text, "tex"))),
        ["cudaSurfaceObject_t", ..] => words.replace(position, format!("__write_only {}", image_type(text, "surf"))),
        [word, ..] if let Some((_, synonym)) = SYNONYMS.iter().find(|(own, _)| *own == word) => {
            words.replace(position, *synonym);
        }
        // Among the directives, it is the name of a parameter's macro.
        [word, ..] if RESERVED_IN_OPENCL.contains(&word) && !words.is_in_a_directive(position) => {
            words.replace(position, format!("{word}_"));
        }
        _ => {}
    }
}

fn defined_tag<'a>(words: &Words<'a>, position: usize) -> Option<&'a str> {
    let starts_a_statement =
        position == 0 || words.is_in_a_directive(position - 1) || [";", "}", "{"].contains(&words.all[position - 1]);
    let head = words.all[position + 1..].split_inclusive(|word| ["{", ";"].contains(word)).next()?;
    match head {
        [tag, "{"] | ["alignas" | "__align__", .., ")", tag, "{"] if starts_a_statement => Some(tag),
        _ => None,
    }
}

/// The handles do not have their dimensions, but the functions that take them do.
fn image_type(text: &str, functions: &str) -> String {
    let dimensions = [2, 3, 1].into_iter().find(|count| text.contains(&format!("{functions}{count}D")));
    format!("image{}d_t", dimensions.unwrap_or(2))
}

/// The names that the rest would take for undefined macros: CUDA's many functions, and what only C++ can declare.
fn certainly_no_macros<'a>(words: &Words<'a>) -> IndexSet<&'a str> {
    let types = Types::built_in();
    let mut names = IndexSet::new();
    let mut macros = IndexSet::new();
    for around in words.all.windows(3) {
        match *around {
            ["#", "define", name] => _ = macros.insert(name),
            [_, name, "(" | "=" | "." | "->" | "["] | [":", ":", name] => _ = names.insert(name),
            [_, name, "<"] if templates::is_cudas_own(name) => _ = names.insert(name),
            [declared, "&", name] if types.contains(declared) => _ = names.insert(name),
            _ => {}
        }
    }
    let is_a_word_of_c =
        |name: &str| is_keyword(name) || is_qualifier(name) || types.contains(name) || name == "defined";
    names.retain(|name| {
        is_name(name) && name.contains(char::is_lowercase) && !is_a_word_of_c(name) && !macros.contains(name)
    });
    names
}
