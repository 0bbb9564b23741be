//! `submit` and `merge`: tuning in shards, as a Slurm job array.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::parser::ValueSource;
use clap::{ArgAction, CommandFactory};
use cutset_model::model::Model;
use cutset_store::Store;
use serde_json::json;

use crate::arguments::{Arguments, Input, SubmitFlags};
use crate::console::Console;
use crate::failure::{Failure, Kind};

/// Of `submit`'s arguments, those that `tune` is not given as they are.
const NOT_PASSED_ON: [&str; 5] = ["shards", "print", "sbatch", "store", "json"];

/// `results.db` gives `results.shard-3-of-8.db`. This is what stands before and after the shard's number.
pub fn shard_store(store: &Path, count: u64) -> [String; 2] {
    let extension = store.extension().map(|extension| format!(".{}", extension.to_string_lossy()));
    [format!("{}.shard-", store.with_extension("").display()), format!("-of-{count}{}", extension.unwrap_or_default())]
}

pub fn merge(store: &Path, parts: &[PathBuf], console: &mut Console) -> Result<(), Failure> {
    // A shard that was killed as it started leaves such a file, and so does a copy that failed.
    let (empty, parts): (Vec<_>, Vec<_>) =
        parts.iter().partition(|part| part.metadata().is_ok_and(|file| file.len() == 0));
    empty.iter().for_each(|part| console.warn(format!("{} is empty", part.display())));
    // A slip in any name shows before the first is merged. They are not kept open, since there may be thousands.
    parts.iter().try_for_each(|part| Store::open_existing(part).map(drop))?;
    let all = Store::open(store)?;
    let taken = parts.iter().map(|part| all.merge(&Store::open_existing(part)?)).sum::<Result<usize, _>>()?;
    let devices: Vec<_> = all.devices()?.iter().map(|hardware| hardware.identity()).collect();
    let text =
        || format!("{} took in new trials: {taken}. It has results for:\n  {}", store.display(), devices.join("\n  "));
    console.show("merge", &json!({ "new_trials": taken, "devices": devices }), text);
    Ok(())
}

pub fn submit(input: &Input, flags: &SubmitFlags, console: &mut Console) -> Result<(), Failure> {
    // A mistake should not wait in the queue to be found. The devices are the nodes' own, so they are not looked for.
    console.report(&Model::from_file(&super::read_model(input)?, &input.overrides)?.warnings);
    input
        .platform
        .as_deref()
        .filter(|path| *path != Path::new("none"))
        .map(cutset_model::platform::Platform::load)
        .transpose()?;
    let script = script(input, flags)?;
    if flags.print {
        console.show("submit", &json!({ "script": script }), || script.trim_end().to_owned());
        return Ok(());
    }
    let ran = Command::new("sh").args(["-c", &script]).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let ran = ran.map_err(|error| Kind::Machine.because(format!("cannot start sh: {error}")))?;
    let printed = String::from_utf8_lossy(&ran.stdout);
    match (ran.status.code(), &printed.lines().filter_map(|line| line.split(';').next()).collect::<Vec<_>>()[..]) {
        (Some(0), [array, merge]) => {
            let text = || {
                format!(
                    "Submitted the job array {array}, and job {merge} to merge its stores into {}",
                    input.store.display()
                )
            };
            console.show("submit", &json!({ "array_job": array, "merge_job": merge }), text);
            Ok(())
        }
        (Some(127), _) => Err(Kind::Machine.because("there is no `sbatch` here; --print shows the script".to_owned())),
        (_, [array]) => Err(format!(
            "the job array {array} is submitted, but sbatch refused its merge; run `cutset merge` once it has ended"
        )
        .into()),
        _ => Err("sbatch refused the job array".to_owned().into()),
    }
}

/// The merge follows however the shards end, so that what a killed one had saved is not lost.
fn script(input: &Input, flags: &SubmitFlags) -> Result<String, Failure> {
    let nowhere = |error| Kind::Machine.because(format!("cannot find this program or its folder: {error}"));
    let (program, folder) = (std::env::current_exe().map_err(nowhere)?, std::env::current_dir().map_err(nowhere)?);
    let (store, count) = (Path::new(".").join(&input.store), flags.shards);
    let [before, after] = shard_store(&store, count);
    let [program, folder, stores, store] =
        [&program, &folder, store.parent().unwrap_or(&folder), &store].map(|path| quote(path.as_os_str()));
    let (program, log, before, after) = (
        program?,
        quote(format!("--output={}", before.replace('%', "%%")).as_ref())?,
        quote(before.as_ref())?,
        quote(after.as_ref())?,
    );
    let number = "\"$SLURM_ARRAY_TASK_ID\"";
    let tune = quote(
        format!("exec {program} tune --shard {number}/{count} --store {before}{number}{after} {}", tune_arguments()?)
            .as_ref(),
    )?;
    let merge = quote(format!("exec {program} merge --store {} {before}*{after}", store?).as_ref())?;
    let join = |options: Vec<&String>| -> Result<String, Failure> {
        options.iter().map(|option| Ok(quote(option.as_ref())? + " ")).collect()
    };
    let (for_array, for_merge) = (join(flags.sbatch.iter().collect())?, join(without_array(&flags.sbatch))?);
    Ok(format!(
        "#!/bin/sh
set -eu
cd {}
mkdir -p {}
array=$(sbatch --parsable --job-name=cutset-tune --array=0-{} {log}%a-of-{count}.log {for_array}\\
    --wrap {tune})
echo \"$array\"
sbatch --parsable --job-name=cutset-merge {log}merge.log {for_merge}--dependency=\"afterany:${{array%%;*}}\" \\
    --wrap {merge}
",
        folder?,
        stores?,
        count - 1
    ))
}

/// What the user typed for `tune`, so that a flag added to it needs nothing here.
fn tune_arguments() -> Result<String, Failure> {
    let (command, mut words) = (Arguments::command(), Vec::new());
    let matches = command.clone().get_matches();
    let (definition, (_, given)) =
        command.find_subcommand("submit").zip(matches.subcommand()).expect("this command is `submit`");
    let mut model = String::new();
    for argument in definition.get_arguments().filter(|argument| !NOT_PASSED_ON.contains(&argument.get_id().as_str())) {
        let id = argument.get_id().as_str();
        for value in
            given.get_raw(id).into_iter().flatten().filter(|_| given.value_source(id) == Some(ValueSource::CommandLine))
        {
            match (argument.get_long(), argument.get_action()) {
                (Some(long), ArgAction::SetTrue) => words.push(format!("--{long}")),
                (Some(long), _) => words.push(format!("--{long}={}", quote(value)?)),
                (None, _) => model = quote(value)?,
            }
        }
    }
    Ok(words.into_iter().chain(["--".into(), model]).collect::<Vec<_>>().join(" "))
}

/// The merge is one job, also if the user's options choose which shards run.
fn without_array(options: &[String]) -> Vec<&String> {
    let is_array = |at: usize| options[at].starts_with("-a") || options[at].starts_with("--array");
    let is_its_value = |at: usize| at > 0 && ["-a", "--array"].contains(&options[at - 1].as_str());
    (0..options.len()).filter(|at| !is_array(*at) && !is_its_value(*at)).map(|at| &options[at]).collect()
}

fn quote(word: &OsStr) -> Result<String, Failure> {
    let quoted = word.to_str().and_then(|word| shlex::try_quote(word).ok()).map(Cow::into_owned);
    quoted.ok_or_else(|| format!("{} is not text that a script can hold", word.display()).into())
}
