//! Mapping over the fronts: energy, power and memory.

use serde_json::{Value, json};

use crate::report::in_browser;
use crate::support::{Folder, items};

/// `big` idles at 1 and `small` works at 2. Alone on `big`, the two tasks take 20 and use 200 beyond idling.
fn graph() -> Folder {
    let graph = json!({
        "version": 2, "unit": "ms", "energy_unit": "mJ",
        "devices": [{ "name": "big", "idle_power": 1 }, { "name": "small", "power": 2 }],
        "tasks": [
            { "name": "a", "time": [10, 50], "energy": [100, null], "memory": 90, "alternatives": [
                { "name": "thrifty", "device": "big", "time": 14, "energy": 40, "memory": 10 },
            ] },
            { "name": "b", "time": [10, 16], "energy": [100, null] },
        ],
        "buffers": [],
    });
    Folder::with(&[("costs.json", &graph.to_string())])
}

fn period_and_energy(mapping: &Value) -> [&Value; 2] {
    [&mapping["value"], &mapping["energy"]["value"]]
}

#[test]
fn the_least_energy_counts_idling_and_names_what_is_modelled() {
    let folder = graph();
    let mapping = folder.json("map costs.json --minimize energy");
    assert_eq!(period_and_energy(&mapping), [16, 40 + 32 + 16]);
    assert_eq!(mapping["alternatives"], json!({ "a": "thrifty" }));
    assert_eq!(mapping["energy"]["status"], "optimal");
    assert_eq!(mapping["energy"]["modelled"], json!(["small"]));
    folder.run("map costs.json --minimize energy").ending(0).saying("modelled");
    folder.run("map costs.json --minimize energy --max-period 15").ending(1).saying("16");
}

#[test]
fn limits_on_power_and_memory_pick_other_ways() {
    let folder = graph();
    folder.edit("costs.json", "[10,16]", "[10,11]");
    assert_eq!(period_and_energy(&folder.json("map costs.json")), [11, 100 + 22 + 11]);
    assert_eq!(folder.json("map costs.json --max-memory 50")["value"], 14);
    assert_eq!(folder.json("map costs.json --max-power 6W")["value"], 14);

    let held_back = folder.json("map costs.json --max-power 3W");
    assert_eq!(period_and_energy(&held_back), [31, 40 + 22 + 31]);
    assert_eq!(held_back["energy"]["held_back"], true);
    assert!(!folder.run("map costs.json --max-power 3W").ending(0).out.contains("alone"));
    folder.run("map costs.json --max-power 1W").ending(1).saying("idle power");

    let front = folder.run("export costs.json --minimize energy --front -").ending(0).out;
    let expected = "point,period_ms,energy_mJ,chosen,task,device,configuration\n\
        1,11,133,0,a,big,\n1,11,133,0,b,small,\n2,14,76,1,a,big,thrifty\n2,14,76,1,b,small,\n";
    assert_eq!(front.replace('\r', ""), expected);
}

#[test]
fn what_has_no_energy_is_named() {
    let folder = graph();
    folder.edit("costs.json", r#","power":2"#, "");
    folder.run("map costs.json --minimize energy").ending(2).saying("`a` has no energy on `small`");
    let within_memory = folder.json("map costs.json --max-memory 50");
    assert!(within_memory["value"] == 16 && within_memory["status"] == "optimal" && within_memory["energy"].is_null());
    graph().run("map costs.json --minimize energy --objective latency").ending(2).saying("throughput");
}

#[test]
fn a_cpu_takes_its_power_from_the_platform_and_its_frames_are_held_back() {
    let folder = Folder::line("parameters.WG = [4, 8]");
    folder.write("cpu.toml", "devices.cpu = { type = 'cpu', power = '1001 W', idle_power = '1 W' }");
    let explored = folder.json("explore model.toml --platform cpu.toml --max-power 2W --frames 20");
    let mapping = &explored["map"];
    assert_eq!(mapping["energy"]["held_back"], true);
    assert!(mapping["energy"]["watts"].as_f64() <= Some(2.0), "{mapping:#}");
    assert_eq!(explored["run"]["verified"], true);
    // A busy machine can only make it longer, unless it delays the first frames alone.
    let least = mapping["value"].as_u64().unwrap();
    assert!(explored["run"]["measured_period_ns"].as_u64() >= Some(least / 2), "{:#}", explored["run"]);

    folder.run("export model.toml --platform cpu.toml --max-power 2W --plan plan.json").ending(0);
    let plan: Value = serde_json::from_str(&folder.read("plan.json")).unwrap();
    assert_eq!(plan["least_period_ns"], least);
}

#[test]
fn in_explore_a_parameter_named_energy_is_still_minimised_over_the_space() {
    let line = "explore model.toml --platform cpu.toml --minimize energy --frames 2";
    let explored = Folder::line("parameters = { WG = [4], energy = [3, 2] }").json(line);
    assert!(explored["prune"]["spaces"][0]["extreme"].is_object() && explored["map"]["energy"].is_null());

    let folder = Folder::line("parameters.WG = [4]");
    folder.write("cpu.toml", "devices.cpu = { type = 'cpu', power = '50 W' }");
    assert_eq!(folder.json(line)["map"]["energy"]["status"], "optimal");
}

#[test]
fn a_tight_front_is_readable_in_the_report() {
    let model = "[kernels.k]\nspace_only = true\nparameters = { A = 'range(10)', B = 'range(4)' }";
    let row = |a: u32, b: u32| {
        let step = f64::from(a) / 100.0;
        format!("{a},{b},{},{}\n", 368.71 + step + f64::from(500 * b), 21.09 - step + f64::from(30 * b))
    };
    let rows: String = (0..10).flat_map(|a| (0..4).map(move |b| row(a, b))).collect();
    let recording = format!("A,B,time_ms,energy_j\n{rows}");
    let platform = "devices.gpu = { type = 'gpu', present = false }";
    let folder = Folder::with(&[("model.toml", model), ("gpu.toml", platform), ("recorded/k__gpu.csv", &recording)]);
    folder.run("report model.toml --platform gpu.toml --replay recorded --minimize energy").ending(0).saying("Wrote");

    let probe = "{ rows: all('.study .front tbody tr').map((row) => [...row.cells].slice(0, 3).map((cell) => cell.textContent)),
        members: all('.member').length, text: document.body.innerText }";
    let page = in_browser(&folder, probe);
    let rows = items(&page["rows"]);
    assert_eq!(rows.len(), 10, "{page}");
    assert_eq!(rows[0], json!(["least time", "368.71 ms", "21.09 J"]));
    assert_eq!(rows[1], json!(["least energy", "368.80 ms", "21.00 J"]));
    assert_eq!(page["members"], 10);
    for words in ["a replay", "Shares overlap", "The whole front of period against energy has 10 points"] {
        assert!(page["text"].as_str().unwrap().contains(words), "{words}");
    }
}
