//! Compares a built kernel's arguments with the model's.

use cutset_model::data::Element;
use cutset_model::image::Image;
use cutset_model::kernel::Access;
use cutset_plan::launch::{LaunchArgument, Passed, StepLaunch};
use opencl3::kernel::{
    CL_KERNEL_ARG_ACCESS_NONE, CL_KERNEL_ARG_ACCESS_READ_ONLY, CL_KERNEL_ARG_ACCESS_READ_WRITE,
    CL_KERNEL_ARG_ACCESS_WRITE_ONLY, CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ADDRESS_PRIVATE, Kernel,
};

use super::errors::During;
use crate::arguments::{can_point_at, describe, has_same_bits};
use crate::error::DeviceError;

pub(super) fn check(kernel: &Kernel, step: &StepLaunch) -> Result<(), DeviceError> {
    let entry = &step.entry;
    let count = kernel.num_args().during("counting a kernel's arguments")?;
    if count as usize != step.arguments.len() {
        let names: Vec<_> = (0..count).filter_map(|position| kernel.get_arg_name(position).ok()).collect();
        return Err(DeviceError::Signature(format!(
            "`{entry}` takes {count} arguments ({}), and the model gives {}",
            names.join(", "),
            step.arguments.len()
        )));
    }
    for (position, argument) in (0..count).zip(&step.arguments) {
        // A program that is loaded from a binary has no such details. They were checked where it was built.
        let Ok(address_space) = kernel.get_arg_address_qualifier(position) else { continue };
        let Ok(type_name) = kernel.get_arg_type_name(position) else { continue };
        let access = kernel.get_arg_access_qualifier(position).unwrap_or(CL_KERNEL_ARG_ACCESS_NONE);
        let fits = match argument.image {
            Some(image) => takes_image(access, &type_name, image, argument.access),
            None => access == CL_KERNEL_ARG_ACCESS_NONE && can_take(address_space, &type_name, argument),
        };
        if !fits {
            return Err(DeviceError::Signature(format!(
                "argument {} of `{entry}` is `{}{type_name} {}`, and the model gives `{}`, {}",
                position + 1,
                qualifier(access),
                kernel.get_arg_name(position).unwrap_or_default(),
                argument.name,
                describe(argument)
            )));
        }
    }
    Ok(())
}

/// Only an image has an access qualifier. Of several steps, one may read an image that another writes.
fn takes_image(qualifier: u32, type_name: &str, image: Image, access: Access) -> bool {
    let is_a_typedef = !type_name.starts_with("image") && qualifier != CL_KERNEL_ARG_ACCESS_NONE;
    let is_written = [CL_KERNEL_ARG_ACCESS_WRITE_ONLY, CL_KERNEL_ARG_ACCESS_READ_WRITE].contains(&qualifier);
    (is_a_typedef || type_name.replace("_depth", "") == image.format.c_name())
        && !(is_written && access == Access::Read)
}

fn qualifier(access: u32) -> &'static str {
    match access {
        CL_KERNEL_ARG_ACCESS_READ_ONLY => "read_only ",
        CL_KERNEL_ARG_ACCESS_WRITE_ONLY => "write_only ",
        CL_KERNEL_ARG_ACCESS_READ_WRITE => "read_write ",
        _ => "",
    }
}

/// Whether a kernel's argument of this type takes what the model gives. A typedef hides the type, and then it does.
fn can_take(address_space: u32, type_name: &str, argument: &LaunchArgument) -> bool {
    let declared = Element::from_c_name(type_name.trim_end_matches('*'));
    let is_private = address_space == CL_KERNEL_ARG_ADDRESS_PRIVATE;
    let is_local = address_space == CL_KERNEL_ARG_ADDRESS_LOCAL;
    let given = argument.element.as_plain();
    // A kernel may take the bytes of structs as it likes.
    let pointer_fits = declared.zip(given).is_none_or(|(declared, given)| can_point_at(declared, given));
    let value_fits = declared.is_none_or(|declared| given.is_some_and(|given| has_same_bits(declared, given)));
    match argument.passed {
        _ if type_name.starts_with("image") && type_name.ends_with("_t") => false,
        Passed::Sampler(_) => is_private && declared.is_none(),
        _ if type_name == "sampler_t" => false,
        Passed::Null => !is_private && !is_local,
        Passed::Slot(_) => !is_private && !is_local && pointer_fits,
        Passed::LocalBytes(_) => is_local && pointer_fits,
        Passed::Bytes(_) | Passed::Varying(_) => is_private && value_fits,
    }
}
