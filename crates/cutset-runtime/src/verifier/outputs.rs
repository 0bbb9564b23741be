//! The verified outputs of a run, taken apart into the parts that are compared.

use std::borrow::Cow;

use cutset_model::data::{Check, Part};

use crate::reference::{Contents, ReferenceBuffer, ReferenceRun};

pub(super) struct VerifiedOutput<'a> {
    /// Its position among all outputs.
    pub position: usize,
    pub buffer: &'a ReferenceBuffer,
    pub check: &'a Check,
    pub parts: Vec<Part>,
    /// How many parts the outputs before it have.
    pub first_part: usize,
}

pub(super) fn verified_outputs(reference: &ReferenceRun) -> Vec<VerifiedOutput<'_>> {
    let mut outputs = Vec::new();
    let mut first_part = 0;
    for (position, buffer) in reference.outputs().enumerate() {
        let Some(check) = &buffer.check else { continue };
        let parts = check.parts();
        let count = parts.len();
        outputs.push(VerifiedOutput { position, buffer, check, parts, first_part });
        first_part += count;
    }
    outputs
}

pub(super) fn all_parts<'a>(outputs: &'a [VerifiedOutput]) -> impl Iterator<Item = &'a Part> {
    outputs.iter().flat_map(|output| &output.parts)
}

/// The numbers of every part in one frame, which has all outputs.
pub(super) fn split<'a>(outputs: &[VerifiedOutput], frame: &'a [Contents]) -> Vec<Cow<'a, [u8]>> {
    outputs.iter().flat_map(|output| output.check.split(&frame[output.position])).collect()
}
