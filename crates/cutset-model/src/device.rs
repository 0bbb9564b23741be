//! What pruning, tuning and mapping know about a device.

use std::fmt;

use serde::{Deserialize, Serialize};

pub use crate::expr::Attribute;
use crate::expr::Value;
pub use crate::id::DeviceId;
use crate::image::{Image, ImageLimits};
use crate::units::Nanos;

/// A device of a platform, under the name that the user knows it by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    /// Devices with equal contexts share their buffers.
    pub context: String,
    pub hardware: Hardware,
    /// `None` for a device that is only described.
    pub address: Option<Address>,
    /// The costs of copies that are written by hand.
    pub links: BothWays<Option<Link>>,
    pub power: WrittenPower,
    /// How many frames it works on at once, each in a queue of its own. `None` leaves that open, and runs as one.
    pub lanes: Option<usize>,
    /// Whether a platform file has said how many compute units it has.
    pub has_a_fixed_size: bool,
}

/// What a device is. Stores and plans hold it as JSON, so its fields keep their names and a new one needs a default.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hardware {
    pub kind: DeviceKind,
    pub product: String,
    pub vendor: String,
    pub platform: String,
    pub driver: String,
    pub compute_units: u64,
    /// For a CPU, the cores that this process is confined to, if they are fewer than the whole device has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usable_cores: Option<u64>,
    /// It is 0 if the driver says that it has no timer.
    pub timer_resolution: Nanos,
    pub limits: Limits,
    #[serde(default, skip_serializing_if = "Api::is_opencl")]
    pub api: Api,
    /// What CUDA builds for: 90 is compute capability 9.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub architecture: Option<u32>,
}

/// How a device is reached. The host counts as OpenCL's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    OpenCl,
    Cuda,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Cpu,
    Gpu,
    Accelerator,
    /// The kind of `--platform none`, and of a device that only a model's hand-written times name.
    None,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limits {
    pub max_work_group_size: u64,
    pub max_work_item_sizes: [u64; 3],
    pub local_memory: u64,
    pub constant_memory: u64,
    pub max_buffer_size: u64,
    pub global_memory: u64,
    pub fp64: bool,
    pub fp16: bool,
    /// Asking takes a context, so only a model with images does. While it is `None`, any image is allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub images: Option<ImageLimits>,
}

/// How another process finds the same device.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// The position among all devices of its API.
    pub index: usize,
    /// For a sub-device, the compute units of every part, since all must be made in one call. Else empty.
    pub partition: Vec<u64>,
    pub part: usize,
}

/// One value for copies from the host to a device, and one for copies back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct BothWays<T> {
    pub h2d: T,
    pub d2h: T,
}

/// What a platform file says that a device draws, in watts. It replaces any measurement.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct WrittenPower {
    pub busy: Option<f64>,
    pub idle: Option<f64>,
}

/// The cost of copies in one direction.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub latency: Nanos,
    /// In bytes per second.
    pub bandwidth: u64,
}

impl Device {
    pub const MAX_LANES: usize = 64;

    /// A device without limits, that is not there.
    pub fn imaginary(name: &str) -> Self {
        let hardware = Hardware {
            kind: DeviceKind::None,
            product: String::new(),
            vendor: String::new(),
            platform: String::new(),
            driver: String::new(),
            compute_units: 1,
            usable_cores: None,
            timer_resolution: 1,
            limits: Limits::NONE,
            api: Api::OpenCl,
            architecture: None,
        };
        Self {
            name: name.to_owned(),
            context: name.to_owned(),
            hardware,
            address: None,
            links: BothWays::default(),
            power: WrittenPower::default(),
            lanes: None,
            has_a_fixed_size: false,
        }
    }

    pub fn lane_count(&self) -> usize {
        self.lanes.unwrap_or(1)
    }

    /// A whole, present device as so many equal parts. Part 0 of `cpu` is `cpu.0`.
    ///
    /// The parts of a CPU have some of its cores each, and stay in its context. Those of any other device take turns on
    /// all of it, each in a context of its own, since a driver may take the launches of one context one at a time.
    pub fn divided(&self, parts: usize) -> Vec<Self> {
        let units = self.hardware.working_units() / parts as u64;
        let part = |part| {
            let mut device = Self { name: format!("{}.{part}", self.name), has_a_fixed_size: true, ..self.clone() };
            device.hardware.limits.global_memory /= parts as u64;
            if !self.is_cpu() {
                return Self { context: device.name.clone(), ..device };
            }
            let address = device.address.as_mut().expect("only a present device is divided");
            *address = Address { index: address.index, partition: vec![units; parts], part };
            device.hardware.compute_units = units;
            device
        };
        (0..parts).map(part).collect()
    }

    /// The device that runs native functions if a platform has no CPU.
    pub fn host(hardware: Hardware) -> Self {
        let address = Some(Address { index: 0, partition: Vec::new(), part: 0 });
        Self { hardware, address, ..Self::imaginary(Hardware::HOST_PLATFORM) }
    }

    pub(crate) fn attribute(&self, attribute: Attribute) -> Value {
        let limits = &self.hardware.limits;
        match attribute {
            Attribute::Kind => Value::string(&self.hardware.kind.to_string()),
            Attribute::Name => Value::string(&self.name),
            Attribute::Vendor => Value::string(&self.hardware.vendor),
            Attribute::ComputeUnits => self.hardware.compute_units.into(),
            Attribute::MaxWorkGroupSize => limits.max_work_group_size.into(),
            Attribute::MaxWorkItemSize(dimension) => limits.max_work_item_sizes[dimension].into(),
            Attribute::LocalMemory => limits.local_memory.into(),
            Attribute::ConstantMemory => limits.constant_memory.into(),
            Attribute::MaxBufferSize => limits.max_buffer_size.into(),
            Attribute::GlobalMemory => limits.global_memory.into(),
            Attribute::Fp64 => Value::Bool(limits.fp64),
            Attribute::Fp16 => Value::Bool(limits.fp16),
        }
    }

    /// Whether it is absent, but a store knows it from where it was present.
    pub fn is_recalled(&self) -> bool {
        self.address.is_none() && !self.hardware.platform.is_empty()
    }

    pub fn is_cpu(&self) -> bool {
        self.hardware.kind == DeviceKind::Cpu
    }

    /// How it keeps a buffer that the model has as `image`. Without that format, it keeps the plain bytes.
    pub fn storage(&self, image: Option<Image>) -> Option<Image> {
        image.filter(|image| self.hardware.limits.images.as_ref().is_none_or(|limits| limits.allow(*image)))
    }
}

impl Address {
    /// That of the whole device at this position in what a machine has.
    pub fn among(found: &[Hardware], position: usize) -> Self {
        let index = found[..position].iter().filter(|earlier| earlier.api == found[position].api).count();
        Self { index, partition: Vec::new(), part: 0 }
    }
}

impl Api {
    pub(crate) const NAMED: [(&'static str, Self); 2] = [("opencl", Self::OpenCl), ("cuda", Self::Cuda)];

    fn is_opencl(&self) -> bool {
        *self == Self::OpenCl
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::OpenCl => "OpenCL",
            Self::Cuda => "CUDA",
        })
    }
}

impl Hardware {
    /// The `platform` of the CPU as it is reached without any driver.
    pub const HOST_PLATFORM: &str = "host";

    /// Whether it runs native functions only.
    pub fn is_host(&self) -> bool {
        self.platform == Self::HOST_PLATFORM
    }

    /// Devices of one identity share their measurements. A sub-device has its parent's name, hence the units.
    ///
    /// The store's keys hold this text, so it never changes for the same device.
    pub fn identity(&self) -> String {
        let Self { product, compute_units, platform, driver, .. } = self;
        let confinement = match self.working_units() {
            all if all == *compute_units => String::new(),
            1 => " on 1 core".to_owned(),
            cores => format!(" on {cores} cores"),
        };
        // Such a device's stored times from its own clock mean nothing, and this keeps them apart.
        let timing = if self.has_a_timer() { "" } else { "; timed on the host" };
        format!("{product} ({compute_units} units{confinement}; {platform}, driver {driver}{timing})")
    }

    pub fn has_a_timer(&self) -> bool {
        self.timer_resolution > 0
    }

    pub fn is_pocl(&self) -> bool {
        self.platform == "Portable Computing Language"
    }

    pub fn is_cuda(&self) -> bool {
        self.api == Api::Cuda
    }

    /// How many of its compute units can work at once.
    pub fn working_units(&self) -> u64 {
        self.usable_cores.map_or(self.compute_units, |cores| cores.min(self.compute_units))
    }
}

impl Limits {
    pub const UNLIMITED: u64 = i64::MAX as u64;
    /// In CUDA, a block gets any more shared memory than this only as dynamic memory.
    pub const CUDA_STATIC_SHARED: u64 = 48 << 10;
    /// The most blocks along each axis, on every GPU that CUDA supports.
    pub const CUDA_GRID: [u64; 3] = [i32::MAX as u64, 65_535, 65_535];
    pub const NONE: Self = Self {
        max_work_group_size: Self::UNLIMITED,
        max_work_item_sizes: [Self::UNLIMITED; 3],
        local_memory: Self::UNLIMITED,
        constant_memory: Self::UNLIMITED,
        max_buffer_size: Self::UNLIMITED,
        global_memory: Self::UNLIMITED,
        fp64: true,
        fp16: true,
        images: None,
    };
}

impl DeviceKind {
    pub(crate) const NAMED: [(&'static str, Self); 3] =
        [("cpu", Self::Cpu), ("gpu", Self::Gpu), ("accelerator", Self::Accelerator)];
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Self::NAMED.iter().find(|(_, kind)| kind == self).map_or("none", |(name, _)| name).fmt(f)
    }
}

impl Link {
    pub fn time(self, bytes: u64) -> Nanos {
        self.latency.saturating_add((bytes as f64 * 1e9 / self.bandwidth as f64).round() as u64)
    }
}
