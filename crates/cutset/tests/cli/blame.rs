//! The store holds only what a candidate caused, and the output says what each result rests on.

use std::process::{Child, Command};

use crate::support::{Folder, Ran, items, outcomes, wait_until};

/// Each launch takes long enough for a signal to arrive in the middle of a trial.
fn slow() -> Folder {
    let model = "[kernels.spin]
source = 'spin.cl'
global = [16]
parameters.V = 'range(4)'
baseline.V = 0
args = [{ name = 'y', type = 'u32', shape = [16], access = 'write' }]";
    let kernel = "__kernel void spin(__global uint *y) {
    uint s = get_global_id(0) + V - V;
    for (int i = 0; i < 500000; i++) s = s * 1664525u + 1013904223u + (s >> 7);
    y[get_global_id(0)] = s;
}";
    Folder::with(&[("model.toml", model), ("spin.cl", kernel)])
}

fn store(folder: &Folder) -> rusqlite::Connection {
    rusqlite::Connection::open(folder.path("s.db")).unwrap()
}

fn stored_trials(folder: &Folder, condition: &str) -> u32 {
    let query = format!("SELECT count(*) FROM trials WHERE {condition}");
    store(folder).query_row(&query, [], |row| row.get(0)).unwrap_or(0)
}

/// Starts tuning, and returns once it has saved a trial.
fn start_tuning(folder: &Folder) -> Child {
    let tuning = folder.command("tune model.toml --platform cpu.toml --store s.db --jobs 1 --json").spawn().unwrap();
    wait_until("a trial is saved", || stored_trials(folder, "true") > 0);
    tuning
}

fn signal_workers(tuning: &Child, signal: &str, also: &str) {
    let script = format!("kill -{signal} $(cat /proc/{}/task/*/children) {also}", tuning.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

#[test]
fn a_worker_that_is_killed_from_outside_costs_no_trial() {
    let folder = slow();
    let tuning = start_tuning(&folder);
    signal_workers(&tuning, "KILL", "");
    let ran = Ran::from(tuning.wait_with_output().unwrap()).ending(0).saying("a worker was killed from outside");
    assert_eq!(outcomes(&ran.json()["results"][0], "V"), ["ok"; 4]);
}

#[test]
fn a_signal_to_every_process_is_an_interruption() {
    let folder = slow();
    let tuning = start_tuning(&folder);
    signal_workers(&tuning, "TERM", &tuning.id().to_string());
    Ran::from(tuning.wait_with_output().unwrap()).ending(130);
    assert_eq!(stored_trials(&folder, "outcome != 'ok'"), 0);
}

#[test]
fn a_compiler_that_cannot_write_ends_the_run_and_nothing_is_stored() {
    let folder = Folder::line("parameters.WG = [8]");
    for ignore in ["trap '' XFSZ", ":"] {
        let script = format!("{ignore}; ulimit -f 400; cutset tune model.toml --platform cpu.toml --store s.db");
        folder.shell(&script).ending(3).saying("limit on a file's size");
        assert_eq!(stored_trials(&folder, "true"), 0);
    }
}

#[test]
fn a_stored_failure_of_the_machine_or_under_a_memory_limit_is_tried_again() {
    let folder = Folder::line("parameters.WG = [4, 8, 16, 32]\nbaseline.WG = 4");
    folder.tune("--store s.db");
    let crash = |size: u32, fields: &str| {
        let measurement = format!(r#"{{"outcome": "crashed", {fields}}}"#);
        let update = format!("UPDATE trials SET measurement = ? WHERE config ->> 'WG' = {size}");
        assert_eq!(store(&folder).execute(&update, [measurement]), Ok(1));
    };
    crash(8, r#""log": "the worker process ended with signal: 15 (SIGTERM)""#);
    crash(16, r#""log": "the worker process ended with signal: 11 (SIGSEGV)""#);
    crash(32, r#""memory_limit": 1000"#);
    assert_eq!(outcomes(&folder.tune("--store s.db")[0], "WG"), ["ok", "ok", "crashed", "ok"]);
}

#[test]
fn a_crash_on_a_small_stack_is_tried_again_on_a_larger_one() {
    let folder = Folder::line("parameters = { WG = [64], DEEP = [0, 1] }\nbaseline = { WG = 64, DEEP = 0 }");
    let deep = "{ volatile float own[8192];
        if (DEEP) { for (int j = 0; j < 8192; j++) own[j] = j; barrier(CLK_LOCAL_MEM_FENCE); own[0] = own[get_global_id(0)]; }";
    folder.edit("line.cl", "{", deep);
    let tune = |kilobytes| {
        let ran = folder.shell(&format!("ulimit -S -s {kilobytes}; cutset tune model.toml --platform cpu.toml --json"));
        ran.ending(0).json()["results"][0].take()
    };
    assert_eq!(outcomes(&tune(1024), "DEEP"), ["ok", "crashed"]);
    assert_eq!(tune(1024)["measured"], 0);
    assert_eq!(outcomes(&tune(8192), "DEEP"), ["ok", "ok"]);
}

#[test]
fn data_that_the_host_has_no_memory_for_is_refused_before_it_is_made() {
    let folder = Folder::line("parameters.WG = [8]");
    folder.write("model.toml", format!("tuning.input_sets = 64\n{}", folder.read("model.toml")));
    let script = "ulimit -v 3000000; cutset tune model.toml --platform cpu.toml --set n=16777216";
    folder.shell(script).ending(3).saying("not enough memory to tune");
}

/// Only A = 2 gets `a` right. Every configuration has its own `b`, and `c` is not compared.
fn three_outputs(expectation: &str) -> Folder {
    let model = format!(
        "[kernels.k]
source = 'k.cl'
global = [64]
parameters = {{ A = 'range(50)' }}
args = [
  {{ name = 'a', type = 'f32', shape = [64], access = 'write'{expectation} }},
  {{ name = 'b', type = 'f32', shape = [64], access = 'write' }},
  {{ name = 'c', type = 'f32', shape = [64], access = 'write', verify = false }},
]"
    );
    let kernel = "#if A == 0
#error A must be positive
#endif
__kernel void k(__global float *a, __global float *b, __global float *c) {
    int i = get_global_id(0);
    a[i] = A; b[i] = A + i; c[i] = 0;
}";
    Folder::with(&[("model.toml", &model), ("k.cl", kernel)])
}

#[test]
fn the_configuration_that_is_the_reference_is_a_trial_however_small_the_budget_or_the_time() {
    let result = three_outputs("").tune("--budget 2")[0].take();
    assert_eq!(outcomes(&result, "A"), ["build_failed", "ok"]);
    assert_eq!(result["best"]["config"]["A"], 1);

    let folder = three_outputs("");
    folder.edit("model.toml", "range(50)", "range(1, 50)");
    assert_eq!(folder.tune("--tune-time 0.001")[0]["best"]["config"]["A"], 1);
}

#[test]
fn each_output_is_said_to_be_verified_against_its_own_reference() {
    let result = three_outputs(", expected_value = 2").tune("--budget 3")[0].take();
    assert_eq!(outcomes(&result, "A"), ["build_failed", "wrong_output", "ok"]);
    assert_eq!(
        result["verification"],
        "`a` verified against the expected output; \
         `b` verified only against the first configuration that ran (A=2); `c` not compared"
    );
    assert_eq!(items(&result["front"]).len(), 1);
}
