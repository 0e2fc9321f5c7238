//! `wait`, `move` and `terminate` tasks, skipping on any task, and an instance's time limit.

use machine::{Arrival, Effect, Event, FileToMove, Job, Outcome, Transition, Urgency};
use model::{
    AttemptState,
    FailureClass::Other,
    InstanceId,
    InstanceState::{Aborted, Canceled, Completed, Failed, Running, Waiting},
};

use crate::rig::{Rig, minutes};

pub fn flow(head: &str, tasks: &[&str]) -> String {
    let tasks = tasks.iter().map(|task| format!("  - {{ {task} }}\n"));
    tasks.fold(format!("workflow: flow\n{head}\ntasks:\n"), |file, task| {
        file + &task
    })
}

impl Rig {
    /// For the latest attempt that waits.
    pub fn arrive(&mut self, arrival: Arrival) -> Transition {
        let mut attempts = self.instance.attempts.iter();
        let attempt = attempts.rposition(|it| it.wait.is_some()).unwrap();
        self.apply(Event::Arrived { attempt, arrival })
    }

    /// Each attempt as `task state`.
    pub fn story(&self) -> String {
        let attempts = self.instance.attempts.iter();
        Vec::from_iter(attempts.map(|it| format!("{} {}", it.task, it.state))).join(", ")
    }
}

const KINDS: [&str; 4] = [
    "wait: { file: f }",
    "wait: { workflow: other }",
    "human: { message: go }",
    "workflow: other",
];

#[test]
fn crash_costs_a_waiting_task_neither_an_attempt_nor_its_deadline_in_any_mode() {
    for (kind, mode) in KINDS
        .iter()
        .flat_map(|kind| ["off", "manual", "automatic"].map(|mode| (kind, mode)))
    {
        let mut rig = Rig::start(&flow(
            &format!("recovery: {mode}"),
            &[&format!("name: a, timeout: 1h, {kind}")],
        ));
        let (before, deadline) = (rig.instance.clone(), rig.now + minutes(60));
        rig.pass(minutes(40));
        let after_crash = rig.crash(None);
        assert_eq!((&rig.instance, rig.instance.state), (&before, Waiting));
        assert_eq!(after_crash.wake_at, Some(deadline));
        assert_eq!(
            after_crash.watches.len(),
            usize::from(!kind.contains("human"))
        );
        rig.assert_reason_has("until 2027-01-01 04:00:00 UTC");
    }
}

#[test]
fn wait_gives_its_files_and_a_late_report_changes_nothing() {
    let mut rig = Rig::start(&flow(
        "",
        &[
            "name: a, wait: { file: 'in/{{ instance.date | add_days(-1) }}*' }",
            "name: b, assignment: { all: \"tasks.a.outputs.files | join('+') ~ (tasks.a.outputs.count + 1)\" }",
        ],
    ));
    rig.assert_reason_has("waiting for a whole file at in/2026-12-31*, with no time limit");
    assert_eq!(rig.wake_at, None);
    rig.arrive(Arrival::Files(vec!["x".into(), "y".into()]));
    assert_eq!(rig.view().attempts[1].outputs["all"], "x+y3");
    assert!(!rig.arrive(Arrival::Files(vec!["z".into()])).changed);
}

#[test]
fn recovery_waits_again_only_in_the_branch_that_timed_out_and_its_when_stands() {
    let mut rig = Rig::with_variable(
        &flow(
            "",
            &[
                "name: set, assignment: { n: 41 }",
                "name: left, wait: { workflow: other }",
                "name: right, after: set, when: variables.v, timeout: 5m, wait: { file: f }",
                "name: join, after: [left, right], assignment: { m: vars.n + 1, id: tasks.left.outputs.instance }",
            ],
        ),
        Some("true"),
    );
    let arrival = Arrival::Completed(InstanceId(7));
    rig.apply(Event::Arrived {
        attempt: 1,
        arrival,
    });
    rig.pass(minutes(5));
    rig.assert_reason_has("timeout of 5 min 00 s, waiting for a whole file at f");
    rig.variables.insert("v".into(), "false".into());
    rig.recover();
    rig.arrive(Arrival::Files(vec!["f".into()]));
    assert_eq!(
        rig.story(),
        "set completed, left completed, right failed, right completed, join completed"
    );
    let outputs = &rig.view().attempts[4].outputs;
    assert_eq!(
        (&outputs["m"], &outputs["id"]),
        (&"42".into(), &InstanceId(7).to_string())
    );
}

#[test]
fn time_spent_waiting_never_refills_a_failure_session() {
    let mut rig = Rig::start(&flow(
        "recovery: automatic",
        &["name: a, timeout: 1h, wait: { file: f }"],
    ));
    rig.settings.attempts.other = 2;
    rig.pass(minutes(600));
    assert_eq!(rig.story(), "a failed, a failed, a failed");
}

#[test]
fn cancel_ends_a_wait_at_once_and_the_plan_has_a_sentence_for_it() {
    for (kind, words) in KINDS.iter().zip([
        "looks for its files again",
        "waits again",
        "asks for approval again",
    ]) {
        let mut rig = Rig::start(&flow("", &[&format!("name: a, {kind}")]));
        let canceled = rig.apply(Event::Cancel { by: "admin".into() });
        assert_eq!((rig.instance.state, canceled.watches.len()), (Canceled, 0));
        assert!(rig.first_step(None).detail.contains(words));
        rig.recover();
        assert_eq!(rig.story(), "a canceled, a waiting");
    }
}

#[test]
fn move_saves_its_list_first_and_only_a_fresh_start_lists_again() {
    let mut rig = Rig::start(&flow(
        "",
        &[
            "name: a, move: { from: 'in/*', to: out/ }",
            "name: b, command: x",
        ],
    ));
    let is_listed = |rig: &Rig| {
        rig.instance
            .attempts
            .last()
            .unwrap()
            .moving
            .as_ref()
            .unwrap()
            .is_listed
    };
    let file = FileToMove {
        from: "in/f".into(),
        to: "out/f".into(),
        bytes: 1,
        modified: (0, 0),
    };
    let listed = rig.end(Outcome::Listed(vec![file]));
    assert!(listed.changed && matches!(listed.effects[..], [Effect::Run { job: Job::Move, .. }]));
    rig.crash(None);
    assert!(rig.first_step(None).detail.contains("had not yet moved"));
    rig.recover();
    assert!(is_listed(&rig));
    rig.end(Outcome::Moved);
    assert_eq!(rig.view().attempts[1].outputs["file"], "out/f");
    rig.fail(Other);
    rig.recover_from(Some("a"));
    assert!(!is_listed(&rig));
}

#[test]
fn terminate_aborts_every_branch_with_its_reason_and_runs_no_handler() {
    let file = flow(
        "",
        &[
            "name: work, command: x",
            "name: hold, after: [], wait: { file: f }",
            "name: first, after: [], command: x",
            "name: stop, terminate: 'nothing came for {{ instance.date }}'",
            "name: beside, after: first, command: x",
        ],
    );
    let mut rig = Rig::start(&(file + "on_failure: [{ name: page, command: x }]"));
    let urgency = Urgency::Now;
    assert_eq!(
        rig.complete().effects,
        [Effect::Stop {
            attempt: 0,
            urgency
        }]
    );
    rig.apply(Event::TaskEnded {
        attempt: 0,
        outcome: Outcome::Stopped,
    });
    assert_eq!(
        rig.story(),
        "work aborted, hold aborted, first completed, stop completed"
    );
    assert_eq!(rig.instance.state, Aborted);
    rig.assert_reason_has("Aborted by task stop: nothing came for 2027-01-01.");
}

#[test]
fn failure_of_any_kind_of_task_can_be_skipped() {
    for kind in [
        "command: x",
        "move: { from: a, to: b }",
        "timeout: 1m, wait: { file: f }",
        "assignment: { n: variables.unset }",
    ] {
        let mut rig = Rig::start(&flow(
            "",
            &[&format!("name: a, recovery_strategy: skip, {kind}")],
        ));
        rig.pass(minutes(1));
        rig.fail(Other);
        let view = rig.view();
        assert_eq!(
            (view.state, view.skipped_failures),
            (Completed, vec!["a".into()]),
            "{kind}"
        );
    }
}

#[test]
fn time_limit_fails_all_that_is_under_way_past_retries_and_skips_and_then_runs_handlers() {
    let file = flow(
        "timeout: 10m\nrecovery: automatic",
        &[
            "name: work, command: x, retry: { attempts: 3 }, recovery_strategy: skip",
            "name: hold, after: [], wait: { file: f }",
            "name: flaky, after: [], command: x, retry: { attempts: 1, interval: 1h }",
            "name: last, after: work, command: x",
        ],
    );
    let mut rig = Rig::start(&(file + "on_failure: [{ name: page, command: x }]"));
    rig.settings.attempts.other = 5;
    rig.fail(Other);
    rig.now += minutes(10);
    let urgency = Urgency::Gently;
    assert_eq!(
        rig.apply(Event::Tick).effects,
        [Effect::Stop {
            attempt: 0,
            urgency
        }]
    );
    rig.apply(Event::TaskEnded {
        attempt: 0,
        outcome: Outcome::Stopped,
    });
    rig.pass(minutes(120));
    assert_eq!(
        rig.story(),
        "work failed, hold failed, flaky failed, flaky failed, page running"
    );
    rig.complete();
    assert_eq!(rig.instance.state, Failed);
    rig.assert_reason_has("the instance ran past its timeout of 10 min 00 s");
    rig.recover();
    assert_eq!(
        (rig.instance.state, rig.wake_at),
        (Running, Some(rig.now + minutes(10)))
    );
}

#[test]
fn no_task_starts_after_the_deadline_but_a_last_one_may_complete() {
    for (tasks, state) in [
        (&["name: a, command: x"][..], Completed),
        (&["name: a, command: x", "name: b, command: x"], Failed),
    ] {
        let mut rig = Rig::start(&flow("timeout: 1m", tasks));
        rig.now += minutes(2);
        assert_eq!(rig.complete().effects, []);
        assert_eq!(
            (rig.instance.state, rig.instance.attempts[0].state),
            (state, AttemptState::Completed)
        );
    }
}
