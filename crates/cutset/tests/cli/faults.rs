//! Each bad candidate costs one trial, and none wins.

use crate::support::{Folder, LINE_KERNEL, LINE_MODEL, Ran, items, outcomes, processes_in, wait_until};

const FAULTY: &str = r#"
__kernel void line(__global float *x, __global float *y) {
    const int i = get_global_id(0), n = get_global_size(0);
    float result = 2.0f * x[i] + 1.0f;
#if FAULT == 1
    printf("{\"not\": json %d\n", i);
#elif FAULT == 2
    a syntax error;
#elif FAULT == 3
    result += i == 100 ? 0.01f : 0.0f;
#elif FAULT == 4
    if (i == 5) return;
#elif FAULT == 5
    result = i == 9 ? NAN : result;
#elif FAULT == 6
    while (((volatile __global float *)x)[i] < 5.0f) {}
#elif FAULT == 7
    ((volatile __global float *)(size_t)(n / 32))[0] = result;
#elif FAULT == 8
    y[i + 1] = i == n - 1 ? x[i + 1] : 2.0f * x[i + 1] + 1.0f;
#elif FAULT == 9
    if (i == 0) y[-3] += 1.0f;
#elif FAULT == 10
    x[i] = 0.0f;
#elif FAULT == 11
    volatile __local float too_much[1 << 24];
    too_much[i] = result;
    result = too_much[i];
#elif FAULT == 12
    #pragma clang __debug crash
#endif
    y[i] = result;
}"#;

fn faulty(values: &str, baseline: &str) -> Folder {
    Folder::with(&[
        ("model.toml", &format!("{LINE_MODEL}{baseline}\nparameters = {{ WG = [16], FAULT = {values} }}")),
        ("line.cl", FAULTY),
    ])
}

#[test]
fn every_fault_has_its_outcome_and_its_log_and_is_not_tried_again() {
    let expected = [
        (0, "ok"),
        (1, "ok"),
        (2, "build_failed"),
        (3, "wrong_output"),
        (4, "wrong_output"),
        (5, "wrong_output"),
        (6, "timed_out"),
        (7, "crashed"),
        (8, "out_of_bounds"),
        (9, "out_of_bounds"),
        (10, "wrong_output"),
    ];
    let folder = faulty("'list(range(11)) + [12, 13]'", "baseline = { FAULT = 0 }");
    let result = &folder.tune("--timeout 1")[0];
    let found = outcomes(result, "FAULT");
    for (fault, outcome) in expected {
        assert_eq!(found[fault], outcome, "FAULT={fault}");
    }
    // Whether a compiler's crash ends its process depends on the compiler. The trial after it runs either way.
    assert!(matches!(found[expected.len()..], ["crashed" | "build_failed", "ok"]), "{found:?}");
    for point in items(&result["front"]) {
        assert!([0, 1, 13].contains(&point["config"]["FAULT"].as_i64().unwrap()), "{point}");
    }

    let again = folder
        .run("tune model.toml --platform cpu.toml --timeout 1 --logs")
        .ending(0)
        .saying("0 new trials")
        .saying("line.cl:8");
    again
        .saying("bytes past the end of `y`")
        .saying("12 bytes before the start of `y`")
        .saying("wrote to `x`")
        .saying("as before the launch");
    assert_eq!(folder.tune("--timeout 1.2")[0]["measured"], 1, "a longer deadline tries the hang again");
    assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
}

#[test]
fn too_much_local_memory_is_infeasible_if_the_driver_says_so_and_else_a_crash() {
    for (reported, outcome) in [(64 << 20, "infeasible"), (0, "crashed")] {
        let folder = faulty("[11]", "").with_reported_local_memory(reported);
        let tuning = folder.run("tune model.toml --platform cpu.toml --json").ending(1).json();
        assert_eq!(outcomes(&tuning["results"][0], "FAULT"), [outcome]);
    }
}

#[test]
fn without_a_baseline_the_first_configuration_that_runs_is_the_reference() {
    let ran = faulty("[2, 7, 0, 3]", "")
        .run("tune model.toml --platform cpu.toml --json")
        .ending(0)
        .saying("first configuration that ran (WG=16, FAULT=0)");
    let result = &ran.json()["results"][0];
    assert_eq!(outcomes(result, "FAULT"), vec!["ok", "build_failed", "wrong_output", "crashed"]);
    assert_eq!(result["measured"].as_u64(), Some(4));
}

#[test]
fn a_baseline_that_fails_gives_way_and_says_so() {
    faulty("[0, 7]", "baseline = { FAULT = 7 }")
        .run("tune model.toml --platform cpu.toml")
        .ending(0)
        .saying("runs on no device")
        .saying("1 crashed");
}

#[test]
fn when_nothing_runs_the_exit_is_1_and_the_failures_are_kept() {
    let folder = faulty("[2, 8]", "");
    for measured in [2, 0] {
        let ran = folder
            .run("tune model.toml --platform cpu.toml --json")
            .ending(1)
            .saying("no configuration of task `line` ran correctly");
        let result = &ran.json()["results"][0];
        assert!(result["best"].is_null());
        assert_eq!(result["measured"].as_u64(), Some(measured));
        assert_eq!(items(&result["trials"]).len(), 2);
    }
}

#[test]
fn a_build_has_a_deadline() {
    faulty("[0]", "")
        .run("tune model.toml --platform cpu.toml --build-timeout 1ms --json")
        .ending(1)
        .saying("the build took longer than");
}

#[test]
fn a_signature_that_differs_from_the_model_is_bad_input() {
    for (from, to, message) in [
        ("float *y)", "float *y, int n)", "`line` takes 3 arguments (x, y, n), and the model gives 2"),
        (
            "const float *x",
            "const int *x",
            "argument 1 of `line` is `int* x`, and the model gives `x`, a buffer of f32",
        ),
        ("void line", "void lines", "did you mean `lines`?"),
    ] {
        let folder = Folder::line("parameters = { WG = [16] }");
        folder.write("line.cl", LINE_KERNEL.replace(from, to));
        folder.run("tune model.toml --platform cpu.toml").ending(2).saying(message);
    }
}

#[test]
fn a_required_work_group_size_makes_the_others_infeasible() {
    let folder = Folder::line("parameters = { WG = [16, 32] }");
    folder.edit("line.cl", "__kernel", "__kernel __attribute__((reqd_work_group_size(32, 1, 1)))");
    assert_eq!(outcomes(&folder.tune("")[0], "WG"), ["infeasible", "ok"]);
}

#[test]
fn no_worker_outlives_a_killed_parent_even_in_an_endless_kernel() {
    let folder = faulty("[6]", "");
    let mut child = folder.command("tune model.toml --platform cpu.toml --timeout 600").spawn().unwrap();
    // PoCL writes the kernel's machine code just before it runs.
    fn has_code(path: &std::path::Path) -> bool {
        path.ends_with("line.so")
            || path.read_dir().into_iter().flatten().flatten().any(|entry| has_code(&entry.path()))
    }
    wait_until("the launch", || has_code(&folder.path("tmp")));
    assert_eq!(processes_in(&folder), 2);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("the worker's end", || processes_in(&folder) == 0);
}

#[test]
fn results_are_compared_across_devices() {
    let folder =
        Folder::line("derived = { OFFSET = '1 if device.name == \"cpu0\" else 2' }\nparameters = { WG = [16] }");
    folder.edit("line.cl", "1.0f", "OFFSET");
    let results = &folder.json("tune model.toml --platform configs/cpu-split.toml")["results"];
    assert_eq!(outcomes(&results[0], "WG"), vec!["ok"]);
    assert_eq!(outcomes(&results[1], "WG"), vec!["wrong_output"]);
}

#[test]
fn each_device_is_judged_by_its_own_limits() {
    let platform = "[devices]
        large = { type = 'cpu', share = 0.5 }
        small = { type = 'cpu', share = 0.5, limits.local_memory = '1 KiB' }";
    for (reported, on_the_small_one) in [(4096, "infeasible"), (1024, "ok")] {
        let folder = Folder::line("parameters = { WG = [16] }").with_reported_local_memory(reported);
        folder.write("p.toml", platform);
        let results = &folder.json("tune model.toml --platform p.toml")["results"];
        assert_eq!(outcomes(&results[0], "WG"), ["ok"]);
        assert_eq!(outcomes(&results[1], "WG"), [on_the_small_one]);
    }
}

#[test]
fn without_opencl_it_prunes_and_maps_and_says_what_to_install() {
    let folder = Folder::line("parameters = { WG = [16] }");
    folder.write("times.toml", "tasks.a.time = { cpu = '1 ms' }");
    let run = |line| {
        let mut command = folder.command(line);
        command.env("OCL_ICD_VENDORS", folder.path("tmp")).env_remove("OCL_ICD_FILENAMES");
        Ran::from(command.output().unwrap())
    };
    run("prune model.toml").ending(0).saying("1 of 1");
    run("map times.toml").ending(0).saying("optimal");
    run("tune model.toml").ending(3).saying("pocl-opencl-icd");
    run("devices").ending(3).saying("pocl-opencl-icd");
}
