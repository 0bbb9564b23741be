//! `export --header` and `--options`: what a C program builds and runs from them is what was tuned.

use crate::support::Folder;

const EXPORT: &str = "export model.toml --platform cpu.toml";
const STRICT: &str = "-Wall -Wextra -pedantic -Werror";

/// It has every kind of argument, and includes from beside the source and from `-I`.
const CHAIN_MODEL: &str = r#"
name = "app"
constants.n = 32

[kernels.scale]
source = "kernels/all.cl"
options = ["-isystem", "include", "-DBIAS=5"]
parameters = { ROWS = [2, 4] }
global = ["n // ROWS"]
args = [
  { name = "x", type = "i32", shape = ["n"], access = "read" },
  { name = "y", type = "i32", shape = ["n"], access = "write" },
  { name = "stride", type = "u64", value = "n // ROWS" },
  { name = "part", type = "f32", value = "1 / ROWS" },
]

[kernels.mirror]
source = "kernels/all.cl"
options = ["-Iinclude"]
parameters = { WG = [8, 16] }
args = [
  { name = "x", type = "i32", shape = ["n"], access = "read" },
  { name = "y", type = "i32", shape = ["n"], access = "write" },
  { name = "parts", type = "i32", shape = ["n + WG"], access = "scratch", fill = -3 },
  { name = "own", type = "i32", local = "WG" },
]
steps = [
  { entry = "gather", global = ["n"], local = ["WG"], args = ["own", "x", "parts"] },
  { entry = "mirror", global = ["n"], args = ["parts", "y"] },
]

[kernels.rotate_by_one]
source = "kernels/all.cl"
options = ["-I include"]
global = ["n"]
iterations = "n // 8 - 1"
swap = [["old", "new"]]
args = [
  { name = "old", type = "i32", shape = ["n"], access = "read" },
  { name = "new", type = "i32", shape = ["n"], access = "write" },
  { name = "by", type = "i16x3", value = ["iteration", 2, -1] },
]

[kernels.negate]
source = "kernels/all.cl"
options = ["-I", "include"]
global = ["n"]
args = [{ name = "x", type = "i32", shape = ["n"], access = "read_write" }]

[tasks]
negate = { kernel = "negate", bind = { x = { from = "C", to = "OUT" } } }
scale = { kernel = "scale", bind = { x = "IN", y = "A" } }
mirror = { kernel = "mirror", bind = { x = "A", y = "B" } }
rotate = { kernel = "rotate_by_one", bind = { old = "B", new = "C" } }

[buffers]
IN.range = [0, 50]
"#;

const CHAIN_KERNELS: &str = r#"#include "beside.h"
#include <gain.h>
#ifdef ROWS
__kernel void scale(__global const int *x, __global int *y, ulong stride, float part) {
    for (int row = 0; row < ROWS; row++) y[I + row * stride] = GAIN * x[I + row * stride] + BIAS * (int)(part * ROWS);
}
#endif
__kernel void gather(__local int *own, __global const int *x, __global int *parts) {
    own[get_local_id(0)] = x[I];
    barrier(CLK_LOCAL_MEM_FENCE);
    parts[I] += own[get_local_id(0)];
}
__kernel void mirror(__global const int *parts, __global int *y) { y[I] = parts[N - 1 - I]; }
__kernel void rotate_by_one(__global const int *old, __global int *new, short3 by) {
    new[I] = old[(I + 1) % N] * by.y + by.x + by.z;
}
__kernel void negate(__global int *x) { x[I] = -x[I]; }
"#;

fn chain_output(n: i32) -> String {
    let mut numbers: Vec<i32> = (0..n).map(|x| 7 * x + 5 - 3).rev().collect();
    for iteration in 0..n / 8 - 1 {
        numbers.rotate_left(1);
        numbers = numbers.iter().map(|number| number * 2 + iteration - 1).collect();
    }
    numbers.iter().map(|number| format!("{}\n", -number)).collect()
}

fn build_host(folder: &Folder) {
    folder.write("host.c", include_str!("../host.c"));
    folder.shell(&format!("cc -std=c99 {STRICT} host.c -o host -l:libOpenCL.so.1")).ending(0);
}

/// What a program with this body prints, which must be the same in C and in C++.
#[track_caller]
fn printed_by(folder: &Folder, body: &str) -> String {
    let includes = "#include \"tuned.h\"\n#include \"tuned.h\"\n#include <stdio.h>";
    folder.write("print.c", format!("{includes}\nint main(void) {{\n{body}\n}}\n"));
    let [in_c, in_cpp] = ["cc -std=c99", "c++ -x c++"]
        .map(|compiler| folder.shell(&format!("{compiler} {STRICT} print.c -o print && ./print")).ending(0).out);
    assert_eq!(in_c, in_cpp);
    in_c
}

#[test]
fn a_c_program_runs_the_whole_graph_from_the_header_or_from_the_options() {
    let folder = Folder::with(&[
        ("model.toml", CHAIN_MODEL),
        ("kernels/beside.h", "#define I get_global_id(0)\n#define N get_global_size(0)"),
        ("include/gain.h", "#define GAIN 7"),
    ]);
    let long_comment = format!("/* {} ??/ \"\\n\" */\n", "é".repeat(3000));
    folder.write("kernels/all.cl", long_comment + CHAIN_KERNELS);
    // The sizes give the swap an odd and an even number of iterations.
    let exported = folder.run(&format!("{EXPORT} --header tuned.h --sizes n=32,40 --budget 1")).ending(0);
    assert!(!exported.err.contains("warning"), "{}", exported.err);

    build_host(&folder);
    assert_eq!(folder.shell("./host n=32 kernels/all.cl").ending(0).out, chain_output(32));
    assert_eq!(folder.shell("rm -r kernels include; ./host n=40").ending(0).out, chain_output(40));
}

#[test]
fn the_sources_build_what_options_cannot_and_a_warning_says_so() {
    let model = r#"
        name = "app"
        [kernels.k]
        source = "k.cl"
        options = ["-I", "my headers", "-include", "first.h"]
        global = [2]
        parameters = { p = [3], step = [100], WORD = ['"a b"'], block_size_x = [1000] }
        args = [{ name = "OUT", type = "i32", shape = [2], access = "write" }]
        [tasks]
        k = { kernel = "k", bind = { OUT = "OUT" } }"#;
    let kernel = "#include <second.h>
        __kernel void k(__global int *OUT) {
            OUT[get_global_id(0)] = p + step + sizeof(WORD) + block_size_x + FIRST + SECOND;
        }";
    let folder = Folder::with(&[
        ("model.toml", model),
        ("k.cl", kernel),
        ("first.h", "#define FIRST 10"),
        ("my headers/second.h", "#define SECOND 20"),
    ]);
    let exported = folder.run(&format!("{EXPORT} --header tuned.h --options -")).ending(0);
    assert!(exported.out.contains("/my headers\" -include first.h -Dp=3"), "{}", exported.out);
    assert!(!exported.err.contains("block_size_x"), "{}", exported.err);
    exported
        .saying("-Dp also applies to the driver's own header")
        .saying("-Dstep also applies")
        .saying("the value of `WORD` needs quotes")
        .saying("the path `my headers` needs quotes")
        .saying("-include is no option of OpenCL's");

    build_host(&folder);
    assert_eq!(folder.shell("./host ''").ending(0).out, "1137\n1137\n");
}

#[test]
fn an_include_folder_is_absolute_so_that_the_host_can_run_anywhere() {
    let plain = tempfile::tempdir().unwrap();
    let root = plain.path().canonicalize().unwrap();
    let folder = Folder::line("parameters.WG = [8]\noptions = ['-cl-mad-enable', '-Iinc']");
    folder.edit("line.cl", "__kernel", "#include \"beside.h\"\n__kernel");
    folder.shell(&format!("touch beside.h; cp beside.h line.cl model.toml cpu.toml {}", root.display())).ending(0);

    let exported = folder.command(&format!("{EXPORT} --options -")).current_dir(&root).output().unwrap();
    let root = root.display();
    assert_eq!(String::from_utf8_lossy(&exported.stdout), format!("-cl-mad-enable -I{root} -I{root}/inc\n"));
}

#[test]
fn the_header_has_each_size_and_finds_the_nearest() {
    let folder = Folder::line(
        "parameters = { WG = 'range(8, n // 16 + 1, 8)', T = ['unsigned int'] }\nconstraints = ['WG == n // 16']",
    );
    folder.edit("line.cl", "    y[", "    T unused = WG;\n    y[");
    folder.edit("model.toml", "[constants]", "name = '3 */ \"é??/'\n[constants]\nint = 0");
    folder.json(&format!("{EXPORT} --header tuned.h --sizes n=128,2*n --sizes int=-4,0"));
    let body = r#"
        const cutset_config *found = k3_find("line", "cpu", "n=2*n,int=0");
        const cutset_parameter *first = k3_details_of(found)->parameters;
        printf("%s|%s %d %d|%s %g|%d|%d\n", found->options, found->launches[0].entry, (int)found->launches[0].global[0],
               (int)found->launches[0].local[0], first->name, first->number, LINE_CPU_N_128_INT_0_WG,
               k3_find("line", "gpu", NULL) == NULL);
        printf("%s %s ", k3_nearest("line", "cpu", 1, 9)->size, k3_nearest(NULL, NULL, 255, -1)->size);
        printf("%s %s ", k3_nearest("line", NULL, 257, -3)->size, k3_nearest("line", NULL, 1e9, 0)->size);
        printf("%d\n", k3_nearest("other", NULL, 128, 0) == NULL);"#;
    let expected = "-DWG=32 -DT=\"unsigned int\"|line 512 32|WG 32|8|1\n\
        n=128,int=0 n=128,int=0 n=2*n,int=-4 n=2*n,int=0 1\n";
    assert_eq!(printed_by(&folder, body), expected);
    assert_eq!(folder.run(&format!("{EXPORT} --set n=128 --options -")).ending(0).out, "-DWG=8 -DT=\"unsigned int\"\n");
}

#[test]
fn scalars_keep_their_types_and_one_that_reads_the_frame_is_left_to_the_host() {
    let model = r#"
        name = "app"
        [kernels.k]
        source = "k.cl"
        global = [1]
        iterations = 2
        parameters = { LEAST = "[-2**63]", MOST = "[2**64 - 1]" }
        args = [
          { name = "out", type = "i32", shape = [1], access = "write" },
          { name = "least", type = "i64", value = "LEAST" },
          { name = "most", type = "u64", value = "MOST" },
          { name = "tiny", type = "f32", value = 1e-30 },
          { name = "third", type = "f64", value = "1 / 3" },
          { name = "seed", type = "u8", value = "frame % 2 + iteration + 200" },
        ]"#;
    let kernel = "__kernel void k(__global int *out, long least, ulong most, float tiny, double third, uchar seed) {
        out[0] = seed;
    }";
    let folder = Folder::with(&[("model.toml", model), ("k.cl", kernel)]);
    folder.json(&format!("{EXPORT} --header tuned.h"));
    let body = r#"
        const cutset_argument *all = app_details_of(app_configs)->steps[0].arguments;
        printf("%lld %llu ", *(const long long *)all[1].values, *(const unsigned long long *)all[2].values);
        printf("%lld %llu ", (long long)K_CPU_LEAST, K_CPU_MOST);
        printf("%d %d ", *(const float *)all[3].values == 1e-30f, *(const double *)all[4].values == 1.0 / 3);
        printf("%d %d ", all[4].kind == CUTSET_SCALAR, all[5].kind == CUTSET_HOST_SCALAR);
        printf("%s %d", all[5].type, *(const unsigned char *)cutset_value_in(&all[5], 1));"#;
    let extremes = format!("{} {}", i64::MIN, u64::MAX);
    assert_eq!(printed_by(&folder, body), format!("{extremes} {extremes} 1 1 1 1 uchar 201"));
}

#[test]
fn names_with_one_spelling_in_c_stay_apart_and_a_warning_tells_which_is_which() {
    let folder = Folder::line("parameters = { WG = [8], wg = [2], SHARE = [2.0, 2.5] }\nconstraints = ['SHARE == 2']");
    folder.run(&format!("{EXPORT} --header tuned.h")).ending(0).saying("LINE_CPU_WG_ is `wg` of `line` on `cpu`");
    let body = r#"printf("%d %d %g", LINE_CPU_WG, LINE_CPU_WG_, 1 / LINE_CPU_SHARE);"#;
    assert_eq!(printed_by(&folder, body), "8 2 0.5");
}

#[test]
fn the_header_has_the_placement_unless_there_is_none() {
    let tasks = "[tasks]
        second = { kernel = 'line', bind = { x = 'M' } }
        first = { kernel = 'line', bind = { y = 'M' } }";
    let folder = Folder::line(&format!("parameters.WG = [8]\n{tasks}"));
    folder.edit("model.toml", "[constants]", "name = 'app'\n[constants]");
    let export = "export model.toml --platform configs/cpu-split.toml --header tuned.h --rehearsals 0";
    let body = r#"
        const cutset_place *place;
        for (size_t at = 0; (place = app_place_at(NULL, at)); at++)
            printf("%zu %s %s %d;", place->stage, place->task, place->device,
                   place->config == app_find(place->task, place->device, NULL));"#;

    folder.json(&format!("{export} --pin first=cpu1 --pin second=cpu0"));
    assert_eq!(printed_by(&folder, body), "0 first cpu1 1;1 second cpu0 1;");
    folder.json(&format!("{export} --task first"));
    assert_eq!(printed_by(&folder, body), "");
    folder.run(&format!("{export} --max-period 1ns")).ending(0).saying("the header has no placement");
    assert_eq!(printed_by(&folder, body), "");
}

#[test]
fn a_program_may_include_a_released_header_beside_a_new_one() {
    let folder = Folder::line("parameters.WG = [8]");
    folder.edit("model.toml", "[constants]", "name = 'cutset'\n[constants]");
    folder.json(&format!("{EXPORT} --header new.h"));
    folder.write("old.h", include_str!("../released/4d7b7bb/made/tuned.h"));
    let body = r#"printf("%s %s", released_find("bump", NULL, NULL)->device,
                         cutset_details_of(cutset_find("line", NULL, NULL))->buffers[1].name);"#;
    for [first, second] in [["old.h", "new.h"], ["new.h", "old.h"]] {
        folder.write("tuned.h", format!("#include \"{first}\"\n#include \"{second}\"\n"));
        assert_eq!(printed_by(&folder, body), "b y");
    }
}

#[test]
fn the_header_describes_images_samplers_and_native_functions() {
    let folder = Folder::bundled("video");
    folder.edit("model.toml", "[constants]", "name = 'video'\n[constants]");
    folder.json(&format!("{EXPORT} --header tuned.h --set width=32 --set height=16 --budget 1 --rehearsals 0"));
    let body = r#"
        const cutset_extras *decode = video_extras_of(video_find("decode", NULL, NULL));
        const cutset_extras *to_rgb = video_extras_of(video_find("to_rgb", NULL, NULL));
        const cutset_sampler *sampler = to_rgb->steps[0].samplers;
        printf("%s %s %zu %zu|", decode->language, to_rgb->language, to_rgb->copy_in_count, to_rgb->copy_out_count);
        for (size_t at = 0; at < to_rgb->copy_in_count; at++) {
            const cutset_image *image = &to_rgb->images[to_rgb->copies_in[at].to];
            printf("%u %#x %#x %zux%zu|", image->dimensions, image->order, image->channel, image->width, image->height);
        }
        printf("%zu %u %#x %#x", sampler->argument, sampler->normalized, sampler->addressing, sampler->filter);"#;
    // These are CL_R, CL_UNORM_INT8, CL_ADDRESS_CLAMP_TO_EDGE and CL_FILTER_LINEAR.
    let expected = "c opencl 3 0|2 0x10b0 0x10d2 32x16|2 0x10b0 0x10d2 16x8|2 0x10b0 0x10d2 16x8|4 0 0x1131 0x1141";
    assert_eq!(printed_by(&folder, body), expected);
}

#[test]
fn the_header_describes_loops_and_sizes_that_vary() {
    let model = r#"
        name = "app"
        [kernels.wave]
        source = "k.cl"
        iterations = 3
        global = ["iteration + 1"]
        offset = ["2 * iteration"]
        args = [{ name = "x", type = "i32", shape = [8], access = "read_write", generate = 0 }]
        [kernels.some]
        source = "k.cl"
        entry = "wave"
        global = ["x[2]"]
        args = [{ name = "x", type = "i32", shape = [8], access = "read_write" }]
        [tasks]
        wave = { kernel = "wave", bind = { x = { from = "A", to = "B" } } }
        some = { kernel = "some", bind = { x = { from = "B", to = "C" } } }
        [loops.again]
        tasks = ["wave"]
        carry = { A = "B" }
        until = "B[0] == 2"
        max_iterations = 9"#;
    let kernel = "__kernel void wave(__global int *x) { x[get_global_id(0)] += 1; }";
    let folder = Folder::with(&[("model.toml", model), ("k.cl", kernel)]);
    folder.json(&format!("{EXPORT} --header tuned.h --rehearsals 0"));
    let body = r#"
        const cutset_step_extras *wave = app_extras_of(app_find("wave", NULL, NULL))->steps;
        const cutset_extras *some = app_extras_of(app_find("some", NULL, NULL));
        const cutset_loop *loop = app_loop_of("wave", NULL);
        for (size_t at = 0; at < wave->size_count; at++) printf("%zu+%zu ", wave->sizes[at].offset[0], wave->sizes[at].global[0]);
        printf("|%zu %s %s %zu|", some->steps->size_count, some->readings->name, some->readings->type, some->readings->offset);
        printf("%s %s %s %s %llu|", loop->name, loop->carries->read, loop->carries->written, loop->until, loop->max_iterations);
        printf("%d", app_loop_of("some", NULL) == NULL);"#;
    assert_eq!(printed_by(&folder, body), "0+1 2+2 4+3 |0 x[2] int 8|again A B B[0] == 2 9|1");
}
