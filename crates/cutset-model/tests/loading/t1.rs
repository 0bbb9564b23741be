//! T1 files mean what KTT and Kernel Tuner make them mean, or a warning names the field.

use cutset_model::data::{Data, Tolerance};
use cutset_model::device::Device;
use cutset_model::diagnostic::SourceFile;
use cutset_model::expr::Value;
use cutset_model::model::Model;
use serde_json::{Value as Json, json};

use crate::support::*;

const SOURCE: &str = "// k D";

/// A file in which each of `changes`, a JSON pointer with its value, has been made.
fn file(changes: &[(&str, Json)]) -> String {
    let vector = |name, access| {
        json!({ "Name": name, "Type": "float", "MemoryType": "Vector", "Size": 100, "AccessType": access,
                "FillType": "Constant", "FillValue": 3 })
    };
    let mut file = json!({
        "ConfigurationSpace": { "TuningParameters": [{ "Name": "D", "Type": "int", "Values": "[2, 4]" }] },
        "KernelSpecification": {
            "Language": "OpenCL", "KernelName": "k", "KernelFile": "k.cl",
            "GlobalSize": { "X": "100" }, "LocalSize": { "X": "D" },
            "Arguments": [vector("x", "ReadOnly"), vector("y", "WriteOnly")],
        },
    });
    for (pointer, value) in changes {
        let pointer = pointer
            .replace("PARAMETER", "/ConfigurationSpace/TuningParameters/0")
            .replace("INPUT", "KERNEL/Arguments/0")
            .replace("OUTPUT", "KERNEL/Arguments/1")
            .replace("KERNEL", "/KernelSpecification");
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        file.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    file.to_string()
}

#[track_caller]
fn runnable(changes: &[(&str, Json)]) -> Model {
    let model = load_beside(SOURCE, "t1.json", &file(changes), &[]).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    assert_eq!(model.unrunnable.as_ref().map(summarise), None);
    model
}

/// A model whose output has this type, and a reference with these further fields.
fn with_reference(element: &str, mut fields: Json) -> Model {
    fields["TargetName"] = json!("y");
    fields["FillValue"] = json!(1);
    runnable(&[("OUTPUT/Type", json!(element)), ("KERNEL/ReferenceArguments", json!([fields]))])
}

#[test]
fn a_t1_file_that_strays_from_the_schema_still_gives_its_space() {
    let text = r#"{"configurationSpace": {"tuningParameters": [{"name": "a", "Values": [1, 2]}, {"Name": "b", "values": "[2**i for i in range(3)]"}],
        "Conditions": [{"Parameters": ["wrong"], "Expression": "a < b"}]},
        "KernelSpecification": {"Language": "Vulkan", "LocalSize": {"X": "b"}, "GlobalSize": {"X": "7"}, "Stream": null}}"#;
    let model = load_with("t1.json", text, &[]).unwrap();
    let space = model.space(model.tasks[0].kernel.as_ref().unwrap(), &Device::imaginary("none"));
    assert_eq!((space.parameters[1].values.len(), space.rules.len()), (3, 1));
    assert!(
        load_with("t1.json", &text.replace("Conditions", "Condition"), &[])
            .unwrap_err()
            .to_string()
            .contains("did you mean `Conditions`?")
    );
    assert_eq!(summarise(&model.unrunnable.unwrap()), ["\"Vulkan\": cutset runs only OpenCL and CUDA kernels"]);
    assert_eq!(
        summarise(&load_with("t1.json", &text.replace("a < b", "a < bb"), &[]).unwrap_err()),
        ["bb: unknown name `bb`; did you mean `b`?"]
    );
}

#[test]
fn a_threshold_bounds_what_it_does_in_ktt() {
    let none = Tolerance::default();
    let stated = |method| json!({ "ValidationMethod": method, "ValidationThreshold": 0.5 });
    for (element, fields, tolerance, warnings) in [
        ("float", stated("SideBySideComparison"), Tolerance { abs: 0.5, ..none }, &[][..]),
        ("float", stated("SideBySideRelativeComparison"), Tolerance { each: 0.5, abs: 1e-4, ..none }, &[]),
        ("float2", stated("AbsoluteDifference"), Tolerance { abs: 0.5 / 200.0, ..none }, &["bounds the sum"]),
        ("double", json!({}), Tolerance { abs: 1e-4, ..none }, &[]),
        ("float", json!({ "ValidationThreshold": 0, "ValidationMethod": "" }), none, &[]),
        ("int32", stated("SideBySideComparison"), none, &["integers must be exact"]),
    ] {
        let model = with_reference(element, fields);
        assert_eq!(model.buffers[1].tolerance, Some(tolerance));
        assert!(model.buffers[1].expected.is_some());
        assert_warnings(&model, warnings);
    }
}

#[test]
fn a_reference_that_is_not_used_is_warned_of() {
    assert_warnings(&with_reference("float", json!({ "FillType": "Random" })), &["gives no known values"]);
    let stray = json!([{ "TargetName": "z", "FillType": "Constant", "FillValue": 1 }]);
    assert_warnings(&runnable(&[("KERNEL/ReferenceArguments", stray)]), &["`z`, is no vector argument"]);
}

#[test]
fn random_data_reaches_from_zero_to_the_fill_value() {
    for (element, bound, low, high, warnings) in [
        ("float", json!(40.0), 0, 40, &[][..]),
        ("float", json!(-2), -2, 0, &[]),
        ("uint8", json!(256), 0, 256, &[]),
        ("float", Json::Null, -3, 3, &["Kernel Tuner's is normal"]),
        ("int32", json!(0), 0, 100, &["no `FillValue` bounds"]),
    ] {
        let model = runnable(&[
            ("INPUT/Type", json!(element)),
            ("INPUT/FillType", json!("Random")),
            ("INPUT/FillValue", bound),
        ]);
        assert_eq!(model.buffers[0].data, Some(Data::Random(Value::Int(low), Value::Int(high))));
        assert_warnings(&model, warnings);
    }
}

#[test]
fn without_a_fill_type_a_vector_is_constant() {
    let model =
        runnable(&[("INPUT/FillType", Json::Null), ("OUTPUT/FillType", json!("")), ("OUTPUT/FillValue", json!("7"))]);
    assert_eq!(model.buffers[0].input(0, &Default::default()).unwrap(), 3f32.to_ne_bytes().repeat(100));
    assert_eq!(model.buffers[1].fill, Some(Value::Int(7)));
}

#[test]
fn a_float_parameter_is_a_floating_literal_also_after_conversion() {
    let changes = [("PARAMETER/Type", json!("float"))];
    assert_eq!(macros(&runnable(&changes), &[2.into()]), "D 2.0");

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), SOURCE).unwrap();
    let conversion =
        cutset_model::t1_to_toml(&SourceFile::new(&folder.path().join("t1.json"), &file(&changes))).unwrap();
    assert_eq!(macros(&load_beside(SOURCE, "t1.toml", &conversion.toml, &[]).unwrap(), &[2.into()]), "D 2.0");
}

#[test]
fn a_parameter_may_be_listed_twice_if_both_agree() {
    let twice = |values| {
        let both = json!([{ "Name": "D", "Type": "int", "Values": "[2, 4]" }, { "Name": "D", "Type": "int", "Values": values }]);
        load_beside(SOURCE, "t1.json", &file(&[("/ConfigurationSpace/TuningParameters", both)]), &[])
    };
    assert_warnings(&twice("[2,4]").unwrap(), &["`D` is listed twice"]);
    assert_eq!(summarise(&twice("[2]").unwrap_err()), ["\"D\": there are two parameters `D`, and they differ"]);
}

#[test]
fn sizes_are_worked_out_as_kernel_tuner_does() {
    let problem = ("KERNEL/ProblemSize", json!([10, 6]));
    for (divisors, global) in [(json!(["D", "2"]), [8, 6]), (json!([]), [12, 6]), (json!(["D / 3"]), [40, 6])] {
        let model = runnable(&[problem.clone(), ("KERNEL/GridDivX", divisors)]);
        assert_eq!(launch(&model, &[4.into()]).steps[0].global, global);
    }
    for (problem, size, bytes) in
        [(json!(10), "ProblemSize * max( D ) / 3", 52), (json!([10]), "ProblemSize[0] + D[0]", 48)]
    {
        assert_eq!(runnable(&[("KERNEL/ProblemSize", problem), ("INPUT/Size", json!(size))]).buffers[0].bytes, bytes);
    }
}

#[test]
fn a_source_for_kernel_tuner_gets_the_macros_that_it_mentions() {
    let text = file(&[("KERNEL/ProblemSize", json!(100))]);
    let model = load_beside("// k kernel_tuner grid_size_x block_size_y", "t1.json", &text, &[]).unwrap();
    assert_eq!(macros(&model, &[4.into()]), "kernel_tuner 1; grid_size_x 25; block_size_y 1");
}

#[test]
fn a_field_that_has_no_effect_is_named_unless_it_is_empty() {
    let model = runnable(&[
        ("/Budget", json!([{ "Type": "ConfigurationCount", "BudgetValue": 10 }])),
        ("/General", json!({ "FormatVersion": 1, "TimeUnit": "Microseconds", "OutputFile": "" })),
        ("/Search", json!({})),
        ("/ConfigurationSpace/Conditions", json!([])),
        ("KERNEL/Profiling", json!(false)),
        ("KERNEL/SharedMemory", json!(64)),
        ("KERNEL/CompilerOptions", json!([""])),
        ("KERNEL/Stream", Json::Null),
        ("INPUT/RandomSeed", json!(1)),
        ("INPUT/TypeSize", json!(4)),
        ("OUTPUT/Acess", json!("ReadOnly")),
    ]);
    let named = "have no effect: `KernelSpecification.Arguments.RandomSeed`, `KernelSpecification.Arguments.Acess`, \
                 `KernelSpecification.SharedMemory`, `Budget`, `General.TimeUnit`; in place of `Budget`: --budget";
    assert_warnings(&model, &[named]);
    assert_warnings(&runnable(&[("INPUT/TypeSize", json!(16))]), &["takes 4 bytes"]);
    assert_warnings(&runnable(&[("/ConfigurationSpace/Conditions", json!([{ "Expression": "" }]))]), &["is empty"]);
}

#[test]
fn an_integer_past_tomls_own_stays_exact_in_a_conversion() {
    let seed = json!({ "Name": "seed", "Type": "uint64", "MemoryType": "Scalar", "FillValue": u64::MAX });
    let mut t1: Json = serde_json::from_str(&file(&[])).unwrap();
    t1["KernelSpecification"]["Arguments"].as_array_mut().unwrap().push(seed);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), SOURCE).unwrap();
    let conversion =
        cutset_model::t1_to_toml(&SourceFile::new(&folder.path().join("t1.json"), &t1.to_string())).unwrap();
    assert!(conversion.toml.contains("value = \"18446744073709551615\""), "{}", conversion.toml);
    load_beside(SOURCE, "t1.toml", &conversion.toml, &[]).unwrap();
}

#[test]
fn a_global_size_that_kernel_tuner_would_not_read_gives_a_warning() {
    let warnings = |changes: &[(&str, Json)]| runnable(changes).warnings.to_string();
    let problem = ("KERNEL/ProblemSize", json!([400]));
    assert!(warnings(std::slice::from_ref(&problem)).contains("Kernel Tuner would cover the `ProblemSize`"));
    assert!(!warnings(&[problem, ("KERNEL/GridDivX", json!(["D"]))]).contains("would cover"));
}

#[test]
fn a_cuda_kernel_counts_blocks_and_has_its_symbols_shared_memory_and_packed_triples() {
    let model = runnable(&[
        ("KERNEL/Language", json!("CUDA")),
        ("KERNEL/SharedMemory", json!(4096)),
        ("INPUT/MemType", json!("Constant")),
        ("OUTPUT/Type", json!("double3")),
        ("OUTPUT/TypeSize", json!(24)),
    ]);
    assert_eq!(summarise(&model.warnings), [""; 0]);
    let task = &model.tasks[0];
    let kernel = task.kernel.as_ref().unwrap();
    let launch =
        cutset_plan::launch::Launch::new(&model, task, kernel, &[Value::Int(4)], &Device::imaginary("d")).unwrap();
    let step = &launch.steps[0];
    assert!(launch.program().language.is_cuda());
    assert_eq!((&step.global[..], step.shared), (&[400][..], 4096));
    assert_eq!(step.arguments[0].symbol.as_deref(), Some("x"));
    assert_eq!(model[task.ports[1].buffer()].bytes, 2400);
}
