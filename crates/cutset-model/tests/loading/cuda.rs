//! Which source and which API a GPU gets, and what CUDA's limits leave of a space.

use cutset_model::device::{Api, Device, DeviceKind};
use cutset_model::diagnostic::{Diagnostics, SourceFile};
use cutset_model::expr::Value;
use cutset_model::model::Model;
use cutset_plan::launch::Launch;

use crate::support::summarise;

const ARGUMENTS: &str = "args = [{ name = 'x', type = 'f32', shape = [64], access = 'read' }]";

fn try_load(text: &str) -> Result<Model, Diagnostics> {
    let folder = tempfile::tempdir().unwrap();
    let in_cuda =
        "#include <cuda_fp16.h>\n#include \"k.cuh\"\n__global__ void k(float *x) {}\nint main() { k<<<1, 1>>>(0); }";
    for (name, source) in
        [("k.cu", in_cuda), ("k.cuh", "// own header"), ("k.cl", "__kernel void k(__global float *x) {}")]
    {
        std::fs::write(folder.path().join(name), source).unwrap();
    }
    Model::from_file(&SourceFile::new(&folder.path().join("m.toml"), text), &[])
}

/// A model with a kernel for each of these sets of keys.
fn load(kernels: &[&str]) -> Model {
    let table = |(number, keys): (usize, &&str)| format!("[kernels.k{number}]\nentry = 'k'\n{ARGUMENTS}\n{keys}\n");
    let model = try_load(&kernels.iter().enumerate().map(table).collect::<String>()).unwrap();
    assert_eq!(summarise(&model.warnings), [""; 0]);
    model
}

fn gpu(api: Api) -> Device {
    let mut device = Device::imaginary("gpu");
    device.hardware.kind = DeviceKind::Gpu;
    device.hardware.api = api;
    device.hardware.limits.local_memory = 100 << 10;
    device.hardware.limits.constant_memory = 64 << 10;
    device
}

fn launch(model: &Model, values: &[Value], api: Api) -> Launch {
    Launch::new(model, &model.tasks[0], model.tasks[0].kernel.as_ref().unwrap(), values, &gpu(api)).unwrap()
}

/// The rules that the first kernel breaks on a GPU.
fn broken(model: &Model, values: &[Value], api: Api) -> Vec<String> {
    let space = model.space(model.tasks[0].kernel.as_ref().unwrap(), &gpu(api));
    space.rules.into_iter().filter(|rule| rule.violation(values).is_some()).map(|rule| rule.text).collect()
}

const OPENCL: &str = "global = [64]\nsource = 'k.cl'";
const CUDA: &str = "global = [64]\nsource = 'k.cu'";
const BOTH: &str = "global = [64]\nsource = 'k.cl'\nsources.gpu = 'k.cu'";

#[test]
fn the_kernels_decide_on_the_api() {
    let decided = |kernels: &[&str]| (load(kernels).gpu_api(), load(kernels).needs_cuda());
    assert_eq!(decided(&[OPENCL]), (Api::OpenCl, false));
    assert_eq!(decided(&[BOTH]), (Api::Cuda, false));
    assert_eq!(decided(&[BOTH, OPENCL]), (Api::OpenCl, false));
    assert_eq!(decided(&[CUDA, OPENCL]), (Api::Cuda, true));
}

#[test]
fn a_gpu_gets_the_source_of_its_api_with_that_languages_options() {
    let reversed = "global = [64]\nsource = 'k.cu'\nsources.gpu = 'k.cl'\noptions = ['-DA=1', '-use_fast_math']";
    for keys in [BOTH, reversed] {
        for api in [Api::OpenCl, Api::Cuda] {
            assert_eq!(launch(&load(&[keys]), &[], api).program().language.api(), Some(api));
        }
    }
    assert_eq!(launch(&load(&[reversed]), &[], Api::OpenCl).program().options, ["-DA=1"]);
    assert_eq!(broken(&load(&[CUDA]), &[], Api::OpenCl), ["the device runs CUDA kernels"]);
    assert_eq!(broken(&load(&[OPENCL]), &[], Api::Cuda), ["the device runs OpenCL kernels"]);
}

#[test]
fn a_source_has_its_own_headers_expanded_and_no_host_code() {
    let text = launch(&load(&[CUDA]), &[], Api::Cuda).program().text();
    assert!(text.contains("#include <cuda_fp16.h>") && text.contains("own header") && !text.contains("<<<"), "{text}");
}

#[test]
fn a_macro_that_only_the_entry_names_is_defined() {
    let text =
        format!("[kernels.k]\nentry = 'k<TILE>'\nparameters = {{ TILE = [2], OTHER = [3] }}\n{ARGUMENTS}\n{CUDA}");
    let model = try_load(&text).unwrap();
    assert!(launch(&model, &[Value::Int(2), Value::Int(3)], Api::Cuda).program().text().starts_with("#define TILE 2"));
}

#[test]
fn shared_memory_grids_and_offsets_are_pruned() {
    let model = load(&["source = 'k.cu'\nglobal = [1, 'ROWS']\nlocal = [1, 2]\noffset = [0, 'START']
        local_memory = 'FIXED'\nshared = 'MORE'\nparameters = { ROWS = [2], START = [0], FIXED = [0], MORE = [0] }"]);
    let broken = |values: [i128; 4]| broken(&model, &values.map(Value::Int), Api::Cuda);
    assert_eq!(broken([131_070, 0, 49_152, 53_248]), [""; 0]);
    assert_eq!(broken([131_072, 0, 0, 0]), ["grid size in y is at most 65535 blocks"]);
    assert_eq!(broken([2, 2, 0, 0]), ["offset in y is 0, since CUDA has none"]);
    assert_eq!(broken([2, 0, 49_153, 0]), ["static shared memory is at most 49152 bytes"]);
    assert_eq!(broken([2, 0, 49_152, 53_249]), ["shared memory is at most 102400 bytes"]);
    assert_eq!(broken([2, 0, 0, -1]), ["dynamic shared memory is not negative"]);
}

#[test]
fn symbols_share_the_constant_memory() {
    let symbol =
        |name| format!("{{ name = '{name}', type = 'u8', shape = [40000], access = 'read', symbol = '{name}' }}");
    let text = format!("[kernels.k]\n{CUDA}\nargs = [{}, {}]", symbol("a"), symbol("b"));
    assert_eq!(
        broken(&try_load(&text).unwrap(), &[], Api::Cuda),
        ["constant memory (80000 bytes) is at most 65536 bytes"]
    );
}

#[test]
fn a_key_of_cudas_in_the_wrong_place_is_refused() {
    let mistake = |keys: &str, argument: &str| {
        let text = format!("[kernels.k]\n{keys}\nargs = [{{ name = 'x', type = 'f32', shape = [64], {argument} }}]");
        summarise(&try_load(&text).unwrap_err()).remove(0)
    };
    assert!(mistake(&format!("{OPENCL}\nshared = 4"), "access = 'read'").contains("is for CUDA"));
    assert!(mistake(OPENCL, "access = 'read', symbol = 'x'").contains("is for CUDA"));
    assert!(mistake(CUDA, "access = 'write', symbol = 'x'").contains("access `read`"));
    assert!(mistake(&format!("{OPENCL}\nsources.cpu = 'k.cu'"), "access = 'read'").contains("belongs under `gpu`"));
}

#[test]
fn a_models_own_names_come_before_cudas_metrics() {
    let model = load(&[&format!("{OPENCL}\nparameters.registers = [2]\nmetrics.occupancy.maximize = 'registers'")]);
    let formula = model.tasks[0].kernel.as_ref().unwrap().metrics[0].formula.as_ref().unwrap();
    assert_eq!(cutset_model::space::evaluate(formula, &[Value::Int(2)]), Ok(Value::Int(2)));
}
