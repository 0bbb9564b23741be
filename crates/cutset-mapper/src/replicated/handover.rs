//! Where the buffers that cross a cut can be had, which decides what later stages must copy.
//!
//! A buffer passes without a copy only between stages that are both wholly in one shared context. So a stage chooses a
//! *home*, and with one it chooses which of its buffers to copy out all the same. Later stages must live with that.

use cutset_plan::DeviceSet;
use cutset_plan::ids::BufferId;

use super::stage::Stage;
use crate::cuts::Family;
use crate::problem::Problem;

/// With more choices than this of what to copy out, a stage copies all or nothing, and the search proves nothing.
const MAX_CHOICES: usize = 8;

/// The shared context that has all of a stage's devices. A stage without one may have any, and pays for every copy.
pub(super) type Home = Option<DeviceSet>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Whereabouts {
    home: Home,
    is_on_the_host: bool,
}

/// An entry for each buffer that crosses a cut, in the family's order.
pub(super) type Handover = Vec<Whereabouts>;

/// One way for a stage to take its buffers and pass them on.
pub(super) struct Copies {
    /// Those that it copies out, other than outputs.
    pub downloads: Vec<BufferId>,
    pub handover: Handover,
}

const ON_THE_HOST: Whereabouts = Whereabouts { home: None, is_on_the_host: true };

pub(super) fn homes(problem: &Problem) -> Vec<Home> {
    let firsts = problem.device_ids().filter(|device| problem.peers[*device].first() == Some(*device));
    let shared = firsts.map(|first| problem.peers[first]).filter(|context| context.len() > 1);
    let mut homes: Vec<Home> = shared.map(Some).collect();
    if homes != [Some(problem.all_devices())] {
        homes.push(None);
    }
    homes
}

/// Only the host's inputs cross the empty cut.
pub(super) fn at_the_start(family: &Family) -> Handover {
    family.crossing(0).map(|_| ON_THE_HOST).collect()
}

impl Stage<'_> {
    /// The crossing buffers that the stage copies in. Returns `None` if one is out of its reach.
    pub fn uploads(self, given: &Handover, home: Home) -> Option<Vec<BufferId>> {
        let mut uploads = Vec::new();
        for (buffer, place) in self.family.crossing(self.from).zip(given) {
            let is_at_hand = home.is_some() && place.home == home;
            if !is_at_hand && self.reads(buffer) {
                uploads.push(place.is_on_the_host.then_some(buffer)?);
            }
        }
        Some(uploads)
    }

    /// Adds each choice of what to copy out to `choices`. Returns false if some are left out.
    pub fn choose_downloads(self, given: &Handover, home: Home, choices: &mut Vec<Copies>) -> bool {
        if home.is_none() || home == Some(self.problem.all_devices()) {
            choices.push(self.copies(given, home, &|_| home.is_none()));
            return true;
        }
        // Buffers with the same later readers are needed on the host together, or not at all.
        let later_readers = |buffer: BufferId| {
            let readers = self.problem.graph.buffers[buffer].consumers.iter();
            readers.filter(|reader| !self.family.has(self.to, **reader)).collect::<Vec<_>>()
        };
        let optional = self.family.crossing(self.to).filter(|buffer| self.writes(*buffer) && !self.is_output(*buffer));
        let mut groups: Vec<_> = optional.map(later_readers).collect();
        groups.sort_unstable();
        groups.dedup();
        if groups.len() > MAX_CHOICES {
            choices.extend([true, false].map(|all| self.copies(given, home, &|_| all)));
            return false;
        }
        for chosen in 0..1usize << groups.len() {
            let is_chosen = |buffer| groups.binary_search(&later_readers(buffer)).is_ok_and(|at| chosen >> at & 1 == 1);
            choices.push(self.copies(given, home, &is_chosen));
        }
        true
    }

    fn copies(self, given: &Handover, home: Home, is_copied_out: &dyn Fn(BufferId) -> bool) -> Copies {
        let mut copies = Copies { downloads: Vec::new(), handover: Handover::new() };
        for buffer in self.family.crossing(self.to) {
            if !self.writes(buffer) {
                let position = self.family.crossing(self.from).position(|earlier| earlier == buffer);
                copies.handover.push(given[position.expect("an older buffer has crossed the earlier cut")]);
                continue;
            }
            let is_downloaded = !self.is_output(buffer) && is_copied_out(buffer);
            if is_downloaded {
                copies.downloads.push(buffer);
            }
            copies.handover.push(Whereabouts { home, is_on_the_host: is_downloaded || self.is_output(buffer) });
        }
        copies
    }

    fn reads(self, buffer: BufferId) -> bool {
        self.problem.graph.buffers[buffer].consumers.iter().any(|reader| self.has(*reader))
    }

    fn writes(self, buffer: BufferId) -> bool {
        self.problem.graph.buffers[buffer].producer.is_some_and(|writer| self.has(writer))
    }

    fn is_output(self, buffer: BufferId) -> bool {
        self.problem.graph.buffers[buffer].output
    }
}
