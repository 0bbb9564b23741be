//! The jobs of one task: which there are, what the store already has for them, and running the rest.

use std::sync::Arc;

use cutset_model::device::Attribute;
use cutset_model::expr::Variable;
use cutset_model::model::TaskId;
use cutset_store::Reference;

use super::builds_ahead::BuildsAhead;
use super::context::TuningContext;
use super::job::Job;
use super::pool::{WorkerPool, WorkerPools};
use super::references::References;
use super::stored_study::StoredStudy;
use super::study_note::StudyNote;
use super::target::Target;
use super::task_data::TaskData;
use crate::error::TuneError;
use crate::steering::Quota;
use crate::trial::Trial;

/// Returns a job for each device that a task is tuned for. Identical devices share one.
pub(super) fn for_task<'a>(
    context: &Arc<TuningContext<'a>>,
    task: TaskId,
    quota: Quota,
) -> Result<Vec<Job<'a>>, TuneError> {
    let mut jobs: Vec<Job> = Vec::new();
    for device in context.devices_for(task) {
        let job = Job::new(Target::new(context, task, device), quota)?;
        if let Some(twin) = jobs.iter_mut().find(|earlier| are_twins(&earlier.target, &job.target)) {
            twin.twins.push(device);
        } else {
            warn_of_an_infeasible_baseline(&job);
            jobs.push(job);
        }
    }
    Ok(jobs)
}

fn are_twins(a: &Target, b: &Target) -> bool {
    a.device.hardware == b.device.hardware
        && a.device.power.busy.is_some() == b.device.power.busy.is_some()
        && a.device.is_recalled() == b.device.is_recalled()
        && Arc::ptr_eq(a.index, b.index)
        && !a.kernel.launch_reads(Variable::Device(Attribute::Name))
}

fn warn_of_an_infeasible_baseline(Job { target, baseline, .. }: &Job) {
    if !target.index.is_empty() && baseline.as_ref().is_some_and(|baseline| !target.index.contains(baseline)) {
        target.context.warn(&format!(
            "the baseline of `{}` is infeasible on `{}`, and is skipped there",
            target.task_name(),
            target.device.name
        ));
    }
}

/// Fills a job whose device is not present with what the store has for it.
pub(super) fn recall<'a>(
    job: &mut Job<'a>,
    references: &mut References<'a>,
    pools: &mut WorkerPools<'a>,
) -> Result<(), TuneError> {
    if let Some(note) = StudyNote::of(&job.target, references, pools)?
        && let Some(stored) = StoredStudy::find(&job.target, &note.study)?
    {
        job.resume(stored)?;
        job.reference = note.reference;
    }
    if job.trials.is_empty() && !job.target.index.is_empty() {
        job.target.context.warn(&format!(
            "the store has no result for `{}`, as the model now has it, on `{}`, which is not present",
            job.target.task_name(),
            job.target.device.name
        ));
    }
    Ok(())
}

/// Completes the jobs of one task on devices that are present. If it is interrupted, they keep their trials so far.
pub(super) fn complete<'a>(
    task: TaskId,
    jobs: &mut [Job<'a>],
    references: &mut References<'a>,
    pools: &mut WorkerPools<'a>,
) -> Result<(), TuneError> {
    if jobs.iter().all(|job| job.target.index.is_empty()) {
        return Ok(());
    }
    let on_cpus = std::thread::scope(|scope| {
        let Some(Ready { jobs, data }) = prepare(task, jobs, references, pools, BuildsAhead::new(scope))? else {
            return Ok(None);
        };
        let (on_cpus, on_gpus) = jobs.into_iter().partition(|job| job.target.device.is_cpu());
        run_side_by_side(on_gpus, &data, pools)?;
        Ok::<_, TuneError>(Some(Ready { jobs: on_cpus, data }))
    })?;
    // Builders would disturb a CPU's times, so each CPU has its turn once they have ended.
    let Some(Ready { jobs, data }) = on_cpus else { return Ok(()) };
    for job in jobs {
        job.run(&mut pools[&job.target.device.hardware], &data)?;
    }
    Ok(())
}

/// The jobs that the store does not finish, with their task's data.
struct Ready<'j, 'a> {
    jobs: Vec<&'j mut Job<'a>>,
    data: Arc<TaskData>,
}

fn prepare<'j, 'scope, 'a: 'scope>(
    task: TaskId,
    jobs: &'j mut [Job<'a>],
    references: &mut References<'a>,
    pools: &mut WorkerPools<'a>,
    mut ahead: BuildsAhead<'scope, '_>,
) -> Result<Option<Ready<'j, 'a>>, TuneError> {
    for job in jobs.iter().filter(|job| !job.target.device.is_cpu() && job.trials_left() > 0) {
        if job.target.context.options().is_fresh || !StudyNote::exists(&job.target, references)? {
            ahead.begin(job, pools)?;
        }
    }
    let recipe = references.recipe(task, pools);
    // The failures on the way count also if no reference was found, or the search for one was interrupted.
    for job in jobs.iter_mut() {
        let failures = references.take_failures(task, job.target.device_id);
        job.trials = failures.trials;
        job.measured = failures.new;
    }
    let Some(recipe) = recipe? else { return Ok(None) };
    warn_of_a_failed_baseline(&jobs[0].target, &recipe.reference);

    let mut unfinished = Vec::new();
    for job in jobs {
        unfinished.extend(resume_by_recipe(job, references, pools)?);
    }
    if unfinished.is_empty() {
        return Ok(None);
    }
    for Unfinished { job, .. } in &unfinished {
        ahead.begin(job, pools)?;
    }
    // Only now is the reference known to be needed.
    let data = references.runner.task_data(task, pools)?;
    let mut jobs = Vec::new();
    for job in unfinished {
        jobs.extend(resume_by_content(job, &data)?);
    }
    Ok(Some(Ready { jobs, data }))
}

fn warn_of_a_failed_baseline(target: &Target, reference: &Reference) {
    if target.kernel.baseline.is_some() && matches!(reference, Reference::FirstToRun { .. }) {
        let task = target.task_name();
        target.context.warn(&format!("the baseline of `{task}` runs on no device, so it is not the reference"));
    }
}

/// A job that the study of its recipe does not finish.
struct Unfinished<'j, 'a> {
    job: &'j mut Job<'a>,
    recipe_key: String,
    /// The failures on the way to the reference, which are still to be saved with the job's other trials.
    early_failures: Vec<Trial>,
    /// Whether the stored trials are to be measured again.
    is_renewed: bool,
}

fn resume_by_recipe<'j, 'a>(
    job: &'j mut Job<'a>,
    references: &mut References<'a>,
    pools: &mut WorkerPools<'a>,
) -> Result<Option<Unfinished<'j, 'a>>, TuneError> {
    let early_failures = job.trials.clone();
    let note = StudyNote::of(&job.target, references, pools)?.expect("the task has a recipe");
    job.reference = note.reference;
    let is_renewed = job.target.context.begin_renewal(&note.study);
    if !is_renewed && let Some(stored) = StoredStudy::find(&job.target, &note.study)? {
        job.resume(stored)?;
    }
    if job.is_done()? {
        return Ok(None);
    }
    Ok(Some(Unfinished { job, recipe_key: note.study, early_failures, is_renewed }))
}

/// Another recipe may have made the very same data. Returns the job if it still has to run.
fn resume_by_content<'j, 'a>(
    Unfinished { job, recipe_key, early_failures, is_renewed }: Unfinished<'j, 'a>,
    data: &TaskData,
) -> Result<Option<&'j mut Job<'a>>, TuneError> {
    let content_key = data.content_key(job.target.kernel, &job.target.device.hardware);
    let stored = StoredStudy::open(&job.target, &[&recipe_key, &content_key])?;
    if is_renewed {
        stored.retire(&job.own_trials(&stored)?)?;
    }
    for trial in &early_failures {
        stored.save(trial)?;
    }
    job.resume(stored)?;
    Ok(if job.is_done()? { None } else { Some(job) })
}

/// Different GPUs tune at once. The jobs of one pool run one after another.
fn run_side_by_side<'a>(
    mut jobs: Vec<&mut Job<'a>>,
    data: &Arc<TaskData>,
    pools: &mut WorkerPools<'a>,
) -> Result<(), TuneError> {
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for (hardware, pool) in pools.iter_mut().filter(|(_, pool)| !pool.is_cpu()) {
            let own: Vec<_> = jobs.extract_if(.., |job| job.target.device.hardware == **hardware).collect();
            threads.push(scope.spawn(|| run_in_turn(own, data, pool)));
        }
        for thread in threads {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(())
    })
}

fn run_in_turn(jobs: Vec<&mut Job>, data: &Arc<TaskData>, pool: &mut WorkerPool) -> Result<(), TuneError> {
    for job in jobs {
        job.run(pool, data)?;
    }
    Ok(())
}
