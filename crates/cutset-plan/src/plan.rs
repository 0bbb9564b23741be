//! All the decisions about a model, as a file: enough to run it with no store. `docs/exports.md` defines the format.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::launch::Launch;
use cutset_model::Override;
use cutset_model::device::{Address, Device, Hardware};
use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile};
use cutset_model::model::{Model, TaskId};
use cutset_model::space::{Settings, describe};
use cutset_model::units::Nanos;

pub const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub version: u64,
    pub model: String,
    /// The constants that `--set` replaced.
    pub set: Vec<Override>,
    pub flow: Flow,
    pub predicted_period_ns: Nanos,
    /// From the times that were measured one at a time, before any rehearsal.
    pub isolated_period_ns: Nanos,
    /// Of a frame that has the pipeline to itself.
    pub predicted_latency_ns: Nanos,
    pub devices: Vec<PlannedDevice>,
    /// A stage reads only from earlier ones.
    pub stages: Vec<Stage>,
    /// The run that frames are verified against. A task whose kernel has a `reference` runs that instead.
    pub reference: Vec<Stage>,
}

/// What may happen at the same time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flow {
    /// Each stage has its own frame. A device copies or computes.
    Pipelined,
    /// As `Pipelined`, and copies run beside kernels.
    Overlapped,
    /// One frame, and one stage at a time.
    Sequential,
    /// One frame. Each device takes its stages in order, and copies run beside kernels.
    Scheduled,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedDevice {
    pub name: String,
    pub context: String,
    pub hardware: Hardware,
    pub address: Option<Address>,
}

/// Tasks that one device runs in a row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub device: String,
    pub predicted: Work,
    pub tasks: Vec<PlannedTask>,
}

/// What a stage takes in each frame.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub h2d_ns: Nanos,
    pub run_ns: Nanos,
    pub d2h_ns: Nanos,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedTask {
    pub task: String,
    pub config: Settings,
    pub launches: Vec<Sizes>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sizes {
    pub entry: String,
    pub global: Vec<usize>,
    /// Empty if the driver chooses.
    pub local: Vec<usize>,
}

impl Plan {
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        #[derive(Deserialize)]
        struct Outline {
            version: u64,
        }
        let file = SourceFile::read(path)?;
        let not_a_plan = |error| file.json_error(&error).help("`cutset export --plan` writes a plan".to_owned());
        match serde_json::from_str::<Outline>(&file.text).map_err(not_a_plan)?.version {
            FORMAT_VERSION => Ok(serde_json::from_str(&file.text).map_err(not_a_plan)?),
            other => {
                Err(format!("{} has format version {other}, and this cutset reads {FORMAT_VERSION}", path.display())
                    .into())
            }
        }
    }

    /// The plan's devices among those `found` on this machine, which may list them in another order.
    pub fn devices_among(&self, found: &[Hardware]) -> Result<Vec<Device>, Diagnostics> {
        let addresses = self.addresses(found);
        let device = |(planned, own): (&PlannedDevice, &Address)| {
            let product = &planned.hardware.product;
            let alike = self.devices.iter().zip(&addresses).filter(|(other, _)| other.hardware.product == *product);
            let before: BTreeSet<_> =
                alike.map(|(_, address)| address.index).filter(|index| *index < own.index).collect();
            let mut matching = (0..found.len()).filter(|at| found[*at].product == *product);
            let Some(index) =
                matching.nth(before.len()).filter(|at| found[*at].compute_units >= own.partition.iter().sum())
            else {
                let error =
                    Diagnostic::error(format!("the plan's `{}` is {product}, which this machine lacks", planned.name));
                return Err(error.help("give a platform file that has a device of that name".to_owned()).into());
            };
            let address = Address { index, ..own.clone() };
            let (context, hardware) = (planned.context.clone(), planned.hardware.clone());
            Ok(Device { context, hardware, address: Some(address), ..Device::imaginary(&planned.name) })
        };
        self.devices.iter().zip(&addresses).map(device).collect()
    }

    /// A device that was absent when the plan was made has no address. If it is smaller than the product that is
    /// found, it is a part of that, beside the others that are.
    fn addresses(&self, found: &[Hardware]) -> Vec<Address> {
        let is_a_part = |planned: &PlannedDevice| {
            let (own, is_absent) = (&planned.hardware, planned.address.is_none());
            is_absent
                && found.iter().any(|whole| whole.product == own.product && whole.compute_units > own.compute_units)
        };
        let address = |(at, planned): (usize, &PlannedDevice)| {
            let is_sibling = |other: &PlannedDevice| {
                is_a_part(planned) && is_a_part(other) && other.hardware.product == planned.hardware.product
            };
            let parts: Vec<_> = (0..self.devices.len()).filter(|other| is_sibling(&self.devices[*other])).collect();
            planned.address.clone().unwrap_or_else(|| Address {
                index: usize::MAX - self.devices.len() + parts.first().unwrap_or(&at),
                partition: parts.iter().map(|part| self.devices[*part].hardware.compute_units).collect(),
                part: parts.partition_point(|part| *part < at),
            })
        };
        self.devices.iter().enumerate().map(address).collect()
    }
}

impl PlannedTask {
    /// A plan is a file, which may be old or edited, so this fails unless the model still gives the planned launch.
    pub fn launch(&self, model: &Model, task: TaskId, device: &Device) -> Result<Launch, String> {
        let kernel = model[task].kernel.as_ref().ok_or("it has no kernel")?;
        let values = kernel.parameters.iter().map(|parameter| self.config.get(&parameter.name).copied());
        let values = values.collect::<Option<Vec<_>>>().filter(|values| values.len() == self.config.len());
        let values = values.ok_or("its kernel has other parameters")?;
        if model.space(kernel, device).is_feasible(&values) != Ok(true) {
            return Err(format!("{} is infeasible on `{}`", describe(&self.config), device.name));
        }
        let launch = Launch::new(model, &model[task], kernel, &values, device)?;
        if Sizes::of(&launch) == self.launches { Ok(launch) } else { Err("its launch sizes have changed".into()) }
    }
}

impl From<&Device> for PlannedDevice {
    fn from(device: &Device) -> Self {
        let Device { name, context, hardware, address, .. } = device.clone();
        Self { name, context, hardware, address }
    }
}

impl Flow {
    pub fn is_pipelined(self) -> bool {
        matches!(self, Self::Pipelined | Self::Overlapped)
    }

    pub fn copies_beside_kernels(self) -> bool {
        matches!(self, Self::Overlapped | Self::Scheduled)
    }
}

impl Work {
    /// How long it keeps a device from starting the same work on the next frame.
    pub fn load(self, flow: Flow) -> Nanos {
        match flow {
            Flow::Overlapped => self.run_ns.max(self.h2d_ns).max(self.d2h_ns),
            Flow::Scheduled => self.run_ns,
            Flow::Pipelined | Flow::Sequential => self.total(),
        }
    }

    pub fn total(self) -> Nanos {
        self.h2d_ns.saturating_add(self.run_ns).saturating_add(self.d2h_ns)
    }
}

impl std::iter::Sum for Work {
    fn sum<I: Iterator<Item = Self>>(works: I) -> Self {
        works.fold(Self::default(), |sum, work| Self {
            h2d_ns: sum.h2d_ns.saturating_add(work.h2d_ns),
            run_ns: sum.run_ns.saturating_add(work.run_ns),
            d2h_ns: sum.d2h_ns.saturating_add(work.d2h_ns),
        })
    }
}

impl Sizes {
    pub fn of(launch: &Launch) -> Vec<Self> {
        let sizes = |step: &crate::launch::StepLaunch| Self {
            entry: step.entry.clone(),
            global: step.global.clone(),
            local: step.local.clone(),
        };
        launch.steps.iter().map(sizes).collect()
    }
}
