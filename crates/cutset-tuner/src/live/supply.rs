//! A task's buffers for each input set, ready to send to a worker.

use std::sync::Arc;

use cutset_device::worker::PortData;
use cutset_model::data::{Tolerance, Weakness};
use cutset_model::device::Hardware;
use cutset_model::kernel::Kernel;

use crate::store::keys::{self, PortOutline};

pub(super) struct Supply {
    pub sets: Vec<Vec<SuppliedPort>>,
    /// The rule that its outputs are compared by, for [`crate::Measurement::rule`].
    pub rule: String,
}

pub(super) struct SuppliedPort {
    pub data: PortData,
    /// What it holds before a launch.
    pub initial: Arc<[u8]>,
    /// What it must hold afterwards, if it is verified.
    pub expected: Option<(Arc<[u8]>, Tolerance)>,
}

impl Supply {
    pub fn port_data(&self) -> Vec<Vec<PortData>> {
        self.sets.iter().map(|ports| ports.iter().map(|port| port.data.clone()).collect()).collect()
    }

    /// In the order of [`cutset_device::worker::WorkerRequest::Supply`].
    pub fn blobs(&self) -> Vec<&[u8]> {
        let mut blobs = Vec::new();
        for port in self.sets.iter().flatten() {
            blobs.push(&*port.initial);
            blobs.extend(port.expected.as_ref().map(|(values, _)| &**values));
        }
        blobs
    }

    pub fn content_key(&self, kernel: &Kernel, hardware: &Hardware) -> String {
        let ports: Vec<_> = self.sets.iter().flatten().map(SuppliedPort::outline).collect();
        keys::by_content(kernel, hardware, &ports, self.blobs())
    }

    /// The positions of the ports whose check is weak in every input set.
    pub fn weak_ports(&self) -> Vec<(usize, Weakness)> {
        let first_set = &self.sets[0];
        // A kernel that reads no buffer may well be meant to write a constant.
        let has_inputs = first_set.iter().any(|port| port.data.is_read);
        let in_every_set = |position: usize| {
            let each: Option<Vec<_>> = self.sets.iter().map(|ports| ports[position].weakness()).collect();
            Some((position, each?[0])).filter(|(_, weakness)| has_inputs || *weakness != Weakness::Constant)
        };
        (0..first_set.len()).filter_map(in_every_set).collect()
    }
}

impl SuppliedPort {
    fn outline(&self) -> PortOutline {
        let PortData { element, is_read, is_written, .. } = self.data;
        let expected = self.expected.as_ref();
        let widest = expected.map(|(values, tolerance)| tolerance.at_its_widest().allowance(element.scalar, values));
        PortOutline {
            element,
            is_read,
            is_written,
            widest_difference: widest.map(|allowance| allowance.stated(0.0)),
            each: expected.map_or(0.0, |(_, tolerance)| tolerance.each),
        }
    }

    fn weakness(&self) -> Option<Weakness> {
        let (values, _) = self.expected.as_ref()?;
        Weakness::of(self.data.element, values, &self.data.allowance?)
    }
}
