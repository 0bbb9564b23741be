//! What `--stages auto` has compared, in words and rows.

use super::cost::ratio;
use super::data::{Mapping, ShapeSummary};
use crate::text::{abridged, counted};

impl Mapping {
    pub(crate) const SHAPE_HEADER: [&str; 7] =
        ["Shape", ">Measured", ">Ratio", ">Passes", ">Predicted", "Placement", ""];

    /// Which shape was chosen and on what grounds, if one was.
    pub(crate) fn choice(&self) -> Option<String> {
        let chosen = self.shapes.iter().find(|shape| shape.chosen)?;
        let name = &chosen.name;
        let measured = self.shapes.iter().filter_map(|shape| shape.measured);
        let rehearsed = counted(measured.clone().count(), "shape");
        Some(match chosen.measured {
            None => {
                format!("{name}, the best predicted of {}. None was rehearsed.", counted(self.shapes.len(), "shape"))
            }
            Some(own) if measured.min() == Some(own) => format!("{name}, measured as the fastest of {rehearsed}."),
            Some(_) => format!("{name}, which none of {rehearsed} that were measured has clearly beaten."),
        })
    }

    pub(crate) fn untried_shapes(&self) -> Option<String> {
        let (last, others) = self.untried.split_last()?;
        let ways =
            if others.is_empty() { last.to_string() } else { format!("{} and {last}", abridged(others, usize::MAX)) };
        Some(format!("--stages auto could gain: it also tries {ways}."))
    }

    pub(crate) fn shape_row(&self, shape: &ShapeSummary) -> [String; 7] {
        let cost = |cost: Option<u64>| cost.map_or("-".to_owned(), |cost| self.cost(cost));
        let chosen = self.shapes.iter().find(|other| other.chosen);
        let compared = shape.measured.zip(chosen.and_then(|chosen| chosen.measured));
        let proof = match shape.predicted {
            None => "",
            Some(_) if shape.proved => "optimal",
            Some(_) => "not proved",
        };
        [
            shape.name.clone(),
            cost(shape.measured),
            compared.map(|(own, chosen)| format!("{:.2}x", ratio(own, chosen))).unwrap_or_default(),
            shape.passes.to_string(),
            cost(shape.predicted),
            proof.to_owned(),
            if shape.chosen { "chosen".to_owned() } else { shape.note.clone().unwrap_or_default() },
        ]
    }
}
