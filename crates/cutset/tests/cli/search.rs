//! Replays in every format, objectives, picks, and starting from the store.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Folder, items};

const SPACE: &str = "
constants.work = 4e6
[kernels.k]
space_only = true
parameters = { A = 'range(1, 21)', B = 'range(1, 21)' }
metrics.rate.maximize = 'work / time'";

/// One configuration of a recording.
struct Row {
    a: i64,
    b: i64,
    /// `None` if it fails to build.
    measured: Option<Measured>,
}

#[derive(Clone, Copy)]
struct Measured {
    milliseconds: f64,
    joules: f64,
}

/// A trades time for energy, and B = 7 is best in both.
fn rows() -> impl Iterator<Item = Row> {
    let row = |a: i64, b: i64| {
        let penalty = 3 * (b - 7).abs();
        let measured =
            Measured { milliseconds: (20 + a + penalty) as f64 / 4.0, joules: (30 - a + penalty) as f64 / 4.0 };
        Row { a, b, measured: (b != 13).then_some(measured) }
    };
    (1..=20).flat_map(move |a| (1..=20).map(move |b| row(a, b)))
}

fn as_csv() -> String {
    let line = |Row { a, b, measured }| match measured {
        Some(Measured { milliseconds, joules }) => format!("{a},{b},{milliseconds},ok,{joules}\n"),
        None => format!("{a},{b},,compile,\n"),
    };
    format!("A,B,time_ms,status,energy_j\n{}", rows().map(line).collect::<String>())
}

fn as_t4_in_microseconds() -> String {
    let entry = |Row { a, b, measured }| {
        let configuration = json!({ "B": b, "A": a });
        let Some(Measured { milliseconds, joules }) = measured else {
            return json!({ "configuration": configuration, "invalidity": "compile", "measurements": [] });
        };
        let measurements =
            json!([{ "name": "time", "value": milliseconds * 1e3 }, { "name": "energy", "value": joules }]);
        json!({ "configuration": configuration, "invalidity": "correct", "measurements": measurements })
    };
    json!({ "results": rows().map(entry).collect::<Vec<_>>(), "metadata": { "timeunit": "microseconds" } }).to_string()
}

/// Kernel Tuner's cache, as an interruption leaves it.
fn as_gzipped_cache() -> Vec<u8> {
    let line = |Row { a, b, measured }| {
        let entry = match measured {
            Some(Measured { milliseconds, joules }) => {
                json!({ "A": a, "B": b, "time": milliseconds, "nvml_energy": joules, "compile_time": 3 })
            }
            None => json!({ "A": a, "B": b, "GFLOP/s": "CompilationFailedConfig" }),
        };
        format!("\"{a},{b}\": {entry},\n")
    };
    let entries: String = rows().map(line).collect();
    let cache = format!("{{\"tune_params_keys\": [\"A\", \"B\"], \"cache\": {{\n{entries}\"21,1\": {{\"A\": 2");
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(cache.as_bytes()).unwrap();
    packer.finish().unwrap()
}

fn folder() -> Folder {
    Folder::with(&[("model.toml", SPACE), ("r.csv", &as_csv())])
}

fn replay(folder: &Folder, flags: &str) -> Value {
    folder.json(&format!("tune model.toml --replay {flags}"))["results"][0].take()
}

fn values(points: &Value, parameter: &str) -> Vec<i64> {
    items(points).iter().map(|point| point["config"][parameter].as_i64().unwrap()).collect()
}

#[test]
fn a_seed_repeats_a_replay_in_every_format() {
    let folder = folder();
    folder.write("t4.json", as_t4_in_microseconds());
    folder.write("cache.json.gz", as_gzipped_cache());
    let excel = folder.read("r.csv").replace(',', ";").replace('.', ",").replace('\n', "\r\n");
    folder.write("excel.csv", format!("\u{feff}sep=;\r\n{excel};;;;\r\n"));
    let mirrored = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",").to_lowercase() + "\n";
    folder.write("mirrored.csv", folder.read("r.csv").lines().map(mirrored).collect::<String>());

    let trials = |file: &str, seed| replay(&folder, &format!("{file} --budget 10% --seed {seed}"))["trials"].take();
    let first = trials("r.csv", 1);
    assert_eq!(items(&first).len(), 40);
    assert!(first != trials("r.csv", 2));
    for file in ["r.csv", "t4.json", "cache.json.gz", "excel.csv", "mirrored.csv"] {
        assert_eq!(trials(file, 1), first, "{file}");
    }
    assert_eq!(replay(&folder, "r.csv --budget 40")["best"]["config"], json!({ "A": 1, "B": 7 }));
    folder.run("tune model.toml --replay cache.json.gz").ending(0).saying("cache.json.gz is cut short");
}

#[test]
fn a_front_has_the_named_objectives_and_a_rule_picks_from_it() {
    let folder = folder();
    let result = replay(&folder, "r.csv --strategy exhaustive --pick energy --within time=10%");
    assert_eq!(values(&result["front"], "A"), Vec::from_iter(1..=20));
    assert_eq!(values(&result["front"], "B"), vec![7; 20]);
    assert_eq!(result["best"]["config"]["A"], 1);
    assert_eq!(result["picked"]["config"]["A"], 3);
    assert_eq!(result["picked"]["metrics"], json!({ "time": 5.75e6, "energy": 6.75, "rate": 4e6 / 5.75e6 }));

    let best = |metrics: &str| {
        replay(&folder, &format!("r.csv --strategy exhaustive --metrics {metrics}"))["best"]["config"]["A"].take()
    };
    assert_eq!(["rate", "energy,time", "max:own=min(A,11)/time"].map(best), [1, 20, 11]);
    let refuses = |flags: &str, cause: &str| {
        folder.run(&format!("tune model.toml --replay r.csv {flags}")).ending(2).saying(cause);
    };
    refuses("--metrics enrgy", "did you mean `energy`");
    refuses("--metrics x=time*local_memory", "r.csv has no `local_memory`");
    refuses("--metrics time,energy --pick max:energy", "so --metrics must list it");
    refuses("--metrics time --pick energy", "so --metrics must list it");
}

#[test]
fn the_output_shows_the_objective_that_was_searched_for() {
    let folder = folder();
    let tune = "tune model.toml --replay r.csv --strategy exhaustive --metrics energy";
    folder.run(tune).ending(0).saying("best energy").saying("2.50 J");
    let objective = folder.json(tune)["results"][0]["objective"].take();
    assert_eq!(objective["name"], "energy");
    assert_eq!(objective["best"], 2.5);

    let widest = Folder::line("parameters.WG = [4, 16]\nbaseline.WG = 4\nmetrics.width.maximize = 'WG'");
    assert_eq!(widest.tune("--metrics width")[0]["objective"]["gain_over_baseline"], 4.0);
    widest.json("report model.toml --platform cpu.toml --metrics width --report report.html");
    assert!(widest.read("report.html").contains("width 16.0 · 4.00× baseline"));
}

#[test]
fn the_pick_is_what_is_mapped_and_a_cpu_has_no_energy() {
    let folder = Folder::line("parameters.WG = [4, 8, 16]\nmetrics.width.maximize = 'WG'");
    let chosen =
        |pick: &str| folder.json(&format!("map model.toml --platform cpu.toml {pick}"))["configs"]["line"]["WG"].take();
    assert_eq!([chosen("--pick width"), chosen("--metrics min:width")], [16, 4]);
    folder
        .run("tune model.toml --platform cpu.toml --metrics time,energy")
        .ending(3)
        .saying("`cpu` has no metric `energy`");
}

#[test]
fn a_search_starts_from_the_same_kernel_at_another_size() {
    let folder = Folder::line("parameters = { WG = [4, 8, 16], IDLE = 'range(1000)' }");
    let earlier = folder.tune("--budget 5")[0]["best"]["config"].take();
    let first = |flags: &str| folder.tune(&format!("--budget 1 --seed 9 {flags}"))[0]["trials"][0]["config"].take();
    assert_eq!(first("--set n=512"), earlier);
    assert_ne!(first("--set n=1024 --cold"), earlier);
}
