//! The user's own frames, from files and to files.

use crate::support::Folder;

const RUN: &str = "run model.toml --platform cpu.toml --rehearsals 0";

fn folder() -> Folder {
    Folder::line("parameters = { WG = [16] }")
}

fn frame(number: usize) -> Vec<f32> {
    (0..256).map(|at| (number * 1000 + at) as f32).collect()
}

fn line(x: &[f32]) -> Vec<f32> {
    x.iter().map(|x| 2.0 * x + 1.0).collect()
}

#[test]
fn a_folder_is_streamed_in_natural_order_and_each_frame_is_written() {
    let folder = folder();
    // More frames than are ever kept in memory.
    for number in 0..101 {
        folder.write_numbers(&format!("in/é {number}.raw"), &frame(number));
    }
    folder.write("in/.DS_Store", "not a frame");
    let ran = folder.json(&format!("{RUN} --input line.x=in --output line.y=out/y{{}}.raw"));
    assert_eq!(ran["frames"], 101);
    assert_eq!(ran["verified"], true);
    for number in 0..101 {
        assert_eq!(folder.read_numbers::<f32>(&format!("out/y{number:06}.raw")), line(&frame(number)));
    }
}

#[test]
fn one_file_holds_many_frames_and_starts_again_at_its_end() {
    let folder = folder();
    let frames = [frame(0), frame(1), frame(2)].concat();
    folder.write_numbers("x.raw", &frames);
    folder.json(&format!("{RUN} --input line.x=x.raw --output line.y=y.npy"));
    assert!(String::from_utf8_lossy(&std::fs::read(folder.path("y.npy")).unwrap()).contains("(3, 256"));
    folder.json(&format!("{RUN} --input line.x=y.npy --output line.y=z.raw --frames 30"));
    assert_eq!(folder.read_numbers::<f32>("z.raw"), line(&line(&frames)).repeat(10));
}

#[test]
fn floats_that_a_picture_cannot_hold_give_a_warning() {
    let folder = folder();
    folder.edit("model.toml", "shape = [\"n\"]", "shape = [16, 16]");
    folder
        .run(&format!("{RUN} --frames 1 --output line.y=y.png"))
        .ending(0)
        .saying("y.png lacks the values outside 0 to 1");
}

#[test]
fn frames_that_are_all_alike_are_said_to_be() {
    let folder = folder();
    folder.write_numbers("x.raw", &frame(0));
    folder.run(&format!("{RUN} --input line.x=x.raw --frames 9")).ending(0).saying("a stale one would not show");
}

#[test]
fn bad_frames_and_paths_name_their_cause_and_lose_nothing() {
    let folder = folder();
    folder.write_numbers("x.raw", &frame(0));
    folder.write("short.raw", [0; 1030]);
    let refuses = |flags: &str, cause: &str| {
        folder.run(&format!("{RUN} {flags}")).ending(2).saying(cause);
    };
    refuses("--input line.z=x.raw", "did you mean `line.x`");
    refuses("--input line.x=short.raw", "it has 1030 bytes, and raw f32[256] takes 1024");
    for used in ["./x.raw", "line.cl", ".cutset/results.db"] {
        refuses(&format!("--input line.x=x.raw --output line.y={used}"), "this command uses it already");
    }
    refuses("--output line.y=y.png", "a PNG holds one frame, not 200");
    refuses("--output line.y={}.png", "not f32[256]; use .npy");
    refuses("--output line.y=y.jpg", ".jpg files are not supported");
    refuses("--sweep m=1,2", "unknown constant `m`");
    assert!(!folder.path(".cutset").exists(), "these show before any tuning");

    for number in 0..70 {
        folder.write_numbers(&format!("in/{number}"), &frame(number));
    }
    folder.write_numbers("in/66", &frame(66)[1..]);
    folder.write("y.raw", "kept");
    refuses("--input line.x=in --output line.y=y.raw", "in/66: it has 1020 bytes");
    assert_eq!(folder.read("y.raw"), "kept");
    assert_eq!(folder.read_numbers::<f32>("x.raw"), frame(0));
}
