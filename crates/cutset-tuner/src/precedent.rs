//! What an earlier search found, in the form that a new search starts from.

use std::sync::Arc;

use cutset_model::space::Configuration;
use cutset_model::units::Nanos;

use crate::configuration_list::{ConfigurationList, RowId};

/// The times of the same kernel on another device, or at another size.
#[derive(Clone)]
pub(crate) struct Precedent {
    pub configurations: Arc<ConfigurationList>,
    pub trials: Vec<PrecedentTrial>,
}

#[derive(Clone)]
pub(crate) struct PrecedentTrial {
    pub row: RowId,
    /// A failure has no time.
    pub time: Option<Nanos>,
}

impl Precedent {
    pub fn new(parameters: usize, times: impl IntoIterator<Item = (Configuration, Option<Nanos>)>) -> Self {
        let mut configurations = ConfigurationList::new(parameters);
        let mut trials = Vec::new();
        for ((configuration, time), row) in times.into_iter().zip(0..) {
            // A precedent only guides a search, so it may be incomplete if memory is short.
            if configurations.push(&configuration.0).is_err() {
                break;
            }
            trials.push(PrecedentTrial { row, time });
        }
        Self { configurations: Arc::new(configurations), trials }
    }
}
