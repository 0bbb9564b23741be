//! Follows bytes through one copy after another.

use std::ops::Range;

use cutset_layer::trace::{Pitched, Region};

/// The ranges of each row: where it comes from, and where it goes.
pub fn rows(region: Region) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let [bytes, rows, slices] = region.extents;
    (0..rows * slices).map(move |count| {
        let range = |own: Pitched| {
            let start = own.start + count % rows * own.row_pitch + count / rows * own.slice_pitch;
            start..start + bytes
        };
        (range(region.from), range(region.to))
    })
}

/// The one copy that does what `first` and then `second` do. It is `None` if no byte goes through both, and if those
/// that do are no simple region.
pub fn chained(first: Region, second: Region) -> Option<Region> {
    let written = span(first.to, first.extents);
    let read = span(second.from, second.extents);
    match (is_linear(first), is_linear(second)) {
        (true, true) => {
            let both = written.start.max(read.start)..written.end.min(read.end);
            let from = first.from.start + both.start - written.start;
            let to = second.to.start + both.start - read.start;
            (!both.is_empty()).then(|| Region::linear(from, to, both.len()))
        }
        (true, false) if holds(&written, &read) => {
            let start = first.from.start + read.start - written.start;
            Some(Region { from: Pitched { start, ..second.from }, ..second })
        }
        (false, true) if holds(&read, &written) => {
            let start = second.to.start + written.start - read.start;
            Some(Region { to: Pitched { start, ..first.to }, ..first })
        }
        _ => None,
    }
}

/// Whether `later` writes every byte that `earlier` does.
pub fn overwrites(later: Region, earlier: Region) -> bool {
    let is_the_same = later.extents == earlier.extents && later.to == earlier.to;
    is_the_same || (is_linear(later) && holds(&span(later.to, later.extents), &span(earlier.to, earlier.extents)))
}

fn is_linear(region: Region) -> bool {
    let bytes: usize = region.extents.iter().product();
    [region.from, region.to].iter().all(|end| span(*end, region.extents).len() == bytes)
}

/// From its first byte to its last, with any gaps.
fn span(end: Pitched, [bytes, rows, slices]: [usize; 3]) -> Range<usize> {
    end.start..end.start + bytes + rows.saturating_sub(1) * end.row_pitch + slices.saturating_sub(1) * end.slice_pitch
}

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;

    const SIZE: usize = 200;

    fn any_region(random: &mut Pcg64Mcg) -> Region {
        if random.random() {
            return Region::linear(random.random_range(0..20), random.random_range(0..20), random.random_range(1..150));
        }
        let extents = [random.random_range(1..5), random.random_range(1..4), random.random_range(1..3)];
        let mut end = || {
            let row_pitch = extents[0] + random.random_range(0..2);
            Pitched {
                start: random.random_range(0..60),
                row_pitch,
                slice_pitch: row_pitch * (extents[1] + random.random_range(0..2)),
            }
        };
        Region { extents, from: end(), to: end() }
    }

    fn copied(source: &[Option<usize>], region: Region) -> Vec<Option<usize>> {
        let mut target = vec![None; SIZE];
        for (from, to) in rows(region) {
            target[to].copy_from_slice(&source[from]);
        }
        target
    }

    #[test]
    fn a_chained_copy_moves_what_the_two_copies_do() {
        let mut random = Pcg64Mcg::seed_from_u64(1);
        let source: Vec<_> = (0..SIZE).map(Some).collect();
        let mut with_gaps = 0;
        for _ in 0..5000 {
            let first = any_region(&mut random);
            let second = any_region(&mut random);
            let Some(both) = chained(first, second) else { continue };
            assert_eq!(copied(&source, both), copied(&copied(&source, first), second), "{first:?} {second:?}");
            with_gaps += usize::from(!is_linear(both));
        }
        assert!(with_gaps > 500, "{with_gaps}");
    }
}
