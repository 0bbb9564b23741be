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

#[test]
fn any_output_must_match_every_expected_frame() {
    let folder = folder();
    let frames: Vec<_> = (0..70).flat_map(frame).collect();
    folder.write_numbers("x.raw", &frames);
    folder.write_numbers("y.raw", &line(&frames));
    let run = format!("{RUN} --input line.x=x.raw --expected line.y=y.raw");
    let ran = folder.json(&run);
    assert_eq!(ran["expected_frames"], 70);
    assert_eq!(ran["verified"], true);

    let mut wrong = line(&frames);
    wrong[69 * 256] *= 2.0;
    folder.write_numbers("y.raw", &wrong);
    folder.run(&run).ending(1).saying("frame 69 differs from the expected output in `line.y`");

    // The one input starts again in every frame, and the expected frames do not.
    folder.write_numbers("x.raw", &frame(0));
    folder.write_numbers("y.raw", &[line(&frame(0)).repeat(7), line(&frame(1))].concat());
    folder.run(&run).ending(1).saying("frame 7 differs from the expected output");

    folder.write("model.toml", folder.read("model.toml") + "\n[buffers]\n'line.y'.verify = false");
    folder.run(&run).ending(2).saying("so nothing would be compared");
}

#[test]
fn every_input_set_that_the_model_expects_an_output_for_is_run() {
    let folder = Folder::line("parameters.WG = [16]\n[tuning]\ninput_sets = 8");
    let buffers = "\n[buffers]\n'line.x'.generate = 'frame + i'\n'line.y'.expected_value = '2 * (frame + i) + 1'";
    folder.write("model.toml", folder.read("model.toml") + buffers);
    let ran = folder.json(&format!("{RUN} --frames 20"));
    assert_eq!(ran["expected_frames"], 8);
    assert_eq!(ran["verified"], true);
}

#[test]
fn a_pipe_is_read_to_its_end_or_for_as_many_frames_as_are_asked_for() {
    let folder = folder();
    let frames: Vec<_> = (0..100).flat_map(frame).collect();
    folder.write_numbers("x.raw", &frames);
    let piped = |source: &str, flags: &str| folder.shell(&format!("{source} | cutset {RUN} --json {flags}"));

    assert_eq!(piped("cat x.raw", "--input line.x=- --output line.y=y.npy").ending(0).json()["frames"], 100);
    piped("while cat x.raw; do :; done", "--input line.x=/dev/stdin --frames 150 --output line.y=y.raw").ending(0);
    assert_eq!(folder.read_numbers::<f32>("y.raw"), line(&frames).repeat(2)[..150 * 256]);

    piped("cat y.npy", "--input line.x=- --frames 2 --output line.y=z.raw").ending(0);
    assert_eq!(folder.read_numbers::<f32>("z.raw"), line(&line(&frames))[..2 * 256]);
    folder.shell(&format!("cp y.npy y.bin; cutset {RUN} --input line.x=y.bin")).ending(2).saying("must end in .npy");

    // The writer comes after the reader.
    let named =
        format!("mkfifo p.npy; (sleep 1; cat y.npy >p.npy) & cutset {RUN} --input line.x=p.npy --output line.y=z.raw");
    folder.shell(&named).ending(0);
    assert_eq!(folder.read_numbers::<f32>("z.raw"), line(&line(&frames)));

    let swept = piped("cat x.raw", "--input line.x=- --sweep n=256,512").ending(0).json();
    assert_eq!(swept["sweep"][1]["verified"], true);
    piped("head -c 1030 x.raw", "--input line.x=-").ending(2).saying("/dev/stdin: it has 1030 bytes");
    piped("true", "--input line.x=-").ending(2).saying("it has 0 bytes");
    assert_eq!(folder.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn raw_frames_that_may_be_packed_give_a_warning() {
    let folder = folder();
    folder.edit("model.toml", "\"x\", type = \"f32\"", "\"x\", type = \"f32x3\"");
    folder.edit("line.cl", "const float *x", "const float3 *x");
    folder.edit("line.cl", "* x[get_global_id(0)]", "* x[get_global_id(0)].z");
    // These are four packed frames, or three padded ones.
    folder.write_numbers("x.raw", &(0..12).flat_map(frame).collect::<Vec<_>>());
    folder.run(&format!("{RUN} --input line.x=x.raw")).ending(0).saying("x.raw is read as 3 padded frames");
}
