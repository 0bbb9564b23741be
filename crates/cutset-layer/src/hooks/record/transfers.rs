//! Records copies on the device, and which objects the host reads and writes.
//!
//! None of the data is stored. What a launch really got is in its snapshot, and these only say where to look for its
//! source. So fills, and writes through a host pointer, need no record.

// The signatures are OpenCL's.
#![allow(clippy::too_many_arguments)]

use std::sync::atomic::{AtomicBool, Ordering};

use super::journal;
use super::places::{object_id, place_of};
use crate::hooks::api::{self, Handle, Opaque, Status, Table, Triple, slot};
use crate::trace::{Copy, ObjectId, Pitched, Place, Record, Region};

const MAP_READ: u64 = 1;

/// Transfers matter only after a launch that has a snapshot.
static IS_FOLLOWING: AtomicBool = AtomicBool::new(false);

/// One end of a copy.
#[derive(Clone, Copy)]
enum End {
    /// Rows that follow each other from this offset on.
    Packed(Handle, usize),
    /// A pitch of 0 means that there are no gaps.
    Rectangle {
        buffer: Handle,
        origin: [usize; 3],
        row_pitch: usize,
        slice_pitch: usize,
    },
    Image(Handle, [usize; 3]),
}

pub fn install(table: &mut Table) {
    table.set(slot::create_buffer, create_buffer);
    table.set(slot::read_buffer, read_buffer);
    table.set(slot::write_buffer, write_buffer);
    table.set(slot::read_rectangle, read_rectangle);
    table.set(slot::write_rectangle, write_rectangle);
    table.set(slot::read_image, read_image);
    table.set(slot::write_image, write_image);
    table.set(slot::map_buffer, map_buffer);
    table.set(slot::map_image, map_image);
    table.set(slot::copy_buffer, copy_buffer);
    table.set(slot::copy_rectangle, copy_rectangle);
    table.set(slot::copy_image, copy_image);
    table.set(slot::copy_image_to_buffer, copy_image_to_buffer);
    table.set(slot::copy_buffer_to_image, copy_buffer_to_image);
}

pub fn follow(is_following: bool) {
    IS_FOLLOWING.store(is_following, Ordering::Relaxed);
}

fn is_following() -> bool {
    IS_FOLLOWING.load(Ordering::Relaxed) && !journal::is_full()
}

fn note_access(record: fn(ObjectId) -> Record, memory: Handle) {
    if let Some(place) = place_of(memory) {
        journal::append(&record(place.object));
    }
}

fn note_mapping(memory: Handle, flags: u64) {
    if flags & MAP_READ != 0 {
        note_access(Record::HostRead, memory);
    }
    if flags != MAP_READ {
        note_access(Record::HostWrite, memory);
    }
}

/// `extents` counts pixels if either end is an image, and else bytes.
fn note_copy(from: End, to: End, mut extents: [usize; 3]) {
    let Some((source, target)) = place_of(from.memory()).zip(place_of(to.memory())) else { return };
    extents[0] *= pixel_bytes(source).or(pixel_bytes(target)).unwrap_or(1);
    let region = Region { extents, from: from.pitched(source, extents), to: to.pitched(target, extents) };
    journal::append(&Record::Copy(Copy { from: source.object, to: target.object, region }));
}

fn pixel_bytes(place: Place) -> Option<usize> {
    Some(place.bytes / place.image?.extents.iter().product::<usize>())
}

impl End {
    fn memory(self) -> Handle {
        let (Self::Packed(memory, _) | Self::Rectangle { buffer: memory, .. } | Self::Image(memory, _)) = self;
        memory
    }

    fn pitched(self, place: Place, [row_bytes, rows, _]: [usize; 3]) -> Pitched {
        let at = |[byte, row, slice]: [usize; 3], row_pitch, slice_pitch| Pitched {
            start: place.start + byte + row * row_pitch + slice * slice_pitch,
            row_pitch,
            slice_pitch,
        };
        match self {
            Self::Packed(_, offset) => at([offset, 0, 0], row_bytes, row_bytes * rows),
            Self::Rectangle { origin, row_pitch, slice_pitch, .. } => {
                let row_pitch = if row_pitch == 0 { row_bytes } else { row_pitch };
                at(origin, row_pitch, if slice_pitch == 0 { row_pitch * rows } else { slice_pitch })
            }
            Self::Image(_, [x, y, z]) => {
                let pixel = pixel_bytes(place).unwrap_or(1);
                let [width, height, _] = place.image.map_or([1; 3], |image| image.extents);
                at([x * pixel, y, z], width * pixel, width * height * pixel)
            }
        }
    }
}

unsafe fn triple(start: Triple) -> [usize; 3] {
    // SAFETY: the driver has accepted it as an origin or a region, which has three numbers.
    unsafe { start.cast::<[usize; 3]>().read() }
}

/// Defines hooks that pass a command on, and then take a note if the driver has accepted it.
macro_rules! commands {
    ($($name:ident($($argument:ident: $type:ty),*) => $note:expr;)*) => {$(
        unsafe extern "C" fn $name(
            queue: Handle, $($argument: $type,)* count: u32, waits: *const Handle, event: *mut Handle,
        ) -> Status {
            // SAFETY: the arguments are the program's.
            unsafe {
                let status = api::$name(queue, $($argument,)* count, waits, event);
                if status == api::SUCCESS && is_following() {
                    $note;
                }
                status
            }
        }
    )*};
}

commands! {
    read_buffer(buffer: Handle, blocks: u32, offset: usize, bytes: usize, host: Opaque)
        => note_access(Record::HostRead, buffer);
    write_buffer(buffer: Handle, blocks: u32, offset: usize, bytes: usize, host: Opaque)
        => note_access(Record::HostWrite, buffer);
    read_rectangle(buffer: Handle, blocks: u32, origin: Triple, host_origin: Triple, region: Triple, row: usize,
        slice: usize, host_row: usize, host_slice: usize, host: Opaque)
        => note_access(Record::HostRead, buffer);
    write_rectangle(buffer: Handle, blocks: u32, origin: Triple, host_origin: Triple, region: Triple, row: usize,
        slice: usize, host_row: usize, host_slice: usize, host: Opaque)
        => note_access(Record::HostWrite, buffer);
    read_image(image: Handle, blocks: u32, origin: Triple, region: Triple, row: usize, slice: usize, host: Opaque)
        => note_access(Record::HostRead, image);
    write_image(image: Handle, blocks: u32, origin: Triple, region: Triple, row: usize, slice: usize, host: Opaque)
        => note_access(Record::HostWrite, image);
    copy_buffer(from: Handle, to: Handle, from_offset: usize, to_offset: usize, bytes: usize)
        => note_copy(End::Packed(from, from_offset), End::Packed(to, to_offset), [bytes, 1, 1]);
    copy_rectangle(from: Handle, to: Handle, from_origin: Triple, to_origin: Triple, region: Triple, from_row: usize,
        from_slice: usize, to_row: usize, to_slice: usize)
        => note_copy(
            End::Rectangle { buffer: from, origin: triple(from_origin), row_pitch: from_row, slice_pitch: from_slice },
            End::Rectangle { buffer: to, origin: triple(to_origin), row_pitch: to_row, slice_pitch: to_slice },
            triple(region),
        );
    copy_image(from: Handle, to: Handle, from_origin: Triple, to_origin: Triple, region: Triple)
        => note_copy(End::Image(from, triple(from_origin)), End::Image(to, triple(to_origin)), triple(region));
    copy_image_to_buffer(from: Handle, to: Handle, origin: Triple, region: Triple, offset: usize)
        => note_copy(End::Image(from, triple(origin)), End::Packed(to, offset), triple(region));
    copy_buffer_to_image(from: Handle, to: Handle, offset: usize, origin: Triple, region: Triple)
        => note_copy(End::Packed(from, offset), End::Image(to, triple(origin)), triple(region));
}

unsafe extern "C" fn create_buffer(
    context: Handle,
    flags: u64,
    bytes: usize,
    host: Opaque,
    status: *mut Status,
) -> Handle {
    // SAFETY: the arguments are the program's.
    let buffer = unsafe { api::create_buffer(context, flags, bytes, host, status) };
    if buffer != 0 && is_following() {
        journal::append(&Record::Created(object_id(buffer)));
        if !host.is_null() {
            note_access(Record::HostWrite, buffer);
        }
    }
    buffer
}

unsafe extern "C" fn map_buffer(
    queue: Handle,
    buffer: Handle,
    blocks: u32,
    flags: u64,
    offset: usize,
    bytes: usize,
    count: u32,
    waits: *const Handle,
    event: *mut Handle,
    status: *mut Status,
) -> Opaque {
    // SAFETY: the arguments are the program's.
    let start = unsafe { api::map_buffer(queue, buffer, blocks, flags, offset, bytes, count, waits, event, status) };
    if !start.is_null() && is_following() {
        note_mapping(buffer, flags);
    }
    start
}

unsafe extern "C" fn map_image(
    queue: Handle,
    image: Handle,
    blocks: u32,
    flags: u64,
    origin: Triple,
    region: Triple,
    row: Opaque,
    slice: Opaque,
    count: u32,
    waits: *const Handle,
    event: *mut Handle,
    status: *mut Status,
) -> Opaque {
    // SAFETY: the arguments are the program's.
    let start =
        unsafe { api::map_image(queue, image, blocks, flags, origin, region, row, slice, count, waits, event, status) };
    if !start.is_null() && is_following() {
        note_mapping(image, flags);
    }
    start
}
