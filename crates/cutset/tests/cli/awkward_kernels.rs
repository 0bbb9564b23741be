//! Ordinary kernels that a simple tuner gets wrong, each against plain Rust.

use crate::support::{Folder, LINE_KERNEL, LINE_MODEL, assert_all_correct, items, noise, outcomes};

fn folder(model: &str, source: &str) -> Folder {
    Folder::with(&[("model.toml", &format!("[kernels.k]\nsource = 'k.cl'\n{model}")), ("k.cl", source)])
}

/// Tunes against the expected output, and then runs the winner as a pipeline.
#[track_caller]
fn assert_tunes_and_runs(folder: &Folder) {
    assert_all_correct(&folder.tune(""), "expected");
    assert_eq!(folder.json("run model.toml --platform cpu.toml --frames 8")["verified"], true);
}

#[test]
fn a_stencil_of_prime_size_with_unwritten_borders() {
    let model = "global = [101]\nlocal = ['WG']\nparameters = { WG = [8, 64] }\nargs = [
        { name = 'x', type = 'f32', shape = [101], access = 'read', file = 'x.raw' },
        { name = 'y', type = 'f32', shape = [101], access = 'write', fill = -1, expected = 'y.raw' }]";
    let source = "__kernel void k(__global const float *x, __global float *y) {
        int i = get_global_id(0); if (i > 0 && i < 100) y[i] = x[i - 1] + x[i + 1]; }";
    let folder = folder(model, source);
    let x = noise(101, 0);
    folder.write_numbers("x.raw", &x);
    let y: Vec<_> = (0..101).map(|i| if i % 100 == 0 { -1.0 } else { x[i - 1] + x[i + 1] }).collect();
    folder.write_numbers("y.raw", &y);
    folder.run("prune model.toml --platform none").ending(1).saying("round_global = true");
    folder.edit("model.toml", "global", "round_global = true\nglobal");
    assert_tunes_and_runs(&folder);

    folder.edit("model.toml", ", fill = -1, expected = 'y.raw'", "");
    folder.run("tune model.toml --platform cpu.toml").ending(0).saying("leaves 2 values of `k.y` unwritten");
}

#[test]
fn a_histogram_with_atomics_and_local_memory() {
    let model = "global = [1024]\nlocal = ['WG']\nparameters = { WG = [16, 64] }\nargs = [
        { name = 'x', type = 'u8', shape = [1024], access = 'read', generate = 'i * i % 13' },
        { name = 'bins', type = 'u32', shape = [16], access = 'write', fill = 0, expected = 'bins.raw' },
        { name = 'part', type = 'u32', local = 16 }]";
    let source = "__kernel void k(__global const uchar *x, __global uint *bins, __local uint *part) {
        int own = get_local_id(0);
        if (own < 16) part[own] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&part[x[get_global_id(0)]]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < 16) atomic_add(&bins[own], part[own]); }";
    let folder = folder(model, source);
    let mut bins = [0u32; 16];
    for i in 0..1024 {
        bins[i * i % 13] += 1;
    }
    folder.write_numbers("bins.raw", &bins);
    assert_tunes_and_runs(&folder);

    folder.edit("model.toml", ", fill = 0, expected = 'bins.raw'", "");
    folder.run("tune model.toml --platform cpu.toml").ending(1).saying("give it a `fill`");
}

#[test]
fn a_two_pass_reduction_whose_scratch_depends_on_a_parameter() {
    let model = "parameters = { PARTS = [4, 32] }\nargs = [
        { name = 'x', type = 'f32', shape = [4096], access = 'read', file = 'x.raw' },
        { name = 'parts', type = 'f32', shape = ['PARTS'], access = 'scratch' },
        { name = 'sum', type = 'f32', shape = [1], access = 'write', expected = 'sum.raw' },
        { name = 'each', type = 'i32', value = '4096 / PARTS' }, { name = 'all', type = 'i32', value = 'PARTS' }]
        steps = [{ entry = 'add_up', global = ['PARTS'], args = ['x', 'parts', 'each'] },
                 { entry = 'add_up', global = [1], args = ['parts', 'sum', 'all'] }]";
    let source = "__kernel void add_up(__global const float *x, __global float *sums, int count) {
        float sum = 0; for (int i = 0; i < count; i++) sum += x[get_global_id(0) * count + i]; sums[get_global_id(0)] = sum; }";
    let folder = folder(model, source);
    let x = noise(4096, 1).iter().map(|x| x.abs()).collect::<Vec<_>>();
    folder.write_numbers("x.raw", &x);
    folder.write_numbers("sum.raw", &[x.iter().sum::<f32>()]);
    assert_tunes_and_runs(&folder);
}

#[test]
fn a_ping_pong_iteration_of_either_parity() {
    for iterations in [4, 5] {
        let model = format!(
            "global = [64]\nlocal = ['WG']\nparameters = {{ WG = [8, 16] }}\niterations = {iterations}\nswap = [['old', 'new']]\nargs = [
            {{ name = 'old', type = 'i32', shape = [64], access = 'read', generate = 'i' }},
            {{ name = 'new', type = 'i32', shape = [64], access = 'write', expected = 'new.raw' }},
            {{ name = 'step', type = 'i32', value = 'iteration' }}]"
        );
        let source = "__kernel void k(__global const int *old, __global int *new, int step) {
            int i = get_global_id(0); new[i] = 2 * old[(i + 1) % 64] - old[i] + step; }";
        let step = |old: Vec<i32>, step| (0..64).map(|i| 2 * old[(i + 1) % 64] - old[i] + step).collect();
        let folder = folder(&model, source);
        folder.write_numbers("new.raw", &(0..iterations).fold((0..64).collect(), step));
        assert_tunes_and_runs(&folder);
    }
}

#[test]
fn an_update_in_place_starts_from_its_input_in_every_launch() {
    // From any other start, as after one launch too many, the loop never ends.
    let model = "global = [64]\nlocal = ['WG']\nparameters = { WG = [8, 16] }
        args = [{ name = 'x', type = 'i32', shape = [64], access = 'read_write', generate = 'i', expected_value = 'i + 100' }]";
    let source =
        "__kernel void k(volatile __global int *x) { int i = get_global_id(0); while (x[i] != i) {} x[i] += 100; }";
    assert_tunes_and_runs(&folder(model, source));
}

#[test]
fn every_scalar_type_half_and_vectors() {
    let types = [
        ("i8", "char"),
        ("u8", "uchar"),
        ("i16", "short"),
        ("u16", "ushort"),
        ("i32", "int"),
        ("u32", "uint"),
        ("i64", "long"),
        ("u64", "ulong"),
        ("f32", "float"),
        ("f64", "double"),
    ];
    let mut model = "global = [8]\nargs = [\n".to_owned();
    let mut parameters = String::new();
    let mut body = String::new();
    for (name, c_name) in types.into_iter().chain([("f32x2", "float2"), ("i16x3", "short3")]) {
        let value = if name == "u64" { "2**64 - 100" } else { "7" };
        model += &format!("{{ name = 'in_{name}', type = '{name}', shape = [8], access = 'read', generate = 'i' }}, {{ name = 'by_{name}', type = '{name}', value = '{value}' }},
            {{ name = 'out_{name}', type = '{name}', shape = [8], access = 'write', expected_value = 'i + {value}' }},\n");
        parameters +=
            &format!("__global const {c_name} *in_{name}, {c_name} by_{name}, __global {c_name} *out_{name}, ");
        body += &format!("out_{name}[i] = in_{name}[i] + by_{name};\n");
    }
    model += "{ name = 'pair', type = 'f32x2', value = [0.25, 2] }, { name = 'h', type = 'f16', shape = [8], access = 'write', expected_value = 'i / 4 + 2' }]";
    let source = format!(
        "__kernel void k({parameters} float2 pair, __global half *h) {{ int i = get_global_id(0); {body} vstore_half(i * pair.x + pair.y, i, h); }}"
    );
    assert_all_correct(&folder(&model, &source).tune(""), "expected");
}

#[test]
fn a_reference_kernel_catches_a_baseline_that_is_wrong() {
    let plain = LINE_MODEL
        .replace("[constants]\nn = 256", "")
        .replace("kernels.line]", "kernels.plain]\nentry = 'line'")
        .replace("line.cl", "plain.cl")
        .replace("local = [\"WG\"]", "");
    let folder = Folder::line(&format!(
        "reference = 'plain'\nbaseline = {{ WG = 16 }}\nparameters = {{ WG = [16, 32] }}\n{plain}"
    ));
    folder.write("plain.cl", LINE_KERNEL);
    folder.edit("line.cl", "1.0f", "WG / 32");
    let results = folder.tune("");
    assert_eq!(items(&results).len(), 1);
    assert_eq!(results[0]["reference"].as_str(), Some("kernel"));
    assert_eq!(outcomes(&results[0], "WG"), vec!["wrong_output", "ok"]);
}

#[test]
fn a_task_with_an_expected_output_is_checked_though_its_twin_was_tuned() {
    let tasks = "tasks.a = { kernel = 'line', bind.y = 'A' }\ntasks.b = { kernel = 'line', bind = { x = 'A', y = 'B' } }\nbuffers.B.expected_value = -1\n";
    let folder = Folder::line("parameters = { WG = [16] }");
    folder.write("model.toml", tasks.to_owned() + &folder.read("model.toml"));
    folder.run("run model.toml --platform cpu.toml").ending(1).saying("no configuration of task `b` ran correctly");
}

#[test]
fn every_input_set_is_verified() {
    let folder = Folder::line("parameters = { WG = [16, 32] }");
    folder.edit("model.toml", "\"read\"", "\"read\", file = ['small.raw', 'large.raw']");
    folder.edit("line.cl", "1.0f", "(WG == 32 && x[0] > 5.0f)");
    folder.write_numbers("small.raw", &[1f32; 256]);
    folder.write_numbers("large.raw", &[9f32; 256]);
    assert_eq!(outcomes(&folder.tune("")[0], "WG"), ["ok", "wrong_output"]);
    folder.write_numbers("large.raw", &[9f32; 255]);
    folder.run("check model.toml").ending(2).saying("it has 1020 bytes");
}

#[test]
fn a_kind_of_device_may_have_its_own_source_and_a_macro_may_hold_a_space() {
    let folder = Folder::line("sources = { cpu = 'cpu.cl' }\nparameters = { WG = [16], INDEX = ['unsigned int'] }");
    folder.write("cpu.cl", LINE_KERNEL.replace("x[get", "x[(INDEX)get"));
    folder.write("line.cl", "this would not compile");
    assert_all_correct(&folder.tune(""), "first_to_run");
}

#[test]
fn an_opencl_t1_file_is_tuned_and_so_is_its_conversion() {
    let t1 = r#"{"ConfigurationSpace": {"TuningParameters": [{"Name": "WG", "Type": "int", "Values": "[16, 32, 48]", "Default": 16}], "Conditions": []},
        "KernelSpecification": {"Language": "OpenCL", "KernelName": "line", "KernelFile": "line.cl", "GlobalSizeType": "CUDA", "ProblemSize": [256],
        "GlobalSize": {"X": "256 // WG"}, "LocalSize": {"X": "WG", "Y": "1"}, "Arguments": [
          {"Name": "x", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly", "Size": "ProblemSize[0] + 0 * max(WG)", "FillType": "Generator", "DataSource": "i"},
          {"Name": "y", "Type": "float", "MemoryType": "Vector", "AccessType": "WriteOnly", "Size": 256, "FillType": "Constant", "FillValue": 0}],
        "ReferenceArguments": [{"Name": "r", "TargetName": "y", "FillType": "Generator", "DataSource": "2 * i + 1", "ValidationThreshold": 0.1}]}}"#;
    let folder = Folder::with(&[("model.json", t1), ("line.cl", LINE_KERNEL)]);
    assert_eq!(
        outcomes(&folder.json("tune model.json --platform cpu.toml")["results"][0], "WG"),
        ["ok", "ok", "wrong_output"]
    );
    folder.run("init model.json").ending(0);
    let converted = &folder.tune("")[0];
    assert_eq!(converted["measured"].as_u64(), Some(0));
    assert_eq!(items(&converted["trials"]).len(), 3);
    folder.edit("model.toml", "version = 1", "version = 1 # mine");
    folder.run("init model.json").ending(2).saying("already exists");
}
