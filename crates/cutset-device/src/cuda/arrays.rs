//! Images as CUDA arrays. A kernel reads one through a texture object, and writes it through a surface object.

use std::ptr;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::{
    self, CUaddress_mode, CUarray, CUarray_format, CUdeviceptr, CUfilter_mode, CUmemorytype, CUstream, CUsurfObject,
    CUtexObject,
};
use cutset_model::image::{Addressing, ChannelOrder, ChannelType, Filter, Image, ImageFormat, ImageLimits, Sampler};
use parking_lot::Mutex;

use super::context::{Context, Handle};
use super::discovery::Gpu;
use super::errors::During;
use super::memory::Buffer;
use crate::error::DeviceError;

/// CUDA knows only how many channels there are.
const ORDERS: [ChannelOrder; 3] = [ChannelOrder::R, ChannelOrder::Rg, ChannelOrder::Rgba];

pub(super) fn limits(gpu: Gpu) -> Result<ImageLimits, DeviceError> {
    let mut formats = Vec::new();
    for (_, channel) in ChannelType::NAMED.into_iter().filter(|(_, channel)| !channel.is_packed()) {
        for order in ORDERS {
            formats.extend((1..=3).map(|dimensions| ImageFormat { dimensions, order, channel }));
        }
    }
    let widths = [CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH];
    Ok(ImageLimits {
        max_2d: [
            gpu.attribute(widths[0])?.min(gpu.attribute(widths[1])?),
            gpu.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT)?,
        ],
        max_3d: [
            gpu.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH)?,
            gpu.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT)?,
            gpu.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH)?,
        ],
        writes_3d: true,
        updates: true,
        formats,
    })
}

/// Its methods need the context to be current.
pub(super) struct Array {
    context: Context,
    raw: Handle<CUarray>,
    pub image: Image,
    views: Mutex<Views>,
}

/// Each is made when it is first needed, and lasts as long as the array, since a graph may refer to it.
#[derive(Default)]
struct Views {
    textures: Vec<(Sampler, CUtexObject)>,
    surface: Option<CUsurfObject>,
    staging: Option<Buffer>,
}

/// One end of a copy of a whole image.
#[derive(Clone, Copy)]
pub(super) enum Pixels<'a> {
    InArray(&'a Array),
    OnDevice(CUdeviceptr),
    OnHost(*mut u8),
}

impl Array {
    pub fn create(context: Context, image: Image) -> Result<Self, DeviceError> {
        let ImageFormat { dimensions, channel, .. } = image.format;
        // An extent of 0 is how an array has fewer dimensions.
        let extent = |axis: usize| if axis < dimensions { image.extents[axis] as usize } else { 0 };
        let description = sys::CUDA_ARRAY3D_DESCRIPTOR {
            Width: extent(0),
            Height: extent(1),
            Depth: extent(2),
            Format: format_of(channel),
            NumChannels: image.format.pixel().lanes as u32,
            Flags: sys::CUDA_ARRAY3D_SURFACE_LDST,
        };
        let mut raw = ptr::null_mut();
        // SAFETY: the description outlives the call, and the driver writes one handle.
        let created = unsafe { sys::cuArray3DCreate_v2(&mut raw, &description) };
        created.during(&format!("allocating a {} image", image.format))?;
        Ok(Self { context, raw: Handle(raw), image, views: Mutex::default() })
    }

    pub fn texture(&self, sampler: Sampler) -> Result<CUtexObject, DeviceError> {
        let mut views = self.views.lock();
        if let Some((_, known)) = views.textures.iter().find(|(own, _)| *own == sampler) {
            return Ok(*known);
        }
        let mut texture = 0;
        let sampling = self.sampling(sampler);
        // SAFETY: both descriptions outlive the call, and the driver writes one handle.
        let created = unsafe { sys::cuTexObjectCreate(&mut texture, &self.resource(), &sampling, ptr::null()) };
        created.during("creating a texture")?;
        views.textures.push((sampler, texture));
        Ok(texture)
    }

    pub fn surface(&self) -> Result<CUsurfObject, DeviceError> {
        let mut views = self.views.lock();
        if let Some(known) = views.surface {
            return Ok(known);
        }
        let mut surface = 0;
        // SAFETY: the description outlives the call, and the driver writes one handle.
        unsafe { sys::cuSurfObjectCreate(&mut surface, &self.resource()) }.during("creating a surface")?;
        Ok(*views.surface.insert(surface))
    }

    /// A buffer of the array's size. CUDA fills no array, and copies only between those of one format.
    pub fn staging(&self) -> Result<Buffer, DeviceError> {
        let mut views = self.views.lock();
        if views.staging.is_none() {
            views.staging = Some(Buffer::allocate(self.context, self.image.bytes() as usize)?);
        }
        Ok(views.staging.clone().expect("it has just been made"))
    }

    fn resource(&self) -> sys::CUDA_RESOURCE_DESC {
        // SAFETY: zeros are a description of an array, and the driver wants them in what is not used.
        let mut resource: sys::CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
        resource.resType = sys::CUresourcetype::CU_RESOURCE_TYPE_ARRAY;
        resource.res.array.hArray = self.raw.0;
        resource
    }

    fn sampling(&self, Sampler { normalized, addressing, filter }: Sampler) -> sys::CUDA_TEXTURE_DESC {
        // SAFETY: zero is a value of each field.
        let mut sampling: sys::CUDA_TEXTURE_DESC = unsafe { std::mem::zeroed() };
        sampling.addressMode = [match addressing {
            Addressing::None | Addressing::ClampToEdge => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
            Addressing::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
            Addressing::Repeat => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
            Addressing::MirroredRepeat => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
        }; 3];
        sampling.filterMode = match filter {
            Filter::Nearest => CUfilter_mode::CU_TR_FILTER_MODE_POINT,
            Filter::Linear => CUfilter_mode::CU_TR_FILTER_MODE_LINEAR,
        };
        if normalized {
            sampling.flags |= sys::CU_TRSF_NORMALIZED_COORDINATES;
        }
        let format = self.image.format;
        if format.channel.steps().is_none() && !format.pixel().scalar.is_float() {
            sampling.flags |= sys::CU_TRSF_READ_AS_INTEGER;
        }
        sampling
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        let _current = self.context.enter();
        let views = self.views.get_mut();
        // SAFETY: these are the only releases, and the views go before their array.
        unsafe {
            for (_, texture) in &views.textures {
                sys::cuTexObjectDestroy(*texture);
            }
            if let Some(surface) = views.surface {
                sys::cuSurfObjectDestroy(surface);
            }
            sys::cuArrayDestroy(self.raw.0);
        }
    }
}

/// Queues a copy of all pixels of `image`.
///
/// # Safety
/// An end on the host has room for them, and stays valid until the copy has ended.
pub(super) unsafe fn copy(stream: CUstream, image: Image, from: Pixels, to: Pixels) -> Result<(), DeviceError> {
    let [width, height, depth] = image.extents.map(|extent| extent as usize);
    let row_bytes = width * image.format.pixel().bytes();
    let copy = sys::CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: from.memory_type(),
        srcHost: from.on_host().cast(),
        srcDevice: from.on_device(),
        srcArray: from.array(),
        reserved0: ptr::null_mut(),
        srcPitch: row_bytes,
        srcHeight: height,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: to.memory_type(),
        dstHost: to.on_host().cast(),
        dstDevice: to.on_device(),
        dstArray: to.array(),
        reserved1: ptr::null_mut(),
        dstPitch: row_bytes,
        dstHeight: height,
        WidthInBytes: row_bytes,
        Height: height,
        Depth: depth,
    };
    // SAFETY: the caller vouches for the host's memory, and the driver checks the device's.
    unsafe { sys::cuMemcpy3DAsync_v2(&copy, stream) }.during("copying an image")
}

/// The driver ignores the fields that are not those of the memory's type.
impl Pixels<'_> {
    fn memory_type(self) -> CUmemorytype {
        match self {
            Self::InArray(_) => CUmemorytype::CU_MEMORYTYPE_ARRAY,
            Self::OnDevice(_) => CUmemorytype::CU_MEMORYTYPE_DEVICE,
            Self::OnHost(_) => CUmemorytype::CU_MEMORYTYPE_HOST,
        }
    }

    fn array(self) -> CUarray {
        if let Self::InArray(array) = self { array.raw.0 } else { ptr::null_mut() }
    }

    fn on_device(self) -> CUdeviceptr {
        if let Self::OnDevice(address) = self { address } else { 0 }
    }

    fn on_host(self) -> *mut u8 {
        if let Self::OnHost(start) = self { start } else { ptr::null_mut() }
    }
}

fn format_of(channel: ChannelType) -> CUarray_format {
    match channel {
        ChannelType::U8 | ChannelType::Unorm8 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
        ChannelType::I8 | ChannelType::Snorm8 => CUarray_format::CU_AD_FORMAT_SIGNED_INT8,
        ChannelType::U16 | ChannelType::Unorm16 | ChannelType::Unorm565 | ChannelType::Unorm555 => {
            CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16
        }
        ChannelType::I16 | ChannelType::Snorm16 => CUarray_format::CU_AD_FORMAT_SIGNED_INT16,
        ChannelType::U32 | ChannelType::Unorm101010 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
        ChannelType::I32 => CUarray_format::CU_AD_FORMAT_SIGNED_INT32,
        ChannelType::F16 => CUarray_format::CU_AD_FORMAT_HALF,
        ChannelType::F32 => CUarray_format::CU_AD_FORMAT_FLOAT,
    }
}
