//! `init` on OpenCL C files: a draft tunes as it is.

use serde_json::{Value, json};

use crate::support::{Folder, LINE_KERNEL, Ran, assert_all_correct};

/// The results of tuning the draft of `source`, which must give no warning.
#[track_caller]
fn tuned(source: &str, budget: u32) -> Value {
    let folder = Folder::with(&[("model.cl", source)]);
    assert_eq!(folder.run("init model.cl").ending(0).err, "");
    let results = folder.tune(&format!("--budget {budget}"));
    assert_all_correct(&results, "baseline");
    results
}

#[test]
fn a_plain_kernel_gets_work_group_sizes_to_try() {
    assert_eq!(tuned(LINE_KERNEL, 2)[0]["measured"], 2);
}

#[test]
fn a_kernel_with_its_sizes_in_the_source_and_its_group_in_macros_tunes() {
    let source = "#define WIDTH 1000
        #ifndef rows
        #define rows 2
        #endif
        __kernel void flip(__global float *out, __global float *in) {
            __local float tile[block_size_y][block_size_x];
            int x = get_group_id(0) * block_size_x + get_local_id(0);
            for (int row = 0; row < rows; row++) {
                int y = (get_group_id(1) * block_size_y * rows) + row * block_size_y + get_local_id(1);
                tile[get_local_id(1)][get_local_id(0)] = in[y * WIDTH + x + 1];
                out[y * WIDTH + x] = -tile[get_local_id(1)][get_local_id(0)];
            }
        }";
    let baseline = json!({ "block_size_x": 16, "block_size_y": 16, "rows": 2 });
    assert_eq!(tuned(source, 3)[0]["baseline"]["config"], baseline);
}

#[test]
fn each_kernel_builds_though_another_needs_macros() {
    let source = "#if CACHED\n#define SPACE __constant\n#else\n#define SPACE __global const\n#endif
        __kernel void first(SPACE float *x, __global float *y) { y[get_global_id(0)] = x[get_global_id(0) % 8]; }
        __kernel void second(__global int *y) { y[get_global_id(0)] = offset; }";
    let results = tuned(source, 1);
    assert_eq!(results[0]["baseline"]["config"], json!({ "CACHED": 0, "WG_X": 64 }));
    assert_eq!(results[1]["baseline"]["config"], json!({ "offset": 1, "WG_X": 64 }));
}

#[test]
fn a_machine_without_a_preprocessor_is_told_so() {
    let folder = Folder::with(&[("line.cl", LINE_KERNEL)]);
    let output = folder.command("init line.cl").env("PATH", folder.path("tmp")).output().unwrap();
    Ran::from(output).ending(3).saying("needs the C preprocessor `cpp`");
    assert!(!folder.path("line.toml").exists());
}
