//! Tasks that an embedding program supplies as closures.

use cutset::{Error, Pipeline, Task};

use crate::support::Folder;

const KERNEL: &str = "__kernel void raise(__global const uchar *x, __global uchar *y) { y[get_global_id(0)] = x[get_global_id(0)] + 1; }";
const MODEL: &str = "
[kernels.raise]
source = 'k.cl'
global = [4]
args = [{ name = 'x', type = 'u8', shape = [4], access = 'read' }, { name = 'y', type = 'u8', shape = [4], access = 'write' }]
[tasks]
parse = { time = { cpu = '1 ms' }, reads = 'packet', writes = 'parsed' }
first = { kernel = 'raise', bind = { x = 'parsed', y = 'between' } }
second = { kernel = 'raise', bind = { x = 'between', y = 'result' } }
[buffers]
packet.bytes = 1";

fn load(folder: &Folder, tasks: Vec<Task>) -> Result<Pipeline, Error> {
    Pipeline::load_with(folder.path("model.toml"), folder.path("plan.json"), tasks)
}

fn planned() -> Folder {
    let folder = Folder::with(&[("k.cl", KERNEL), ("model.toml", MODEL)]);
    folder.json("export model.toml --platform cpu.toml --plan plan.json");
    folder
}

fn one_frame(pipeline: &mut Pipeline, packet: u8) -> Result<Vec<u8>, Error> {
    let mut result = Vec::new();
    pipeline.push(|_, bytes| bytes.fill(packet))?;
    pipeline.take(|_, bytes| result.extend(bytes))?;
    Ok(result)
}

#[test]
fn closures_stand_for_a_task_without_a_kernel_and_for_one_with_a_kernel() {
    let folder = planned();
    let mut total = 0;
    let parse = Task::new("parse", move |frame, inputs, outputs| {
        total += inputs[0][0];
        outputs[0].copy_from_slice(&[inputs[0][0], total, frame as u8, 0]);
        Ok(())
    });
    let second = Task::new("second", |_, inputs, outputs| {
        outputs[0].copy_from_slice(inputs[0]);
        outputs[0].reverse();
        Ok(())
    });
    let mut pipeline = load(&folder, vec![parse, second]).unwrap();
    assert_eq!(one_frame(&mut pipeline, 10).unwrap(), [1, 1, 11, 11]);
    assert_eq!(one_frame(&mut pipeline, 20).unwrap(), [1, 2, 31, 21]);
    assert!(folder.read("plan.json").contains("\"version\": 2"));
}

#[test]
fn a_missing_closure_and_a_failing_one_are_named() {
    let folder = planned();
    assert!(matches!(load(&folder, Vec::new()), Err(Error::Input(cause)) if cause.contains("`parse` has no kernel")));
    let stray = load(&folder, vec![Task::new("prase", |_, _, _| Ok(()))]);
    assert!(matches!(stray, Err(Error::Input(cause)) if cause.contains("no task `prase`")));

    for (packet, words) in [(1, "a bad packet"), (2, "its closure panicked")] {
        let parse = Task::new("parse", |_, inputs, _| match inputs[0][0] {
            0 => Ok(()),
            1 => Err("a bad packet".to_owned()),
            _ => panic!("on purpose"),
        });
        let mut pipeline = load(&folder, vec![parse]).unwrap();
        assert_eq!(one_frame(&mut pipeline, 0).unwrap(), [2; 4]);
        assert_eq!(
            one_frame(&mut pipeline, packet),
            Err(Error::Failed(format!("task `parse` failed in frame 1: {words}")))
        );
    }
}
