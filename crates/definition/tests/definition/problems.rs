use crate::*;

/// Each case is an edit to the sample, and must give exactly one problem, on the edited line.
#[track_caller]
fn assert_each(cases: &[(&str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (from, to, words) in cases {
        let found = problems(&edited(from, to));
        let before = &ORDERS[..ORDERS.find(from).unwrap()];
        let line = before.matches('\n').count() + to.matches('\n').count() + 1;
        let is_right = matches!(found.as_slice(), [only]
            if only.message.contains(words) && only.location.unwrap().line as usize == line);
        if !is_right {
            wrong.push(format!(
                "{to}: wanted {words:?} on line {line}, got {found:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_wrong_key_gets_its_line_and_the_nearest_valid_key() {
    assert_each(&[
        ("max_running", "max_runing", "Did you mean `max_running`?"),
        ("command: |", "comand: |", "Did you mean `command`?"),
        ("table:", "tabel:", "Did you mean `table`?"),
        ("attempts:", "zzz:", "Choose from `attempts`, `interval`"),
        (
            "limit: 10",
            "limit: 10\n  limit: 11",
            "repeated from line 7",
        ),
        (
            "timeout: 10m",
            "timeout: 10m\n    timeout: 1m",
            "repeated from line 14",
        ),
        ("timeout: 10m", "assignment: { a: 1 }", "cannot be both"),
        ("after: [fetch]", "timeout: 1m", "no effect on `assignment`"),
    ]);
}

#[test]
fn what_this_release_lacks_is_refused_and_never_ignored() {
    let cases = [("drop/", "sftp://host/"), ("}}.csv", "}}.xls")];
    assert_each(&cases.map(|(from, to)| (from, to, "not supported")));
}

#[test]
fn a_bad_value_says_what_to_write() {
    assert_each(&[
        ("automatic", "auto", "Did you mean `automatic`?"),
        ("max_running: 1", "max_running: 0", "whole number from 1"),
        ("10m", "600", "a number and a unit"),
        ("10m", "-5s", "not a duration"),
        ("10m", "366d", "`366d` is too long"),
        ("10m", "0s", "cannot be zero"),
        ("30s", "99999999999999999999d", "not a duration"),
        ("name: page", "name: ../page", "cannot name a task"),
        ("name: page", "name: load", "on line 16 is `load` too"),
        ("limit: 10", "Region: 10", "both be $PARAM_REGION"),
        ("DAY:", "PARAM_REGION:", "Choose another name"),
        ("dev@example.com", "dev.example.com", "not an email address"),
        ("[oncall@example.com]", "[]", "at least one address"),
        ("\";\"", "\";;\"", "one ASCII character"),
        ("latin1", "klingon", "not a known encoding"),
        ("%d/%m/%Y", "DD/MM/YYYY", "strftime"),
        (
            "See {{ instance.url }}",
            "{{ instance.url }}",
            "needs quotes",
        ),
        (
            "See {{ instance.url }}",
            "{{ instance.url }} failed",
            "needs quotes",
        ),
        ("timeout: 10m", "timeout: ! 10m", "Put quotes"),
    ]);
}

#[test]
fn a_name_that_would_have_no_value_is_found_before_the_run() {
    let when = "tasks.load.rejected > 0";
    assert_each(&[
        ("[load, count]", "[load, cuont]", "Did you mean `count`?"),
        ("[load, count]", "[load, page]", "cannot cross"),
        (when, "params.regoin", "Did you mean `region`?"),
        (when, "region == 'north'", "Did you mean `params.region`?"),
        (when, "vars.totl", "Did you mean `total`?"),
        (when, "tasks['laod'].read", "Did you mean `load`?"),
        (when, "tasks.load.rejects", "Did you mean `rejected`?"),
        (when, "tasks.fetch.written", "has no `written`"),
        (when, "instance.date.year", "single value"),
        (when, "tasks.page.state", "may not have run"),
        (when, "failure.task", "Only `on_failure`"),
        ("vars.total * 2", "tasks.load.read", "may not have run"),
        ("vars.total * 2", "vars.twice", "not set yet"),
        ("vars.total * 2", "north", "\"'north'\""),
    ]);
    let tasks = [
        "name: get-it, command: x",
        "name: b, command: x, when: tasks.get-it.state",
    ];
    let found = problems(&with_tasks(&tasks));
    assert!(found[0].message.contains("tasks['get-it']"), "{found:?}");
}

#[test]
fn an_expression_that_could_not_do_what_it_says_is_refused() {
    let when = "tasks.load.rejected > 0";
    assert_each(&[
        (when, "\"{{ params.limit > 0 }}\"", "`params.limit > 0`"),
        (when, "params.limit >", "not valid"),
        (when, "params.limit | integer", "no filter `integer`"),
        (when, "params.limit is big", "no test `big`"),
        (when, "params.region.upper()", "no method `upper`"),
        (when, "now()", "`now` is not a known name"),
        (when, "tasks.fetch.outputs.count * 2", "count | int`"),
        (when, "tasks.fetch.outputs.a + params.limit", "a | int`"),
        (when, "variables.limit * 2", "limit | int`"),
        (when, "params.region + 1", "region | int`"),
        ("vars.total * 2", "2027-01-02", "subtraction"),
        ("instance.url }}", "instance.url", "template is not valid"),
    ]);
}

#[test]
fn a_template_in_shell_text_is_shown_its_right_form() {
    assert_each(&[
        ("$PARAM_REGION", "{{ params.region }}", "\"$PARAM_REGION\""),
        ("$PARAM_REGION", "{{region|upper}}", "\"$PARAM_REGION\""),
        (
            "$PARAM_REGION",
            "{% if params.limit %}x{% endif %}",
            "$PARAM_LIMIT",
        ),
        ("count=3", "{{ instance.date }}", "$REPRISE_DATE"),
        (
            "count=3",
            "{{ vars.total }}",
            "env: { TOTAL: \"{{ vars.total }}\" }",
        ),
    ]);
}

#[test]
fn a_cycle_is_spelled_out_with_its_implicit_links() {
    let tasks = [
        "name: a, after: c, command: x",
        "name: b, command: x",
        "name: c, command: x",
    ];
    let found = problems(&with_tasks(&tasks));
    assert!(
        found[0].message.contains("a after c after b after a"),
        "{found:?}"
    );
    let found = problems(&with_tasks(&["name: a, after: a, command: x"]));
    assert!(found[0].message.contains("a after a"), "{found:?}");
}

#[test]
fn several_problems_come_at_once_in_file_order() {
    let file = with_tasks(&[
        "name: a, when: params.x, command: x",
        "name: b, command: x, timeout: soon",
    ]);
    let found = problems(&(file + "recover: off"));
    let places = found
        .iter()
        .flat_map(|p| p.location)
        .map(|at| (at.line, at.column));
    assert_eq!(places.collect::<Vec<_>>(), [(4, 22), (5, 37), (6, 1)]);
}

#[test]
fn a_file_that_is_not_one_workflow_is_refused() {
    for (file, words) in [
        ("# nothing\n", "empty"),
        ("id,total\n1,2\n", "keys of a workflow"),
        ("workflow: w\n", "`tasks` is missing"),
        ("workflow: w\ntasks: []", "at least one task"),
        ("workflow: w\ntasks: [{ name: a }]", "does nothing"),
        ("workflow: w\ntasks:\n\t- name: a", "not tabs"),
        (
            "workflow: w\nrecovery:\u{a0}off\ntasks: []",
            "no-break space",
        ),
        ("workflow:\u{a0}w\nrecovery: off", "no-break space"),
        (&format!("```yaml\n{ORDERS}```"), "Markdown"),
        ("workflow: w\0", "UTF-8"),
        (&format!("{ORDERS}---\n{ORDERS}"), "one workflow"),
    ] {
        let found = problems(file);
        assert!(found[0].message.contains(words), "{found:?}");
    }
    let latin1 = definition::parse(b"workflow: w\n# caf\xe9").unwrap_err();
    assert!(
        latin1[0]
            .to_string()
            .starts_with("line 2, column 6: This is not UTF-8")
    );
}

#[test]
fn habits_from_other_schedulers_are_shown_what_to_write() {
    for (head, keys, words) in [
        (
            "schedule:\n  cron: */5 * * * *\n",
            "",
            "`cron: \"*/5 * * * *\"`",
        ),
        ("schedule: 30 2 * * *\n", "", "{ cron: \"30 2 * * *\" }"),
        ("", "depends_on: []", "Did you mean `after`?"),
    ] {
        let file = head.to_owned() + &with_tasks(&[&format!("name: a, command: x, {keys}")]);
        let message = &problems(&file)[0].message;
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_bad_name_is_told_the_rule_that_it_breaks() {
    let long = format!("name: {}", "a".repeat(101));
    assert_each(&[
        (
            "name: page",
            "name: -page",
            "Start with a letter, a digit or `_`,",
        ),
        ("DAY:", "1DAY:", "Start with a letter or `_`,"),
        ("name: page", &long, "too long to name a task"),
    ]);
}

#[test]
fn a_list_of_problems_that_is_cut_short_says_so() {
    for (count, listed, is_cut_short) in [(49, 49, false), (80, 51, true)] {
        let tasks = (0..count).map(|it| format!("name: t{it}, command: x, timeout: soon"));
        let tasks = Vec::from_iter(tasks);
        let found = problems(&with_tasks(&Vec::from_iter(
            tasks.iter().map(String::as_str),
        )));
        let says_so = found.last().unwrap().message.contains("there may be more");
        assert_eq!((found.len(), says_so), (listed, is_cut_short));
    }
}
