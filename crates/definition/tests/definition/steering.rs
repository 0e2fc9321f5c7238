//! `wait`, `move`, `human`, `workflow` and `terminate`, and the links between workflows.

use definition::{MAX_NESTING, check_links};

use crate::*;

#[test]
fn task_that_could_not_work_is_refused_with_what_to_do() {
    assert_refused(
        "wait",
        &[
            ("file: a, workflow: b", "Keep one"),
            ("stable_for: 1s", "`file` or `workflow` is missing"),
            ("workflow: b, stable_for: 1s", "is for a `file`"),
            ("workflow: w", "cycle"),
            ("workflow: '{{ params.region }}'", "never a template"),
            ("file: '{{ params.nope }}'", "not a parameter"),
        ],
    );
    assert_refused(
        "move",
        &[
            ("from: a", "`to` is missing"),
            ("from: a, to: 'b/*.csv'", "not a glob"),
            ("from: a, to: a", "the same"),
        ],
    );
    assert_refused(
        "human",
        &[
            ("message: go, approvers: []", "`approvers` is empty"),
            ("message: go, notify: nobody", "address"),
            ("message: go, aprovers: a", "Did you mean `approvers`"),
        ],
    );
    for (tasks, words) in [
        (
            &["name: a, human: { message: go }, recovery_strategy: skip"][..],
            "never skipped",
        ),
        (
            &["name: a, command: x, recovery_strategy: resume"],
            "can only be skip",
        ),
        (&["name: a, command: x, params: { b: c }"], "no effect"),
        (&["name: a, terminate: stop, timeout: 1m"], "no effect"),
        (&["name: a, workflow: w"], "cycle"),
        (
            &[
                "name: a, wait: { file: f }",
                "name: b, terminate: '{{ tasks.a.outputs.fils }}'",
            ],
            "Did you mean `files`",
        ),
        (
            &["name: a, terminate: '{{ instance.date - 1 }}'"],
            "add_days(-1)",
        ),
        (
            &["name: a, terminate: '{{ instance.date | add_days }}'"],
            "needs a value",
        ),
        (
            &["name: a, terminate: '{{ instance.date | format_date(\"YYYYMMDD\") }}'"],
            "strftime",
        ),
    ] {
        let found = problems(&with_tasks(tasks));
        assert!(found[0].message.contains(words), "{tasks:?}: {found:?}");
    }
    let handler =
        with_tasks(&["name: a, command: x"]) + "on_failure: [{ name: b, human: { message: go } }]";
    assert!(
        problems(&handler)[0]
            .message
            .contains("cannot be under `on_failure`")
    );
}

#[test]
fn skip_and_time_limits_are_part_of_the_meaning_wherever_they_are_written() {
    let meaning = |head: &str, task: &str| {
        parsed(&(head.to_owned() + &with_tasks(&[task])))
            .workflow
            .fingerprint
    };
    let plain = meaning("", "name: a, command: x");
    assert_ne!(
        plain,
        meaning("", "name: a, command: x, recovery_strategy: skip")
    );
    assert_ne!(plain, meaning("timeout: 1h\n", "name: a, command: x"));
    let ends = "source: { file: f.csv }, target: { file: g.csv }";
    assert_eq!(
        meaning(
            "",
            &format!("name: a, recovery_strategy: skip, mapping: {{ {ends} }}")
        ),
        meaning(
            "",
            &format!("name: a, mapping: {{ {ends}, recovery_strategy: skip }}")
        )
    );
}

#[test]
fn dates_move_by_the_calendar() {
    let render = |expression: &str| {
        let workflow = parsed(&with_tasks(&[&format!(
            "name: a, terminate: \"{{{{ {expression} }}}}\""
        )]))
        .workflow;
        let Action::Terminate(text) = &workflow.tasks[0].action else {
            panic!()
        };
        text.render(&scope(&workflow, &[]))
            .map_err(|it| it.to_string())
    };
    for (expression, expected) in [
        ("instance.date | add_days(-2)", "2026-12-31"),
        ("instance.date | add_days(params.limit)", "2027-01-12"),
        ("instance.date | add_days('3') | weekday", "2"),
        ("instance.date | add_months(-1) | month_end", "2026-12-31"),
        (
            "instance.date | month_start | format_date('%d %B %Y')",
            "01 January 2027",
        ),
        ("'2028-01-31' | add_months(1)", "2028-02-29"),
        ("'2027-03-31' | add_months(-1)", "2027-02-28"),
        (
            "instance.scheduled_at | format_date('%Y%m%d-%H%M')",
            "20270102-0230",
        ),
        ("instance.date < instance.date | month_end", "true"),
        ("none | add_days(1)", ""),
    ] {
        assert_eq!(render(expression).as_deref(), Ok(expected), "{expression}");
    }
    for (expression, words) in [
        ("params.region | month_end", "\"north\" is not a date"),
        ("'2027-02-30' | add_days(1)", "is not a date"),
        ("instance.date | add_days(1.5)", "whole number"),
        ("instance.date | add_months(99999999)", "years 1 to 9999"),
        ("variables.day | add_days(1)", "is not set"),
    ] {
        let error = render(expression).unwrap_err();
        assert!(error.contains(words), "{expression}: {error}");
    }
}

/// Each file is a name and the body of its one task. Gives `index:line message` for each problem.
fn link_problems(files: &[(String, String)]) -> Vec<String> {
    let file = |(name, task): &(String, String)| {
        let text =
            format!("workflow: {name}\nparameters: {{ n: 1 }}\ntasks:\n  - {{ name: t, {task} }}");
        parsed(&text.replace(
            "workflow: needy\nparameters: { n: 1",
            "workflow: needy\nparameters: { n: null",
        ))
        .workflow
    };
    let workflows: Vec<_> = files.iter().map(file).collect();
    let found = check_links(&Vec::from_iter(&workflows)).into_iter();
    found
        .map(|it| {
            format!(
                "{}:{} {}",
                it.workflow,
                it.problem.location.unwrap().line,
                it.problem.message
            )
        })
        .collect()
}

#[test]
fn cycles_unknown_names_and_bad_parameters_are_found_among_workflows() {
    for (files, start, words) in [
        (
            &[
                ("a", "workflow: b"),
                ("b", "workflow: c"),
                ("c", "wait: { workflow: b }"),
            ][..],
            "2:4",
            "b → c → b",
        ),
        (
            &[("a", "workflow: ledgr"), ("ledger", "command: x")],
            "0:4",
            "did you mean `ledger`",
        ),
        (
            &[("a", "workflow: b, params: { m: 1 }"), ("b", "command: x")],
            "0:4",
            "`m` is not a parameter of b",
        ),
        (
            &[
                ("a", "workflow: b, params: { n: many }"),
                ("b", "command: x"),
            ],
            "0:4",
            "must be a number",
        ),
        (
            &[("a", "workflow: needy"), ("needy", "command: x")],
            "0:4",
            "needs the parameter `n`",
        ),
    ] {
        let files: Vec<_> = files
            .iter()
            .map(|&(name, task)| (name.into(), task.into()))
            .collect();
        let found = link_problems(&files);
        assert!(
            matches!(found.as_slice(), [only] if only.starts_with(start) && only.contains(words)),
            "{found:?}"
        );
    }
}

#[test]
fn nesting_is_limited_and_a_chain_of_waits_is_not() {
    let chain = |length: usize, task: fn(usize) -> String| {
        let links = (1..length).map(|it| (format!("w{it}"), task(it + 1)));
        let last = (format!("w{length}"), "command: x".to_owned());
        link_problems(&links.chain([last]).collect::<Vec<_>>())
    };
    let runs = |next| format!("workflow: w{next}");
    assert_eq!(chain(MAX_NESTING, runs), [""; 0]);
    assert!(
        matches!(chain(MAX_NESTING + 5, runs).as_slice(), [only] if only.contains("one inside another"))
    );
    assert_eq!(
        chain(300, |next| format!("wait: {{ workflow: w{next} }}")),
        [""; 0]
    );
}

#[test]
fn mapping_is_not_given_a_list_of_files() {
    let file = crate::with_tasks(&[
        "name: s, wait: { file: x }",
        "name: a, mapping: { source: { file: '{{ tasks.s.outputs.files }}' }, target: { file: o.csv } }",
    ]);
    assert!(crate::problems(&file)[0].message.contains("not a list"));
}

#[test]
fn wait_that_could_never_end_well_is_refused() {
    let cases = [
        ("file: x_$REPRISE_DATE.csv", "{{ instance.date }}"),
        (
            "file: '{{ instance.date }}_${PARAM_REGION}'",
            "Only a command",
        ),
        ("file: x, timeout: 1h", "It goes on the task"),
    ];
    crate::assert_refused("wait", &cases);
    let hasty = crate::with_tasks(&["name: a, timeout: 1m, wait: { file: x, stable_for: 1h }"]);
    assert!(
        crate::problems(&hasty)[0]
            .message
            .contains("would run out before")
    );
    crate::parsed(&crate::with_tasks(&[
        "name: a, wait: { file: US$_rates.csv }",
    ]));
}
