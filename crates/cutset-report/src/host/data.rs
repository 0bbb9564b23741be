//! What host code is told, as plain data.

use cutset_model::Override;
use cutset_model::device::Device;
use cutset_model::expr::Value;
use cutset_model::image::Image;
use cutset_model::units::Nanos;
use cutset_plan::launch::Launch;

#[derive(Default)]
pub struct HostCode {
    /// The model's name.
    pub model: String,
    /// The names of the constants that the sizes differ in. It is empty unless all their values are numbers.
    pub axes: Vec<String>,
    pub sizes: Vec<TunedSize>,
}

/// The model at one problem size.
pub struct TunedSize {
    /// The constants that were replaced.
    pub set: Vec<Override>,
    /// The value of each of [`HostCode::axes`].
    pub position: Vec<f64>,
    pub configurations: Vec<Configured>,
    /// Each task comes after those that it reads from. It is empty if the tasks were not placed.
    pub placement: Vec<PlacedTask>,
    pub loops: Vec<HostLoop>,
}

pub struct HostLoop {
    pub name: String,
    pub tasks: Vec<String>,
    /// Each buffer that a round reads, with the one that the last round wrote it as.
    pub carries: Vec<(String, String)>,
    pub until: Option<String>,
    pub max_rounds: u64,
}

/// What tuning chose for one task on one device.
pub struct Configured {
    pub task: String,
    pub device: Device,
    pub parameters: Vec<ParameterValue>,
    /// The compiler options that build the kernel's own file as it was tuned.
    pub options: String,
    /// The buffers in the launch's first slots.
    pub ports: Vec<Port>,
    pub launch: Launch,
    pub is_in_a_loop: bool,
    pub time_ns: Nanos,
}

pub struct ParameterValue {
    pub name: String,
    pub value: Value,
    /// The value as the kernel saw it.
    pub macro_body: String,
}

/// A kernel's argument that is bound to the model's buffers. An update in place has both ends.
pub struct Port {
    pub argument: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub bytes: u64,
    /// How the device stores it, if not as plain bytes.
    pub image: Option<Image>,
}

pub struct PlacedTask {
    pub task: String,
    pub device: String,
    /// Counted from 0.
    pub stage: usize,
}

impl HostCode {
    /// Every configuration, with the size that it is for.
    pub fn configurations(&self) -> impl Iterator<Item = (&TunedSize, &Configured)> {
        self.sizes.iter().flat_map(|size| size.configurations.iter().map(move |configured| (size, configured)))
    }
}

impl TunedSize {
    /// Such as `n=512,m=64`.
    pub(super) fn label(&self) -> String {
        let assignments: Vec<_> = self.set.iter().map(|set| format!("{}={}", set.name, set.expression)).collect();
        assignments.join(",")
    }
}
