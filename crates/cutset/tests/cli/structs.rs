//! Structs as elements and as values, and outputs that are right in more than one way.

use crate::support::{Folder, ONCE, outcomes};

const KERNEL: &str = "
    typedef struct { short low, high; } Range;
    typedef struct { uchar tag; float4 at; Range ranges[2]; } Item;
    __kernel void k(__global const Item *x, __global Item *y, Range more) {
        Item own = x[get_global_id(0)];
        own.ranges[1].high += more.high + (WRONG == 1);
        y[get_global_id(0)] = own;
        if (WRONG == 2) ((__global uchar *)&y[get_global_id(0)])[5] = 77;
    }";
const MODEL: &str = "
[types]
Range.fields = [{ name = 'low', type = 'i16' }, { name = 'high', type = 'i16' }]
Item.fields = [{ name = 'tag', type = 'u8' }, { name = 'at', type = 'f32x4' }, { name = 'ranges', type = 'Range', count = 2 }]
[kernels.k]
source = 'k.cl'
global = [4]
parameters.WRONG = [0, 1, 2]
baseline.WRONG = 0
args = [
  { name = 'x', type = 'Item', shape = [4], access = 'read', generate = { tag = 'i', at = 'lane', ranges = { high = '10 * i' } } },
  { name = 'y', type = 'Item', shape = [4], access = 'write' },
  { name = 'more', type = 'Range', value = { low = 0, high = 5 } },
]";

#[test]
fn a_wrong_field_is_named_and_the_padding_is_never_compared() {
    let results = Folder::with(&[("k.cl", KERNEL), ("model.toml", MODEL)]).tune("--logs");
    assert_eq!(outcomes(&results[0], "WRONG"), ["ok", "wrong_output", "ok"]);
    assert!(results.to_string().contains("field `ranges.high`"), "{results:#}");
}

#[test]
fn a_layout_that_differs_from_the_compilers_is_refused_by_its_field() {
    for (from, to, words) in [
        ("'low', type = 'i16'", "'low', type = 'f16'", "`ranges[0].low` of `Item` is an integer in the source"),
        ("count = 2", "count = 1", "`ranges` of `Item` takes 8 bytes in the source, and 4 in the model"),
        ("type = 'f32x4'", "type = 'f32', count = 4", "`at` of `Item` starts at byte 16 in the source, and at 4"),
    ] {
        let folder = Folder::with(&[("k.cl", KERNEL), ("model.toml", &MODEL.replace(from, to))]);
        folder.run("tune model.toml --platform cpu.toml").ending(2).saying(words);
    }
}

#[test]
fn structs_are_written_as_a_structured_npy_file_and_read_back() {
    let folder = Folder::with(&[("k.cl", KERNEL), ("model.toml", &MODEL.replace("[0, 1, 2]", "[0]"))]);
    folder.json(&format!("run model.toml {ONCE} --rehearsals 0 --output k.y=y.npy"));
    assert!(String::from_utf8_lossy(&std::fs::read(folder.path("y.npy")).unwrap()).contains("'ranges'"));
    let twice = folder.output::<i16>("k.y", &format!("{ONCE} --input k.x=y.npy"));
    let last_highs: Vec<_> = twice.chunks(24).map(|item| item[19]).collect();
    assert_eq!(last_highs, [10, 20, 30, 40]);
}

#[test]
fn a_sorted_output_may_have_any_order_but_no_other_values() {
    let kernel = "__kernel void k(__global const int *x, __global int *y) {
        int i = get_global_id(0);
        y[WAY ? 63 - i : i] = x[WAY == 2 && i == 7 ? 8 : i];
    }";
    let model = "[kernels.k]
        source = 'k.cl'
        global = [64]
        parameters.WAY = [0, 1, 2]
        baseline.WAY = 0
        args = [{ name = 'x', type = 'i32', shape = [64], access = 'read', generate = 'i' },
                { name = 'y', type = 'i32', shape = [64], access = 'write', compare = 'sorted' }]";
    let results = Folder::with(&[("k.cl", kernel), ("model.toml", model)]).tune("");
    assert_eq!(outcomes(&results[0], "WAY"), ["ok", "ok", "wrong_output"]);
}

#[test]
fn partial_sums_whose_number_is_tuned_are_compared_by_their_total() {
    let kernel = "__kernel void k(__global const int *x, __global int *parts) {
        int sum = 0;
        for (int i = get_global_id(0); i < 64 - (PARTS == 8); i += PARTS) sum += x[i];
        parts[get_global_id(0)] = sum;
    }";
    let model = "[kernels.k]
        source = 'k.cl'
        global = ['PARTS']
        parameters.PARTS = [1, 4, 8, 16]
        baseline.PARTS = 4
        args = [{ name = 'x', type = 'i32', shape = [64], access = 'read', generate = 'i' },
                { name = 'parts', type = 'i32', shape = ['PARTS'], access = 'write', compare = 'sum' }]";
    let folder = Folder::with(&[("k.cl", kernel), ("model.toml", model)]);
    assert_eq!(outcomes(&folder.tune("")[0], "PARTS"), ["ok", "ok", "wrong_output", "ok"]);
    assert_eq!(folder.output::<i32>("k.parts", ONCE).iter().sum::<i32>(), 63 * 32);
}
