//! A task's buffers for each input set, ready to send to a worker.

use std::sync::Arc;

use cutset_device::Turn;
use cutset_device::worker::{PortData, PortSet, Requirement};
use cutset_model::data::{Check, Compare, Weakness};
use cutset_model::device::Hardware;
use cutset_model::kernel::Kernel;
use cutset_model::model::{Buffer, TaskPort};
use cutset_store::keys::{self, PortOutline};

pub(super) struct TaskData {
    /// Each input set has an entry for each of the task's ports.
    pub sets: Vec<Vec<PortContents>>,
    /// For each input set, the frame and the round that the kernel is told.
    pub turns: Vec<Turn>,
    /// The rule that the outputs are compared by, for [`cutset_store::Measurement::rule`].
    pub rule: String,
}

pub(super) struct PortContents {
    pub description: PortData,
    /// What the port holds before a launch.
    pub initial: Arc<[u8]>,
    /// What it must hold afterwards, if it is verified.
    required: Option<Arc<[u8]>>,
}

impl TaskData {
    pub fn descriptions(&self) -> Vec<PortSet> {
        let describe = |(ports, &turn): (&Vec<PortContents>, _)| PortSet {
            turn,
            ports: ports.iter().map(|port| port.description.clone()).collect(),
        };
        self.sets.iter().zip(&self.turns).map(describe).collect()
    }

    /// Returns the contents in the order of [`cutset_device::worker::WorkerRequest::Supply`].
    pub fn blobs(&self) -> Vec<&[u8]> {
        let mut blobs = Vec::new();
        for port in self.sets.iter().flatten() {
            blobs.push(&*port.initial);
            blobs.extend(port.required.as_deref());
        }
        blobs
    }

    /// Returns the key by content of the study that runs a kernel on this data.
    pub fn content_key(&self, kernel: &Kernel, hardware: &Hardware) -> String {
        let ports: Vec<_> = self.sets.iter().flatten().map(PortContents::outline).collect();
        let key = keys::by_content(kernel, hardware, &ports, self.blobs());
        keys::in_rounds(key, self.turns.iter().map(|turn| (turn.frame, turn.round)))
    }

    /// Returns the position of each port whose check is weak in every input set, with the reason. The store holds this.
    pub fn weak_ports(&self) -> Vec<(usize, Weakness)> {
        let first_set = &self.sets[0];
        let has_inputs = first_set.iter().any(|port| port.description.is_read);
        let mut weak = Vec::new();
        for (position, port) in first_set.iter().enumerate() {
            let Some(weakness) = port.weakness() else { continue };
            // A kernel that reads no buffer may well be meant to write a constant.
            let is_meant = weakness == Weakness::Constant && !has_inputs;
            if !is_meant && self.sets[1..].iter().all(|ports| ports[position].weakness().is_some()) {
                weak.push((position, weakness));
            }
        }
        weak
    }
}

impl PortContents {
    /// `output` is what the port must hold after a launch, if that is known.
    pub fn new(port: &TaskPort, buffer: &Buffer, initial: Arc<[u8]>, output: Option<Arc<[u8]>>) -> Self {
        let description = PortData {
            name: port.argument.clone(),
            element: buffer.kernel_layout().element.clone(),
            image: buffer.image,
            is_read: port.from.is_some(),
            is_written: port.to.is_some(),
            requirement: None,
        };
        Self::described(description, initial, output.zip(buffer.check_of_a_launch()))
    }

    /// `required` is what the port must hold after a launch, and how that is compared.
    pub fn described(description: PortData, initial: Arc<[u8]>, required: Option<(Arc<[u8]>, Check)>) -> Self {
        let Some((values, check)) = required else { return Self { description, initial, required: None } };
        let parts = check.parts().into_iter().zip(check.split(&values));
        let allowances = parts.map(|(part, numbers)| part.allowance(&numbers)).collect();
        let requirement = Some(Requirement { check, allowances });
        Self { description: PortData { requirement, ..description }, initial, required: Some(values) }
    }

    fn outline(&self) -> PortOutline {
        let PortData { element, is_read, is_written, requirement, .. } = self.description.clone();
        let compare = Compare::Each;
        let mut outline = PortOutline { element, is_read, is_written, widest_difference: None, each: 0.0, compare };
        if let Some((Requirement { check, .. }, values)) = requirement.zip(self.required.as_ref()) {
            let parts = check.parts().into_iter().zip(check.split(values));
            let widest =
                parts.map(|(part, numbers)| part.tolerance.at_its_widest().allowance(part.element.scalar, &numbers));
            outline.widest_difference = Some(widest.map(|allowance| allowance.stated(0.0)).sum());
            outline.each = check.tolerance.each;
            outline.compare = check.compare;
        }
        outline
    }

    /// A struct's check is weak only if that of every field is.
    fn weakness(&self) -> Option<Weakness> {
        let Requirement { check, allowances } = self.description.requirement.as_ref()?;
        let parts = check.parts().into_iter().zip(check.split(self.required.as_ref()?)).zip(allowances);
        let weaknesses = parts.map(|((part, numbers), allowance)| Weakness::of(part.element, &numbers, allowance));
        weaknesses.reduce(Option::and)?
    }
}
