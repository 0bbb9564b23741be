//! Scatter plots as inline SVG.

use std::collections::HashSet;

use maud::{Markup, html};

const WIDTH: f64 = 500.0;
const HEIGHT: f64 = 270.0;
/// Left, right, top and bottom.
const MARGINS: [f64; 4] = [76.0, 24.0, 24.0, 40.0];
/// Dots closer than this would only cover each other.
const GRAIN: f64 = 3.0;
/// Values that span more than this factor get a logarithmic axis.
const LOG_SPAN: f64 = 8.0;

pub(super) struct Axis<'a> {
    title: String,
    format: Box<dyn Fn(f64) -> String + 'a>,
    range: [f64; 2],
    is_log: bool,
}

pub(super) struct Chart<'a> {
    pub x: Axis<'a>,
    pub y: Axis<'a>,
}

impl<'a> Axis<'a> {
    pub fn new(title: &str, values: impl Iterator<Item = f64>, format: impl Fn(f64) -> String + 'a) -> Self {
        let [low, high] = values.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
        let is_log = low > 0.0 && high / low > LOG_SPAN;
        let range = match high - low {
            _ if is_log => [low / 1.15, high * 1.15],
            span if span > 0.0 => [low - 0.06 * span, high + 0.06 * span],
            _ => [-1.0, 1.0].map(|side| high + side * if high == 0.0 { 1.0 } else { 0.1 * high.abs() }),
        };
        Self {
            title: title.to_owned(),
            format: Box::new(format),
            range: if low >= 0.0 { range.map(|end| end.max(0.0)) } else { range },
            is_log,
        }
    }

    /// From 0 to 1.
    fn place(&self, value: f64) -> f64 {
        let [low, high, value] =
            [self.range[0], self.range[1], value].map(|value| if self.is_log { value.ln() } else { value });
        (value - low) / (high - low)
    }

    fn ticks(&self) -> Vec<(f64, String)> {
        let [low, high] = self.range;
        let mut values = if self.is_log {
            let decades = low.log10().floor() as i32..=high.log10().ceil() as i32;
            let digits: &[f64] = if high / low > 300.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
            let stride = decades.clone().count().div_ceil(8);
            decades
                .step_by(stride)
                .flat_map(|decade| digits.iter().map(move |digit| digit * 10f64.powi(decade)))
                .collect()
        } else {
            round_numbers(low, high)
        };
        values.retain(|value| (low..=high).contains(value));
        let mut ticks: Vec<_> = values.into_iter().map(|value| (value, (self.format)(value))).collect();
        ticks.dedup_by(|a, b| a.1 == b.1);
        ticks
    }
}

/// About five multiples of 1, 2 or 5 times a power of ten.
pub(super) fn round_numbers(low: f64, high: f64) -> Vec<f64> {
    let decade = 10f64.powf(((high - low) / 6.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|digit| (high - low) / (digit * decade) <= 6.0).unwrap_or(10.0) * decade;
    (0..8).map(|at| ((low / step).ceil() + f64::from(at)) * step).filter(|value| *value <= high).collect()
}

impl Chart<'_> {
    pub fn draw(&self, label: &str, marks: Markup) -> Markup {
        let [left, right, top, bottom] = MARGINS;
        html! {
            svg.chart viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(label) {
                @for (value, text) in self.y.ticks() {
                    @let [_, y] = self.at([self.x.range[0], value]);
                    line.grid x1=(left) x2=(WIDTH - right) y1=(y) y2=(y) {}
                    text x=(left - 8.0) y=(y + 4.0) text-anchor="end" { (text) }
                }
                @for (value, text) in self.x.ticks() {
                    @let [x, _] = self.at([value, self.y.range[0]]);
                    line.grid x1=(x) x2=(x) y1=(top) y2=(HEIGHT - bottom) {}
                    text x=(x) y=(HEIGHT - bottom + 16.0) text-anchor="middle" { (text) }
                }
                text x=(WIDTH - right) y=(HEIGHT - 4.0) text-anchor="end" { (self.x.title) }
                text x=(left) y="13" { (self.y.title) }
                (marks)
            }
        }
    }

    /// One path, which costs a page far less than an element for each.
    pub fn cloud(&self, class: &str, points: impl Iterator<Item = [f64; 2]>) -> Markup {
        let mut covered = HashSet::new();
        let shown = points
            .map(|point| self.at(point))
            .filter(|place| covered.insert(place.map(|along| (along / GRAIN) as i32)));
        html! { path class={ "cloud " (class) } d=(shown.map(|[x, y]| format!("M{x} {y}h0")).collect::<String>()) {} }
    }

    /// Level from each point until it is below or above the next.
    pub fn stairs(&self, points: impl Iterator<Item = [f64; 2]>) -> Markup {
        let step = |(at, [x, y]): (usize, [f64; 2])| if at == 0 { format!("M{x} {y}") } else { format!("H{x}V{y}") };
        html! { path.stairs d=(points.map(|point| self.at(point)).enumerate().map(step).collect::<String>()) {} }
    }

    pub fn dot(&self, class: &str, point: [f64; 2], hint: &str) -> Markup {
        let [x, y] = self.at(point);
        html! { circle class=(class) cx=(x) cy=(y) r="4.5" { title { (hint) } } }
    }

    pub fn label(&self, point: [f64; 2], text: &str) -> Markup {
        let [x, y] = self.at(point);
        let (shift, anchor) = if x > 0.7 * WIDTH { (-8.0, "end") } else { (8.0, "start") };
        html! { text.label x=(x + shift) y=(y - 7.0) text-anchor=(anchor) { (text) } }
    }

    fn at(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [left, right, top, bottom] = MARGINS;
        [left + self.x.place(x) * (WIDTH - left - right), HEIGHT - bottom - self.y.place(y) * (HEIGHT - top - bottom)]
            .map(f64::round)
    }
}
