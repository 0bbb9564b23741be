//! Random task graphs in random stages: the runtime gives the frames of a plain interpreter, and the cost graph never
//! charges more memory than the runtime takes.

mod graph;

use std::collections::BTreeMap;

use cutset_mapper::{Mode, Placement};
use cutset_model::device::Api;
use cutset_model::device::Device;
use cutset_model::model::{Model, TaskId};
use cutset_model::platform::Platform;
use cutset_plan::cost_graph::{CostBuffer, CostDevice, CostGraph, CostTask};
use cutset_plan::ids::{DeviceId, PerTask, filled};
use cutset_plan::launch::Launch;
use cutset_plan::plan::{Flow, PlanStage, PlannedTask, Sizes};
use cutset_plan::{MemoryAccount, PlacedStage, PrivateMemory};
use cutset_runtime::{Job, PipelineOptions, RunningPipeline};
use graph::{Buffer, Graph, Task, Values};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

use crate::support::Folder;

const FLOWS: [Flow; 4] = [Flow::Pipelined, Flow::Overlapped, Flow::Sequential, Flow::Scheduled];
const GRAPHS_TO_RUN: u64 = 160;
/// More than the deepest ring holds.
const FRAMES: usize = 40;

const PLATFORMS: [&str; 3] = [
    "devices.cpu0.type = 'cpu'",
    "[devices]\ncpu0 = { type = 'cpu', share = 0.5 }\ncpu1 = { type = 'cpu', share = 0.5 }",
    "[devices]\ncpu0 = { type = 'cpu', share = 0.5, context = 'one' }\ncpu1 = { type = 'cpu', share = 0.5, context = 'one' }",
];

/// A device and its tasks.
type Stages = Vec<(usize, Vec<usize>)>;

#[test]
fn every_frame_is_that_of_a_plain_interpreter() {
    let folder = Folder::with(&[("k.cl", graph::SOURCE)]);
    let platforms = platforms(&folder);
    for seed in 0..GRAPHS_TO_RUN {
        let random = &mut Random::seed_from_u64(seed);
        let graph = Graph::random(random);
        let model = load(&folder, &graph);
        let devices = &platforms[[0, 1, 1, 2, 1][seed as usize % 5]];
        let flow = FLOWS[seed as usize % 4];
        let stages = random_stages(&model, devices.len(), random);
        let job = Job::new(&model, devices, &planned(&model, devices, &stages), flow).unwrap();
        compare(&graph, &model, job, &format!("seed {seed}, {flow:?}, {stages:?}"));
    }
}

#[test]
fn lanes_and_replicas_change_no_frame_and_keep_states_in_order() {
    let folder = Folder::with(&[("k.cl", graph::SOURCE)]);
    let platforms = platforms(&folder);
    let mut widths = BTreeMap::<u64, usize>::new();
    for seed in 0..GRAPHS_TO_RUN {
        let random = &mut Random::seed_from_u64(seed);
        let graph = Graph::random(random);
        let model = load(&folder, &graph);
        let mut devices = platforms[[0, 1, 2, 2, 1][seed as usize % 5]].clone();
        for device in &mut devices {
            device.lanes = Some(random.random_range(1..=3));
        }
        let flow = FLOWS[seed as usize % 2];
        let stages = random_stages(&model, devices.len(), random);
        let mut plan = planned(&model, &devices, &stages);
        for stage in plan.iter_mut().filter(|_| random.random_bool(0.6)) {
            let others = devices.iter().filter(|device| device.name != stage.device);
            stage.replicas = others.map(|device| PlanStage { device: device.name.clone(), ..stage.clone() }).collect();
        }
        let job = Job::new(&model, &devices, &plan, flow).unwrap();
        *widths.entry(job.width()).or_default() += 1;
        compare(&graph, &model, job, &format!("seed {seed}, {flow:?}, {stages:?}"));
    }
    assert!((2..=5).all(|width| widths[&width] >= 10), "{widths:?}");
}

fn platforms(folder: &Folder) -> [Vec<Device>; 3] {
    let hardware = cutset_device::system_driver().discover(Api::OpenCl).unwrap();
    PLATFORMS.map(|text| {
        folder.write("platform.toml", text);
        Platform::load(&folder.path("platform.toml")).unwrap().resolve(&hardware, &[], Api::OpenCl).unwrap()
    })
}

fn compare(graph: &Graph, model: &Model, job: Job, case: &str) {
    let expected = graph.interpret(FRAMES);
    let is_output = |at: &usize| graph.buffers[*at] == Buffer::Written { is_output: true };
    for (frame, found) in stream(job, model).into_iter().enumerate() {
        let outputs = (0..graph.buffers.len()).filter(is_output).map(|at| (at, expected[frame][at]));
        assert_eq!(found, outputs.collect(), "{case}, frame {frame}{}", graph.to_toml());
    }
}

#[test]
fn the_graphs_have_every_awkward_case() {
    let mut seen = BTreeMap::<&str, usize>::new();
    for seed in 0..GRAPHS_TO_RUN {
        let graph = Graph::random(&mut Random::seed_from_u64(seed));
        let states_of =
            |at: usize| graph.buffers.iter().filter(|buffer| **buffer == Buffer::State { follows: at }).count();
        let updates = |at: usize| graph.tasks.iter().any(|task| matches!(task, Task::Bump { from, .. } if *from == at));
        for (at, buffer) in graph.buffers.iter().enumerate() {
            let is_state = matches!(buffer, Buffer::State { .. });
            let is_partial = graph.tasks.iter().any(|task| matches!(task, Task::Split { z, .. } if *z == at));
            let is_updated = graph.tasks.iter().any(|task| matches!(task, Task::Bump { to, .. } if *to == at));
            for (case, holds) in [
                ("several states of one buffer", states_of(at) > 1),
                ("a state of an output", states_of(at) > 0 && *buffer == Buffer::Written { is_output: true }),
                ("a state of an update in place", states_of(at) > 0 && is_updated),
                ("a state of a buffer that is written in part", states_of(at) > 0 && is_partial),
                ("a state with several readers", is_state && graph.readers(at) > 1),
                ("an update of a state", is_state && updates(at)),
                ("an update of a constant", *buffer == Buffer::Constant && updates(at)),
                ("an update of an input", *buffer == Buffer::Input && updates(at)),
                ("an update of a buffer that is written in part", is_partial && updates(at) && graph.readers(at) == 1),
            ] {
                *seen.entry(case).or_default() += usize::from(holds);
            }
        }
    }
    assert!(seen.values().all(|count| *count >= 3), "{seen:#?}");
}

#[test]
fn the_cost_graphs_memory_is_a_lower_bound_and_exact_for_simple_pipelines() {
    let folder = Folder::with(&[("k.cl", graph::SOURCE)]);
    let mut below = 0;
    let mut exact_on_several = 0;
    for seed in 0..600 {
        let random = &mut Random::seed_from_u64(seed);
        let model = load(&folder, &Graph::random(random));
        let mut devices = ["cpu0", "cpu1", "cpu2"].map(Device::imaginary);
        let shares_a_context = seed % 3 == 0;
        if shares_a_context {
            devices[1].context = devices[0].context.clone();
        }
        for flow in FLOWS {
            let account = memory_account(&model, &devices, flow);
            let mut costs = free_graph(&model, &devices);
            account.write_lower_bound(&mut costs);
            for _ in 0..8 {
                let stages = random_stages(&model, random.random_range(1..=devices.len()), random);
                let exact = account.footprint(&placed(&stages));
                let placement = Placement::unscheduled(devices_of(&stages));
                let score = cutset_mapper::evaluate(&costs, Mode::Latency, &placement).unwrap();
                let charged = score.memory;

                let case = format!("seed {seed}, {flow:?}, {stages:?}: {charged:?} against {exact:?}");
                assert!(charged.iter().zip(&exact).all(|(charged, exact)| charged <= exact), "{case}");
                let is_simple = stages.len() == score.devices_used && !shares_a_context && flow != Flow::Overlapped;
                assert!(charged == exact || !(stages.len() == 1 || is_simple), "{case}");
                below += usize::from(charged != exact);
                exact_on_several += usize::from(is_simple && stages.len() > 1);
            }
        }
    }
    assert!(below > 500 && exact_on_several > 500, "the placements are varied: {below}, {exact_on_several}");
}

fn load(folder: &Folder, graph: &Graph) -> Model {
    folder.write("model.toml", graph.to_toml());
    Model::load(&folder.path("model.toml"), &[]).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

/// Any devices that keep each state's tasks together, in any order that a plan may have.
fn random_stages(model: &Model, devices: usize, random: &mut Random) -> Stages {
    let mut on: Vec<_> = model.tasks.iter().map(|_| random.random_range(0..devices)).collect();
    let pairs = || model.together.iter().flat_map(|group| group.windows(2));
    while let Some(pair) = pairs().find(|pair| on[pair[0].0] != on[pair[1].0]) {
        let lower = on[pair[0].0].min(on[pair[1].0]);
        on[pair[0].0] = lower;
        on[pair[1].0] = lower;
    }

    let chance_to_split = *[0.0, 0.3, 1.0].choose(random).unwrap();
    let mut stages = Stages::new();
    let mut is_placed = vec![false; on.len()];
    loop {
        let is_ready = |task: &usize| {
            let mut writers = model.tasks[*task].ports.iter().filter_map(|port| model[port.from?].writer);
            !is_placed[*task] && writers.all(|writer| is_placed[writer.0])
        };
        let ready: Vec<_> = (0..on.len()).filter(is_ready).collect();
        let Some(&task) = ready.choose(random) else { return stages };
        is_placed[task] = true;
        match stages.last_mut() {
            Some((device, tasks)) if *device == on[task] && !random.random_bool(chance_to_split) => tasks.push(task),
            _ => stages.push((on[task], vec![task])),
        }
    }
}

fn placed(stages: &Stages) -> Vec<PlacedStage> {
    let stage = |(device, tasks): &(usize, Vec<usize>)| {
        PlacedStage::on(DeviceId(*device), tasks.iter().copied().map(TaskId).collect())
    };
    stages.iter().map(stage).collect()
}

fn devices_of(stages: &Stages) -> PerTask<DeviceId> {
    let pairs = stages.iter().flat_map(|(device, tasks)| tasks.iter().map(|task| (*task, DeviceId(*device))));
    BTreeMap::from_iter(pairs).into_values().collect()
}

fn launch(model: &Model, task: TaskId, device: &Device) -> Launch {
    Launch::new(model, &model[task], model[task].kernel.as_ref().unwrap(), &[], device).unwrap()
}

fn planned(model: &Model, devices: &[Device], stages: &Stages) -> Vec<PlanStage> {
    let stage = |(device, tasks): &(usize, Vec<usize>)| {
        let task = |task: &usize| PlannedTask {
            task: model.tasks[*task].name.clone(),
            launches: Sizes::of(&launch(model, TaskId(*task), &devices[*device])),
            ..PlannedTask::default()
        };
        let tasks = tasks.iter().map(task).collect();
        PlanStage { device: devices[*device].name.clone(), tasks, ..PlanStage::default() }
    };
    stages.iter().map(stage).collect()
}

/// The outputs of each frame, by their numbers in the graph. It keeps the pipeline as full as it can be.
fn stream(job: Job, model: &Model) -> Vec<BTreeMap<usize, Values>> {
    let number = |buffer: &cutset_model::model::Buffer| buffer.name[1..].parse::<usize>().unwrap();
    let inputs: Vec<_> = model.buffers.iter().filter(|buffer| buffer.is_streamed()).map(number).collect();
    let outputs: Vec<_> = model.buffers.iter().filter(|buffer| buffer.is_output).map(number).collect();
    let pipeline = RunningPipeline::start(job, PipelineOptions::default()).unwrap();
    let mut frames = vec![BTreeMap::new(); FRAMES];
    let mut pushed = 0;
    for (taken, frame) in frames.iter_mut().enumerate() {
        while pushed < FRAMES.min(taken + pipeline.capacity()) {
            let fill = |input: usize, bytes: &mut [u8]| {
                bytes.copy_from_slice(bytemuck::cast_slice(&graph::input(inputs[input], pushed)));
                Ok(())
            };
            pipeline.push(fill).unwrap();
            pushed += 1;
        }
        let read = |output: usize, bytes: &[u8]| {
            frame.insert(outputs[output], bytemuck::pod_read_unaligned(bytes));
            Ok(())
        };
        pipeline.take(read).unwrap();
    }
    frames
}

fn memory_account(model: &Model, devices: &[Device], flow: Flow) -> MemoryAccount {
    let private = |task: TaskId, device| PrivateMemory::of(&launch(model, task, device), model[task].ports.len());
    let private = model.task_ids().map(|task| devices.iter().map(|device| private(task, device)).collect()).collect();
    MemoryAccount::new(model, devices, flow, private)
}

/// The model's graph, in which nothing costs anything.
fn free_graph(model: &Model, devices: &[Device]) -> CostGraph {
    let task = |_| CostTask { time: filled(Some(0), devices.len()), ..CostTask::default() };
    let buffer = |buffer: &cutset_model::model::Buffer| CostBuffer {
        producer: buffer.writer,
        consumers: buffer.readers.clone(),
        h2d: filled(0, devices.len()),
        d2h: filled(0, devices.len()),
        ..CostBuffer::default()
    };
    let tasks = model.task_ids().map(task).collect();
    let buffers = model.buffers.iter().map(buffer).collect();
    CostGraph::new("", "", filled(CostDevice::default(), devices.len()), tasks, buffers)
}
