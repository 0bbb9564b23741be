//! A buffer's contents as a `.npy`, PNG or raw file.

use std::borrow::Cow;
use std::error::Error;

use npyz::WriterBuilder;

use super::{Format, Layout, Scalar};

impl Format {
    /// Why such a file cannot hold the buffer, if it cannot.
    pub fn objection(self, layout: &Layout) -> Option<String> {
        (self == Self::Png && picture_shape(layout).is_none()).then(|| {
            format!("a PNG holds [height, width] of 1, 3 or 4 channels of u8, u16 or floats, not {layout}; use .npy")
        })
    }

    /// Whether it would cut off some of these floats.
    pub fn clips(self, layout: &Layout, bytes: &[u8]) -> bool {
        let scalar = layout.element.scalar;
        let mut numbers = bytes
            .chunks_exact(scalar.bytes())
            .enumerate()
            .filter(|(at, _)| at % layout.element.stored_lanes() < layout.element.lanes);
        self == Self::Png
            && scalar.is_float()
            && numbers.any(|(_, number)| !(-1e-3..=1.001).contains(&scalar.decode_float(number)))
    }

    /// What comes before the first of a file's frames. With several, a `.npy` file gets one more dimension.
    pub fn header(self, layout: &Layout, frames: u64) -> Result<Vec<u8>, Box<dyn Error>> {
        let mut header = Vec::new();
        if self == Self::Npy {
            let (scalar, lanes) = (layout.element.scalar, layout.element.lanes as u64);
            let (first, last) = ((frames > 1).then_some(frames), (lanes > 1).then_some(lanes));
            let shape: Vec<_> = first.into_iter().chain(layout.shape.iter().copied()).chain(last).collect();
            let order = if cfg!(target_endian = "big") { '>' } else { '<' };
            let name = format!("{order}{}{}", &scalar.to_string()[..1], scalar.bytes());
            let options = npyz::WriteOptions::new_header_only().dtype(npyz::DType::Plain(name.parse()?));
            options.shape(&shape).writer(&mut header).write_header_only()?;
        }
        Ok(header)
    }

    pub fn frame<'a>(self, layout: &Layout, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>, Box<dyn Error>> {
        let (element, used) = (layout.element, layout.element.lanes * layout.element.scalar.bytes());
        let unpadded = || match element.lanes {
            3 => bytes.chunks_exact(element.bytes()).flat_map(|element| &element[..used]).copied().collect(),
            _ => Cow::Borrowed(bytes),
        };
        Ok(match self {
            Self::Raw => bytes.into(),
            Self::Npy => unpadded(),
            Self::Png => picture(layout, &unpadded())?.into(),
        })
    }
}

/// Width, height and channels.
fn picture_shape(layout: &Layout) -> Option<(u32, u32, png::ColorType)> {
    let (scalar, lanes) = (layout.element.scalar, layout.element.lanes as u64);
    let (height, width, channels) = match layout.shape[..] {
        [height, width] => (height, width, lanes),
        [height, width, channels] => (height, width, channels * lanes),
        _ => return None,
    };
    let colour = match channels {
        1 => png::ColorType::Grayscale,
        3 => png::ColorType::Rgb,
        4 => png::ColorType::Rgba,
        _ => return None,
    };
    let has_levels = scalar.is_float() || matches!(scalar, Scalar::U8 | Scalar::U16);
    Some((width.try_into().ok()?, height.try_into().ok()?, colour)).filter(|_| has_levels)
}

/// Floats from 0 to 1 become 16 bits, as they are read.
fn picture(layout: &Layout, numbers: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let ((width, height, colour), scalar) = (picture_shape(layout).ok_or("it is no picture")?, layout.element.scalar);
    let scale = if scalar.is_float() { 65_535.0 } else { 1.0 };
    let wide = |number: &[u8]| ((scalar.decode_float(number) * scale).round() as u16).to_be_bytes();
    let (depth, samples): (_, Cow<[u8]>) = match scalar {
        Scalar::U8 => (png::BitDepth::Eight, numbers.into()),
        _ => (png::BitDepth::Sixteen, numbers.chunks_exact(scalar.bytes()).flat_map(wide).collect()),
    };
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&samples)?;
    writer.finish()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Data, Element};

    #[test]
    fn what_is_written_reads_back_frame_by_frame() {
        let folder = tempfile::tempdir().unwrap();
        let cases = [("a.npy", "f16", 3), ("b.npy", "i32x3", 2), ("c.npy", "f32x2", 1), ("d.raw", "i16x3", 4)];
        for (name, element, frames) in cases.into_iter().chain([("e.png", "u8x3", 1), ("f.PNG", "u16", 1)]) {
            let (path, element) = (folder.path().join(name), Element::from_name(element).unwrap());
            let (format, layout) = (Format::of(&path), Layout { element, shape: vec![3, 5] });
            let frame = |frame| Data::default_for(element).generate(name, &layout, frame).unwrap();
            let mut file = format.header(&layout, frames).unwrap();
            (0..frames).for_each(|at| file.extend(format.frame(&layout, &frame(at)).unwrap().iter()));
            std::fs::write(&path, file).unwrap();
            let data = Data::at(&path, &layout).unwrap();
            assert_eq!(data.frames(), Some(frames), "{name}");
            (0..frames).for_each(|at| assert_eq!(data.generate("", &layout, at).unwrap(), frame(at), "{name}"));
        }
    }
}
