//! Finds the sequence of launches that repeats, and chooses the launches that a model is made of.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::flow::{Flow, Source};
use super::history::{History, Version};

pub const MAX_TASKS: usize = 128;
const MAX_INPUT_SETS: usize = 4;
/// Repeats that only hand data to each other are steps of one computation, not frames. They stay tasks of their own in
/// a program of up to this many launches, or of the second number if it also launches something else.
const MAX_STEPS: [usize; 2] = [4, 16];
/// Where nothing repeats regularly, a kernel is kept up to this many times, and half as often with the same sizes.
const MAX_SAMPLES: usize = 4;

/// The launches of a model.
pub struct Frames {
    /// Frames that followed each other. They have the same calls, with arguments that are alike.
    pub sets: Vec<Vec<usize>>,
    /// How many frames the program had.
    pub count: usize,
    /// Whether the launches are only some of those in a frame.
    pub is_a_sample: bool,
}

/// A run of launches in which each is like the one a period before it.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Repetition {
    start: usize,
    end: usize,
    period: usize,
}

struct Chooser<'a> {
    history: &'a History,
    flow: &'a Flow,
}

pub fn choose(history: &History, flow: &Flow) -> Frames {
    let mut ids = HashMap::new();
    let calls: Vec<_> =
        (0..).zip(&history.launches).map(|(at, launch)| *ids.entry(&launch.call).or_insert(at)).collect();
    let chooser = Chooser { history, flow };
    let repetition = longest_repetition(&calls).filter(|own| 2 * (own.end - own.start) > calls.len());
    repetition.and_then(|own| chooser.frames(own)).unwrap_or_else(|| single_frame(history, (0..calls.len()).collect()))
}

/// The launches that are like none in the frames, as those that set a program up are.
pub fn outside(history: &History, frames: &Frames) -> Option<Frames> {
    let in_a_frame: HashSet<_> = frames.sets[0].iter().map(|launch| &history.launches[*launch].call).collect();
    let others = (0..history.launches.len()).filter(|launch| !in_a_frame.contains(&history.launches[*launch].call));
    (frames.count > 1).then(|| single_frame(history, others.collect()))
}

fn single_frame(history: &History, mut launches: Vec<usize>) -> Frames {
    launches.retain(|launch| history.launches[*launch].obstacle().is_none());
    let is_a_sample = launches.len() > MAX_TASKS;
    launches.retain(|launch| history.has_snapshot(*launch));
    Frames { sets: vec![if is_a_sample { sample(history, &launches) } else { launches }], count: 1, is_a_sample }
}

/// The first few launches of each kernel. Every kernel gets one before any gets a second.
fn sample(history: &History, launches: &[usize]) -> Vec<usize> {
    let mut by_call = HashMap::new();
    let mut by_kernel = HashMap::new();
    let mut ranked = Vec::new();
    for &launch in launches {
        let call = &history.launches[launch].call;
        let of_the_call = by_call.entry(call).or_insert(0);
        let of_the_kernel = by_kernel.entry((call.recipe, &call.entry)).or_insert(0);
        if *of_the_call < MAX_SAMPLES / 2 && *of_the_kernel < MAX_SAMPLES {
            ranked.push((*of_the_kernel, launch));
            *of_the_call += 1;
            *of_the_kernel += 1;
        }
    }
    ranked.sort();
    let mut chosen: Vec<_> = ranked.into_iter().take(MAX_TASKS).map(|(_, launch)| launch).collect();
    chosen.sort();
    chosen
}

/// The longest run of two periods or more, with the shortest period that it has.
fn longest_repetition(calls: &[u32]) -> Option<Repetition> {
    let mut longest: Option<Repetition> = None;
    for period in 1..=MAX_TASKS {
        let mut start = 0;
        for last in period..calls.len() {
            if calls[last] != calls[last - period] {
                start = last + 1 - period;
            }
            let length = last + 1 - start;
            if length >= 2 * period && longest.is_none_or(|known| length > known.end - known.start) {
                longest = Some(Repetition { start, end: last + 1, period });
            }
        }
    }
    longest
}

impl Repetition {
    fn count(self) -> usize {
        (self.end - self.start) / self.period
    }

    fn frame(self, number: usize) -> Range<usize> {
        let start = self.start + number * self.period;
        start..start + self.period
    }
}

impl Chooser<'_> {
    /// `None` if the launches are better kept as they are.
    fn frames(&self, of_calls: Repetition) -> Option<Frames> {
        let total = self.history.launches.len();
        // One kernel may run several times in a frame. Then the calls repeat sooner than the edges do.
        let periods = (of_calls.period..=MAX_TASKS).step_by(of_calls.period);
        let mut candidates = periods.map(|period| Repetition { period, ..of_calls });
        let regular = candidates.find(|own| self.is_regular(*own, of_calls.period));
        let repetition = self.at_its_best_start(regular.or((total > MAX_STEPS[1]).then_some(of_calls))?);

        let is_all = repetition.count() * repetition.period == total;
        if total <= MAX_STEPS[usize::from(!is_all)] && self.only_hands_on(repetition) {
            return None;
        }
        // A program's first frame may be unlike the others.
        let sets = [1, 0].map(|first| self.alike_frames(repetition, first, MAX_INPUT_SETS));
        let sets =
            sets.into_iter().max_by_key(Vec::len).filter(|sets| sets.first().is_some_and(|set| !set.is_empty()))?;
        Some(Frames { sets, count: repetition.count(), is_a_sample: false })
    }

    /// The launches with snapshots in each frame from `first` on, for as long as the frames are alike.
    fn alike_frames(&self, repetition: Repetition, first: usize, most: usize) -> Vec<Vec<usize>> {
        let history = self.history;
        let are_alike =
            |(own, other): (usize, usize)| match (&history.launches[own].snapshot, &history.launches[other].snapshot) {
                (Ok(own), Ok(other)) => own.is_like(other),
                (Err(own), Err(other)) => own == other,
                _ => false,
            };
        let frames = (first..repetition.count()).map(|number| repetition.frame(number));
        let alike = frames.take(most).take_while(|frame| frame.clone().zip(repetition.frame(first)).all(are_alike));
        let with_snapshots =
            alike.map(|frame| frame.filter(|launch| history.has_snapshot(*launch)).collect::<Vec<_>>());
        with_snapshots.filter(|launches| !launches.is_empty()).collect()
    }

    /// Whether the frames with snapshots have the same sizes and edges. Of three or more, the first need not.
    fn is_regular(&self, repetition: Repetition, shortest_period: usize) -> bool {
        let taken =
            |number| repetition.frame(number).map(|launch| self.history.has_snapshot(launch)).collect::<Vec<_>>();
        let whole = (0..repetition.count()).take_while(|number| taken(*number) == taken(0)).count();
        if whole < 2 {
            return repetition.period == shortest_period;
        }
        let first = usize::from(whole > 2);
        let edges = |number| self.edges(repetition, number, shortest_period);
        let has_few_to_compare = whole == 2 && repetition.period == shortest_period;
        self.alike_frames(repetition, first, whole - first).len() == whole - first
            && (has_few_to_compare || (first + 1..whole).all(|number| edges(number) == edges(first)))
    }

    /// For each port of a frame, how many launches back its writer is, if that is within the frame's length.
    fn edges(&self, repetition: Repetition, number: usize, shortest_period: usize) -> Vec<Option<usize>> {
        let edge = |reading: Version| {
            let writer = self.flow.source(reading).as_whole().filter(|writer| writer.launch >= repetition.start)?;
            let distance = reading.launch - writer.launch;
            // An output may hold anything that an earlier launch has left in a pool of buffers.
            let is_in_place = distance == shortest_period && writer.port == reading.port;
            (distance <= repetition.period && (is_in_place || !self.history[reading].is_written)).then_some(distance)
        };
        self.ports(repetition.frame(number)).map(edge).collect()
    }

    /// If the run may begin in the middle of a frame, the start that leaves the fewest edges between frames.
    fn at_its_best_start(&self, repetition: Repetition) -> Repetition {
        let is_cut_short = repetition.start == 0 && self.history.launches[0].number > 0;
        if !is_cut_short && (repetition.end - repetition.start).is_multiple_of(repetition.period) {
            return repetition;
        }
        let shifted = (0..repetition.period).map(|shift| Repetition { start: repetition.start + shift, ..repetition });
        let is_comparable = |own: &Repetition| {
            let taken = |launch| self.history.has_snapshot(launch);
            own.count() >= 2 && own.frame(1).all(|launch| taken(launch) == taken(launch - own.period))
        };
        let crossings = |own: &Repetition| {
            let (outputs, inputs): (Vec<_>, Vec<_>) =
                self.handed_on(*own).partition(|reading| self.history[*reading].is_written);
            (inputs.len(), outputs.len())
        };
        shifted.filter(is_comparable).min_by_key(crossings).unwrap_or(repetition)
    }

    /// Whether the second frame gets data from the first, and nothing new from the host.
    fn only_hands_on(&self, repetition: Repetition) -> bool {
        let is_new = |(now, earlier): (Version, Version)| {
            let port = &self.history[now];
            let is_the_hosts = matches!(self.flow.source(now), Source::Host { .. });
            is_the_hosts && !port.is_written && port.memory.before != self.history[earlier].memory.before
        };
        let changes = |reading: Version| self.history[reading].memory.before != self.history[reading].memory.after;
        let is_carried = |reading: Version| !self.history[reading].is_written || changes(reading);
        self.handed_on(repetition).any(is_carried)
            && !self.ports(repetition.frame(1)).zip(self.ports(repetition.frame(0))).any(is_new)
    }

    /// The ports of the second frame that hold what the first wrote.
    fn handed_on(&self, repetition: Repetition) -> impl Iterator<Item = Version> {
        let is_of_the_first = move |writer: Version| repetition.frame(0).contains(&writer.launch);
        self.ports(repetition.frame(1)).filter(move |reading| match self.flow.source(*reading) {
            Source::Whole(writer) => is_of_the_first(*writer),
            Source::Pieces(pieces) => pieces.iter().any(|piece| is_of_the_first(piece.source)),
            Source::Host { .. } => false,
        })
    }

    fn ports(&self, launches: Range<usize>) -> impl Iterator<Item = Version> {
        let captured = launches.filter(|launch| self.history.has_snapshot(*launch));
        captured
            .flat_map(|launch| (0..self.history.snapshot(launch).ports.len()).map(move |port| Version { launch, port }))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_longest_repetition_is_that_of_brute_force() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(2);
        for _ in 0..2000 {
            let calls: Vec<u32> = (0..random.random_range(0..14)).map(|_| random.random_range(0..3)).collect();
            let mut all = Vec::new();
            for start in 0..calls.len() {
                for end in start..=calls.len() {
                    let repeats = |period: &usize| (start + period..end).all(|at| calls[at] == calls[at - period]);
                    all.extend((1..=(end - start) / 2).filter(repeats).map(|period| Repetition { start, end, period }));
                }
            }
            let best =
                all.into_iter().min_by_key(|own| (std::cmp::Reverse(own.end - own.start), own.period, own.start));
            assert_eq!(longest_repetition(&calls), best, "{calls:?}");
        }
    }
}
