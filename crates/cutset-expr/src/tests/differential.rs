//! Random expressions give the value that a real Python gives, or both give an error.

use std::process::{Command, Stdio};

use serde_json::json;

use super::generator::Generator;
use crate::lowered::SequenceKind;
use crate::{Lowered, Scope, Term, Value, Variable};

const EXPRESSIONS: usize = 20_000;
const NAMES: [&str; 4] = ["X", "Y", "F", "S"];
const ERROR: &str = "error";
const EXCUSED: &str = "excused";

type Assignment = [Value; NAMES.len()];

/// An expression, with Python's outcome under each of the [`assignments`].
struct Case {
    text: String,
    outcomes: Vec<String>,
}

#[test]
fn expressions_of_constants_agree_with_python() {
    let mut tally = Tally::default();
    let assignments = assignments();
    for Case { text, outcomes } in cases(1) {
        for (assignment, expected) in assignments.iter().zip(&outcomes) {
            let lowered = scope_of(|position| Term::constant(assignment[position])).lower(&text);
            tally.compare(&text, assignment, expected, lowered.as_ref().map_or(ERROR.to_owned(), describe));
        }
    }
    tally.assert_agreement();
}

#[test]
fn expressions_of_parameters_agree_with_python() {
    let mut tally = Tally::default();
    let assignments = assignments();
    for Case { text, outcomes } in cases(2) {
        let term = scope_of(|position| Term::variable(Variable::Parameter(position))).term(&text);
        let is_a_list = |outcome: &String| ["list(", "tuple(", "range("].iter().any(|kind| outcome.starts_with(kind));
        // A term is a single value, and the length of a list may not be a parameter.
        let needs_constants = term.as_ref().is_err_and(|errors| {
            ["this must be known before tuning", "expected a list"]
                .iter()
                .any(|start| errors[0].message.starts_with(start))
        });
        if needs_constants || outcomes.iter().any(is_a_list) {
            continue;
        }
        for (assignment, expected) in assignments.iter().zip(&outcomes) {
            let lookup = |variable| if let Variable::Parameter(at) = variable { Some(assignment[at]) } else { None };
            let value = term.as_ref().ok().and_then(|term| term.evaluate(&lookup).ok());
            let found = value.map_or(ERROR.to_owned(), |value| describe(&Lowered::Known(value)));
            tally.compare(&text, assignment, expected, found);
        }
    }
    tally.assert_agreement();
}

#[derive(Default)]
struct Tally {
    values: usize,
    errors: usize,
    disagreements: Vec<String>,
}

impl Tally {
    fn compare(&mut self, text: &str, assignment: &Assignment, expected: &str, found: String) {
        match expected {
            EXCUSED => {}
            _ if found != expected => {
                self.disagreements.push(format!("{text} at {assignment:?}: Python {expected}, cutset {found}"));
            }
            ERROR => self.errors += 1,
            _ => self.values += 1,
        }
    }

    fn assert_agreement(mut self) {
        let count = self.disagreements.len();
        self.disagreements.sort_by_key(String::len);
        self.disagreements.truncate(40);
        assert_eq!(count, 0, "the shortest are:\n{}", self.disagreements.join("\n"));
        // A generator that made only errors, or only excuses, would prove nothing.
        assert!(self.values > EXPRESSIONS && self.errors > EXPRESSIONS / 4, "{} and {}", self.values, self.errors);
    }
}

fn assignments() -> [Assignment; 4] {
    let assignment = |x, y, f, s| [Value::Int(x), Value::Int(y), Value::Float(f), Value::string(s)];
    [
        assignment(0, 1, 0.25, ""),
        assignment(1, 0, -3.5, "a"),
        assignment(2, -1, 8.0, "3"),
        assignment(-3, 4, 0.0, "float"),
    ]
}

fn scope_of(meaning: impl Fn(usize) -> Term) -> Scope {
    (0..NAMES.len()).fold(Scope::default(), |scope, position| scope.with(NAMES[position], meaning(position)))
}

fn cases(seed: u64) -> Vec<Case> {
    let mut generator = Generator::new(seed);
    let expressions: Vec<_> = (0..EXPRESSIONS).map(|_| generator.expression()).collect();
    let named = assignments().map(|values| NAMES.into_iter().zip(values).collect::<indexmap::IndexMap<_, _>>());
    let mut python = Command::new("python3")
        .args(["-c", include_str!("oracle.py")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("this test needs python3");
    let request = json!({ "expressions": expressions, "assignments": named });
    serde_json::to_writer(std::io::BufWriter::new(python.stdin.take().unwrap()), &request).unwrap();
    let outcomes: Vec<Vec<String>> = serde_json::from_slice(&python.wait_with_output().unwrap().stdout).unwrap();
    expressions.into_iter().zip(outcomes).map(|(text, outcomes)| Case { text, outcomes }).collect()
}

/// Writes a meaning as the oracle writes a value.
fn describe(lowered: &Lowered) -> String {
    let list =
        |kind: &str, items: &[Lowered]| format!("{kind}({})", items.iter().map(describe).collect::<Vec<_>>().join(","));
    match lowered {
        Lowered::Known(Value::Int(int)) => format!("int({int})"),
        Lowered::Known(Value::Float(float)) => format!("float({:016x})", (float + 0.0).to_bits()),
        Lowered::Known(Value::Bool(flag)) => format!("bool({flag})"),
        Lowered::Known(Value::Str(text)) => format!("str({text})"),
        Lowered::Varying(term) => panic!("{term:?} reads a variable, and there is none"),
        Lowered::Sequence(sequence) if sequence.kind == SequenceKind::List => list("list", &sequence.items),
        Lowered::Sequence(sequence) => list("tuple", &sequence.items),
        Lowered::Range(bounds) => {
            let range = bounds.known(&(0..0)).unwrap();
            list("range", &(0..range.length.min(1000)).map(|position| range.item(position)).collect::<Vec<_>>())
        }
    }
}
