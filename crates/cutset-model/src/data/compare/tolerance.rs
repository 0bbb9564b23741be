//! How far a result may be from its reference. `docs/tuning.md` gives the rule for users.

use serde::{Deserialize, Serialize};

use super::magnitudes::Magnitudes;
use crate::data::{Scalar, Type};

/// The differences that a model allows in one buffer. The four parts add up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// A share of the reference's largest magnitude.
    pub rel: f64,
    pub abs: f64,
    /// A share of each number's own magnitude.
    pub each: f64,
    /// The default's share of each number, which grows where the number is shown to be rounding noise.
    pub rounding: f64,
}

/// A [`Tolerance`], worked out for one reference.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// What every number may differ by.
    pub(super) fixed: f64,
    pub(super) each: f64,
    pub(super) rounding: f64,
    /// What rounding explains in a few numbers without evidence, since a sum that ends near zero keeps its error.
    pub(super) floor: f64,
    /// The default's share of the largest magnitude.
    pub(super) ceiling: f64,
}

impl Tolerance {
    /// The default of an image's normalised channels, which are compared as the integers that they are stored as.
    pub const ONE_STEP: Self = Self { rel: 0.0, abs: 1.0, each: 0.0, rounding: 0.0 };

    /// Accepts a sum of about a million terms in another order (of a hundred for `f16`). Integers are exact.
    pub fn default_for(scalar: Scalar) -> Self {
        let rounding = match scalar {
            Scalar::F16 => 1e-2,
            Scalar::F32 => 1e-4,
            Scalar::F64 => 1e-11,
            _ => 0.0,
        };
        Self { rounding, ..Self::default() }
    }

    /// The default of a struct is that of `f32`, which `of_a_field` adapts.
    pub fn default_for_type(element: &Type) -> Self {
        match element {
            Type::Plain(plain) => Self::default_for(plain.scalar),
            Type::Struct(_) if element.has_floats() => Self::default_for(Scalar::F32),
            Type::Struct(_) => Self::default(),
        }
    }

    /// A struct's tolerance as it applies to one field. Beside floats, integers are exact.
    pub(super) fn of_a_field(self, scalar: Scalar, is_beside_floats: bool) -> Self {
        if is_beside_floats && !scalar.is_float() {
            return Self::default();
        }
        let coarseness = Self::default_for(scalar).rounding / Self::default_for(Scalar::F32).rounding;
        Self { rounding: self.rounding * coarseness, ..self }
    }

    pub fn allowance(self, scalar: Scalar, reference: &[u8]) -> Allowance {
        let mut allowance =
            Allowance { fixed: self.abs, each: self.each, rounding: self.rounding, floor: 0.0, ceiling: 0.0 };
        if self.rel > 0.0 || self.rounding > 0.0 {
            let magnitudes = Magnitudes::of(scalar, reference);
            allowance.fixed += self.rel * magnitudes.largest();
            allowance.ceiling = self.rounding * magnitudes.largest();
            allowance.floor = magnitudes.rounding_floor(self.rounding);
        }
        allowance
    }

    /// The same tolerance with all that rounding could ever explain, for every number.
    pub fn at_its_widest(self) -> Self {
        Self { rel: self.rel + self.rounding, rounding: 0.0, ..self }
    }

    /// The tolerance of a result whose inputs may be off by `upstream`. An exact or absolute one stays as it is.
    pub fn after(self, upstream: Self) -> Self {
        if self.rel == 0.0 && self.each == 0.0 && self.rounding == 0.0 {
            return self;
        }
        let upstream = if self.rel > 0.0 { upstream.at_its_widest() } else { upstream };
        Self {
            rel: self.rel + upstream.rel,
            abs: self.abs,
            each: self.each + upstream.each,
            rounding: self.rounding + upstream.rounding,
        }
    }

    /// The larger of each part.
    pub fn union(self, other: Self) -> Self {
        Self {
            rel: self.rel.max(other.rel),
            abs: self.abs.max(other.abs),
            each: self.each.max(other.each),
            rounding: self.rounding.max(other.rounding),
        }
    }
}

impl Allowance {
    pub const BYTES: usize = 5 * size_of::<f64>();

    pub fn to_bytes(self) -> Vec<u8> {
        bytemuck::bytes_of(&[self.fixed, self.each, self.rounding, self.floor, self.ceiling]).to_vec()
    }

    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let [fixed, each, rounding, floor, ceiling]: [f64; 5] = bytemuck::pod_read_unaligned(bytes);
        Self { fixed, each, rounding, floor, ceiling }
    }

    /// What the model states for a number of this magnitude.
    pub fn stated(&self, magnitude: f64) -> f64 {
        self.fixed + self.each * magnitude
    }
}
