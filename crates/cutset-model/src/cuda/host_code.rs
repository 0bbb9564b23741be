//! Takes the host's functions out of a source that was written for nvcc, since NVRTC refuses them.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::words::Words;
use crate::tokens::{is_name, nesting};

/// A longer source stays as it is, since its words would take many times its own memory.
const MAX_SOURCE_BYTES: usize = 4 << 20;
const OF_THE_DEVICE: [&str; 2] = ["__global__", "__device__"];

/// A function outside any struct.
struct Function<'a> {
    name: &'a str,
    /// The words before its name.
    head: &'a [&'a str],
    /// Its place among the words that are in no directive.
    span: Range<usize>,
}

/// A function goes if it is not marked for the device, and nothing that stays can call it. Directives and line numbers
/// stay. So does all of a source whose brackets pair up only after the preprocessor.
pub fn without_host_code(text: &str) -> String {
    if text.len() > MAX_SOURCE_BYTES {
        return text.to_owned();
    }
    let mut words = Words::of(text);
    let (in_directives, in_code): (Vec<_>, Vec<_>) = (0..words.all.len()).partition(|at| words.is_in_a_directive(*at));
    let code: Vec<_> = in_code.iter().map(|at| words.all[*at]).collect();
    let directives: Vec<_> = in_directives.iter().map(|at| words.all[*at]).collect();
    if code.iter().map(|word| nesting(word)).sum::<i32>() != 0 {
        return text.to_owned();
    }
    for function in unused(&code, &directives) {
        words.remove(in_code[function.span].iter().copied());
    }
    words.to_text()
}

fn unused<'a>(code: &'a [&'a str], directives: &[&'a str]) -> Vec<Function<'a>> {
    let macros: FxHashSet<_> = directives.windows(2).filter(|pair| pair[0] == "define").map(|pair| pair[1]).collect();
    // A macro may stand for `__device__`, and pasted tokens may spell any name.
    let may_be_a_macro = |word: &&str| macros.contains(word) || (is_name(word) && !word.contains(char::is_lowercase));
    let has_pasting = directives.contains(&"##");
    let mut unused = functions(code);
    unused.retain(|Function { name, head, span }| {
        let is_certainly_the_hosts = *name == "main" || code[span.clone()].windows(2).any(|pair| pair == ["<<", "<"]);
        let is_plain = !has_pasting && !head.iter().any(may_be_a_macro) && !head.contains(&"operator");
        !head.iter().any(|word| OF_THE_DEVICE.contains(word)) && (is_certainly_the_hosts || is_plain)
    });

    let mut is_kept = vec![true; code.len()];
    for function in &unused {
        is_kept[function.span.clone()].fill(false);
    }
    let mut newly_kept: Vec<_> =
        code.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept).map(|(word, _)| *word).collect();
    newly_kept.extend(directives);
    while !newly_kept.is_empty() {
        let mentioned: FxHashSet<_> = newly_kept.drain(..).collect();
        for called in unused.extract_if(.., |function| mentioned.contains(function.name)) {
            newly_kept.extend(&code[called.span]);
        }
    }
    unused
}

/// Their definitions and their prototypes.
fn functions<'a>(code: &'a [&'a str]) -> Vec<Function<'a>> {
    let mut functions = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (position, word) in code.iter().enumerate() {
        let opens_a_scope = matches!(code[start..=position], ["namespace", .., "{"] | ["extern", "\"C\"", "{"]);
        if depth == 0 && (opens_a_scope || *word == "}") {
            start = position + 1;
            continue;
        }
        depth += nesting(word);
        if depth == 0 && [";", "}"].contains(word) {
            functions.extend(Function::of(code, start..position + 1));
            start = position + 1;
        }
    }
    functions
}

impl<'a> Function<'a> {
    fn of(code: &'a [&'a str], span: Range<usize>) -> Option<Self> {
        let words = &code[span.clone()];
        let before_the_body = words.split(|word| *word == "{").next()?;
        let is_its_name = |pair: &[&str]| pair[1] == "(" && !pair[0].starts_with("__");
        let (name, head) = words[..=before_the_body.windows(2).position(is_its_name)?].split_last()?;
        let is_something_else =
            head.iter().any(|word| ["=", "typedef", "using", "struct", "class", ":"].contains(word));
        // A macro's use has no head.
        let is_a_function = is_name(name) && !head.is_empty() && !is_something_else;
        is_a_function.then_some(Self { name, head, span })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokens::words;

    #[test]
    fn only_the_hosts_functions_go_and_every_line_stays() {
        let kept = [
            "#include <vector>",
            "constexpr int twice(int x) { return plus(x, x); }",
            "int plus(int a, int b) { return a + b; }",
            "float4 operator+(float4 a, float4 b) { return a; }",
            "INLINE void marked() {}",
            "__constant__ float table[4] = {1, 2, 3, 4};",
            "struct Pair { int sum() { return 1; } };",
            "DECLARE(thing);",
            "namespace n { extern \"C\" {",
            "void __global__ __launch_bounds__(64) k(int *a) { *a = twice(1); }",
        ];
        let gone = [
            "void on_the_host(std::vector<int> &all);",
            "void on_the_host(std::vector<int> &all) { all.clear(); }",
            "extern \"C\" API void start(int *a) { k<<<1, 1>>>(a); }",
            "int main() { on_the_host({}); start(0); }",
        ];
        let found = without_host_code(&format!("{}\n{}\n}} }}", kept.join("\n"), gone.join("\n")));
        let lines: Vec<_> = found.lines().collect();
        assert_eq!(lines[..kept.len()], kept);
        assert_eq!(words(&lines[kept.len()..].join("\n")), ["}", "}"]);
        assert_eq!(lines.len(), kept.len() + gone.len() + 1);
    }

    #[test]
    fn what_only_the_preprocessor_could_tell_stays() {
        let pasted = "#define CALL(n) step##n()\nint step1() { return 1; }";
        let unpaired = "#if A\nvoid f(int a) {\n#else\nvoid f() {\n#endif\n}";
        for text in [pasted, unpaired, "}{", ""] {
            assert_eq!(without_host_code(text), text);
        }
    }
}
