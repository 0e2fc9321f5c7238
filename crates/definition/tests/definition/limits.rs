use crate::*;

fn chain(length: usize) -> String {
    let task = |n: usize| format!("name: t{n}, assignment: {{ v{n}: vars.v{} + 1 }}", n - 1);
    let tasks: Vec<_> = (1..length).map(task).collect();
    let first = ["name: t0, assignment: { v0: 1 }"].into_iter();
    with_tasks(
        &first
            .chain(tasks.iter().map(String::as_str))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn the_longest_chain_parses_and_runs() {
    let workflow = parsed(&chain(10_000)).workflow;
    let mut scope = scope(&workflow, &[]);
    let mut last = definition::Value::Null;
    for task in &workflow.tasks {
        let Action::Assignment(entries) = &task.action else {
            panic!()
        };
        last = entries[0].1.eval(&scope).unwrap();
        scope.set_var(&entries[0].0, &last);
    }
    assert_eq!(last, 10_000);
}

#[test]
fn input_past_a_limit_is_refused_and_the_limit_is_named() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let aliases = format!("a0: &a0 []\n{}", (1..30).map(level).collect::<String>());
    let when = |text: String| with_tasks(&[&format!("name: a, command: x, when: '{text}'")]);
    for (file, words) in [
        ("#".repeat(definition::MAX_FILE_BYTES + 1), "1 MiB"),
        (aliases, "4 MiB"),
        ("- ".repeat(100_000), "32 levels"),
        (
            (1..400).fold("- &a0 1\n".to_owned(), |file, at| {
                let (open, close) = ("[".repeat(29), "]".repeat(29));
                format!("{file}- &a{at} {open}*a{}{close}\n", at - 1)
            }),
            "256 levels",
        ),
        (chain(10_001), "10,000 tasks"),
        (when("(".repeat(100_000)), "16 levels"),
        (when("1+".repeat(100_000)), "500 names"),
        (
            edited("See ", &format!("See {}", "{% elif 1 %}".repeat(20_000))),
            "100 {% %} tags",
        ),
        (edited("./fetch.sh", &"x".repeat(200_000)), "127 KiB"),
    ] {
        let found = problems(&file);
        assert!(found[0].message.contains(words), "{found:?}");
    }
}

#[test]
fn the_deepest_templates_do_not_overflow_the_stack() {
    for body in [
        format!("{{{{ {}1 }}}}", "not ".repeat(499)),
        format!("{{{{ {}1 }}}}", "-".repeat(499)),
        format!("{{{{ {}1 }}}}", "1 and ".repeat(249)),
        format!(
            "{{{{ {}1{} }}}}",
            "not (1 < 2 ~ ".repeat(16),
            ")".repeat(16)
        ),
        format!("{{% if 1 %}}{}{{% endif %}}", "{% elif 1 %}".repeat(98)),
        format!("{}{{{{ {}1 }}}}", "{% if 1 %}".repeat(100), "-".repeat(499)),
    ] {
        let file = edited("See {{ instance.url }}", &format!("'{body}'"));
        if let Err(found) = definition::parse(file.as_bytes()) {
            assert_eq!(found[0].location.unwrap().line, 38, "{found:?}");
        }
    }
}

#[test]
fn a_damaged_file_is_read_or_refused_and_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    let signs: Vec<_> = "{}[]()'\"\\#%&*!|>-~:,.?@ \n\t\ré€0".chars().collect();
    for _ in 0..2000 {
        let mut file: Vec<_> = ORDERS.chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..file.len() - 8);
            file.splice(
                at..at + random.usize(..4),
                random.choice(signs.iter().copied()),
            );
        }
        let file = String::from_iter(file);
        match definition::parse(file.as_bytes()) {
            Ok(read) => assert_eq!(
                parsed(&read.source).workflow.fingerprint,
                read.workflow.fingerprint
            ),
            Err(found) => assert!(
                found.first().is_some_and(|p| p.location.is_some()),
                "{file}"
            ),
        }
    }
}
