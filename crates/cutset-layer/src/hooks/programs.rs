//! Follows what each program is built from.

// The signatures are OpenCL's.
#![allow(clippy::too_many_arguments)]

use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, CString, c_char};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use super::api::{self, Handle, Opaque, Status, Table, items, slot};
use super::queries::{self, Subject};
use super::state;
use crate::recipe::{ARGUMENT_INFO, Recipe};
use crate::trace::Blob;

const PROGRAM_SOURCE: u32 = 0x1164;
const PROGRAM_BINARY_SIZES: u32 = 0x1165;
const PROGRAM_BINARIES: u32 = 0x1166;
const BUILD_OPTIONS: u32 = 0x1182;

/// An entry stays until the driver gives its handle to a new program.
static PROGRAMS: Mutex<BTreeMap<Handle, Program>> = Mutex::new(BTreeMap::new());
/// The binaries that the program has fetched, so that a program which is made from one has a known source.
static BINARIES: LazyLock<Mutex<HashMap<Blob, Arc<Build>>>> = LazyLock::new(Mutex::default);

/// A program's build, or the reason why its source is not known.
pub type Origin = Result<Arc<Build>, &'static str>;

pub struct Build {
    pub recipe: Recipe,
    /// These two are worked out when first needed.
    pub fingerprint: OnceLock<String>,
    pub stored_as: OnceLock<Blob>,
}

struct Program {
    origin: Origin,
    is_from_source: bool,
    /// Whether the layer has added to its options.
    has_added_option: bool,
}

pub fn install(table: &mut Table) {
    table.set(slot::program_from_source, program_from_source);
    table.set(slot::program_from_binary, program_from_binary);
    table.set(slot::program_from_il, program_from_il);
    table.set(slot::program_from_built_ins, program_from_built_ins);
    table.set(slot::build_program, build_program);
    table.set(slot::compile_program, compile_program);
    table.set(slot::link_program, link_program);
    table.set(slot::get_program_info, get_program_info);
    table.set(slot::get_build_info, get_build_info);
}

pub fn origin(program: Handle) -> Origin {
    let programs = PROGRAMS.lock().unwrap();
    programs
        .get(&program)
        .map_or(Err("comes from a program that was made through an extension"), |own| own.origin.clone())
}

impl Build {
    fn of(recipe: Recipe) -> Arc<Self> {
        Arc::new(Self { recipe, fingerprint: OnceLock::new(), stored_as: OnceLock::new() })
    }
}

fn created(program: Handle, origin: Origin, is_from_source: bool) -> Handle {
    PROGRAMS.lock().unwrap().insert(program, Program { origin, is_from_source, has_added_option: false });
    program
}

/// Notes a build that is about to start. It returns other options, if the driver is to get those.
fn note_build(program: Handle, options: &CStr, headers: &[(String, Vec<u8>)]) -> Option<CString> {
    let is_from_source = PROGRAMS.lock().unwrap().get(&program)?.is_from_source;
    let source = if is_from_source { Subject::Program(program).bytes(PROGRAM_SOURCE) } else { None };
    // Drivers also look for headers in the working directory.
    let recipe = source.map(|source| Recipe::read(source, &options.to_string_lossy(), headers, &[".".into()]));

    let mut programs = PROGRAMS.lock().unwrap();
    let own = programs.get_mut(&program)?;
    if let Some(recipe) = recipe {
        own.origin = Ok(Build::of(recipe));
    }
    own.has_added_option = state::recording().is_some() && own.origin.is_ok();
    let extended = [options.to_bytes(), b" ", ARGUMENT_INFO.as_bytes()].concat();
    CString::new(extended).ok().filter(|_| own.has_added_option)
}

unsafe fn text<'a>(start: *const c_char) -> &'a CStr {
    // SAFETY: the caller passes a string of the program's, or null.
    if start.is_null() { c"" } else { unsafe { CStr::from_ptr(start) } }
}

unsafe extern "C" fn program_from_source(
    context: Handle,
    count: u32,
    texts: Opaque,
    lengths: Opaque,
    status: *mut Status,
) -> Handle {
    // SAFETY: the arguments are the program's.
    let program = unsafe { api::program_from_source(context, count, texts, lengths, status) };
    created(program, Err("comes from a program whose source the driver does not give"), true)
}

unsafe extern "C" fn program_from_binary(
    context: Handle,
    count: u32,
    devices: Opaque,
    lengths: *const usize,
    binaries: *const *const u8,
    statuses: Opaque,
    status: *mut Status,
) -> Handle {
    // SAFETY: the arguments are the program's.
    let program = unsafe { api::program_from_binary(context, count, devices, lengths, binaries, statuses, status) };
    if program == 0 {
        return program;
    }
    // SAFETY: the driver has accepted them, so there is a first binary of this length.
    let binary = Blob::of(unsafe { items(*binaries, *lengths) });
    let known = BINARIES.lock().unwrap().get(&binary).cloned();
    created(program, known.ok_or("comes from a binary; if the program caches its builds, turn that off"), false)
}

unsafe extern "C" fn program_from_il(context: Handle, il: Opaque, bytes: usize, status: *mut Status) -> Handle {
    // SAFETY: the arguments are the program's.
    created(unsafe { api::program_from_il(context, il, bytes, status) }, Err("comes from SPIR-V"), false)
}

unsafe extern "C" fn program_from_built_ins(
    context: Handle,
    count: u32,
    devices: Opaque,
    names: Opaque,
    status: *mut Status,
) -> Handle {
    // SAFETY: the arguments are the program's.
    let program = unsafe { api::program_from_built_ins(context, count, devices, names, status) };
    created(program, Err("is built into its device"), false)
}

unsafe extern "C" fn build_program(
    program: Handle,
    count: u32,
    devices: Opaque,
    options: *const c_char,
    callback: Opaque,
    data: Opaque,
) -> Status {
    // SAFETY: the arguments are the program's, and the other options outlive the call.
    unsafe {
        let extended = note_build(program, text(options), &[]);
        api::build_program(program, count, devices, extended.as_deref().map_or(options, CStr::as_ptr), callback, data)
    }
}

unsafe extern "C" fn compile_program(
    program: Handle,
    count: u32,
    devices: Opaque,
    options: *const c_char,
    header_count: u32,
    headers: *const Handle,
    names: *const *const c_char,
    callback: Opaque,
    data: Opaque,
) -> Status {
    // SAFETY: the arguments are the program's, and the other options outlive the call.
    unsafe {
        let mut embedded = Vec::new();
        for (header, name) in items(headers, header_count as usize).iter().zip(items(names, header_count as usize)) {
            let source = Subject::Program(*header).bytes(PROGRAM_SOURCE).unwrap_or_default();
            embedded.push((text(*name).to_string_lossy().into_owned(), source));
        }
        let extended = note_build(program, text(options), &embedded);
        let options = extended.as_deref().map_or(options, CStr::as_ptr);
        api::compile_program(program, count, devices, options, header_count, headers, names, callback, data)
    }
}

unsafe extern "C" fn link_program(
    context: Handle,
    count: u32,
    devices: Opaque,
    options: *const c_char,
    part_count: u32,
    parts: *const Handle,
    callback: Opaque,
    data: Opaque,
    status: *mut Status,
) -> Handle {
    // SAFETY: the arguments are the program's.
    unsafe {
        let program = api::link_program(context, count, devices, options, part_count, parts, callback, data, status);
        created(program, linked(items(parts, part_count as usize)), false)
    }
}

fn linked(parts: &[Handle]) -> Origin {
    const UNLIKE: &str = "is linked from parts that were compiled with different options";
    let (first, others) = parts.split_first().ok_or(UNLIKE)?;
    let mut recipe = origin(*first)?.recipe.clone();
    for other in others {
        recipe = recipe.joined(&origin(*other)?.recipe).ok_or(UNLIKE)?;
    }
    Ok(Build::of(recipe))
}

unsafe extern "C" fn get_program_info(
    program: Handle,
    name: u32,
    size: usize,
    value: Opaque,
    needed: *mut usize,
) -> Status {
    // SAFETY: the arguments are the program's.
    let status = unsafe { api::get_program_info(program, name, size, value, needed) };
    if status == api::SUCCESS
        && name == PROGRAM_BINARIES
        && let Ok(build) = origin(program)
    {
        let lengths = Subject::Program(program).list(PROGRAM_BINARY_SIZES).unwrap_or_default();
        // SAFETY: the value is a list of addresses, and the driver has written a binary to each that is not null.
        unsafe {
            for (start, length) in items(value.cast::<*const u8>(), size / size_of::<usize>()).iter().zip(lengths) {
                BINARIES.lock().unwrap().insert(Blob::of(items(*start, length)), build.clone());
            }
        }
    }
    status
}

/// Hides the option that the layer has added.
unsafe extern "C" fn get_build_info(
    program: Handle,
    device: Handle,
    name: u32,
    size: usize,
    value: Opaque,
    needed: *mut usize,
) -> Status {
    let is_changed =
        name == BUILD_OPTIONS && PROGRAMS.lock().unwrap().get(&program).is_some_and(|own| own.has_added_option);
    let options = if is_changed { Subject::Build { program, device }.bytes(name) } else { None };
    let given = options.as_ref().and_then(|options| options.trim_ascii_end().strip_suffix(ARGUMENT_INFO.as_bytes()));
    // SAFETY: the arguments are the program's.
    unsafe {
        match given {
            Some(given) => {
                queries::answer(&[given.strip_suffix(b" ").unwrap_or(given), &[0]].concat(), size, value, needed)
            }
            None => api::get_build_info(program, device, name, size, value, needed),
        }
    }
}
