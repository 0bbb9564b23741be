//! A task's buffers for each input set, ready to send to a worker.

use std::sync::Arc;

use cutset_device::worker::PortData;
use cutset_model::data::{Tolerance, Weakness};
use cutset_model::device::Hardware;
use cutset_model::kernel::Kernel;
use cutset_store::keys::{self, PortOutline};

pub(super) struct TaskData {
    /// Each input set has an entry for each of the task's ports.
    pub sets: Vec<Vec<PortContents>>,
    /// The rule that the outputs are compared by, for [`cutset_store::Measurement::rule`].
    pub rule: String,
}

pub(super) struct PortContents {
    pub description: PortData,
    /// What the port holds before a launch.
    pub initial: Arc<[u8]>,
    /// What it must hold afterwards, if it is verified.
    pub required: Option<RequiredOutput>,
}

pub(super) struct RequiredOutput {
    pub values: Arc<[u8]>,
    pub tolerance: Tolerance,
}

impl TaskData {
    pub fn descriptions(&self) -> Vec<Vec<PortData>> {
        self.sets.iter().map(|ports| ports.iter().map(|port| port.description.clone()).collect()).collect()
    }

    /// Returns the contents in the order of [`cutset_device::worker::WorkerRequest::Supply`].
    pub fn blobs(&self) -> Vec<&[u8]> {
        let mut blobs = Vec::new();
        for port in self.sets.iter().flatten() {
            blobs.push(&*port.initial);
            blobs.extend(port.required.as_ref().map(|required| &*required.values));
        }
        blobs
    }

    /// Returns the key by content of the study that runs a kernel on this data.
    pub fn content_key(&self, kernel: &Kernel, hardware: &Hardware) -> String {
        let ports: Vec<_> = self.sets.iter().flatten().map(PortContents::outline).collect();
        keys::by_content(kernel, hardware, &ports, self.blobs())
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
    fn outline(&self) -> PortOutline {
        let PortData { element, is_read, is_written, .. } = self.description;
        let mut outline = PortOutline { element, is_read, is_written, widest_difference: None, each: 0.0 };
        if let Some(RequiredOutput { values, tolerance }) = &self.required {
            outline.widest_difference = Some(tolerance.at_its_widest().allowance(element.scalar, values).stated(0.0));
            outline.each = tolerance.each;
        }
        outline
    }

    fn weakness(&self) -> Option<Weakness> {
        Weakness::of(self.description.element, &self.required.as_ref()?.values, &self.description.allowance?)
    }
}
