//! Collects what a recording holds that is not used as it stands, and words the warnings about it.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

/// A warning lists at most so many places or names.
const MAX_LISTED: usize = 10;
/// A warning quotes at most so many characters of a file's text.
const MAX_QUOTED: usize = 60;

/// A row's line, or its number among the entries of a JSON file that has them all in one line.
pub(super) type Place = u32;

/// What a [`Place`] counts.
#[derive(Clone, Copy)]
pub(super) enum Counting {
    Lines,
    Entries,
}

/// Why a row is not used as it stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Concern {
    UnlistedValue,
    OtherParameters,
    Infeasible,
    Repeated,
    NoTime,
    UnknownStatus,
    OtherUnit,
}

#[derive(Clone)]
pub(super) struct Notes {
    counting: Counting,
    /// Each remark is about the whole file, and follows its name in a sentence.
    remarks: Vec<String>,
    rows: BTreeMap<Concern, Places>,
    unread: IndexSet<String>,
}

/// The rows that have one concern.
#[derive(Clone, Default)]
struct Places {
    count: usize,
    earliest: BTreeSet<Place>,
    /// What is the matter with the very first, if there is more to say.
    detail: Option<String>,
}

impl Notes {
    pub fn new(counting: Counting) -> Self {
        Self { counting, remarks: Vec::new(), rows: BTreeMap::new(), unread: IndexSet::new() }
    }

    pub fn remark(&mut self, remark: impl Into<String>) {
        self.remarks.push(remark.into());
    }

    /// Notes a row. Rows may come in any order, and `detail` is called only for the earliest so far.
    pub fn row(&mut self, concern: Concern, place: Place, detail: impl FnOnce() -> Option<String>) {
        let places = self.rows.entry(concern).or_default();
        if places.earliest.first().is_none_or(|first| place < *first) {
            places.detail = detail();
        }
        places.count += 1;
        places.earliest.insert(place);
        if places.earliest.len() > MAX_LISTED {
            places.earliest.pop_last();
        }
    }

    /// Notes a field that has a value and is not read.
    pub fn unread(&mut self, name: &str) {
        if self.unread.len() <= MAX_LISTED && !self.unread.contains(name) {
            self.unread.insert(name.to_owned());
        }
    }

    pub fn counting(&self) -> Counting {
        self.counting
    }

    pub fn warnings(&self, file: &str) -> Vec<String> {
        let mut warnings: Vec<_> = self.remarks.iter().map(|remark| format!("{file} {remark}")).collect();
        for (concern, places) in &self.rows {
            warnings.push(format!("{file}: {}: {}", concern.describe(), places.describe(self.counting)));
        }
        if !self.unread.is_empty() {
            let names: Vec<_> = self.unread.iter().take(MAX_LISTED).map(|name| quoted(name)).collect();
            let more = if self.unread.len() > MAX_LISTED { " and more" } else { "" };
            warnings.push(format!("{file}: values that are no single metric are not read: {}{more}", names.join(", ")));
        }
        warnings
    }
}

impl Concern {
    fn describe(self) -> &'static str {
        match self {
            Self::UnlistedValue => "a row with a value that the model does not list is left out",
            Self::OtherParameters => "a row with other parameters than the first is left out",
            Self::Infeasible => "a row that the model's constraints or the device's limits exclude is left out",
            Self::Repeated => "a row that repeats a configuration replaces the earlier one",
            Self::NoTime => "a row without a time counts as a failed launch",
            Self::UnknownStatus => "a row with an unknown status counts as a failed launch",
            Self::OtherUnit => "a metric is left out of a row that has it in another unit than the first row did",
        }
    }
}

impl Places {
    fn describe(&self, counting: Counting) -> String {
        let listed: Vec<_> = self.earliest.iter().map(Place::to_string).collect();
        let noun = if self.count == 1 { counting.singular() } else { counting.plural() };
        let mut text = format!("{noun} {}", listed.join(", "));
        if self.count > listed.len() {
            text += &format!(" and {} more", self.count - listed.len());
        }
        if let Some(detail) = &self.detail {
            text += &format!(". {} {detail}", if self.count == 1 { "It" } else { "The first" });
        }
        text
    }
}

impl Counting {
    pub fn singular(self) -> &'static str {
        match self {
            Self::Lines => "line",
            Self::Entries => "entry",
        }
    }

    fn plural(self) -> &'static str {
        match self {
            Self::Lines => "lines",
            Self::Entries => "entries",
        }
    }
}

/// Puts a file's text in backticks, cut short if it is long.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}
