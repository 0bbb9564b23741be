//! Drafts one kernel: its parameters, its launch, and arguments that are large enough for all of them.

use std::rc::Rc;

use indexmap::IndexMap;

use super::cuda::{Extras, Translation};
use super::outline::Outline;
use super::preprocessor::{Definitions, Error, Preprocessor};
use super::reach::{self, ArrayUse, Extent};
use super::settling::{self, Reason, Settled, Supplied};
use super::signature::{Declared, DeclaredImage, Passing, ScalarGuess, signature};
use super::structs::ElementDraft;
use super::tunables::{Dependencies, Origin, Tunable, Tunables};
use super::types::AddressSpace;
use super::undefined::Usage;
use super::unit::{Item, Unit};
use super::work_group::{self, AXES, Axis};
use crate::kernel::Access;

/// For one, two and three dimensions: the values of `size`, of which the first that is cheap enough is taken.
const SIZES: [&[u64]; 3] = [&[1 << 16, 4096, 256, 64], &[256, 64, 32], &[32, 16]];
/// For one, two and three dimensions, and each axis: the work-group sizes to try. The first is the baseline's.
const GROUP_SIZES: [&[&[i64]]; 3] =
    [&[&[64, 32, 128, 256]], &[&[16, 8, 32], &[16, 4, 8]], &[&[4, 8, 16], &[4, 1], &[4, 1]]];
const CHEAP_BUFFER_BYTES: f64 = (128 << 20) as f64;
/// Work-items times the trips of their loops.
const CHEAP_WORK: f64 = (1 << 26) as f64;
/// OpenCL promises this much local memory, and twice as much constant memory.
const SCARCE_BYTES: f64 = (32 << 10) as f64;
/// A reach beyond this is taken for a fault of the analysis.
const MAX_BUFFER_BYTES: f64 = (512 << 20) as f64;

pub(super) struct KernelDraft {
    pub name: String,
    pub size: u64,
    /// Each has a `local`.
    pub axes: Vec<Axis>,
    pub rounds_global: bool,
    pub arguments: Vec<ArgumentDraft>,
    pub parameters: IndexMap<String, ParameterDraft>,
    /// The macros that the file needs, and that are not this kernel's to tune.
    pub fixed: IndexMap<String, Supplied>,
    pub switches: Vec<String>,
    pub cuda: Option<CudaDraft>,
}

pub(super) struct CudaDraft {
    /// With its namespaces and its template's arguments.
    pub entry: String,
    pub extras: Extras,
}

pub(super) struct ParameterDraft {
    pub tunable: Tunable,
    pub is_group_size: bool,
    /// The values that the source tells apart, but that change the arguments or need other macros.
    pub refused: Vec<i64>,
}

pub(super) struct ArgumentDraft {
    pub name: String,
    pub element: ElementDraft,
    pub role: RoleDraft,
}

pub(super) enum RoleDraft {
    Scalar,
    Image(DeclaredImage, &'static str),
    Sampler,
    /// So many elements for each work-item of a group. `None` if the code does not show how many.
    Local(Option<u64>),
    /// `None` for a length that the code does not show.
    Buffer {
        access: Access,
        length: Option<Length>,
    },
}

/// `factor * size ** power + extra` elements.
#[derive(Clone, Copy)]
pub(super) struct Length {
    pub factor: u64,
    pub power: u32,
    pub extra: u64,
}

pub(super) enum Drafted {
    Kernel(Box<KernelDraft>),
    /// Why cutset cannot run it.
    LeftOut(String),
}

/// The source under one configuration.
struct Sample {
    unit: Rc<Unit>,
    /// The parameters that are integers.
    values: IndexMap<String, i64>,
}

/// `settled` has a kernel of this name.
pub(super) fn draft(
    name: &str,
    settled: &Settled,
    outline: &Outline,
    translation: Option<&Translation>,
    preprocessor: &mut Preprocessor,
) -> Result<Drafted, Error> {
    let (item, function) = settled.unit.function(name).expect("the kernel is in the settled source");
    let signature = match signature(function) {
        Ok(signature) => signature,
        Err(cause) => return Ok(Drafted::LeftOut(cause)),
    };
    let dependencies = Dependencies::of(item, outline, &settled.unit);
    let tunables = Tunables::of(&dependencies, outline, settled);

    let mut fixed = settled.supplied.clone();
    fixed.retain(|name, _| !tunables.found.contains_key(name));
    for (name, body) in &tunables.companions {
        fixed.insert(name.clone(), Supplied { body: body.clone(), reason: Reason::Selects });
    }
    let mut definitions = settling::definitions(&fixed);
    definitions.extend(tunables.found.iter().map(|(name, own)| (name.clone(), own.baseline.clone())));
    let axes = work_group::axes(&dependencies, &tunables, outline, &*preprocessor.run(&definitions)?);

    let parameter = |(name, tunable)| (name, ParameterDraft { tunable, is_group_size: false, refused: Vec::new() });
    let mut draft = KernelDraft {
        name: name.to_owned(),
        size: 0,
        axes,
        rounds_global: false,
        arguments: Vec::new(),
        parameters: tunables.found.into_iter().map(parameter).collect(),
        fixed,
        switches: tunables.switches,
        cuda: translation.map(|translation| CudaDraft {
            entry: translation.entries.get(name).map_or(name, String::as_str).to_owned(),
            extras: Extras::of(&dependencies.items, &settled.unit.types),
        }),
    };
    draft.offer_group_sizes(outline);
    let Some(samples) = draft.sample(&signature, outline, preprocessor)? else {
        return Ok(Drafted::LeftOut("its arguments change once its macros are defined".to_owned()));
    };
    draft.size_arguments(&signature, &samples, &dependencies.items);
    Ok(Drafted::Kernel(Box::new(draft)))
}

impl KernelDraft {
    /// Gives each axis a size: values to try for a tunable that is one, and else a new parameter.
    fn offer_group_sizes(&mut self, outline: &Outline) {
        let offers = GROUP_SIZES[self.axes.len() - 1];
        for ((axis, letter), offered) in self.axes.iter_mut().zip(AXES).zip(offers) {
            if axis.local.is_empty() {
                let mut name = format!("WG_{}", letter.to_uppercase());
                while outline.mentions(&name) {
                    name += "_";
                }
                let tunable =
                    Tunable { baseline: String::new(), others: Vec::new(), origin: Origin::Guessed(Usage::Value) };
                self.parameters
                    .insert(name.clone(), ParameterDraft { tunable, is_group_size: false, refused: Vec::new() });
                axis.local.push(name);
            }
            let [name] = &axis.local[..] else { continue };
            let Some(parameter) = self.parameters.get_mut(name).filter(|own| !own.is_group_size) else { continue };
            parameter.is_group_size = true;
            let tunable = &mut parameter.tunable;
            // A guess is 1 unless the source's conditions ask for another value.
            let is_from_the_source =
                |value: &i64| tunable.origin == Origin::Default || *value > 1 || !tunable.others.is_empty();
            match tunable.integer().filter(is_from_the_source) {
                Some(default) if tunable.others.is_empty() => {
                    tunable.others.extend((default % 2 == 0).then_some(default / 2));
                    tunable.others.push(default.saturating_mul(2));
                }
                Some(_) => {}
                None => {
                    tunable.baseline = offered[0].to_string();
                    tunable.others = offered[1..].to_vec();
                }
            }
        }
    }

    /// The source under the baseline, and with each other value in turn. A value that does not suit is refused.
    fn sample(
        &mut self,
        signature: &[Declared],
        outline: &Outline,
        preprocessor: &mut Preprocessor,
    ) -> Result<Option<Vec<Sample>>, Error> {
        let mut baseline = settling::definitions(&self.fixed);
        baseline.extend(self.parameters.iter().map(|(name, own)| (name.clone(), own.tunable.baseline.clone())));
        let mut take = |definitions: &Definitions| -> Result<Option<Sample>, Error> {
            // Leaving out what the source never reads lets configurations share one run of the preprocessor.
            let mut read = definitions.clone();
            read.retain(|name, _| outline.mentions(name) || self.fixed.contains_key(name));
            let unit = preprocessor.run(&read)?;
            let own = unit.function(&self.name).and_then(|(_, function)| self::signature(function).ok());
            let suits = own.is_some_and(|own| {
                own.len() == signature.len() && own.iter().zip(signature).all(|(a, b)| a.is_passed_like(b))
            });
            let values = definitions.iter().filter_map(|(name, body)| Some((name.clone(), body.parse().ok()?)));
            Ok((suits && unit.complaint.is_none()).then(|| Sample { unit, values: values.collect() }))
        };

        let Some(first) = take(&baseline)? else { return Ok(None) };
        let mut samples = vec![first];
        for (name, parameter) in &mut self.parameters {
            for value in std::mem::take(&mut parameter.tunable.others) {
                let mut changed = baseline.clone();
                changed.insert(name.clone(), value.to_string());
                match take(&changed)?.filter(|sample| sample.unit.undefined.len() <= samples[0].unit.undefined.len()) {
                    Some(sample) => {
                        samples.push(sample);
                        parameter.tunable.others.push(value);
                    }
                    None => parameter.refused.push(value),
                }
            }
        }
        Ok(Some(samples))
    }

    fn size_arguments(&mut self, signature: &[Declared], samples: &[Sample], code: &[&Item]) {
        // An image has `size` pixels along each of its own dimensions, which the launch may not have.
        let of_image = |declared: &Declared| {
            if let Passing::Image(image) = declared.passing { Some(image.dimensions.max(2)) } else { None }
        };
        let dimensions = signature.iter().filter_map(of_image).fold(self.axes.len(), usize::max);
        let sizes = SIZES[dimensions - 1];
        let is_cheap = |size: &&u64| self.is_cheap(signature, &samples[0], **size);
        self.size = *sizes.iter().find(is_cheap).unwrap_or(&sizes[sizes.len() - 1]);
        self.rounds_global = self.axes.iter().any(|axis| {
            let Extent { global, local } = samples[0].unrounded_extent(axis, self.size);
            global % local != 0.0
        });

        let at_size = self.furthest_reach(signature, samples, self.size);
        let at_double = self.furthest_reach(signature, samples, 2 * self.size);
        for (position, declared) in signature.iter().enumerate() {
            let used = at_size[position];
            let doubled = at_double[position];
            let elements = |used: ArrayUse| (used.bytes / declared.element.bytes() as f64).ceil().max(1.0);
            let is_known = used.bytes <= MAX_BUFFER_BYTES && doubled.bytes.is_finite();
            let role = match declared.passing {
                Passing::Value => RoleDraft::Scalar,
                Passing::Image(image) => RoleDraft::Image(image, declared.channel_guess(code)),
                Passing::Sampler => RoleDraft::Sampler,
                Passing::Pointer(AddressSpace::Local) => {
                    let share = self.largest_local_share(signature, samples, position);
                    RoleDraft::Local(is_known.then_some(share))
                }
                Passing::Pointer(_) => RoleDraft::Buffer {
                    access: match (used.is_read, used.is_written && !declared.is_const) {
                        (_, false) => Access::Read,
                        (false, true) => Access::Write,
                        (true, true) => Access::ReadWrite,
                    },
                    length: is_known.then(|| Length::through(self.size, elements(used), elements(doubled))),
                },
            };
            self.arguments.push(ArgumentDraft { name: declared.name.clone(), element: declared.element.clone(), role });
        }
    }

    /// Whether a launch at this size is quick, and its buffers fit any device.
    fn is_cheap(&self, signature: &[Declared], sample: &Sample, size: u64) -> bool {
        let reach = self.reach(signature, sample, size);
        let fits = |(declared, used): (&Declared, &ArrayUse)| {
            let is_scarce = matches!(declared.passing, Passing::Pointer(AddressSpace::Constant | AddressSpace::Local));
            used.bytes.is_infinite() || used.bytes <= if is_scarce { SCARCE_BYTES } else { CHEAP_BUFFER_BYTES }
        };
        let work_items: f64 = self.extents(sample, size).iter().map(|extent| extent.global).product();
        work_items * reach.trips <= CHEAP_WORK && signature.iter().zip(&reach.arrays).all(fits)
    }

    /// For each argument, what any of the samples does with it.
    fn furthest_reach(&self, signature: &[Declared], samples: &[Sample], size: u64) -> Vec<ArrayUse> {
        let mut furthest = vec![ArrayUse::default(); signature.len()];
        for sample in samples {
            for (all, own) in furthest.iter_mut().zip(self.reach(signature, sample, size).arrays) {
                all.bytes = all.bytes.max(own.bytes);
                all.is_read |= own.is_read;
                all.is_written |= own.is_written;
            }
        }
        furthest
    }

    /// The most elements of a `__local` argument that any sample needs for each work-item.
    fn largest_local_share(&self, signature: &[Declared], samples: &[Sample], position: usize) -> u64 {
        let share = |sample: &Sample| {
            let bytes = self.reach(signature, sample, self.size).arrays[position].bytes;
            let work_items: f64 = self.extents(sample, self.size).iter().map(|extent| extent.local).product();
            (bytes / work_items / signature[position].element.bytes() as f64).ceil() as u64
        };
        samples.iter().map(share).fold(1, u64::max)
    }

    fn reach(&self, signature: &[Declared], sample: &Sample, size: u64) -> reach::Reach {
        let scalar =
            |declared: &Declared| match ScalarGuess::of(&declared.name, declared.element.laid_out().as_plain()?) {
                ScalarGuess::Size => Some(size as f64),
                ScalarGuess::Integer(value) => Some(value as f64),
                ScalarGuess::Float => None,
            };
        let scalars: Vec<_> = signature.iter().map(scalar).collect();
        let (kernel, _) = sample.unit.function(&self.name).expect("each sample has the kernel");
        reach::of_kernel(&sample.unit, kernel, &self.extents(sample, size), &scalars)
    }

    fn extents(&self, sample: &Sample, size: u64) -> Vec<Extent> {
        let rounded = |axis: &Axis| {
            let Extent { global, local } = sample.unrounded_extent(axis, size);
            Extent { global: (global / local).ceil() * local, local }
        };
        self.axes.iter().map(rounded).collect()
    }
}

impl Sample {
    fn unrounded_extent(&self, axis: &Axis, size: u64) -> Extent {
        let lookup = |name: &str| self.values.get(name).copied();
        let words: Vec<_> = axis.local.iter().map(String::as_str).collect();
        let local = reach::constant(&words, &self.unit.types, &lookup).unwrap_or(1).max(1);
        let per_item: f64 = axis.per_item.iter().map(|name| lookup(name).unwrap_or(1).max(1) as f64).product();
        Extent { global: (size as f64 / per_item).floor().max(1.0), local: local as f64 }
    }
}

impl Length {
    /// A length that is at least `at_size` at this size, and `at_double` at twice that.
    fn through(size: u64, at_size: f64, at_double: f64) -> Self {
        if at_double <= at_size {
            return Self { factor: 0, power: 0, extra: at_size as u64 };
        }
        let power = (at_double / at_size).log2().round().max(1.0) as u32;
        let base = (size as f64).powi(power as i32);
        let doubled_base = (2.0 * size as f64).powi(power as i32);
        let factor = ((at_double - at_size) / (doubled_base - base)).round().max(1.0);
        let extra = (at_size - factor * base).max(at_double - factor * doubled_base).max(0.0);
        Self { factor: factor as u64, power, extra: extra as u64 }
    }
}
