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

/// A, B, and unless it fails to build: milliseconds and joules. A trades one for the other, and B = 7 is best in both.
fn rows() -> impl Iterator<Item = (i64, i64, Option<[f64; 2]>)> {
    let row = |(a, b): (i64, i64)| {
        (a, b, (b != 13).then(|| [20 + a, 30 - a].map(|own| (own + 3 * (b - 7).abs()) as f64 / 4.0)))
    };
    (1..=20).flat_map(|a| (1..=20).map(move |b| (a, b))).map(row)
}

fn folder() -> Folder {
    let line = |(a, b, result): (i64, i64, Option<[f64; 2]>)| match result {
        Some([time, energy]) => format!("{a},{b},{time},ok,{energy}\n"),
        None => format!("{a},{b},,compile,\n"),
    };
    Folder::with(&[
        ("model.toml", SPACE),
        ("r.csv", &format!("A,B,time_ms,status,energy_j\n{}", rows().map(line).collect::<String>())),
    ])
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
    let t4 = |(a, b, result): (_, _, Option<[f64; 2]>)| {
        let measured = result.map_or(
            json!([]),
            |[time, energy]| json!([{ "name": "time", "value": time * 1e3 }, { "name": "energy", "value": energy }]),
        );
        json!({ "configuration": { "B": b, "A": a }, "invalidity": if result.is_some() { "correct" } else { "compile" }, "measurements": measured })
    };
    folder.write(
        "t4.json",
        json!({ "results": rows().map(t4).collect::<Vec<_>>(), "metadata": { "timeunit": "microseconds" } })
            .to_string(),
    );
    let cached = |(a, b, result): (_, _, Option<[f64; 2]>)| match result {
        Some([time, energy]) => format!(
            "\"{a},{b}\": {},\n",
            json!({ "A": a, "B": b, "time": time, "nvml_energy": energy, "compile_time": 3 })
        ),
        None => format!("\"{a},{b}\": {},\n", json!({ "A": a, "B": b, "GFLOP/s": "CompilationFailedConfig" })),
    };
    let cache = format!(
        "{{\"tune_params_keys\": [\"A\", \"B\"], \"cache\": {{\n{}\"21,1\": {{\"A\": 2",
        rows().map(cached).collect::<String>()
    );
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(cache.as_bytes()).unwrap();
    folder.write("cache.json.gz", packer.finish().unwrap());
    let excel = folder.read("r.csv").replace(',', ";").replace('.', ",").replace('\n', "\r\n");
    folder.write("excel.csv", format!("\u{feff}sep=;\r\n{excel};;;;\r\n"));
    let mirrored = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",").to_lowercase() + "\n";
    folder.write("mirrored.csv", folder.read("r.csv").lines().map(mirrored).collect::<String>());

    let trials = |file: &str, seed| replay(&folder, &format!("{file} --budget 10% --seed {seed}"))["trials"].take();
    let first = trials("r.csv", 1);
    assert!(items(&first).len() == 40 && first != trials("r.csv", 2));
    ["r.csv", "t4.json", "cache.json.gz", "excel.csv", "mirrored.csv"]
        .iter()
        .for_each(|file| assert_eq!(trials(file, 1), first, "{file}"));
    assert_eq!(replay(&folder, "r.csv --budget 40")["best"]["config"], json!({ "A": 1, "B": 7 }));
    folder.run("tune model.toml --replay cache.json.gz").ending(0).saying("cache.json.gz is cut short");
}

#[test]
fn a_front_has_the_named_objectives_and_a_rule_picks_from_it() {
    let folder = folder();
    let result = replay(&folder, "r.csv --strategy exhaustive --pick energy --within time=10%");
    assert_eq!((values(&result["front"], "A"), values(&result["front"], "B")), ((1..=20).collect(), vec![7; 20]));
    assert_eq!((&result["best"]["config"]["A"], &result["picked"]["config"]["A"]), (&1.into(), &3.into()));
    assert_eq!(result["picked"]["metrics"], json!({ "time": 5.75e6, "energy": 6.75, "rate": 4e6 / 5.75e6 }));

    let best = |metrics: &str| {
        replay(&folder, &format!("r.csv --strategy exhaustive --metrics {metrics}"))["best"]["config"]["A"].take()
    };
    assert_eq!(["rate", "energy,time", "max:own=min(A,11)/time"].map(best), [1, 20, 11]);
    let refuses = |flags: &str, cause: &str| {
        drop(folder.run(&format!("tune model.toml --replay r.csv {flags}")).ending(2).saying(cause))
    };
    refuses("--metrics enrgy", "did you mean `energy`");
    refuses("--metrics x=time*local_memory", "r.csv has no `local_memory`");
    refuses("--metrics time,energy --pick max:energy", "so --metrics must list it");
    refuses("--metrics time --pick energy", "so --metrics must list it");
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
