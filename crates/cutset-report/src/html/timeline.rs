//! The section that shows what each device did, over a few periods of a run.

use std::collections::HashSet;

use cutset_model::units::{Nanos, format_time};
use cutset_plan::timeline::{Activity, TimelineSpan};
use indexmap::IndexSet;
use maud::{Markup, html};

use super::scale::round_numbers;
use crate::palette::colour;
use crate::run::Run;
use crate::text::{abridged, clipped};

const PERIODS_SHOWN: u64 = 5;
// These are in pixels.
const WIDTH: f64 = 1100.0;
const LEFT: f64 = 170.0;
const RIGHT: f64 = WIDTH - 24.0;
const TRACK_HEIGHT: f64 = 24.0;
const CHARACTER_WIDTH: f64 = 7.0;
const THIN: f64 = 3.0;
const MIN_LABELLED_WIDTH: f64 = 40.0;

/// The part of the run that is shown.
struct Window {
    start: Nanos,
    end: Nanos,
}

/// One row of the drawing.
#[derive(PartialEq, Eq, Hash)]
struct Track<'a> {
    device: &'a str,
    lane: Option<usize>,
    /// Where frames are worked on side by side, a lane has its copies and its kernels in one row.
    activity: Option<Activity>,
}

pub(super) fn section(run: &Run) -> Option<Markup> {
    let with_lanes: HashSet<_> = run.timeline.iter().filter(|span| span.lane > 0).map(|span| &span.device).collect();
    let is_wide = !with_lanes.is_empty() || run.stages.iter().any(|stage| stage.is_replica);
    let track_of = |span| Track::of(span, &with_lanes, is_wide);
    let tracks: IndexSet<_> = run.timeline.iter().map(track_of).collect();
    let window = Window::of(run, if is_wide { PERIODS_SHOWN.max(2 * tracks.len() as u64) } else { PERIODS_SHOWN })?;
    let shown: Vec<_> = run.timeline.iter().filter(|span| window.shows(span)).collect();
    let bottom = TRACK_HEIGHT * tracks.len() as f64;
    let description = "What each device did, over a few periods";
    Some(html! {
        .card.scroll {
            svg.chart.wide viewBox={ "0 0 " (WIDTH) " " (bottom + 20.0) } role="img" aria-label=(description) {
                (grid(&window, bottom))
                @for (row, track) in tracks.iter().enumerate() {
                    text x=(LEFT - 10.0) y=(TRACK_HEIGHT * row as f64 + 16.0) text-anchor="end" { (track.label()) }
                }
                @for spans in shown.chunk_by(|earlier, later| window.joins(earlier, later)) {
                    @let row = tracks.get_index_of(&track_of(spans[0])).expect("every span has a track");
                    (block(&window, spans, TRACK_HEIGHT * row as f64))
                }
            }
            p.quiet { "Each frame has its own colour, and copies are paler. " code { "--timeline FILE" } " writes this for Perfetto." }
        }
    })
}

fn grid(window: &Window, bottom: f64) -> Markup {
    let ticks = round_numbers(0.0, (window.end - window.start) as f64).into_iter().map(|tick| tick as Nanos);
    html! {
        @for tick in ticks {
            @let x = window.x(window.start + tick);
            line.grid x1=(x) x2=(x) y2=(bottom) {}
            text x=(x) y=(bottom + 15.0) text-anchor="middle" { @if tick == 0 { "0" } @else { (format_time(tick)) } }
        }
    }
}

/// One rectangle, for spans that follow each other.
fn block(window: &Window, spans: &[&TimelineSpan], top: f64) -> Markup {
    let first = spans[0];
    let end = spans[spans.len() - 1].end_ns;
    let left = window.x(first.start_ns);
    let width = window.x(end) - left;
    // A gap sets neighbours apart, and the shortest span can still be seen.
    let drawn_width = format!("{:.1}", (width - 0.6).max(0.8));
    let names = abridged(spans.iter().map(|span| &span.name), 4);
    html! {
        rect x=(left) y=(top + 3.0) width=(drawn_width) height=(TRACK_HEIGHT - 6.0) fill=(colour(first.frame as usize))
            opacity=[(first.activity != Activity::Run).then_some(0.55)] {
            title { (names) ", frame " (first.frame) ": " (format_time(end - first.start_ns)) }
        }
        @if spans.len() == 1 && width > MIN_LABELLED_WIDTH {
            text.inside x=(left + 4.0) y=(top + 16.0) { (clipped(&first.name, (width / CHARACTER_WIDTH) as usize - 1)) }
        }
    }
}

impl Window {
    /// Starts where the pipeline has had time to fill, and ends before the record does.
    fn of(run: &Run, periods: u64) -> Option<Self> {
        let first_frame = run.timeline.iter().map(|span| span.frame).min()?;
        let last_frame = run.timeline.iter().map(|span| span.frame).max()?;
        let spans_of = |frame: u64| run.timeline.iter().filter(move |span| span.frame == frame);
        let start = spans_of(first_frame + (last_frame - first_frame) / 3).map(|span| span.start_ns).min()?;
        let end_of_record = spans_of(last_frame).map(|span| span.end_ns).max()?;
        let end = end_of_record.min(start + periods * run.measured_period_ns);
        Some(Self { start, end: end.max(start + 1) })
    }

    fn shows(&self, span: &TimelineSpan) -> bool {
        span.end_ns > self.start && span.start_ns < self.end
    }

    /// A time's place, to a tenth of a pixel.
    fn x(&self, time: Nanos) -> f64 {
        let share = (time.clamp(self.start, self.end) - self.start) as f64 / (self.end - self.start) as f64;
        (10.0 * (LEFT + share * (RIGHT - LEFT))).round() / 10.0
    }

    /// Whether two neighbours are too thin to tell apart, and so are drawn as one.
    fn joins(&self, earlier: &TimelineSpan, later: &TimelineSpan) -> bool {
        let is_thin = |span: &TimelineSpan| self.x(span.end_ns) - self.x(span.start_ns) < THIN;
        let are_alike =
            earlier.stage == later.stage && earlier.activity == later.activity && earlier.frame == later.frame;
        let gap = self.x(later.start_ns) - self.x(earlier.end_ns);
        are_alike && is_thin(earlier) && is_thin(later) && gap < 1.0
    }
}

impl<'a> Track<'a> {
    fn of(span: &'a TimelineSpan, with_lanes: &HashSet<&String>, is_wide: bool) -> Self {
        let lane = with_lanes.contains(&span.device).then_some(span.lane);
        Self { device: &span.device, lane, activity: (!is_wide).then_some(span.activity) }
    }

    fn label(&self) -> String {
        let lane = self.lane.map(|lane| format!(": lane {}", lane + 1)).unwrap_or_default();
        let activity = self.activity.map(|activity| format!(": {}", activity.name())).unwrap_or_default();
        format!("{}{lane}{activity}", clipped(self.device, 14))
    }
}
