//! What the text of a program shows of its kernels, when all the macros that it was built with are known.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::preprocessor::{OF_OPENCL, Preprocessor};
use super::structs::ElementDraft;
use super::types::Base;
use super::unit::{Item, Unit};
use crate::load::{Includes, expand_source};

/// A name with one of these in it belongs to work-groups, or reaches the hardware beneath them.
const PARTS_OF_NAMES: [&str; 7] =
    ["get_local_", "get_group_", "get_num_groups", "get_enqueued_", "work_group_", "sub_group", "__builtin_"];
const NAMES: [&str; 6] = ["local", "__local", "barrier", "asm", "__asm", "__asm__"];
const COUNTERS: [&str; 6] =
    ["atomic_inc", "atomic_add", "atom_inc", "atom_add", "atomic_fetch_add", "atomic_fetch_add_explicit"];

/// A source after the preprocessor.
pub struct BuiltSource(Rc<Unit>);

impl BuiltSource {
    /// `macros` has names and bodies. The error says why the preprocessor gave no text.
    pub fn read(
        path: &Path,
        folders: Vec<PathBuf>,
        macros: impl Iterator<Item = (String, String)>,
    ) -> Result<Self, String> {
        let includes = Includes { folders, ..Includes::default() };
        let text = expand_source(path, &includes, &Default::default(), &mut Vec::new())?.text.replace('\r', "\n");
        let unit = Preprocessor::new(&text, &OF_OPENCL).and_then(|mut own| own.run(&macros.collect()));
        let unit = unit.map_err(|error| error.to_string())?;
        match &unit.complaint {
            Some(complaint) => Err(complaint.message.clone()),
            None => Ok(Self(unit)),
        }
    }

    /// The type of an argument, or of what it points to, if a model has such a type.
    pub fn element_of(&self, entry: &str, argument: &str) -> Option<ElementDraft> {
        let (_, function) = self.0.function(entry)?;
        let parameter = function.parameters.iter().find(|parameter| parameter.name == argument)?;
        let Base::Element(element) = &parameter.declared.as_ref()?.base else { return None };
        Some(element.clone().named(argument))
    }

    /// Whether nothing in a kernel, or in what it calls, can tell how its work-items are grouped.
    pub fn ignores_its_groups(&self, entry: &str) -> bool {
        let Some((kernel, _)) = self.0.function(entry) else { return false };
        self.reached_from(kernel).iter().all(|item| !sees_groups(&item.words()))
    }

    /// Whether a kernel uses what an atomic counter returns, as one does that appends to a list.
    pub fn draws_tickets(&self, entry: &str) -> bool {
        let is_a_ticket = |pair: &[&str]| ["=", "["].contains(&pair[0]) && COUNTERS.contains(&pair[1]);
        let Some((kernel, _)) = self.0.function(entry) else { return false };
        self.reached_from(kernel).iter().any(|item| item.words().windows(2).any(is_a_ticket))
    }

    fn reached_from<'a>(&'a self, kernel: &'a Item) -> Vec<&'a Item> {
        let mut reached = vec![kernel];
        let mut others: Vec<_> = self.0.items.iter().filter(|item| !std::ptr::eq(*item, kernel)).collect();
        let mut next = 0;
        while let Some(item) = reached.get(next) {
            let words: HashSet<_> = item.words().into_iter().collect();
            reached.extend(others.extract_if(.., |other| other.names.iter().any(|name| words.contains(name.as_str()))));
            next += 1;
        }
        reached
    }
}

fn sees_groups(mut words: &[&str]) -> bool {
    while let [word, rest @ ..] = words {
        let is_about_groups = NAMES.contains(word) || PARTS_OF_NAMES.iter().any(|part| word.contains(part));
        if is_about_groups && *word != "work_group_size_hint" {
            return true;
        }
        words = if ["=", "(", ",", "["].contains(word) { after_a_global_id(rest).unwrap_or(rest) } else { rest };
    }
    false
}

/// Skips `get_group_id(0) * get_local_size(0) + get_local_id(0)` in any order, if that is a whole expression. Ports
/// from CUDA spell the global id so.
fn after_a_global_id<'a, 'b>(words: &'a [&'b str]) -> Option<&'a [&'b str]> {
    let [first, "(", x, ")", one, second, "(", y, ")", other, third, "(", z, ")", rest @ ..] = words else {
        return None;
    };
    let (mut factors, term) = match [*one, *other] {
        ["*", "+"] => ([*first, *second], *third),
        ["+", "*"] => ([*second, *third], *first),
        _ => return None,
    };
    factors.sort();
    let is_the_id = factors == ["get_group_id", "get_local_size"] && term == "get_local_id" && x == y && y == z;
    (is_the_id && matches!(rest, [";" | "," | ")" | "]", ..])).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ignores_groups(body: &str) -> bool {
        let file = tempfile::NamedTempFile::new().unwrap();
        let source = format!(
            "#define JOIN(a, b) a##b
             int lane(void) {{ return get_local_id(0); }}
             int through(void) {{ return lane(); }}
             __kernel void other(__local int *x) {{ barrier(1); }}
             __kernel void k(__global int *x) {{\n{body}\n}}"
        );
        std::fs::write(file.path(), source).unwrap();
        let macros = [("TILED".to_owned(), "0".to_owned())].into_iter();
        BuiltSource::read(file.path(), Vec::new(), macros).unwrap().ignores_its_groups("k")
    }

    #[test]
    fn only_code_that_is_reached_can_see_the_groups() {
        for blind in [
            "x[get_global_id(0)] = 1; // get_local_id(0)",
            "#if TILED\nbarrier(1);\n#endif",
            "int i = get_local_id(1) + get_local_size(1) * get_group_id(1);",
        ] {
            assert!(ignores_groups(blind), "{blind}");
        }
        for seeing in [
            "x[0] = through();",
            "x[0] = JOIN(get_num, _groups)(0);",
            "__local int tile[4];",
            "x[0] = sub_group_reduce_add(1);",
            "int i = get_group_id(0) * get_local_size(0) + get_local_id(0) * 2;",
            "int i = get_group_id(0) * get_local_size(1) + get_local_id(0);",
        ] {
            assert!(!ignores_groups(seeing), "{seeing}");
        }
    }
}
