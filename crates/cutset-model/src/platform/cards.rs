//! One GPU may be listed by two APIs. It is one device all the same.

use crate::device::{Api, Hardware};

/// The positions of one device in what a machine has: one for each API that reaches it.
pub struct Card(Vec<usize>);

/// NVIDIA's driver gives both APIs the same names, in the same order.
pub fn cards(found: &[Hardware]) -> Vec<Card> {
    let mut cards: Vec<Card> = Vec::new();
    for (position, hardware) in found.iter().enumerate() {
        let is_its_card = |card: &&mut Card| {
            card.0.iter().all(|other| found[*other].product == hardware.product && found[*other].api != hardware.api)
        };
        match cards.iter_mut().find(is_its_card) {
            Some(card) => card.0.push(position),
            None => cards.push(Card(vec![position])),
        }
    }
    cards
}

impl Card {
    pub fn positions(&self) -> &[usize] {
        &self.0
    }

    /// Of its positions whose hardware `suits`, that of the `preferred` API if there is one.
    pub(super) fn pick(&self, found: &[Hardware], preferred: Api, suits: impl Fn(&Hardware) -> bool) -> Option<usize> {
        let suitable = self.0.iter().copied().filter(|position| suits(&found[*position]));
        suitable.min_by_key(|position| found[*position].api != preferred)
    }
}
