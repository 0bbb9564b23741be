//! Platform files, matched with a machine of two GPUs and a CPU.

use super::*;
use crate::device::{Address, DeviceKind};

fn machine() -> Vec<Hardware> {
    let device = |kind, product: &str, platform: &str, compute_units| Hardware {
        kind,
        product: product.into(),
        platform: platform.into(),
        compute_units,
        ..Device::imaginary("").hardware
    };
    vec![
        device(DeviceKind::Gpu, "Big \"GPU\"", "a", 100),
        device(DeviceKind::Cpu, "Some CPU", "b", 16),
        device(DeviceKind::Gpu, "Big \"GPU\"", "a", 100),
    ]
}

fn resolve(text: &str) -> Result<Vec<Device>, PlatformError> {
    Platform::from_file(&SourceFile::new(Path::new("p.toml"), text)).unwrap().resolve(&machine(), &[], Api::OpenCl)
}

#[test]
fn the_written_file_picks_the_same_devices() {
    assert_eq!(resolve(&to_toml(&machine())).unwrap(), every_device(&machine()));
}

#[test]
fn the_written_file_describes_absent_devices_once_uncommented() {
    let text = to_toml(&machine()).replace("# To", "#To").replace("\n# ", "\n");
    let described = resolve(&text).unwrap();
    assert!(
        described
            .iter()
            .zip(machine())
            .all(|(device, real)| device.address.is_none() && device.hardware.limits == real.limits)
    );
}

#[test]
fn a_cpu_splits_by_count_and_by_share() {
    let devices =
        resolve("[devices]\na = { type = 'cpu', share = 0.5 }\nb = { name = 'some', compute_units = 4 }").unwrap();
    assert_eq!(devices[1].address, Some(Address { index: 1, partition: vec![8, 4], part: 1 }));
    assert_eq!(devices[1].hardware.compute_units, 4);
}

#[test]
fn what_the_machine_lacks_is_told_apart_from_a_bad_file() {
    assert!(matches!(resolve("devices.a = { type = 'accelerator' }"), Err(PlatformError::Missing(_))));
    assert!(matches!(resolve("devices.a = { type = 'cpu', compute_units = 17 }"), Err(PlatformError::Missing(_))));
    assert!(matches!(resolve("devices.a.type = 'cpu'\ndevices.b.type = 'cpu'"), Err(PlatformError::Invalid(_))));
    let across_drivers = "devices.a = { type = 'cpu', context = 'c' }\ndevices.b = { type = 'gpu', context = 'c' }";
    assert!(matches!(resolve(across_drivers), Err(PlatformError::Invalid(_))));
}

/// The same machine, whose GPUs CUDA lists too.
fn with_cuda() -> Vec<Hardware> {
    let through_cuda = Hardware { api: Api::Cuda, platform: "CUDA".into(), ..machine().remove(0) };
    [machine(), vec![through_cuda; 2]].concat()
}

fn reached(devices: &[Device]) -> Vec<(&str, Api, usize)> {
    devices.iter().map(|own| (own.name.as_str(), own.hardware.api, own.address.as_ref().unwrap().index)).collect()
}

fn resolve_with_cuda(text: &str, preferred: Api) -> Result<Vec<Device>, PlatformError> {
    Platform::from_file(&SourceFile::new(Path::new("p.toml"), text)).unwrap().resolve(&with_cuda(), &[], preferred)
}

#[test]
fn a_gpu_that_both_apis_list_is_one_device() {
    assert_eq!(every_card(&with_cuda(), Api::OpenCl), every_device(&machine()));
    let through_cuda = [("gpu0", Api::Cuda, 0), ("cpu", Api::OpenCl, 1), ("gpu1", Api::Cuda, 1)];
    assert_eq!(reached(&every_card(&with_cuda(), Api::Cuda)), through_cuda);
    assert_eq!(reached(&resolve_with_cuda(&to_toml(&with_cuda()), Api::Cuda).unwrap()), through_cuda);
}

#[test]
fn an_entry_that_names_an_api_or_an_opencl_platform_gets_that() {
    let text = "devices.a = { type = 'gpu', api = 'cuda' }\ndevices.b = { platform = 'a', api = 'opencl', index = 1 }";
    for preferred in [Api::OpenCl, Api::Cuda] {
        assert_eq!(reached(&resolve_with_cuda(text, preferred).unwrap()), [("a", Api::Cuda, 0), ("b", Api::OpenCl, 2)]);
    }
    assert!(matches!(resolve("devices.a.api = 'cuda'"), Err(PlatformError::Missing(_))));
}

#[test]
fn a_gpu_in_cuda_is_neither_picked_twice_nor_divided_nor_in_a_shared_context() {
    for text in [
        "devices.a = { type = 'gpu', api = 'cuda' }\ndevices.b = { type = 'gpu', api = 'opencl' }",
        "devices.a = { type = 'gpu', share = 0.5 }",
        "devices.a = { type = 'gpu', context = 'c' }\ndevices.b = { type = 'gpu', index = 1, context = 'c' }",
    ] {
        assert!(matches!(resolve_with_cuda(text, Api::Cuda), Err(PlatformError::Invalid(_))), "{text}");
    }
}
