//! The records in their order, with each launch joined to its snapshot.

use std::collections::{HashMap, HashSet};
use std::io;
use std::ops::Index;
use std::path::Path;

use cutset_layer::trace::{self, Argument, Call, Memory, Passed, RECORDS_FILE, REPEATED, Record};
use cutset_layer::wire::Wire;

use super::contents::Contents;

const UNFINISHED: &str = "had not ended when the program did";

pub struct History {
    pub launches: Vec<Launch>,
    pub events: Vec<Event>,
    pub contents: Contents,
}

pub struct Launch {
    /// Its position among all of the program's, also those that were not recorded.
    pub number: u64,
    pub call: Call,
    /// The error says why there is none, after the kernel's name.
    pub snapshot: Result<Snapshot, String>,
}

pub struct Snapshot {
    pub arguments: Vec<Argument>,
    pub ports: Vec<Port>,
    /// The device's.
    pub extensions: String,
}

/// Memory that a launch gets.
pub struct Port {
    /// The positions of the arguments that are this memory.
    pub arguments: Vec<usize>,
    pub memory: Memory,
    pub is_written: bool,
}

/// What one launch has left in one of its ports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Version {
    pub launch: usize,
    pub port: usize,
}

pub enum Event {
    /// A position among the launches.
    Launch(usize),
    Transfer(Box<Record>),
}

impl History {
    pub fn read(folder: &Path) -> io::Result<Self> {
        let bytes = std::fs::read(folder.join(RECORDS_FILE))?;
        let mut history =
            Self { launches: Vec::new(), events: Vec::new(), contents: Contents { folder: folder.into() } };
        let mut positions = HashMap::new();
        let mut rest = &bytes[..];
        while let Some(record) = Record::take(&mut rest) {
            match record {
                Record::Launch(trace::Launch { number, call, omission }) => {
                    positions.insert(number, history.launches.len());
                    history.events.push(Event::Launch(history.launches.len()));
                    history.launches.push(Launch {
                        number,
                        call,
                        snapshot: Err(omission.unwrap_or(UNFINISHED.into())),
                    });
                }
                Record::Snapshot(trace::Snapshot { launch, arguments, extensions }) => {
                    let Some(position) = positions.get(&launch) else { continue };
                    history.launches[*position].snapshot = arguments.map(|own| Snapshot::new(own, extensions));
                }
                transfer => history.events.push(Event::Transfer(Box::new(transfer))),
            }
        }
        history.find_written_ports();
        Ok(history)
    }

    /// The snapshot of a launch that is known to have one.
    pub fn snapshot(&self, launch: usize) -> &Snapshot {
        self.launches[launch].snapshot.as_ref().expect("only launches with snapshots are chosen")
    }

    pub fn has_snapshot(&self, launch: usize) -> bool {
        self.launches[launch].snapshot.is_ok()
    }

    /// A launch may write what was there already. So an argument is written if any launch of its kernel changes it.
    /// If none changes anything, all are that are not `const`.
    fn find_written_ports(&mut self) {
        let mut changed: HashMap<_, HashSet<usize>> = HashMap::new();
        for Launch { call, snapshot, .. } in &self.launches {
            for port in snapshot.iter().flat_map(|own| &own.ports).filter(|own| own.memory.before != own.memory.after) {
                let arguments = &snapshot.as_ref().expect("it has ports").arguments;
                let writers = port.arguments.iter().filter(|at| port.arguments.len() == 1 || !arguments[**at].is_const);
                changed.entry((call.recipe, call.entry.clone())).or_default().extend(writers);
            }
        }
        for Launch { call, snapshot, .. } in &mut self.launches {
            let Ok(Snapshot { arguments, ports, .. }) = snapshot else { continue };
            let changed = changed.get(&(call.recipe, call.entry.clone()));
            for port in ports {
                let is_written = |position: &usize| match changed.filter(|_| port.memory.place.image.is_none()) {
                    Some(changed) => changed.contains(position),
                    None => !arguments[*position].is_const,
                };
                port.is_written = port.memory.before != port.memory.after || port.arguments.iter().any(is_written);
            }
        }
    }
}

impl Index<Version> for History {
    type Output = Port;

    fn index(&self, version: Version) -> &Port {
        &self.snapshot(version.launch).ports[version.port]
    }
}

impl Launch {
    /// Why it could not be captured. A launch that was not needed has no obstacle.
    pub fn obstacle(&self) -> Option<&str> {
        self.snapshot.as_ref().err().map(String::as_str).filter(|why| *why != REPEATED)
    }
}

impl Snapshot {
    fn new(arguments: Vec<Argument>, extensions: String) -> Self {
        let mut ports: Vec<Port> = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let Passed::Memory(Some(memory)) = argument.passed else { continue };
            match ports.iter_mut().find(|port| port.memory.place == memory.place) {
                Some(same) => same.arguments.push(position),
                None => ports.push(Port { arguments: vec![position], memory, is_written: false }),
            }
        }
        Self { arguments, ports, extensions }
    }

    /// Whether one kernel of a model can stand for both, given that their calls are the same.
    pub fn is_like(&self, other: &Self) -> bool {
        let are_alike = |(own, other): (&Argument, &Argument)| match (&own.passed, &other.passed) {
            (Passed::Bytes(own), Passed::Bytes(other)) => own.len() == other.len(),
            (Passed::LocalBytes(own), Passed::LocalBytes(other)) => own == other,
            (Passed::Sampler(own), Passed::Sampler(other)) => own == other,
            (Passed::Memory(own), Passed::Memory(other)) => {
                let form = |memory: &Option<Memory>| memory.map(|own| (own.place.bytes, own.place.image));
                form(own) == form(other)
            }
            _ => false,
        };
        let roles =
            |own: &Self| own.ports.iter().map(|port| (port.arguments.clone(), port.is_written)).collect::<Vec<_>>();
        self.arguments.iter().zip(&other.arguments).all(are_alike) && roles(self) == roles(other)
    }

    /// The name of the port's first argument.
    pub fn name_of(&self, port: usize) -> &str {
        &self.arguments[self.ports[port].arguments[0]].name
    }
}
