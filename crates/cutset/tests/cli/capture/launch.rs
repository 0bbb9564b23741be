//! A plan's work-group sizes in the unchanged program.

use serde_json::{Value, json};

use super::{Captured, program};
use crate::support::Folder;

/// The program's groups of one work-item are far slower than any others.
const BODY: &str = r#"
    size_t items = count > 1 ? atoi(words[1]) : 1 << 18;
    cl_mem a = filled(1), b = clCreateBuffer(context, 0, 4 << 18, NULL, NULL);
    for (int frame = 0; frame < 3; frame++) {
        CHECK(clEnqueueNDRangeKernel(queue, kernel("spread", a, b), 1, NULL, &items, &(size_t){1}, PLAIN));
        run("twice", b, a);
    }
    show(a);"#;
const KERNEL: &str =
    "#include \"by.h\"\n__kernel void spread(__global int *x, __global int *y) { y[I] = x[I % 256] * BY + ADD; }";
const OPTIONS: &str = "OPTIONS='-I. -DADD=2 -DUNUSED=1'";

/// A capture of `spread`, tuned between two sizes.
fn planned() -> Folder {
    let folder = program(KERNEL, BODY);
    folder.write("by.h", "#define BY 3");
    let folder = Captured::with(folder, OPTIONS, "--kernel spread").folder;
    folder.edit("m/model.toml", "WG_X = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]", "WG_X = [1, 256]");
    folder.json("export m/model.toml --platform cpu.toml --rehearsals 0 --plan plan.json");
    folder
}

fn counts(folder: &Folder, variables: &str, arguments: &str) -> Value {
    let plain = folder.shell(&format!("{variables} ./app {arguments}")).ending(0);
    let ran =
        folder.shell(&format!("{variables} cutset launch --plan plan.json --json -- ./app {arguments}")).ending(0);
    assert!(ran.err.starts_with(&plain.out), "{}", ran.err);
    ran.json()
}

#[test]
fn only_the_verified_launches_are_changed() {
    let folder = planned();
    let none = json!({ "changed": 0, "passed_through": 6 });
    assert_eq!(counts(&folder, OPTIONS, ""), json!({ "changed": 3, "passed_through": 3 }));
    assert_eq!(counts(&folder, OPTIONS, "4096"), none);
    for other in ["-DADD=3 -DUNUSED=1", "-DADD=2 -DUNUSED=2", "-DADD=2 -DMORE", "-DADD=2 -cl-mad-enable"] {
        assert_eq!(counts(&folder, &format!("OPTIONS='-I. {other}'"), ""), none, "{other}");
    }
    assert_eq!(counts(&folder, &format!("POCL_MAX_PTHREAD_COUNT=37 {OPTIONS}"), ""), none);
    folder.write("by.h", "#define BY 4");
    assert_eq!(counts(&folder, OPTIONS, ""), none);
    let ran = folder.shell(&format!("{OPTIONS} cutset launch --plan plan.json ./app")).ending(0);
    ran.saying("warning: no launch had the source, options, device and sizes")
        .saying("changed 0 launches, and passed 6 through");
}

#[test]
fn the_driver_gets_the_tuned_size_and_the_programs_own_if_it_refuses_that() {
    let folder = planned();
    let watcher = KERNEL.replace("+ ADD;", "+ ADD; if (I == 0) printf(\"group %d\\n\", (int)get_local_size(0));");
    folder.edit("k.cl", KERNEL, &watcher);
    folder.edit("m/sources/spread/spread.cl", KERNEL, &watcher);
    folder.json("export m/model.toml --platform cpu.toml --rehearsals 0 --plan plan.json");
    let launch = format!("{OPTIONS} cutset launch --plan plan.json ./app");
    assert_eq!(folder.shell(&launch).ending(0).out.matches("group 256\n").count(), 3);

    let mut plan: Value = serde_json::from_str(&folder.read("plan.json")).unwrap();
    plan["resizings"][0]["tuned_local"] = json!([1 << 18]);
    folder.write("plan.json", plan.to_string());
    assert_eq!(folder.shell(&launch).ending(0).saying("changed 0 launches").out.matches("group 1\n").count(), 3);
    plan["resizings"][0]["tuned_local"] = json!([1, 1]);
    folder.write("plan.json", plan.to_string());
    folder.shell(&launch).ending(2).saying("the sizes of `spread` do not have the same");
}
