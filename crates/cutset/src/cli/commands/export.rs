//! `export`: has the session write the files, and prints the one that goes to standard output.

use std::path::Path;

use cutset::{Failure, Format, Session};
use serde_json::json;

use crate::arguments::{ExportFlags, STANDARD_STREAM};
use crate::console::Console;

pub fn export(session: &Session, flags: &ExportFlags, console: &Console) -> Result<(), Failure> {
    let targets = targets(flags);
    let saved: Vec<_> = targets.iter().filter_map(|(_, path)| path.map(Path::to_string_lossy)).collect();
    let printed_count = targets.len() - saved.len();
    if printed_count + usize::from(console.is_json()) > 1 {
        return Err("standard output takes one file, or --json".into());
    }

    let texts = session.export(&targets)?;
    let printed = targets.iter().position(|(_, path)| path.is_none());
    console.show(&json!({ "files": saved }), || match printed {
        Some(at) => texts[at].trim_end_matches('\n').to_owned(),
        None => format!("Wrote {}", saved.join(", ")),
    });
    Ok(())
}

/// Each format that is asked for, with its path unless it goes to standard output.
fn targets(flags: &ExportFlags) -> Vec<(Format, Option<&Path>)> {
    let all = [
        (Format::T4, &flags.t4),
        (Format::Csv, &flags.csv),
        (Format::Plan, &flags.plan),
        (Format::Costs, &flags.costs),
        (Format::Dot, &flags.dot),
        (Format::Svg, &flags.svg),
        (Format::Header, &flags.header),
        (Format::Options, &flags.options),
    ];
    let asked = all.into_iter().filter_map(|(format, path)| Some((format, path.as_deref()?)));
    asked.map(|(format, path)| (format, Some(path).filter(|path| *path != Path::new(STANDARD_STREAM)))).collect()
}
