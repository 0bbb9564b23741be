use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use cutset_model::device::{Address, Device, DeviceKind, Hardware, Limits};
use opencl3::context::Context;
use opencl3::device::{self as cl, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use super::{DeviceError, During, Owned};

const PARTITION_BY_COUNTS: isize = 0x1087;

/// By a device's position and its partition. They are never released: PoCL frees a sub-device at once, though its own
/// threads may still be releasing events that refer to it.
static SUB_DEVICES: Mutex<BTreeMap<Split, Vec<cl::Device>>> = Mutex::new(BTreeMap::new());

type Split = (usize, Vec<u64>);

/// An open device, with its context.
#[derive(Clone)]
pub struct Handle {
    pub(super) context: Arc<Owned<Context>>,
    pub(super) device: cl::Device,
    pub(super) limits: Limits,
    pub(super) is_cpu: bool,
}

impl Handle {
    /// The same card has it in every API.
    pub(crate) fn uuid(&self) -> Option<[u8; 16]> {
        self.device.uuid_khr().ok()
    }
}

/// As [`Handle::uuid`], for a device that is not open.
pub(crate) fn uuid_of(device: &Device) -> Option<[u8; 16]> {
    let (_, found) = *all_devices().ok()?.get(device.address.as_ref()?.index)?;
    found.uuid_khr().ok()
}

/// Every device of every platform. An [`cutset_model::device::Address`] indexes this list.
pub fn discover() -> Result<Vec<Hardware>, DeviceError> {
    all_devices()?.iter().map(|(platform, device)| describe(platform, device).during("describing a device")).collect()
}

/// Opens present devices, in one context for each context name.
pub fn open(devices: &[Device]) -> Result<Vec<Handle>, DeviceError> {
    let found = all_devices()?;
    let find = |device: &Device| {
        let gone = || DeviceError::Driver(format!("device `{}` is not on this machine", device.name));
        let Address { index, partition, part } = device.address.as_ref().ok_or_else(gone)?;
        let (_, whole) = found
            .get(*index)
            .filter(|(_, whole)| text(whole.name()) == Ok(device.hardware.product.clone()))
            .ok_or_else(gone)?;
        let mut sub_devices = SUB_DEVICES.lock().unwrap_or_else(PoisonError::into_inner);
        let parts = match sub_devices.entry((*index, partition.clone())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(split(whole, partition)?),
        };
        Ok(*parts.get(*part).unwrap_or(whole))
    };
    let (opened, mut contexts) = (
        devices.iter().map(find).collect::<Result<Vec<_>, DeviceError>>()?,
        BTreeMap::<String, Arc<Owned<Context>>>::new(),
    );
    let handle = |(device, own): (&Device, &cl::Device)| {
        if !contexts.contains_key(&device.context) {
            let members = devices.iter().zip(&opened).filter(|(other, _)| other.context == device.context);
            let ids: Vec<_> = members.map(|(_, member)| member.id()).collect();
            let context = Context::from_devices(&ids, &[], None, ptr::null_mut()).during("creating a context")?;
            contexts.insert(device.context.clone(), Arc::new(Owned::from(context)));
        }
        let (context, limits) = (contexts[&device.context].clone(), device.hardware.limits.clone());
        Ok(Handle { context, device: *own, limits, is_cpu: device.is_cpu() })
    };
    devices.iter().zip(&opened).map(handle).collect()
}

/// All parts come from one call, because PoCL starts each call again at core 0.
fn split(whole: &cl::Device, partition: &[u64]) -> Result<Vec<cl::Device>, DeviceError> {
    if partition.is_empty() {
        return Ok(Vec::new());
    }
    let counts = partition.iter().map(|units| *units as isize);
    let properties: Vec<_> = [PARTITION_BY_COUNTS].into_iter().chain(counts).chain([0, 0]).collect();
    let parts = whole
        .create_sub_devices(&properties)
        .during(&format!("splitting the device into {partition:?} compute units"))?;
    Ok(parts.leak().iter().map(|part| cl::Device::new(part.id())).collect())
}

fn all_devices() -> Result<Vec<(Platform, cl::Device)>, DeviceError> {
    let missing = |what: &str| DeviceError::NotInstalled(what.into());
    let platforms = get_platforms()
        .map_err(|error| missing(if error.0 == DLOPEN_RUNTIME_LOAD_FAILED { "library" } else { "driver" }))?;
    let of = |platform: Platform| {
        platform
            .get_devices(CL_DEVICE_TYPE_ALL)
            .unwrap_or_default()
            .into_iter()
            .map(move |id| (platform, cl::Device::new(id)))
    };
    let devices: Vec<_> = platforms.into_iter().flat_map(of).collect();
    if devices.is_empty() { Err(missing("device")) } else { Ok(devices) }
}

fn describe(platform: &Platform, device: &cl::Device) -> Result<Hardware, ClError> {
    let (sizes, extensions) = (device.max_work_item_sizes()?, device.extensions()?);
    let kind = match device.dev_type()? {
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        _ => DeviceKind::Accelerator,
    };
    let limits = Limits {
        max_work_group_size: device.max_work_group_size()? as u64,
        max_work_item_sizes: [0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |size| *size as u64)),
        local_memory: device.local_mem_size()?,
        constant_memory: device.max_constant_buffer_size()?,
        max_buffer_size: device.max_mem_alloc_size()?,
        global_memory: device.global_mem_size()?,
        fp64: extensions.contains("cl_khr_fp64"),
        fp16: extensions.contains("cl_khr_fp16"),
    };
    let compute_units = device.max_compute_units()?.into();
    // A driver counts the machine's cores, whatever this process's affinity and quota allow.
    let cores = std::thread::available_parallelism().ok().map(|cores| cores.get() as u64);
    Ok(Hardware {
        kind,
        product: text(device.name())?,
        vendor: text(device.vendor())?,
        platform: text(platform.name())?,
        driver: text(device.driver_version())?,
        compute_units,
        usable_cores: cores.filter(|cores| kind == DeviceKind::Cpu && *cores < compute_units),
        timer_resolution: device.profiling_timer_resolution()?.max(1) as u64,
        limits,
    })
}

fn text(reported: Result<String, ClError>) -> Result<String, ClError> {
    reported.map(|text| text.trim().to_owned())
}
