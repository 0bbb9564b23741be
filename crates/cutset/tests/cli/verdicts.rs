//! "Verified" is said only of what was compared with the right reference, closely enough to tell.

use serde_json::{Value, json};

use crate::support::{Folder, items, outcomes, repository};

const ARGUMENTS: &str = "{ name = 'x', type = 'f32', shape = [1024], access = 'read' },
    { name = 'y', type = 'f32', shape = [1024], access = 'write' }, { name = 'g', type = 'f32', value = 'g' }";

const HELPERS: &str = "
    float wave(__global const float *x, int bin, int is_reversed) {
        float sum = 0;
        for (int n = 0; n < 256; n++) {
            const int time = is_reversed ? 255 - n : n;
            sum += x[time] * cospi(bin * time % 256 / 128.0f);
        }
        return sum;
    }
    float slowly(float value) {
        for (int n = 0; n < 300; n++) value = sqrt(value * value);
        return value;
    }";

/// With `MODE = n` the kernel writes the nth of `values`, which are C expressions. The baseline is the first.
fn with_modes(values: &[&str], more: &str) -> Folder {
    let modes: Vec<_> = (0..values.len()).collect();
    let model = format!(
        "constants.g = 1.0
        [kernels.k]
        source = 'k.cl'
        global = [1024]
        local = [64]
        parameters.MODE = {modes:?}
        baseline.MODE = 0
        args = [{ARGUMENTS}]
        {more}"
    );
    let cases = values.iter().zip(0..).map(|(value, mode)| format!("if (MODE == {mode}) y[i] = {value};\n"));
    let source = format!("{HELPERS}\n{}", kernel("k", &cases.collect::<String>()));
    Folder::with(&[("model.toml", &model), ("k.cl", &source)])
}

fn kernel(name: &str, body: &str) -> String {
    format!(
        "__kernel void {name}(__global const float *x, __global float *y, float g) {{
            const int i = get_global_id(0);
            {body}
        }}"
    )
}

fn modes_of(placement: &Value) -> Vec<&Value> {
    placement["configs"].as_object().unwrap().values().map(|config| &config["MODE"]).collect()
}

const FLAT_SIGNAL: &str = "[buffers.'k.x']\ngenerate = '0.7 + frame'";
const TWO_GAMMAS: &str = "[tasks]\nflat = { kernel = 'k' }\ncurved = { kernel = 'k', constants.g = 2.2 }";

#[test]
fn a_mark_among_the_outputs_hides_no_wrong_value() {
    let beside_a_mark = ["x[i] + 1", "(x[i] + 3) - 2", "0", "x[i]"].map(|value| format!("i ? {value} : FLT_MAX"));
    let folder = with_modes(&beside_a_mark.each_ref().map(String::as_str), "");
    assert_eq!(outcomes(&folder.tune("")[0], "MODE"), ["ok", "ok", "wrong_output", "wrong_output"]);

    // A stated `rel` has the default's key. It keeps its meaning, and gets a warning.
    folder.edit("model.toml", "baseline", "tolerance.rel = 1e-4\nbaseline");
    for new_trials in [2, 0] {
        let tuning = folder.run("tune model.toml --platform cpu.toml --json").ending(0).saying("zeros would pass");
        let result = &tuning.json()["results"][0];
        assert_eq!(outcomes(result, "MODE"), ["ok"; 4]);
        assert_eq!(result["measured"], new_trials);
        assert_eq!(items(&result["caveats"]).len(), 1);
    }
}

#[test]
fn rounding_noise_beside_a_peak_passes_in_tuning_and_in_a_run() {
    let folder =
        with_modes(&["slowly(1) * wave(x, i, 0)", "wave(x, i, 1)", "i % 256 ? 1 : wave(x, i, 0)"], FLAT_SIGNAL);
    let result = &folder.tune("")[0];
    assert_eq!(outcomes(result, "MODE"), ["ok", "ok", "wrong_output"]);
    assert!(items(&result["trials"]).iter().any(|trial| trial["metrics"]["error"].as_f64() > Some(0.0)));

    folder.json("export model.toml --platform cpu.toml --rehearsals 0 --plan plan.json");
    let mut plan: Value = serde_json::from_str(&folder.read("plan.json")).unwrap();
    plan["stages"][0]["tasks"][0]["config"]["MODE"] = 1.into();
    folder.write("plan.json", plan.to_string());
    assert_eq!(folder.json("run model.toml --plan plan.json --frames 8 --output k.y=y.raw")["verified"], true);
    assert_eq!(folder.read_numbers::<f32>("y.raw").len(), 8 * 1024);

    plan["stages"][0]["tasks"][0]["config"]["MODE"] = 2.into();
    folder.write("plan.json", plan.to_string());
    folder.run("run model.toml --plan plan.json --frames 8").ending(1).saying("frame 0 differs");
}

#[test]
fn each_bounds_every_values_own_error() {
    let values = ["exp(40 * x[i])", "exp(40 * x[i]) * 1.005f", "exp(40 * x[i]) + 1"];
    let folder = with_modes(&values, "tolerance.each = 0.01");
    assert_eq!(outcomes(&folder.tune("")[0], "MODE"), ["ok", "ok", "wrong_output"]);
    folder.edit("model.toml", "0.01", "0.001");
    assert_eq!(outcomes(&folder.tune("")[0], "MODE"), ["ok", "wrong_output", "wrong_output"]);
}

#[test]
fn a_running_extreme_that_is_never_initialised_is_wrong() {
    let folder = with_modes(&["x[i]", "fmax(y[i], x[i])", "fmin(y[i], x[i])", "x[i] * 1"], "");
    assert_eq!(outcomes(&folder.tune("")[0], "MODE"), ["ok", "wrong_output", "wrong_output", "ok"]);

    let model = "[kernels.k]\nsource = 'k.cl'\nglobal = [1]\nparameters.MODE = [0, 1, 2]\nbaseline.MODE = 0
        args = [{ name = 'y', type = 'u32', shape = [1], access = 'write' }]";
    let source = "kernel void k(global uint *y) { *y = MODE == 0 ? 7 : MODE == 1 ? max(*y, 7u) : min(*y, 7u); }";
    let single = Folder::with(&[("model.toml", model), ("k.cl", source)]);
    assert_eq!(outcomes(&single.tune("")[0], "MODE"), ["ok", "wrong_output", "wrong_output"]);
}

#[test]
fn a_total_that_cancels_to_rounding_noise_passes_in_another_order() {
    let model = "[kernels.k]\nsource = 'k.cl'\nglobal = [1]\nparameters.MODE = [0, 1, 2]\nbaseline.MODE = 0
        args = [{ name = 'x', type = 'f32', shape = [65536], access = 'read', generate = 'i % 256 / 255 - 0.5' },
                { name = 'y', type = 'f32', shape = [1], access = 'write' }]";
    let source = "kernel void k(global const float *x, global float *y) {
        float sum = 0;
        for (int n = MODE == 2; n < 65536; n++) sum += x[MODE == 1 ? 65535 - n : n];
        *y = sum;
    }";
    let folder = Folder::with(&[("model.toml", model), ("k.cl", source)]);
    let result = folder.tune("")[0].take();
    assert_eq!(outcomes(&result, "MODE"), ["ok", "ok", "wrong_output"]);
    assert!(items(&result["trials"]).iter().any(|trial| trial["metrics"]["error"].as_f64() > Some(0.0)));
}

#[test]
fn a_scalar_that_reads_the_frame_needs_two_input_sets() {
    let folder = with_modes(&["x[i] + g", "x[i]"], "");
    folder.edit("model.toml", "value = 'g'", "value = 'frame'");
    folder.run("tune model.toml --platform cpu.toml").ending(0).saying("is verified only where that is 0");
    folder.write("model.toml", folder.read("model.toml") + "\n[tuning]\ninput_sets = 2");
    assert_eq!(outcomes(&folder.tune("")[0], "MODE"), ["ok", "wrong_output"]);
}

#[test]
fn a_weak_check_gets_no_warning_if_its_winner_passes_a_strong_one_on_another_task() {
    let tune = |value| with_modes(&[value], TWO_GAMMAS).run("tune model.toml --platform cpu.toml").ending(0);
    assert_eq!(tune("(g - 1) * x[i]").err, "");
    tune("g").saying("its reference is constant");
}

#[test]
fn a_check_that_says_little_gets_a_warning_from_every_command() {
    for (value, reason) in [("NAN", "its reference is all NaN"), ("x[i] > 2", "its reference is constant")] {
        let folder = with_modes(&[value], "");
        for command in ["tune", "map", "run --frames 2"] {
            folder.run(&format!("{command} model.toml --platform cpu.toml")).ending(0).saying(reason);
        }
    }
    let sound = with_modes(&["x[i]"], "");
    assert_eq!(sound.run("tune model.toml --platform cpu.toml").ending(0).err, "");

    sound.edit("model.toml", "'write'", "'write', verify = false");
    assert!(sound.tune("")[0]["verification"].as_str().unwrap().starts_with("not verified"));
}

#[test]
fn a_winner_that_passed_only_the_released_rule_is_verified_again() {
    let folder = Folder::copy_of(&repository().join("crates/cutset/tests/released/4d7b7bb-marks")).with_test_driver();
    let released: Value = serde_json::from_str(&folder.read("made/tune.json")).unwrap();
    assert_eq!(released["results"][0]["best"]["config"]["SKIP"], 1);

    let away = "tune model.toml --platform away.toml --store made/results.db";
    folder.run(away).ending(0).saying("not verified: its configuration passed only a weaker comparison");
    for command in [&away.replace("away.toml", "platform.toml"), away] {
        let result = &folder.json(command)["results"][0];
        assert_eq!(outcomes(result, "SKIP"), ["ok", "wrong_output"]);
        assert_eq!(result["best"]["config"]["SKIP"], 0);
        assert_eq!(result["measured"], 0);
        assert_eq!(result["verification"], "verified against the baseline");
    }
}

#[test]
fn a_shared_winner_gives_way_to_the_next_best_on_a_task_that_it_is_wrong_for() {
    let folder = with_modes(&["pow(slowly(x[i]), g)", "x[i]"], TWO_GAMMAS).with_test_driver();
    let results = folder.tune("");
    assert_eq!(outcomes(&results[0], "MODE"), ["ok", "ok"]);
    assert_eq!(outcomes(&results[1], "MODE"), ["ok", "wrong_output"]);
    assert_eq!(results[1]["shared_with"], json!(["flat", "cpu"]));
    assert_eq!(results[1]["measured"], 0);

    // The verdicts are in the store, and reach every export, also where the device is absent.
    folder.write("away.toml", "devices.cpu = { present = false, name = 'Test device' }");
    folder.write("driver.log", "");
    for platform in ["cpu.toml", "away.toml"] {
        assert_eq!(modes_of(&folder.json(&format!("map model.toml --platform {platform} --rehearsals 0"))), [1, 0]);
        let header = folder.run(&format!("export model.toml --platform {platform} --header -")).ending(0);
        header.saying("FLAT_CPU_MODE 1").saying("CURVED_CPU_MODE 0");
    }
    assert_eq!(folder.read("driver.log"), "");
}

#[test]
fn a_shared_winner_is_verified_on_each_tasks_own_data() {
    let tasks =
        "[tasks]\npositive = { kernel = 'k' }\nsigned = { kernel = 'k' }\n[buffers.'signed.x']\nrange = [-1, 1]";
    let folder = with_modes(&["slowly(x[i])", "x[i]"], tasks);
    assert_eq!(modes_of(&folder.json("map model.toml --platform cpu.toml --rehearsals 0")), [1, 0]);
}

#[test]
fn a_task_for_which_no_shared_result_is_right_is_tuned_apart() {
    let plain =
        format!("reference = 'plain'\n[kernels.plain]\nsource = 'plain.cl'\nglobal = [1024]\nargs = [{ARGUMENTS}]");
    let folder = with_modes(&["x[i]", "pow(x[i], 2.2f)"], &format!("{plain}\n{TWO_GAMMAS}"));
    folder.write("plain.cl", kernel("plain", "y[i] = pow(x[i], g);"));
    assert_eq!(modes_of(&folder.json("map model.toml --platform cpu.toml --rehearsals 0")), [0, 1]);
    assert_eq!(folder.tune("")[1]["measured"], 0);
}

#[test]
fn a_run_is_compared_with_the_reference_kernel_and_says_so() {
    let plain =
        format!("reference = 'plain'\n[kernels.plain]\nsource = 'plain.cl'\nglobal = [1024]\nargs = [{ARGUMENTS}]");
    let folder = with_modes(&["x[i]"], &plain);
    folder.write("plain.cl", kernel("plain", "y[i] = fabs(x[i]);"));
    folder.write_numbers("negative.raw", &[-1.0f32; 1024]);
    folder.json("export model.toml --platform cpu.toml --plan plan.json");
    for run in ["run model.toml --platform cpu.toml --frames 3", "run model.toml --plan plan.json --frames 3"] {
        folder.run(run).ending(0).saying("verified against a run on cpu alone, with the reference kernel `plain`");
        assert_eq!(folder.json(run)["references"], json!([{ "task": "k", "reference": "kernel", "kernel": "plain" }]));
        folder.run(&format!("{run} --input k.x=negative.raw")).ending(1).saying("expected 1.0, found -1.0");
    }
}

#[test]
fn without_a_baseline_a_run_is_compared_with_the_first_configuration_that_ran() {
    let folder = with_modes(&["slowly(x[i])", "x[i]"], "");
    folder.edit("model.toml", "baseline.MODE = 0", "");
    folder.write_numbers("negative.raw", &[-1.0f32; 1024]);
    let run = "run model.toml --platform cpu.toml --frames 3";
    assert_eq!(folder.json(run)["references"][0]["reference"], "other_configuration");
    // Without a plan, the frames would reach tuning, which finds the difference first.
    folder.json("export model.toml --platform cpu.toml --plan plan.json");
    folder
        .run("run model.toml --plan plan.json --frames 3 --input k.x=negative.raw")
        .ending(1)
        .saying("frame 0 differs");
}

#[test]
fn a_run_on_the_models_own_inputs_is_compared_with_its_expected_outputs() {
    let stated = "[buffers]\n'k.x'.generate = 'i + frame'\n'k.y'.expected_value = '2 * (i + frame)'";
    let folder = with_modes(&["2 * x[i]"], stated);
    folder.json("export model.toml --platform cpu.toml --plan plan.json");
    let run = "run model.toml --plan plan.json --frames 3";
    assert_eq!(folder.json(run)["expected_frames"], 1);

    folder.edit("k.cl", "2 * x[i]", "3 * x[i]");
    folder.run(run).ending(1).saying("frame 0 differs");
    folder.write_numbers("own.raw", &[1.0f32; 1024]);
    assert_eq!(folder.json(&format!("{run} --input k.x=own.raw"))["expected_frames"], 0);
}
