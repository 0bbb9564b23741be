//! Launches that repeat.

use serde_json::json;

use super::{Captured, program};

const STREAM: &str = r#"
    cl_mem in = empty(), table = filled(9), a = empty(), sum = filled(0);
    for (int frame = 0; frame < 10; frame++) {
        put(in, numbers(frame + 1));
        cl_kernel first = kernel("mix_in", in, a);
        SET(first, 2, cl_mem, table);
        SET(first, 3, float, frame * 0.1f);
        over(first, N);
        run("add_to", a, sum);
        show(sum);
    }"#;
const MIX_IN: &str = "__kernel void mix_in(__global int *x, __global int *y, __global int *table, float by) { y[I] = x[I] * by + table[I]; }";

fn counts(captured: &Captured) -> [u64; 4] {
    ["launches", "tasks", "frames", "input_sets"].map(|key| captured.summary[key].as_u64().unwrap())
}

#[test]
fn a_stream_becomes_one_frame_with_input_sets_a_constant_and_a_state() {
    let captured = Captured::of(MIX_IN, STREAM).whole();
    assert_eq!(counts(&captured), [20, 2, 10, 4]);
    assert_eq!(captured.setting("mix_in.x", "file").unwrap().matches(".raw").count(), 4);
    assert_eq!(captured.setting("mix_in.table", "constant").unwrap(), "true");
    assert_eq!(captured.setting("add_to.y", "previous").unwrap(), "\"add_to.y.out\"");
    assert_eq!(captured.argument("mix_in", "by")["value"].as_str(), Some("[0.0, 0.1, 0.2, 0.3][frame % 4]"));

    // The state goes on as the program's does.
    captured.folder.json("run m/model.toml --platform cpu.toml --budget 1 --frames 4 --output add_to.y.out=sums.raw");
    let sums = captured.folder.read_numbers::<i32>("sums.raw");
    assert_eq!(sums[3 * 256..], captured.folder.read_numbers::<i32>("m/data/add_to.y.out.3.raw"));
}

#[test]
fn flags_narrow_a_capture_and_a_start_within_a_frame_is_moved_to_the_next() {
    let narrowed = |flags| Captured::with(program(MIX_IN, STREAM), "", flags).whole();
    let skipped = narrowed("--skip 3 --launches 7");
    assert_eq!(counts(&skipped), [20, 2, 3, 3]);
    assert_eq!(skipped.edges(), ["mix_in>add_to"]);
    assert_eq!(skipped.argument("mix_in", "by")["value"].as_str(), Some("[0.2, 0.3, 0.4][frame % 3]"));
    assert_eq!(counts(&narrowed("--kernel add_to")), [20, 1, 10, 4]);

    let folder = skipped.folder;
    folder
        .run("capture --into n --kernel nothing -- ./app")
        .ending(1)
        .saying("none of the program's 20 launches is of `nothing`");
    folder.run("capture --into n --skip 20 -- ./app").ending(1).saying("leaves none of the 20 launches");
    folder.run("capture --into n --max-data 1KiB -- ./app").ending(1).saying("`add_to` has more data than --max-data");
    assert!(!folder.path("n").exists());
}

#[test]
fn ten_thousand_steps_are_one_task_and_what_runs_once_gets_a_model_of_its_own() {
    let body = r#"
        cl_mem both[] = {empty(), empty()};
        run("twice", filled(1), both[0]);
        for (int step = 0; step < 10000; step++) run("plus", both[step % 2], both[1 - step % 2]);
        run("add_to", both[1], both[0]);
        show(both[0]);"#;
    let captured = Captured::of("", body).whole();
    assert_eq!(counts(&captured), [10002, 1, 10000, 4]);
    assert_eq!(captured.setting("plus.x", "previous").unwrap(), "\"plus.y\"");
    assert_eq!(captured.summary["other_model"], json!({ "model": "m/once.toml", "tasks": 2 }));
    assert_eq!(captured.summary["kernels_captured"], 3);
    assert_eq!(captured.folder.json("run m/once.toml --platform cpu.toml --budget 1 --frames 2")["verified"], true);
}

#[test]
fn one_kernel_that_runs_three_times_in_a_frame_is_three_tasks() {
    for frames in [1, 7] {
        let body = format!(
            r#"cl_mem a = empty(), b = empty();
               for (int frame = 0; frame < {frames}; frame++) {{
                   put(a, numbers(frame));
                   run("twice", a, b);
                   run("twice", b, a);
                   run("twice", a, b);
                   show(b);
               }}"#
        );
        let captured = Captured::of("", &body).whole();
        assert_eq!(captured.summary["frames"], frames);
        assert_eq!(captured.edges(), ["twice_1>twice_2", "twice_2>twice_3"]);
    }
}

#[test]
fn launches_whose_sizes_never_repeat_are_sampled() {
    let body = r#"
        cl_mem a = filled(1), b = filled(2);
        for (int step = 0; step < 200; step++) over(kernel("add_to", a, b), N - step);
        run("twice", b, a);
        show(a);"#;
    let captured = Captured::of("", body).whole();
    assert_eq!(counts(&captured), [201, 5, 1, 1]);
    assert_eq!(captured.summary["sample"], true);
    assert_eq!(captured.cuts(), [""; 0]);
}

#[test]
fn a_result_from_two_frames_before_is_an_input_and_a_warning_says_so() {
    let body = r#"
        cl_mem all[] = {filled(1), filled(2), filled(3)};
        for (int step = 0; step < 20; step++) run("plus", all[step % 3], all[(step + 2) % 3]);
        show(all[0]);"#;
    let warnings = Captured::of("", body).whole().summary["warnings"].to_string();
    assert!(warnings.contains("`plus.x` holds a result that is not always the last frame's"), "{warnings}");
}
