//! Models in TOML, and the messages for their mistakes.

use cutset_model::device::{Device, DeviceKind};
use cutset_model::expr::Value;

use crate::support::*;

#[test]
fn all_of_a_files_mistakes_are_reported_at_once() {
    let text = KERNEL
        .replace("local = [\"WG\"]", "local = [\"WGG\"]\noptons = []\nconstraints = [\"n %\"]")
        .replacen("f32", "float", 1)
        .replace("\"write\"", "\"wirte\"");
    check(
        &text,
        &[
            "WGG: unknown name `WGG`; did you mean `WG`?",
            "optons: unknown key `optons`; did you mean `options`?",
            ": expected a value before the end of the expression",
            "\"float\": unknown type `float`; did you mean `f32`?",
            "\"wirte\": unknown access `wirte`; did you mean `write`?",
        ],
    );
}

#[test]
fn mistakes_in_the_graph_are_found() {
    check(&with_tasks(&[("a", "P", "Q"), ("b", "Q", "P")]), &["'P': reading `P` closes a cycle through `a`, `b`"]);
    check(&with_tasks(&[("a", "P", "P")]), &["'P': `x` reads `P`, which `y` writes; for one buffer, bind both"]);
    check(&with_tasks(&[("a", "P", "Q"), ("b", "P", "Q")]), &["'Q': `Q` has two writers, `a` and `b`"]);
    check(
        &(with_tasks(&[("a", "P", "Q"), ("b", "Q", "R")]) + "constants = { n = 32 }"),
        &["'Q': `Q` is f32[32] in task `b`, but f32[64] in task `a`"],
    );
    check(
        &(with_tasks(&[("a", "P", "Q")]) + "[buffers.Q]\nconstant = true"),
        &["constant: `constant` is for an input"],
    );
    check(
        &(with_tasks(&[("a", "input", "Q")]) + "[buffers.inptu]\nconstant = true"),
        &["inptu: unknown buffer `inptu`; did you mean `input`?"],
    );
    check(
        &with_tasks(&[("a", "P", "Q")]).replace("'copy'", "'cpoy'"),
        &["'cpoy': unknown kernel `cpoy`; did you mean `copy`?"],
    );
}

#[test]
fn mistakes_in_a_kernel_are_found() {
    check(&KERNEL.replacen("shape = [\"n\"]", "shape = [\"WG\"]", 1), &["\"WG\": this size depends on a parameter"]);
    check(&KERNEL.replace("k.cl", "missing.cl"), &["\"missing.cl\": cannot read"]);
    check(&KERNEL.replace("n = 64", "n = 'm'\nm = 'n'"), &["n: `n` is defined in terms of itself"]);
    check(
        &KERNEL.replace("[8, 16]", "'range(10**12)'"),
        &["range(10**12): a list of 1000000000000 values is past the limit"],
    );
    check(&KERNEL.replace("[8, 16]", "[]"), &["[]: `WG` needs from 1"]);
    check(&KERNEL.replace("\"read\"", "\"read\", range = [3, 1]"), &["[3, 1]: expected [low, high]"]);
    check(
        &KERNEL.replace("\"write\" },", "\"write\" }, { name = 's', type = 'u8', value = 256 },"),
        &["256: 256 does not fit in u8"],
    );
    check(&format!("version = 2\nnovelty = 1\n{KERNEL}"), &["2: this file has format version 2"]);
    check("", &[": the model has no task"]);
}

#[test]
fn a_misspelt_buffer_is_warned_of() {
    let model = load(&with_tasks(&[("a", "P", "blurred"), ("b", "blured", "R")]));
    assert_eq!(
        summarise(&model.warnings),
        ["'blured': no task writes `blured`, so it is an input; did you mean `blurred`?"]
    );
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    assert_eq!(
        load(&format!("\u{feff}{}", KERNEL.replace('\n', "\r\n"))).buffers[0].bytes,
        load(KERNEL).buffers[0].bytes
    );
}

#[test]
fn what_only_looks_right_is_named() {
    let help = |text: String| load_with("model.toml", &text, &[]).err().unwrap().0.remove(0).help.unwrap();
    assert_eq!(help(KERNEL.replace("n = 64", "n =\u{a0}64")), "this line has U+00A0 where a plain space may be meant");
    assert!(help(KERNEL.replace("\"k.cl\"", "“k.cl”")).ends_with("plain quote may be meant"));
    check(&format!("version = '1'{KERNEL}"), &["'1': expected a whole number"]);
}

#[test]
fn tasks_are_sorted_and_repeated_ones_index_their_buffers() {
    let model = load(
        &(with_tasks(&[("last", "v[4]", "OUT"), ("step", "v[d]", "v[d + 2]")]) + "repeat = { d = 'range(0, 4, 2)' }"),
    );
    assert_eq!(model.tasks.iter().map(|task| &task.name[..]).collect::<Vec<_>>(), ["step[0]", "step[2]", "last"]);
    let roles: Vec<_> =
        model.buffers.iter().map(|buffer| (&buffer.name[..], buffer.is_streamed(), buffer.is_output)).collect();
    assert_eq!(roles, [("v[4]", false, false), ("OUT", false, true), ("v[0]", true, false), ("v[2]", false, false)]);
}

#[test]
fn an_override_reaches_the_constants_defined_from_it() {
    let text = KERNEL.replace("n = 64", "n = '2 * m'\nm = 32");
    assert_eq!(load_with("m.toml", &text, &["m=8"]).unwrap().buffers[0].bytes, 64);
    assert_eq!(
        summarise(&load_with("m.toml", &text, &["mm=8"]).unwrap_err()),
        [": --set mm=8: unknown constant `mm`; did you mean `m`?"]
    );
}

#[test]
fn derived_values_become_macros_and_constants_do_not() {
    let model = load(&format!("{KERNEL}derived = {{ HALF = 'WG / 2', UNUSED = 1 }}"));
    assert_eq!(macros(&model, &[16.into()]), "WG 16; HALF 8");
}

#[test]
fn the_rules_of_opencl_apply_without_being_written() {
    let mut device = Device::imaginary("small");
    let limits = &mut device.hardware.limits;
    limits.max_work_group_size = 64;
    limits.max_work_item_sizes = [64, 8, 1];
    limits.local_memory = 1000;
    limits.max_buffer_size = 4000;
    limits.global_memory = 4400;
    device.hardware.kind = DeviceKind::Gpu;
    let model = load(
        "[kernels.k]\nsource = 'k.cl'\nglobal = ['G / 2', 16]\nlocal = ['X', 'Y']\nlocal_memory = 'L'\nconstraints = ['device.type == \"gpu\"']
        parameters = { G = [1], X = [1], Y = [1], L = [1], S = [1] }
        args = [{ name = 'in', type = 'u8', shape = [500], access = 'read' }, { name = 's', type = 'u8', shape = ['S'], access = 'scratch' },
                { name = 'l', type = 'f32', local = 'X' }]",
    );
    let space = model.space(model.tasks[0].kernel.as_ref().unwrap(), &device);
    let first_broken = |values: [u64; 5]| {
        space.rules.iter().find_map(|rule| Some(format!("{}: {}", rule.text, rule.violation(&values.map(Into::into))?)))
    };
    assert_eq!(first_broken([64, 8, 8, 968, 3900]), None);
    for (values, expected) in [
        ([64, 16, 8, 0, 1], "work-group size is at most 64 work-items: needs 128 work-items, has 64"),
        ([64, 1, 16, 0, 1], "work-group size in y is at most 8 work-items: needs 16 work-items, has 8"),
        ([0, 8, 8, 0, 1], "global size in x is positive: 0 > 0 is false"),
        ([3, 1, 8, 0, 1], "global size in x is a whole number: 1.5 == 1 is false"),
        ([64, 3, 8, 0, 1], "local size divides global size in x: 32 is not a multiple of 3"),
        ([64, 8, 8, 969, 1], "local memory is at most 1000 bytes: needs 1001 bytes, has 1000"),
        ([64, 8, 8, 0, 4001], "size of buffer `s` is at most 4000 bytes: needs 4001 bytes, has 4000"),
        ([64, 8, 8, 0, 3901], "global memory is at most 4400 bytes: needs 4401 bytes, has 4400"),
    ] {
        assert_eq!(first_broken(values).as_deref(), Some(expected));
    }
}

#[test]
fn each_task_sees_its_own_constants_and_those_that_follow() {
    let text = KERNEL.replace("n = 64", "n = '2 * m'\nm = 32\nfixed = 'm + 1'")
        + "[tasks.a]\nkernel = 'copy'\nrepeat = { d = [1, 2], e = [5, 6] }\nconstants = { m = '8 * d' }
           [tasks.b]\nkernel = 'copy'\n[tasks.c]\nkernel = 'copy'\nrepeat = { m = [4] }";
    let model = load_with("model.toml", &text, &["fixed=7"]).unwrap();
    let mut seen = Vec::new();
    for task in &model.tasks {
        let known = |text| Some(task.kernel.as_ref()?.scope.term(text).ok()?.as_constant()?.to_string());
        let names = ["n", "fixed", "e"].map(|name| known(name).unwrap_or("-".into()));
        seen.push(format!("{} {} {}", task.name, model[task.ports[0].buffer()].bytes, names.join(" ")));
    }
    let expected = [
        "a[1][5] 64 16 7 5",
        "a[1][6] 64 16 7 6",
        "a[2][5] 128 32 7 5",
        "a[2][6] 128 32 7 6",
        "b 256 64 7 -",
        "c[4] 32 8 7 -",
    ];
    assert_eq!(seen, expected);
}

#[test]
fn a_list_with_a_fraction_gives_floating_literals() {
    let model = load(&KERNEL.replace("WG = [8, 16]", "WG = [8, 16], HALF = [0.5, 1, 2.0]"));
    assert_eq!(macros(&model, &[8.into(), 1.into()]), "WG 8; HALF 1.0");
    assert_eq!(macros(&model, &[8.into(), Value::Float(2.0)]), "WG 8; HALF 2.0");
    assert_warnings(&model, &[]);
}

#[test]
fn whole_floats_stay_integers_with_a_warning_until_they_are_listed_as_floats() {
    for (keys, value) in [
        ("parameters = { WG = [8], HALF = [2.0] }", Value::Float(2.0)),
        ("parameters = { WG = [8], HALF = '[2.0 ** k for k in range(2)]' }", Value::Float(2.0)),
        ("parameters = { WG = [8], S = [0] }\nderived = { HALF = 2.0 }", Value::Int(0)),
        ("parameters = { WG = [8], S = [0.5] }\nderived = { HALF = '4 * S' }", Value::Float(0.5)),
    ] {
        let text = KERNEL.replace("parameters = { WG = [8, 16] }", keys);
        let model = load(&text);
        assert_eq!(macros(&model, &[8.into(), value]), "WG 8; HALF 2");
        assert_warnings(&model, &["add `floats = [\"HALF\"]`"]);

        let mended = load(&format!("{text}floats = ['HALF']"));
        assert_eq!(macros(&mended, &[8.into(), value]), "WG 8; HALF 2.0");
        assert_warnings(&mended, &[]);
    }
    check(
        &format!("{KERNEL}floats = ['WGG']"),
        &["'WGG': unknown parameter or derived value `WGG`; did you mean `WG`?"],
    );
}
