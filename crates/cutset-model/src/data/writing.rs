//! A buffer's contents as a `.npy`, PNG or raw file.

use std::borrow::Cow;
use std::error::Error;

use npyz::WriterBuilder;

use super::{Element, Format, Layout, Scalar, Type, records};

impl Format {
    /// Why such a file cannot hold the buffer, if it cannot.
    pub fn objection(self, layout: &Layout) -> Option<String> {
        (self == Self::Png && picture_shape(layout).is_none()).then(|| {
            format!("a PNG holds [height, width] of 1, 3 or 4 channels of u8, u16 or floats, not {layout}; use .npy")
        })
    }

    /// Whether such a file would cut off some of these floats.
    pub fn clips(self, layout: &Layout, bytes: &[u8]) -> bool {
        let Some(element) = layout.element.as_plain() else { return false };
        let is_clipped = |(position, number): (usize, &[u8])| {
            !element.is_padding(position) && !(-1e-3..=1.001).contains(&element.scalar.decode_float(number))
        };
        self == Self::Png
            && element.scalar.is_float()
            && bytes.chunks_exact(element.scalar.bytes()).enumerate().any(is_clipped)
    }

    /// What comes before the first of a file's frames. With several, a `.npy` file gets one more dimension.
    pub fn header(self, layout: &Layout, frames: u64) -> Result<Vec<u8>, Box<dyn Error>> {
        let mut header = Vec::new();
        if self != Self::Npy {
            return Ok(header);
        }
        let mut shape = layout.shape.clone();
        if frames > 1 {
            shape.insert(0, frames);
        }
        let item = match &layout.element {
            Type::Struct(own) => records::data_type(own)?,
            Type::Plain(Element { scalar, lanes }) => {
                shape.extend((*lanes > 1).then_some(*lanes as u64));
                records::number_type(*scalar)?
            }
        };
        let options = npyz::WriteOptions::new_header_only().dtype(item);
        options.shape(&shape).writer(&mut header).write_header_only()?;
        Ok(header)
    }

    /// One frame as such a file holds it.
    pub fn frame<'a>(self, layout: &Layout, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>, Box<dyn Error>> {
        let Type::Plain(element) = layout.element else { return Ok(layout.element.with_zeroed_padding(bytes)) };
        Ok(match self {
            Self::Raw => bytes.into(),
            Self::Npy => without_padding(element, bytes),
            Self::Png => {
                picture(layout, element.scalar, &as_rgba(layout, element, without_padding(element, bytes)))?.into()
            }
        })
    }
}

fn without_padding(element: Element, bytes: &[u8]) -> Cow<'_, [u8]> {
    let used = element.lanes * element.scalar.bytes();
    if used == element.bytes() {
        return bytes.into();
    }
    bytes.chunks_exact(element.bytes()).flat_map(|padded| &padded[..used]).copied().collect()
}

/// Puts the channels of an image in a PNG's order.
fn as_rgba<'a>(layout: &Layout, element: Element, pixels: Cow<'a, [u8]>) -> Cow<'a, [u8]> {
    let colours = layout.colours();
    if colours.is_sorted() {
        return pixels;
    }
    let size = element.scalar.bytes();
    let mut ordered = vec![0; pixels.len()];
    for (position, channel) in pixels.chunks_exact(size).enumerate() {
        let lane = position % colours.len();
        ordered[(position - lane + colours[lane]) * size..][..size].copy_from_slice(channel);
    }
    ordered.into()
}

struct PictureShape {
    width: u32,
    height: u32,
    colour: png::ColorType,
}

/// `None` if no PNG can hold such a buffer.
fn picture_shape(layout: &Layout) -> Option<PictureShape> {
    let Element { scalar, lanes } = layout.element.as_plain()?;
    let (height, width, depth) = match layout.shape[..] {
        _ if !scalar.is_float() && !matches!(scalar, Scalar::U8 | Scalar::U16) => return None,
        [height, width] => (height, width, 1),
        [height, width, depth] => (height, width, depth),
        _ => return None,
    };
    let colour = match depth * lanes as u64 {
        1 => png::ColorType::Grayscale,
        3 => png::ColorType::Rgb,
        4 => png::ColorType::Rgba,
        _ => return None,
    };
    Some(PictureShape { width: width.try_into().ok()?, height: height.try_into().ok()?, colour })
}

/// Floats from 0 to 1 become 16 bits, as they are read.
fn picture(layout: &Layout, scalar: Scalar, numbers: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let PictureShape { width, height, colour } = picture_shape(layout).ok_or("it is no picture")?;
    let is_wide = scalar != Scalar::U8;
    let scale = if scalar.is_float() { 65_535.0 } else { 1.0 };
    let widened = |number: &[u8]| ((scalar.decode_float(number) * scale).round() as u16).to_be_bytes();
    let samples: Cow<[u8]> =
        if is_wide { numbers.chunks_exact(scalar.bytes()).flat_map(widened).collect() } else { numbers.into() };

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(colour);
    encoder.set_depth(if is_wide { png::BitDepth::Sixteen } else { png::BitDepth::Eight });
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&samples)?;
    writer.finish()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Data;

    #[test]
    fn what_is_written_reads_back_frame_by_frame() {
        let folder = tempfile::tempdir().unwrap();
        let cases = [("a.npy", "f16", 3), ("b.npy", "i32x3", 2), ("c.npy", "f32x2", 1), ("d.raw", "i16x3", 4)];
        for (name, element, frames) in cases.into_iter().chain([("e.png", "u8x3", 1), ("f.PNG", "u16", 1)]) {
            let path = folder.path().join(name);
            let format = Format::of(&path);
            let element = Element::from_name(element).unwrap();
            let layout = Layout::new(element.into(), vec![3, 5]);
            let frame = |number| Data::default_for(&layout.element).generate(name, &layout, number).unwrap();
            let mut file = format.header(&layout, frames).unwrap();
            for number in 0..frames {
                file.extend(format.frame(&layout, &frame(number)).unwrap().iter());
            }
            std::fs::write(&path, file).unwrap();

            let data = Data::at(&path, &layout).unwrap();
            assert_eq!(data.frames(), Some(frames), "{name}");
            for number in 0..frames {
                assert_eq!(data.generate("", &layout, number).unwrap(), frame(number), "{name}");
            }
        }
    }
}
