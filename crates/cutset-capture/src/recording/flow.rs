//! Finds which launch wrote what another read.
//!
//! Objects and copies say where to look, and contents decide. So a change that the layer cannot see, as through a host
//! pointer, still ends an edge, and data that goes through the host unchanged still makes one.

use std::collections::{HashMap, HashSet};
use std::io;

use cutset_layer::trace::{Blob, Copy, Memory, ObjectId, Record, Region};

use super::history::{Event, History, Version};
use super::regions::{chained, overwrites, rows};

/// An object remembers the sources of this many of its parts.
const MAX_PIECES: usize = 64;

pub struct Flow {
    /// For each launch, the source of each of its ports.
    sources: Vec<Vec<Source>>,
    read_by_the_host: HashSet<Version>,
}

/// Where a port's contents come from.
#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    Whole(Version),
    /// In the order of their writing. The host gives what they leave.
    Pieces(Vec<Piece>),
    /// `after` is a result that the host has changed, or had read before it wrote these contents.
    Host {
        after: Option<Version>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Piece {
    pub source: Version,
    pub region: Region,
}

#[derive(Default)]
struct Object {
    /// The oldest comes first.
    pieces: Vec<Piece>,
    /// What the host had last read when it last wrote here.
    written_after: Option<Version>,
}

struct Tracer<'a> {
    history: &'a History,
    objects: HashMap<ObjectId, Object>,
    /// The last launch that wrote these contents. It is `None` if the host had them first.
    writers: HashMap<Blob, Option<Version>>,
    last_read: Option<Version>,
    /// The launches before this one have been followed by one that is not known, and may have written anything.
    known_since: usize,
    flow: Flow,
}

impl Flow {
    pub fn of(history: &History) -> io::Result<Self> {
        let flow = Self { sources: Vec::new(), read_by_the_host: HashSet::new() };
        let mut tracer =
            Tracer { history, objects: HashMap::new(), writers: HashMap::new(), last_read: None, known_since: 0, flow };
        for event in &history.events {
            match event {
                Event::Launch(launch) => tracer.follow_launch(*launch)?,
                Event::Transfer(record) => tracer.follow_transfer(record),
            }
        }
        Ok(tracer.flow)
    }

    pub fn source(&self, reading: Version) -> &Source {
        &self.sources[reading.launch][reading.port]
    }

    pub fn is_read_by_the_host(&self, version: Version) -> bool {
        self.read_by_the_host.contains(&version)
    }
}

impl Source {
    pub fn as_whole(&self) -> Option<Version> {
        if let Self::Whole(version) = self { Some(*version) } else { None }
    }
}

impl Object {
    fn write(&mut self, piece: Piece) {
        self.pieces.retain(|earlier| !overwrites(piece.region, earlier.region));
        if self.pieces.len() == MAX_PIECES {
            self.pieces.remove(0);
        }
        self.pieces.push(piece);
    }

    /// Its pieces as they arrive where `copy` takes them.
    fn through(&self, copy: Region) -> Vec<Piece> {
        self.pieces.iter().filter_map(|piece| Some(Piece { region: chained(piece.region, copy)?, ..*piece })).collect()
    }
}

impl Tracer<'_> {
    fn follow_transfer(&mut self, record: &Record) {
        match *record {
            Record::Copy(Copy { from, to, region }) => {
                for piece in self.object(from).through(region) {
                    self.object(to).write(piece);
                }
            }
            Record::HostRead(object) => {
                let sources: Vec<_> = self.object(object).pieces.iter().map(|piece| piece.source).collect();
                self.last_read = sources.last().copied().or(self.last_read);
                self.flow.read_by_the_host.extend(sources);
            }
            Record::HostWrite(object) => self.object(object).written_after = self.last_read,
            Record::Created(object) => *self.object(object) = Object::default(),
            Record::Launch(_) | Record::Snapshot(_) => {}
        }
    }

    fn follow_launch(&mut self, launch: usize) -> io::Result<()> {
        let launches = &self.history.launches;
        let follows_the_last = launch > 0 && launches[launch - 1].number + 1 == launches[launch].number;
        if !follows_the_last || !self.history.has_snapshot(launch - 1) {
            self.known_since = launch;
        }
        let ports = launches[launch].snapshot.as_ref().map_or(&[][..], |snapshot| &snapshot.ports);
        let sources = ports.iter().map(|port| self.source_of(port.memory)).collect::<io::Result<_>>()?;
        self.flow.sources.push(sources);

        for (port, own) in ports.iter().enumerate().filter(|(_, own)| own.is_written) {
            let Memory { place, after, .. } = own.memory;
            let source = Version { launch, port };
            let object = self.object(place.object);
            object.write(Piece { source, region: Region::linear(0, place.start, place.bytes) });
            object.written_after = None;
            self.writers.entry(after).and_modify(|last| *last = last.and(Some(source))).or_insert(Some(source));
        }
        Ok(())
    }

    fn source_of(&mut self, Memory { place, before, .. }: Memory) -> io::Result<Source> {
        let whole = Region::linear(0, 0, place.bytes);
        let pieces = self.object(place.object).through(Region::linear(place.start, 0, place.bytes));
        if let Some(last) =
            pieces.last().filter(|last| last.region == whole && self.history[last.source].memory.after == before)
        {
            return Ok(Source::Whole(last.source));
        }
        let intact = self.intact(&pieces, before)?;
        if !intact.is_empty() {
            return Ok(Source::Pieces(intact));
        }
        // Zeros, and their like, are too common to tell where they come from.
        if let Some(writer) = *self.writers.entry(before).or_default()
            && self.history.contents.pattern(before, 1)?.is_none()
        {
            return Ok(Source::Whole(writer));
        }
        let changed = pieces.last().map(|piece| piece.source).filter(|source| source.launch >= self.known_since);
        Ok(Source::Host { after: self.object(place.object).written_after.or(changed) })
    }

    /// The pieces that still have some of their bytes in `contents`, and all of those that no later one has replaced.
    fn intact(&self, pieces: &[Piece], contents: Blob) -> io::Result<Vec<Piece>> {
        let is_a_changed_whole = |only: &Piece| {
            only.region == Region::linear(0, 0, contents.bytes)
                && self.history[only.source].memory.after.bytes == contents.bytes
        };
        if pieces.is_empty() || matches!(pieces, [only] if is_a_changed_whole(only)) {
            return Ok(Vec::new());
        }
        let contents = self.history.contents.read(contents)?;
        let mut is_replaced = vec![false; contents.len()];
        let mut intact = Vec::new();
        for piece in pieces.iter().rev() {
            let source = self.history.contents.read(self.history[piece.source].memory.after)?;
            let bytes = rows(piece.region).flat_map(|(from, to)| from.zip(to));
            let mut visible = bytes.filter(|(_, to)| !is_replaced[*to]).peekable();
            if visible.peek().is_some() && visible.all(|(from, to)| source[from] == contents[to]) {
                for (_, to) in rows(piece.region) {
                    is_replaced[to].fill(true);
                }
                intact.insert(0, *piece);
            }
        }
        Ok(intact)
    }

    fn object(&mut self, id: ObjectId) -> &mut Object {
        self.objects.entry(id).or_default()
    }
}
