//! The JSON Schemas of the TOML files, for editors.

pub const MODEL_SCHEMA: &str = include_str!("../schemas/model.json");
pub const PLATFORM_SCHEMA: &str = include_str!("../schemas/platform.json");
