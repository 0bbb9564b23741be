//! One model's runs: the reference, the placement, and those that it is compared with.

use cutset_model::device::Device;
use cutset_model::quality::{ErrorSum, Quality};
use serde::{Deserialize, Serialize};

use crate::RunError;
use crate::inputs::Inputs;
use crate::job::Job;
use crate::outputs::Destination;
use crate::pipeline::{Deadlines, PipelineOptions};
use crate::reference::{ReferenceRun, Watch};
use crate::stream::{Measured, at_full_speed, one_by_one};
use crate::verifier::Verifier;

/// Verifying that takes more than this share of a period may be what sets it.
const MAX_VERIFYING_SHARE: f64 = 0.7;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunRequest {
    /// Each is run at full speed. The outputs and the qualities are the first one's.
    pub jobs: Vec<Job>,
    /// What they are verified against.
    pub reference: Option<ReferenceRun>,
    pub frames: u64,
    pub deadlines: Deadlines,
    pub destinations: Vec<Destination>,
    pub qualities: Vec<Quality>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// For each job.
    pub runs: Vec<Measured>,
    pub warnings: Vec<String>,
    /// Why the verification says little, if it does.
    pub caveats: Vec<String>,
    /// Whether the first was timed in a second pass, because verifying its frames held it up.
    pub timed_apart: bool,
    /// The first so many frames of each matched the reference. It is 0 if the model verifies no output.
    pub verified_frames: u64,
    /// Whether every frame was compared with the reference, and matched.
    pub is_verified: bool,
    pub frames_differ: bool,
    /// For each quality. `None` if no number of the output counted.
    pub qualities: Vec<Option<f64>>,
}

impl RunRequest {
    /// A run whose frames nobody looks at.
    pub fn rehearsal(job: Job, frames: u64, deadlines: Deadlines) -> Self {
        Self { jobs: vec![job], reference: None, frames, deadlines, destinations: Vec::new(), qualities: Vec::new() }
    }

    pub(crate) fn devices(&self) -> Vec<Device> {
        let of_reference = self.reference.iter().flat_map(|reference| &reference.devices);
        self.jobs.iter().flat_map(|job| &job.devices).chain(of_reference).cloned().collect()
    }

    pub(crate) fn run(&self, on_frame: &mut dyn FnMut(), watch: Watch) -> Result<Findings, RunError> {
        let inputs = Inputs::new(&self.jobs, self.frames)?;
        let mut findings = match &self.reference {
            Some(reference) => self.run_verified(reference, &inputs, on_frame, watch)?,
            None => self.run_jobs(&inputs, None, on_frame)?,
        };
        findings.is_verified = self.reference.is_some() && findings.verified_frames == self.frames;
        findings.qualities = self.measure_qualities(&inputs)?;
        Ok(findings)
    }

    fn run_verified(
        &self,
        reference: &ReferenceRun,
        inputs: &Inputs,
        on_frame: &mut dyn FnMut(),
        watch: Watch,
    ) -> Result<Findings, RunError> {
        let mut verifier = Verifier::new(reference, inputs, self.frames, false, watch)?;
        let mut findings = self.run_jobs(inputs, Some(&mut verifier), on_frame);
        if verifier.suspects_noise {
            verifier = Verifier::new(reference, inputs, self.frames, true, watch)?;
            findings = self.run_jobs(inputs, Some(&mut verifier), on_frame);
        }
        let Verifier { frames: verified_frames, frames_differ, .. } = verifier;
        Ok(Findings { verified_frames, frames_differ, caveats: verifier.caveats(), ..findings? })
    }

    fn run_jobs(
        &self,
        inputs: &Inputs,
        mut verifier: Option<&mut Verifier>,
        on_frame: &mut dyn FnMut(),
    ) -> Result<Findings, RunError> {
        let options = PipelineOptions::new(self.deadlines);
        let outputs: Vec<_> = self.jobs[0].outputs().collect();
        let mut writers = self.destinations.iter().map(Destination::open).collect::<Result<Vec<_>, _>>()?;
        let mut findings = Findings::default();
        for job in &self.jobs {
            let read = |frame, output: usize, bytes: &[u8]| {
                if let Some(verifier) = &mut verifier {
                    verifier.check(frame, output, bytes)?;
                }
                let mut own = writers.iter_mut().zip(&self.destinations).filter(|(_, to)| to.buffer == outputs[output]);
                own.try_for_each(|(writer, _)| writer.write(frame, bytes))
            };
            let mut measured = at_full_speed(job, inputs, self.frames, options.clone(), read, on_frame)?;
            // Writing the outputs is a part of the job, but verifying them is not.
            let waited_for_the_host = measured.host_output as f64 > MAX_VERIFYING_SHARE * measured.period as f64;
            if writers.is_empty() && job.flow.is_pipelined() && waited_for_the_host {
                measured = at_full_speed(job, inputs, self.frames, options.clone(), |_, _, _| Ok(()), &mut || ())?;
                findings.timed_apart |= findings.runs.is_empty();
            }
            findings.runs.push(measured);
            for writer in writers.drain(..) {
                findings.warnings.extend(writer.finish()?);
            }
        }
        Ok(findings)
    }

    /// Runs every job again, a task at a time, so that the last one heard of is the one that crashes the process.
    pub(crate) fn run_aloud(&self, herald: crate::pipeline::Herald) -> Result<(), RunError> {
        let inputs = Inputs::new(&self.jobs, self.frames)?;
        self.jobs.iter().try_for_each(|job| {
            let job = Job { flow: cutset_plan::plan::Flow::Sequential, ..job.clone() };
            let options = PipelineOptions { herald: Some(herald.clone()), ..PipelineOptions::new(self.deadlines) };
            one_by_one(&job, &inputs, self.frames, options, |_, _, _| Ok(()))
        })
    }

    /// In a run of its own, since it takes far longer than a frame may.
    fn measure_qualities(&self, inputs: &Inputs) -> Result<Vec<Option<f64>>, RunError> {
        let (job, mut totals) = (&self.jobs[0], vec![ErrorSum::default(); self.qualities.len()]);
        let outputs: Vec<_> = job.outputs().collect();
        let read = |frame, output: usize, bytes: &[u8]| {
            for (quality, total) in
                self.qualities.iter().zip(&mut totals).filter(|(own, _)| own.buffer == outputs[output])
            {
                *total += quality
                    .of_frame(&job.buffers[quality.buffer.0].layout, bytes, frame)
                    .map_err(|cause| RunError::Input(format!("quality `{}`: {cause}", quality.name)))?;
            }
            Ok(())
        };
        if !self.qualities.is_empty() {
            one_by_one(job, inputs, self.frames.min(inputs.length()), PipelineOptions::new(self.deadlines), read)?;
        }
        Ok(totals.into_iter().map(ErrorSum::mean).collect())
    }
}
