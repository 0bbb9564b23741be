//! Names for files and tasks, from names that a program chose.

use std::collections::HashSet;

/// Longer names are cut, to leave room in a file's name.
const MAX_LENGTH: usize = 100;

/// Gives each name out once. Letter case does not tell names apart, as on some file systems.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    /// `wanted` with only the characters that are safe in a path, and with a number if that is taken.
    pub fn unique(&mut self, wanted: &str) -> String {
        let is_safe = |own: char| own.is_ascii_alphanumeric() || own == '.';
        let plain: String = wanted.chars().take(MAX_LENGTH).map(|own| if is_safe(own) { own } else { '_' }).collect();
        let plain = if plain.starts_with('.') || plain.is_empty() { format!("_{plain}") } else { plain };
        let numbered = (2..).map(|number| format!("{plain}_{number}"));
        let mut all = std::iter::once(plain.clone()).chain(numbered);
        all.find(|name| self.0.insert(name.to_lowercase())).expect("there is always another number")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_in_its_folder_and_apart_from_the_others() {
        let mut names = Names::default();
        let given = ["..", "a/b", "a_b", "A_B", "größe"].map(|name| names.unique(name));
        assert_eq!(given, ["_..", "a_b", "a_b_2", "A_B_3", "gr__e"]);
    }
}
