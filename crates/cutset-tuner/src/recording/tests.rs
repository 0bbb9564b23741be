//! Tests of reading recordings, in each format as its writers write it.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cutset_model::device::Device;
use cutset_model::diagnostic::SourceFile;
use cutset_model::model::Model;
use cutset_model::space::Configuration;
use cutset_model::stop::Stop;
use cutset_space::Index;
use cutset_store::{Measurement, Outcome};
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::{MatchedRows, Recording};
use crate::error::TuneError;
use crate::progress::Progress;

/// A has the values 1 to 8, of which 8 is infeasible.
const SPACE: &str = "parameters.A = 'range(1, 9)'\nconstraints = ['A != 8']";

#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Progress for Warnings {
    fn warn(&self, message: &str) {
        self.0.lock().push(message.to_owned());
    }
}

struct Loaded {
    rows: MatchedRows,
    warnings: Vec<String>,
}

fn load(space: &str, contents: &[u8], stop: &Stop) -> Result<Loaded, TuneError> {
    let text = format!("[kernels.k]\nspace_only = true\n{space}");
    let model = Model::from_file(&SourceFile::new(Path::new("m.toml"), &text), &[]).unwrap();
    let kernel = model.tasks.iter().find_map(|task| task.kernel.as_ref()).unwrap();
    let index = Index::new(&model.space(kernel, &Device::imaginary("none"))).unwrap();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(contents).unwrap();
    let recording = Recording { name: "r".into(), ..Recording::load(file.path(), stop)? };
    let warnings = Warnings::default();
    let rows = recording.rows_in(&index, stop, &warnings)?;
    Ok(Loaded { rows, warnings: warnings.0.into_inner() })
}

fn read(text: &str) -> Loaded {
    load(SPACE, text.as_bytes(), &Stop::default()).unwrap()
}

#[track_caller]
fn assert_refused(contents: impl AsRef<[u8]>, cause: &str) {
    let Err(TuneError::Input(mistake)) = load(SPACE, contents.as_ref(), &Stop::default()) else { panic!("it is read") };
    assert!(mistake.to_string().contains(cause), "{mistake}");
}

impl Loaded {
    fn of(&self, a: u32) -> Measurement {
        self.rows.measurement(&Configuration(vec![a - 1])).unwrap()
    }

    fn outcomes(&self) -> Vec<Outcome> {
        (1..=self.rows.sorted_rows.len() as u32).map(|a| self.of(a).outcome).collect()
    }

    fn metrics(&self, a: u32) -> Json {
        json!(self.of(a).metrics)
    }
}

/// Makes a T4 file whose entries have A = 1, 2, and so on.
fn t4(metadata: Json, mut entries: Json) -> String {
    for (entry, a) in entries.as_array_mut().unwrap().iter_mut().zip(1..) {
        entry["configuration"] = json!({ "A": a });
    }
    json!({ "results": entries, "metadata": metadata }).to_string()
}

#[test]
fn rows_that_are_left_out_or_repeated_are_reported_with_their_lines() {
    let lines = ["Run of time_ms values", "A,time_ms", "1,1", "", "9,2", "2,3", "8,4", ",5", "1.0,6", ""];
    for line_end in ["\n", "\r\n", "\r"] {
        let loaded = read(&lines.join(line_end));
        assert_eq!(loaded.rows.sorted_rows.len(), 2);
        assert_eq!(loaded.of(1).time(), Some(6_000_000));
        assert_eq!(
            loaded.warnings,
            [
                "r: a row with a value that the model does not list is left out: lines 5, 8. The first has `9` for `A`",
                "r: a row that the model's constraints or the device's limits exclude is left out: line 7",
                "r: a row that repeats a configuration replaces the earlier one: line 9. It repeats line 3",
            ]
        );
    }
    let many = read(&format!("A,time_ms\n{}", "1,1\n".repeat(100)));
    assert!(many.warnings[0].contains("lines 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 and 89 more"), "{:?}", many.warnings);
}

#[test]
fn a_table_may_have_a_row_number_and_a_parameter_named_status() {
    let space = "parameters = { status = [5, 6], A = [1] }";
    let table = b",status,A,time_ms,status,note\n0,5,1,2,ok,fine\n1,6,1,,compile,\n";
    let loaded = load(space, table, &Stop::default()).unwrap();
    let outcome = |status| loaded.rows.measurement(&Configuration(vec![status, 0])).unwrap().outcome;
    assert_eq!([outcome(0), outcome(1)], [Outcome::Ok, Outcome::BuildFailed]);
    assert_eq!(loaded.warnings, ["r: values that are no single metric are not read: `note`"]);
    assert_refused("A,A,time_ms\n1,1,1\n2,3,1", "line 3: two columns are named `A`");
}

#[test]
fn a_string_parameter_matches_by_its_text() {
    let cache = r#"{"tune_params": {"T": []}, "cache": {"a": {"T": "16", "time": 1}, "b": {"T": "true", "time": 2}}}"#;
    let loaded = load("parameters.T = ['16', 'true']", cache.as_bytes(), &Stop::default()).unwrap();
    assert_eq!([loaded.of(1).time(), loaded.of(2).time()], [Some(1_000_000), Some(2_000_000)]);
}

#[test]
fn a_cache_is_read_as_python_wrote_it() {
    let loaded = read(
        r#"{"device_name": "NaN \" Infinity", "tune_params_keys": ["A"], "extra": 1, "cache": {
"1": {"A": 1, "time": 0.5, "up": Infinity, "down": -Infinity, "odd": NaN, "low": -2, "total_time": 3, "compile_time": 9},
"2": {"A": 2, "times": [1, 3], "nvml_energy": 5, "energy": 7, "core_freqs": [1, 2]},
"3": {"A": 3, "time": Infinity},
"4": {"A": 4, "time": 1e20},
"5": {"A": 5, "time": 1, "GFLOP/s": "ErrorConfig"},
"6": {"A": 6, "__error__": "CompilationFailedConfig"},
"7": {"A": 7, "time": "InvalidConfig"},
"8": {"A": 8, "time": Inf"#,
    );
    use Outcome::{BuildFailed, Infeasible, LaunchFailed, Ok};
    assert_eq!(loaded.outcomes(), [Ok, Ok, LaunchFailed, LaunchFailed, LaunchFailed, BuildFailed, Infeasible]);
    assert_eq!([loaded.of(1).time(), loaded.of(2).time()], [Some(500_000), Some(2_000_000)]);
    assert_eq!(loaded.metrics(1), json!({ "low": -2.0, "total_time": 3.0 }));
    assert_eq!(loaded.metrics(2), json!({ "nvml_energy": 5.0, "energy": 7.0 }));
    assert_eq!(
        loaded.warnings,
        [
            "r is cut short; the entries before the cut are used",
            "r: a row without a time counts as a failed launch: line 4",
            "r: values that are no single metric are not read: `extra`, `core_freqs`",
        ]
    );
}

#[test]
fn a_t4_time_has_the_unit_that_the_file_gives() {
    let time_of = |metadata: Json, entry: Json| read(&t4(metadata, json!([entry]))).of(1).time().unwrap();
    let measured = |name: &str, value: Json, unit: &str| json!({ "measurements": [{ "name": name, "value": value, "unit": unit }] });
    let microseconds = || json!({ "timeunit": "microseconds" });
    assert_eq!(time_of(Json::Null, measured("TotalDuration", json!(50), "Microseconds")), 50_000);
    assert_eq!(time_of(microseconds(), measured("time", json!(50), "")), 50_000);
    assert_eq!(time_of(microseconds(), measured("time", json!("2"), "s")), 2_000_000_000);
    assert_eq!(time_of(microseconds(), measured("time", json!([1, 3]), "")), 2_000);
    assert_eq!(time_of(json!({ "TimeUnit": "Nanoseconds" }), json!({ "times": { "runtimes": [6, 8] } })), 7);

    let mut objective = measured("kernel", json!(5), "us");
    objective["objectives"] = json!(["kernel"]);
    assert_eq!(time_of(Json::Null, objective), 5_000);

    let without_unit = read(&t4(json!({ "timeunit": "" }), json!([measured("time", json!(2), "")])));
    assert_eq!(without_unit.of(1).time(), Some(2_000_000));
    assert_eq!(without_unit.warnings, ["r gives no unit of time, so milliseconds are assumed"]);
    assert_refused(t4(Json::Null, json!([measured("time", json!(2), "ticks")])), "unknown unit of time `ticks`");
}

#[test]
fn a_t4_entry_is_correct_only_if_nothing_says_otherwise() {
    let runs = json!({ "runtimes": [1] });
    let entries = json!([
        { "invalidity": "", "correctness": null, "times": runs },
        { "invalidity": "correct", "correctness": 0, "times": runs },
        { "invalidity": "correct", "measurements": [{ "name": "time", "value": "CompilationFailedConfig" }] },
        { "invalidity": "timeout", "correctness": 1, "times": runs },
        { "invalidity": "correct", "times": { "runtimes": [] }, "measurements": [{ "name": "time", "value": null }] },
        { "invalidity": "melted", "times": runs },
    ]);
    let loaded = read(&t4(json!({ "timeunit": "ms" }), entries));
    use Outcome::{BuildFailed, LaunchFailed, Ok, TimedOut, WrongOutput};
    assert_eq!(loaded.outcomes(), [Ok, WrongOutput, BuildFailed, TimedOut, LaunchFailed, LaunchFailed]);
    assert_eq!(
        loaded.warnings,
        [
            "r: a row without a time counts as a failed launch: entry 5",
            "r: a row with an unknown status counts as a failed launch: entry 6",
        ]
    );
    assert_refused(t4(Json::Null, json!([{ "invalidity": "correct" }])), "none of its rows has a time");
}

#[test]
fn ktts_energy_noise_and_local_memory_are_read() {
    let entry = json!({
        "measurements": [
            { "name": "time", "value": 90, "unit": "" },
            { "name": "energy_consumption", "value": 250, "unit": "mJ" },
            { "name": "duration_stdev", "value": 2, "unit": "" },
        ],
        "compilation_data": { "local_memory_size": 1024, "registers": 32 },
    });
    let measurement = read(&t4(json!({ "timeunit": "microseconds" }), json!([entry]))).of(1);
    assert_eq!(measurement.spread(), 2_000);
    assert_eq!(["energy", "local_memory", "registers"].map(|name| measurement.metrics[name]), [0.25, 1024.0, 32.0]);

    let launch = |bytes| json!({ "EnergyConsumption": 0.5, "CompilationData": { "LocalMemorySize": bytes } });
    let result = |configuration: Json| json!({ "Configuration": configuration, "Status": "Ok", "TotalDuration": 3, "ComputationResults": [launch(8), launch(4)] });
    let results = [
        result(json!([{ "Name": "A", "Value": 1 }])),
        result(json!([{ "Name": "A", "Value": 2 }, { "Name": "B", "Value": 1 }])),
    ];
    let own = read(&json!({ "Metadata": { "TimeUnit": "Microseconds" }, "Results": results }).to_string());
    assert_eq!(own.of(1).time(), Some(3_000));
    assert_eq!(own.metrics(1), json!({ "energy": 1.0, "local_memory": 8.0 }));
    assert_eq!(own.warnings, ["r: a row with other parameters than the first is left out: entry 2"]);
}

#[test]
fn a_file_without_rows_or_past_a_limit_is_refused() {
    assert_refused("\u{feff} \n", "it is empty");
    assert_refused("A,time_ms\n", "it has no rows");
    assert_refused(r#"{"tune_params_keys": ["A"], "cache": {"#, "it has no entries");
    assert_refused(format!("A,time_ms\n1,1\n{}", ",".repeat(5 << 20)), "line 3 is past the limit of 4 MiB");
    assert_refused(format!("time_ms{}", ",".repeat(10_000)), "past the limit of 10000 columns");
    assert_refused(format!(r#"{{"results": ["{}"]}}"#, " ".repeat(5 << 20)), "entry 1 is past the limit of 4 MiB");

    let mut packer = GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(&vec![b'\n'; 1 << 20]).unwrap();
    assert_refused(packer.finish().unwrap().repeat(1025), "past the limit of 1 GiB");
}

#[test]
fn reading_ends_when_it_is_interrupted() {
    let stop = Stop::default().or_on(&Arc::new(AtomicBool::new(true)));
    assert!(matches!(load(SPACE, b"A,time_ms\n1,1", &stop), Err(TuneError::Interrupted)));
}

#[test]
fn a_value_that_may_mean_two_things_is_never_taken_for_one_in_silence() {
    assert_refused("A;time_ms\n1;1.234\n2;900,5", "`900,5` in line 3 has a decimal comma, so the point of `1.234`");
    assert_eq!(read("A;time_ms\n1;1.234\n2;900.5").of(1).time(), Some(1_234_000));
    assert_refused("A,gflops,time_ms\n1,5,1\n2,6,1", "put it after `time_ms`");

    let cache = json!({ "tune_params_keys": ["A"], "cache": {
        "1": { "A": 1, "time": 2.0 }, "2": { "A": 2, "time": "Oops", "times": [1.0] } } });
    let loaded = read(&cache.to_string());
    assert_eq!(loaded.outcomes(), [Outcome::Ok, Outcome::LaunchFailed]);
    assert!(loaded.warnings[0].contains("unknown status"), "{:?}", loaded.warnings);

    let entry = |a, correctness, unit| {
        let measurements =
            json!([{ "name": "time", "value": 1, "unit": "ms" }, { "name": "bw", "value": a, "unit": unit }]);
        json!({ "configuration": { "A": a }, "correctness": correctness, "measurements": measurements })
    };
    let t4 = json!({ "results": [entry(1, 1.0, "GB/s"), entry(2, 1.0, "MB/s"), entry(3, 0.5, "GB/s")] });
    let loaded = read(&t4.to_string());
    assert_eq!(loaded.outcomes(), [Outcome::Ok, Outcome::Ok, Outcome::LaunchFailed]);
    assert_eq!([loaded.metrics(1), loaded.metrics(2)], [json!({ "bw": 1.0 }), json!({})]);
    assert!(loaded.warnings[1].contains("in another unit"), "{:?}", loaded.warnings);
}
