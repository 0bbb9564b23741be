//! The call that gives results as files for other programs.

use std::path::Path;

use cutset_plan::cost_graph::CostGraph;
use cutset_report::host::{HEADER_MARK, PlacedTask, TunedSize};
use cutset_report::map::Mapping;
use indexmap::IndexMap;

use super::single_steps::open_to_map;
use crate::context::Context;
use crate::costs::Costs;
use crate::export;
use crate::failure::{Failure, FailureKind};
use crate::files::{self, UsedFiles};
use crate::map::{self, Mapped, ModelMapper};
use crate::place::{place, place_in_one_shape};
use crate::placed::PlacedProject;
use crate::project::devices::HardwareNeed;
use crate::project::{Project, Selection, sweep};
use crate::tune::{self, TunedProject};

const NO_ENERGY: &str = "--front needs energies: for a model, add --minimize energy or --max-power";

/// A kind of file that a session can export.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Configurations, launch sizes and placement, which a pipeline is loaded from.
    Plan,
    /// A C header of each task's configuration, source and launches on each device, and of the placement.
    Header,
    /// The same configurations as compiler options.
    Options,
    /// One task's trials on one device, as T4 results.
    T4,
    /// Every trial, as a table.
    Csv,
    /// The cost graph.
    Costs,
    /// The placed task graph, for Graphviz.
    Dot,
    /// The placed task graph, drawn.
    Svg,
    /// The front of period against energy, as a table.
    Front,
}

/// The formats that were asked for, each with its text once that is made.
struct Exports(IndexMap<Format, Option<String>>);

pub fn export(context: &Context, wanted: &[(Format, Option<&Path>)]) -> Result<Vec<String>, Failure> {
    claim_targets(context, wanted)?;
    let mut exports = Exports(wanted.iter().map(|(format, _)| (*format, None)).collect());
    match context.cost_graph()? {
        Some(graph) if !exports.has_any(Format::needs_kernels) => {
            context.time_limit.expect_mappings(1);
            let mapped = map::map_cost_graph(context, graph)?;
            exports.make_of_mapping(&mapped, &map::summarise(&mapped, None))?;
        }
        _ => export_model(context, &mut exports)?,
    }

    for (format, path) in wanted {
        if let Some(path) = path {
            files::write(path, exports.text(*format))?;
        }
    }
    Ok(wanted.iter().map(|(format, _)| exports.text(*format).to_owned()).collect())
}

fn export_model(context: &Context, exports: &mut Exports) -> Result<(), Failure> {
    let options = context.options;
    let needs_configurations = exports.has_any(Format::lists_configurations);
    let needs_a_placement =
        exports.has_any(Format::needs_a_placement) || (needs_configurations && options.map.trades_off());
    if exports.has(Format::Front) && !options.map.needs_energy() {
        return Err(NO_ENERGY.into());
    }
    if needs_a_placement && options.selects_a_part() {
        let mistake =
            "a placement is of all tasks and devices; --task and --device are for --header, --options, --t4 and --csv";
        return Err(mistake.into());
    }
    if !options.sweep.is_empty() && exports.has_any(|format| !format.lists_configurations()) {
        return Err("only a header and compiler options can hold several sizes".into());
    }

    let points = sweep::points(&options.sweep)?;
    context.time_limit.expect_mappings(points.len());
    let mut name = String::new();
    let mut sizes = Vec::new();
    for point in points {
        let project = if needs_a_placement {
            open_to_map(context, &point, HardwareNeed::ToMeasure)?
        } else {
            Project::open(context, &point, Selection::AsAsked, HardwareNeed::of_tuning(&options.tune))?
        };
        name.clone_from(&project.model.name);
        let tuned = tune::tune_for_a_later_step(context, project)?;
        exports.make_of_trials(&tune::summarise(&tuned, &options.tune))?;
        let size_of =
            |tuned: &TunedProject| needs_configurations.then(|| export::tuned_size(context, tuned, &point)).transpose();
        if needs_a_placement {
            // The mapper may pick the configurations.
            let placed = place(context, tuned)?;
            let placement = exports.make_of_placement(&placed)?;
            sizes.extend(size_of(placed.given())?.map(|size| TunedSize { placement, ..size }));
        } else if let Some(size) = size_of(&tuned)? {
            let mapping = if exports.has(Format::Header) { map_for_a_header(context, tuned)? } else { None };
            sizes.push(TunedSize { placement: mapping.as_ref().map(export::placement).unwrap_or_default(), ..size });
        }
    }
    if needs_configurations {
        let code = export::host_code(context, name, sizes)?;
        exports.make(Format::Header, || export::header(context, &code));
        exports.make(Format::Options, || cutset_report::host::options(&code));
    }
    Ok(())
}

/// A header is of use without a placement. So it has none if it is of a part or of a replay, or if none exists.
fn map_for_a_header(context: &Context, tuned: TunedProject) -> Result<Option<Mapping>, Failure> {
    if context.options.selects_a_part() || context.options.tune.replay.is_some() {
        return Ok(None);
    }
    let mapping = if tuned.project.devices.len() == 1 {
        map_without_rehearsal(context, &tuned)
    } else {
        // A header has no place for lanes, replicas or parts of a device.
        place_in_one_shape(context, tuned).map(|placed| placed.summary())
    };
    match mapping {
        Err(failure) if failure.kind() != FailureKind::Interrupted => {
            context.warn(format!("the header has no placement: {}", failure.headline()));
            Ok(None)
        }
        mapping => mapping.map(Some),
    }
}

/// With one device, a rehearsal could change only the predictions, which a header does not have.
fn map_without_rehearsal(context: &Context, tuned: &TunedProject) -> Result<Mapping, Failure> {
    let mode = context.options.map.mode(tuned.project.model.stages);
    let costs = Costs::of(tuned, mode)?;
    context.time_limit.begin_mapping();
    let mapped = ModelMapper::new(context, &costs, mode)?.map_isolated(1.0, &[])?;
    Ok(map::summarise(&mapped, Some(tuned)))
}

impl Format {
    fn needs_kernels(self) -> bool {
        !matches!(self, Self::Costs | Self::Dot | Self::Svg | Self::Front)
    }

    fn needs_a_placement(self) -> bool {
        matches!(self, Self::Plan | Self::Costs | Self::Dot | Self::Svg | Self::Front)
    }

    fn lists_configurations(self) -> bool {
        matches!(self, Self::Header | Self::Options)
    }
}

impl Exports {
    fn has(&self, format: Format) -> bool {
        self.0.contains_key(&format)
    }

    fn has_any(&self, is_one: impl Fn(Format) -> bool) -> bool {
        self.0.keys().copied().any(is_one)
    }

    fn text(&self, format: Format) -> &str {
        self.0[&format].as_deref().expect("every format that is asked for is made")
    }

    /// Makes the text only if the format was asked for.
    fn make(&mut self, format: Format, text: impl FnOnce() -> String) {
        if let Some(made) = self.0.get_mut(&format) {
            *made = Some(text());
        }
    }

    /// Returns the placement as a header has it, on the platform's own devices.
    fn make_of_placement(&mut self, placed: &PlacedProject) -> Result<Vec<PlacedTask>, Failure> {
        if self.has(Format::Plan) {
            let plan = placed.plan()?;
            self.make(Format::Plan, || pretty(&plan));
        }
        let mut mapping = placed.summary();
        self.make_of_mapping(&placed.mapped, &mapping)?;
        for (summary, stage) in mapping.stages.iter_mut().zip(&placed.mapped.stages) {
            summary.device.clone_from(&placed.given().project.device(placed.origin(stage.device)).name);
        }
        Ok(export::placement(&mapping))
    }

    fn make_of_mapping(&mut self, mapped: &Mapped, mapping: &Mapping) -> Result<(), Failure> {
        let graph = mapped.whole_graph();
        self.make(Format::Costs, || pretty(&CostGraph { version: graph.needed_version(), ..graph.clone() }));
        self.make(Format::Dot, || cutset_report::graph::dot(&mapped.graph, mapping));
        self.make(Format::Svg, || cutset_report::graph::svg(&mapped.graph, mapping));
        match &mapping.energy {
            Some(energy) => self.make(Format::Front, || cutset_report::map::front_csv(mapping, energy)),
            None if self.has(Format::Front) => return Err(NO_ENERGY.into()),
            None => {}
        }
        Ok(())
    }

    fn make_of_trials(&mut self, tuning: &cutset_report::tune::Tuning) -> Result<(), Failure> {
        let results: Vec<_> = tuning.own_results().collect();
        if self.has(Format::T4) && results.len() != 1 {
            let count = results.len();
            let mistake =
                format!("a T4 file is of one task on one device, not {count}; choose with --task and --device");
            return Err(mistake.into());
        }
        self.make(Format::T4, || cutset_report::trials::t4(results[0]));
        self.make(Format::Csv, || cutset_report::trials::csv(&results));
        Ok(())
    }
}

/// Finds out before any work that each file may be written.
fn claim_targets(context: &Context, wanted: &[(Format, Option<&Path>)]) -> Result<(), Failure> {
    let mut used_files = UsedFiles::of(context);
    for &(format, path) in wanted {
        let Some(path) = path else { continue };
        if format == Format::Header && is_a_foreign_header(path) {
            return Err(
                format!("{} exists and cutset did not write it, so it was left as it is", path.display()).into()
            );
        }
        used_files.claim_writable(path)?;
    }
    Ok(())
}

/// The user's own header is easily mistaken for the one to write.
fn is_a_foreign_header(path: &Path) -> bool {
    std::fs::read(path).is_ok_and(|text| !text.is_empty() && !text.starts_with(HEADER_MARK.as_bytes()))
}

fn pretty(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("exports have string keys") + "\n"
}
