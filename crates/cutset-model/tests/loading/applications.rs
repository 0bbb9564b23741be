//! Mistakes in images, structs, native sources, loops and numbers from buffers. Each error points at its key.

use cutset_model::expr::Value;

use crate::support::{KERNEL, assert_warnings, check, load, load_with, with_tasks};

fn with_argument(argument: &str) -> String {
    KERNEL.replace("args = [", &format!("args = [{{ name = 'own', {argument} }},"))
}

#[test]
fn a_wrong_image_or_sampler_is_explained() {
    let image = |keys: &str| with_argument(&format!("{keys}, access = 'read'"));
    check(
        &image("image = 'rbga', type = 'f32', shape = [4]"),
        &["'rbga': unknown channel order `rbga`; did you mean `rgba`"],
    );
    check(
        &image("image = 'rgba', type = 'f32x4', shape = [4]"),
        &["'f32x4': an image's `type` is that of one channel"],
    );
    check(&image("image = 'rgb', type = 'unorm8', shape = [4]"), &["'rgb': `rgb` goes with the packed types"]);
    check(&image("image = 'r', type = 'f64', shape = [4]"), &["'f64': unknown channel type"]);
    check(
        &image("image = 'r', type = 'u8', shape = [1, 2, 3, 4]"),
        &["[1, 2, 3, 4]: an image has one to three dimensions"],
    );
    check(&image("image = 'r', type = 'u8', shape = ['WG']"), &["'WG': this size depends on a parameter"]);
    check(&image("type = 'unorm8', shape = [4]"), &["'unorm8': `unorm8` is a type of an image's channels"]);
    check(&image("image = 'r', type = 'unorm8', shape = [4], range = [0, 300]"), &["[0, 300]: 299 does not fit in u8"]);
    check(&with_argument("sampler = { addressing = 'repeat' }"), &["'repeat': OpenCL repeats an image only with"]);
    check(&with_argument("sampler = {}, type = 'f32'"), &["type: `type` does not go with `sampler`"]);
    check(&with_argument("null = true, shape = [4]"), &["shape: `shape` does not go with `null`"]);
}

#[test]
fn a_wrong_struct_is_explained() {
    let with_type = |fields: &str, argument: &str| format!("{}[types.S]\nfields = [{fields}]", with_argument(argument));
    let one = "{ name = 'a', type = 'i32' }";
    check(&with_type("{ name = 'a', type = 'S' }", "type = 'S', value = 1"), &["'S': `S` would contain itself"]);
    check(&with_type(&format!("{one}, {one}"), "type = 'S', value = 1"), &["'a': there is already a field `a`"]);
    check(&with_type(one, "type = 'S', value = { a = 1, b = 2 }"), &["b: unknown key `b`"]);
    check(&with_type(one, "type = 'S', value = { a = 0.5 }"), &["0.5: 0.5 does not fit in i32"]);
    check(
        &with_type(one, "type = 'S', shape = [2], access = 'read', generate = { b = 1 }"),
        &["{ b = 1 }: `S` has no field `b`"],
    );
    check(
        &with_type("{ name = 'a', type = 'f64', count = 999999 }", "type = 'S', value = 1"),
        &["{ name = 'a', type = 'f64', count = 999999 }: this struct is past"],
    );
}

#[test]
fn keys_of_one_language_are_refused_in_another() {
    let with = |keys: &str| format!("{KERNEL}{keys}");
    check(
        &with("language = 'c'"),
        &["global: `global` is for an OpenCL kernel", "local: `local` is for an OpenCL kernel"],
    );
    check(&with("language = 'hip'"), &["'hip': unknown language"]);
    check(&with("libraries = ['m']"), &["libraries: `libraries` is for a native function"]);
    check(
        &with("sources.gpu = { file = 'k.cl', language = 'c' }"),
        &["{ file = 'k.cl', language = 'c' }: a native function runs on a CPU"],
    );
    check(&with("sources.cpu = { language = 'c' }"), &["{ language = 'c' }: missing key `file`"]);
    check(&with("offset = [1, 2]"), &["[1, 2]: `offset` has 2 dimensions, and `global` has 1"]);
}

#[test]
fn a_number_from_a_buffer_must_be_in_one() {
    let reading = |value: &str| with_argument(&format!("type = 'f32', value = '{value}'"));
    load(&reading("x[63]"));
    check(&reading("x[64]"), &["copy: `x[64]` is past the end of `x`"]);
    check(&reading("x[WG]"), &["WG: `x` is no list; as a buffer, it takes a constant index"]);
    check(&reading("sizes[0]"), &["sizes: unknown name `sizes`"]);
    check(&with_argument("type = 'i32', value = 3, max = 4"), &["4: `max` is for a value that is read from a buffer"]);
    check(&KERNEL.replace("local = [\"WG\"]", "local = ['x[0]']"), &["x: unknown name `x`"]);
}

#[test]
fn a_wrong_loop_is_explained() {
    let chain = with_tasks(&[("first", "a", "b"), ("second", "b", "c"), ("third", "c", "d")]);
    let with = |keys: &str| format!("{chain}[loops.own]\n{keys}");
    let counted = |keys: &str| with(&format!("max_iterations = 3\n{keys}"));
    check(&with("tasks = ['first']"), &["[loops.own]: missing key `max_iterations`"]);
    check(&with("tasks = 'first'\nmax_iterations = 0"), &["0: expected a whole number of at least 1"]);
    check(&counted("tasks = []"), &["[]: expected at least one task"]);
    check(&counted("tasks = ['frist']"), &["'frist': unknown task `frist`; did you mean `first`"]);
    check(&counted("tasks = ['first', 'first']"), &["'first': `first` is in a loop already"]);
    let apart = load_with("model.toml", &counted("tasks = ['first', 'third']"), &[]).unwrap_err().to_string();
    assert!(apart.contains("data leaves a loop and comes back to it"), "{apart}");
    check(&counted("tasks = 'second'\ncarry = { c = 'b' }"), &["c: `c` is no input of this loop"]);
    check(&counted("tasks = 'second'\ncarry = { b = 'd' }"), &["'d': no task of this loop writes `d`"]);
    check(&counted("tasks = 'second'\nuntil = 'more[0] == 0'"), &["'more[0] == 0': unknown name `more`"]);
    check(&counted("tasks = 'second'\nuntil = 'd[0] == 0'"), &["'d[0] == 0': no task of this loop uses `d`"]);
}

#[test]
fn a_word_that_names_nothing_is_a_string_constant() {
    let text = KERNEL.replace("n = 64", "n = 64\nreal = 'double'\nflag = 'True'\nwidth = 4\nslip = 'widht'")
        + "derived = { T = 'real', F = 'flag' }";
    let with = |overrides| load_with("model.toml", &text, overrides);
    assert_warnings(&with(&[]).unwrap(), &["`widht` names nothing, so it is a string; did you mean `width`"]);
    let defined = |overrides| {
        let model = with(overrides).unwrap();
        (model.constants.term("real").unwrap().as_constant(), model.constants.term("flag").unwrap().as_constant())
    };
    assert_eq!(defined(&[]), (Some(Value::string("double")), Some(Value::Bool(true))));
    assert_eq!(defined(&["real=half"]).0, Some(Value::string("half")));
    assert!(with(&["n=half"]).unwrap_err().to_string().contains("unknown name `half`"));
}

#[test]
fn a_loop_without_a_carry_or_an_index_and_a_comparison_that_mixes_rows_are_pointed_out() {
    let looping = |until: &str| {
        with_tasks(&[("a", "P", "Q")]) + &format!("[loops.l]\ntasks = ['a']\nmax_iterations = 9\nuntil = '{until}'")
    };
    check(&looping("Q == 0"), &["'Q == 0': `Q` is a buffer; its first number is `Q[0]`"]);
    assert_warnings(&load(&looping("Q[0] == 0")), &["l: this loop has no `carry`"]);
    let rows = with_argument("type = 'i32', shape = [8, 2], access = 'write', compare = 'sorted'");
    assert!(load(&rows).warnings.to_string().contains("as one list"));
}
