//! Checks each number that an expression reads from a buffer, as in `count[0]`.

use super::uses::UsesByName;
use crate::diagnostic::{Diagnostic, Span};
use crate::expr::Stored;
use crate::kernel::Kernel;
use crate::load::buffer_name::BufferName;
use crate::load::tasks::TaskDraft;
use crate::reader::Reader;

pub(super) fn check_readings(reader: &Reader, drafts: &[TaskDraft], uses: &UsesByName) {
    for draft in drafts {
        for kernel in draft.task.kernel.iter().flat_map(|own| std::iter::once(own).chain(&own.reference)) {
            for number in kernel.stored() {
                check_in_a_kernel(reader, draft, kernel, number, uses);
            }
        }
    }
}

fn check_in_a_kernel(reader: &Reader, draft: &TaskDraft, kernel: &Kernel, number: Stored, uses: &UsesByName) {
    let Some(own) = kernel.memory_named(number.buffer) else {
        let port = draft.ports.drafts.iter().find(|port| port.is_only_looked_at && port.argument == number.buffer);
        if let Some(BufferName { name, span }) = port.and_then(|port| port.from.as_ref()) {
            check(reader, span, Stored::new(name, number.index), uses);
        }
        return;
    };
    // The size of scratch is known only with the configuration.
    let elements = own.as_buffer().map_or(u64::MAX, |buffer| buffer.layout.elements());
    if own.image.is_some() {
        reader
            .error::<()>(&kernel.location.span, format!("`{number}` reads an image; only a buffer can give a number"));
    } else {
        reader.accept(&kernel.location.span, own.element.place_of(number, elements));
    }
}

/// `number` names one of the model's buffers.
pub(super) fn check(reader: &Reader, span: &Span, number: Stored, uses: &UsesByName) -> Option<()> {
    let Some(layout) = uses.get(number.buffer).and_then(|own| own.layout.as_ref()) else {
        let known = uses.iter().filter(|(_, own)| own.layout.is_some()).map(|(name, _)| name.as_str());
        let help = crate::diagnostic::did_you_mean(number.buffer, known)
            .unwrap_or("it is no list among the constants, and no kernel has a buffer that is bound to it".to_owned());
        return reader.fail(span, Diagnostic::error(format!("unknown name `{}`", number.buffer)).help(help));
    };
    reader.accept(span, layout.element.place_of(number, layout.elements())).map(drop)
}
