//! A first model for an OpenCL C file, from its kernels' signatures. What a signature cannot say is marked as a guess.

use std::fmt::Write;
use std::path::Path;

use indexmap::IndexSet;

use crate::data::Element;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::document::{toml_key, toml_string};
use crate::opencl_c::{Argument, Kernel, Source};

const GLOBAL_SIZES: [u64; 3] = [1 << 16, 256, 32];
const GROUP_SIZES: [&[&str]; 3] =
    [&["[32, 64, 128, 256]"], &["[8, 16, 32]", "[1, 4, 8]"], &["[4, 8, 16]", "[1, 4]", "[1, 4]"]];
const GROUP_NAMES: [&str; 3] = ["WG_X", "WG_Y", "WG_Z"];

/// The model's text, for a file beside the source. A kernel that cutset cannot run is left out, with a warning.
pub fn draft(path: &Path) -> Result<(String, Diagnostics), Diagnostics> {
    let text =
        crate::load::expand_source(path, &crate::load::Includes::default(), &Default::default(), &mut Vec::new())?;
    let source = Source::new(&text);
    let (mut tables, mut warnings, mut dimensions) = (String::new(), Vec::new(), 1);
    let mut seen = IndexSet::new();
    for kernel in source.kernels().into_iter().filter(|kernel| seen.insert(kernel.name)) {
        match table(&source, &kernel, &path.file_name().unwrap_or_default().to_string_lossy()) {
            Ok(table) => (tables, dimensions) = (tables + &table, dimensions.max(kernel.dimensions())),
            Err(cause) => warnings.push(Diagnostic::warning(format!("`{}` is left out: {cause}", kernel.name))),
        }
    }
    if tables.is_empty() {
        warnings.push(Diagnostic::error(format!("{} has no `__kernel` function that cutset can run", path.display())));
        return Err(Diagnostics(warnings));
    }
    let head = "# A draft from the kernels' signatures. Every size and scalar is a guess: put in the real ones.";
    Ok((
        format!("{head}\nversion = 1\n\n[constants]\nsize = {}\n{tables}", GLOBAL_SIZES[dimensions - 1]),
        Diagnostics(warnings),
    ))
}

fn table(source: &Source, kernel: &Kernel, file: &str) -> Result<String, String> {
    let (dimensions, name) = (kernel.dimensions(), toml_key(kernel.name));
    let sizes = format!("[{}]", vec!["\"size\""; dimensions].join(", "));
    let local = source.required_sizes(kernel).unwrap_or_else(|| GROUP_NAMES.map(str::to_owned).into());
    let local = &local[..dimensions.min(local.len())];
    let line = |argument: &Argument| {
        keys(argument, kernel, &sizes, &local.join(" * ")).map(|keys| format!("  {{ {keys} }},\n"))
    };
    let arguments = source.arguments(kernel).ok_or("its arguments depend on the preprocessor")?;
    let arguments = arguments.iter().map(line).collect::<Result<String, _>>()?;
    let group = local.iter().map(|size| toml_string(size)).collect::<Vec<_>>().join(", ");
    let mut text = format!(
        "\n[kernels.{name}]\nsource = {}\nglobal = {sizes}\nlocal = [{group}]\nargs = [\n{arguments}]\n",
        toml_string(file)
    );
    _ = writeln!(text, "\n[kernels.{name}.parameters]");
    let own_sizes = GROUP_NAMES.into_iter().filter(|name| local.iter().any(|size| size == name));
    for name in own_sizes.chain(source.open_macros(kernel)).collect::<IndexSet<_>>() {
        _ = match (local.iter().position(|size| size == name), source.defaults.get(name)) {
            (Some(axis), _) => writeln!(text, "{name} = {}", GROUP_SIZES[dimensions - 1][axis]),
            (_, Some(default)) => {
                writeln!(text, "{name} = [{default}]   # the source's default: add the values to try")
            }
            _ => writeln!(
                text,
                "{name} = [1]   # the source uses this macro and does not define it: list the values to try"
            ),
        };
    }
    Ok(text)
}

fn keys(argument: &Argument, kernel: &Kernel, shape: &str, group: &str) -> Result<String, String> {
    let Argument { name, type_name, .. } = argument;
    let element = Element::from_c_name(type_name)
        .ok_or_else(|| format!("`{name}` is a `{type_name}`, and arguments must be numbers or arrays of them"))?;
    let role = match argument.is_array {
        true if argument.is_local => format!("local = {}", toml_string(group)),
        true => {
            format!("shape = {shape}, access = \"{}\"", if argument.is_constant { "read" } else { kernel.access(name) })
        }
        false if element.scalar.is_float() => "value = 1.0".into(),
        false if element.scalar.bytes() < 4 => "value = 1".into(),
        false => "value = \"size\"".into(),
    };
    Ok(format!("name = {}, type = \"{element}\", {role}", toml_string(name)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    #[test]
    fn a_draft_has_each_kernels_arguments_and_macros_and_is_a_valid_model() {
        let folder = tempfile::tempdir().unwrap();
        let source = "typedef float real; // __kernel void old(int x) {}
            #define WIDE 4
            #ifndef STEP
            #define STEP 3
            #endif
            typedef unsigned char byte;
            kernel __attribute__((reqd_work_group_size(TILE, WIDE, 1))) void blur(global const real * restrict in,
                    __global real *out, __global unsigned int *HITS, __local float4 *tile, const int N, float gain) {
                out[get_global_id(1) * N + get_global_id(0)] = gain * in[UNROLL] * M_PI_F;
                atomic_inc(&HITS[0]);
            }
            __kernel void bump(__global byte x[], __global short *y) { if (y[0] == 1) x[get_global_id(0)] += STEP; }
            __kernel void sample(read_only image2d_t picture) {}";
        std::fs::write(folder.path().join("k.cl"), source).unwrap();
        let (text, warnings) = draft(&folder.path().join("k.cl")).unwrap();
        for expected in [
            "global = [\"size\", \"size\"]\nlocal = [\"TILE\", \"4\"]",
            "\"in\", type = \"f32\", shape = [\"size\", \"size\"], access = \"read\"",
            "\"out\", type = \"f32\", shape = [\"size\", \"size\"], access = \"write\"",
            "\"HITS\", type = \"u32\", shape = [\"size\", \"size\"], access = \"read_write\"",
            "\"tile\", type = \"f32x4\", local = \"TILE * 4\"",
            "\"x\", type = \"u8\", shape = [\"size\"], access = \"read_write\"",
            "\"y\", type = \"i16\", shape = [\"size\"], access = \"read\"",
            "STEP = [3]",
        ] {
            assert!(text.contains(expected), "{expected}\n{text}");
        }
        assert!(warnings.0.len() == 1 && warnings.0[0].message.starts_with("`sample` is left out: `picture` is a"));
        std::fs::write(folder.path().join("k.toml"), text).unwrap();
        let model = Model::load(&folder.path().join("k.toml"), &[]).unwrap();
        let parameters = |task: usize| {
            model.tasks[task].kernel.as_ref().unwrap().parameters.iter().map(|own| &own.name[..]).collect::<Vec<_>>()
        };
        assert_eq!([parameters(0), parameters(1)], [["TILE", "UNROLL"], ["WG_X", "STEP"]]);
    }
}
