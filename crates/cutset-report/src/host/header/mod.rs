//! The C header. `docs/exports.md` says how a program uses it.
//!
//! One program may include headers that different versions wrote, and the first defines the types. So a struct in
//! `types.h` never changes: new fields go in a new struct, under a new guard.

mod arguments;
mod config;
mod cuda;
mod details;
mod extras;
mod macros;
mod syntax;

use std::collections::HashMap;

use details::Sources;
use macros::Macros;
pub use macros::RenamedMacro;
use syntax::{Definitions, braced, double, identifier, literal, literal_or_null};

use super::data::HostCode;

/// A header's first line, by which a later export knows that it may replace the file.
pub const HEADER_MARK: &str = "/* Written by cutset export. */";

pub struct Header {
    pub text: String,
    pub renamed: Vec<RenamedMacro>,
}

/// `code` must have a configuration.
pub fn header(code: &HostCode) -> Header {
    let prefix = identifier(&[&code.model]).to_lowercase();
    let guard = format!("CUTSET_{}_H", prefix.to_uppercase());
    let text = format!("{HEADER_MARK}\n#ifndef {guard}\n#define {guard}\n{}", include_str!("types.h"));
    let mut definitions = Definitions { prefix, text };
    let mut macros = Macros::beside(&guard);

    define_configurations(&mut definitions, &mut macros, code);
    define_placement(&mut definitions, code);
    define_loops(&mut definitions, code);
    definitions.text += &include_str!("lookups.h").replace("$model", &definitions.prefix);
    if !code.axes.is_empty() {
        define_nearest(&mut definitions, code);
    }
    definitions.line("\n#endif");
    Header { text: definitions.text, renamed: macros.renamed }
}

fn define_configurations(definitions: &mut Definitions, macros: &mut Macros, code: &HostCode) {
    let first_size = code.configurations().next().map(|(size, _)| &size.set);
    let has_sizes = code.configurations().any(|(size, _)| Some(&size.set) != first_size);
    let mut sources = Sources::default();
    let mut configs = Vec::new();
    let mut details = Vec::new();
    let mut extras = Vec::new();
    let mut cuda = Vec::new();
    for (number, (size, configured)) in code.configurations().enumerate() {
        let size = size.label();
        definitions.line("");
        macros.define(definitions, configured, if has_sizes { &size } else { "" });
        configs.push(config::config(definitions, number, configured, &size));
        details.push(details::details(definitions, &mut sources, number, configured));
        extras.push(extras::extras(definitions, &mut sources, number, configured));
        cuda.push(cuda::steps(definitions, number, &configured.launch));
    }
    definitions.line("");
    definitions.array("cutset_config", "configs", &configs);
    definitions.array("cutset_details", "all_details", &details);
    definitions.array("cutset_extras", "all_extras", &extras);
    definitions.array("cutset_cuda", "all_cuda", &cuda);
}

/// A loop without a name ends the array.
fn define_loops(definitions: &mut Definitions, code: &HostCode) {
    let mut loops = Vec::new();
    for (size, own) in code.sizes.iter().flat_map(|size| size.loops.iter().map(move |own| (size, own))) {
        let number = loops.len();
        let tasks: Vec<_> = own.tasks.iter().map(|task| literal(task)).collect();
        let carries: Vec<_> =
            own.carries.iter().map(|(read, written)| braced(&[&literal(read), &literal(written)])).collect();
        loops.push(braced(&[
            &literal(&own.name),
            &literal(&size.label()),
            &definitions.array("const char *", &format!("loop_tasks_{number}"), &tasks),
            &definitions.array("cutset_carry", &format!("loop_carries_{number}"), &carries),
            &literal_or_null(own.until.as_deref()),
            &own.max_rounds,
        ]));
    }
    loops.push("{NULL, NULL, 0, NULL, 0, NULL, NULL, 0}".to_owned());
    definitions.array("cutset_loop", "loops", &loops);
}

/// A place of NULLs ends the array, which so is never empty.
fn define_placement(definitions: &mut Definitions, code: &HostCode) {
    let mut places = Vec::new();
    let mut earlier_configs = 0;
    for size in &code.sizes {
        let label = literal(&size.label());
        let names = size.configurations.iter().map(|configured| (&configured.task, &configured.device.name));
        let numbers: HashMap<_, _> = names.zip(earlier_configs..).collect();
        for placed in &size.placement {
            let config = match numbers.get(&(&placed.task, &placed.device)) {
                Some(number) => format!("&{}_configs[{number}]", definitions.prefix),
                None => "NULL".to_owned(),
            };
            places.push(braced(&[&literal(&placed.task), &literal(&placed.device), &label, &placed.stage, &config]));
        }
        earlier_configs += size.configurations.len();
    }
    places.push("{NULL, NULL, NULL, 0, NULL}".to_owned());
    definitions.array("cutset_place", "places", &places);
}

fn define_nearest(definitions: &mut Definitions, code: &HostCode) {
    let prefix = definitions.prefix.clone();
    definitions.line(format_args!("\nstatic const double {prefix}_positions[][{}] = {{", code.axes.len()));
    for (size, _) in code.configurations() {
        let numbers: Vec<_> = size.position.iter().copied().map(double).collect();
        definitions.line(format_args!("    {{{}}},", numbers.join(", ")));
    }
    definitions.line("};");

    // A constant's own name may be a keyword or a macro in C.
    let arguments: Vec<_> = (0..code.axes.len()).map(|axis| format!("size_{axis}")).collect();
    let parameters: Vec<_> = arguments.iter().map(|argument| format!("double {argument}")).collect();
    definitions.text += &include_str!("nearest.h")
        .replace("$model", &prefix)
        .replace("$parameters", &parameters.join(", "))
        .replace("$arguments", &arguments.join(", "))
        .replace("$names", &code.axes.join(", "));
}
