//! Buffers from PNG files.

use std::io::{BufRead, Seek};

use super::raw::{self, Outcome};
use super::{Layout, Scalar};
use crate::expr::Value;

const ALPHA: usize = 3;

/// The buffer's shape decides how many channels are wanted. Floats and normalised channels are scaled to 0..1.
pub(super) fn read(file: impl BufRead + Seek, layout: &Layout) -> Outcome {
    let element =
        layout.element.as_plain().ok_or_else(|| format!("a PNG holds no structs, and the buffer is {layout}"))?;
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let wanted = wanted_channels(reader.info().width.into(), reader.info().height.into(), layout)?;

    let bytes = reader.output_buffer_size().ok_or("it is too large")?;
    let mut samples = raw::reserved(bytes as u64)?;
    samples.resize(bytes, 0);
    let frame = reader.next_frame(&mut samples)?;
    let picture =
        Picture { samples, channels: frame.color_type.samples(), is_wide: frame.bit_depth == png::BitDepth::Sixteen };

    let colours = layout.colours();
    let steps = layout.format.and_then(|format| format.channel.steps());
    Ok(layout.collect(|position| {
        let pixel = position / wanted;
        if wanted == 1 && !picture.is_grey_at(pixel) {
            return Err(format!(
                "it is in colour, and {layout} has one channel; convert it, or use a type such as u8x4"
            ));
        }
        let level = picture.level(pixel, colours[position % wanted]);
        Ok(match element.scalar {
            _ if let Some(steps) = steps => ((level as f64 / picture.brightest() as f64 * steps).round() as u64).into(),
            scalar if scalar.is_float() => Value::Float(level as f64 / picture.brightest() as f64),
            // Colour can lose depth. One channel may be a measurement, which must fit as it is.
            Scalar::U8 if picture.is_wide && wanted > 1 => (level >> 8).into(),
            _ => level.into(),
        })
    })?)
}

fn wanted_channels(width: u64, height: u64, layout: &Layout) -> Result<usize, String> {
    let pixels = width * height;
    let channels = layout.numbers() / pixels;
    let fits_shape = layout.shape.len() == 1 || layout.shape.starts_with(&[height, width]);
    if !fits_shape || !layout.numbers().is_multiple_of(pixels) || ![1, 3, 4].contains(&channels) {
        return Err(format!("it is {width} wide and {height} high, and the buffer is {layout}, height first"));
    }
    Ok(channels as usize)
}

struct Picture {
    samples: Vec<u8>,
    /// Grey, grey and alpha, RGB or RGBA.
    channels: usize,
    /// Whether a sample has 16 bits.
    is_wide: bool,
}

impl Picture {
    /// The level of red, green, blue or alpha, whichever channels the file has.
    fn level(&self, pixel: usize, channel: usize) -> u64 {
        match (channel, self.channels) {
            (ALPHA, 1 | 3) => self.brightest(),
            (ALPHA, _) => self.sample(pixel, self.channels - 1),
            (_, 1 | 2) => self.sample(pixel, 0),
            _ => self.sample(pixel, channel),
        }
    }

    fn is_grey_at(&self, pixel: usize) -> bool {
        (1..3).all(|channel| self.level(pixel, channel) == self.level(pixel, 0))
    }

    fn brightest(&self) -> u64 {
        if self.is_wide { u16::MAX.into() } else { u8::MAX.into() }
    }

    fn sample(&self, pixel: usize, channel: usize) -> u64 {
        let position = pixel * self.channels + channel;
        if self.is_wide {
            u16::from_be_bytes(self.samples.as_chunks().0[position]).into()
        } else {
            self.samples[position].into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Element;

    fn read_as(colour: png::ColorType, samples: &[u8], element: &str, shape: &[u64]) -> Result<Vec<u8>, String> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 2, 1);
        encoder.set_color(colour);
        encoder.write_header().unwrap().write_image_data(samples).unwrap();
        let layout = Layout::new(Element::from_name(element).unwrap().into(), shape.to_vec());
        read(std::io::Cursor::new(file), &layout).map_err(|error| error.to_string())
    }

    #[test]
    fn a_picture_gives_the_channels_that_the_buffer_has() {
        let colour = |element, shape| read_as(png::ColorType::Rgb, &[1, 2, 3, 4, 5, 6], element, shape);
        let grey = |element, shape| read_as(png::ColorType::Grayscale, &[0, 255], element, shape);
        assert_eq!(colour("u8x4", &[1, 2]).unwrap(), [1, 2, 3, 255, 4, 5, 6, 255]);
        assert_eq!(colour("u8x3", &[1, 2]).unwrap(), [1, 2, 3, 0, 4, 5, 6, 0]);
        assert_eq!(colour("u8", &[1, 2, 3]).unwrap(), [1, 2, 3, 4, 5, 6]);
        assert_eq!(grey("f32", &[1, 2]).unwrap(), bytemuck::cast_slice::<_, u8>(&[0f32, 1.0]));
        assert!(colour("u8", &[1, 2]).unwrap_err().starts_with("it is in colour"));
        assert!(grey("u8", &[2, 1]).unwrap_err().starts_with("it is 2 wide"));
    }
}
