//! How a cost graph's numbers and lists are read from JSON. A list is refused as soon as it passes its limit.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use typed_index_collections::TiVec;

use crate::DeviceSet;
use crate::ids::{PerDevice, PerTask, TaskId};

const MAX_DEVICES: usize = DeviceSet::CAPACITY;

pub fn write_list<S: Serializer, Id, T: Serialize>(list: &TiVec<Id, T>, target: S) -> Result<S::Ok, S::Error> {
    list.raw.serialize(target)
}

pub fn list<'de, D: Deserializer<'de>, Id, T: Deserialize<'de>>(source: D) -> Result<TiVec<Id, T>, D::Error> {
    Ok(Vec::deserialize(source)?.into())
}

/// Reads a list that has an entry for each device.
pub fn devices<'de, D: Deserializer<'de>, T: Deserialize<'de>>(source: D) -> Result<PerDevice<T>, D::Error> {
    let reader = LimitedList { limit: MAX_DEVICES, what: "devices", entries: PhantomData };
    Ok(source.deserialize_seq(reader)?.into())
}

pub fn tasks<'de, D: Deserializer<'de>, T: Deserialize<'de>, const LIMIT: usize>(
    source: D,
) -> Result<PerTask<T>, D::Error> {
    let reader = LimitedList { limit: LIMIT, what: "tasks", entries: PhantomData };
    Ok(source.deserialize_seq(reader)?.into())
}

pub fn whole<'de, D: Deserializer<'de>>(source: D) -> Result<u64, D::Error> {
    Ok(Whole::deserialize(source)?.0)
}

pub fn whole_or_null<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u64>, D::Error> {
    Ok(Option::<Whole>::deserialize(source)?.map(|whole| whole.0))
}

pub fn per_device<'de, D: Deserializer<'de>>(source: D) -> Result<PerDevice<u64>, D::Error> {
    Ok(devices::<_, Whole>(source)?.into_iter().map(|whole| whole.0).collect())
}

pub fn per_device_or_null<'de, D: Deserializer<'de>>(source: D) -> Result<PerDevice<Option<u64>>, D::Error> {
    Ok(devices::<_, Option<Whole>>(source)?.into_iter().map(|whole| Some(whole?.0)).collect())
}

pub fn task_or_null<'de, D: Deserializer<'de>>(source: D) -> Result<Option<TaskId>, D::Error> {
    Ok(Option::<Whole>::deserialize(source)?.map(Whole::task))
}

pub fn task_list<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<TaskId>, D::Error> {
    Ok(Vec::<Whole>::deserialize(source)?.into_iter().map(Whole::task).collect())
}

pub fn task_groups<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Vec<TaskId>>, D::Error> {
    let groups = Vec::<Vec<Whole>>::deserialize(source)?;
    Ok(groups.into_iter().map(|group| group.into_iter().map(Whole::task).collect()).collect())
}

struct LimitedList<T> {
    limit: usize,
    what: &'static str,
    entries: PhantomData<T>,
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for LimitedList<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Vec<T>, A::Error> {
        let Self { limit, what, .. } = self;
        let mut entries = Vec::new();
        while let Some(entry) = source.next_element()? {
            if entries.len() == limit {
                return Err(A::Error::custom(format!("a graph has 1 to {limit} {what}, and this list has more")));
            }
            entries.push(entry);
        }
        Ok(entries)
    }
}

/// A whole number from 0. A script that computes in floats writes it as `28.0` or `1e9`.
struct Whole(u64);

impl Whole {
    fn task(self) -> TaskId {
        TaskId(usize::try_from(self.0).unwrap_or(usize::MAX))
    }
}

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_u64(WholeVisitor)
    }
}

struct WholeVisitor;

impl Visitor<'_> for WholeVisitor {
    type Value = Whole;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a whole number from 0")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Whole, E> {
        Ok(Whole(number))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Whole, E> {
        u64::try_from(number).map(Whole).map_err(|_| not_whole(number))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Whole, E> {
        if number >= 0.0 && number.fract() == 0.0 { Ok(Whole(number as u64)) } else { Err(not_whole(number)) }
    }
}

fn not_whole<E: Error>(number: impl fmt::Debug) -> E {
    E::custom(format!("expected a whole number from 0, found {number:?}"))
}
