//! The buffers that a task reads and writes: its `bind`, or its `reads` and `writes`.

use super::buffer_name::BufferName;
use super::contents::Contents;
use super::kernel::{ArgumentDraft, KernelDraft};
use super::limits::WEIGHT_OF_A_PORT;
use crate::data::Layout;
use crate::diagnostic::Diagnostic;
use crate::document::{BYTES_PER_VALUE, Content, Entry, Node};
use crate::expr::Scope;
use crate::image::Image;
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
    pub aliases: Vec<&'static str>,
    pub from: Option<BufferName>,
    pub to: Option<BufferName>,
    pub layout: Option<Layout>,
    pub image: Option<Image>,
    pub contents: Contents,
    /// Whether no argument passes it, since only a size or a scalar reads it.
    pub is_only_looked_at: bool,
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

    /// One port for each of the kernel's buffers, and for each other buffer that a size or a scalar reads.
    pub fn bound(&self, kernel: &KernelDraft, bindings: &[Entry]) -> Ports {
        let mut ports = Ports { drafts: Vec::new(), is_complete: kernel.whole.is_some() };
        let looked_at = kernel.looked_at();
        for binding in bindings.iter().filter(|binding| !looked_at.contains(binding.key.as_str())) {
            ports.is_complete &= self.check_binding(kernel, binding);
        }
        let binding = |name: &str| bindings.iter().find(|binding| binding.key == name).map(|binding| &binding.value);
        let mut arguments: Vec<_> = kernel.arguments.iter().filter(|argument| argument.access.is_some()).collect();
        // An argument that only reads an updated buffer joins the port of the one that writes it.
        let joins_a_writer =
            |argument: &&ArgumentDraft| argument.access == Some(Access::Read) && is_a_table(binding(argument.name));
        arguments.sort_by_key(joins_a_writer);
        for argument in arguments {
            match self.port(kernel, argument, binding(argument.name)) {
                Some(port) => ports.is_complete &= self.join(&mut ports.drafts, port, kernel, argument).is_some(),
                None => ports.is_complete = false,
            }
        }
        for name in looked_at {
            ports.add(self.looked_at(kernel, name, binding(name)));
        }
        ports.is_complete &= self.check_own_updates(&ports.drafts).is_some();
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

    fn port(&self, kernel: &KernelDraft, argument: &ArgumentDraft, binding: Option<&Node>) -> Option<PortDraft> {
        self.reader.hold(&argument.span, WEIGHT_OF_A_PORT + self.task.len() / BYTES_PER_VALUE)?;
        let layout = argument.whole.as_ref().and_then(Argument::as_buffer).map(|buffer| buffer.layout);
        let image = argument.whole.as_ref().and_then(|whole| whole.image);
        let mut contents = argument.contents.clone();
        if layout.as_ref().is_some_and(|layout| layout.element.has_floats()) {
            contents.tolerance = contents.tolerance.or(kernel.tolerance);
        }
        let mut port = PortDraft { argument: argument.name, layout, image, contents, ..PortDraft::default() };

        let private = |suffix| BufferName {
            name: format!("{}.{}{suffix}", self.task, argument.name),
            span: argument.span.clone(),
        };
        let bound_or_private = || binding.map_or_else(|| Some(private("")), |node| self.name(node));
        match (argument.access?, binding) {
            (_, Some(node)) if is_a_table(binding) => {
                let versions = self.reader.table(node)?;
                let from = versions.require("from").and_then(|node| self.name(node));
                let to = versions.require("to").and_then(|node| self.name(node));
                if port.contents.fill.is_some() {
                    return self
                        .reader
                        .error(&node.span, format!("the `fill` of `{}` would erase `from`", argument.name));
                }
                port.from = Some(from?);
                port.to = Some(to?);
            }
            (Access::Read, _) => port.from = Some(bound_or_private()?),
            (Access::Write, _) => port.to = Some(bound_or_private()?),
            (Access::ReadWrite, None) => {
                port.from = Some(private(""));
                port.to = Some(private(".out"));
            }
            (Access::ReadWrite, Some(node)) => {
                let help = "name both versions, as in { from = \"x0\", to = \"x1\" }";
                return self.reader.advise(&node.span, format!("`{}` is updated in place", argument.name), help);
            }
        }
        Some(port)
    }

    /// Adds `port`, or makes it an alias of the one that has the same versions of a written buffer.
    fn join(
        &self,
        ports: &mut Vec<PortDraft>,
        port: PortDraft,
        kernel: &KernelDraft,
        argument: &ArgumentDraft,
    ) -> Option<()> {
        let reader = self.reader;
        let Some(BufferName { span, .. }) = port.to.clone() else {
            ports.push(port);
            return Some(());
        };
        let Some(earlier) = ports.iter_mut().find(|earlier| earlier.ends() == port.ends()) else {
            if argument.access == Some(Access::Read) {
                let help = "name one buffer, or give the argument that writes it the same `from` and `to`";
                return reader.advise(&span, format!("`{}` is only read", argument.name), help);
            }
            ports.push(port);
            return Some(());
        };
        let both = format!("`{}` and `{}` are one buffer", earlier.argument, port.argument);
        if earlier.layout.as_ref()?.bytes() != port.layout.as_ref()?.bytes() || earlier.image != port.image {
            return reader.error(&span, format!("{both}, so they need the same size and the same `image`"));
        } else if kernel.swaps(earlier.argument) || kernel.swaps(port.argument) {
            return reader.error(&span, format!("{both}, so neither can be swapped"));
        }
        earlier.aliases.push(port.argument);
        earlier.contents = std::mem::take(&mut earlier.contents).or(port.contents);
        Some(())
    }

    fn looked_at(&self, kernel: &KernelDraft, name: &'static str, binding: Option<&Node>) -> Option<PortDraft> {
        let from = match binding {
            Some(node) => self.counted(node)?,
            None => BufferName { name: name.to_owned(), span: kernel.place_of_reading(name) },
        };
        Some(PortDraft { argument: name, from: Some(from), is_only_looked_at: true, ..PortDraft::default() })
    }

    /// A task that reads and writes one name would be a cycle, but its user means one buffer for both arguments.
    fn check_own_updates(&self, ports: &[PortDraft]) -> Option<()> {
        for writer in ports {
            let Some(BufferName { name, span }) = &writer.to else { continue };
            let reads_it = |port: &&PortDraft| port.ends() == (Some(name), None) && !port.is_only_looked_at;
            if let Some(reader) = ports.iter().find(reads_it).filter(|_| writer.from.is_none()) {
                let message = format!("`{}` reads `{name}`, which `{}` writes", reader.argument, writer.argument);
                let help = format!("for one buffer, bind both to {{ from = \"{name}\", to = \"{name}_after\" }}");
                return self.reader.advise(span, message, help);
            }
        }
        Some(())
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

fn is_a_table(binding: Option<&Node>) -> bool {
    matches!(binding, Some(Node { content: Content::Table(_), .. }))
}

impl PortDraft {
    /// The names of what it reads and of what it writes.
    fn ends(&self) -> (Option<&String>, Option<&String>) {
        (self.from.as_ref().map(|from| &from.name), self.to.as_ref().map(|to| &to.name))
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
