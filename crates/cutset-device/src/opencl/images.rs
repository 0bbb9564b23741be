//! OpenCL's images: which a device has, making one, and moving its pixels. Every command is for a whole image.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cutset_model::image::{ChannelOrder, ChannelType, Image, ImageFormat, ImageLimits};
use opencl3::command_queue::{self as cl, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::memory::{
    Buffer, CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D, CL_MEM_READ_WRITE, ClMem,
    create_image, get_supported_image_formats,
};
use opencl3::types::{CL_BLOCKING, cl_event, cl_image_desc, cl_image_format, cl_int, cl_mem};

use super::context::{DeviceContext, RawBuffer};
use super::errors::During;
use super::owned::Owned;
use crate::error::DeviceError;

/// The type of an image with one, two and three dimensions.
const OBJECT_TYPES: [u32; 3] = [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D];
const ORIGIN: &[usize; 3] = &[0; 3];

pub(super) fn limits(device: &Device) -> Result<ImageLimits, ClError> {
    if !device.image_support()? {
        return Ok(ImageLimits::default());
    }
    let context = Owned::from(Context::from_device(device)?);
    let mut formats = Vec::new();
    for (object_type, dimensions) in OBJECT_TYPES.into_iter().zip(1..) {
        let listed = get_supported_image_formats(context.get(), CL_MEM_READ_WRITE, object_type)?;
        formats.extend(listed.iter().filter_map(|format| known_format(format, dimensions)));
    }
    Ok(ImageLimits {
        max_2d: [device.image2d_max_width()?, device.image2d_max_height()?].map(|size| size as u64),
        max_3d: [device.image3d_max_width()?, device.image3d_max_height()?, device.image3d_max_depth()?]
            .map(|size| size as u64),
        writes_3d: device.extensions()?.contains("cl_khr_3d_image_writes"),
        // OpenCL 1.2 has no such question.
        updates: device.max_read_write_image_args().is_ok_and(|count| count > 0),
        formats,
    })
}

fn known_format(format: &cl_image_format, dimensions: usize) -> Option<ImageFormat> {
    let (_, order) = ChannelOrder::NAMED.into_iter().find(|(_, own)| own.code() == format.image_channel_order)?;
    let (_, channel) = ChannelType::NAMED.into_iter().find(|(_, own)| own.code() == format.image_channel_data_type)?;
    Some(ImageFormat { dimensions, order, channel })
}

/// An image is released and passed as any other memory object, so it is held as a buffer.
pub(super) fn create(context: &DeviceContext, image: Image) -> Result<RawBuffer, DeviceError> {
    let ImageFormat { dimensions, order, channel } = image.format;
    let format = cl_image_format { image_channel_order: order.code(), image_channel_data_type: channel.code() };
    let [image_width, image_height, image_depth] = region(image);
    let description = cl_image_desc {
        image_type: OBJECT_TYPES[dimensions - 1],
        image_width,
        image_height,
        image_depth,
        image_array_size: 1,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    };
    // SAFETY: both structs outlive the call, and no host pointer is passed.
    let created = unsafe { create_image(context.context.get(), CL_MEM_READ_WRITE, &format, &description, null_mut()) };
    Ok(Buffer::new(created.during(&format!("allocating a {} image", image.format))?).into())
}

/// The commands on one image.
pub(super) struct ImageCommands<'a> {
    pub queue: &'a CommandQueue,
    /// PoCL aborts when a sub-device's queue gets one of these commands (`POCL_ON_UNSUPPORTED_IMAGE` looks for it among
    /// the whole devices). So they go to the parent, in their place between the commands of `queue`.
    pub parent_queue: Option<&'a CommandQueue>,
    pub object: cl_mem,
    pub image: Image,
}

impl ImageCommands<'_> {
    pub fn write(&self, bytes: &[u8]) -> Result<Event, ClError> {
        self.require_whole(bytes);
        let source = bytes.as_ptr().cast_mut().cast();
        // SAFETY: the call blocks, and only reads `bytes`, which has every pixel.
        self.enqueue(|queue, origin, region| unsafe {
            cl::enqueue_write_image(queue, self.object, CL_BLOCKING, origin, region, 0, 0, source, 0, null())
        })
    }

    pub fn read(&self, bytes: &mut [u8]) -> Result<Event, ClError> {
        self.require_whole(bytes);
        let target = bytes.as_mut_ptr().cast();
        // SAFETY: the call blocks, and `bytes` has room for every pixel.
        self.enqueue(|queue, origin, region| unsafe {
            cl::enqueue_read_image(queue, self.object, CL_BLOCKING, origin, region, 0, 0, target, 0, null())
        })
    }

    /// A colour of zero bits is stored as zero bytes, whatever the format.
    pub fn clear(&self) -> Result<Event, ClError> {
        let colour = [0u32; 4];
        // SAFETY: a colour has four words, which the driver copies before it returns.
        self.enqueue(|queue, origin, region| unsafe {
            cl::enqueue_fill_image(queue, self.object, colour.as_ptr().cast(), origin, region, 0, null())
        })
    }

    pub fn copy_to_image(&self, target: cl_mem) -> Result<Event, ClError> {
        // SAFETY: no host memory is involved, and the driver checks the formats and the region.
        self.enqueue(|queue, origin, region| unsafe {
            cl::enqueue_copy_image(queue, self.object, target, origin, origin, region, 0, null())
        })
    }

    pub fn copy_to_buffer(&self, target: &Buffer<u8>) -> Result<Event, ClError> {
        let (target, offset) = place_in_parent(target)?;
        // SAFETY: no host memory is involved, and the driver checks the range.
        self.enqueue(|queue, origin, region| unsafe {
            cl::enqueue_copy_image_to_buffer(queue, self.object, target, origin, region, offset, 0, null())
        })
    }

    pub fn copy_from_buffer(&self, source: &Buffer<u8>) -> Result<Event, ClError> {
        let (source, offset) = place_in_parent(source)?;
        // SAFETY: no host memory is involved, and the driver checks the range.
        self.enqueue(|queue, origin, region| unsafe {
            cl::enqueue_copy_buffer_to_image(queue, source, self.object, offset, origin, region, 0, null())
        })
    }

    /// Gives `call` the queue, the origin and the region of the whole image.
    fn enqueue(
        &self,
        call: impl FnOnce(*mut c_void, *const usize, *const usize) -> Result<cl_event, cl_int>,
    ) -> Result<Event, ClError> {
        let region = region(self.image);
        let enqueue_on = |queue: &CommandQueue| call(queue.get(), ORIGIN.as_ptr(), region.as_ptr()).map(Event::new);
        let Some(parent_queue) = self.parent_queue else { return Ok(enqueue_on(self.queue)?) };
        follow(parent_queue, self.queue)?;
        let event = enqueue_on(parent_queue)?;
        follow(self.queue, parent_queue)?;
        Ok(event)
    }

    fn require_whole(&self, bytes: &[u8]) {
        assert_eq!(bytes.len() as u64, self.image.bytes(), "an image is copied as a whole");
    }
}

/// The whole buffer that holds this one, and where. PoCL crashes on a copy between a sub-buffer and an image.
fn place_in_parent(buffer: &Buffer<u8>) -> Result<(cl_mem, usize), ClError> {
    let parent = buffer.associated_memobject()?;
    Ok(if parent.is_null() { (buffer.get(), 0) } else { (parent, buffer.offset()?) })
}

/// Makes the commands that `later` gets from now on wait for those that `earlier` has.
fn follow(later: &CommandQueue, earlier: &CommandQueue) -> Result<(), ClError> {
    // SAFETY: a marker refers to no memory.
    let end = Owned::from(unsafe { earlier.enqueue_marker_with_wait_list(&[]) }?);
    earlier.flush()?;
    // SAFETY: the event is alive, and the driver keeps it while the barrier waits.
    drop(Owned::from(unsafe { later.enqueue_barrier_with_wait_list(&[end.get()]) }?));
    Ok(())
}

fn region(image: Image) -> [usize; 3] {
    image.extents.map(|extent| extent as usize)
}
