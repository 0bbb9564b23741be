//! From a program's text to a cubin, through NVRTC. Nothing here needs a GPU or its driver.

mod cubin;
mod glue;
mod headers;
mod installation;
mod log;
mod nvrtc;
mod signature;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use cubin::Contents;
pub(super) use cubin::Cubin;
use cutset_model::kernel::Language;
use cutset_plan::launch::Program;
pub(super) use glue::Glue;
pub(super) use installation::Version;
pub(super) use nvrtc::Nvrtc;
use nvrtc::{Output, Request};
use signature::Entry;

use crate::backend::Compiled;
use crate::error::DeviceError;

/// The first lets a helper do without `__device__`. The second has the assembler tell of spills.
const DEFAULT_OPTIONS: [&str; 2] = ["--device-as-default-execution-space", "--ptxas-options=-v"];
/// From this version on NVRTC has a cache, for which it starts the driver.
const FIRST_WITH_A_CACHE: Version = Version { major: 12, minor: 9 };

pub(super) struct CubinCompiler<'a> {
    pub nvrtc: &'a Nvrtc,
    pub architecture: u32,
}

impl CubinCompiler<'_> {
    pub fn compile(&self, program: &Program) -> Result<Compiled, DeviceError> {
        let glue = Glue::of(program);
        let mut request = Request {
            text: program.text() + &glue.text(),
            headers: &headers::stand_ins(),
            options: self.options(program)?,
            names: glue.names(),
        };
        let mut output = self.nvrtc.compile(&request)?;
        // Only a source that lacks them gets them, since another may define the same names in its own way.
        if output.built.is_none() && log::undefined_names(&output.log).any(headers::is_implied_by_nvcc) {
            request.options.push(format!("--pre-include={}", headers::IMPLIED_BY_NVCC));
            output = self.nvrtc.compile(&request)?;
        }
        let Output { log, built } = output;
        let Some((image, lowered)) = built else { return Err(glue.blame(log::without_figures(&log))) };

        let entry = |name: &String| {
            let own = &lowered[name];
            Entry::new(own, &lowered[&Glue::signature_name(name)], log::spills(&log, own))
        };
        let entries = program.calls.iter().map(|call| Ok((call.entry.clone(), entry(&call.entry)?)));
        let symbols = glue.scoped_symbols().map(|name| (name.clone(), lowered[&Glue::symbol_name(name)].clone()));
        let entries = entries.collect::<Result<BTreeMap<_, _>, DeviceError>>()?;
        let cubin = Cubin { contents: Contents { entries, symbols: symbols.collect() }, image };
        Ok(Compiled { binary: cubin.to_bytes(), log: log::without_figures(&log) })
    }

    fn options(&self, program: &Program) -> Result<Vec<String>, DeviceError> {
        let mut given = Vec::new();
        for option in &program.options {
            let unsplittable =
                || DeviceError::Build(format!("`{option}` cannot be split into words; close its quotes"));
            given.extend(shlex::split(option).ok_or_else(unsplittable)?);
        }
        // NVRTC always optimises, and refuses nvcc's option for it.
        given.retain(|word| !["-O", "-O1", "-O2", "-O3"].contains(&word.as_str()));
        let has = |flags: &[&str]| given.iter().any(|word| flags.iter().any(|flag| word.starts_with(flag)));

        let mut options = DEFAULT_OPTIONS.map(str::to_owned).to_vec();
        if has(&["-default-device", DEFAULT_OPTIONS[0]]) {
            options.remove(0);
        }
        if !has(&["-arch", "--gpu-architecture"]) {
            options.push(format!("--gpu-architecture=sm_{}", self.architecture));
        }
        if self.nvrtc.version >= FIRST_WITH_A_CACHE {
            options.push("--no-cache".to_owned());
        }
        options.extend(given);
        let own_folders =
            if let Language::Cuda { include_folders } = &program.language { &include_folders[..] } else { &[] };
        let folders = own_folders.iter().chain(&self.nvrtc.include_folders);
        options.extend(folders.map(|folder| format!("--include-path={}", folder.display())));
        Ok(options)
    }
}
