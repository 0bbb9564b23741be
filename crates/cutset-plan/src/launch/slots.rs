//! Numbers a launch's buffers, and notes which are filled and which are copied.

use cutset_model::data::Type;
use cutset_model::device::Device;
use cutset_model::expr::Value;
use cutset_model::image::Image;
use cutset_model::model::{Buffer, Model, Task};

use super::{Launch, LaunchArgument, Passed, PrivateBuffer, SlotCopy, Swap};

pub(super) struct Slots<'a> {
    model: &'a Model,
    task: &'a Task,
    device: &'a Device,
    /// For each port that has been used, the slot that the kernel gets.
    passed: Vec<Option<usize>>,
    /// It has only what concerns the slots.
    pub launch: Launch,
}

impl<'a> Slots<'a> {
    pub fn new(model: &'a Model, task: &'a Task, device: &'a Device) -> Self {
        Self { model, task, device, passed: vec![None; task.ports.len()], launch: Launch::default() }
    }

    /// The buffer behind the port of this name.
    pub fn buffer(&self, name: &str) -> &'a Buffer {
        &self.model[self.task.ports[self.position(name)].buffer()]
    }

    pub fn is_written(&self, name: &str) -> bool {
        self.task.ports[self.position(name)].to.is_some()
    }

    /// The slot that has the port of this name as `image`, or else as plain bytes.
    pub fn use_port(&mut self, name: &str, image: Option<Image>) -> Result<usize, String> {
        let position = self.position(name);
        if let Some(slot) = self.passed[position] {
            return Ok(slot);
        }
        let port = &self.task.ports[position];
        let buffer = self.buffer(name);
        let mut slot = position;
        if self.device.storage(buffer.image) != image {
            slot = self.add_private(name, buffer.bytes, image);
            self.launch.copies_in.extend(port.from.map(|_| SlotCopy { from: position, to: slot }));
            self.launch.copies_out.extend(port.to.map(|_| SlotCopy { from: slot, to: position }));
        }
        if let Some(layout) = buffer.layout.as_ref().filter(|_| port.to.is_some()) {
            self.fill(slot, &layout.element, buffer.fill)?;
        }
        self.passed[position] = Some(slot);
        Ok(slot)
    }

    pub fn add_private(&mut self, name: &str, bytes: u64, image: Option<Image>) -> usize {
        let slot = self.task.ports.len() + self.launch.private.len();
        self.launch.private.push(PrivateBuffer { name: name.to_owned(), bytes, image });
        slot
    }

    pub fn fill(&mut self, slot: usize, element: &Type, value: Option<Value>) -> Result<(), String> {
        let Some(value) = value else { return Ok(()) };
        let mut pattern = element.encode(&[value])?;
        // A driver fills fastest with a short pattern.
        if element.as_struct().is_some() && pattern.iter().all(|byte| *byte == pattern[0]) {
            pattern.truncate(1);
        }
        self.launch.fills.push((slot, pattern));
        Ok(())
    }

    /// Adds a buffer like the written one, with the same fill.
    pub fn add_swap(&mut self, read: &LaunchArgument, written: &LaunchArgument) {
        let (&Passed::Slot(read_slot), &Passed::Slot(written_slot)) = (&read.passed, &written.passed) else {
            unreachable!("only buffers are swapped")
        };
        let spare = self.add_private(&written.name, self.buffer(&written.name).bytes, written.image);
        if let Some((_, pattern)) = self.launch.fills.iter().find(|(slot, _)| *slot == written_slot) {
            self.launch.fills.push((spare, pattern.clone()));
        }
        self.launch.swaps.push(Swap { read: read_slot, written: written_slot, spare });
    }

    fn position(&self, name: &str) -> usize {
        self.task.ports.iter().position(|port| port.serves(name)).expect("each buffer has a port")
    }
}
