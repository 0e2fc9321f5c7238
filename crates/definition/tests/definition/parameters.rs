use definition::{MAX_PARAMETER_BYTES, parameter_variable};

use crate::*;

fn workflow() -> Workflow {
    let file = "workflow: w\ntasks: [{ name: a, command: x }]\n\
        parameters: { region: null, limit: 10, dry: False, code: 007, version: 1.10, note: '' }";
    parsed(file).workflow
}

#[test]
fn defaults_are_filled_in_as_they_were_written() {
    let bound = workflow().bind(params(&[("region", "a b"), ("limit", "2.50")]));
    let expected = [
        ("region", "a b"),
        ("limit", "2.50"),
        ("dry", "false"),
        ("code", "007"),
        ("version", "1.10"),
        ("note", ""),
    ];
    assert_eq!(bound, Ok(params(&expected)));
    assert_eq!(parameter_variable("dry-run"), "PARAM_DRY_RUN");
}

#[test]
fn each_bad_value_is_a_problem_in_its_own_field() {
    let long = "x".repeat(MAX_PARAMETER_BYTES + 1);
    let given = [
        ("regoin", "x"),
        ("limit", "NaN"),
        ("dry", "maybe"),
        ("code", "a\0"),
        ("note", &long),
    ];
    let found = workflow().bind(params(&given)).unwrap_err();
    let expected = [
        ("code", "NUL"),
        ("dry", "true or false"),
        ("limit", "a number"),
        ("note", "64 KiB"),
        ("region", "no default"),
        ("regoin", "Did you mean `region`?"),
    ];
    assert_eq!(found.len(), expected.len());
    for (problem, (name, words)) in found.iter().zip(expected) {
        assert_eq!(problem.field, Some(format!("params.{name}")));
        assert!(problem.message.contains(words), "{problem}");
    }
}
