//! The library's `Session`, with models from memory and the command as its workers.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use cutset::{
    Budget, Event, FailureKind, Format, ModelSource, Objective, Options, Pipeline, Platform, Session, Step, Workers,
};

use crate::support::{Folder, LINE_KERNEL, LINE_MODEL, repository};

/// The model's 256 numbers cannot be divided into groups of 48.
const PARAMETERS: &str = "parameters.WG = [4, 16, 48]";
const TWO_TASKS: &str = r#"{"devices": [{"name": "a"}, {"name": "b"}], "buffers": [],
    "tasks": [{"name": "s", "time": [3, 9]}, {"name": "t", "time": [4, 5]}]}"#;

fn line_model(parameters: &str, kernel: &str) -> ModelSource {
    ModelSource::text("nowhere/model.toml", format!("{LINE_MODEL}{parameters}")).with_source("line.cl", kernel)
}

fn session(model: ModelSource, platform: Platform) -> Session {
    let mut options = Options::default();
    options.platform = platform;
    options.map.rehearsals = 0;
    options.run.frames = Some(3);
    Session::new(model, options, Workers::program(env!("CARGO_BIN_EXE_cutset")))
}

fn on_the_cpu(model: ModelSource) -> Session {
    session(model, Platform::Text("devices.cpu.type = 'cpu'".into()))
}

fn measured(session: &Session) -> u64 {
    serde_json::to_value(session.tune().unwrap()).unwrap()["results"][0]["measured"].as_u64().unwrap()
}

#[test]
fn a_model_in_memory_goes_through_every_step_and_each_is_announced() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let session = on_the_cpu(line_model(PARAMETERS, LINE_KERNEL)).observed_by(move |event| {
        let entry = match event {
            Event::Started(step) => format!("{step:?}"),
            Event::Progress(progress) if progress.done == progress.total => progress.activity.to_owned(),
            Event::Pruned(_) | Event::Tuned(_) | Event::Mapped(_) | Event::Ran(_) => "result".to_owned(),
            _ => return,
        };
        let mut log = log.lock().unwrap();
        if log.last() != Some(&entry) && entry != "running" {
            log.push(entry);
        }
    });
    let found = session.explore(None).unwrap();

    assert_eq!(found.pruning.feasible("line", "cpu"), Some("2"));
    let best = found.tuning.fronts().next().unwrap().best().unwrap().to_string();
    assert!(best == "WG=4" || best == "WG=16", "{best}");
    let mapping = found.mapping.unwrap();
    assert!(mapping.is_optimal());
    assert_eq!(mapping.placement().collect::<Vec<_>>(), [("line", "cpu")]);
    assert!(found.run.unwrap().is_verified());
    let expected = ["Prune", "result", "Tune", "tuning line on cpu", "result", "Map", "result", "Run", "result"];
    assert_eq!(*heard.lock().unwrap(), expected);
}

#[test]
fn a_session_without_a_store_remembers_its_trials_and_another_does_not() {
    let first = on_the_cpu(line_model(PARAMETERS, LINE_KERNEL));
    assert_eq!([measured(&first), measured(&first)], [2, 0]);
    assert_eq!(measured(&on_the_cpu(line_model(PARAMETERS, LINE_KERNEL))), 2);
}

#[test]
fn data_in_memory_decide_which_configuration_is_right() {
    let kernel = LINE_KERNEL.replace("1.0f;", "WG;");
    let inputs: Vec<f32> = (0..256).map(|at| at as f32).collect();
    let outputs: Vec<f32> = inputs.iter().map(|x| 2.0 * x + 16.0).collect();
    let model = line_model(PARAMETERS, &kernel)
        .with_contents("line.x", vec![bytemuck::cast_slice(&inputs).to_vec()])
        .with_expected("line.y", vec![bytemuck::cast_slice(&outputs).to_vec()]);
    let tuning = on_the_cpu(model).tune().unwrap();
    let right: Vec<_> = tuning.fronts().flat_map(|front| front.points()).map(|point| point.to_string()).collect();
    assert_eq!(right, ["WG=16"]);
}

#[test]
fn a_stopped_session_keeps_its_trials_and_goes_on_later() {
    let flag = Arc::new(AtomicBool::new(false));
    let raised = flag.clone();
    let has_stopped = AtomicBool::new(false);
    let model = line_model("parameters = { WG = [4], UNUSED = 'range(12)' }", LINE_KERNEL);
    let mut session = on_the_cpu(model).stopped_by(flag.clone()).observed_by(move |event| {
        let has_a_trial = matches!(event, Event::Progress(progress) if progress.done > 0);
        if has_a_trial && !has_stopped.swap(true, Ordering::Relaxed) {
            raised.store(true, Ordering::Relaxed);
        }
    });
    session.options_mut().tune.jobs = Some(1);
    assert_eq!(session.tune().unwrap_err().kind(), FailureKind::Interrupted);
    flag.store(false, Ordering::Relaxed);
    assert!((1..12).contains(&measured(&session)));
}

#[test]
fn an_exported_plan_loads_as_a_pipeline() {
    let folder = Folder::line(PARAMETERS);
    let plan = folder.path("plan.json");
    let mut session = on_the_cpu(ModelSource::file(folder.path("model.toml")));
    let texts = session.export(&[(Format::Csv, None), (Format::Plan, Some(&plan))]).unwrap();
    assert_eq!(texts[0].lines().count(), 3);
    assert_eq!(texts[1], folder.read("plan.json"));
    assert!(session.run_plan(&plan).unwrap().is_verified());
    assert_eq!(Pipeline::load(folder.path("model.toml"), &plan).unwrap().outputs()[0].bytes(), 1024);

    session.options_mut().run.baselines = true;
    assert_eq!(session.run_plan(&plan).unwrap_err().kind(), FailureKind::BadInput);
}

#[test]
fn a_cost_graph_is_mapped_again_with_changed_options() {
    let mut session = session(ModelSource::text("costs.json", TWO_TASKS), Platform::Found);
    assert_eq!(session.map().unwrap().value(), 5);
    session.options_mut().map.objective = Objective::Latency;
    assert_eq!(session.map().unwrap().value(), 7);
    session.options_mut().map.pin = vec![("s".into(), "b".into())];
    assert_eq!(session.map().unwrap().value(), 13);
}

#[test]
fn mistakes_are_failures_that_name_their_cause_and_start_no_step() {
    let refusal = |parameters: &str, change: fn(&mut Options)| {
        let model = line_model(parameters, LINE_KERNEL);
        let mut session = session(model, Platform::Imaginary).observed_by(|event| {
            assert!(!matches!(event, Event::Started(step) if step != Step::Prune));
        });
        change(session.options_mut());
        let failure = session.tune().unwrap_err();
        (failure.kind(), failure.to_string())
    };
    let (kind, text) = refusal("parameters.WG = ['nn']\nconstraints = ['WH > 1']", |_| {});
    assert_eq!(kind, FailureKind::BadInput);
    assert!(text.contains("nowhere/model.toml:") && text.contains("`WH`"), "{text}");

    let (kind, text) = refusal(PARAMETERS, |options| options.tune.budget = Some(Budget::Count(0)));
    assert_eq!(kind, FailureKind::BadInput);
    assert!(text.contains("--budget"), "{text}");

    assert_eq!(refusal("parameters.WG = [48]", |_| {}).0, FailureKind::NoAnswer);
}

#[test]
fn workers_that_cannot_start_are_the_machines_failure() {
    let session = Session::new(line_model(PARAMETERS, LINE_KERNEL), Options::default(), Workers::program("/no/such"));
    assert_eq!(session.tune().unwrap_err().kind(), FailureKind::Machine);
}

/// `cargo test` builds the examples beside the command.
#[test]
fn the_example_is_its_own_worker_and_the_manual_shows_its_main() {
    let example = Path::new(env!("CARGO_BIN_EXE_cutset")).with_file_name("examples/tune");
    let output = Command::new(example).output().expect("the examples are built");
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.starts_with("twice on ") && printed.contains(": WG="), "{output:?}");

    let read = |path: &str| std::fs::read_to_string(repository().join(path)).unwrap();
    let source = read("crates/cutset/examples/tune.rs");
    assert!(read("docs/library.md").contains(&source[source.find("fn main").unwrap()..]));
}

#[test]
fn a_pipeline_alone_needs_no_solver_no_database_and_no_command_line() {
    let mut tree = Command::new(env!("CARGO"));
    tree.args("tree --offline --package cutset --no-default-features --edges normal --prefix none".split(' '));
    let tree = String::from_utf8(tree.current_dir(repository()).output().unwrap().stdout).unwrap();
    let has = |name: &str| tree.lines().any(|line| line.starts_with(&format!("{name} ")));
    assert!(has("cutset-runtime"), "{tree}");
    for heavy in ["highs-sys", "libsqlite3-sys", "clap"] {
        assert!(!has(heavy), "{heavy} is in:\n{tree}");
    }
}
