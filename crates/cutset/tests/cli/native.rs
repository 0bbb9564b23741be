//! Tasks in C and C++.

use crate::support::{Folder, ONCE, Ran, outcomes, processes_in};

const TWICE: &str = "void twice(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = 2 * x[i]; }";
const MODEL: &str = "
[kernels.twice]
language = 'c'
source = 'f.c'
args = [
  { name = 'x', type = 'f32', shape = [4], access = 'read', generate = 'i' },
  { name = 'y', type = 'f32', shape = [4], access = 'write' },
  { name = 'n', type = 'i32', value = 4 },
]
";
const DOUBLED: [f32; 4] = [0.0, 2.0, 4.0, 6.0];

fn folder(source: &str, more: &str) -> Folder {
    Folder::with(&[("f.c", source), ("model.toml", &format!("{MODEL}{more}"))])
}

#[test]
fn each_fault_of_a_function_costs_one_trial() {
    let source = "#include <stdlib.h>
        void twice(const float *x, float *y, int n) {
            if (FAULT == 1) *(volatile int *)0 = 1;
            for (volatile int forever = FAULT == 2; forever;) {}
            for (int i = 0; i < n + (FAULT == 3); i++) y[i] = FAULT == 4 ? 0 : 2 * x[i % n];
            if (FAULT == 5) exit(0);
            if (FAULT == 6) ((float *)x)[0] = 9;
        #if FAULT == 7
            this is no C;
        #endif
        }";
    let folder = folder(source, "parameters.FAULT = 'range(9)'\nbaseline.FAULT = 0");
    let expected = [
        "ok",
        "crashed",
        "timed_out",
        "out_of_bounds",
        "wrong_output",
        "crashed",
        "wrong_output",
        "build_failed",
        "ok",
    ];
    assert_eq!(outcomes(&folder.tune("--timeout 1")[0], "FAULT"), expected);
    assert_eq!(processes_in(&folder), 0);
    assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_function_that_does_not_fit_the_arguments_is_a_mistake_in_the_model() {
    for source in [
        TWICE.replace(", int n)", ")").replace("< n", "< 4"),
        TWICE.replace("twice", "double_it"),
        TWICE.replace("int n)", "int *n)").replace("< n", "< *n"),
    ] {
        let ran = folder(&source, "").run("tune model.toml --platform cpu.toml").ending(2);
        ran.saying("the source has no function to call as `twice(f32 *, f32 *, i32)`");
    }
}

#[test]
fn cpp_takes_templates_and_structs_and_an_exception_costs_one_trial() {
    let source = "#include <stdexcept>
        #include <vector>
        namespace app {
        struct Scale { char mode; double by[2]; };
        template <int Mode> void twice(const float *x, float *y, std::size_t n, const Scale &scale) {
            if (Mode) throw std::runtime_error(\"no such mode\");
            for (float own : std::vector<float>(x, x + n)) *y++ = own * scale.by[int(scale.mode)];
        }
        }
        using app::Scale;";
    let more = "entry = 'app::twice<MODE>'
        parameters.MODE = [0, 1]
        baseline.MODE = 0
        [types.Scale]
        fields = [{ name = 'mode', type = 'i8' }, { name = 'by', type = 'f64', count = 2 }]";
    let folder = folder(source, more);
    folder.edit("model.toml", "language = 'c'", "language = 'c++'");
    folder.edit(
        "model.toml",
        "value = 4 },",
        "value = 4 }, { name = 'scale', type = 'Scale', value = { mode = 1, by = [9, 2] } },",
    );
    let results = folder.tune("--logs");
    assert_eq!(outcomes(&results[0], "MODE"), ["ok", "crashed"]);
    assert!(results.to_string().contains("no such mode"));
    assert_eq!(folder.output::<f32>("twice.y", ONCE), DOUBLED);

    folder.edit("model.toml", "type = 'f64'", "type = 'f32'");
    folder
        .run("tune model.toml --platform cpu.toml")
        .ending(2)
        .saying("`by` of `Scale` starts at byte 8 in the source");
}

#[test]
fn a_function_uses_the_models_headers_and_libraries_and_an_edited_header_is_seen() {
    let source = "#include <math.h>
        #include \"factor.h\"
        float scaled(float value, float by);
        void twice(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = scaled(fabsf(x[i]), FACTOR); }";
    let folder = folder(source, "options = ['-I include', '-Llib']\nlibraries = ['scale', 'm']");
    folder.write("include/factor.h", "#define FACTOR 2");
    folder.write("lib/scale.c", "float scaled(float value, float by) { return value * by; }");
    folder.shell("cc -shared -fPIC -o lib/libscale.so lib/scale.c").ending(0);
    assert_eq!(folder.output::<f32>("twice.y", ONCE), DOUBLED);
    folder.write("include/factor.h", "#define FACTOR 3");
    assert_eq!(folder.tune("")[0]["measured"], 1);
    assert_eq!(folder.output::<f32>("twice.y", ONCE), [0.0, 3.0, 6.0, 9.0]);
}

#[test]
fn a_function_and_its_threads_run_on_their_devices_cores_only() {
    let source = "#define _GNU_SOURCE
        #include <omp.h>
        #include <sched.h>
        void twice(const float *x, float *y, int n) {
            #pragma omp parallel
            if (omp_get_thread_num() == omp_get_num_threads() - 1) {
                cpu_set_t own;
                sched_getaffinity(0, sizeof own, &own);
                int first = 0;
                while (!CPU_ISSET(first, &own)) first++;
                y[0] = omp_get_num_threads(), y[1] = CPU_COUNT(&own), y[2] = first, y[3] = 0;
            }
        }";
    let folder = folder(source, "options = ['-fopenmp']\n[buffers.'twice.y']\nverify = false");
    folder.write(
        "parts.toml",
        "[devices]\na = { type = 'cpu', compute_units = 1 }\nb = { type = 'cpu', compute_units = 1 }",
    );
    let [on_a, on_b] = ["a", "b"].map(|device| {
        folder.json(&format!(
            "run model.toml --platform parts.toml --frames 1 --pin twice={device} --output twice.y=y.raw"
        ));
        folder.read_numbers::<f32>("y.raw")
    });
    assert_eq!([&on_a[..2], &on_b[..2]], [[1.0, 1.0]; 2]);
    assert!(on_a[2] < on_b[2], "{on_a:?} {on_b:?}");
}

#[test]
fn without_any_driver_functions_run_on_the_host_from_a_plan_of_version_2() {
    let folder = folder(TWICE, "");
    let without_a_driver =
        |line: &str| Ran::from(folder.command(line).env("OCL_ICD_VENDORS", folder.path("locks")).output().unwrap());
    without_a_driver("export model.toml --plan plan.json").ending(0);
    assert!(folder.read("plan.json").contains("\"version\": 2"));
    let run =
        without_a_driver("run model.toml --plan plan.json --frames 1 --output twice.y=y.raw --json").ending(0).json();
    assert_eq!(run["verified"], true);
    assert_eq!(run["stages"][0]["device"], "host");
    assert_eq!(folder.read_numbers::<f32>("y.raw"), DOUBLED);
}

#[test]
fn a_task_is_c_on_the_cpu_with_images_as_arrays_and_opencl_elsewhere() {
    let model = "[kernels.twice]
        source = 'k.cl'
        sources.cpu = { file = 'f.c', language = 'c' }
        options = ['-cl-mad-enable', '-DBY=2']
        global = [4]
        local = ['WG']
        parameters.WG = [2, 3]
        args = [
          { name = 'x', image = 'r', type = 'f32', shape = [4], access = 'read', generate = 'i' },
          { name = 'y', image = 'r', type = 'f32', shape = [4], access = 'write' },
          { name = 'how', sampler = {} },
          { name = 'n', type = 'i32', value = 4 },
        ]";
    let kernel = "__kernel void twice(image1d_t x, write_only image1d_t y, sampler_t how, int n) {}";
    let folder = Folder::with(&[("f.c", &TWICE.replace("2 *", "BY *")), ("k.cl", kernel), ("model.toml", model)]);
    assert_eq!(folder.output::<f32>("twice.y", ONCE), DOUBLED);

    folder.write("away.toml", "devices.gpu = { type = 'gpu', present = false }");
    let spaces = &folder.json("prune model.toml --platform away.toml")["spaces"];
    assert_eq!([&spaces[0]["device"], &spaces[1]["device"]], ["gpu", "host"]);
    assert_eq!([&spaces[0]["feasible"], &spaces[1]["feasible"]], ["1", "2"]);
}

#[test]
fn a_function_that_hangs_or_crashes_in_a_later_frame_is_named() {
    for (fault, words) in [
        ("for (volatile int forever = 1; forever;) {}", "it ran for more than"),
        ("*(volatile int *)0 = 1;", "SIGSEGV"),
    ] {
        let folder = folder(&TWICE.replace("{ for", &format!("{{ if (n == 2) {{ {fault} }} for")), "");
        folder.edit("model.toml", "value = 4", "value = '4 - frame'");
        let ran = folder.run("run model.toml --platform cpu.toml --frames 3 --rehearsals 0 --timeout 1").ending(1);
        ran.saying("task `twice` failed in frame 2").saying(words);
    }
}

#[test]
fn a_machine_without_a_compiler_is_told_so_and_no_trial_is_blamed() {
    let folder = folder(TWICE, "");
    let output = folder.command("tune model.toml --platform cpu.toml").env("CC", "no-such-cc").output().unwrap();
    Ran::from(output).ending(3).saying("cannot start the compiler `no-such-cc`");
}

#[test]
fn swapped_arguments_a_float_for_an_integer_and_a_forgotten_language_are_pointed_out() {
    let swapped = folder(&TWICE.replace("const float *x, float *y", "float *y, const float *x"), "");
    swapped.run("check model.toml").ending(0).saying("`twice` takes `y` where the model gives `x`");

    let folder = folder(TWICE, "");
    folder.edit("model.toml", "type = 'i32', value = 4", "type = 'f32', value = 3.5");
    folder.run("tune model.toml --platform cpu.toml").ending(2).saying("may change value");
    folder.edit("model.toml", "language = 'c'", "");
    folder.run("check model.toml").ending(2).saying("add language = \"c\"");
}
