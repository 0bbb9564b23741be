//! The mapping step's solves: of a cost graph from a file, and of a tuned model at given paces.

mod demands;
mod mapped;
mod model;
mod paces;
mod predicted;
mod solve;
mod summary;
mod trade_off;

use cutset_mapper::Mode;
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
    let mode = options.map.mode(None);
    let is_plain = options.map.placement.is_none() && options.map.transfer_scale.is_empty();
    let may_trade = matches!(mode, Mode::Throughput { .. }) && options.map.stages != Some(Stages::Auto) && is_plain;
    if options.map.trades_off() || (graph.has_trade_offs() && may_trade) {
        let demands = Demands::read(&graph, &options.map, mode, Origin::File)?;
        let names = |task, _, pick| trade_off::name_in_a_file(&graph, task, pick);
        return trade_off::solve(context, graph.clone(), &demands, None, &names);
    }
    if graph.tasks.iter().any(|task| !task.alternatives.is_empty()) {
        context.warn("alternatives are picked only for a period with one or many stages, so they are left out");
    }
    let solve_in = |mode, share| {
        let demands = Demands::read(&graph, &options.map, mode, Origin::File)?;
        solve::solve(context, graph.clone(), &demands, Terms { share, ..Terms::PLAIN })
    };
    match options.map.stages {
        Some(Stages::Auto) => best_predicted(1.0, solve_in),
        _ => solve_in(mode, 1.0),
    }
}
