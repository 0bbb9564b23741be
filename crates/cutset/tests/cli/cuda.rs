//! CUDA on a machine that cannot run it. `make test-gpu` has the tests for one that can.

use crate::support::{Folder, LINE_KERNEL, LINE_MODEL, Ran, items};

const IN_CUDA: &str = "__global__ void line(const float *x, float *y) { y[threadIdx.x] = 2 * x[threadIdx.x] + 1; }";
const PARAMETERS: &str = "parameters = { WG = [16, 2048] }";
/// A driver with one GPU, for CUDA 9. Every NVRTC that can be installed is too new for it.
const OLD_DRIVER: &str = "int cuInit() { return 0; }
    int cuDriverGetVersion(int *version) { *version = 9000; return 0; }
    int cuDeviceGetCount(int *count) { *count = 1; return 0; }
    int cuDeviceGet(int *device) { *device = 0; return 0; }
    int cuDeviceGetAttribute(int *value) { *value = 5; return 0; }";

fn with_sources(keys: &str) -> Folder {
    let model = LINE_MODEL.replace("source = \"line.cl\"", keys) + PARAMETERS;
    Folder::with(&[("model.toml", &model), ("line.cl", LINE_KERNEL), ("line.cu", IN_CUDA)])
}

fn only_in_cuda() -> Folder {
    with_sources("source = 'line.cu'")
}

fn in_both() -> Folder {
    with_sources("source = 'line.cl'\nsources.gpu = 'line.cu'")
}

fn without_a_gpu(folder: &Folder, line: &str) -> Ran {
    folder.command(line).env("CUDA_VISIBLE_DEVICES", "").output().unwrap().into()
}

fn without_nvrtc(folder: &Folder, line: &str) -> Ran {
    folder.write("old.c", OLD_DRIVER);
    folder.shell("cc -shared -fPIC -o libcuda.so old.c").ending(0);
    folder.command(line).env("LD_LIBRARY_PATH", folder.path("")).output().unwrap().into()
}

#[test]
fn a_model_that_needs_a_gpu_is_checked_and_pruned_without_one_and_not_tuned() {
    let folder = only_in_cuda();
    without_a_gpu(&folder, "check model.toml").ending(0);
    without_a_gpu(&folder, "prune model.toml").ending(0).saying("no CUDA device was found");
    without_a_gpu(&folder, "tune model.toml").ending(3).saying("no CUDA device was found");
}

#[test]
fn a_described_gpu_prunes_by_cudas_rules() {
    let folder = only_in_cuda();
    folder.write("gpu.toml", "devices.gpu = { present = false, type = 'gpu', limits.max_work_group_size = 1024 }");
    let space = folder.json("prune model.toml --platform gpu.toml --set n=4096")["spaces"][0].take();
    assert_eq!(space["feasible"], "1");
    assert!(items(&space["rules"]).iter().all(|rule| rule["from"] == "CUDA"), "{space:#}");
}

#[test]
fn a_model_in_both_languages_loses_nothing_without_a_gpu() {
    let ran = without_a_gpu(&in_both(), "tune model.toml --device cpu").ending(0);
    assert!(!ran.err.contains("CUDA"), "{}", ran.err);
}

#[test]
fn a_missing_compiler_says_how_to_get_it_and_stops_only_a_model_that_needs_it() {
    without_nvrtc(&only_in_cuda(), "tune model.toml").ending(3).saying("pip install nvidia-cuda-nvrtc");
    without_nvrtc(&in_both(), "tune model.toml --device cpu").ending(0).saying("NVRTC, was not found");
}

#[test]
fn a_metric_of_cudas_is_refused_for_another_device() {
    in_both()
        .run("tune model.toml --platform cpu.toml --metrics registers")
        .ending(2)
        .saying("only CUDA tells `registers`");
}
