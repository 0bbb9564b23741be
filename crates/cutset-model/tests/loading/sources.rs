//! What a model learns from the text of its sources.

use cutset_model::device::Device;
use cutset_model::model::Model;

use crate::support::*;

/// A model with the parameters `WG` and `SPACE`, whose `x` takes 256 bytes.
fn model(source: &str) -> Model {
    let text = KERNEL.replace("WG = [8, 16]", "WG = [8, 16], SPACE = ['__global', '__constant']");
    load_beside(source, "model.toml", &text, &[]).unwrap()
}

/// The configurations that do not fit a device with so much constant memory.
fn excluded(source: &str, constant_memory: u64) -> Vec<String> {
    let model = model(source);
    let mut device = Device::imaginary("small");
    device.hardware.limits.constant_memory = constant_memory;
    let space = model.space(first_kernel(&model), &device);
    let mut excluded = Vec::new();
    for size in &space.parameters[0].values {
        for word in &space.parameters[1].values {
            if !space.is_feasible(&[*size, *word]).unwrap() {
                excluded.push(format!("{size} {word}"));
            }
        }
    }
    excluded
}

fn taking(first: &str) -> String {
    format!("__kernel __attribute__((vec_type_hint(float))) void copy(\n{first}, __global float *y) {{}}")
}

#[test]
fn a_constant_argument_must_fit_the_constant_memory() {
    let all = ["8 __global", "8 __constant", "16 __global", "16 __constant"];
    let of_sixteen = &all[2..];
    let by_macro = |definitions: &str| format!("{definitions}\n{}", taking("MEM float *x"));
    for (source, expected) in [
        (taking("__constant float *x"), &all[..]),
        (taking("float constant *renamed"), &all),
        (format!("typedef __constant float *table;\n{}", taking("table x")), &all),
        (by_macro("#ifndef MEM\n#define MEM __constant\n#endif"), &all),
        (taking("SPACE float *x"), &["8 __constant", "16 __constant"]),
        (
            by_macro(
                "#if WG == 8\n#define MEM __global const\n#elif !(WG < 16) && defined(WG)\n#define MEM __constant\n#endif",
            ),
            of_sixteen,
        ),
        (taking("#if WG > 8\n__constant float *x,\n#else\n__global float *x\n#endif\n"), of_sixteen),
        (taking("/* __constant */ __global const float *x"), &[]),
        (by_macro("#ifdef OF_THE_DRIVER\n#define MEM __constant\n#else\n#define MEM __global\n#endif"), &[]),
        (by_macro("#define MEM __constant\n#undef MEM\n#define MEM __global"), &[]),
    ] {
        assert_eq!(excluded(&source, 255), expected, "{source}");
        assert_eq!(excluded(&source, 256), [""; 0], "{source}");
    }
}

#[test]
fn packed_and_padded_triples_are_told_apart() {
    let declared = |c_type: &str, given: &str| {
        let text = KERNEL.replacen("type = \"f32\", shape = [\"n\"]", given, 1);
        load_beside(&taking(&format!("__global const {c_type} *x")), "model.toml", &text, &[]).unwrap()
    };
    let padded = "type = 'u8x3', shape = [64]";
    let packed = "type = 'u8', shape = [64, 3]";
    assert_warnings(&declared("unsigned char", padded), &["write type = \"u8\" and add a last dimension of 3"]);
    assert_warnings(&declared("uchar3", packed), &["write type = \"u8x3\""]);
    assert_warnings(&declared("uchar3", padded), &[]);
    assert_warnings(&declared("uchar", packed), &[]);
}

#[test]
fn arguments_that_do_not_match_the_function_are_warned_of() {
    assert_warnings(&model("kernel void copy(global float *x) {}"), &["seems to take 1 arguments (x)"]);
    assert_warnings(
        &model("kernel void copy(global float *y, global float *x) {}"),
        &["takes `y` where the model gives `x`"],
    );
    assert_warnings(&model(&format!("typedef half real;\n{}", taking("global real *x"))), &["takes `x` as half"]);
    assert_warnings(&model("kernel void cpoy() {}"), &["did you mean `cpoy`?"]);
}
