//! `submit`: writes the shell script that runs this command's `tune` as a Slurm job array, and runs it.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use clap::parser::ValueSource;
use clap::{ArgAction, CommandFactory};
use cutset::Failure;
use cutset_engine::tools::{ShardStores, machine_failure};
use serde_json::json;

use crate::arguments::{Arguments, Input, STANDARD_STREAM, SubmitFlags};
use crate::console::Console;

/// Of `submit`'s arguments, those that `tune` is not given as they are.
const NOT_PASSED_ON: [&str; 5] = ["shards", "print", "sbatch", "store", "json"];
/// A shell's exit status for a command that it cannot find.
const NOT_FOUND: i32 = 127;

pub fn submit(input: &Input, flags: &SubmitFlags, console: &Console) -> Result<(), Failure> {
    let script = script(input, flags)?;
    if flags.print {
        console.show(&json!({ "script": script }), || script.trim_end().to_owned());
        return Ok(());
    }
    let ran = Command::new("sh").args(["-c", &script]).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let ran = ran.map_err(|error| machine_failure(format!("cannot start sh: {error}")))?;
    let printed = String::from_utf8_lossy(&ran.stdout);
    // sbatch prints `JOB` or `JOB;CLUSTER`.
    let jobs: Vec<_> = printed.lines().filter_map(|line| line.split(';').next()).collect();
    match (ran.status.code(), &jobs[..]) {
        (Some(0), [array, merge]) => {
            let store = input.store.display();
            console.show(&json!({ "array_job": array, "merge_job": merge }), || {
                format!("Submitted the job array {array}, and job {merge} to merge its stores into {store}")
            });
            Ok(())
        }
        (Some(NOT_FOUND), _) => Err(machine_failure("there is no `sbatch` here; --print shows the script".to_owned())),
        (_, [array]) => Err(format!(
            "the job array {array} is submitted, but sbatch refused its merge; run `cutset merge` once it has ended"
        )
        .into()),
        _ => Err("sbatch refused the job array".into()),
    }
}

/// The merge follows however the shards end, so that what a killed one had saved is not lost.
fn script(input: &Input, flags: &SubmitFlags) -> Result<String, Failure> {
    let lost = |error| machine_failure(format!("cannot find this program or its folder: {error}"));
    let program = quote(std::env::current_exe().map_err(lost)?)?;
    let folder = std::env::current_dir().map_err(lost)?;
    let store = Path::new(".").join(&input.store);
    let count = flags.shards;
    let shard_stores = ShardStores::of(&store, count);
    let before = quote(&shard_stores.before_number)?;
    let after = quote(&shard_stores.after_number)?;

    let number = "\"$SLURM_ARRAY_TASK_ID\"";
    let arguments = tune_arguments()?;
    let tune =
        quote(format!("exec {program} tune --shard {number}/{count} --store {before}{number}{after} {arguments}"))?;
    let merge = quote(format!("exec {program} merge --store {} {before}*{after}", quote(&store)?))?;
    // Slurm reads `%` in the name of a log as the start of a pattern.
    let log = quote(format!("--output={}", shard_stores.before_number.replace('%', "%%")))?;
    let for_array = quote_each(&flags.sbatch)?;
    let for_merge = quote_each(&without_array(&flags.sbatch))?;
    let stores_folder = quote(store.parent().unwrap_or(&folder))?;
    let folder = quote(folder)?;
    let last = count - 1;
    Ok(format!(
        "#!/bin/sh
set -eu
cd {folder}
mkdir -p {stores_folder}
array=$(sbatch --parsable --job-name=cutset-tune --array=0-{last} {log}%a-of-{count}.log {for_array}\\
    --wrap {tune})
echo \"$array\"
sbatch --parsable --job-name=cutset-merge {log}merge.log {for_merge}--dependency=\"afterany:${{array%%;*}}\" \\
    --wrap {merge}
"
    ))
}

/// What the user typed for `tune`, so that a flag added to it needs nothing here.
fn tune_arguments() -> Result<String, Failure> {
    let command = Arguments::command();
    let definition = command.find_subcommand("submit").expect("`submit` is a command");
    let matches = command.clone().get_matches();
    let given = matches.subcommand_matches("submit").expect("this command is `submit`");

    let mut words = Vec::new();
    let mut model = String::new();
    for argument in definition.get_arguments() {
        let id = argument.get_id().as_str();
        if NOT_PASSED_ON.contains(&id) || given.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        for value in given.get_raw(id).into_iter().flatten() {
            if value == STANDARD_STREAM || value.as_encoded_bytes().ends_with(b"=-") && id == "inputs" {
                return Err("a job cannot read this command's standard input; name a file in place of -".into());
            }
            match (argument.get_long(), argument.get_action()) {
                (Some(long), ArgAction::SetTrue) => words.push(format!("--{long}")),
                (Some(long), _) => words.push(format!("--{long}={}", quote(value)?)),
                (None, _) => model = quote(value)?,
            }
        }
    }
    words.extend(["--".to_owned(), model]);
    Ok(words.join(" "))
}

/// The merge is one job, also if the user's options choose which shards run.
fn without_array(options: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut options = options.iter();
    while let Some(option) = options.next() {
        let has_its_value_next = option == "-a" || option == "--array";
        if has_its_value_next {
            options.next();
        } else if !option.starts_with("-a") && !option.starts_with("--array") {
            kept.push(option.clone());
        }
    }
    kept
}

/// Each word is followed by a space.
fn quote_each(words: &[String]) -> Result<String, Failure> {
    words.iter().map(|word| Ok(quote(word)? + " ")).collect()
}

fn quote(word: impl AsRef<OsStr>) -> Result<String, Failure> {
    let word = word.as_ref();
    let quoted = word.to_str().and_then(|word| shlex::try_quote(word).ok()).map(Cow::into_owned);
    quoted.ok_or_else(|| format!("{} is not text that a script can hold", word.display()).into())
}
