//! The crates depend on each other as `docs/architecture.md` says.

use std::process::Command;

use crate::support::repository;

/// The names of the packages that building `package` compiles, itself first.
fn dependencies(package: &str, flags: &[&str]) -> Vec<String> {
    let mut tree = Command::new(env!("CARGO"));
    tree.args(["tree", "--frozen", "--edges", "normal", "--prefix", "none", "--package", package]).args(flags);
    let output = tree.current_dir(repository()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = String::from_utf8(output.stdout).unwrap();
    lines.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn a_crate_imports_only_those_below_it_in_the_table() {
    let page = std::fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let first_cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    let is_a_crate = |name: &&str| name.starts_with("cutset") && !name.contains('/');
    let table: Vec<_> = first_cells.map(|(name, _)| name).filter(is_a_crate).collect();
    assert_eq!(table.len(), std::fs::read_dir(repository().join("crates")).unwrap().count());

    for (row, name) in table.iter().enumerate() {
        for imported in dependencies(name, &[]) {
            assert!(!table[..row].contains(&imported.as_str()), "{name} imports {imported}");
        }
    }
}

#[test]
fn running_a_plan_needs_no_solver_no_store_and_no_command_line() {
    let whole = dependencies("cutset", &[]);
    let pipeline_only = dependencies("cutset", &["--no-default-features"]);
    for heavy in ["highs-sys", "libsqlite3-sys", "clap"].map(String::from) {
        assert!(whole.contains(&heavy) && !pipeline_only.contains(&heavy), "{heavy}");
    }
}
