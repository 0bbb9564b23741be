//! One position in a frame: the launches that have it in each input set, and what they do with their memory.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use cutset_layer::trace::{Blob, Call, Passed};
use cutset_model::data::{Element, Scalar, Type};
use cutset_model::draft::ElementDraft;

use super::programs::{Program, Programs};
use crate::recording::{History, Snapshot, Version};

const BYTE: Element = Element { scalar: Scalar::U8, lanes: 1 };

pub struct Role<'a> {
    pub history: &'a History,
    pub launches: Vec<usize>,
    pub program: Rc<Program>,
    /// For each port.
    pub uses: Vec<Use>,
    /// The ports whose elements may come in another order.
    pub unordered: Vec<usize>,
    /// By port, the results whose unused ends have been set to zeros.
    pub trimmed: HashMap<usize, Vec<Blob>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    /// The result does not depend on what was there before.
    Overwritten,
    /// Zeros serve as well as what was there before.
    OverZeros,
    /// It is overwritten up to this byte, and the little that follows is left alone, as in a buffer from a pool.
    UpTo(usize),
    Updated,
}

impl<'a> Role<'a> {
    /// Every port that is written counts as updated, until running it again has shown more.
    pub fn new(history: &'a History, launches: Vec<usize>, programs: &mut Programs) -> io::Result<Self> {
        let snapshot = history.snapshot(launches[0]);
        let program = programs.of(&history.launches[launches[0]].call, &snapshot.extensions)?;
        let uses = snapshot.ports.iter().map(|port| if port.is_written { Use::Updated } else { Use::Read }).collect();
        // Running it again may well give the same order by chance.
        let entry = &history.launches[launches[0]].call.entry;
        let appends = program.built.as_ref().is_some_and(|built| built.draws_tickets(entry));
        let unordered = (0..snapshot.ports.len()).filter(|port| appends && snapshot.ports[*port].is_written).collect();
        Ok(Self { history, launches, program, uses, unordered, trimmed: HashMap::new() })
    }

    pub fn call(&self) -> &'a Call {
        &self.history.launches[self.launches[0]].call
    }

    /// That of the first input set. The others are like it.
    pub fn snapshot(&self) -> &'a Snapshot {
        self.history.snapshot(self.launches[0])
    }

    /// The port in each input set.
    pub fn versions(&self, port: usize) -> impl Iterator<Item = Version> {
        self.launches.iter().map(move |launch| Version { launch: *launch, port })
    }

    pub fn before(&self, port: usize) -> Vec<Blob> {
        self.versions(port).map(|version| self.history[version].memory.before).collect()
    }

    pub fn after(&self, port: usize) -> Vec<Blob> {
        let recorded = || self.versions(port).map(|version| self.history[version].memory.after).collect();
        self.trimmed.get(&port).cloned().unwrap_or_else(recorded)
    }

    /// Whether no work-group size can change its result.
    pub fn has_free_groups(&self) -> bool {
        let call = self.call();
        let has_a_choice = call.sizes.global.iter().any(|size| *size > 1);
        let is_blind = self.program.built.as_ref().is_some_and(|built| built.ignores_its_groups(&call.entry));
        has_a_choice && is_blind && self.unordered.is_empty()
    }

    /// The type that an argument takes a buffer as. An image has none.
    pub fn buffer_type(&self, position: usize) -> Option<Type> {
        let is_an_image = matches!(self.snapshot().arguments[position].passed, Passed::Memory(Some(own)) if own.place.image.is_some());
        self.element(position).filter(|_| !is_an_image).map(|element| element.laid_out())
    }

    /// The type of a scalar, or of the elements of an array. It is `None` for a scalar that a model has no type for.
    pub fn element(&self, position: usize) -> Option<ElementDraft> {
        let argument = &self.snapshot().arguments[position];
        // The driver gives a `typedef` by its name.
        let built_in = Element::from_c_name(argument.type_name.trim_end_matches('*').trim()).map(ElementDraft::Plain);
        let declared = built_in.or_else(|| self.program.built.as_ref()?.element_of(&self.call().entry, &argument.name));
        let bytes = match &argument.passed {
            Passed::Bytes(bytes) => {
                let of_its_size =
                    |own: &Element| own.bytes() == bytes.len() && own.lanes != 3 && !own.scalar.is_float();
                let plain = || Element::all().find(of_its_size).map(ElementDraft::Plain);
                return declared.filter(|own| own.bytes() == bytes.len()).or_else(plain);
            }
            Passed::LocalBytes(bytes) => *bytes,
            Passed::Memory(Some(memory)) => memory.place.bytes,
            Passed::Memory(None) | Passed::Sampler(_) => return None,
        };
        let as_numbers = match declared {
            Some(ElementDraft::Plain(vector)) => Some(ElementDraft::Plain(Element { lanes: 1, ..vector })),
            _ => None,
        };
        let fitting = declared.into_iter().chain(as_numbers).find(|own| bytes.is_multiple_of(own.bytes()));
        Some(fitting.unwrap_or(ElementDraft::Plain(BYTE)))
    }
}
