//! The C++ that follows a CUDA source, and the names that NVRTC is asked to lower.
//!
//! A cubin does not have its kernels' types. So a template is instantiated with the type of each, which its lowered
//! name then spells out.

use cutset_plan::launch::Program;
use indexmap::IndexSet;

use crate::error::DeviceError;
use crate::struct_layout::{ANSWERS, LayoutProbe, NamedStructs};

/// NVRTC's messages name this as the file of the names that it is asked for.
const NAMES_FILE: &str = "__nv_name_map";
const LAYOUT_FILE: &str = "cutset-layout-";
const SHARED_MEMORY_IS_FULL: &str = "uses too much shared data";

/// Every name has the prefix, since a parameter's macro may be any other word.
const TEMPLATES: &str = r#"
#line 1 "cutset-signature"
template <unsigned long...> struct cutset_sizes {};
template <class> struct cutset_parameters;
template <class... cutset_types> struct cutset_parameters<void(cutset_types...)> {
    typedef cutset_sizes<sizeof(cutset_types)...> cutset_all;
};
template <class cutset_function, class = typename cutset_parameters<cutset_function>::cutset_all>
__global__ void cutset_signature() {}
"#;

pub(in crate::cuda) struct Glue<'a> {
    program: &'a Program,
    structs: NamedStructs<'a>,
}

impl<'a> Glue<'a> {
    pub fn of(program: &'a Program) -> Self {
        Self { program, structs: NamedStructs::of(program) }
    }

    /// Each probe, with the kernel `void (unsigned long *answers)` that answers it.
    pub fn probes(&self) -> impl Iterator<Item = (String, LayoutProbe<'a>)> {
        self.structs.probes()
    }

    pub(super) fn text(&self) -> String {
        let mut text = TEMPLATES.to_owned();
        for (position, (name, body)) in self.structs.functions().enumerate() {
            text += &format!("#line 1 \"{LAYOUT_FILE}{position}\"\n");
            text += &format!("extern \"C\" __global__ void {name}(unsigned long *{ANSWERS}) {{\n{body}}}\n");
        }
        text
    }

    pub(super) fn names(&self) -> Vec<String> {
        let entries = self.program.calls.iter().map(|call| &call.entry);
        let of_entries = entries.flat_map(|entry| [entry.clone(), Self::signature_name(entry)]);
        let names: IndexSet<_> = of_entries.chain(self.scoped_symbols().map(|name| Self::symbol_name(name))).collect();
        names.into_iter().collect()
    }

    pub(super) fn signature_name(entry: &str) -> String {
        format!("cutset_signature<decltype({entry})>")
    }

    pub(super) fn symbol_name(symbol: &str) -> String {
        format!("&{symbol}")
    }

    pub(super) fn scoped_symbols(&self) -> impl Iterator<Item = &'a String> {
        self.program.calls.iter().flat_map(|call| &call.symbols).filter(|name| name.contains("::"))
    }

    /// If the compiler's first error is not in the source, the source and the model disagree.
    pub(super) fn blame(&self, log: String) -> DeviceError {
        if log.contains(SHARED_MEMORY_IS_FULL) {
            return DeviceError::Infeasible(log);
        }
        let Some((place, cause)) = log.lines().find_map(|line| line.split_once(" error: ")) else {
            return DeviceError::Build(log);
        };
        if place.starts_with(NAMES_FILE) {
            let entries: IndexSet<_> = self.program.calls.iter().map(|call| format!("`{}`", call.entry)).collect();
            let entries = Vec::from_iter(entries).join(" or ");
            return DeviceError::Signature(format!("the source has no `__global__` function {entries}: {cause}"));
        }
        let position = place.strip_prefix(LAYOUT_FILE).and_then(|rest| rest.split('(').next()?.parse().ok());
        match position.and_then(|position| self.probes().nth(position)) {
            Some((_, probe)) => probe.refusal(cause),
            None => DeviceError::Build(log),
        }
    }
}
