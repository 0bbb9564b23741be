//! Finds the entries and the other fields in a JSON recording's text, without building any of them.
//!
//! An interrupted tuner leaves its file unclosed, so the text may end anywhere. Its whole entries count.

use std::fmt;
use std::ops::Range;

use cutset_model::stop::Stop;
use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::recording::error::{MAX_NAMES, MAX_ROW_BYTES, MAX_ROWS, ReadError};

/// Python's `json` module writes these for the floats that JSON has no spelling for.
const PYTHON_CONSTANTS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
/// An interruption is noticed after so many bytes.
const BYTES_BETWEEN_CHECKS: usize = 1 << 20;

pub(super) struct Scan<'a> {
    pub fields: Fields<'a>,
    pub list: ListKey,
    /// Where each entry is in the text.
    pub entries: Vec<Range<u32>>,
    pub is_cut_short: bool,
}

/// The key that the entries stand under, which tells the format.
#[derive(Clone, Copy)]
pub(super) enum ListKey {
    T4,
    KernelTuner,
    Ktt,
}

/// The fields of the outermost object, but for the entries.
#[derive(Default)]
pub(super) struct Fields<'a>(IndexMap<String, &'a RawValue>);

impl<'a> Scan<'a> {
    pub fn of(text: &'a str, stop: &Stop) -> Result<Self, ReadError> {
        let mut scanner =
            Scanner { text, stop, fields: Fields::default(), list: None, entries: Vec::new(), refusal: None };
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let ending = deserializer.deserialize_map(&mut scanner).and_then(|()| deserializer.end());
        let Scanner { fields, list, entries, refusal, .. } = scanner;
        let is_cut_short = match (refusal, ending) {
            (Some(refusal), _) => return Err(refusal),
            (None, Ok(())) => false,
            (None, Err(error)) if error.is_eof() && list.is_some() => true,
            (None, Err(error)) => return Err(ReadError::Invalid(error.to_string())),
        };
        let Some(list) = list else {
            return Err(ReadError::invalid("it has neither the `results` of T4 nor the `cache` of Kernel Tuner"));
        };
        if entries.is_empty() {
            return Err(ReadError::invalid("it has no entries"));
        }
        Ok(Self { fields, list, entries, is_cut_short })
    }
}

impl ListKey {
    fn of(key: &str) -> Option<Self> {
        match key {
            "results" => Some(Self::T4),
            "cache" => Some(Self::KernelTuner),
            "Results" => Some(Self::Ktt),
            _ => None,
        }
    }
}

impl Fields<'_> {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Builds one field. It is null if it is missing.
    pub fn get(&self, name: &str) -> Result<Json, ReadError> {
        let Some(text) = self.0.get(name).map(|raw| raw.get()) else { return Ok(Json::Null) };
        if text.len() > MAX_ROW_BYTES {
            return Err(ReadError::too_long(&format!("`{name}`")));
        }
        serde_json::from_str(text).map_err(|error| ReadError::Invalid(format!("in `{name}`: {error}")))
    }
}

/// Turns each of Python's constants into an empty string, which every format reads as no value. It is padded to the
/// same length, so that an error's line and column stay true.
pub(super) fn blank_python_constants(text: &mut String, stop: &Stop) -> Result<(), ReadError> {
    let mut is_in_string = false;
    let mut offset = 0;
    while let Some(&byte) = text.as_bytes().get(offset) {
        if offset.is_multiple_of(BYTES_BETWEEN_CHECKS) {
            ReadError::check(stop)?;
        }
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => offset += 1,
            b'N' | b'I' | b'-' if !is_in_string => offset += blank_constant_at(text, offset).saturating_sub(1),
            _ => {}
        }
        offset += 1;
    }
    Ok(())
}

/// Returns the length of the constant that stood at `offset`, or 0 if there is none.
fn blank_constant_at(text: &mut String, offset: usize) -> usize {
    for constant in PYTHON_CONSTANTS {
        if text[offset..].starts_with(constant) {
            text.replace_range(offset..offset + constant.len(), &format!("{:1$}", "\"\"", constant.len()));
            return constant.len();
        }
        if constant.starts_with(&text[offset..]) {
            // The file is cut short within the constant.
            text.truncate(offset);
            break;
        }
    }
    0
}

struct Scanner<'a, 's> {
    text: &'a str,
    stop: &'s Stop,
    fields: Fields<'a>,
    list: Option<ListKey>,
    entries: Vec<Range<u32>>,
    /// Why the scanner gave up. serde's own errors can carry only a text.
    refusal: Option<ReadError>,
}

impl Scanner<'_, '_> {
    fn add_entry(&mut self, entry: &RawValue) -> Result<(), ReadError> {
        ReadError::check(self.stop)?;
        if self.entries.len() == MAX_ROWS {
            return Err(ReadError::too_many("rows", MAX_ROWS));
        }
        let entry = entry.get();
        if entry.len() > MAX_ROW_BYTES {
            return Err(ReadError::too_long(&format!("entry {}", self.entries.len() + 1)));
        }
        // The entry is a slice of the text.
        let start = entry.as_ptr().addr() - self.text.as_ptr().addr();
        self.entries.try_reserve(1)?;
        self.entries.push(start as u32..(start + entry.len()) as u32);
        Ok(())
    }

    fn refuse<E: de::Error>(&mut self, refusal: ReadError) -> Result<(), E> {
        self.refusal = Some(refusal);
        Err(E::custom("refused"))
    }
}

impl<'a> Visitor<'a> for &mut Scanner<'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if self.fields.0.len() == MAX_NAMES {
                return self.refuse(ReadError::too_many("fields", MAX_NAMES));
            }
            if let Some(list) = ListKey::of(&key).filter(|_| self.list.is_none()) {
                self.list = Some(list);
                map.next_value_seed(EntryScanner(self))?;
            } else {
                self.fields.0.insert(key, map.next_value()?);
            }
        }
        Ok(())
    }
}

/// Takes the items of an array, or the values of an object, as entries.
struct EntryScanner<'b, 'a, 's>(&'b mut Scanner<'a, 's>);

impl<'a> DeserializeSeed<'a> for EntryScanner<'_, 'a, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for EntryScanner<'_, 'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of results")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(entry) = items.next_element()? {
            if let Err(refusal) = self.0.add_entry(entry) {
                return self.0.refuse(refusal);
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((IgnoredAny, entry)) = map.next_entry()? {
            if let Err(refusal) = self.0.add_entry(entry) {
                return self.0.refuse(refusal);
            }
        }
        Ok(())
    }
}
