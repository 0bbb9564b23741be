//! A driver's failure costs a program that embeds a pipeline that pipeline, and nothing more.

use cutset::{Error, Pipeline};

use crate::support::{Folder, Ran, this_test_alone};

/// The driver is chosen as a process starts, so the test starts itself again.
#[test]
fn every_buffer_is_released_during_and_after_a_fault() {
    if std::env::var_os("DRIVER_FAULT").is_some() {
        return embed_twice();
    }
    let folder = Folder::line("parameters.WG = [16]").with_test_driver();
    folder.json("export model.toml --platform cpu.toml --rehearsals 0 --plan plan.json");
    let mut embedding = this_test_alone("driver_faults::every_buffer_is_released_during_and_after_a_fault");
    embedding.current_dir(folder.path("")).env("OPENCL_DYLIB_PATH", folder.path("driver.so"));
    embedding.env("DRIVER_FAULT", "fault").env("DRIVER_LOG", "embedding.log");
    Ran::from(embedding.output().unwrap()).ending(0).saying("1 passed");

    let log = folder.read("embedding.log");
    let made = log.matches("allocate").count() + log.matches("pin").count();
    assert!(made > 0);
    assert_eq!(log.matches("release").count(), made);
}

fn embed_twice() {
    let one_frame = || {
        let mut pipeline = Pipeline::load("model.toml", "plan.json")?;
        pipeline.push(|_, bytes| bytes.fill(0))?;
        pipeline.take(|_, bytes| assert_eq!(bytes[..4], 1.0f32.to_ne_bytes()))
    };
    std::fs::write("fault", "").unwrap();
    assert!(matches!(one_frame(), Err(Error::Failed(cause)) if cause.contains("CL_OUT_OF_RESOURCES")));
    std::fs::remove_file("fault").unwrap();
    assert_eq!(one_frame(), Ok(true));
}
