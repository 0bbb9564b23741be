//! A kernel's `source` and `sources`. Each file is expanded and outlined once, however many kernels use it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::build_settings::BuildSettings;
use crate::cuda::without_host_code;
use crate::device::DeviceKind;
use crate::document::{BYTES_PER_VALUE, Content, Node};
use crate::kernel::KernelSource;
use crate::load::source::{self, Expanded, InMemory, Includes};
use crate::opencl_c::Outline;
use crate::reader::{Reader, Table, all};

pub(super) struct Sources<'a> {
    reader: &'a Reader,
    in_memory: InMemory<'a>,
    expanded: FxHashMap<Request, Result<Outlined, String>>,
    /// Every file that has been read from the disk.
    pub files: Vec<PathBuf>,
}

#[derive(PartialEq, Eq, Hash)]
struct Request {
    path: PathBuf,
    includes: Includes,
    is_native: bool,
}

#[derive(Clone)]
struct Outlined {
    expanded: Expanded,
    outline: Rc<Outline>,
}

/// A source that has not been held against its kernel yet.
pub(super) struct Source {
    pub source: KernelSource,
    pub outline: Rc<Outline>,
}

pub(super) struct KernelSources {
    /// The kernel's own options, without those that cutset follows itself.
    pub options: Vec<String>,
    /// This is known even beside a mistake in a file.
    pub are_all_native: bool,
    /// And so is this.
    pub has_cuda: bool,
    /// The sources for single kinds of device, and then the general one.
    pub list: Option<Vec<Source>>,
}

impl<'a> Sources<'a> {
    pub fn new(reader: &'a Reader, attached: &'a BTreeMap<PathBuf, String>) -> Self {
        let in_memory = InMemory::new(attached, reader.file.folder());
        Self { reader, in_memory, expanded: FxHashMap::default(), files: Vec::new() }
    }

    pub fn of_kernel(&mut self, kernel: &Table, is_space_only: bool) -> KernelSources {
        let shared = BuildSettings::of_kernel(self.reader, kernel);
        let options = shared.split(self.reader).0;
        if is_space_only {
            kernel.refuse(&["source", "sources"], "does not go with `space_only`");
            return KernelSources { options, are_all_native: false, has_cuda: true, list: Some(Vec::new()) };
        }
        let mut files = Vec::new();
        if let Some(by_kind) = kernel.table("sources") {
            for (name, kind) in DeviceKind::NAMED {
                files.extend(by_kind.get(name).map(|node| self.file_for(kind, node, kernel, &shared)));
            }
        }
        if files.is_empty() || kernel.get("source").is_some() {
            files.push(SourceFile { kind: None, name: kernel.require("source"), settings: shared });
        }
        let are_all_native = files.iter().all(|file| file.settings.is_native());
        let has_cuda = files.iter().any(|file| file.settings.is_cuda());
        KernelSources { options, are_all_native, has_cuda, list: all(files.iter().map(|file| self.read(file))) }
    }

    /// An entry of `sources` is a file's name, or a table that also says how to build it.
    fn file_for<'n>(&self, kind: DeviceKind, node: &'n Node, kernel: &Table, shared: &BuildSettings) -> SourceFile<'n> {
        let reader = self.reader;
        let is_a_table = matches!(node.content, Content::Table(_));
        let table = is_a_table.then(|| reader.table(node)).flatten();
        let settings = table.as_ref().map_or_else(|| shared.for_file(Some(node)), |own| shared.refined(reader, own));
        if settings.is_cuda() && kind != DeviceKind::Gpu {
            reader.error::<()>(&node.span, "a CUDA kernel runs on a GPU, so it belongs under `gpu`");
        }
        let Some(table) = table else { return SourceFile { kind: Some(kind), name: Some(node), settings } };
        if settings.is_native() && kind != DeviceKind::Cpu {
            reader.error::<()>(&node.span, "a native function runs on a CPU, so it belongs under `cpu`");
        } else if !settings.is_native() && kernel.get("steps").is_some() {
            table.refuse(&["entry"], "replaces `steps` only with a native function");
        }
        table.require("file");
        SourceFile { kind: Some(kind), name: node.get("file"), settings }
    }

    fn read(&mut self, SourceFile { kind, name, settings }: &SourceFile) -> Option<Source> {
        let reader = self.reader;
        let name = name.filter(|_| !reader.has_given_up())?;
        let path = reader.file.folder().join(reader.string(name)?);
        let (options, includes) = settings.split(reader);
        let language = settings.language(&path, &includes);
        let request = Request { path: path.clone(), includes: includes.clone(), is_native: settings.is_native() };
        let outlined = self.expanded.entry(request).or_insert_with(|| {
            let mut expanded = source::expand(&path, &includes, &self.in_memory, &mut self.files)?;
            if language.is_cuda() {
                expanded.text = without_host_code(&expanded.text).into();
            }
            let outline = Outline::of(&expanded.text, &language);
            reader.quota.hold(expanded.text.len() / BYTES_PER_VALUE + outline.weight())?;
            Ok(Outlined { expanded, outline: Rc::new(outline) })
        });
        let Outlined { expanded, outline } = reader.accept(&name.span, outlined.clone())?;
        let source = KernelSource {
            kind: *kind,
            text: expanded.text,
            includes: expanded.includes,
            options,
            entry: settings.entry.map(str::to_owned),
            language,
            path,
            in_constant_memory: Vec::new(),
        };
        Some(Source { source, outline })
    }
}

/// A source as the model names it.
struct SourceFile<'n> {
    kind: Option<DeviceKind>,
    /// `None` if the key is missing, which has been reported.
    name: Option<&'n Node>,
    settings: BuildSettings,
}
