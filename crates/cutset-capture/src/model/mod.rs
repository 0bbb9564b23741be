//! From chosen launches to a model's files. Each file here uses only those that come before it in this list: `names`,
//! `values`, `data_files`, `programs`, `role`, `kernel_table`, `copies`, `graph`, `document`, `replay`, `padding`,
//! `wiring`.

mod copies;
mod data_files;
mod document;
mod graph;
mod kernel_table;
mod names;
mod padding;
mod programs;
mod replay;
mod role;
mod values;
mod wiring;

use std::io;
use std::path::Path;

use cutset_model::draft::TypeTables;
use cutset_report::capture::{LeftOut, WrittenModel};
use data_files::DataFiles;
use indexmap::IndexSet;
use programs::Programs;
use replay::{Replay, Verdict};
pub use replay::{ReplayError, Replayer};
use role::Role;

use crate::recording::{Flow, Frames, History};

pub struct ModelWriter<'a> {
    history: &'a History,
    flow: &'a Flow,
    folder: &'a Path,
    replayer: &'a mut dyn Replayer,
    programs: Programs<'a>,
    data: DataFiles<'a>,
    kept: Vec<usize>,
    refused: Vec<LeftOut>,
    warnings: IndexSet<String>,
}

/// What has become of the launches that were given to a writer.
pub struct Outcome {
    pub kept: Vec<usize>,
    pub refused: Vec<LeftOut>,
    pub warnings: Vec<String>,
    pub data_bytes: u64,
}

impl<'a> ModelWriter<'a> {
    pub fn new(history: &'a History, flow: &'a Flow, folder: &'a Path, replayer: &'a mut dyn Replayer) -> Self {
        Self {
            history,
            flow,
            folder,
            replayer,
            programs: Programs::new(&history.contents, folder),
            data: DataFiles::new(&history.contents, folder),
            kept: Vec::new(),
            refused: Vec::new(),
            warnings: IndexSet::new(),
        }
    }

    /// Writes nothing if no launch is left for a task.
    pub fn write(&mut self, frames: &Frames, file: &str) -> io::Result<Option<WrittenModel>> {
        let roles = self.replayed_roles(frames)?;
        if roles.is_empty() {
            return Ok(None);
        }
        self.kept.extend(roles.iter().map(|role| role.launches[0]));
        let mut types = TypeTables::default();
        let graph = wiring::connect(self.flow, &roles, &mut types)?;
        self.warnings.extend(graph.warnings.iter().cloned());
        if graph.has_copies {
            copies::write_source(self.folder)?;
        }
        let input_sets = roles[0].launches.len();
        std::fs::write(self.folder.join(file), document::write(&graph, &types, input_sets, &mut self.data)?)?;
        Ok(Some(WrittenModel {
            model: file.to_owned(),
            tasks: graph.tasks.len(),
            frames: frames.count,
            input_sets,
            is_a_sample: frames.is_a_sample,
            tunable_tasks: roles.iter().filter(|role| role.has_free_groups()).count(),
            cuts: graph.cuts,
        }))
    }

    pub fn finish(self) -> Outcome {
        let warnings = self.warnings.into_iter().chain(self.programs.warnings).collect();
        Outcome { kept: self.kept, refused: self.refused, warnings, data_bytes: self.data.bytes() }
    }

    fn replayed_roles(&mut self, frames: &Frames) -> io::Result<Vec<Role<'a>>> {
        let count = frames.sets[0].len();
        let mut roles = Vec::new();
        for position in 0..count {
            self.replayer.report_progress(position, count);
            let launches = frames.sets.iter().map(|set| set[position]).collect();
            let mut role = Role::new(self.history, launches, &mut self.programs)?;
            match Replay::examine(&mut role, self.folder, self.replayer)? {
                Verdict::Reproduced => {}
                Verdict::NotTried(why) => {
                    let consequence = "so their outputs are taken to depend on what was there before";
                    self.warnings.insert(format!("launches were not run again, {consequence}: {why}"));
                }
                Verdict::Refused(why) => {
                    self.refused.push(LeftOut { kernel: role.call().entry.clone(), why });
                    continue;
                }
            }
            roles.push(role);
        }
        padding::settle(&mut roles, self.flow, self.folder, self.replayer)?;
        self.replayer.report_progress(count, count);
        Ok(roles)
    }
}
