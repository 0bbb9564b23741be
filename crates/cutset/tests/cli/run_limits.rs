//! What a run takes of the host's memory, and how it ends when it is interrupted.

use std::process::Command;

use crate::support::{Folder, Ran, processes_in, wait_until};

const MODEL: &str = "
constants.n = 64
[kernels.k]
source = 'k.cl'
global = ['n']
local = [64]
args = [{ name = 'x', type = 'u64', shape = ['n'], access = 'read' }, { name = 'y', type = 'u64', shape = ['n'], access = 'write' }]";

/// It never ends for an input of 1000 or more, which the model's own data does not have.
const KERNEL: &str = "__kernel void k(__global const volatile ulong *x, __global ulong *y) {
    while (x[get_global_id(0)] >= 1000) {}
    y[get_global_id(0)] = x[get_global_id(0)] + 1;
}";

/// The most bytes that any process of a run had resident.
fn peak_memory(elements: u64) -> u64 {
    let folder = Folder::with(&[("model.toml", MODEL), ("k.cl", KERNEL)]);
    folder.json(&format!("export model.toml --platform cpu.toml --rehearsals 0 --set n={elements} --plan plan.json"));
    let measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr); \
                   print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";
    let script = format!("python3 -c '{measure}' cutset run model.toml --plan plan.json --frames 8");
    let ran = folder.shell(&script).ending(0).saying("8 frames verified");
    1024 * ran.out.trim().parse::<u64>().unwrap()
}

#[test]
fn a_run_holds_under_four_times_its_buffers() {
    let buffers = 128 << 20;
    let growth = peak_memory(buffers / 16) - peak_memory(64);
    assert!(growth < 4 * buffers, "{growth} bytes more for buffers of {buffers}");
}

#[test]
fn ctrl_c_ends_a_run_at_full_speed_and_one_in_an_endless_kernel() {
    let folder = Folder::with(&[("model.toml", MODEL), ("k.cl", KERNEL)]).with_test_driver();
    folder.json("export model.toml --platform cpu.toml --rehearsals 0 --plan plan.json");
    folder.write_numbers("endless.raw", &[1000u64; 64]);
    for flags in ["--frames 1000000000", "--input k.x=endless.raw --timeout 100000"] {
        folder.write("driver.log", "");
        let run = folder.command(&format!("run model.toml --plan plan.json {flags}")).spawn().unwrap();
        wait_until("the run launches", || folder.read("driver.log").contains("launch"));
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())]).status().unwrap().success());
        wait_until("the run and its worker end", || processes_in(&folder) == 0);
        Ran::from(run.wait_with_output().unwrap()).ending(130);
        assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn too_many_spaces_and_too_many_scaled_placements_are_refused() {
    let folder = Folder::line("parameters.WG = [4]\n[tasks.t]\nkernel = 'line'\nrepeat.r = 'range(1000)'");
    let devices: String =
        (0..641).map(|number| format!("devices.d{number} = {{ present = false, type = 'gpu' }}\n")).collect();
    folder.write("many.toml", devices);
    folder.run("prune model.toml --platform many.toml").ending(2).saying("past the limit of 640000 spaces");

    let tasks: Vec<_> =
        (0..2001).map(|number| serde_json::json!({ "name": format!("t{number}"), "time": [1] })).collect();
    folder.write(
        "g.json",
        serde_json::json!({ "devices": [{ "name": "d" }], "tasks": tasks, "buffers": [] }).to_string(),
    );
    let scales = vec!["1"; 1000].join(",");
    folder.run(&format!("map g.json --transfer-scale {scales}")).ending(2).saying("the factors times the tasks");
}
