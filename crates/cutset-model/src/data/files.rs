//! Buffers from `.npy`, PNG and raw files.

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use super::{Element, Format, Layout, Scalar};
use crate::expr::Value;

type Outcome<T = Vec<u8>> = Result<T, Box<dyn Error>>;

/// One of the `frames` that the file must hold.
pub(super) fn read(path: &Path, layout: &Layout, frame: u64, frames: u64) -> Outcome {
    Format::refuse_other_pictures(path)?;
    let mut file = BufReader::new(File::open(path)?);
    match Format::of(path) {
        Format::Npy => npy(&mut file, layout, frame, frames),
        Format::Png => picture(&std::fs::read(path)?, layout),
        Format::Raw => match file.get_ref().metadata()?.len() {
            bytes if bytes == layout.bytes().saturating_mul(frames) => part(&mut file, frame, layout.bytes()),
            bytes => Err(wrong_size(bytes, layout)),
        },
    }
}

/// How many frames a file holds, one after another.
pub(super) fn count(path: &Path, layout: &Layout) -> Outcome<u64> {
    Format::refuse_other_pictures(path)?;
    let mut file = BufReader::new(File::open(path)?);
    match (Format::of(path), file.get_ref().metadata()?.len()) {
        (Format::Npy, _) => Ok(Array::open(&mut file, layout)?.frames),
        (Format::Png, _) => Ok(1),
        (Format::Raw, bytes) if bytes > 0 && bytes.is_multiple_of(layout.bytes()) => Ok(bytes / layout.bytes()),
        (Format::Raw, bytes) => Err(wrong_size(bytes, layout)),
    }
}

fn wrong_size(bytes: u64, layout: &Layout) -> Box<dyn Error> {
    format!("it has {bytes} bytes, and raw {layout} takes {}", layout.bytes()).into()
}

fn part(file: &mut (impl Read + Seek), number: u64, bytes: u64) -> Outcome {
    let mut part = Vec::new();
    file.seek_relative(number.saturating_mul(bytes).try_into()?)?;
    part.try_reserve_exact(bytes as usize)?;
    if file.take(bytes).read_to_end(&mut part)? as u64 == bytes { Ok(part) } else { Err("it is cut short".into()) }
}

/// What a `.npy` file's header says, if that suits the buffer.
struct Array {
    scalar: Scalar,
    is_big_endian: bool,
    frames: u64,
    misfit: String,
}

impl Array {
    fn open(file: &mut impl Read, layout: &Layout) -> Outcome<Self> {
        let header = npyz::NpyHeader::from_reader(file)?;
        let npyz::DType::Plain(written) = header.dtype() else { return Err("it holds records, not numbers".into()) };
        let bits = written.size_field() * 8;
        let name = match written.type_char().to_str() {
            "b" => "u8".to_owned(),
            "c" => format!("f{}x2", bits / 2),
            kind => format!("{kind}{bits}"),
        };
        let stored = Element::from_name(&name).ok_or_else(|| format!("its type `{written}` is not an OpenCL type"))?;
        let extents = |shape: &[u64], lanes: usize| -> Vec<u64> {
            shape.iter().copied().chain([lanes as u64]).filter(|extent| *extent != 1).collect()
        };
        let (has, needs) = (extents(header.shape(), stored.lanes), extents(&layout.shape, layout.element.lanes));
        let count = |extents: &[u64]| extents.iter().fold(1, |product: u64, extent| product.saturating_mul(*extent));
        let fits = |has: &[u64]| count(has) == count(&needs) && (has.len() != needs.len() || has == needs);
        let misfit = format!("it holds {stored}{:?}, and the buffer is {layout}", header.shape());
        let frames = match has[..] {
            _ if fits(&has) => 1,
            [frames, ref frame @ ..] if frames > 0 && frame == needs => frames,
            _ => return Err(misfit.into()),
        };
        if header.order() == npyz::Order::Fortran && has.len() > 1 {
            return Err("it is in Fortran order; save `numpy.ascontiguousarray` of it".into());
        }
        Ok(Self { scalar: stored.scalar, is_big_endian: written.endianness() == npyz::Endianness::Big, frames, misfit })
    }
}

fn npy(file: &mut (impl Read + Seek), layout: &Layout, frame: u64, frames: u64) -> Outcome {
    let array = Array::open(file, layout)?;
    if array.frames != frames {
        return Err(array.misfit.into());
    }
    let size = array.scalar.bytes();
    let mut numbers = part(file, frame, layout.elements().saturating_mul((layout.element.lanes * size) as u64))?;
    if array.is_big_endian {
        numbers.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    if array.scalar == layout.element.scalar && numbers.len() as u64 == layout.bytes() {
        return Ok(numbers);
    }
    Ok(layout.collect(|at| Ok(array.scalar.decode(&numbers[at * size..][..size])))?)
}

/// The buffer's shape decides how many channels are wanted. Floats are scaled to 0..1.
fn picture(bytes: &[u8], layout: &Layout) -> Outcome {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let (width, height) = (u64::from(reader.info().width), u64::from(reader.info().height));
    let numbers = layout.elements().saturating_mul(layout.element.lanes as u64);
    let wanted = (numbers / (width * height)) as usize;
    let fits_shape = layout.shape.len() == 1 || layout.shape.starts_with(&[height, width]);
    if !fits_shape || !numbers.is_multiple_of(width * height) || ![1, 3, 4].contains(&wanted) {
        return Err(format!("it is {width} wide and {height} high, and the buffer is {layout}, height first").into());
    }
    let mut samples = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let frame = reader.next_frame(&mut samples)?;
    let (channels, is_wide) = (frame.color_type.samples(), frame.bit_depth == png::BitDepth::Sixteen);
    let brightest: u64 = if is_wide { 65_535 } else { 255 };
    let sample = |pixel: usize, channel: usize| {
        let at = pixel * channels + channel;
        if is_wide { u64::from(samples[2 * at]) << 8 | u64::from(samples[2 * at + 1]) } else { samples[at].into() }
    };
    Ok(layout.collect(|at| {
        let (pixel, channel) = (at / wanted, at % wanted);
        if wanted == 1 && channels >= 3 && (1..3).any(|other| sample(pixel, other) != sample(pixel, 0)) {
            return Err(format!(
                "it is in colour, and {layout} has one channel; convert it, or use a type such as u8x4"
            ));
        }
        let level = match (channel, channels) {
            (3, 1 | 3) => brightest,
            (3, _) => sample(pixel, channels - 1),
            (_, 1 | 2) => sample(pixel, 0),
            _ => sample(pixel, channel),
        };
        Ok(match layout.element.scalar {
            scalar if scalar.is_float() => Value::Float(level as f64 / brightest as f64),
            // Colour can lose depth. One channel may be a measurement, which must fit as it is.
            Scalar::U8 if is_wide && wanted > 1 => (level >> 8).into(),
            _ => level.into(),
        })
    })?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(name: &str, shape: &[u64]) -> Layout {
        Layout { element: Element::from_name(name).unwrap(), shape: shape.to_vec() }
    }

    fn npy(file: &[u8], layout: &Layout) -> Outcome {
        super::npy(&mut Cursor::new(file), layout, 0, 1)
    }

    fn npy_file(descr: &str, shape: &str, numbers: &[u8]) -> Vec<u8> {
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n");
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), numbers].concat()
    }

    fn png_file(colour: png::ColorType, samples: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, 2, 1);
        encoder.set_color(colour);
        encoder.write_header().unwrap().write_image_data(samples).unwrap();
        bytes
    }

    #[test]
    fn numpy_doubles_are_read_as_the_buffers_type() {
        let file = npy_file("<f8", "(2,)", bytemuck::cast_slice(&[1.5f64, -2.0]));
        assert_eq!(npy(&file, &layout("f32", &[2])).unwrap(), bytemuck::cast_slice::<_, u8>(&[1.5f32, -2.0]));
        assert_eq!(npy(&file, &layout("i32", &[2])).unwrap_err().to_string(), "1.5 does not fit in i32");
    }

    #[test]
    fn a_big_endian_array_is_swapped() {
        assert_eq!(npy(&npy_file(">u2", "(1,)", &[1, 2]), &layout("u16", &[1])).unwrap(), 258u16.to_ne_bytes());
    }

    #[test]
    fn a_transposed_or_short_array_is_refused() {
        let refusal =
            |shape, count| npy(&npy_file("|u1", shape, &[0; 6][..count]), &layout("u8", &[2, 3])).unwrap_err();
        assert_eq!(refusal("(3, 2)", 6).to_string(), "it holds u8[3, 2], and the buffer is u8[2, 3]");
        assert_eq!(refusal("(2, 3)", 5).to_string(), "it is cut short");
    }

    #[test]
    fn a_picture_gives_the_channels_that_the_buffer_has() {
        let (colour, grey) =
            (png_file(png::ColorType::Rgb, &[1, 2, 3, 4, 5, 6]), png_file(png::ColorType::Grayscale, &[0, 255]));
        assert_eq!(picture(&colour, &layout("u8x4", &[1, 2])).unwrap(), [1, 2, 3, 255, 4, 5, 6, 255]);
        assert_eq!(picture(&grey, &layout("f32", &[1, 2])).unwrap(), bytemuck::cast_slice::<_, u8>(&[0f32, 1.0]));
        assert!(picture(&colour, &layout("u8", &[1, 2])).unwrap_err().to_string().starts_with("it is in colour"));
        assert!(picture(&grey, &layout("u8", &[2, 1])).unwrap_err().to_string().starts_with("it is 2 wide"));
    }
}
