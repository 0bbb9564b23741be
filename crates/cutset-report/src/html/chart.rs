//! Scatter plots as inline SVG.

use std::collections::HashSet;

use maud::{Markup, html};

use super::scale::Scale;

const WIDTH: f64 = 500.0;
const HEIGHT: f64 = 270.0;
// The edges of the plot, in pixels. The labels lie outside them.
const LEFT: f64 = 76.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 24.0;
const BOTTOM: f64 = HEIGHT - 40.0;
/// Dots that are closer than so many pixels would only cover each other.
const GRAIN: f64 = 3.0;

pub(super) struct Chart<'a> {
    pub x: Scale<'a>,
    pub y: Scale<'a>,
}

/// A place in a chart, in the units of its axes.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub x: f64,
    pub y: f64,
}

impl Chart<'_> {
    /// Draws the axes, with `marks` over them. `description` is for screen readers.
    pub fn draw(&self, description: &str, marks: Markup) -> Markup {
        html! {
            svg.chart viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(description) {
                @for tick in self.y.ticks() {
                    @let y = self.pixel_y(tick.value);
                    line.grid x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                    text x=(LEFT - 8.0) y=(y + 4.0) text-anchor="end" { (tick.label) }
                }
                @for tick in self.x.ticks() {
                    @let x = self.pixel_x(tick.value);
                    line.grid x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM) {}
                    text x=(x) y=(BOTTOM + 16.0) text-anchor="middle" { (tick.label) }
                }
                text x=(RIGHT) y=(HEIGHT - 4.0) text-anchor="end" { (self.x.title) }
                text x=(LEFT) y="13" { (self.y.title) }
                (marks)
            }
        }
    }

    /// Many dots as one path, which costs a page far less than an element for each.
    pub fn cloud(&self, class: &str, spots: impl IntoIterator<Item = Spot>) -> Markup {
        let mut covered = HashSet::new();
        let mut path = String::new();
        for spot in spots {
            let x = self.pixel_x(spot.x);
            let y = self.pixel_y(spot.y);
            if covered.insert([(x / GRAIN) as i32, (y / GRAIN) as i32]) {
                path += &format!("M{x} {y}h0");
            }
        }
        html! { path class={ "cloud " (class) } d=(path) {} }
    }

    /// A line that stays level from each spot until it is below or above the next.
    pub fn stairs(&self, spots: impl IntoIterator<Item = Spot>) -> Markup {
        let mut path = String::new();
        for spot in spots {
            let x = self.pixel_x(spot.x);
            let y = self.pixel_y(spot.y);
            path += &if path.is_empty() { format!("M{x} {y}") } else { format!("H{x}V{y}") };
        }
        html! { path.stairs d=(path) {} }
    }

    pub fn dot(&self, class: &str, spot: Spot, hint: &str) -> Markup {
        html! { circle class=(class) cx=(self.pixel_x(spot.x)) cy=(self.pixel_y(spot.y)) r="4.5" { title { (hint) } } }
    }

    pub fn label(&self, spot: Spot, text: &str) -> Markup {
        let x = self.pixel_x(spot.x);
        let y = self.pixel_y(spot.y) - 7.0;
        let has_room_to_the_right = x <= 0.7 * WIDTH;
        if has_room_to_the_right {
            html! { text.label x=(x + 8.0) y=(y) text-anchor="start" { (text) } }
        } else {
            html! { text.label x=(x - 8.0) y=(y) text-anchor="end" { (text) } }
        }
    }

    fn pixel_x(&self, value: f64) -> f64 {
        (LEFT + self.x.share(value) * (RIGHT - LEFT)).round()
    }

    fn pixel_y(&self, value: f64) -> f64 {
        (BOTTOM - self.y.share(value) * (BOTTOM - TOP)).round()
    }
}
