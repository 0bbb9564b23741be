//! Every limit holds over the whole model.

use std::sync::Arc;

use cutset_model::diagnostic::SourceFile;
use cutset_model::model::Model;

use crate::support::*;

fn repeated(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

#[track_caller]
fn assert_refused(name: &str, text: &str, limit: &str) {
    let Err(mistakes) = load_with(name, text, &[]) else { panic!("it loads") };
    let messages: Vec<_> = mistakes.0.iter().map(|mistake| &mistake.message).collect();
    assert!(matches!(messages[..], [only] if only.contains(limit)), "{messages:?}");
}

#[test]
fn tasks_count_however_they_come_about() {
    let timed = |name: &str| format!("[tasks.{name}]\ntime = {{ cpu = '1 ms' }}\n");
    for text in [
        repeated(10_001, |number| timed(&format!("t{number}"))),
        repeated(10_001, |number| format!("[kernels.k{number}]\nspace_only = true\n")),
        timed("many") + "repeat = { a = 'range(100)', b = 'range(100)' }\n" + &timed("one_more"),
        timed("one") + &timed("many") + "repeat = { a = 'range(10000)' }",
    ] {
        assert_refused("model.toml", &text, "the limit is 10000 tasks");
    }
}

#[test]
fn the_parts_of_a_kernel_are_bounded() {
    let values = repeated(5, |number| format!("P{number} = 'range({})', ", if number < 4 { 1 << 20 } else { 1 }));
    assert_refused("model.toml", &KERNEL.replace("WG = [8, 16]", &format!("{values} WG = [8]")), "4194304 values");
    assert_refused("model.toml", &format!("{KERNEL}iterations = 1_000_001"), "1000000 launches");
    let shape = format!("shape = [{}]", "1, ".repeat(65));
    assert_refused("model.toml", &KERNEL.replacen("shape = [\"n\"]", &shape, 1), "64 dimensions");
    let scalars = repeated(1000, |number| format!("{{ name = 's{number}', type = 'u8', value = 1 }},"));
    assert_refused("model.toml", &KERNEL.replace("args = [", &format!("args = [{scalars}")), "1000 arguments");
}

#[test]
fn what_tasks_have_in_common_is_held_once() {
    let text =
        KERNEL.replace("n = 64", "n = 64\ntable = 'list(range(1, 9000))'\nown = [0]").replace("[8, 16]", "'own'")
            + "derived = { HALF = 'table[d]' }
           [tasks.t]\nkernel = 'copy'\nrepeat = { d = 'range(1000)' }\nconstants = { own = 'table + [9000]' }";
    let model = load(&text.replace("n = 64", "n = 64\nd = 0"));
    let last = model.tasks[999].kernel.as_ref().unwrap();
    assert!(Arc::ptr_eq(&first_kernel(&model).parameters, &last.parameters));
    assert_eq!(last.parameters[0].values.len(), 9000);
    assert_eq!(last.derived[0].term.as_constant(), Some(1000.into()));
}

#[test]
fn what_each_task_holds_for_itself_adds_up() {
    let task = "[tasks.t]\ntime = { cpu = '1 ms' }\nrepeat = { d = 'range(10000)' }\n";
    let own_lists = format!("[constants]\nown = 0\n{task}constants = {{ own = '[d] * 100000' }}");
    let many_groups = format!("{task}[mapping]\ntogether = [{}]", "['t'],".repeat(1000));
    for text in [own_lists, many_groups] {
        assert_refused("model.toml", &text, "8000000 values");
    }
}

#[test]
fn a_file_that_is_deep_or_dense_is_refused() {
    assert_refused("model.toml", &format!("a = [{}]", "1,".repeat(2_000_000)), "4000000 words and marks");
    assert_refused("t1.json", &format!("[{}1]", "1,".repeat(2_000_000)), "4000000 words and marks");
    assert_refused("t1.json", &format!("{}{}", "[".repeat(100), "]".repeat(100)), "32 levels");
    assert!(load_with("model.toml", &format!("a = {}", "[".repeat(100_000)), &[]).is_err());
}

#[test]
fn includes_nest_no_deeper_than_in_a_compiler() {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..201 {
        std::fs::write(folder.path().join(format!("{number}.h")), format!("#include \"{}.h\"", number + 1)).unwrap();
    }
    let file = SourceFile::new(&folder.path().join("model.toml"), &KERNEL.replace("k.cl", "0.h"));
    let mistakes = summarise(&Model::from_file(&file, &[]).unwrap_err());
    assert_eq!(mistakes, ["\"0.h\": its includes are nested past the limit of 200 levels"]);
}
