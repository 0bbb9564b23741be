//! A search with no model and no store: its caller lists the configurations, and says what to launch for each.
//!
//! That suits a script whose sources, sizes, checks and objectives are functions of its own.

mod arguments;
mod bench;
mod procedure;

use std::sync::Arc;

pub use arguments::{Argument, Array, Call};
use bench::CallerBench;
use cutset_model::device::Device;
use cutset_model::space::{Configuration, Parameter, Space};
use cutset_space::Index;
use procedure::CallProcedure;
pub use procedure::{CallResult, Caller, Sampling};

use super::environment::Environment;
use super::pool::pools_for;
use super::pool_bench::{Workload, with_bench};
use crate::bench::Bench;
use crate::candidates::Candidates;
use crate::configuration_list::ConfigurationList;
use crate::error::TuneError;
use crate::goals::Goals;
use crate::options::TunerOptions;
use crate::progress::Progress;
use crate::search::Search;
use crate::shard::Shard;

pub struct CallSearch {
    pub parameters: Vec<Parameter>,
    /// They are distinct.
    pub configurations: Vec<Configuration>,
    /// How many costs the caller gives for a configuration.
    pub objectives: usize,
    /// `None` if the caller knows every result.
    pub device: Option<Device>,
    pub arguments: Vec<Argument>,
    pub sampling: Sampling,
}

impl CallSearch {
    pub fn run(&self, caller: &dyn Caller, options: TunerOptions, progress: &dyn Progress) -> Result<(), TuneError> {
        let candidates = self.candidates()?;
        let cost_names: Vec<_> = (0..self.objectives).map(|number| format!("cost {number}")).collect();
        let budget = options.trials_among(&candidates.count().into());
        let search = Search {
            options: &options.clone(),
            candidates: &candidates,
            budget,
            time: options.time,
            reference: None,
            baseline: None,
            goals: &Goals::least_of(&cost_names),
            precedents: &[],
        };
        let procedure = &CallProcedure::new(caller, &self.arguments, &self.sampling);
        let search_on = |workers: Option<&mut dyn Bench>| {
            search.run(&mut CallerBench::new(procedure, workers, &cost_names), &mut Vec::new(), &mut |_| Ok(()))
        };
        let Some(device) = &self.device else { return search_on(None) };

        let environment = &Environment::new(options, progress)?;
        let pool = &mut pools_for(std::slice::from_ref(device), environment)[0];
        pool.start_early(budget)?;
        let data = &Arc::new(arguments::task_data(&self.arguments));
        let workload = Workload { procedure, environment, data, candidates: budget };
        with_bench(pool, &workload, |workers| search_on(Some(workers)))
    }

    fn candidates(&self) -> Result<Candidates, TuneError> {
        let space = Space { parameters: self.parameters.clone().into(), rules: Vec::new() };
        let index = Arc::new(Index::new(&space).map_err(|cause| TuneError::Input(cause.to_string().into()))?);
        let no_room = |_| TuneError::Machine("there is not enough memory for the configurations".to_owned());
        let mut list = ConfigurationList::new(self.parameters.len());
        for configuration in &self.configurations {
            list.push(&configuration.0).map_err(no_room)?;
        }
        let rows = list.sorted_rows().map_err(no_room)?;
        Ok(Candidates::listed(&index, &Arc::new(list), &rows, Shard::WHOLE))
    }
}
