//! Takes the templates out of a source. The parameters of a kernel's become macros, which its entry then names.

use std::ops::RangeInclusive;

use indexmap::IndexMap;

use crate::cuda::Words;
use crate::tokens::{is_name, split};

struct Parameter<'a> {
    name: &'a str,
    is_a_type: bool,
}

/// The words of one template, from its `template` on.
struct Template<'a> {
    name: &'a str,
    parameters: Vec<Parameter<'a>>,
    is_a_kernel: bool,
    heading: RangeInclusive<usize>,
    /// The position of its `{`, or of the `;` of a declaration.
    body: usize,
}

/// Returns the macros of each kernel that is a template.
pub(super) fn remove<'a>(words: &mut Words<'a>) -> IndexMap<&'a str, Vec<String>> {
    let templates: Vec<_> = (0..words.all.len()).filter_map(|start| Template::at(words, start)).collect();
    for position in 1..words.all.len() {
        let name = words.all[position - 1];
        if words.all[position] == "<"
            && (is_cudas_own(name) || templates.iter().any(|template| template.name == name))
            && let Some(closing) = words.closing_angle(position)
        {
            words.remove(position..=closing);
        }
    }
    for template in &templates {
        template.remove(words);
    }
    let macros = |kernel: &Template| kernel.parameters.iter().map(|own| kernel.stand_in(own)).collect();
    templates.iter().filter(|template| template.is_a_kernel).map(|kernel| (kernel.name, macros(kernel))).collect()
}

/// Such as `tex2D`.
pub(super) fn is_cudas_own(name: &str) -> bool {
    ["tex1D", "tex2D", "tex3D", "surf1D", "surf2D", "surf3D"].iter().any(|start| name.starts_with(start))
}

impl<'a> Template<'a> {
    fn at(words: &Words<'a>, start: usize) -> Option<Self> {
        words.all[start..].strip_prefix(&["template", "<"])?;
        let closing = words.closing_angle(start + 1)?;
        let body = (closing..words.all.len()).find(|at| ["{", ";"].contains(&words.all[*at]))?;
        let head = &words.all[closing + 1..body];
        Some(Self {
            name: declared_name(head).unwrap_or_default(),
            parameters: parameters(&words.all[start + 2..closing]),
            is_a_kernel: head.contains(&"__global__") && words.all[body] == "{",
            heading: start..=closing,
            body,
        })
    }

    fn stand_in(&self, parameter: &Parameter) -> String {
        match (self.is_a_kernel, parameter.is_a_type) {
            (true, _) => format!("{}_{}", self.name, parameter.name).to_uppercase(),
            (false, true) => "float".to_owned(),
            (false, false) => "1".to_owned(),
        }
    }

    fn remove(&self, words: &mut Words) {
        words.remove(self.heading.clone());
        let end = if words.all[self.body] == "{" { words.closing(self.body) } else { self.body };
        for position in *self.heading.end()..end.min(words.all.len()) {
            if let Some(parameter) = self.parameters.iter().find(|own| own.name == words.all[position]) {
                words.replace(position, self.stand_in(parameter));
            }
        }
        if self.is_a_kernel {
            // A parameter that the body does not use needs a value all the same.
            let mention = |own: &Parameter| {
                format!(" {}{};", self.stand_in(own), if own.is_a_type { " cutset_typed" } else { "" })
            };
            words.replace(self.body, format!("{{{}", self.parameters.iter().map(mention).collect::<String>()));
        }
    }
}

fn parameters<'a>(list: &[&'a str]) -> Vec<Parameter<'a>> {
    let parameter = |words: &[&'a str]| {
        let name = words.split(|word| *word == "=").next()?.last()?;
        Some(Parameter { name, is_a_type: ["typename", "class"].contains(&words[0]) })
    };
    split(list, ",").into_iter().filter_map(parameter).collect()
}

/// The function or the struct that these words declare.
fn declared_name<'a>(head: &[&'a str]) -> Option<&'a str> {
    let is_a_function = |pair: &&[&str]| pair[1] == "(" && is_name(pair[0]) && !pair[0].ends_with("__");
    let is_a_struct = |pair: &&[&str]| ["struct", "class"].contains(&pair[0]);
    let function = head.windows(2).find(is_a_function).map(|pair| pair[0]);
    function.or(head.windows(2).find(is_a_struct).map(|pair| pair[1]))
}
