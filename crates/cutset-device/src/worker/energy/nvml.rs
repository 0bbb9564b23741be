//! The counter of an NVIDIA GPU. NVML is loaded when it is first needed.

use std::time::Duration;

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use super::Counter;
use crate::backend::CardId;

pub(super) struct Board {
    nvml: Nvml,
    index: u32,
}

impl Board {
    pub fn of(card: Option<CardId>) -> Result<Self, String> {
        let CardId(uuid) = card.ok_or("its driver does not say which card it is")?;
        let hex = format!("{:032x}", u128::from_be_bytes(uuid));
        let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|digits| &hex[digits]);
        let nvml = Nvml::init().map_err(unavailable)?;
        let device = nvml.device_by_uuid(format!("GPU-{}", groups.join("-")));
        let index = device.and_then(|device| device.index()).map_err(unavailable)?;
        Ok(Self { nvml, index })
    }
}

impl Counter for Board {
    fn microjoules(&self) -> Result<u64, String> {
        let millijoules = self.nvml.device_by_index(self.index).and_then(|device| device.total_energy_consumption());
        Ok(1000 * millijoules.map_err(unavailable)?)
    }

    /// A step must be seen as it happens.
    fn time_between_looks(&self) -> Duration {
        Duration::from_millis(1)
    }
}

fn unavailable(error: NvmlError) -> String {
    format!("NVML gives no energy counter for it: {error}")
}
