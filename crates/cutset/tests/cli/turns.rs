//! Two runs on one device take turns.

use std::io::{BufRead, BufReader};
use std::process::Child;

use crate::support::{Folder, LINE_KERNEL, LINE_MODEL, Ran, assert_all_correct, wait_until};

/// A run that holds the CPU until it is killed.
fn occupy(folder: &Folder) -> Child {
    folder.write("other.toml", format!("{LINE_MODEL}parameters.WG = [16]").replace("line.cl", "other.cl"));
    folder.write("other.cl", LINE_KERNEL);
    folder.json("export other.toml --platform cpu.toml --store other.db --rehearsals 0 --plan other.json");
    folder.write("driver.log", "");
    let child = folder.command("run other.toml --plan other.json --frames 1000000000").spawn().unwrap();
    wait_until("the other run launches", || folder.read("driver.log").contains("launch"));
    child
}

#[test]
fn a_second_run_says_that_it_waits_and_its_deadlines_wait_too() {
    let folder = Folder::line("parameters.WG = [16, 32]").with_test_driver();
    for command in ["tune model.toml --platform cpu.toml", "run other.toml --plan other.json --frames 3"] {
        let mut first = occupy(&folder);
        let mut second = folder.command(&format!("{command} --timeout 0.5 --json")).spawn().unwrap();
        let mut warnings = BufReader::new(second.stderr.take().unwrap()).lines();
        assert_eq!(
            warnings.next().unwrap().unwrap(),
            "warning: waiting for another cutset run, to take turns on `cpu`"
        );
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert_eq!(second.try_wait().unwrap(), None);

        first.kill().unwrap();
        first.wait().unwrap();
        Ran::from(second.wait_with_output().unwrap()).ending(0);
    }
    assert_all_correct(&folder.tune(""), "first_to_run");
}

#[test]
fn a_lock_that_cannot_be_had_is_a_warning() {
    let folder = Folder::line("parameters.WG = [16]");
    std::fs::remove_dir(folder.path("locks")).unwrap();
    let ran = folder.run("run model.toml --platform cpu.toml --frames 2").ending(0);
    assert_eq!(ran.err.matches("cannot lock").count(), 1, "{}", ran.err);
}
