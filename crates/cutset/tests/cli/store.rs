//! Nothing measured is lost, and nothing stale is served.

use std::time::Duration;

use rand::{RngExt, SeedableRng};

use crate::support::{
    Folder, LINE_KERNEL, LINE_MODEL, Ran, assert_all_correct, items, processes_in, repository, wait_until,
};

fn measured(folder: &Folder, flags: &str) -> Vec<u64> {
    items(&folder.tune(flags)).iter().map(|result| result["measured"].as_u64().unwrap()).collect()
}

/// Thirty candidates, each of which PoCL compiles at its first launch.
fn slow() -> Folder {
    let folder = Folder::line("round_global = true\nbaseline = { WG = 8 }\nparameters = { WG = 'range(8, 38)' }");
    folder.edit("line.cl", "    y[", "    if (get_global_id(0) < 256) y[");
    folder
}

fn saved_trials(folder: &Folder) -> u64 {
    let store = rusqlite::Connection::open_with_flags(
        folder.path(".cutset/results.db"),
        rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE,
    );
    store.and_then(|store| store.query_row("SELECT count(*) FROM trials", [], |row| row.get::<_, i64>(0))).unwrap_or(0)
        as u64
}

#[test]
fn an_edit_invalidates_exactly_what_it_touches() {
    let folder = Folder::line(
        "baseline = { WG = 16 }\noptions = ['-I', 'lib']\nparameters = { WG = [16, 32] }\nderived = { ONE = '1' }",
    );
    folder.write("lib/slope.h", "#define SLOPE 2.0f");
    folder.write(
        "line.cl",
        format!("#include \"slope.h\"\n{}", LINE_KERNEL.replace("2.0f", "SLOPE").replace("1.0f", "(ONE > 0)")),
    );
    assert_eq!(measured(&folder, ""), vec![2]);
    assert_eq!(measured(&folder, ""), vec![0]);
    for (file, from, to, expected) in [
        ("model.toml", "[16, 32]", "[64, 32, 16]", 1),
        ("model.toml", "{ WG = 16 }", "{ WG = 32 }", 0),
        ("model.toml", "ONE = '1'", "ONE = '2 if WG == 64 else 1'", 1),
        ("lib/slope.h", "2.0f", "(2.0f)", 3),
        ("model.toml", "'lib']", "'lib', '-w']", 3),
        ("model.toml", "\"read\"", "\"read\", range = [0, 2]", 3),
        ("model.toml", "derived", "tolerance = { abs = 0.5 }\nderived", 3),
    ] {
        folder.edit(file, from, to);
        assert_eq!(measured(&folder, ""), [expected], "{to}");
    }
    assert_eq!(measured(&folder, "--set n=512"), vec![3]);
    assert_eq!(measured(&folder, ""), vec![0]);
}

#[test]
fn tasks_of_one_size_are_tuned_once_and_an_upstream_edit_counts_only_if_it_changes_the_data() {
    let tasks = "[tasks.a]\nkernel = 'line'\nbind = { y = 'A' }\n[tasks.b]\nkernel = 'line'\nbind = { x = 'A', y = 'B' }\n[tasks.c]\nkernel = 'other'\nbind = { x = 'B' }";
    let other = LINE_MODEL
        .replace("[constants]\nn = 256", "")
        .replace("kernels.line]", "kernels.other]\nentry = 'line'")
        .replace("line.cl", "other.cl");
    let folder =
        Folder::line(&format!("parameters = {{ WG = [16, 32] }}\n{other}parameters = {{ WG = [16] }}\n{tasks}"));
    folder.write("other.cl", LINE_KERNEL);
    assert_eq!(measured(&folder, ""), [2, 0, 1]);
    folder.edit("line.cl", "__kernel", "/* a comment */ __kernel");
    assert_eq!(measured(&folder, ""), [2, 0, 0]);
    folder.edit("line.cl", "2.0f", "3.0f");
    assert_eq!(measured(&folder, ""), [2, 0, 1]);
    folder.edit("model.toml", "[tasks.b]", "[tasks.b]\nshare_tuning = false");
    assert_eq!(measured(&folder, ""), [0, 2, 0]);
}

#[test]
fn a_baseline_that_has_become_infeasible_stops_being_the_reference() {
    let folder = Folder::line("baseline = { WG = 16 }\nparameters = { WG = [16, 32] }");
    folder.tune("");
    folder.edit("model.toml", "[16, 32] }", "[16, 32, 64] }\nconstraints = ['WG > 16']");
    assert_eq!(measured(&folder, ""), vec![1]);
    assert_eq!(folder.tune("")[0]["reference"].as_str(), Some("first_to_run"));
}

#[test]
fn an_integer_scalar_is_a_size_except_within_a_repeated_task() {
    let folder = Folder::line(
        "parameters = { WG = [16] }\n[tasks]\na = { kernel = 'line', repeat.s = [1, 2] }\nb = { kernel = 'line', constants.s = 3 }",
    );
    folder.edit("model.toml", "n = 256", "n = 256\ns = 0");
    folder.edit("model.toml", "\"write\" },", "\"write\" }, { name = 's', type = 'i32', value = 's' },");
    folder.edit("line.cl", "*y)", "*y, int s)");
    assert_eq!(measured(&folder, ""), [1, 0, 1]);
}

#[test]
fn budgets_count_what_is_stored_and_a_later_step_takes_a_finished_tuning_as_it_is() {
    let folder = slow();
    assert_eq!(measured(&folder, "--budget 2"), vec![2]);
    assert_eq!(measured(&folder, "--budget 10%"), vec![1]);
    folder.json("map model.toml --platform cpu.toml");
    assert_eq!(saved_trials(&folder), 3);
    assert_eq!(measured(&folder, "--strategy exhaustive --budget 4"), [1]);
    assert!((1..30).contains(&measured(&slow(), "--strategy exhaustive --tune-time 1ms")[0]));
}

#[test]
fn kills_at_random_moments_lose_nothing() {
    let folder = slow();
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    let mut saved = 0;
    for round in 0..6 {
        let mut child = folder.command("tune model.toml --platform cpu.toml").spawn().unwrap();
        if round % 2 == 1 {
            wait_until("a new result", || saved_trials(&folder) > saved || saved == 30);
        }
        std::thread::sleep(Duration::from_millis(random.random_range(0..250)));
        child.kill().unwrap();
        child.wait().unwrap();
        wait_until("the workers' end", || processes_in(&folder) == 0);
        assert!(saved_trials(&folder) >= saved);
        saved = saved_trials(&folder);
    }
    let results = folder.tune("");
    assert_all_correct(&results, "baseline");
    assert!(saved >= 3, "{saved} {results:#}");
    assert_eq!(results[0]["measured"], 30 - saved, "{saved} {results:#}");
    assert_eq!(items(&results[0]["trials"]).len(), 30, "{saved} {results:#}");
}

#[test]
fn ctrl_c_prints_the_best_so_far_and_the_next_run_goes_on() {
    let folder = slow();
    let child = folder.command("tune model.toml --platform cpu.toml --json").spawn().unwrap();
    wait_until("a result", || saved_trials(&folder) > 0);
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let first = Ran::from(child.wait_with_output().unwrap()).ending(130).json();
    assert_eq!(first["interrupted"], true, "{first:#}");
    assert!(first["results"][0]["best"]["time_ns"].is_u64(), "{first:#}");
    assert_all_correct(&first["results"], "baseline");
    assert_eq!(measured(&folder, "")[0] + first["results"][0]["measured"].as_u64().unwrap(), 30);
}

#[test]
fn two_runs_share_a_store() {
    let folder = slow();
    let children = [1, 2].map(|seed| {
        folder.command(&format!("tune model.toml --platform cpu.toml --budget 5 --seed {seed}")).spawn().unwrap()
    });
    for child in children {
        Ran::from(child.wait_with_output().unwrap()).ending(0);
    }
    let result = &folder.tune("--budget 5")[0];
    assert_eq!(result["measured"], 0, "{result:#}");
    assert_eq!(items(&result["trials"]).len() as u64, saved_trials(&folder), "{result:#}");
}

#[test]
fn a_store_that_is_not_one_is_bad_input() {
    let folder = Folder::line("parameters = { WG = [16] }");
    folder.run("tune model.toml --platform cpu.toml --store line.cl").ending(2).saying("left as it is");
    assert_eq!(folder.read("line.cl"), LINE_KERNEL);
}

/// A trial's key holds no device, so the one in a stored file shows whether later releases will find it.
#[test]
fn the_store_of_version_1_is_still_written_as_it_was() {
    let folder = Folder::line("parameters = { WG = [16] }");
    folder.write("cpu.toml", "devices.cpu = { type = 'cpu', limits.local_memory = '16 KiB' }");
    folder.tune("");
    let store = rusqlite::Connection::open(folder.path(".cutset/results.db")).unwrap();
    let query = "SELECT sql FROM sqlite_master WHERE sql NOT NULL UNION ALL SELECT key || ' ' || config FROM trials \
                 UNION ALL SELECT key || ' ' || value FROM facts WHERE key LIKE 'reference%'";
    let rows: Vec<String> =
        store.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    assert_eq!(
        rows.join("\n") + "\n",
        std::fs::read_to_string(repository().join("crates/cutset/tests/store-v1.txt")).unwrap_or_default()
    );
}
