//! These use the real NVRTC, and fail without it. `make test` has it from PyPI.

use std::sync::LazyLock;

use cutset_model::data::{Element, Struct, Type};
use cutset_model::image::{ChannelOrder, ChannelType, Image};
use cutset_plan::launch::{Call, LaunchArgument, Passed, StepLaunch};

use super::*;

static NVRTC: LazyLock<Nvrtc> = LazyLock::new(|| Nvrtc::find(None).unwrap());

fn plain(name: &str) -> Type {
    Element::from_name(name).unwrap().into()
}

fn buffer(element: &str) -> LaunchArgument {
    LaunchArgument::new("data", plain(element), Passed::Slot(0))
}

fn scalar(element: &str) -> LaunchArgument {
    LaunchArgument::new("value", plain(element), Passed::Bytes(vec![0; plain(element).bytes()]))
}

fn step(entry: &str, arguments: &[LaunchArgument]) -> StepLaunch {
    StepLaunch { entry: entry.into(), arguments: arguments.to_vec(), ..StepLaunch::default() }
}

fn program(source: &str, step: &StepLaunch) -> Program {
    Program {
        source: format!("#line 1 \"k.cu\"\n{source}\n").into(),
        language: Language::Cuda { include_folders: Vec::new() },
        calls: vec![Call::of(step)],
        ..Program::default()
    }
}

fn compile(program: &Program) -> Result<(Cubin, String), DeviceError> {
    let Compiled { binary, log } = CubinCompiler { nvrtc: &NVRTC, architecture: 80 }.compile(program)?;
    Ok((Cubin::from_bytes(&binary)?, log))
}

/// The positions of the arguments that are passed to a kernel with these parameters.
fn passed(parameters: &str, arguments: &[LaunchArgument]) -> Result<Vec<usize>, String> {
    let step = step("k", arguments);
    let source = format!("#include <cuda_fp16.h>\nstruct Pair {{ int a, b; }};\n__global__ void k({parameters}) {{}}");
    let (cubin, _) = compile(&program(&source, &step)).unwrap();
    cubin.contents.entries["k"].arguments_of(&step).map_err(|error| error.to_string())
}

#[test]
fn macros_reach_the_source_and_the_arguments_of_a_template() {
    let source =
        "namespace n { template <class T, int N> __global__ void k(T *a) { static_assert(N == SIZE, \"\"); } }";
    let step = step("n::k<ELEMENT, 2 * A>", &[buffer("f64")]);
    // `A` and `F` are the likeliest names for the glue to collide with.
    let macros = [("ELEMENT", "double"), ("A", "4"), ("F", "1"), ("SIZE", "8")];
    let macros = macros.map(|(name, body)| (name.to_owned(), body.to_owned())).to_vec();
    let (cubin, log) = compile(&Program { macros, ..program(source, &step) }).unwrap();
    let entry = &cubin.contents.entries[&step.entry];
    assert_eq!(entry.lowered, "_ZN1n1kIdLi8EEEvPT_");
    assert_eq!(entry.arguments_of(&step), Ok(vec![0]));
    assert!(cubin.image.starts_with(b"\x7fELF"));
    assert_eq!(log, "");
}

#[test]
fn a_name_of_c_and_a_variable_in_a_namespace_are_found() {
    let table = LaunchArgument { symbol: Some("n::table".into()), ..buffer("f32") };
    let source = "namespace n { __constant__ float table[4]; }\nextern \"C\" __global__ void k() {}";
    let (cubin, _) = compile(&program(source, &step("k", &[table]))).unwrap();
    assert_eq!(cubin.contents.entries["k"].lowered, "k");
    assert_eq!(cubin.contents.symbols["n::table"], "_ZN1n5tableE");
}

#[test]
fn each_failure_has_its_kind_and_points_at_its_cause() {
    let failure = |source, entry| compile(&program(source, &step(entry, &[]))).err().unwrap();
    let says = |text: &String, part: &str| text.contains(part);
    assert!(
        matches!(&failure("\n__global__ void k() { x; }", "k"), DeviceError::Build(log) if says(log, "k.cu(2): error"))
    );
    assert!(
        matches!(&failure("__global__ void k() {}", "q"), DeviceError::Signature(text) if says(text, "function `q`"))
    );
    assert!(matches!(failure("template <int> __global__ void k() {}", "k"), DeviceError::Signature(_)));
    assert!(matches!(failure("__device__ void k() {}", "k"), DeviceError::Signature(_)));
    let vast = "__global__ void k() { __shared__ volatile float a[1 << 20]; a[threadIdx.x] = 1; }";
    assert!(matches!(failure(vast, "k"), DeviceError::Infeasible(_)));
}

#[test]
fn options_are_split_and_those_of_nvcc_are_taken() {
    let with = |options: &[&str]| {
        let options = options.iter().map(|option| (*option).to_owned()).collect();
        compile(&Program {
            options,
            ..program("__global__ void k() { static_assert(N == 3, \"\"); }", &step("k", &[]))
        })
    };
    assert!(with(&["-O3 -DN=3", "", "-std=c++11", "-use_fast_math", "-default-device"]).is_ok());
    assert!(with(&["-DN=3", "-arch=compute_80"]).unwrap().0.image.starts_with(b"//"));
    assert!(matches!(with(&["-DN=3", "-fopenmp"]), Err(DeviceError::Build(log)) if log.contains("-fopenmp")));
}

#[test]
fn every_stand_in_for_a_header_builds_beside_the_others() {
    let includes: String = headers::stand_ins().iter().map(|(name, _)| format!("#include <{name}>\n")).collect();
    let body = "*a = std::sqrt(M_PI) + FLT_MAX + INFINITY + std::uint8_t(INT_MAX) + uint(UINT64_MAX) + float(half(1));";
    let source = format!("{includes}#include <cuda_fp16.h>\n__global__ void k(float *a) {{ {body} }}");
    compile(&program(&source, &step("k", &[buffer("f32")]))).map_err(|error| error.to_string()).unwrap();
}

#[test]
fn a_source_has_the_names_that_nvcc_implies_and_may_define_them_itself() {
    for source in [
        "__global__ void k() { uint a = INT_MAX; uint32_t b = M_PI; }",
        "typedef unsigned long long uint64_t;\n__global__ void k() { uint64_t a; }",
    ] {
        compile(&program(source, &step("k", &[]))).map_err(|error| error.to_string()).unwrap();
    }
}

#[test]
fn spills_are_those_of_the_kernel_itself() {
    let source = "__global__ void idle() {}
    __global__ void k(float *a) {
        float kept[100];
        for (int i = 0; i < 100; i++) kept[i] = a[i * 64];
        __syncthreads();
        for (int i = 0; i < 100; i++) a[i] = kept[i] * kept[99 - i];
    }";
    let mut both = program(source, &step("k", &[buffer("f32")]));
    both.calls.push(Call::of(&step("idle", &[])));
    assert_eq!(compile(&both).unwrap().0.contents.entries["k"].spills, 0);
    let (cubin, _) = compile(&Program { options: vec!["-maxrregcount=24".into()], ..both }).unwrap();
    assert!(cubin.contents.entries["k"].spills > 0);
    assert_eq!(cubin.contents.entries["idle"].spills, 0);
}

#[test]
fn parameters_take_the_arguments_of_their_types() {
    let image = LaunchArgument { image: Some(Image::new(ChannelOrder::R, ChannelType::F32, &[4, 4])), ..buffer("f32") };
    let parameters = "const float4 *__restrict__, half2 *, volatile unsigned *, float (*)[4], Pair *, void *, bool, size_t, \
                      float3, half, Pair, cudaTextureObject_t";
    let buffers = ["f32", "f16", "u8x4", "f32", "i32", "f64"].map(buffer);
    let scalars = ["u8", "u64", "f32x3", "f16", "i32x2"].map(scalar);
    assert_eq!(passed(parameters, &[&buffers[..], &scalars, &[image]].concat()), Ok(Vec::from_iter(0..12)));

    for (parameter, argument, part) in [
        (
            "const double *",
            buffer("f32"),
            "argument 1 of `k` is `double const*`, and the model gives `data`, a buffer of f32",
        ),
        ("float3 *", buffer("f32x3"), "CUDA packs a vector of three"),
        ("size_t", buffer("u64"), "is `unsigned long`"),
        ("int *", scalar("u64"), "a scalar of u64"),
        ("float", scalar("i32"), "is `float`"),
        ("size_t", scalar("i32"), "a scalar of i32"),
        ("Pair", scalar("i32"), "they take 8 and 4 bytes"),
        ("int, float *", scalar("i32"), "`k` takes 2 arguments (int, float*), and the model gives 1"),
        ("", scalar("i32"), "`k` takes 0 arguments"),
    ] {
        let message = passed(parameter, &[argument]).unwrap_err();
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_symbol_is_passed_only_if_there_is_a_parameter_for_it_and_a_local_array_never() {
    let symbol = LaunchArgument { symbol: Some("table".into()), ..buffer("f32") };
    let local = LaunchArgument::new("tile", plain("f32"), Passed::LocalBytes(64));
    let arguments = [symbol, local, scalar("i32")];
    assert_eq!(passed("float *, int", &arguments), Ok(vec![0, 2]));
    assert_eq!(passed("int", &arguments), Ok(vec![2]));
}

#[test]
fn a_struct_without_a_field_of_the_models_is_refused() {
    let mut own = Struct::new("Pair", 1);
    own.push("c", plain("i32"), Vec::new(), 4);
    let argument = LaunchArgument::new("pairs", Type::Struct(own.into()), Passed::Slot(0));
    let source = "struct Pair { int a, b; };\n__global__ void k(Pair *) {}";
    let refusal = compile(&program(source, &step("k", &[argument]))).err().unwrap();
    assert!(matches!(&refusal, DeviceError::Signature(text) if text.contains("no member \"c\"")), "{refusal}");
}

#[test]
fn a_compiler_that_does_not_suit_the_machine_is_named() {
    let too_new = Nvrtc::find(Some(Version { major: 9, minor: 0 })).err().unwrap().to_string();
    assert!(
        too_new.contains("too new for the driver") && too_new.contains("pip install nvidia-cuda-nvrtc-cu9"),
        "{too_new}"
    );
    assert!(NVRTC.require(80).is_ok() && NVRTC.require(10).is_err());
}
