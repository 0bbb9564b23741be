//! `--input` in tuning.

use crate::support::{Folder, outcomes};

/// The shortcut is wrong for negative numbers, which the model's own data lack.
const KERNEL: &str = "__kernel void k(__global const float *x, __global float *y) {
    y[get_global_id(0)] = FAST ? x[get_global_id(0)] : fabs(x[get_global_id(0)]);
}";
const MODEL: &str = "[kernels.k]
source = 'k.cl'
global = [4]
parameters.FAST = [0, 1]
baseline.FAST = 0
args = [{ name = 'x', type = 'f32', shape = [4], access = 'read', generate = 'i' },
        { name = 'y', type = 'f32', shape = [4], access = 'write', expected_value = 'i' }]";

/// It has a hundred frames, of which only the last is negative.
fn folder() -> Folder {
    let folder = Folder::with(&[("k.cl", KERNEL), ("model.toml", MODEL)]);
    folder.write_numbers("x.raw", &(0..400).map(|at| if at < 396 { at as f32 } else { -1.0 }).collect::<Vec<_>>());
    folder
}

#[test]
fn tuning_takes_frames_from_all_through_the_users_file_and_keeps_both_results() {
    let folder = folder();
    assert_eq!(outcomes(&folder.tune("")[0], "FAST"), ["ok", "ok"]);
    assert_eq!(outcomes(&folder.tune("--input k.x=x.raw")[0], "FAST"), ["ok", "wrong_output"]);
    assert_eq!(folder.tune("")[0]["measured"], 0);
    assert_eq!(folder.tune("--input k.x=x.raw")[0]["measured"], 0);
}

#[test]
fn every_later_step_uses_that_tuning_and_a_pipe_is_read_once() {
    let folder = folder();
    let options = folder.run("export model.toml --platform cpu.toml --input k.x=x.raw --options -").ending(0);
    assert_eq!(options.out.trim(), "-DFAST=0");
    let run =
        folder.shell("cat x.raw | cutset run model.toml --platform cpu.toml --input k.x=- --output k.y=y.raw --json");
    assert_eq!(run.ending(0).json()["verified"], true);
    assert_eq!(folder.read_numbers::<f32>("y.raw")[395..], [395.0, 1.0, 1.0, 1.0, 1.0]);
    folder.run("tune model.toml --input k.z=x.raw").ending(2).saying("unknown input `k.z`");
}
