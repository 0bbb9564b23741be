//! The buffers that a task reads and writes: its `bind`, or its `reads` and `writes`.

use super::buffer_name::BufferName;
use super::contents::Contents;
use super::kernel::{ArgumentDraft, KernelDraft};
use super::limits::WEIGHT_OF_A_PORT;
use crate::data::Layout;
use crate::diagnostic::Diagnostic;
use crate::document::{BYTES_PER_VALUE, Content, Entry, Node};
use crate::expr::Scope;
use crate::kernel::{Access, Argument};
use crate::reader::{Reader, Table};

/// The ports of one task. The default stands for those of a task that could not be read.
#[derive(Default)]
pub(super) struct Ports {
    pub drafts: Vec<PortDraft>,
    /// False if a mistake may have hidden one.
    pub is_complete: bool,
}

#[derive(Default)]
pub(super) struct PortDraft {
    pub argument: &'static str,
    pub from: Option<BufferName>,
    pub to: Option<BufferName>,
    pub layout: Option<Layout>,
    pub contents: Contents,
}

/// Reads the ports of one task.
pub(super) struct PortReader<'a> {
    pub reader: &'a Reader,
    pub task: &'a str,
    pub scope: &'a Scope,
}

impl PortReader<'_> {
    /// The ports of a task without a kernel.
    pub fn listed(&self, table: &Table) -> Ports {
        let mut ports = Ports { drafts: Vec::new(), is_complete: true };
        let list = |key| table.get(key).map_or(&[][..], Node::one_or_many);
        for node in list("reads") {
            ports.add(self.counted(node).map(|name| PortDraft { from: Some(name), ..PortDraft::default() }));
        }
        for node in list("writes") {
            ports.add(self.counted(node).map(|name| PortDraft { to: Some(name), ..PortDraft::default() }));
        }
        ports
    }

    /// One port for each of the kernel's buffers.
    pub fn bound(&self, kernel: &KernelDraft, bindings: &[Entry]) -> Ports {
        let mut ports = Ports { drafts: Vec::new(), is_complete: kernel.whole.is_some() };
        for binding in bindings {
            ports.is_complete &= self.check_binding(kernel, binding);
        }
        for argument in kernel.arguments.iter() {
            let Some(access) = argument.access else { continue };
            let binding = bindings.iter().find(|binding| binding.key == argument.name).map(|binding| &binding.value);
            ports.add(self.port(kernel, argument, access, binding));
        }
        ports
    }

    /// Whether the binding names a buffer of the kernel. If not, that is reported.
    fn check_binding(&self, kernel: &KernelDraft, binding: &Entry) -> bool {
        match kernel.arguments.iter().find(|argument| argument.name == binding.key) {
            None => {
                let buffers = kernel.arguments.iter().filter(|argument| argument.access.is_some());
                let names = buffers.map(|argument| argument.name);
                self.reader.report_unknown(&binding.key_span, "argument", &binding.key, names);
                false
            }
            Some(ArgumentDraft { access: None, whole: Some(_), .. }) => {
                let message = format!("`{}` is not a buffer that tasks can share", binding.key);
                self.reader.report(&binding.key_span, Diagnostic::error(message));
                false
            }
            Some(_) => true,
        }
    }

    fn port(
        &self,
        kernel: &KernelDraft,
        argument: &ArgumentDraft,
        access: Access,
        binding: Option<&Node>,
    ) -> Option<PortDraft> {
        self.reader.hold(&argument.span, WEIGHT_OF_A_PORT + self.task.len() / BYTES_PER_VALUE)?;
        let layout = argument.whole.as_ref().and_then(Argument::as_buffer).map(|buffer| buffer.layout);
        let mut contents = argument.contents.clone();
        if layout.as_ref().is_some_and(|layout| layout.element.has_floats()) {
            contents.tolerance = contents.tolerance.or(kernel.tolerance);
        }
        let mut port = PortDraft { argument: argument.name, from: None, to: None, layout, contents };

        let private = |suffix| BufferName {
            name: format!("{}.{}{suffix}", self.task, argument.name),
            span: argument.span.clone(),
        };
        let bound_or_private = || binding.map_or_else(|| Some(private("")), |node| self.name(node));
        match (access, binding) {
            (Access::Read, _) => port.from = Some(bound_or_private()?),
            (Access::Write, _) => port.to = Some(bound_or_private()?),
            (Access::ReadWrite, None) => {
                port.from = Some(private(""));
                port.to = Some(private(".out"));
            }
            (Access::ReadWrite, Some(node @ Node { content: Content::Table(_), .. })) => {
                let versions = self.reader.table(node)?;
                let from = versions.require("from").and_then(|node| self.name(node));
                let to = versions.require("to").and_then(|node| self.name(node));
                port.from = Some(from?);
                port.to = Some(to?);
            }
            (Access::ReadWrite, Some(node)) => {
                let help = "name both versions, as in { from = \"x0\", to = \"x1\" }";
                return self.reader.advise(&node.span, format!("`{}` is updated in place", argument.name), help);
            }
        }
        Some(port)
    }

    /// As [`Self::name`], for a name that makes a port by itself.
    fn counted(&self, node: &Node) -> Option<BufferName> {
        self.reader.hold(&node.span, WEIGHT_OF_A_PORT)?;
        self.name(node)
    }

    fn name(&self, node: &Node) -> Option<BufferName> {
        BufferName::read(self.reader, node, self.scope)
    }
}

impl Ports {
    fn add(&mut self, port: Option<PortDraft>) {
        match port {
            Some(port) => self.drafts.push(port),
            None => self.is_complete = false,
        }
    }
}
