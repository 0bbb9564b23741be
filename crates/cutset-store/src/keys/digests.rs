//! The digests that the keys of studies and of facts are both made of.

use cutset_model::device::Hardware;
use serde_json::json;

/// Returns the digest of a value's JSON.
pub fn digest(value: &impl serde::Serialize) -> String {
    of_bytes(&serde_json::to_vec(value).expect("keys have string keys"))
}

/// Returns the digest of some data, as 32 hexadecimal digits.
pub fn of_bytes(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

/// Returns a study's key by recipe.
pub fn by_recipe(recipe: &str, hardware: &Hardware) -> String {
    digest(&json!(["recipe", recipe, hardware.identity()]))
}
