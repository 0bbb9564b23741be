//! Tuned configurations for the user's own host code: a C header, and `-D` options.

use std::collections::HashSet;
use std::fmt::Write;

use cutset_model::Override;
use cutset_model::device::Device;
use cutset_model::expr::Value;
use cutset_model::space::Settings;
use cutset_model::units::Nanos;
use cutset_plan::launch::{Launch, Passed};
use indexmap::IndexMap;

/// A header's first line, by which a later export knows that it may replace the file.
pub const HEADER_MARK: &str = "/* Written by cutset export. */";

const TYPES: &str = r#"#include <stddef.h>
#include <string.h>

#ifndef CUTSET_TYPES_1
#define CUTSET_TYPES_1
/* For clEnqueueNDRangeKernel. If local[0] is 0, pass NULL for it. */
typedef struct { const char *entry; unsigned dimensions; size_t global[3], local[3]; } cutset_launch;
/* A __local argument or a scratch buffer, whose size may depend on the configuration. */
typedef struct { const char *name; size_t bytes; } cutset_array;
typedef struct {
    const char *task;
    const char *device;  /* its name in the platform */
    const char *product; /* CL_DEVICE_NAME */
    unsigned compute_units;
    const char *size;    /* the constants that were set, as "n=512,m=64" */
    const char *options; /* for clBuildProgram */
    unsigned long long time_ns;
    size_t iterations;   /* of all launches, in order */
    size_t launch_count;
    const cutset_launch *launches;
    size_t array_count;
    const cutset_array *arrays;
} cutset_config;
#endif
"#;

/// One task on one device at one problem size.
pub struct Configured {
    pub task: String,
    pub device: Device,
    pub size: Vec<Override>,
    pub config: Settings,
    pub launch: Launch,
    pub time_ns: Nanos,
}

/// One line of options. With several, each has its task, device and size in front, between tabs.
pub fn options(all: &[Configured]) -> String {
    let line = |one: &Configured| {
        let labels =
            [&one.task, &one.device.name, &one.size()].map(|label| label.replace(char::is_control, " ") + "\t");
        format!("{}{}\n", if all.len() > 1 { labels.concat() } else { String::new() }, one.options())
    };
    all.iter().map(line).collect()
}

pub fn header(model: &str, all: &[Configured]) -> String {
    let (prefix, mut taken) = (identifier(&[model]).to_lowercase(), HashSet::new());
    let guard = format!("CUTSET_{}_H", prefix.to_uppercase());
    let (mut text, mut rows) = (format!("{HEADER_MARK}\n#ifndef {guard}\n#define {guard}\n{TYPES}"), String::new());
    let has_sizes = all.iter().any(|one| one.size != all[0].size);
    for (at, one) in all.iter().enumerate() {
        text += "\n";
        let size = if has_sizes { one.size() } else { String::new() };
        for (parameter, value) in &one.config {
            let mut name = identifier(&[&one.task, &one.device.name, &size, parameter]).to_uppercase();
            // Different names can have one spelling in C.
            while !taken.insert(name.clone()) {
                name += "_";
            }
            _ = writeln!(
                text,
                "#define {name} {}",
                if let Value::Str(text) = value { literal(text) } else { value.as_macro() }
            );
        }
        let sizes = |sizes: &[usize]| if sizes.is_empty() { "0".into() } else { crate::abridged(sizes, 3) };
        let launches: Vec<_> = (one.launch.steps.iter())
            .map(|step| {
                format!(
                    "{{{}, {}, {{{}}}, {{{}}}}}",
                    literal(&step.entry),
                    step.global.len(),
                    sizes(&step.global),
                    sizes(&step.local)
                )
            })
            .collect();
        let arrays: Vec<_> =
            one.arrays().into_iter().map(|(name, bytes)| format!("{{{}, {bytes}}}", literal(name))).collect();
        let mut list = |kind: &str, items: &[String]| match items {
            [] => "0, NULL".to_owned(),
            _ => {
                _ = writeln!(text, "static const cutset_{kind} {prefix}_{kind}_{at}[] = {{{}}};", items.join(", "));
                format!("{}, {prefix}_{kind}_{at}", items.len())
            }
        };
        let (launches, arrays, hardware) = (list("launch", &launches), list("array", &arrays), &one.device.hardware);
        let [task, device, product, size, options] =
            [&one.task, &one.device.name, &hardware.product, &one.size(), &one.options()].map(|text| literal(text));
        let (units, time, iterations) = (hardware.compute_units, one.time_ns, one.launch.iterations);
        _ = writeln!(
            rows,
            "    {{{task}, {device}, {product}, {units}, {size}, {options}, {time}ull, {iterations}, {launches}, {arrays}}},"
        );
    }
    text + &format!(
        "
static const cutset_config {prefix}_configs[] = {{
{rows}}};

/* The first that matches, or NULL. `device` is a name in the platform or a CL_DEVICE_NAME. A NULL matches anything. */
static inline const cutset_config *{prefix}_find(const char *task, const char *device, const char *size) {{
    for (size_t at = 0; at < sizeof {prefix}_configs / sizeof *{prefix}_configs; at++) {{
        const cutset_config *one = &{prefix}_configs[at];
        if ((!task || !strcmp(task, one->task)) && (!size || !strcmp(size, one->size)) &&
            (!device || !strcmp(device, one->device) || !strcmp(device, one->product)))
            return one;
    }}
    return NULL;
}}

#endif
"
    )
}

impl Configured {
    fn size(&self) -> String {
        self.size.iter().map(|set| format!("{}={}", set.name, set.expression)).collect::<Vec<_>>().join(",")
    }

    /// Double quotes are what OpenCL's compilers take around a value with a space.
    fn options(&self) -> String {
        let is_plain = |character: char| character.is_ascii_alphanumeric() || "_+-.".contains(character);
        let define = |(name, body): &(String, String)| match body.chars().all(is_plain) {
            true => format!("-D{name}={body}"),
            false => format!(
                "-D{name}=\"{}\"",
                ['\\', '"', '$', '`']
                    .iter()
                    .fold(body.clone(), |body, special| body.replace(*special, &format!("\\{special}")))
            ),
        };
        let program = &self.launch.program;
        program.options.iter().cloned().chain(program.macros.iter().map(define)).collect::<Vec<_>>().join(" ")
    }

    fn arrays(&self) -> IndexMap<&str, u64> {
        let arguments = self.launch.steps.iter().flat_map(|step| &step.arguments);
        let local = arguments.filter_map(|argument| {
            if let Passed::LocalBytes(bytes) = argument.passed {
                Some((&argument.name[..], bytes as u64))
            } else {
                None
            }
        });
        local.chain(self.launch.private.iter().map(|buffer| (&buffer.name[..], buffer.bytes))).collect()
    }
}

fn identifier(parts: &[&str]) -> String {
    let words = parts.iter().flat_map(|part| part.split(|character: char| !character.is_ascii_alphanumeric()));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) { name } else { format!("k{name}") }
}

/// A `?` could start a trigraph.
fn literal(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escaped).collect::<String>())
}
