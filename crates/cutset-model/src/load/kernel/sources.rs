//! A kernel's `source` and `sources`. Each file is expanded and outlined once, however many kernels use it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::device::DeviceKind;
use crate::document::{BYTES_PER_VALUE, Node};
use crate::kernel::IncludePaths;
use crate::load::source::{self, Expanded, InMemory, Includes};
use crate::opencl_c::Outline;
use crate::reader::{Reader, Table, all};

pub(super) struct Sources<'a> {
    reader: &'a Reader,
    in_memory: InMemory<'a>,
    expanded: FxHashMap<Request, Result<Source, String>>,
    /// Every file that has been read from the disk.
    pub files: Vec<PathBuf>,
}

#[derive(PartialEq, Eq, Hash)]
struct Request {
    path: PathBuf,
    includes: Includes,
}

#[derive(Clone)]
pub(super) struct Source {
    /// The kind of device that it is for. `None` stands for every kind without a source of its own.
    pub kind: Option<DeviceKind>,
    pub text: Arc<str>,
    pub includes: IncludePaths,
    pub outline: Rc<Outline>,
}

impl<'a> Sources<'a> {
    pub fn new(reader: &'a Reader, attached: &'a BTreeMap<PathBuf, String>) -> Self {
        let in_memory = InMemory::new(attached, reader.file.folder());
        Self { reader, in_memory, expanded: FxHashMap::default(), files: Vec::new() }
    }

    /// The sources for single kinds of device, and then the general one.
    pub fn of_kernel(&mut self, kernel: &Table, is_space_only: bool, includes: &Includes) -> Option<Vec<Source>> {
        if is_space_only {
            kernel.refuse(&["source", "sources"], "does not go with `space_only`");
            return Some(Vec::new());
        }
        let mut sources = Vec::new();
        if let Some(by_kind) = kernel.table("sources") {
            for (name, kind) in DeviceKind::NAMED {
                sources.extend(by_kind.get(name).map(|node| self.read(node, Some(kind), includes)));
            }
        }
        sources.push(kernel.require("source").and_then(|node| self.read(node, None, includes)));
        all(sources)
    }

    fn read(&mut self, node: &Node, kind: Option<DeviceKind>, includes: &Includes) -> Option<Source> {
        let reader = self.reader;
        if reader.has_given_up() {
            return None;
        }
        let path = reader.file.folder().join(reader.string(node)?);
        let request = Request { path: path.clone(), includes: includes.clone() };
        let source = self.expanded.entry(request).or_insert_with(|| {
            let Expanded { text, includes } = source::expand(&path, includes, &self.in_memory, &mut self.files)?;
            let outline = Outline::of(&text);
            reader.quota.hold(text.len() / BYTES_PER_VALUE + outline.weight())?;
            Ok(Source { kind, outline: Rc::new(outline), text, includes })
        });
        reader.accept(&node.span, source.clone()).map(|source| Source { kind, ..source })
    }
}
