//! Images and samplers: their formats, their edges to buffers, and their comparison.

use crate::support::{Folder, ONCE, outcomes};

const KERNELS: &str = "
    __constant sampler_t PLAIN = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    #define AT (int2)(get_global_id(0), get_global_id(1))
    #ifndef STEPS
    #define STEPS 0
    #endif
    __kernel void count(__global uchar4 *y, int frame) { y[AT.y * 8 + AT.x] = (uchar4)(AT.x, AT.y, frame, 9); }
    __kernel void brighten(read_only image2d_t x, write_only image2d_t y) {
        if (STEPS < 3 || AT.x > 0) write_imagef(y, AT, read_imagef(x, PLAIN, AT) + (10 + STEPS % 3) / 255.0f);
    }
    __kernel void add_up(__global const uchar4 *x, __global int *y) {
        int at = AT.y * 8 + AT.x;
        y[at] = x[at].x + x[at].y + x[at].z + x[at].w;
    }";
const BRIGHTEN: &str = "
[kernels.brighten]
source = 'k.cl'
global = [8, 4]
args = [
  { name = 'x', image = 'rgba', type = 'unorm8', shape = [4, 8], access = 'read' },
  { name = 'y', image = 'rgba', type = 'unorm8', shape = [4, 8], access = 'write' },
]
";
const AROUND: &str = "
[kernels.count]
source = 'k.cl'
global = [8, 4]
args = [{ name = 'y', type = 'u8', shape = [128], access = 'write' }, { name = 'frame', type = 'i32', value = 'frame' }]
[kernels.add_up]
source = 'k.cl'
global = [8, 4]
args = [{ name = 'x', type = 'u8x4', shape = [32], access = 'read' }, { name = 'y', type = 'i32', shape = [32], access = 'write' }]
[tasks]
count = { kernel = 'count', bind = { y = 'counted' } }
brighten = { kernel = 'brighten', bind = { x = 'counted', y = 'bright' } }
add_up = { kernel = 'add_up', bind = { x = 'bright', y = 'sums' } }";

fn brighten(more: &str) -> Folder {
    Folder::with(&[("k.cl", KERNELS), ("model.toml", &format!("{BRIGHTEN}{more}"))])
}

#[test]
fn an_edge_joins_an_image_and_a_buffer_of_the_same_bytes_within_a_device_and_across_two() {
    let folder = brighten(AROUND);
    let sum = |frame: i32, at: i32| at % 8 + at / 8 + frame + 9 + 4 * 10;
    let expected: Vec<_> = (0..5).flat_map(|frame| (0..32).map(move |at| sum(frame, at))).collect();
    folder.write("halves.toml", "[devices]\na = { type = 'cpu', share = 0.5 }\nb = { type = 'cpu', share = 0.5 }");
    for placement in ["count=a,brighten=a,add_up=a", "count=a,brighten=b,add_up=b", "count=a,brighten=a,add_up=b"] {
        let flags = format!("--platform halves.toml --frames 5 --placement {placement}");
        assert_eq!(folder.output::<i32>("sums", &flags), expected);
    }
    folder.edit("model.toml", "shape = [128]", "shape = [127]");
    folder.run("check model.toml").ending(2).saying("`counted` is u8x4[4, 8] in task `brighten`, but u8[127]");
}

#[test]
fn a_normalised_channel_may_be_off_by_one_step_and_no_pixel_may_be_skipped() {
    let folder = brighten("parameters.STEPS = [0, 1, 2, 3]\nbaseline.STEPS = 0");
    assert_eq!(outcomes(&folder.tune("")[0], "STEPS"), ["ok", "ok", "wrong_output", "wrong_output"]);
}

#[test]
fn a_format_or_a_size_that_the_device_lacks_is_a_reason_in_pruning() {
    let folder = brighten("");
    folder.edit(
        "model.toml",
        "image = 'rgba', type = 'unorm8', shape = [4, 8], access = 'read'",
        "image = 'rgb', type = 'unorm565', shape = [4, 8], access = 'read'",
    );
    folder
        .run("prune model.toml --platform cpu.toml")
        .ending(1)
        .saying("the device has 2D rgb unorm565 images, for `x`");
    folder.edit(
        "model.toml",
        "image = 'rgb', type = 'unorm565', shape = [4, 8]",
        "image = 'rgba', type = 'f32', shape = [1, 9000000]",
    );
    folder
        .run("tune model.toml --platform cpu.toml")
        .ending(1)
        .saying("width of image `x` (9000000 pixels) is at most");
}

#[test]
fn a_kernel_that_takes_another_kind_of_argument_is_never_launched() {
    for (given, words) in [
        (
            "type = 'u8x4', shape = [4, 8], access = 'write'",
            "is `write_only image2d_t y`, and the model gives `y`, a buffer",
        ),
        ("image = 'rgba', type = 'unorm8', shape = [32], access = 'write'", "gives `y`, a 1D rgba unorm8 image"),
        ("image = 'rgba', type = 'unorm8', shape = [4, 8], access = 'read'", "image that is only read"),
        ("sampler = {}", "gives `y`, a sampler"),
    ] {
        let folder = brighten("");
        folder.edit("model.toml", "image = 'rgba', type = 'unorm8', shape = [4, 8], access = 'write'", given);
        folder.run("tune model.toml --platform cpu.toml").ending(2).saying(words);
    }
}

#[test]
fn lines_and_volumes_are_read_through_samplers_and_written_over_their_fill() {
    let kernel = "__kernel void k(read_only image1d_t line, sampler_t wrap, write_only image3d_t volume) {
        int x = get_global_id(0);
        write_imagef(volume, (int4)(x, 1, 1, 0), read_imagef(line, wrap, (x + 1.5f) / 4));
    }";
    let model = "[kernels.k]
        source = 'k.cl'
        global = [4]
        args = [
          { name = 'line', image = 'r', type = 'f32', shape = [4], access = 'read', generate = '10 * i' },
          { name = 'wrap', sampler = { normalized = true, addressing = 'repeat' } },
          { name = 'volume', image = 'r', type = 'f32', shape = [2, 2, 4], access = 'write', fill = -1 },
        ]";
    let source = format!("#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n{kernel}");
    let folder = Folder::with(&[("k.cl", &source), ("model.toml", model)]);
    assert_eq!(folder.output::<f32>("k.volume", ONCE), [&[-1.0; 12][..], &[10.0, 20.0, 30.0, 0.0]].concat());
}

#[test]
fn images_are_swapped_between_iterations_and_kept_as_states() {
    let more = "iterations = 3
        swap = [['x', 'y']]
        [tasks.brighten]
        kernel = 'brighten'
        bind = { x = 'before', y = 'after' }
        [buffers]
        before = { previous = 'after' }";
    let found = brighten(more).output::<u8>("after", "--platform cpu.toml --frames 3");
    assert_eq!(found, [[30; 128], [60; 128], [90; 128]].concat());
}

#[test]
fn a_plan_with_images_is_still_of_version_1_and_runs() {
    let folder = brighten(AROUND);
    folder.json("export model.toml --platform cpu.toml --rehearsals 0 --plan plan.json");
    assert!(folder.read("plan.json").contains("\"version\": 1"));
    assert_eq!(folder.json("run model.toml --plan plan.json --frames 3")["verified"], true);
}

#[test]
fn a_draft_with_images_and_structs_tunes_as_it_is() {
    let source = "typedef struct { float gain; uchar mode; float4 bias[2]; } Setup;
        __kernel void k(read_only image2d_t in, write_only image2d_t out, sampler_t how, Setup setup) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(out, at, read_imagef(in, how, at) * setup.gain + setup.bias[setup.mode]);
        }";
    let folder = Folder::with(&[("model.cl", source)]);
    assert_eq!(folder.run("init model.cl").ending(0).err, "");
    assert_eq!(outcomes(&folder.tune("--budget 2")[0], "WG_X"), ["ok", "ok"]);
}

#[test]
fn a_png_is_read_and_written_in_an_images_own_order_and_depth() {
    let model = "[kernels.k]
        source = 'k.cl'
        global = [1]
        args = [
          { name = 'x', image = 'bgra', type = 'unorm8', shape = [1, 1], access = 'read', file = 'in.png' },
          { name = 'deep', image = 'rgba', type = 'unorm16', shape = [1, 1], access = 'read', file = 'in.png' },
          { name = 'y', image = 'argb', type = 'unorm8', shape = [1, 1], access = 'write' },
          { name = 'seen', type = 'i32x4', shape = [2], access = 'write' },
        ]";
    let kernel = "__kernel void k(image2d_t x, image2d_t deep, write_only image2d_t y, __global int4 *seen) {
        seen[0] = convert_int4_rte(255 * read_imagef(x, (int2)0));
        seen[1] = convert_int4_rte(255 * read_imagef(deep, (int2)0));
        write_imagef(y, (int2)0, read_imagef(x, (int2)0));
    }";
    let folder = Folder::with(&[("k.cl", kernel), ("model.toml", model)]);
    let pixel = [255, 128, 64, 9];
    let mut encoder = png::Encoder::new(std::fs::File::create(folder.path("in.png")).unwrap(), 1, 1);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&pixel).unwrap();

    assert_eq!(folder.output::<[i32; 4]>("k.seen", &format!("{ONCE} --output k.y=out.png")), [pixel.map(i32::from); 2]);
    let mut written = [0; 4];
    let file = std::io::BufReader::new(std::fs::File::open(folder.path("out.png")).unwrap());
    png::Decoder::new(file).read_info().unwrap().next_frame(&mut written).unwrap();
    assert_eq!(written, pixel);
}

#[test]
fn a_stated_tolerance_is_not_widened_by_the_step_of_an_image_before_it() {
    let more = "[kernels.scale]
        source = 'k.cl'
        global = [8, 4]
        tolerance.each = 1e-5
        args = [{ name = 'x', type = 'u8x4', shape = [32], access = 'read' }, { name = 'y', type = 'f32', shape = [32], access = 'write' }]
        [tasks]
        brighten = { kernel = 'brighten', bind = { y = 'bright' } }
        scale = { kernel = 'scale', bind = { x = 'bright' } }";
    let folder = brighten(more);
    let scale =
        "__kernel void scale(__global uchar4 *x, __global float *y) { y[AT.y * 8 + AT.x] = AT.x + AT.y ? 1 : 1000; }";
    folder.write("k.cl", format!("{KERNELS}\n{scale}"));
    folder.write_numbers("close.raw", &[&[1000f32][..], &[1.5; 31]].concat());
    folder.run(&format!("run model.toml {ONCE} --expected scale.y=close.raw")).ending(1).saying("frame 0 differs");
}
