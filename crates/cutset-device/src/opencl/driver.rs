//! Opens OpenCL devices: finds each by its address, splits it if it is a sub-device, and makes the contexts.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ptr;
use std::sync::Arc;

use cutset_model::device::{Address, Api, Device, Hardware};
use cutset_model::image::ImageLimits;
use opencl3::context::Context;
use opencl3::device as cl;
use parking_lot::Mutex;

use super::context::DeviceContext;
use super::discovery::{self, Listed};
use super::errors::During;
use super::images;
use super::owned::Owned;
use super::queue::Queue;
use crate::backend::{Backend, CardId, Driver};
use crate::error::DeviceError;

const PARTITION_BY_COUNTS: isize = 0x1087;

/// The sub-devices of this process. They are never released: PoCL frees a sub-device at once, though its own threads
/// may still be releasing events that refer to it.
static SUB_DEVICES: Mutex<BTreeMap<Split, Vec<cl::Device>>> = Mutex::new(BTreeMap::new());

/// Every device that the machine's OpenCL loader knows.
pub struct OpenCl;

/// One way to divide one device.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Split {
    index: usize,
    partition: Vec<u64>,
}

impl Driver for OpenCl {
    fn discover(&self, _: Api) -> Result<Vec<Hardware>, DeviceError> {
        discovery::list()?.iter().map(|listed| listed.describe().during("describing a device")).collect()
    }

    fn image_limits(&self, _: Api, index: usize) -> Result<ImageLimits, DeviceError> {
        images::limits(&discovery::list()?[index].device).during("asking for a device's images")
    }

    fn open(&self, devices: &[Device]) -> Result<Vec<Box<dyn Backend>>, DeviceError> {
        let listed = discovery::list()?;
        let found: Vec<_> = devices.iter().map(|device| find(device, &listed)).collect::<Result<_, _>>()?;
        let contexts = create_contexts(devices, &found)?;
        let mut backends = Vec::<Box<dyn Backend>>::new();
        for (device, raw) in devices.iter().zip(found) {
            let context = DeviceContext {
                context: contexts[device.context.as_str()].clone(),
                device: raw,
                local_memory: device.hardware.limits.local_memory,
                is_cpu: device.is_cpu(),
                checked_structs: Arc::default(),
            };
            backends.push(Box::new(Queue::new(context)?));
        }
        Ok(backends)
    }

    fn card_id(&self, device: &Device) -> Option<CardId> {
        let listed = discovery::list().ok()?;
        let whole = listed.get(device.address.as_ref()?.index)?;
        whole.device.uuid_khr().ok().map(CardId)
    }
}

fn find(device: &Device, listed: &[Listed]) -> Result<cl::Device, DeviceError> {
    let is_absent = || DeviceError::Driver(format!("device `{}` is not on this machine", device.name));
    let Address { index, partition, part } = device.address.as_ref().ok_or_else(is_absent)?;
    let is_the_product = |whole: &&Listed| whole.product().is_ok_and(|product| product == device.hardware.product);
    let whole = listed.get(*index).filter(is_the_product).ok_or_else(is_absent)?.device;
    if partition.is_empty() {
        return Ok(whole);
    }
    let mut sub_devices = SUB_DEVICES.lock();
    let parts = match sub_devices.entry(Split { index: *index, partition: partition.clone() }) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => new.insert(split(&whole, partition)?),
    };
    Ok(*parts.get(*part).unwrap_or(&whole))
}

/// All parts come from one call, because PoCL starts each call again at core 0.
fn split(whole: &cl::Device, partition: &[u64]) -> Result<Vec<cl::Device>, DeviceError> {
    let mut properties = vec![PARTITION_BY_COUNTS];
    properties.extend(partition.iter().map(|units| *units as isize));
    // One zero ends the counts, and the other ends the properties.
    properties.extend([0, 0]);
    let action = format!("splitting the device into {partition:?} compute units");
    let parts = whole.create_sub_devices(&properties).during(&action)?;
    Ok(parts.leak().iter().map(|part| cl::Device::new(part.id())).collect())
}

/// One context for each context name. `found` has an entry for each of `devices`.
fn create_contexts<'a>(
    devices: &'a [Device],
    found: &[cl::Device],
) -> Result<BTreeMap<&'a str, Arc<Owned<Context>>>, DeviceError> {
    let mut members = BTreeMap::<&str, Vec<_>>::new();
    for (device, raw) in devices.iter().zip(found) {
        members.entry(&device.context).or_default().push(raw.id());
    }
    let mut contexts = BTreeMap::new();
    for (name, ids) in members {
        let context = Context::from_devices(&ids, &[], None, ptr::null_mut()).during("creating a context")?;
        contexts.insert(name, Arc::new(Owned::from(context)));
    }
    Ok(contexts)
}
