//! What a new user meets: `init`, the manual's examples, the schemas and the help.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Folder, items, repository};

/// Saves each block that follows a line ending in "`name`:", and runs each `$` line of the console blocks.
fn follow(page: &str) -> usize {
    let folder = Folder::with(&[]);
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let mut commands = 0;
    for [before, block] in text.split("```").collect::<Vec<_>>().as_chunks().0 {
        let (language, body) = block.split_once('\n').unwrap();
        if language == "console" {
            for command in body.lines().filter_map(|line| line.strip_prefix("$ ")) {
                folder.shell(command).ending(0);
                commands += 1;
            }
        } else if let Some((_, name)) = before.trim_end().strip_suffix("`:").and_then(|line| line.rsplit_once('`')) {
            folder.write(name, body);
        }
    }
    commands
}

#[test]
fn the_readmes_commands_work() {
    assert!(follow("README.md") >= 2);
}

#[test]
fn the_tutorials_commands_work() {
    assert!(follow("docs/tutorial.md") >= 8);
}

#[test]
fn init_writes_every_bundled_model_and_replaces_nothing() {
    let folder = Folder::with(&[]);
    let listed: BTreeSet<_> =
        items(&folder.json("init")["examples"]).iter().map(|name| name.as_str().unwrap().to_owned()).collect();
    let bundled = std::fs::read_dir(repository().join("models"))
        .unwrap()
        .map(|model| model.unwrap().file_name().into_string().unwrap());
    assert_eq!(listed, bundled.collect());
    for name in listed {
        folder.json(&format!("init {name} é/{name}"));
        assert_eq!(folder.run(&format!("check é/{name}/model.toml")).ending(0).err, "");
    }
    folder.write("é/gemm/gemm.cl", "mine");
    folder.run("init gemm é/gemm").ending(2).saying("gemm.cl already exists");
    assert_eq!(folder.read("é/gemm/gemm.cl"), "mine");
    folder.run("init stero").ending(2).saying("did you mean `stereo`");
}

#[test]
fn check_warns_where_the_model_and_the_signature_part() {
    let warns = |from: &str, to: &str, warning: &str| {
        let folder = Folder::line("parameters.WG = [8]");
        folder.edit("line.cl", from, to);
        folder.run("check model.toml").ending(0).saying(warning);
    };
    warns("*y)", "*y, int n)", "seems to take 3 arguments (x, y, n), and the model gives 2");
    warns("const float *x", "const uchar *x", "takes `x` as uchar, and the model gives f32");
    warns("*x, __global float *y", "*y, __global float *x", "takes `y` where the model gives `x`");
}

/// Asks Python's `jsonschema`, which shares nothing with cutset.
pub fn validate(schema: &Value, document: &Value) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("schema.json"), schema.to_string()).unwrap();
    std::fs::write(folder.path().join("document.json"), document.to_string()).unwrap();
    let validation = std::process::Command::new("jsonschema")
        .args(["--instance", "document.json", "schema.json"])
        .current_dir(&folder)
        .output()
        .expect("the tests need the command `jsonschema`");
    match validation.status.success() {
        true => Ok(()),
        false => Err(String::from_utf8_lossy(&validation.stderr).into_owned()),
    }
}

#[test]
fn the_schemas_accept_the_bundled_files_and_not_a_slip() {
    let folder = Folder::with(&[]);
    let [model, platform] = ["schema model", "schema platform"].map(|line| folder.json(line));
    let inside = |name: &str| std::fs::read_dir(repository().join(name)).unwrap().map(|entry| entry.unwrap().path());
    let models = inside("models").map(|path| (path.join("model.toml"), &model));
    let platforms = inside("configs").map(|path| (path, &platform));
    for (path, schema) in models.chain(platforms) {
        let text = std::fs::read_to_string(&path).unwrap();
        assert_eq!(validate(schema, &toml::from_str(&text).unwrap()), Ok(()), "{}", path.display());
        assert!(validate(schema, &toml::from_str(&format!("verison = 1\n{text}")).unwrap()).is_err());
    }
}

#[test]
fn the_schemas_and_the_manual_name_the_same_keys() {
    fn keys<'a>(schema: &'a Value, found: &mut BTreeSet<&'a str>) {
        found.extend(schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()));
        let children = schema
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .chain(schema.as_array().into_iter().flatten());
        for child in children {
            keys(child, found);
        }
    }
    let read_page = |page: &&str| std::fs::read_to_string(repository().join(format!("docs/{page}.md"))).unwrap();
    for (kind, pages) in [("model", &["model", "types", "native", "loops"][..]), ("platform", &["platform"])] {
        let schema = Folder::with(&[]).json(&format!("schema {kind}"));
        let mut found = BTreeSet::new();
        keys(&schema, &mut found);
        let manual: String = pages.iter().map(read_page).collect();
        assert_eq!(found.iter().find(|key| !manual.contains(**key)), None, "the manual lacks it");
        let first_cells =
            manual.lines().filter_map(|line| line.trim_start_matches("| |").strip_prefix("|")?.split('|').next());
        let mut listed = first_cells
            .flat_map(|cell| cell.split('`').skip(1).step_by(2))
            .filter(|key| key.chars().all(|c| c.is_alphanumeric() || c == '_'));
        assert_eq!(
            listed.find(|key| !found.contains(key) && !["none", "__local"].contains(key)),
            None,
            "the schema lacks it"
        );
    }
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let folder = Folder::with(&[]);
    let help = folder.run("--help").ending(0).out;
    let completions = folder.run("completions bash").ending(0).out;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.starts_with("  help"));
    let commands: Vec<_> =
        listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(|name| !name.is_empty()).collect();
    assert!(commands.len() > 10);
    for command in commands {
        folder.run(&format!("{command} --help")).ending(0).saying("\nExample");
        assert!(completions.contains(&format!("cutset,{command})")), "{command}");
    }
}

#[test]
fn a_pipe_gets_no_colour_and_may_close() {
    let folder = Folder::with(&[("bad.toml", "kernels = 3")]);
    let has_colour = |environment: &str| {
        folder.shell(&format!("{environment} cutset check bad.toml")).ending(2).err.contains('\u{1b}')
    };
    assert_eq!(["", "CLICOLOR_FORCE=1", "CLICOLOR_FORCE=1 NO_COLOR=1"].map(has_colour), [false, true, false]);
    assert_eq!(folder.shell("{ sleep 0.2; cutset completions zsh; echo $? >&2; } | true").err, "0\n");
}
