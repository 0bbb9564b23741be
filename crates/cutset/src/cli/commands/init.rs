//! `init`: a first model, from an example, an OpenCL C file or a T1 file. It never replaces a file.

use std::path::{Path, PathBuf};

use cutset::Failure;
use cutset_engine::tools;
use cutset_model::diagnostic::{Diagnostic, SourceFile, did_you_mean};
use cutset_model::draft::DraftError;
use include_dir::{Dir, include_dir};
use serde_json::json;

use crate::console::Console;

pub const MODEL_SCHEMA: &str = include_str!("../../../schemas/model.json");
pub const PLATFORM_SCHEMA: &str = include_str!("../../../schemas/platform.json");
static MODELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/models");
static PLATFORMS: Dir = include_dir!("$CARGO_MANIFEST_DIR/configs");

const EXAMPLES: [(&str, &str); 7] = [
    ("matmul", "One small kernel: the place to start"),
    ("gemm", "A register-blocked matrix product with nine parameters"),
    ("synthetic", "A pipeline of eight tasks"),
    ("stereo", "A stereo matcher of 33 tasks, with a quality to trade for speed"),
    ("concurrent", "Nine independent kernels, for --objective makespan"),
    ("albayrak", "Published times, to map with no device, for --objective latency"),
    ("raju", "Published times, to map with no device, for --objective makespan"),
];

pub fn init(source: Option<&Path>, target: Option<&Path>, console: &Console) -> Result<(), Failure> {
    let Some(source) = source else {
        let rows = EXAMPLES.map(|(name, about)| [name.to_owned(), about.to_owned()]);
        let text = || {
            format!(
                "{}\n\n`cutset init NAME` writes one. `cutset init FILE.cl` drafts a model of your own.",
                cutset_report::table(["example", ""], rows)
            )
        };
        console.show(&json!({ "examples": EXAMPLES.map(|(name, _)| name) }), text);
        return Ok(());
    };
    let (files, next) = match MODELS.get_dir(source) {
        Some(example) if !source.is_file() => (self::example(example, target.unwrap_or(source)), "explore"),
        _ if source.is_file() => (vec![convert(source, target, console)?], "check"),
        _ => {
            let names = EXAMPLES.map(|(name, _)| name);
            let help = did_you_mean(&source.to_string_lossy(), names)
                .unwrap_or_else(|| format!("the examples are {}", names.join(", ")));
            return Err(Diagnostic::error(format!("{} is neither a file nor an example", source.display()))
                .help(help)
                .into());
        }
    };
    let is_in_the_way = |(path, text): &&(PathBuf, String)| {
        path.symlink_metadata().is_ok() && std::fs::read_to_string(path).ok().as_ref() != Some(text)
    };
    if let Some((path, _)) = files.iter().find(is_in_the_way) {
        return Err(format!("{} already exists, and was left as it is", path.display()).into());
    }
    for (path, text) in &files {
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .map_err(|error| Failure::cannot_write(path.display(), &error))?;
        tools::write(path, text)?;
    }
    let model = files[0].0.to_string_lossy();
    let text = || format!("Wrote {model}. Next: cutset {next} {}", shlex::try_quote(&model).unwrap_or_default());
    console.show(&json!({ "model": model }), text);
    Ok(())
}

/// The model comes first. Editors find its schema by the comment.
fn example(example: &Dir, folder: &Path) -> Vec<(PathBuf, String)> {
    let copy = |file: &include_dir::File, into: &Path| {
        Some((into.join(file.path().file_name()?), file.contents_utf8()?.to_owned()))
    };
    let mut files: Vec<_> = example.files().filter_map(|file| copy(file, folder)).collect();
    files.retain(|(path, _)| {
        path.extension().is_some_and(|extension| ["toml", "cl", "h"].iter().any(|own| extension == *own))
    });
    files.sort_by_key(|(path, _)| !path.ends_with("model.toml"));
    files[0].1.insert_str(0, "#:schema ./model.schema.json\n");
    files.push((folder.join("model.schema.json"), MODEL_SCHEMA.to_owned()));
    files.extend(PLATFORMS.files().filter_map(|file| copy(file, &folder.join("configs"))));
    files
}

fn convert(source: &Path, target: Option<&Path>, console: &Console) -> Result<(PathBuf, String), Failure> {
    if target.is_some() {
        return Err(format!("the model of {} goes beside it, so give no folder", source.display()).into());
    }
    let text = if source.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        let conversion = cutset_model::t1_to_toml(&SourceFile::read(source)?)?;
        console.warn_of(&conversion.warnings);
        if let Some(reasons) = &conversion.unrunnable {
            console.warn_of(&tools::as_warnings(reasons));
        }
        format!("version = 1\n\n{}", conversion.toml)
    } else {
        let draft = cutset_model::draft::draft(source, &[]).map_err(|error| match error {
            DraftError::Source(mistakes) => Failure::from(mistakes),
            DraftError::Machine(cause) => Failure::machine(cause),
        })?;
        console.warn_of(&draft.warnings);
        draft.text
    };
    Ok((source.with_extension("toml"), text))
}
