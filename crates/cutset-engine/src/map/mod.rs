//! The mapping step's solves: of a cost graph from a file, and of a tuned model at given paces.

mod demands;
mod mapped;
mod model;
mod paces;
mod predicted;
mod solve;
mod summary;

use cutset_plan::cost_graph::CostGraph;
use demands::{Demands, Origin};
pub use mapped::{Mapped, Pace, value_of};
pub use model::ModelMapper;
pub use paces::{Rehearsal, are_alike, shown_by};
pub use predicted::{best_predicted, name_of_mode};
use solve::Terms;
pub use solve::plain_request;
pub use summary::{objective_of, status, summarise};

use crate::context::Context;
use crate::event::{Event, Step};
use crate::failure::Failure;
use crate::options::{Platform, Stages};

/// Maps a cost graph from a file.
pub fn map_cost_graph(context: &Context, mut graph: CostGraph) -> Result<Mapped, Failure> {
    let options = context.options;
    if !options.set.is_empty() || matches!(options.platform, Platform::File(_) | Platform::Text(_)) {
        return Err("a cost graph has its own devices and no constants, so --platform and --set do not apply".into());
    }
    context.announce(Event::Started(Step::Map));
    context.time_limit.begin_mapping();
    demands::restrict(&mut graph, &options.map)?;
    let solve_in = |mode, share| {
        let demands = Demands::read(&graph, &options.map, mode, Origin::File)?;
        solve::solve(context, graph.clone(), &demands, Terms { share, ..Terms::PLAIN })
    };
    match options.map.stages {
        Some(Stages::Auto) => best_predicted(1.0, solve_in),
        _ => solve_in(options.map.mode(None), 1.0),
    }
}
