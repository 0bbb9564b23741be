//! What a vector holds before a launch, and what it must hold afterwards.

use super::fields::{Fields, peek};
use super::tree::{Members, array, literal, string, table, text};
use crate::data::Element;
use crate::diagnostic::Diagnostics;
use crate::document::Node;
use crate::expr::Value;

/// KTT's threshold where a file has none. In a relative comparison it also lets any smaller difference pass.
const KTT_THRESHOLD: f64 = 1e-4;
/// All but one in 370 of the normal numbers that Kernel Tuner draws are this near to zero.
const REACH_OF_NORMAL_DATA: i128 = 3;

const FILL_TYPES: [(&str, FillType); 7] = [
    ("Constant", FillType::Constant),
    ("Random", FillType::Random),
    ("Generator", FillType::Generator),
    ("BinaryRaw", FillType::BinaryRaw),
    ("Uninitialized", FillType::Uninitialized),
    ("Script", FillType::Unsupported),
    ("BinaryHDF", FillType::Unsupported),
];
const METHODS: [(&str, Method); 3] = [
    ("AbsoluteDifference", Method::SumOfDifferences),
    ("SideBySideComparison", Method::EachDifference),
    ("SideBySideRelativeComparison", Method::EachRelativeDifference),
];

#[derive(Clone, Copy)]
enum FillType {
    Constant,
    Random,
    Generator,
    BinaryRaw,
    Uninitialized,
    Unsupported,
}

/// What a reference's threshold bounds.
#[derive(Clone, Copy)]
enum Method {
    SumOfDifferences,
    EachDifference,
    EachRelativeDifference,
}

/// Where the data of an argument or of a reference comes from.
pub(super) enum Fill<'a> {
    Constant(&'a Node),
    /// Random numbers, with their bound if the file gives one.
    Random(Option<&'a Node>),
    Formula(&'a Node),
    File(&'a Node),
    Unspecified,
}

impl<'a> Fill<'a> {
    pub fn read(fields: &Fields, node: &'a Node) -> Result<Self, Diagnostics> {
        let value = fields.get(node, "FillValue");
        Ok(match fields.choice(node, "FillType", &FILL_TYPES)? {
            Some(FillType::Constant) => Self::Constant(fields.require(node, "FillValue")?),
            // `Constant` is KTT's default.
            None => value.map_or(Self::Unspecified, Self::Constant),
            Some(FillType::Random) => Self::Random(value),
            Some(FillType::Generator) => Self::Formula(fields.require(node, "DataSource")?),
            Some(FillType::BinaryRaw) => Self::File(fields.require(node, "DataSource")?),
            Some(FillType::Uninitialized) => Self::Unspecified,
            Some(FillType::Unsupported) => {
                return Err(fields.error(node, "cutset runs no scripts and reads no HDF; save the data as BinaryRaw"));
            }
        })
    }
}

/// An argument that is a buffer.
pub(super) struct Vector<'a> {
    pub fields: &'a Fields<'a>,
    pub node: &'a Node,
    pub element: Element,
    /// The number of its elements, which may be an expression.
    pub size: &'a Node,
}

impl Vector<'_> {
    /// The key that gives a buffer which the kernel reads these contents.
    pub fn input(&self, fill: Fill) -> Option<(&'static str, Node)> {
        match fill {
            Fill::Constant(value) | Fill::Formula(value) => Some(("generate", value.clone())),
            Fill::File(path) => Some(("file", path.clone())),
            Fill::Random(bound) => self.range(bound).map(|range| ("range", range)),
            Fill::Unspecified => {
                self.fields.warn(self.node, "no `FillType` gives this argument contents, so it gets random data");
                None
            }
        }
    }

    /// The key that gives a buffer which the kernel only writes these contents.
    pub fn before_writing(&self, fill: Fill) -> Option<(&'static str, Node)> {
        match fill {
            Fill::Constant(value) => return Some(("fill", value.clone())),
            Fill::Formula(source) | Fill::File(source) => {
                self.fields.warn(source, "this `DataSource` has no effect, since the argument is `WriteOnly`");
            }
            Fill::Random(_) | Fill::Unspecified => {}
        }
        None
    }

    /// KTT draws from 0 up to the bound. Kernel Tuner needs no bound, and draws normal numbers.
    fn range(&self, bound: Option<&Node>) -> Option<Node> {
        let is_float = self.element.scalar.is_float();
        let number = bound.and_then(|bound| Value::from_bare(&text(bound)).as_float()).filter(|bound| *bound != 0.0);
        let (low, high) = match number {
            Some(bound) if is_float => (Value::Float(bound.min(0.0)), Value::Float(bound.max(0.0))),
            Some(bound) => (Value::Int(bound.min(0.0).ceil() as i128), Value::Int(bound.ceil().max(1.0) as i128)),
            None if is_float => (Value::Int(-REACH_OF_NORMAL_DATA), Value::Int(REACH_OF_NORMAL_DATA)),
            None => {
                self.fields.warn(self.node, "no `FillValue` bounds this `Random` data, so it is from 0 to 100");
                return None;
            }
        };
        let is_for_kernel_tuner = number.is_none() || self.fields.file.text.contains("\"ProblemSize\"");
        if is_float && is_for_kernel_tuner {
            let message =
                format!("this `Random` data is uniform from {low} to {high}, where Kernel Tuner's is normal around 0");
            self.fields.warn(self.node, message);
        }
        Some(array(self.node, [literal(self.node, low.canonical()), literal(self.node, high.canonical())]))
    }

    /// The keys that compare this buffer with `reference`.
    pub fn expected(&self, reference: &Node) -> Result<Members<'static>, Diagnostics> {
        let fields = self.fields;
        let mut members = match Fill::read(fields, reference)? {
            Fill::Constant(value) | Fill::Formula(value) => vec![("expected_value", value.clone())],
            Fill::File(path) => vec![("expected", path.clone())],
            Fill::Random(_) | Fill::Unspecified => {
                fields.warn(
                    reference,
                    "this reference's `FillType` gives no known values, so a configuration is the reference",
                );
                Members::new()
            }
        };
        let method = fields.choice(reference, "ValidationMethod", &METHODS)?.unwrap_or(Method::EachDifference);
        if self.element.scalar.is_float() {
            members.push(("tolerance", self.tolerance(reference, method)));
        } else if let Some(threshold) = peek(reference, "ValidationThreshold") {
            fields.accept(reference, &["ValidationThreshold"]);
            fields.warn(threshold, "this `ValidationThreshold` has no effect: as in KTT, integers must be exact");
        }
        Ok(members)
    }

    fn tolerance(&self, reference: &Node, method: Method) -> Node {
        let least = literal(reference, Value::Float(KTT_THRESHOLD));
        let threshold = self.fields.get(reference, "ValidationThreshold").cloned().unwrap_or(least.clone());
        let parts = match method {
            Method::EachDifference => vec![("abs", threshold)],
            Method::EachRelativeDifference => vec![("each", threshold), ("abs", least)],
            Method::SumOfDifferences => {
                let message = "`AbsoluteDifference` bounds the sum of all differences; cutset is stricter, and gives \
                               each value an equal share of the threshold";
                self.fields.warn(reference, message);
                let share = format!("{} / (({}) * {})", text(&threshold), text(self.size), self.element.lanes);
                vec![("abs", string(&threshold, &share))]
            }
        };
        table(reference, parts)
    }
}
