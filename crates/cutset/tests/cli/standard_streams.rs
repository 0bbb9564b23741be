//! `-` as a path, and `--json` wherever it stands.

use crate::support::Folder;

fn folder() -> Folder {
    Folder::line("parameters.WG = [4, 16]")
}

#[test]
fn a_dash_never_names_a_file_to_write() {
    let folder = folder();
    let commands = [
        "prune model.toml --space-lp -",
        "map model.toml --mapping-lp -",
        "tune model.toml --store -",
        "report model.toml --report -",
        "run model.toml --timeline -",
        "run model.toml --output line.y=-",
        "merge --store - part.db",
        "init matmul -",
    ];
    for command in commands {
        folder.run(command).ending(2).saying("only `export` writes a file to standard output");
        assert!(!folder.path("-").exists(), "{command}");
    }
}

#[test]
fn a_dash_to_read_is_standard_input() {
    let folder = folder();
    let feasible = |script: &str| folder.shell(script).ending(0).json()["spaces"][0]["feasible"].clone();
    assert_eq!(feasible("cat model.toml | cutset prune - --platform none --json"), "2");
    assert_eq!(feasible("cat cpu.toml | cutset prune model.toml --platform - --json"), "2");

    let export = "cutset export model.toml --platform cpu.toml --rehearsals 0";
    let mapped = folder.shell(&format!("{export} --costs - | cutset map - --json")).ending(0).json();
    assert_eq!(mapped["placement"]["line"], "cpu");
    let script = format!("{export} --plan - | cutset run model.toml --plan - --frames 2 --json");
    assert_eq!(folder.shell(&script).ending(0).json()["verified"], true);

    folder.shell("cutset submit - --shards 2 --print <model.toml").ending(2).saying("standard input");
}

#[test]
fn json_before_the_command_is_one_object_too() {
    let folder = folder();
    for command in ["prune model.toml --list", "devices --toml", "export model.toml --csv -", "prune --no-such-flag"] {
        assert!(folder.run(&format!("--json {command}")).ending(2).json()["error"].is_string(), "{command}");
    }
}
