use super::*;
use crate::model::Model;

/// The draft of `source`, which must load as a model without a warning.
fn drafted(source: &str) -> Draft {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(if source.contains("__global__") { "k.cu" } else { "k.cl" });
    std::fs::write(&path, source).unwrap();
    let draft = draft(&path, &[]).unwrap();
    std::fs::write(folder.path().join("k.toml"), &draft.text).unwrap();
    match Model::load(&folder.path().join("k.toml"), &[]) {
        Ok(model) => assert_eq!(model.warnings.to_string(), ""),
        Err(mistakes) => panic!("{mistakes}\n{}", draft.text),
    }
    draft
}

#[track_caller]
fn check(source: &str, lines: &[&str]) -> Draft {
    let draft = drafted(source);
    for line in lines {
        assert!(draft.text.contains(line), "`{line}` is not in:\n{}", draft.text);
    }
    draft
}

fn refusal(source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), source).unwrap();
    draft(&folder.path().join("k.cl"), &[]).err().expect("the source is refused").to_string()
}

#[test]
fn a_draft_has_each_kernels_arguments_and_macros() {
    let source = "typedef float real; // __kernel void old(int x) {}
        #define WIDE 4
        #ifndef STEP
        #define STEP 3
        #endif
        typedef unsigned char byte;
        kernel __attribute__((reqd_work_group_size(TILE, WIDE, 1))) void blur(global const real * restrict in,
                __global real *out, __global unsigned int *HITS, __local float4 *tile, const int N, float gain) {
            out[get_global_id(1) * N + get_global_id(0)] = gain * in[UNROLL] * M_PI_F;
            atomic_inc(&HITS[0]);
        }
        __kernel void bump(__global byte x[], __global short *y) { if (y[0] == 1) x[get_global_id(0)] += STEP; }";
    let lines = [
        "global = [\"size\", \"size\"]\nlocal = [\"TILE\", \"4\"]\nbaseline = { TILE = 16, UNROLL = 1 }",
        "\"in\", type = \"f32\", shape = [2], access = \"read\"",
        "\"out\", type = \"f32\", shape = [\"size\", \"size\"], access = \"write\"",
        "\"HITS\", type = \"u32\", shape = [1], access = \"read_write\"",
        "\"tile\", type = \"f32x4\", local = \"TILE * 4\"",
        "\"x\", type = \"u8\", shape = [\"size_65536\"], access = \"read_write\"",
        "baseline = { STEP = 3, WG_X = 64 }",
        // The whole file is built for each kernel.
        "[kernels.bump.derived]\nTILE = 1",
    ];
    assert!(check(source, &lines).warnings.0.is_empty());
}

#[test]
fn a_default_is_the_baseline_however_it_is_written() {
    let source = "#ifndef GUARD_H\n#define GUARD_H 1\nint twice(int x) { return 2 * x; }\n#endif
        #if !defined(a)\n#define a (3)\n#endif
        #ifdef B\n#else\n#define B 0.5f\n#endif
        #ifndef C\n#define C 2\n#define D 7\n#endif
        #ifdef USER\n#define THREADS USER\n#else\n#define THREADS 32\n#endif
        #ifndef M_PI_F\n#define M_PI_F 3.14f\n#endif
        #ifndef UNUSED\n#define UNUSED 1\n#endif
        kernel void k(global float *y) { y[get_group_id(0) * THREADS + get_local_id(0)] = twice(a) * B + C + M_PI_F; }";
    let lines =
        ["baseline = { a = 3, B = \"0.5f\", C = 2, USER = 32 }", "local = [\"USER\"]", "USER = [16, 32, 64]", "D = 7"];
    check(source, &lines);
}

#[test]
fn a_macro_that_conditions_read_gets_the_values_that_keep_the_arguments() {
    let source = "#if USE_CONSTANT\n#define SPACE __constant\n#else\n#define SPACE __global const\n#endif
        #if WIDTH == 1\ntypedef float vec;\n#elif WIDTH == 4\ntypedef float4 vec;\n#endif
        kernel void k(SPACE vec *x, global vec *y) {
        #if WAY == 1\n y[get_global_id(0)] = x[0];\n#elif WAY == 2\n y[get_global_id(0)] = x[5];\n#endif
        #ifdef DEBUG\n printf(\"%d\", LEVEL);\n#endif\n }";
    let lines = [
        "USE_CONSTANT = [0, 1]\n",
        "WIDTH = [1]   # 4 would need",
        "WAY = [1, 2]\n",
        "shape = [6]",
        "with -D: DEBUG\n",
    ];
    assert!(!check(source, &lines).text.contains("LEVEL"));
}

#[test]
fn only_what_nothing_declares_is_taken_for_a_macro() {
    let source = "typedef struct __attribute__((packed, aligned(4))) { float weight, other[2]; } Cell;
        struct Pair { int first; } ; enum Side { LEFT, RIGHT = 2 };
        __constant int table[2] = { 1, 2 }, more[1] = { 3 };
        float helper(Cell *cell, global const uchar (*const rows)[6]);
        kernel void k(global float *y) {
            int i = get_global_id(0), *p = &i, j[2] = { 1, 2 }, last;
            struct Pair pair; Cell cell; cell.weight = native_sin(FLT_MAX);
            #pragma unroll times
            for (uint u = 0, v = 1; u < v; u++) { goto done; }
            done: y[i] = max(pair.first, LEFT) * scale + last * more[0] + (float) RIGHT;
        }";
    check(source, &["baseline = { times = 1, scale = 1, WG_X = 64 }"]);
}

#[test]
fn the_launch_follows_the_code_and_buffers_cover_its_indices() {
    let source = "#define WIDTH 1000
        float at(global const float *row, int x) { return row[x]; }
        kernel void k(global float *out, global const float *in, constant float *taps, global const uchar *bytes) {
            int group = get_group_id(0);
            int x = group * threads * each + get_local_id(0), y = get_group_id(1) * block_size_y + get_local_id(1);
            float sum = vload4(x, (global const float *)(bytes + 8)).x;
            for (int i = 0; i < 9; i++) sum += at(in + y * WIDTH, min(x + i, WIDTH - 1) % 8) * taps[i];
            out[y * get_global_size(0) + x] = sum;
        }";
    let lines = [
        "global = [\"size // each\", \"size\"]\nlocal = [\"threads\", \"block_size_y\"]",
        "\"out\", type = \"f32\", shape = [\"size\", \"size\"], access = \"write\"",
        "\"in\", type = \"f32\", shape = [\"1000 * size\"], access = \"read\"",
        "\"taps\", type = \"f32\", shape = [9]",
        "\"bytes\", type = \"u8\", shape = [\"16 * size + 8\"]",
    ];
    check(source, &lines);
}

#[test]
fn a_kernel_that_needs_macros_to_exist_gets_them() {
    let source = "#ifndef N\n#error N is needed\n#endif
        #if defined(ADD) && CHANNELS == 3\nkernel void add(global int *y) { y[get_global_id(0)] = N; }\n#endif
        #ifndef IN_PLACE\n#else\n#define NAME turn\nkernel void NAME(global int *y) {}\n#endif
        #if 0\nkernel void old(global int *y) {}\n#endif";
    let draft = check(
        source,
        &["[kernels.add.derived]\nADD = 1\nCHANNELS = 3\n", "N = [1]", "[kernels.turn.derived]\nIN_PLACE = 1"],
    );
    assert!(draft.warnings.to_string().contains("`old` is left out: the preprocessor skips it"));
}

#[test]
fn what_the_source_does_not_show_is_marked_and_pointed_at() {
    let source = "kernel void k(global T *y, global const float *x) { y[(int)x[get_global_id(0)]] = convert(x[0]); }";
    let lines =
        ["\"write\" },   # fill in: its size", "T = [\"float\"]   # fill in: the type", "convert = \"''\"   # fill in"];
    check("kernel void k(global int *y) { local int own[ROOM]; own[y[0]] = 1; }", &["ROOM = [1]   # fill in"]);
    let warnings = check(source, &lines).warnings.to_string();
    assert!(warnings.contains("this line and 2 more") && warnings.contains("k.toml:16:"), "{warnings}");
}

#[test]
fn a_source_that_gives_no_model_is_refused_with_the_cause() {
    let doubling: String = (0..40).map(|at| format!("#define A{} A{at} A{at}\n", at + 1)).collect();
    for (source, cause) in [
        ("kernel void k(read_only image2d_array_t in) {}", "`in` is a `image2d_array_t`, which a model has no type"),
        ("typedef union { int a; } U; kernel void k(global U *all) {}", "`all` points to a union"),
        ("typedef struct { int a : 3; } S; kernel void k(S one) {}", "a struct whose `a` is a bit-field"),
        ("struct S { global int *a; }; kernel void k(struct S one) {}", "a struct whose `a` is a pointer"),
        ("\n#include \"gone.h\"", "k.cl:2: cutset cannot find the included file \"gone.h\""),
        ("#if 1\nkernel void k() {}", "k.cl:1: unterminated #if"),
        ("", "has no `__kernel` function"),
        (&format!("#define A0 {}\n{doubling}A40", "x".repeat(4000)), "past the limit"),
    ] {
        assert!(refusal(source).contains(cause), "{}", refusal(source));
    }
}

#[test]
fn code_that_nests_without_end_is_drafted_all_the_same() {
    for (opening, closing) in [("(", ")"), ("-", ""), ("1 + ", ""), ("y[", "]"), ("1 ? 1 : ", "")] {
        let index = format!("{}1{}", opening.repeat(5000), closing.repeat(5000));
        check(&format!("kernel void k(global int *y) {{ y[{index}] = 1; }}"), &["# fill in: its size"]);
    }
}

#[test]
fn a_macro_that_an_error_asks_for_may_be_a_type() {
    let source = "#if !defined(DTYPE) || !defined(COUNT)\n#error define them\n#endif
        kernel void k(global DTYPE *y) { y[get_global_id(0)] = COUNT; }";
    let draft = check(source, &["\"y\", type = \"f32\"", "DTYPE = \"float\"", "COUNT = 1"]);
    assert!(draft.warnings.to_string().contains("filled in"), "{}", draft.text);
}

#[test]
fn a_pointer_to_a_tagged_struct_is_named_in_the_refusal() {
    assert!(refusal("kernel void k(global struct s *p) {}").contains("`p` points to a struct"));
}

#[test]
fn images_get_the_channel_type_that_their_functions_need() {
    let source = "kernel void k(image2d_t raw, __write_only image3d_t out, sampler_t how) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(out, (int4)(at, 0, 0), convert_float4(read_imageui(raw, how, at)));
        }";
    check(
        source,
        &[
            r#"{ name = "raw", image = "rgba", type = "u32", shape = ["size", "size"], access = "read" }"#,
            r#"{ name = "out", image = "rgba", type = "f32", shape = ["size", "size", "size"], access = "write" }"#,
            r#"{ name = "how", sampler = { normalized = false, "#,
        ],
    );
}

#[test]
fn structs_are_drafted_with_their_arrays_and_attributes() {
    let source = "#define TAPS 6
        typedef struct Node Node;
        typedef float Row[3];
        struct Node { uchar tag; int first, count; Row rows[TAPS / 3]; struct { short low; } range; };
        typedef struct __attribute__((packed)) { char sign; float gain __attribute__((aligned(2))); } Setup;
        kernel void k(global const Node *nodes, global Node *out, global const int *edges, Setup setup) {
            global const Node *own = &nodes[get_global_id(0)];
            out[2 * get_global_id(0)].rows[1][2] = edges[own->first];
        }";
    check(
        source,
        &[
            r#"{ name = "rows", type = "f32", count = [2, 3] }"#,
            r#"{ name = "range", type = "Node_range" }"#,
            "[types.Setup]\npacked = true",
            r#"{ name = "gain", type = "f32", align = 2 }"#,
            r#"{ name = "nodes", type = "Node", shape = ["size"], access = "read" }"#,
            r#"{ name = "out", type = "Node", shape = ["2 * size"], access = "read_write" }"#,
            r#"{ name = "edges", type = "i32", shape = [100], access = "read" }"#,
            r#"value = { sign = 1, gain = 1.0 }"#,
        ],
    );
}

#[test]
fn a_cuda_kernel_has_its_blocks_symbols_and_shared_memory() {
    let source = "#include <cuda_runtime.h>
        #include <vector>
        __constant__ float unused[9], taps[2 * 3], gain;
        struct Range { int first, last; };
        extern \"C\" __global__ __launch_bounds__(256) void blur(const float3 *__restrict__ in, uint32_t *kernel, Range range) {
            extern __shared__ double tile[];
            const auto x = blockIdx.x * block_size_x + threadIdx.x;
            tile[threadIdx.x] = sqrtf(in[x].y) * taps[0] * gain;
            atomicAdd(&kernel[x], static_cast<uint32_t>(tile[0]) + range.first);
        }
        int main() { std::vector<float> all(SOME); blur<<<1, 1>>>(); }";
    let draft = check(
        source,
        &[
            r#"local = ["block_size_x"]"#,
            r#"shared = "8 * block_size_x""#,
            r#"{ name = "in", type = "f32", shape = ["size", 3], access = "read" }"#,
            r#"type = "u32", shape = ["size"], access = "read_write" }"#,
            r#"{ name = "range", type = "Range""#,
            r#"{ name = "taps", type = "f32", shape = [6], access = "read", symbol = "taps" }"#,
            r#"shape = [1], access = "read", symbol = "gain" }"#,
        ],
    );
    assert!(["derived", "SOME", "unused"].iter().all(|word| !draft.text.contains(word)), "{}", draft.text);
}

#[test]
fn the_parameters_of_a_cuda_template_become_macros_of_its_entry() {
    let source = "template <typename T> __device__ T twice(T x) { return x + x; }
        namespace a { template <class T, int STEP> __global__ void k(T *out, cudaTextureObject_t in) {
            out[blockIdx.x * blockDim.x + threadIdx.x] = twice<T>(tex2D<float>(in, 0, 0));
        } }";
    let draft =
        check(source, &[r#"entry = "a::k<K_T, K_STEP>""#, r#"K_T = ["float"]"#, "K_STEP = [1]", r#"image = "rgba""#]);
    assert!(!draft.text.contains("derived"), "{}", draft.text);
}
