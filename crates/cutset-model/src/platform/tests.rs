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
    Platform::from_file(&SourceFile::new(Path::new("p.toml"), text)).unwrap().resolve(&machine(), &[])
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
