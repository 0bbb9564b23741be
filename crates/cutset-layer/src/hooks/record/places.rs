//! Finds out which bytes of which object a buffer, a sub-buffer or an image is.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::hooks::api::Handle;
use crate::hooks::queries::Subject;
use crate::trace::{Image, ObjectId, Place};

const MEM_TYPE: u32 = 0x1100;
const MEM_FLAGS: u32 = 0x1101;
const MEM_SIZE: u32 = 0x1102;
const MEM_ASSOCIATED_MEMOBJECT: u32 = 0x1107;
const MEM_OFFSET: u32 = 0x1108;
const IMAGE_FORMAT: u32 = 0x1110;
const IMAGE_ELEMENT_SIZE: u32 = 0x1111;
/// The width, the height and the depth.
const IMAGE_EXTENTS: [u32; 3] = [0x1114, 0x1115, 0x1116];

const BUFFER: u32 = 0x10F0;
/// The types of images with one, two and three dimensions.
const IMAGES: [u32; 3] = [0x10F4, 0x10F1, 0x10F2];
/// `CL_MEM_HOST_WRITE_ONLY` and `CL_MEM_HOST_NO_ACCESS`.
const HIDDEN_FROM_THE_HOST: u64 = 1 << 7 | 1 << 9;

/// `None` for any other kind of memory, such as an array of images.
pub fn place_of(memory: Handle) -> Option<Place> {
    let subject = Subject::Memory(memory);
    let kind = subject.value(MEM_TYPE)?;
    if kind != BUFFER {
        return place_of_an_image(memory, 1 + IMAGES.iter().position(|own| *own == kind)?);
    }
    let parent = subject.value(MEM_ASSOCIATED_MEMOBJECT).filter(|parent| *parent != 0);
    Some(Place {
        object: object_id(parent.unwrap_or(memory)),
        start: subject.value(MEM_OFFSET)?,
        bytes: subject.value(MEM_SIZE)?,
        image: None,
    })
}

pub fn object_id(whole: Handle) -> ObjectId {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((std::process::id(), whole))
}

pub fn is_hidden_from_the_host(memory: Handle) -> bool {
    Subject::Memory(memory).value::<u64>(MEM_FLAGS).is_some_and(|flags| flags & HIDDEN_FROM_THE_HOST != 0)
}

fn place_of_an_image(memory: Handle, dimensions: usize) -> Option<Place> {
    let subject = Subject::Image(memory);
    let [order, channel] = subject.list(IMAGE_FORMAT)?[..] else { return None };
    let mut extents = [1; 3];
    for axis in 0..dimensions {
        extents[axis] = subject.value(IMAGE_EXTENTS[axis])?;
    }
    let bytes = extents.iter().product::<usize>() * subject.value::<usize>(IMAGE_ELEMENT_SIZE)?;
    Some(Place {
        object: object_id(memory),
        start: 0,
        bytes,
        image: Some(Image { dimensions, order, channel, extents }),
    })
}
