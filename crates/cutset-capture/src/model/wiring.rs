//! Joins a frame's launches into a graph: each port gets an edge, a state, a fill or an input.

use std::collections::HashMap;
use std::io;

use cutset_layer::trace::{Blob, ObjectId, Region};
use cutset_model::data::{Element, Type};
use cutset_model::draft::TypeTables;
use cutset_model::kernel::Access;
use cutset_report::capture::Cut;
use toml_edit::Value;

use super::graph::{Binding, Graph, Task};
use super::names::Names;
use super::role::{Role, Use};
use super::{copies, kernel_table, values};
use crate::recording::{Contents, Flow, Piece, Source, Version, rows};

/// A flag is written only on some data, so a fill of up to this size stays even where no frame has needed it.
const MAX_FLAG_BYTES: usize = 256;

/// A port of one of the roles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PortId {
    role: usize,
    port: usize,
}

/// What a port holds before its task runs.
enum Start {
    Nothing,
    Fill(Value),
    Buffer(String),
}

struct Wiring<'a> {
    flow: &'a Flow,
    roles: &'a [Role<'a>],
    contents: &'a Contents,
    task_names: Vec<String>,
    names: Names,
    /// The input set and the role of each launch.
    places: HashMap<usize, (usize, usize)>,
    outputs: HashMap<PortId, String>,
    /// By the port that writes them.
    states: HashMap<PortId, String>,
    inputs: HashMap<(ObjectId, usize, Vec<Blob>), String>,
    graph: Graph,
}

/// There is at least one role, and each can be described.
pub fn connect(flow: &Flow, roles: &[Role], types: &mut TypeTables) -> io::Result<Graph> {
    let mut names = Names::default();
    let task_names = task_names(roles, &mut names);
    let mut places = HashMap::new();
    for (role, own) in roles.iter().enumerate() {
        places.extend(own.launches.iter().enumerate().map(|(set, launch)| (*launch, (set, role))));
    }
    let mut wiring = Wiring {
        flow,
        roles,
        contents: &roles[0].history.contents,
        task_names,
        names,
        places,
        outputs: HashMap::new(),
        states: HashMap::new(),
        inputs: HashMap::new(),
        graph: Graph::default(),
    };
    for role in 0..roles.len() {
        wiring.add_task(role, types)?;
    }
    wiring.close_states();
    wiring.graph.pass_on_free_orders();
    Ok(wiring.graph)
}

/// The kernel's name, with a number from 1 if it has several tasks.
fn task_names(roles: &[Role], names: &mut Names) -> Vec<String> {
    let name = |(position, role): (usize, &Role)| {
        let entry = &role.call().entry;
        let count_in = |some: &[Role]| some.iter().filter(|other| other.call().entry == *entry).count();
        names.unique(&if count_in(roles) == 1 {
            entry.clone()
        } else {
            format!("{entry}_{}", count_in(&roles[..=position]))
        })
    };
    roles.iter().enumerate().map(name).collect()
}

impl Wiring<'_> {
    fn add_task(&mut self, position: usize, types: &mut TypeTables) -> io::Result<()> {
        let role = &self.roles[position];
        let name = self.task_names[position].clone();
        let snapshot = role.snapshot();
        let mut accesses = Vec::new();
        let mut bindings = Vec::new();
        for (port, own) in snapshot.ports.iter().enumerate() {
            let id = PortId { role: position, port };
            let (from, fill) = match self.start_of(id)? {
                Start::Nothing => (None, None),
                Start::Fill(fill) => (None, Some(fill)),
                Start::Buffer(buffer) => (Some(buffer), None),
            };
            let to = Binding::by_default(&name, snapshot.name_of(port), from.is_some(), own.is_written).to;
            for &argument in &own.arguments {
                let binding =
                    Binding { argument: snapshot.arguments[argument].name.clone(), from: from.clone(), to: to.clone() };
                self.graph.bind(&binding, role.buffer_type(argument));
                bindings.push(binding);
            }
            accesses.push(access(from.is_some(), own.is_written));
            if let Some(output) = to {
                self.add_output(id, output, fill);
            }
        }
        let kernel = kernel_table::of(role, &accesses, types).expect("it was described for its replay");
        self.graph.tasks.push(Task { name, kernel, bindings });
        Ok(())
    }

    fn add_output(&mut self, id: PortId, name: String, fill: Option<Value>) {
        let role = &self.roles[id.role];
        let buffer = self.graph.buffer(&name);
        buffer.fill = fill;
        buffer.expected = role.after(id.port);
        buffer.is_unordered = role.unordered.contains(&id.port);
        buffer.is_read_by_the_host = role.versions(id.port).any(|version| self.flow.is_read_by_the_host(version));
        self.outputs.insert(id, name);
    }

    fn start_of(&mut self, id: PortId) -> io::Result<Start> {
        let role = &self.roles[id.role];
        let own = &role.snapshot().ports[id.port];
        let usage = role.uses[id.port];
        if usage == Use::Overwritten && own.memory.place.bytes > MAX_FLAG_BYTES {
            return Ok(Start::Nothing);
        }
        if role.trimmed.contains_key(&id.port) {
            return Ok(Start::Fill(0.into()));
        }
        let writer = self.writer(id, 0);
        let may_be_filled = own.is_written && own.arguments.len() == 1;
        let fill = if may_be_filled { self.fill(id)? } else { None };
        match (usage, fill) {
            (Use::Overwritten, fill) => {
                // Any other number is more likely what the allocator has left there.
                let fill = fill.filter(|own| matches!(own.as_integer(), Some(-1..=1)) || own.as_float() == Some(0.0));
                return Ok(fill.filter(|_| writer.is_none()).map_or(Start::Nothing, Start::Fill));
            }
            (_, Some(fill)) if writer.is_none() => return Ok(Start::Fill(fill)),
            // With a fill it is a kernel that has cleared the buffer, and that is an edge.
            (Use::OverZeros, None) => return Ok(Start::Fill(0.into())),
            _ => {}
        }
        let buffer = match (writer, self.writer(id, 1)) {
            (Some(writer), _) => self.outputs[&writer].clone(),
            (None, Some(writer)) => self.state(id, writer),
            (None, None) if let Some(pieces) = self.pieces(id) => self.assemble(id, &pieces)?,
            (None, None) => self.input(id),
        };
        Ok(Start::Buffer(buffer))
    }

    /// The port that wrote all of this one so many frames before, if that is the same in each set that shows it.
    fn writer(&self, id: PortId, frames_back: usize) -> Option<PortId> {
        let in_a_set =
            |(set, reading): (usize, Version)| self.port_in(set - frames_back, self.flow.source(reading).as_whole()?);
        same(self.roles[id.role].versions(id.port).enumerate().skip(frames_back).map(in_a_set))?
    }

    /// The parts that earlier tasks of the frame wrote, if they are the same in each set.
    fn pieces(&self, id: PortId) -> Option<Vec<(PortId, Region)>> {
        let in_a_set = |(set, reading): (usize, Version)| {
            let Source::Pieces(pieces) = self.flow.source(reading) else { return Vec::new() };
            pieces.iter().filter_map(|Piece { source, region }| Some((self.port_in(set, *source)?, *region))).collect()
        };
        same(self.roles[id.role].versions(id.port).enumerate().map(in_a_set)).filter(|pieces| !pieces.is_empty())
    }

    fn port_in(&self, set: usize, version: Version) -> Option<PortId> {
        let (own_set, role) = *self.places.get(&version.launch)?;
        (own_set == set).then_some(PortId { role, port: version.port })
    }

    /// The one number that all of a port holds beforehand, in every set.
    fn fill(&self, id: PortId) -> io::Result<Option<Value>> {
        let role = &self.roles[id.role];
        let Some(contents) = same(role.before(id.port)) else { return Ok(None) };
        let own = &role.snapshot().ports[id.port];
        let Some(plain) = role.buffer_type(own.arguments[0]).and_then(|element| element.as_plain()) else {
            return Ok((self.contents.pattern(contents, 1)? == Some(vec![0])).then(|| 0.into()));
        };
        let number = Type::Plain(Element { lanes: 1, ..plain });
        let pattern = self.contents.pattern(contents, number.bytes())?;
        let is_a_number = |fill: &Value| fill.is_integer() || fill.as_float().is_some_and(f64::is_finite);
        Ok(pattern.map(|bytes| values::of(&number, &[&bytes])).filter(is_a_number))
    }

    fn state(&mut self, id: PortId, writer: PortId) -> String {
        let own_name = self.own_name(id);
        let name = self.states.entry(writer).or_insert(own_name).clone();
        self.graph.buffer(&name).contents = self.roles[id.role].before(id.port);
        name
    }

    fn close_states(&mut self) {
        for (writer, state) in &self.states {
            let output = self.outputs[writer].clone();
            let types = self.graph.buffer(&output).types.clone();
            let buffer = self.graph.buffer(state);
            buffer.types.extend(types);
            buffer.previous = Some(output);
        }
    }

    fn input(&mut self, id: PortId) -> String {
        let role = &self.roles[id.role];
        let place = role.snapshot().ports[id.port].memory.place;
        let contents = role.before(id.port);
        let key = (place.object, place.start, contents.clone());
        if let Some(known) = self.inputs.get(&key) {
            return known.clone();
        }
        let name = self.own_name(id);
        self.inputs.insert(key, name.clone());
        self.add_input(&name, contents);
        if !self.graph.buffer(&name).is_constant {
            self.note_a_cut(id, &name);
        }
        name
    }

    fn add_input(&mut self, name: &str, contents: Vec<Blob>) {
        let buffer = self.graph.buffer(name);
        buffer.is_constant = contents.len() > 1 && same(&contents).is_some();
        buffer.contents = contents;
    }

    fn note_a_cut(&mut self, id: PortId, input: &str) {
        let role = &self.roles[id.role];
        let last_set = role.launches.len() - 1;
        let reading = Version { launch: role.launches[last_set], port: id.port };
        if self.flow.source(reading).as_whole().is_some_and(|writer| self.places.contains_key(&writer.launch)) {
            let cause = "holds a result that is not always the last frame's, so it is an input and no state";
            self.graph.warnings.push(format!("`{input}` {cause}"));
        }
        if let Source::Host { after: Some(result) } = self.flow.source(reading)
            && let Some(from) = self.port_in(last_set, *result)
        {
            self.graph.cuts.push(Cut { from: self.outputs[&from].clone(), to: input.to_owned() });
        }
    }

    /// Adds a task for each piece, and returns the buffer that has them all.
    fn assemble(&mut self, id: PortId, mut pieces: &[(PortId, Region)]) -> io::Result<String> {
        let bytes = self.bytes(id);
        let mut so_far = match pieces {
            [(first, region), later @ ..] if *region == Region::linear(0, 0, bytes) && self.bytes(*first) == bytes => {
                pieces = later;
                Some(self.outputs[first].clone())
            }
            _ => self.background(id, pieces)?,
        };
        let covers_all = matches!(pieces, [(_, only)] if only.extents.iter().product::<usize>() == bytes);
        for &(source, region) in pieces {
            let name = self.names.unique(&format!("copy_to_{}", self.own_name(id).replace('.', "_")));
            let is_read = so_far.is_some();
            let read = Binding {
                argument: copies::SOURCE_ARGUMENT.to_owned(),
                from: Some(self.outputs[&source].clone()),
                to: None,
            };
            let written =
                Binding { from: so_far, ..Binding::by_default(&name, copies::TARGET_ARGUMENT, is_read, true) };
            self.graph.bind(&read, Some(Type::BYTE));
            self.graph.bind(&written, Some(Type::BYTE));
            so_far = written.to.clone();
            if let Some(target) = so_far.as_ref().filter(|_| !is_read && !covers_all) {
                self.graph.buffer(target).fill = Some(0.into());
            }
            let kernel = copies::kernel_table(region, self.bytes(source), bytes, access(is_read, true));
            self.graph.tasks.push(Task { name, kernel, bindings: vec![read, written] });
            self.graph.has_copies = true;
        }
        Ok(so_far.expect("there is a piece"))
    }

    /// An input with what the pieces leave, unless that is all zeros.
    fn background(&mut self, id: PortId, pieces: &[(PortId, Region)]) -> io::Result<Option<String>> {
        let mut sets = Vec::new();
        let mut is_blank = true;
        for before in self.roles[id.role].before(id.port) {
            let mut bytes = self.contents.read(before)?;
            for (_, written) in pieces.iter().flat_map(|(_, region)| rows(*region)) {
                bytes[written].fill(0);
            }
            is_blank &= bytes.iter().all(|byte| *byte == 0);
            sets.push(self.contents.add(&bytes)?);
        }
        let name = (!is_blank).then(|| self.own_name(id));
        if let Some(name) = &name {
            self.add_input(name, sets);
        }
        Ok(name)
    }

    fn own_name(&self, id: PortId) -> String {
        format!("{}.{}", self.task_names[id.role], self.roles[id.role].snapshot().name_of(id.port))
    }

    fn bytes(&self, id: PortId) -> usize {
        self.roles[id.role].snapshot().ports[id.port].memory.place.bytes
    }
}

fn access(is_read: bool, is_written: bool) -> Access {
    match (is_read, is_written) {
        (true, true) => Access::ReadWrite,
        (false, true) => Access::Write,
        (_, false) => Access::Read,
    }
}

/// The item, if there are any and all are equal.
fn same<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)
}
