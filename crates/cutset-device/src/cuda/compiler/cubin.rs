//! A built program, as it goes from one process to another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::signature::Entry;
use crate::error::DeviceError;

pub(in crate::cuda) struct Cubin {
    pub contents: Contents,
    /// What the driver loads. It is PTX if the options ask for a virtual architecture.
    pub image: Vec<u8>,
}

/// What only the compiler knows. The keys are the names that the model has.
#[derive(Serialize, Deserialize)]
pub(in crate::cuda) struct Contents {
    pub entries: BTreeMap<String, Entry>,
    /// The lowered names of the variables in namespaces. Others keep their own.
    pub symbols: BTreeMap<String, String>,
}

impl Cubin {
    /// A line of JSON, and then the image.
    pub fn to_bytes(&self) -> Vec<u8> {
        let contents = serde_json::to_vec(&self.contents).expect("its keys are strings");
        [&contents[..], b"\n", &self.image].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DeviceError> {
        let damaged = || DeviceError::Build("the binary is no cubin of cutset's".to_owned());
        let end = bytes.iter().position(|byte| *byte == b'\n').ok_or_else(damaged)?;
        let contents = serde_json::from_slice(&bytes[..end]).map_err(|_| damaged())?;
        Ok(Self { contents, image: bytes[end + 1..].to_vec() })
    }
}
