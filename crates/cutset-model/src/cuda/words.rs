//! A text whose words can be replaced, while every line keeps its number.

use crate::tokens;

pub(crate) struct Words<'a> {
    text: &'a str,
    pub all: Vec<&'a str>,
    /// For each word.
    in_a_directive: Vec<bool>,
    replacements: Vec<Option<String>>,
}

impl<'a> Words<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut words = Self { text, all: Vec::new(), in_a_directive: Vec::new(), replacements: Vec::new() };
        for line in tokens::lines(text) {
            words.all.extend(&line.words);
            words.in_a_directive.resize(words.all.len(), line.words[0] == "#");
            words.replacements.resize(words.all.len(), None);
        }
        words
    }

    pub fn is_in_a_directive(&self, position: usize) -> bool {
        self.in_a_directive[position]
    }

    /// The first replacement of a word stands.
    pub fn replace(&mut self, position: usize, new: impl Into<String>) {
        if let Some(slot) = self.replacements.get_mut(position) {
            slot.get_or_insert_with(|| new.into());
        }
    }

    pub fn remove(&mut self, positions: impl IntoIterator<Item = usize>) {
        for position in positions {
            self.replace(position, "");
        }
    }

    /// The position of what closes the round or curly bracket at `opening`.
    pub fn closing(&self, opening: usize) -> usize {
        opening + 1 + tokens::enclosed(&self.all[opening..]).len()
    }

    /// The position of what closes the `<` at `opening`, if it is a bracket.
    pub fn closing_angle(&self, opening: usize) -> Option<usize> {
        let mut depth = 0;
        for (position, word) in self.all.iter().enumerate().skip(opening) {
            depth += match *word {
                "<" => 1,
                ">" => -1,
                ">>" => -2,
                ";" | "{" => return None,
                _ => 0,
            };
            if depth <= 0 {
                return Some(position);
            }
        }
        None
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        let mut copied = 0;
        for (word, replacement) in self.all.iter().zip(&self.replacements) {
            let Some(new) = replacement else { continue };
            let start = word.as_ptr().addr() - self.text.as_ptr().addr();
            text += &self.text[copied..start];
            text += new;
            copied = start + word.len();
        }
        text + &self.text[copied..]
    }
}
