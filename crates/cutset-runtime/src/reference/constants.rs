//! Keeps a reference run's constants on its devices, so that they are not uploaded again for each task and frame.

use std::collections::BTreeMap;
use std::rc::Rc;

use cutset_device::Backend;
use cutset_device::backend::DeviceMemory;
use cutset_model::device::DeviceId;
use cutset_model::image::Image;
use cutset_model::model::BufferId;

use super::description::ReferenceRun;
use crate::error::RunError;

/// A constant is read back in parts of this size.
const PART_BYTES: usize = 1 << 20;

pub(super) struct DeviceConstants {
    uploaded: BTreeMap<(DeviceId, BufferId), Uploaded>,
    /// For each device, the bytes that more constants may take. A model's constants may fit only on several devices
    /// together, and the reference still runs on one.
    room: Vec<u64>,
}

struct Uploaded {
    memory: Rc<DeviceMemory>,
    contents: Rc<Vec<u8>>,
}

impl DeviceConstants {
    /// The constants get half of what the largest task leaves of each device.
    pub fn new(run: &ReferenceRun) -> Self {
        let mut largest_task = vec![0; run.devices.len()];
        for (task, launch) in run.tasks.iter().zip(&run.launches.0) {
            let ports = task.ports.iter().map(|port| run.port_bytes(*port));
            let bytes = ports.chain(launch.private.iter().map(|buffer| buffer.bytes)).fold(0, u64::saturating_add);
            largest_task[task.device.0] = bytes.max(largest_task[task.device.0]);
        }
        let memories = run.devices.iter().map(|device| device.hardware.limits.global_memory);
        let room = memories.zip(largest_task).map(|(memory, task)| memory.saturating_sub(task) / 2).collect();
        Self { uploaded: BTreeMap::new(), room }
    }

    /// The constant on a device, which is uploaded at the first call. `None` if there is no room to keep it.
    pub fn get(
        &mut self,
        device: DeviceId,
        backend: &dyn Backend,
        buffer: BufferId,
        image: Option<Image>,
        contents: &Rc<Vec<u8>>,
    ) -> Result<Option<Rc<DeviceMemory>>, RunError> {
        if let Some(known) = self.uploaded.get(&(device, buffer)) {
            return Ok(Some(known.memory.clone()));
        }
        let Some(room_left) = self.room[device.0].checked_sub(contents.len() as u64) else { return Ok(None) };
        self.room[device.0] = room_left;
        let memory = Rc::new(backend.allocate_as(contents.len(), image)?);
        backend.write(&memory, 0, contents)?;
        self.uploaded.insert((device, buffer), Uploaded { memory: memory.clone(), contents: contents.clone() });
        Ok(Some(memory))
    }

    /// Fails if a kernel has written to a constant. The pipeline would be wrong in the same way, so no comparison
    /// could show that.
    pub fn check_unchanged(&self, run: &ReferenceRun, backends: &[Box<dyn Backend>]) -> Result<(), RunError> {
        let mut found = Vec::new();
        for (&(device, buffer), Uploaded { memory, contents }) in &self.uploaded {
            let part_bytes = if memory.image().is_some() { contents.len() } else { PART_BYTES };
            for (number, part) in contents.chunks(part_bytes).enumerate() {
                found.resize(part.len(), 0);
                backends[device.0].read(memory, number * part_bytes, &mut found)?;
                if found != part {
                    let name = &run.buffers[buffer.0].name;
                    return Err(RunError::Failed(format!(
                        "a task wrote to the constant `{name}` in the reference run"
                    )));
                }
            }
        }
        Ok(())
    }
}
