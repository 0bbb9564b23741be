//! Writes a first model, from an example, a file of kernels or a T1 file. It never replaces a file.

mod examples;
mod new_file;

use std::path::{Path, PathBuf};

use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile, did_you_mean};
use cutset_model::draft::{self, DraftError};
pub use examples::{EXAMPLES, Example};
use new_file::NewFile;

use crate::check::as_warnings;
use crate::failure::Failure;

/// What may be said beside the source of a first model.
#[derive(Debug, Clone, Default)]
pub struct InitOptions {
    /// Where an example goes. By default that is a folder of its name.
    pub folder: Option<PathBuf>,
    /// Where a source's `#include`s are looked for, after its own folder.
    pub include_folders: Vec<PathBuf>,
    /// The macros that a source is built with, each as `NAME` or `NAME=BODY`.
    pub macros: Vec<String>,
}

/// A model that has been written.
#[derive(Debug, Clone)]
pub struct FirstModel {
    pub path: PathBuf,
    /// An example is ready to explore. Any other model is for its user to check first.
    pub is_example: bool,
    pub warnings: Diagnostics,
}

/// `source` is a file, beside which the model goes, or else the name of an example.
pub fn init(source: &Path, options: &InitOptions) -> Result<FirstModel, Failure> {
    if !source.is_file() {
        return copy_example(source, options);
    }
    if options.folder.is_some() {
        return Err(format!("the model of {} goes beside it, so give no folder", source.display()).into());
    }
    if source.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        convert_t1(source, options)
    } else {
        draft_from_kernels(source, options)
    }
}

fn copy_example(name: &Path, options: &InitOptions) -> Result<FirstModel, Failure> {
    let Some(example) = EXAMPLES.iter().find(|example| name == Path::new(example.name)) else {
        let names = EXAMPLES.map(|example| example.name);
        let help = did_you_mean(&name.to_string_lossy(), names)
            .unwrap_or_else(|| format!("the examples are {}", names.join(", ")));
        return Err(Diagnostic::error(format!("{} is neither a file nor an example", name.display()))
            .help(help)
            .into());
    };
    options.refuse_compiler_options(name)?;
    let folder = options.folder.as_deref().unwrap_or(name);
    new_file::write_all(&example.files(folder))?;
    Ok(FirstModel { path: folder.join(examples::MODEL_FILE), is_example: true, warnings: Diagnostics::default() })
}

fn convert_t1(source: &Path, options: &InitOptions) -> Result<FirstModel, Failure> {
    options.refuse_compiler_options(source)?;
    let conversion = cutset_model::t1_to_toml(&SourceFile::read(source)?)?;
    let mut warnings = conversion.warnings;
    if let Some(reasons) = &conversion.unrunnable {
        warnings.0.extend(as_warnings(reasons).0);
    }
    write_beside(source, format!("version = 1\n\n{}", conversion.toml), warnings)
}

fn draft_from_kernels(source: &Path, options: &InitOptions) -> Result<FirstModel, Failure> {
    match draft::draft(source, &options.compiler_options(source)?) {
        Ok(draft) => write_beside(source, draft.text, draft.warnings),
        Err(DraftError::Source(mistakes)) => Err(Failure::bad_input(mistakes)),
        Err(DraftError::Machine(cause)) => Err(Failure::machine(cause)),
    }
}

fn write_beside(source: &Path, text: String, warnings: Diagnostics) -> Result<FirstModel, Failure> {
    let path = source.with_extension("toml");
    new_file::write_all(&[NewFile { path: path.clone(), text }])?;
    Ok(FirstModel { path, is_example: false, warnings })
}

impl InitOptions {
    /// The `options` of a model that lies beside `source`.
    fn compiler_options(&self, source: &Path) -> Result<Vec<String>, Failure> {
        let mut options = Vec::new();
        for folder in &self.include_folders {
            options.push(format!("-I{}", as_seen_from(source, folder)?.display()));
        }
        options.extend(self.macros.iter().map(|definition| format!("-D{definition}")));
        Ok(options)
    }

    fn refuse_compiler_options(&self, source: &Path) -> Result<(), Failure> {
        if self.include_folders.is_empty() && self.macros.is_empty() {
            return Ok(());
        }
        Err(format!("-I and -D are for an OpenCL C or CUDA file, which {} is not", source.display()).into())
    }
}

/// A model's paths start from its own folder, and the user's from the working directory.
fn as_seen_from(source: &Path, folder: &Path) -> Result<PathBuf, Failure> {
    if !folder.is_dir() {
        return Err(format!("cannot include from {}: there is no such folder", folder.display()).into());
    }
    if folder.is_absolute() {
        return Ok(folder.to_owned());
    }
    let resolved =
        |path: &Path| path.canonicalize().map_err(|error| format!("cannot read {}: {error}", path.display()));
    let model_folder = resolved(&Path::new(".").join(source.parent().unwrap_or(source)))?;
    let relative = pathdiff::diff_paths(resolved(folder)?, model_folder).expect("both paths are absolute");
    Ok(if relative.as_os_str().is_empty() { ".".into() } else { relative })
}
