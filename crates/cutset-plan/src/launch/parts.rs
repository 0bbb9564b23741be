//! The parts of a launch that is split between devices.

use std::ops::Range;

use cutset_model::kernel::Language;

use super::Launch;

/// If the driver chooses the work-groups, a part is a multiple of up to so many work-items, which leaves it a choice.
const GRAIN: usize = 16;

impl Launch {
    /// Whether it is one plain launch of a kernel on its ports. An image's stand-in is not, and only OpenCL has offsets.
    pub fn can_be_split(&self) -> bool {
        let is_plain = self.private.is_empty() && self.program().language == Language::OpenCl;
        is_plain && matches!(&self.steps[..], [step] if step.varying.is_none())
    }

    /// How many work-groups it has along a dimension.
    pub fn groups_along(&self, dimension: usize) -> usize {
        self.steps[0].global[dimension] / self.group_size(dimension)
    }

    /// The work-items that cover `slices` out of `count` equal ones.
    ///
    /// Launches with the same sizes meet exactly. Others may have rounded their last work-group up by different amounts,
    /// so their parts overlap a little, which `may_overlap` asks for.
    pub fn items_of(&self, dimension: usize, slices: Range<usize>, count: usize, may_overlap: bool) -> Range<usize> {
        let groups = self.groups_along(dimension);
        let own = if may_overlap {
            slices.start * (groups - 1) / count..(slices.end * groups).div_ceil(count)
        } else {
            slices.start * groups / count..slices.end * groups / count
        };
        own.start * self.group_size(dimension)..own.end * self.group_size(dimension)
    }

    /// The launch of only these work-items. It fails unless they are whole work-groups of this one.
    pub fn part(&self, dimension: usize, items: Range<usize>) -> Result<Self, String> {
        if !self.can_be_split() {
            return Err("it cannot be split there".into());
        }
        let is_whole = [items.start, items.end].iter().all(|item| item.is_multiple_of(self.group_size(dimension)));
        if !is_whole || items.is_empty() || items.end > self.steps[0].global[dimension] {
            return Err(format!("the work-items {} to {} are not some of its work-groups", items.start, items.end));
        }
        let mut part = self.clone();
        let step = &mut part.steps[0];
        step.offset.resize(step.global.len(), 0);
        step.offset[dimension] += items.start;
        step.global[dimension] = items.len();
        Ok(part)
    }

    pub fn group_size(&self, dimension: usize) -> usize {
        let step = &self.steps[0];
        step.local.get(dimension).copied().unwrap_or(GRAIN.min(1 << step.global[dimension].trailing_zeros()))
    }
}
