//! Sources and data that come from memory.

use std::collections::BTreeMap;

use cutset_model::Attachments;
use cutset_model::data::{Data, Frames};
use cutset_model::diagnostic::{Diagnostics, SourceFile};
use cutset_model::model::Model;

use crate::support::*;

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

    let text = launch(&model, &[8.into()]).program().text();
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
    assert_eq!([0, 1, 2, 3].map(|frame| input.input(frame, &Default::default()).unwrap()[0]), [0, 1, 2, 0]);
    let expected = output.expected.as_ref().unwrap();
    assert_eq!(expected.frames(), Some(2));
    assert_eq!(output.generate(expected, 1, &Default::default()).unwrap(), [1; 256]);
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
