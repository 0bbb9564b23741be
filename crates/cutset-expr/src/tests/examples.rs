//! The language from text to value, against what Python gives.

use crate::{Evaluated, Fault, Scope, Term, Value, Variable};

/// The values of `text` with spaces between them, or else its first error.
fn values(text: &str) -> String {
    match Scope::default().values(text) {
        Ok(values) => values.iter().map(Value::to_string).collect::<Vec<_>>().join(" "),
        Err(errors) => errors[0].message.clone(),
    }
}

/// The value of `text` where the parameter `X` is `x`.
fn with_x(text: &str, x: i128) -> Evaluated {
    let term = Scope::default().with("X", Term::variable(Variable::Parameter(0))).term(text).unwrap();
    term.evaluate(&|_| Some(Value::Int(x)))
}

#[test]
fn expressions_mean_what_they_mean_in_python() {
    for (text, expected) in [
        ("7 / 2, 1", "3.5 1"),
        ("[[4, 8, 16][d + 1] if d < 2 else 1 for d in range(3)]", "8 16 1"),
        ("['NV' in 'NVIDIA', (1, 2) == [1, 2], (1, 2) in [(1, 2)], (1, 2) < (1, 3)]", "true false true true"),
        ("[round(2.675, 2), round(250, -2), round(25.0, -1), round(0.5, 0)]", "2.67 200 20.0 0.0"),
        ("[a * b for a, b in [(1, 2), (3, 4)]]", "2 12"),
        ("[0] + range(8 / 2) + (9,)", "0 0 1 2 3 9"),
        ("[7 / 2, 8 / 2, -7 // 2, -7 % 2, 7 % -2, 7.5 // 2, -7.5 % 2]", "3.5 4.0 -4 1 -1 3.0 0.5"),
        ("[-2 ** 2, 2 ** -1, 2 ** 3 ** 2, 1 + 2 * 3 << 1, ~5, 6 & 3 | 8 ^ 1]", "-4 0.5 512 14 -6 11"),
        ("[1 < 2 < 2, 3 > 2 >= 2, 1 == 1.0 == True, 'a' == 1, not 1 == 2]", "false true true false true"),
        ("[0 or 5, 2 and 3, 0 and 1 // 0, 1 if 0 else 2 if 0 else 3, True + True]", "5 3 0 3 2"),
        (
            "[2 in (1, 2), 3 not in [3], 4 in range(0, 9, 2), 9 in range(9), 2 in range(5, 0, -3)]",
            "true false true false true",
        ),
        (
            "[min(3, 1.5), max([1, 4]), abs(-2), ceil(2.1), math.floor(-2.1), round(2.5), int(-2.7)]",
            "1.5 4 2 3 -3 2 -2",
        ),
        ("[1, 2] + list(range(32, 96 + 1, 32))", "1 2 32 64 96"),
        ("[2**i * j for i in range(3) if i != 1 for j in (1, 3)]", "1 3 4 12"),
        ("[sum(i for i in range(4)), len([1, 2]), [5, 6][-1], all([1, 2]), any([])]", "6 2 6 true false"),
        ("[0x10, 1_000, 1e-3, .5, 2**53 + 1 == 2.0**53]", "16 1000 0.001 0.5 false"),
        ("range(5, 0, -2)", "5 3 1"),
        ("['float' + '4', \"x\"]", "float4 x"),
    ] {
        assert_eq!(values(text), expected, "{text}");
    }
}

#[test]
fn faults_and_mistakes_are_named() {
    for (text, expected) in [
        ("1 // 0", "division by zero"),
        ("10 ** 100", "overflow"),
        ("1 << 200", "overflow"),
        ("'a' < 1", "an operand of the wrong type"),
        ("1 && 2", "expressions use Python's operators"),
        ("1.5f", "`1.5f` is not a number in range"),
        ("(1 + ", "expected a value before the end of the expression"),
        ("__import__('os')", "unknown function `__import__`"),
        ("list(range(10**12))", "a list of 1000000000000 values is past the limit of 1048576"),
        (
            "[i for i in range(10**5) for j in range(10**5) if 0]",
            "this takes more than the limit of 10000000 steps to expand",
        ),
        (&"(".repeat(5000), "nested past the limit of 100 levels"),
        (&"-".repeat(5000), "nested past the limit of 100 levels"),
        (&format!("1{}", "+1".repeat(5000)), "this chains more than the limit of 500 operators"),
    ] {
        assert_eq!(values(text), expected, "{text}");
    }
}

#[test]
fn an_operand_that_python_would_skip_cannot_fault() {
    assert_eq!(with_x("X == 0 or 8 % X == 0", 0), Ok(Value::Bool(true)));
    assert_eq!(with_x("8 // X if X else -1", 0), Ok(Value::Int(-1)));
    assert_eq!(with_x("8 % X == 0 or X == 0", 0), Err(Fault::DivisionByZero));
}

#[test]
fn a_fault_in_a_condition_or_in_an_unused_item_is_a_fault() {
    assert_eq!(with_x("1 if [0, 1][X] else 2", 5), Err(Fault::Index));
    assert_eq!(with_x("[0, 1][X] if X > 0 else 2", 5), Err(Fault::Index));
    assert_eq!(with_x("[1, 8 // X][0]", 0), Err(Fault::DivisionByZero));
}

#[test]
fn a_parameter_may_decide_which_items_a_list_has() {
    assert_eq!(with_x("sum(i for i in range(6) if i % X == 0)", 2), Ok(Value::Int(6)));
    assert_eq!(with_x("4 in ([2, 4] if X else [3])", 0), Ok(Value::Bool(false)));
}

#[test]
fn the_expressions_of_one_scope_share_a_quota() {
    let scope = Scope::default();
    let refusal = (0..20).find_map(|_| scope.lower("[0] * 2**20").err()).unwrap();
    assert_eq!(refusal[0].message, "written out, the model passes the limit of 8000000 values and operators");
}

#[test]
fn lists_and_ranges_take_a_parameter() {
    assert_eq!(with_x("[10, 20, 30][X]", -1), Ok(Value::Int(30)));
    assert_eq!(with_x("[10, 20, 30][X]", 3), Err(Fault::Absent));
    assert_eq!(with_x("3 in range(X)", 4), Ok(Value::Bool(true)));
}

#[test]
fn every_unknown_name_is_reported_with_its_near_miss() {
    let errors = Scope::default().with("WG_X", Term::constant(1)).term("WGX % nothing").unwrap_err();
    let found: Vec<_> = errors.iter().map(|error| (error.span.clone(), error.help.as_deref())).collect();
    assert_eq!(found, [(0..3, Some("did you mean `WG_X`?")), (6..13, None)]);
}

#[test]
fn macros_are_valid_c() {
    let written =
        [Value::Bool(true), Value::Float(4.0), Value::Float(0.5), Value::string("float4")].map(Value::as_macro);
    assert_eq!(written, ["1", "4", "0.5", "float4"]);
    assert_eq!([Value::Int(4), Value::Float(-2.0)].map(Value::as_floating_macro), ["4.0", "-2.0"]);
}
