//! Launches as real programs make them: with offsets, null pointers, aliases, and sizes that change.

use crate::support::{Folder, ONCE, outcomes};

fn folder(kernel: &str, model: &str) -> Folder {
    Folder::with(&[("k.cl", kernel), ("model.toml", model)])
}

#[test]
fn an_offset_moves_the_ids_and_a_null_pointer_is_null() {
    let kernel = "__kernel void k(__global int *y, __global const int *mask) { y[get_global_id(0)] = mask ? -1 : 7; }";
    let model = "[kernels.k]
        source = 'k.cl'
        global = [2]
        offset = [1]
        args = [{ name = 'y', type = 'i32', shape = [4], access = 'write', fill = 0 }, { name = 'mask', null = true }]";
    assert_eq!(folder(kernel, model).output::<i32>("k.y", ONCE), [0, 7, 7, 0]);
}

#[test]
fn two_arguments_that_are_bound_to_one_buffer_get_the_same_memory() {
    let kernel = "__kernel void k(__global const int *x, __global int *y) {
        y[get_global_id(0)] = 2 * x[get_global_id(0)] + (x == y);
    }";
    let model = "[kernels.k]
        source = 'k.cl'
        global = [3]
        args = [{ name = 'x', type = 'i32', shape = [3], access = 'read', generate = 'i' },
                { name = 'y', type = 'i32', shape = [3], access = 'write' }]
        [tasks.k]
        kernel = 'k'
        bind = { x = { from = 'a', to = 'b' }, y = { from = 'a', to = 'b' } }";
    let folder = folder(kernel, model);
    assert_eq!(folder.output::<i32>("b", ONCE), [1, 3, 5]);
    folder.edit("model.toml", "{ from = 'a', to = 'b' }", "'a'");
    folder.run("check model.toml").ending(2).saying("for one buffer, bind both to { from = \"a\", to = \"a_after\" }");
}

#[test]
fn a_wavefront_has_other_sizes_in_each_iteration_and_they_all_prune() {
    let kernel = "__kernel void k(__global int *y) { y[get_global_id(0)] += 1; }";
    let model = "[kernels.k]
        source = 'k.cl'
        iterations = 4
        global = ['[8, 4, 0, 2][iteration]']
        offset = ['iteration']
        local = ['WG']
        parameters.WG = [1, 2, 4]
        args = [{ name = 'y', type = 'i32', shape = [8], access = 'write', fill = 0 }]";
    let folder = folder(kernel, model);
    assert_eq!(outcomes(&folder.tune("")[0], "WG"), ["ok", "ok"]);
    folder.run("prune model.toml --platform cpu.toml --why WG=4").saying("2 is not a multiple of 4");
    assert_eq!(folder.output::<i32>("k.y", ONCE), [1, 2, 2, 3, 3, 1, 1, 1]);
}

#[test]
fn each_step_is_built_with_its_own_macros() {
    let kernel = "__kernel void k(__global int *y) { y[get_global_id(0)] = y[get_global_id(0)] * 10 + DIGIT; }";
    let model = "[kernels.k]
        source = 'k.cl'
        parameters.FIRST = [1]
        derived.DIGIT = 9
        args = [{ name = 'y', type = 'i32', shape = [2], access = 'write', fill = 0 }]
        steps = [
          { entry = 'k', derived = { DIGIT = 'FIRST' }, global = [2], args = ['y'] },
          { entry = 'k', global = [2], args = ['y'] },
          { entry = 'k', derived = { DIGIT = 'FIRST + 1' }, global = ['DIGIT // 2'], args = ['y'] },
        ]";
    assert_eq!(folder(kernel, model).output::<i32>("k.y", ONCE), [192, 19]);
}

#[test]
fn an_unroll_factor_of_0_leaves_the_loop_to_the_compiler() {
    let kernel = "__kernel void k(__global int *y) {
        #pragma unroll loop_unroll_factor_i
        for (int i = 0; i < 8; i++) y[i] = i;
    }";
    let model = "[kernels.k]
        source = 'k.cl'
        global = [1]
        parameters.loop_unroll_factor_i = [0, 2]
        args = [{ name = 'y', type = 'i32', shape = [8], access = 'write' }]";
    let folder = folder(kernel, model);
    assert_eq!(outcomes(&folder.tune("")[0], "loop_unroll_factor_i"), ["ok", "ok"]);
    folder.edit("model.toml", "[0, 2]", "[0]");
    assert!(!folder.run("export model.toml --platform cpu.toml --header -").ending(0).out.contains("#pragma unroll"));
}

#[test]
fn a_reference_kernel_inherits_the_arguments_that_it_can_have() {
    let kernel = "#ifdef WG
        __kernel void k(__global int *y, int n, __local int *tile) { y[get_global_id(0)] = n + (WG == 4); }
        #endif
        __kernel void plain(__global int *y, int n) { y[get_global_id(0)] = n; }";
    let model = "[kernels.k]
        source = 'k.cl'
        global = [8]
        parameters.WG = [2, 4]
        reference = 'plain'
        args = [{ name = 'y', type = 'i32', shape = [8], access = 'write' }, { name = 'n', type = 'i32', value = 3 },
                { name = 'tile', type = 'i32', local = 'WG' }]
        [kernels.plain]
        source = 'k.cl'
        global = [8]";
    assert_eq!(outcomes(&folder(kernel, model).tune("")[0], "WG"), ["ok", "wrong_output"]);
}

const COUNTED: &str = "__kernel void count(__global const int *x, __global int *found) { *found = x[0]; }
    __kernel void mark(__global int *y, int count) { if (get_global_id(0) < count) y[get_global_id(0)] = count; }";
const FROM_DATA: &str = "
[kernels.count]
source = 'k.cl'
global = [1]
args = [{ name = 'x', type = 'i32', shape = [1], access = 'read', generate = '(3 + frame) % 5' },
        { name = 'found', type = 'i32', shape = [1], access = 'write' }]
[kernels.mark]
source = 'k.cl'
global = ['count[0]']
local = [2]
round_global = true
args = [{ name = 'y', type = 'i32', shape = [4], access = 'write', fill = -1 }, { name = 'count', type = 'i32', value = 'count[0]' }]
[tasks]
count = { kernel = 'count', bind = { x = 'wanted', found = 'how_many' } }
mark = { kernel = 'mark', bind = { count = 'how_many', y = 'marks' } }";

#[test]
fn a_size_and_a_scalar_follow_a_buffer_from_another_device_down_to_nothing() {
    let flags = "--platform configs/cpu-split.toml --frames 3 --placement count=cpu0,mark=cpu1";
    assert_eq!(folder(COUNTED, FROM_DATA).output::<i32>("marks", flags), [3, 3, 3, -1, 4, 4, 4, 4, -1, -1, -1, -1]);
}

#[test]
fn a_number_past_its_bound_is_an_error_before_the_launch() {
    let folder = folder(COUNTED, &FROM_DATA.replace("(3 + frame) % 5", "3 + frame"));
    let run = || folder.run("run model.toml --platform cpu.toml --frames 3 --rehearsals 0").ending(1);
    run().saying("task `mark` failed in frame 2: `count[0]` is 5, which is past the bound of 4 from the shape of `y`");
    folder.edit("model.toml", "value = 'count[0]'", "value = 'count[0]', max = 3");
    run().saying("in frame 1: `count[0]` is 4, which is past the bound of 3 from the `max` of `count`");
    folder.edit("model.toml", "3 + frame", "1 - 4 * frame");
    run().saying("a global size is -2");
}

#[test]
fn a_later_step_takes_its_size_from_what_an_earlier_one_wrote() {
    let model = "[kernels.both]
        source = 'k.cl'
        args = [{ name = 'x', type = 'i32', shape = [1], access = 'read', generate = '1 + frame % 2' },
                { name = 'found', type = 'i32', shape = [1], access = 'scratch' },
                { name = 'y', type = 'i32', shape = [3], access = 'write', fill = 0 },
                { name = 'count', type = 'i32', value = 'found[0]' }]
        steps = [{ entry = 'count', global = [1], args = ['x', 'found'] }, { entry = 'mark', global = ['found[0]'], args = ['y', 'count'] }]";
    assert_eq!(folder(COUNTED, model).output::<i32>("both.y", "--platform cpu.toml --frames 2"), [1, 0, 0, 2, 2, 0]);
}
