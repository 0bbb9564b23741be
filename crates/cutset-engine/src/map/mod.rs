//! The mapping step's solves: of a cost graph from a file, and of a tuned model at given paces.

mod demands;
mod mapped;
mod model;
mod paces;
mod solve;
mod summary;

use cutset_plan::cost_graph::CostGraph;
use demands::{Demands, Origin};
pub use mapped::{Mapped, value_of};
pub use model::ModelMapper;
pub use paces::Rehearsal;
use solve::Terms;
pub use summary::{status, summarise};

use crate::context::Context;
use crate::event::{Event, Step};
use crate::failure::Failure;
use crate::options::Platform;

/// Maps a cost graph from a file.
pub fn map_cost_graph(context: &Context, mut graph: CostGraph) -> Result<Mapped, Failure> {
    let options = context.options;
    if !options.set.is_empty() || matches!(options.platform, Platform::File(_) | Platform::Text(_)) {
        return Err("a cost graph has its own devices and no constants, so --platform and --set do not apply".into());
    }
    context.announce(Event::Started(Step::Map));
    context.time_limit.begin_mapping();
    demands::restrict(&mut graph, &options.map)?;
    let demands = Demands::read(&graph, &options.map, Origin::File)?;
    solve::solve(context, graph, &demands, Terms::PLAIN)
}
