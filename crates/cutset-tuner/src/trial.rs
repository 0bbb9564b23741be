//! A configuration together with what trying it showed.

use cutset_model::space::Configuration;
use cutset_store::Measurement;

#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    pub configuration: Configuration,
    pub measurement: Measurement,
}
