//! Models as people write them, and the messages for their mistakes.

use std::collections::BTreeMap;

use cutset_model::Attachments;
use cutset_model::data::{Data, Frames};
use cutset_model::device::{Device, DeviceKind};
use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile};
use cutset_model::model::Model;
use cutset_plan::launch::Launch;

const KERNEL: &str = r#"
[constants]
n = 64
[kernels.copy]
source = "k.cl"
global = ["n"]
local = ["WG"]
parameters = { WG = [8, 16] }
args = [
  { name = "x", type = "f32", shape = ["n"], access = "read" },
  { name = "y", type = "f32", shape = ["n"], access = "write" },
]
"#;

fn load_with(name: &str, text: &str, overrides: &[&str]) -> Result<Model, Diagnostics> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), "// copy WG HALF n").unwrap();
    let overrides: Vec<_> = overrides.iter().map(|pair| pair.parse().unwrap()).collect();
    Model::from_file(&SourceFile::new(&folder.path().join(name), text), &overrides)
}

fn load(text: &str) -> Model {
    load_with("model.toml", text, &[]).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

/// Each diagnostic as `marked text: message; help`.
fn summarise(diagnostics: &Diagnostics) -> Vec<String> {
    let line = |Diagnostic { location, message, help, .. }: &Diagnostic| {
        let marked = location.as_ref().map_or("", |location| &location.file.text[location.span.clone()]);
        format!("{marked}: {message}{}", help.as_ref().map_or(String::new(), |help| format!("; {help}")))
    };
    diagnostics.0.iter().map(line).collect()
}

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    let found = summarise(&load_with("model.toml", text, &[]).err().unwrap_or_default());
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(found, start)| found.starts_with(start)),
        "{found:#?}"
    );
}

fn with_tasks(tasks: &[(&str, &str, &str)]) -> String {
    let task = |(name, from, to): &(&str, &str, &str)| {
        format!("[tasks.{name}]\nkernel = 'copy'\nbind = {{ x = '{from}', y = '{to}' }}\n")
    };
    KERNEL.to_owned() + &tasks.iter().map(task).collect::<String>()
}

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
    check(&with_tasks(&[("a", "P", "P")]), &["'P': reading `P` closes a cycle through `a`"]);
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
    let (task, kernel) = (&model.tasks[0], model.tasks[0].kernel.as_ref().unwrap());
    let launch = Launch::new(&model, task, kernel, &[16.into()], &Device::imaginary("none")).unwrap();
    assert!(launch.program.text().starts_with("#define WG 16\n#define HALF 8\n#line 1"), "{}", launch.program.text());
}

#[test]
fn the_rules_of_opencl_apply_without_being_written() {
    let mut device = Device::imaginary("small");
    let limits = &mut device.hardware.limits;
    (limits.max_work_group_size, limits.max_work_item_sizes, limits.local_memory) = (64, [64, 8, 1], 1000);
    (limits.max_buffer_size, limits.global_memory, device.hardware.kind) = (4000, 4400, DeviceKind::Gpu);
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
fn a_t1_file_that_strays_from_the_schema_still_gives_its_space() {
    let text = r#"{"configurationSpace": {"tuningParameters": [{"name": "a", "Values": [1, 2]}, {"Name": "b", "values": "[2**i for i in range(3)]"}],
        "Conditions": [{"Parameters": ["wrong"], "Expression": "a < b"}]},
        "KernelSpecification": {"Language": "CUDA", "LocalSize": {"X": "b"}, "GlobalSize": {"X": "7"}, "Stream": null}}"#;
    let model = load_with("t1.json", text, &[]).unwrap();
    let space = model.space(model.tasks[0].kernel.as_ref().unwrap(), &Device::imaginary("none"));
    assert_eq!((space.parameters[1].values.len(), space.rules.len()), (3, 1));
    assert!(
        load_with("t1.json", &text.replace("Conditions", "Condition"), &[])
            .unwrap_err()
            .to_string()
            .contains("did you mean `Conditions`?")
    );
    assert_eq!(summarise(&model.unrunnable.unwrap()), ["\"CUDA\": cutset runs only OpenCL kernels"]);
    assert_eq!(
        summarise(&load_with("t1.json", &text.replace("a < b", "a < bb"), &[]).unwrap_err()),
        ["bb: unknown name `bb`; did you mean `b`?"]
    );
}

/// Loads a model in a folder that does not exist, with its source in memory.
fn load_attached(text: &str, mut attachments: Attachments) -> Result<Model, Diagnostics> {
    attachments.sources.entry("k.cl".into()).or_insert("// copy".to_owned());
    Model::from_file_with(&SourceFile::new("nowhere/model.toml".as_ref(), text), &[], &attachments)
}

/// Frames for one buffer. Every byte of a frame is the frame's number.
fn frames_for(buffer: &str, sizes: &[usize]) -> BTreeMap<String, Frames> {
    let frames: Vec<_> = sizes.iter().enumerate().map(|(number, size)| vec![number as u8; *size]).collect();
    BTreeMap::from([(buffer.to_owned(), frames.into())])
}

#[test]
fn attached_sources_win_over_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("src")).unwrap();
    for name in ["src/k.cl", "src/named.h"] {
        std::fs::write(folder.path().join(name), "int stale;").unwrap();
    }
    std::fs::write(folder.path().join("src/disk.h"), "int on_disk;").unwrap();
    let sources = [
        ("./src/k.cl", "#include \"named.h\"\n#include \"beside.h\"\n#include \"disk.h\"\n// copy"),
        ("named.h", "int by_name;"),
        ("src/beside.h", "#include \"../src/k.cl\"\nint by_path;"),
    ];
    let sources = sources.map(|(name, text)| (name.into(), text.to_owned())).into();
    let file = SourceFile::new(&folder.path().join("model.toml"), &KERNEL.replace("k.cl", "src/k.cl"));
    let model = Model::from_file_with(&file, &[], &Attachments { sources, ..Attachments::default() }).unwrap();

    let task = &model.tasks[0];
    let launch = Launch::new(&model, task, task.kernel.as_ref().unwrap(), &[8.into()], &Device::imaginary("none"));
    let text = launch.unwrap().program.text();
    let declarations: Vec<_> = text.lines().filter(|line| line.starts_with("int")).collect();
    assert_eq!(declarations, ["int by_name;", "int by_path;", "int on_disk;"]);
    assert_eq!(model.files().map(|path| path.file_name().unwrap()).collect::<Vec<_>>(), ["disk.h"]);
}

#[test]
fn attached_frames_replace_the_models_own_and_set_the_input_sets() {
    let text = with_tasks(&[("a", "P", "Q")]) + "[buffers.P]\ngenerate = '7'\n[buffers.Q]\nexpected_value = '7'";
    let contents = frames_for("P", &[256; 3]);
    let expected = frames_for("Q", &[256; 2]);
    let model = load_attached(&text, Attachments { contents, expected, ..Attachments::default() }).unwrap();
    let [input, output] = &model.buffers[..] else { panic!("there are two buffers") };

    assert_eq!(model.input_sets, 3);
    assert_eq!([0, 1, 2, 3].map(|frame| input.input(frame).unwrap()[0]), [0, 1, 2, 0]);
    let expected = output.expected.as_ref().unwrap();
    assert_eq!(expected.frames(), Some(2));
    assert_eq!(output.generate(expected, 1).unwrap(), [1; 256]);
}

#[test]
fn the_frames_of_an_instance_win_over_those_of_its_family() {
    let text = with_tasks(&[("a", "P[d]", "Q[d]")]) + "repeat = { d = [0, 1] }";
    let mut contents = frames_for("P", &[256]);
    contents.extend(frames_for("P[1]", &[256; 2]));
    let model = load_attached(&text, Attachments { contents, ..Attachments::default() }).unwrap();
    let lengths: Vec<_> = model.buffers.iter().filter_map(|buffer| buffer.data.as_ref()?.frames()).collect();
    assert_eq!(lengths, [1, 2]);
}

#[test]
fn frames_that_do_not_suit_their_buffer_are_refused() {
    let text = with_tasks(&[("a", "input", "Q")])
        + "[tasks.b]\ntime = { cpu = '1 ms' }\nreads = ['bare']\n[buffers.input]\nconstant = true";
    let refusal = |attachments| summarise(&load_attached(&text, attachments).unwrap_err()).concat();
    for (buffer, sizes, message) in [
        ("inptu", &[256][..], ": attached contents: unknown buffer `inptu`; did you mean `input`?"),
        ("input", &[], "input: attached contents of `input`: expected at least one frame"),
        ("input", &[256, 255], "input: attached contents of `input`: frame 1 has 255 bytes, and f32[64] takes 256"),
        ("input", &[256, 256], "input: attached contents of `input`: this buffer is uploaded once"),
        ("Q", &[256], "'Q': attached contents of `Q`: a task writes this buffer"),
        ("bare", &[256], "'bare': attached contents of `bare`: no kernel uses this buffer"),
    ] {
        let found = refusal(Attachments { contents: frames_for(buffer, sizes), ..Attachments::default() });
        assert!(found.starts_with(message), "{found}");
    }
    assert_eq!(
        refusal(Attachments { expected: frames_for("input", &[256]), ..Attachments::default() }),
        "input: attached expected output of `input`: no task writes this buffer, so it is no output"
    );
}

#[test]
fn frames_are_base64_in_json() {
    let data = Data::Memory(vec![b"cutset".to_vec(), vec![255]].into());
    let json = serde_json::to_string(&data).unwrap();
    assert_eq!(json, r#"{"Memory":["Y3V0c2V0","/w=="]}"#);
    assert_eq!(serde_json::from_str::<Data>(&json).unwrap(), data);
}
