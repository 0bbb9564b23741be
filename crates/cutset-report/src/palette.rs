//! The colours that tell devices and frames apart.

/// These are readable on white and on near-black, and stay apart with most kinds of colour blindness.
const COLOURS: [&str; 8] = ["#3b82d6", "#e8862a", "#2fa37a", "#c765b4", "#d9534f", "#8d7be0", "#a39a2b", "#35a8c2"];

pub(crate) fn colour(number: usize) -> &'static str {
    COLOURS[number % COLOURS.len()]
}
