//! Runs the system's C preprocessor, `cpp`, on a source whose includes are already expanded.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::rc::Rc;

use super::unit::{Complaint, Unit};

/// What an OpenCL 1.2 compiler defines for a device that has doubles.
pub(super) const OF_OPENCL: [&str; 10] = [
    "__OPENCL_VERSION__=120",
    "__OPENCL_C_VERSION__=120",
    "CL_VERSION_1_0=100",
    "CL_VERSION_1_1=110",
    "CL_VERSION_1_2=120",
    "CL_VERSION_2_0=200",
    "CL_VERSION_3_0=300",
    "__ENDIAN_LITTLE__=1",
    "__IMAGE_SUPPORT__=1",
    "cl_khr_fp64=1",
];
/// A few macros can expand without end. The shell's limits, 10 s and 2 GiB, also reach the processes that `cpp` starts.
const SCRIPT: &str = r#"ulimit -t 10; ulimit -v 2097152; ulimit -c 0; exec cpp "$@""#;
const COMMAND_NOT_FOUND: i32 = 127;
const MAX_OUTPUT_BYTES: u64 = 32 << 20;

/// Macros with their bodies.
pub(super) type Definitions = BTreeMap<String, String>;

/// Why the preprocessor gave no output to read.
#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("drafting a model needs the C preprocessor `cpp`, which is not on the PATH; it comes with GCC")]
    Missing,
    #[error("its macros expand past the limit of 32 MiB, or of 10 s and 2 GiB for the preprocessor")]
    TooLarge,
    #[error("the C preprocessor `cpp` failed: {0}")]
    Failed(String),
    #[error("cannot run the C preprocessor: {0}")]
    Io(#[from] io::Error),
}

pub(super) struct Preprocessor {
    /// The source without its `#line`s, so that the preprocessor counts lines as the text has them.
    input: tempfile::NamedTempFile,
    /// For each line of the text, where the user has it, as `FILE:LINE`.
    origins: Vec<String>,
    predefined: &'static [&'static str],
    known: HashMap<Definitions, Rc<Unit>>,
}

impl Preprocessor {
    pub fn new(text: &str, predefined: &'static [&'static str]) -> Result<Self, Error> {
        let mut plain = String::new();
        let mut origins = Vec::new();
        let mut file = "";
        let mut number = 1;
        for line in text.lines() {
            origins.push(format!("{file}:{number}"));
            match line.strip_prefix("#line ").and_then(line_marker) {
                Some(marker) => (number, file) = marker,
                None => {
                    plain += line;
                    number += 1;
                }
            }
            plain += "\n";
        }
        let input = tempfile::NamedTempFile::new()?;
        std::fs::write(input.path(), plain)?;
        Ok(Self { input, origins, predefined, known: HashMap::new() })
    }

    /// Where the user has this line of the text.
    pub fn origin(&self, line: usize) -> &str {
        self.origins.get(line.saturating_sub(1)).or(self.origins.last()).map_or("", String::as_str)
    }

    pub fn run(&mut self, definitions: &Definitions) -> Result<Rc<Unit>, Error> {
        if let Some(unit) = self.known.get(definitions) {
            return Ok(unit.clone());
        }
        let unit = Rc::new(self.start_and_read(definitions)?);
        self.known.insert(definitions.clone(), unit.clone());
        Ok(unit)
    }

    fn start_and_read(&self, definitions: &Definitions) -> Result<Unit, Error> {
        let log = tempfile::NamedTempFile::new()?;
        // `-dD` keeps each `#define` that takes effect in the output.
        let mut child = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "sh", "-undef", "-nostdinc", "-std=gnu99", "-w", "-dD"])
            .args(self.predefined.iter().map(|definition| format!("-D{definition}")))
            .args(definitions.iter().map(|(name, body)| format!("-D{name}={body}")))
            .arg("-")
            .env("LC_ALL", "C")
            .stdin(self.input.reopen()?)
            .stdout(Stdio::piped())
            .stderr(log.reopen()?)
            .spawn()?;
        let mut output = Vec::new();
        let pipe = child.stdout.take().expect("the output is piped");
        pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut output)?;
        let status = child.wait()?;

        let log = String::from_utf8_lossy(&std::fs::read(log.path())?).into_owned();
        let complaint = log.lines().find_map(complaint);
        let hit_a_limit = ["CPU time limit", "Killed", "out of memory", "memory exhausted"];
        if output.len() as u64 == MAX_OUTPUT_BYTES || status.code().is_none() {
            return Err(Error::TooLarge);
        }
        if !status.success() && complaint.is_none() {
            return Err(match status.code() {
                Some(COMMAND_NOT_FOUND) => Error::Missing,
                _ if hit_a_limit.iter().any(|words| log.contains(words)) => Error::TooLarge,
                _ => Error::Failed(log.lines().next().unwrap_or_default().to_owned()),
            });
        }
        Ok(Unit::read(&String::from_utf8_lossy(&output), complaint))
    }
}

/// Reads `12 "k.cl"`.
fn line_marker(text: &str) -> Option<(usize, &str)> {
    let (number, file) = text.split_once(' ')?;
    Some((number.parse().ok()?, file.trim_matches('"')))
}

/// Reads `<stdin>:3:2: error: #error no`.
fn complaint(line: &str) -> Option<Complaint> {
    let (place, message) = line.strip_prefix("<stdin>:")?.split_once(" error: ")?;
    let number = place.split(':').next()?.parse().ok()?;
    Some(Complaint { line: number, message: message.trim_start_matches("#error ").to_owned() })
}
