//! Runs a launch again, as a model describes it.
//!
//! That shows whether the model is true to the program. On other contents it also shows whether an output depends on
//! what was there before, which the program's own run cannot: a reused buffer would look like an edge or a state.

use std::io;
use std::path::Path;

use cutset_layer::trace::Device;
use cutset_model::data::{Check, Compare};
use cutset_model::diagnostic::SourceFile;
use cutset_model::draft::TypeTables;
use cutset_model::kernel::Access;
use cutset_model::model::{Model, TaskId};

use super::graph::{Binding, Graph, Task};
use super::role::{Role, Use};
use super::{document, kernel_table};
use crate::recording::Port;

const TASK: &str = "replayed";
/// A longer end that is not written is more likely data than padding.
const MIN_BYTES_PER_PADDING_BYTE: usize = 4;

/// The way to a device.
pub trait Replayer {
    /// Runs the baseline of the model's only task on a device like this one. `contents` and the result have an entry
    /// for each port, and the result's is empty for a port that is only read.
    fn run(
        &mut self,
        model: &Model,
        device: &Device,
        frame: usize,
        contents: &[&[u8]],
    ) -> Result<Vec<Vec<u8>>, ReplayError>;

    fn report_progress(&self, done: usize, total: usize);
}

pub enum ReplayError {
    Failed(String),
    /// It says nothing of the launch.
    NotTried(String),
}

pub enum Verdict {
    Reproduced,
    NotTried(String),
    /// Why the launch is left out, after the kernel's name.
    Refused(String),
}

pub struct Replay<'a> {
    model: Model,
    device: Device,
    replayer: &'a mut dyn Replayer,
    /// For each input set, the contents of each port.
    sets: Vec<Vec<Recorded>>,
    /// For each port of the model's task, the launch's. A model gives each argument that is only read its own.
    ports: Vec<usize>,
}

struct Recorded {
    before: Vec<u8>,
    after: Vec<u8>,
}

/// Makes an output's earlier contents from its right ones, for elements of so many bytes.
type Poison = fn(&mut [u8], usize);

const AS_IT_ENDS: Poison = |_, _| {};
const LOWEST_BIT: Poison = |bytes, size| change_each(bytes, size, |byte| byte ^ 1);
const INVERTED: Poison = |bytes, _| change_each(bytes, 1, |byte| !byte);
/// These three are for running minima and maxima.
const ZEROS: Poison = |bytes, _| bytes.fill(0);
const LARGEST: Poison = |bytes, _| bytes.fill(0x7f);
const SMALLEST: Poison = |bytes, _| bytes.fill(0x80);
/// A float that is only multiplied by 0, as in BLAS, shows with this alone.
const NOT_A_NUMBER: Poison = |bytes, _| bytes.fill(0xff);
/// The gentlest comes first, so that a kernel which follows these numbers as indices gets no wild ones.
const POISONS: [Poison; 6] = [LOWEST_BIT, INVERTED, ZEROS, LARGEST, SMALLEST, NOT_A_NUMBER];

fn change_each(bytes: &mut [u8], step: usize, change: fn(u8) -> u8) {
    for byte in bytes.iter_mut().step_by(step) {
        *byte = change(*byte);
    }
}

impl<'a> Replay<'a> {
    fn new(model: Model, role: &Role, replayer: &'a mut dyn Replayer) -> io::Result<Self> {
        let snapshot = role.snapshot();
        let port_of = |argument: &str| {
            let has_it = |port: &Port| port.arguments.iter().any(|at| snapshot.arguments[*at].name == argument);
            snapshot.ports.iter().position(has_it).expect("the model has the launch's arguments")
        };
        let ports = model[TaskId(0)].ports.iter().map(|port| port_of(&port.argument)).collect();
        Ok(Self { model, device: role.call().device.clone(), replayer, sets: read_sets(role)?, ports })
    }

    /// Corrects the role's uses of its ports.
    pub fn examine(role: &mut Role, folder: &Path, replayer: &'a mut dyn Replayer) -> io::Result<Verdict> {
        if role.uses.iter().all(|own| *own == Use::Read) {
            return Ok(Verdict::Refused("writes to no buffer or image".to_owned()));
        }
        let model = match model_of(role, folder) {
            Ok(model) => model,
            Err(why) => return Ok(Verdict::Refused(why)),
        };
        let mut replay = Self::new(model, role, replayer)?;
        let is_exact = match replay.reproduce(role) {
            Ok(is_exact) => is_exact,
            Err(ReplayError::NotTried(why)) => return Ok(Verdict::NotTried(why)),
            Err(ReplayError::Failed(why)) => return Ok(Verdict::Refused(why)),
        };
        for (port, own) in role.snapshot().ports.iter().enumerate() {
            if is_exact && own.is_written && own.arguments.len() == 1 {
                role.uses[port] = replay.use_of(port);
            }
        }
        Ok(Verdict::Reproduced)
    }

    /// Fails unless each set gives the program's results. It tells whether they are the same to the last bit.
    fn reproduce(&mut self, role: &mut Role) -> Result<bool, ReplayError> {
        let mut is_exact = true;
        for set in 0..self.sets.len() {
            let found = self.run(set, None).map_err(|error| match error {
                ReplayError::Failed(cause) => ReplayError::Failed(format!("fails when it runs by itself: {cause}")),
                other => other,
            })?;
            for port in self.differing_ports(set, &found) {
                is_exact = false;
                let compared =
                    |compare| self.check(port, compare, true).compare_widely(&self.sets[set][port].after, &found[port]);
                let Err(difference) = compared(Compare::Each) else { continue };
                if compared(Compare::Sorted).is_err() {
                    let name = role.snapshot().name_of(port);
                    return Err(ReplayError::Failed(format!(
                        "gives another `{name}` when it runs again: {difference}"
                    )));
                }
                role.unordered.push(port);
            }
        }
        Ok(is_exact)
    }

    /// Whether the role's results stay the same if one of its inputs has zeros from this byte on.
    pub fn ignores_end(
        role: &Role,
        port: usize,
        start: usize,
        folder: &Path,
        replayer: &'a mut dyn Replayer,
    ) -> io::Result<bool> {
        let Ok(model) = model_of(role, folder) else { return Ok(false) };
        let mut replay = Self::new(model, role, replayer)?;
        Ok((0..replay.sets.len()).all(|set| {
            let mut contents = replay.sets[set][port].before.clone();
            contents[start..].fill(0);
            replay.run(set, Some((port, &contents))).is_ok_and(|found| replay.differing_ports(set, &found).is_empty())
        }))
    }

    fn use_of(&mut self, port: usize) -> Use {
        let sets = self.sets.len();
        let is_overwritten = |replay: &mut Self| {
            POISONS.iter().all(|poison| replay.survives(port, 0, *poison))
                && (1..sets).all(|set| replay.survives(port, set, INVERTED))
        };
        if !self.survives(port, 0, AS_IT_ENDS) {
            Use::Updated
        } else if is_overwritten(self) {
            Use::Overwritten
        } else if self.leaves_only_zeros(port) && (0..sets).all(|set| self.survives(port, set, ZEROS)) {
            Use::OverZeros
        } else {
            self.start_of_padding(port).map_or(Use::Updated, Use::UpTo)
        }
    }

    /// Whether every result stays the same if the port is poisoned first.
    fn survives(&mut self, port: usize, set: usize, poison: Poison) -> bool {
        self.run_poisoned(port, set, poison).is_some_and(|found| self.differing_ports(set, &found).is_empty())
    }

    /// Whether the port's earlier contents show only where the program's result has zeros. A running maximum would give
    /// the same on zeros too, but not on every input.
    fn leaves_only_zeros(&mut self, port: usize) -> bool {
        [LOWEST_BIT, LARGEST, SMALLEST].into_iter().all(|poison| {
            let Some(found) = self.run_poisoned(port, 0, poison) else { return false };
            self.sets[0][port].after.iter().zip(&found[port]).all(|(right, found)| right == found || *right == 0)
        })
    }

    /// Where a short end of the port starts that is all that depends on its earlier contents.
    fn start_of_padding(&mut self, port: usize) -> Option<usize> {
        let sets = self.sets.len();
        let found = self.run_poisoned(port, 0, LOWEST_BIT)?;
        let right = &self.sets[0][port].after;
        let start = right.iter().zip(&found[port]).position(|(right, found)| right != found)?;
        let is_short = right.len() - start <= right.len() / MIN_BYTES_PER_PADDING_BYTE;
        let is_all_that_differs = |set: usize| {
            let Some(mut found) = self.run_poisoned(port, set, ZEROS) else { return false };
            let is_unwritten = found[port][start..].iter().all(|byte| *byte == 0);
            found[port][start..].copy_from_slice(&self.sets[set][port].after[start..]);
            is_unwritten && self.differing_ports(set, &found).is_empty()
        };
        (is_short && (0..sets).all(is_all_that_differs)).then_some(start)
    }

    fn run_poisoned(&mut self, port: usize, set: usize, poison: Poison) -> Option<Vec<Vec<u8>>> {
        let mut contents = self.sets[set][port].after.clone();
        poison(&mut contents, self.check(port, Compare::Each, false).layout.element.scalars()[0].bytes());
        self.run(set, Some((port, &contents))).ok()
    }

    fn run(&mut self, set: usize, replaced: Option<(usize, &[u8])>) -> Result<Vec<Vec<u8>>, ReplayError> {
        let mut contents: Vec<_> = self.sets[set].iter().map(|port| &port.before[..]).collect();
        if let Some((port, other)) = replaced {
            contents[port] = other;
        }
        let given: Vec<_> = self.ports.iter().map(|port| contents[*port]).collect();
        let mut found = vec![Vec::new(); contents.len()];
        for (port, result) in self.ports.iter().zip(self.replayer.run(&self.model, &self.device, set, &given)?) {
            found[*port] = result;
        }
        Ok(found)
    }

    /// Padding does not count.
    fn differing_ports(&self, set: usize, found: &[Vec<u8>]) -> Vec<usize> {
        let differs = |port: &usize| {
            let right = &self.sets[set][*port].after;
            *right != found[*port]
                && self.check(*port, Compare::Each, false).compare_widely(right, &found[*port]).is_err()
        };
        (0..found.len()).filter(|port| !found[*port].is_empty()).filter(differs).collect()
    }

    fn check(&self, port: usize, compare: Compare, is_tolerant: bool) -> Check {
        let position = self.ports.iter().position(|own| *own == port).expect("the model has every port");
        let buffer = &self.model[self.model[TaskId(0)].ports[position].buffer()];
        let tolerance = buffer.tolerance.filter(|_| is_tolerant).unwrap_or_default();
        Check { layout: buffer.kernel_layout().clone(), compare, tolerance }
    }
}

/// A model of this launch alone.
fn model_of(role: &Role, folder: &Path) -> Result<Model, String> {
    let snapshot = role.snapshot();
    let accesses: Vec<_> =
        snapshot.ports.iter().map(|port| if port.is_written { Access::ReadWrite } else { Access::Read }).collect();
    let mut types = TypeTables::default();
    let mut task =
        Task { name: TASK.to_owned(), kernel: kernel_table::of(role, &accesses, &mut types)?, bindings: Vec::new() };
    let mut graph = Graph::default();
    for (position, port) in snapshot.ports.iter().enumerate() {
        for &argument in &port.arguments {
            let binding = Binding::by_default(TASK, snapshot.name_of(position), true, port.is_written);
            graph.bind(&binding, role.buffer_type(argument));
            task.bindings.push(Binding { argument: snapshot.arguments[argument].name.clone(), ..binding });
        }
    }
    graph.tasks.push(task);
    let file = SourceFile::new(&folder.join("replay.toml"), &document::without_data(&graph, &types).to_string());
    Model::from_file(&file, &[]).map_err(|mistakes| {
        let first = mistakes.0.iter().find(|own| own.is_error);
        format!("cannot be described: {}", first.map_or("", |own| &own.message))
    })
}

fn read_sets(role: &Role) -> io::Result<Vec<Vec<Recorded>>> {
    let contents = &role.history.contents;
    let mut sets = Vec::new();
    for launch in &role.launches {
        let mut ports = Vec::new();
        for port in &role.history.snapshot(*launch).ports {
            let after = if port.is_written { contents.read(port.memory.after)? } else { Vec::new() };
            ports.push(Recorded { before: contents.read(port.memory.before)?, after });
        }
        sets.push(ports);
    }
    Ok(sets)
}
