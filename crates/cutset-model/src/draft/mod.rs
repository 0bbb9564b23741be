//! A first model for an OpenCL C or CUDA file.
//!
//! The system's C preprocessor says what the kernels and their arguments are. The macros that the source leaves
//! undefined, or gives a default, become parameters. Buffers are as large as the kernels' indices need. Whatever the
//! source does not show is guessed, and a guess that may keep the model from tuning is marked for the user to fill in.

mod built;
mod built_in;
mod cuda;
mod interval;
mod kernel;
mod members;
mod outline;
mod preprocessor;
mod reach;
mod settling;
mod signature;
mod structs;
mod syntax;
#[cfg(test)]
mod tests;
mod tunables;
mod type_tables;
mod types;
mod undefined;
mod unit;
mod value;
mod work_group;
mod writing;

use std::path::Path;

pub use built::BuiltSource;
use cuda::Translation;
use indexmap::IndexMap;
use kernel::{Drafted, KernelDraft};
use outline::Outline;
use preprocessor::Preprocessor;
use settling::{Reason, Settled, Supplied};
pub use structs::ElementDraft;
pub use type_tables::TypeTables;

use crate::cuda::without_host_code;
use crate::diagnostic::{Diagnostic, Diagnostics, Location, SourceFile};
use crate::load::{Includes, expand_source, split_options};

/// A model for a file beside its source, of the same name with `.toml`.
pub struct Draft {
    pub text: String,
    /// About the kernels that are left out, and the lines to fill in.
    pub warnings: Diagnostics,
}

#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    /// The source gives no model.
    #[error(transparent)]
    Source(Diagnostics),
    /// This machine cannot preprocess it.
    #[error("{0}")]
    Machine(String),
}

/// Drafts a model of each kernel that cutset can run. `options` are the compiler's, such as `-Iinclude` and `-DN=4`.
pub fn draft(path: &Path, options: &[String]) -> Result<Draft, DraftError> {
    let words: Vec<_> = options.iter().map(String::as_str).collect();
    let is_cuda = path.extension().is_some_and(|ending| ending == "cu" || ending == "cuh");
    let (_, includes) = split_options(&words, path.parent().unwrap_or(Path::new("")));
    let includes = Includes { has_other_headers: is_cuda, ..includes };
    let text = expand_source(path, &includes, &Default::default(), &mut Vec::new())
        .map_err(|cause| DraftError::Source(cause.into()))?
        .text
        .replace('\r', "\n");
    let translation = is_cuda.then(|| cuda::translate(&without_host_code(&text)));

    let Found { kernels, mut diagnostics } = find_kernels(&text, translation.as_ref(), &given_macros(options))
        .map_err(|error| match error {
            preprocessor::Error::TooLarge => DraftError::Source(format!("{}: {error}", path.display()).into()),
            _ => DraftError::Machine(error.to_string()),
        })?;
    if kernels.is_empty() {
        if !diagnostics.has_errors() {
            let qualifier = if is_cuda { "__global__" } else { "__kernel" };
            let message = format!("{} has no `{qualifier}` function that cutset can run", path.display());
            diagnostics.0.push(Diagnostic::error(message));
        }
        return Err(DraftError::Source(diagnostics));
    }
    let text = writing::model(&kernels, &path.file_name().unwrap_or_default().to_string_lossy(), options);
    diagnostics.0.extend(lines_to_fill_in(&path.with_extension("toml"), &text));
    Ok(Draft { text, warnings: diagnostics })
}

#[derive(Default)]
struct Found {
    kernels: Vec<KernelDraft>,
    diagnostics: Diagnostics,
}

fn find_kernels(
    text: &str,
    translation: Option<&Translation>,
    given: &IndexMap<String, Supplied>,
) -> Result<Found, preprocessor::Error> {
    let text = translation.map_or(text, |translation| &translation.text);
    let outline = Outline::new(text);
    let predefined = if translation.is_some() { &cuda::PREDEFINED[..] } else { &preprocessor::OF_OPENCL };
    let mut preprocessor = Preprocessor::new(text, predefined)?;
    let mut found = Found::default();
    let whole = settling::settle(&mut preprocessor, &outline, given.clone())?;
    if let Some(refusal) = refusal(&whole, &preprocessor) {
        let help = "give the folders of its headers with -I, and the macros that it needs with -D".to_owned();
        found.diagnostics.0.push(Diagnostic::error(refusal).help(help));
        return Ok(found);
    }

    let mut sources: IndexMap<String, Settled> = IndexMap::new();
    for (_, function) in whole.unit.kernels() {
        sources.insert(function.name.clone(), whole.clone());
    }
    for (written_name, line) in outline.kernels() {
        let is_known = sources.get(written_name).is_some_and(|known| has_kernel(known, written_name));
        if is_known || line.branch.is_none() || kernel_at(&whole, line.number).is_some() {
            continue;
        }
        // The kernel is in a branch that the preprocessor skipped, so it gets the macros that lead there.
        let mut supplied = given.clone();
        for (name, value) in settling::way_into(&outline, &whole.unit, line.branch) {
            supplied.entry(name).or_insert(Supplied { body: value.to_string(), reason: Reason::Selects });
        }
        let settled = settling::settle(&mut preprocessor, &outline, supplied)?;
        let name = kernel_at(&settled, line.number).unwrap_or(written_name).to_owned();
        sources.insert(name, settled);
    }

    for (name, settled) in &sources {
        let drafted = match refusal(settled, &preprocessor) {
            Some(refusal) => Drafted::LeftOut(refusal),
            None if has_kernel(settled, name) => {
                kernel::draft(name, settled, &outline, translation, &mut preprocessor)?
            }
            None => Drafted::LeftOut("the preprocessor skips it; -D gives it macros".to_owned()),
        };
        match drafted {
            Drafted::Kernel(kernel) => found.kernels.push(*kernel),
            Drafted::LeftOut(cause) => {
                found.diagnostics.0.push(Diagnostic::warning(format!("`{name}` is left out: {cause}")))
            }
        }
    }
    Ok(found)
}

/// The name of the kernel that has this line. A macro may make it differ from the one that is written there.
fn kernel_at(settled: &Settled, line: usize) -> Option<&str> {
    let (_, function) = settled.unit.kernels().find(|(item, _)| (item.first_line..=item.last_line).contains(&line))?;
    Some(&function.name)
}

fn has_kernel(settled: &Settled, name: &str) -> bool {
    settled.unit.kernels().any(|(_, function)| function.name == name)
}

/// What the preprocessor still refuses, with the place.
fn refusal(settled: &Settled, preprocessor: &Preprocessor) -> Option<String> {
    let complaint = settled.unit.complaint.as_ref()?;
    Some(format!("{}: {}", preprocessor.origin(complaint.line), complaint.message))
}

fn given_macros(options: &[String]) -> IndexMap<String, Supplied> {
    let given = |definition: &str| {
        let (name, body) = definition.split_once('=').unwrap_or((definition, "1"));
        (name.to_owned(), Supplied { body: body.to_owned(), reason: Reason::Given })
    };
    options.iter().filter_map(|option| option.strip_prefix("-D")).map(given).collect()
}

/// A warning that points at the first line to fill in.
fn lines_to_fill_in(path: &Path, text: &str) -> Option<Diagnostic> {
    let start = text.find(writing::FILL_IN)?;
    let end = start + text[start..].lines().next()?.len();
    let message = match text.matches(writing::FILL_IN).count() {
        1 => "the draft may not tune until this line is filled in".to_owned(),
        count => format!("the draft may not tune until this line and {} more like it are filled in", count - 1),
    };
    Some(Diagnostic::warning(message).at(Location { file: SourceFile::new(path, text), span: start..end }))
}
