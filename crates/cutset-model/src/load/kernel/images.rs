//! An argument's `image` and `sampler`.

use super::shape::Shape;
use crate::data::Element;
use crate::document::Node;
use crate::image::{Addressing, ChannelOrder, ChannelType, Filter, Image, Sampler};
use crate::reader::Reader;

pub(super) type Channels = (ChannelOrder, ChannelType);

/// `order` is the argument's `image`, and `channel` its `type`.
pub(super) fn channels(reader: &Reader, order: &Node, channel: Option<&Node>) -> Option<Channels> {
    let known_order = reader.choice(order, "channel order", &ChannelOrder::NAMED);
    let channel = channel?;
    if let Some(vector) = channel.as_str().and_then(Element::from_name).filter(|element| element.lanes > 1) {
        let help = format!("write type = \"{}\"; `image` says how many channels there are", vector.scalar);
        return reader.advise(&channel.span, "an image's `type` is that of one channel", help);
    }
    let known_channel = reader.choice(channel, "channel type", &ChannelType::NAMED)?;
    if (known_order? == ChannelOrder::Rgb) != known_channel.is_packed() {
        let message =
            "`rgb` goes with the packed types unorm565, unorm555 and unorm101010, and they with no other order";
        return reader.advise(&order.span, message, "for three channels of their own, use `rgba`");
    }
    Some((known_order?, known_channel))
}

pub(super) fn is_only_a_channel_type(name: &str) -> bool {
    ChannelType::NAMED.iter().any(|(known, _)| *known == name) && Element::from_name(name).is_none()
}

pub(super) fn of_shape(reader: &Reader, (order, channel): Channels, shape: &Shape) -> Option<Image> {
    let extents = shape.fixed(reader, &order.pixel(channel).into())?;
    if !(1..=3).contains(&extents.len()) {
        let help = "write [width], [height, width] or [depth, height, width], without the channels";
        return reader.advise(&shape.node.span, "an image has one to three dimensions", help);
    }
    Some(Image::new(order, channel, &extents))
}

/// What is not given is what most kernels ask for: whole coordinates, clamped to the edge, and the nearest pixel.
pub(super) fn sampler(reader: &Reader, node: &Node) -> Option<Sampler> {
    let table = reader.table(node)?;
    let normalized = table.flag("normalized").unwrap_or(false);
    let filter = table.get("filter").map_or(Some(Filter::Nearest), |own| reader.choice(own, "filter", &Filter::NAMED));
    let addressing = match table.get("addressing") {
        Some(own) => reader.choice(own, "addressing mode", &Addressing::NAMED)?,
        None => Addressing::ClampToEdge,
    };
    if !normalized && matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat) {
        let message = "OpenCL repeats an image only with normalised coordinates";
        return reader.advise(&table.get("addressing")?.span, message, "add normalized = true");
    }
    Some(Sampler { normalized, addressing, filter: filter? })
}
