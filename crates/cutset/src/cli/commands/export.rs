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
    // Every field is named, so that a new flag does not compile until it has its format.
    let ExportFlags { t4, csv, plan, costs, dot, svg, header, options, front, sizes: _ } = flags;
    let all = [
        (Format::T4, t4),
        (Format::Csv, csv),
        (Format::Plan, plan),
        (Format::Costs, costs),
        (Format::Dot, dot),
        (Format::Svg, svg),
        (Format::Front, front),
        (Format::Header, header),
        (Format::Options, options),
    ];
    let asked = all.into_iter().filter_map(|(format, path)| Some((format, path.as_deref()?)));
    asked.map(|(format, path)| (format, Some(path).filter(|path| *path != Path::new(STANDARD_STREAM)))).collect()
}
