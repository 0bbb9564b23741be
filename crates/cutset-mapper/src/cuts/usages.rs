//! Numbers the sets of used devices, so that sets which differ only by twins get the same number.

use cutset_plan::ids::{DeviceId, PerDevice};

use crate::problem::Problem;

const MAX_USAGES: usize = 1 << 17;

/// A number with a digit for each class of twins, which says how many of the class are used. With none used it is 0.
pub(super) type Usage = usize;

pub(super) struct Usages {
    pub classes: Vec<Class>,
    /// What using a device adds to a usage.
    strides: PerDevice<usize>,
    count: usize,
}

pub(super) struct Class {
    /// The twin that stands for the class.
    pub first: DeviceId,
    pub size: usize,
}

impl Usages {
    /// Returns `None` if there are too many different devices.
    pub fn new(problem: &Problem) -> Option<Self> {
        let mut usages = Self { classes: Vec::new(), strides: PerDevice::new(), count: 1 };
        for device in problem.device_ids() {
            let first = problem.first_twin(device);
            if first != device {
                usages.strides.push(usages.strides[first]);
                continue;
            }
            let size = problem.twins[device].len();
            usages.classes.push(Class { first, size });
            usages.strides.push(usages.count);
            usages.count *= size + 1;
            if usages.count > MAX_USAGES {
                return None;
            }
        }
        Some(usages)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The usage once `device` is used too.
    #[inline]
    pub fn with(&self, usage: Usage, device: DeviceId) -> Usage {
        usage + self.strides[device]
    }

    /// How many devices of a class are used.
    #[inline]
    pub fn used_of(&self, usage: Usage, class: &Class) -> usize {
        usage / self.strides[class.first] % (class.size + 1)
    }
}
