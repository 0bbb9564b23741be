//! The program behaves as without cutset, however it runs and ends.

use std::os::unix::process::ExitStatusExt;

use super::{Captured, program};
use crate::support::{Folder, wait_until};

const ONE_LAUNCH: &str = r#"cl_mem a = empty(); run("twice", filled(1), a); show(a);"#;

#[test]
fn its_streams_its_status_and_its_options_are_its_own() {
    let body = format!(
        r#"{ONE_LAUNCH}
           char options[99];
           clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL);
           printf("[%s] %c %s\n", options, getchar(), words[1]);
           return 7;"#
    );
    let folder = program("", &body);
    let plain = folder.shell("echo x | OPTIONS=-w ./app --json").ending(7);
    let captured = folder.shell("echo x | OPTIONS=-w cutset capture ./app --json").ending(7);
    assert_eq!(captured.out, plain.out);
    assert!(captured.err.ends_with("Next: cutset explore captured/model.toml\n"), "{}", captured.err);
}

#[test]
fn a_crash_in_a_kernel_leaves_a_model_of_what_ran() {
    let kernel = "__kernel void wild(__global int *x, __global int *y) { y[(1ul << 44) + I] = x[I]; }";
    let folder = program(kernel, &format!(r#"{ONE_LAUNCH} run("wild", a, empty()); clFinish(queue);"#));
    let ended = folder.command("capture --into m --json -- ./app").output().unwrap();
    assert_eq!(ended.status.signal(), Some(11));
    let summary: serde_json::Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!([&summary["tasks"], &summary["kernels_captured"]], [1, 1]);
    folder.run("check m/model.toml").ending(0);
}

#[test]
fn a_request_to_terminate_reaches_the_program_and_leaves_a_model() {
    let folder = program("", &format!(r#"{ONE_LAUNCH} fclose(fopen("ready", "w")); pause();"#));
    let child = folder.command("capture --into m -- ./app").spawn().unwrap();
    wait_until("the launch", || folder.path("ready").exists());
    folder.shell(&format!("kill {}", child.id())).ending(0);
    assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(15));
    assert!(folder.read("m/model.toml").contains(r#"name = "y", type = "i32", shape = [256], access = "write""#));
}

#[test]
fn the_launches_of_child_processes_and_of_threads_count() {
    let body = r#"
        void *work(void *seed) {
            cl_mem a = empty();
            run(seed ? "twice" : "plus", filled(atoi(words[1])), a);
            return get(a);
        }
        pthread_t threads[2];
        for (long at = 0; at < 2; at++) pthread_create(&threads[at], NULL, work, (void *)at);
        for (int at = 0; at < 2; at++) pthread_join(threads[at], NULL);"#;
    let folder = program("", body);
    let summary = folder.shell("cutset capture --into m --json -- sh -c './app 1 & ./app 2; wait'").ending(0).json();
    assert_eq!([&summary["launches"], &summary["kernels_captured"]], [4, 2]);
    assert_eq!(folder.json("run m/model.toml --platform cpu.toml --budget 1 --frames 2")["verified"], true);
}

#[test]
fn a_launch_may_wait_for_a_user_event_or_come_from_a_callback_in_a_queue_out_of_order() {
    let body = r#"
        static cl_mem a, b;
        static cl_event done;
        void then(cl_event event, cl_int state, void *data) {
            run("plus", a, b);
            clSetUserEventStatus(done, CL_COMPLETE);
        }
        queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        a = empty(), b = empty(), done = clCreateUserEvent(context, NULL);
        cl_event gate = clCreateUserEvent(context, NULL), first;
        CHECK(clEnqueueNDRangeKernel(queue, kernel("twice", filled(1), a), 1, NULL, &(size_t){N}, NULL, 1, &gate, &first));
        clSetEventCallback(first, CL_COMPLETE, then, NULL);
        clSetUserEventStatus(gate, CL_COMPLETE);
        clWaitForEvents(1, &done);
        clFinish(queue);
        show(b);"#;
    assert_eq!(Captured::of("", body).whole().edges(), ["twice>plus"]);
}

#[test]
fn without_a_launch_the_cause_is_named_and_no_folder_is_left_or_replaced() {
    let folder = program("", "");
    folder.run("capture --into m -- ./app").ending(1).saying("used OpenCL, but launched no kernel");
    folder.run("capture --into m -- echo hello").ending(1).saying("hello").saying("never used OpenCL");
    folder.run("capture --into m -- ./nothing").ending(2).saying("cannot run ./nothing");
    assert!(!folder.path("m").exists());

    folder.write("m/mine", "kept");
    folder.run("capture --into m -- touch ran").ending(2).saying("m already exists");
    folder.run("capture --into app -- touch ran").ending(2).saying("app already exists");
    assert!(!folder.path("ran").exists());
    assert_eq!(folder.read("m/mine"), "kept");
}

#[test]
fn a_loader_without_layers_is_named() {
    let folder = Folder::with(&[]);
    // A loader that never sees the variable behaves as one that does not know it.
    let blind =
        "#include <stdlib.h>\n__attribute__((constructor)) static void forget(void) { unsetenv(\"OPENCL_LAYERS\"); }";
    folder.write("blind.c", blind);
    let ran =
        folder.shell("cc -shared -fPIC blind.c -o blind.so; LD_PRELOAD=./blind.so cutset capture -- cutset devices");
    ran.ending(3).saying("loader does not load layers").saying("so run this with LD_LIBRARY_PATH=/");
}
