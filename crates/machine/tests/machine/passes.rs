use machine::{Count, Effect, Event, Outcome, has_appended_rows, rows_left_part_done};
use model::{AttemptState, FailureClass::Other, InstanceState, Source};

use crate::rig::{APPEND, FILE, REPLACE, Rig, UPSERT, minutes, with_load};

const BY_VARIABLE: &str = "url: 'sqlite:w.db', table: '{{ variables.v }}'";

fn stopped_after(target: &str, rows: u64) -> Rig {
    let mut rig = Rig::start(&with_load(target, ""));
    rig.commit(rows);
    rig.fail(Other);
    rig
}

#[test]
fn part_done_pass_keeps_its_values_and_one_that_provably_did_nothing_takes_new_ones() {
    let file = with_load(
        BY_VARIABLE,
        "filter: a = :v, with: { v: '{{ variables.v }}' }",
    );
    for (committed, value, pass) in [(Some(5), "old", 1), (None, "old", 1), (Some(0), "new", 2)] {
        let mut rig = Rig::with_variable(&file, Some("old"));
        rig.crash(committed.map(|rows| rig.count(rows)));
        rig.variables.insert("v".into(), "new".into());
        rig.recover();
        let load = rig.load();
        assert_eq!((load.mapping.target.name(), load.pass), (value, pass));
        assert_eq!(load.mapping.with["v"], value);
    }
}

#[test]
fn part_done_pass_goes_on_when_its_variable_is_gone() {
    let mut rig = Rig::with_variable(&with_load(BY_VARIABLE, ""), Some("old"));
    rig.crash(Some(rig.count(5)));
    rig.variables.clear();
    rig.recover();
    assert_eq!(rig.instance.state, InstanceState::Running);
}

#[test]
fn missing_variable_leaves_the_instance_recoverable_and_its_condition_undecided() {
    let mut rig = Rig::start(
        "workflow: flow\ntasks:\n  - { name: a, when: variables.v == 'yes', command: x }\n",
    );
    assert!(rig.view().recoverable);
    rig.assert_reason_has("reprise variable set v");
    assert_eq!(rig.first_step(None).detail, "It runs for the first time.");
    rig.variables.insert("v".into(), "no".into());
    rig.recover();
    assert_eq!(rig.instance.attempts[1].state, AttemptState::Skipped);
}

#[test]
fn current_definition_may_change_only_what_lets_a_part_done_load_go_on() {
    let mut rig = stopped_after(APPEND, 5);
    let filtered = with_load(APPEND, "filter: a > 0");
    assert!(
        rig.refusal_of(&filtered)
            .unwrap()
            .contains("has committed 5 rows")
    );
    assert_eq!(stopped_after(APPEND, 0).refusal_of(&filtered), None);
    let mut in_doubt = Rig::start(&with_load(APPEND, ""));
    in_doubt.crash(None);
    assert!(
        in_doubt
            .refusal_of(&filtered)
            .unwrap()
            .contains("may have committed")
    );

    let lenient = with_load(APPEND, "max_rejects: 9").replace("f.csv", "f.csv, nulls: NA");
    assert_eq!(rig.refusal_of(&lenient), None);
    rig.workflow = definition::parse(lenient.as_bytes()).unwrap().workflow;
    rig.recover();
    let load = rig.load();
    assert_eq!((load.pass, load.mapping.rules.max_rejects), (1, 9));
    assert!(
        matches!(&load.mapping.source, Source::Files { options, .. } if options.nulls == ["NA"])
    );
}

#[test]
fn only_an_append_is_warned_of_and_only_staged_rows_are_abandoned() {
    for (target, is_staged, left) in [
        (APPEND, false, "5 rows stay committed in orders."),
        (UPSERT, false, "5 rows stay committed in orders."),
        (REPLACE, true, "Nothing was changed in orders."),
        (FILE, true, "Nothing was changed in orders.csv."),
    ] {
        let mut rig = stopped_after(target, 5);
        let warning = (target == APPEND).then(|| "task load left 5 rows in orders.".to_owned());
        assert_eq!(has_appended_rows(&rig.instance), warning.is_some());
        assert_eq!(rows_left_part_done(&rig.instance), warning);
        assert_eq!(
            rig.view().receipts[0].staged_rows,
            if is_staged { 5 } else { 0 }
        );
        let effects = rig.apply(Event::Abort { by: "admin".into() }).effects;
        assert_eq!(
            effects,
            Vec::from_iter(is_staged.then_some(Effect::Abandon { attempt: 0 }))
        );
        rig.assert_reason_has(left);
    }
}

#[test]
fn running_load_is_abandoned_only_once_it_has_stopped() {
    let mut rig = Rig::start(&with_load(REPLACE, ""));
    let abandon = Effect::Abandon { attempt: 0 };
    assert!(
        !rig.apply(Event::Abort { by: "admin".into() })
            .effects
            .contains(&abandon)
    );
    assert_eq!(rig.end(Outcome::Stopped).effects, [abandon]);
    rig.assert_reason_has("orders may have been replaced");
}

#[test]
fn recovery_from_a_task_drops_staged_rows_but_finishes_an_append() {
    for (target, pass) in [(APPEND, 1), (REPLACE, 2)] {
        let mut rig = stopped_after(target, 5);
        let effects = rig.recover_from(Some("load")).effects;
        assert_eq!(rig.load().pass, pass);
        assert_eq!(effects.contains(&Effect::Abandon { attempt: 0 }), pass == 2);
    }
}

#[test]
fn receipt_gives_each_attempts_range_and_what_recovery_saved() {
    let mut rig = Rig::start(&with_load(APPEND, ""));
    for rows in [100, 0, 50] {
        rig.pass(minutes(1));
        rig.commit(rows);
        rig.fail(Other);
        rig.recover();
    }
    assert!(!rig.view().receipts[0].is_final);
    rig.commit(7);
    rig.complete();
    let receipt = rig.view().receipts.remove(0);
    assert_eq!(
        (&*receipt.source, &*receipt.target),
        ("f.csv", "orders at sqlite:w.db")
    );
    assert!(receipt.adds_up && receipt.is_final && receipt.is_done);
    let ranges = receipt
        .attempts
        .iter()
        .map(|it| it.first_row.zip(it.last_row));
    assert_eq!(
        Vec::from_iter(ranges),
        [Some((1, 100)), None, Some((101, 150)), Some((151, 157))]
    );
    assert_eq!(
        receipt.attempts[2].covered.as_ref().unwrap().last,
        "last of 3"
    );
    assert_eq!(
        (
            receipt.rows.read,
            receipt.saved_rows,
            receipt.saved_milliseconds
        ),
        (157, 150, 120_000)
    );

    rig.fail(Other);
    rig.recover_from(Some("load"));
    assert_eq!(
        rig.view().receipts[0].rows.read,
        0,
        "a new pass has a new receipt"
    );
}

#[test]
fn receipt_owns_up_to_counts_that_do_not_add_up() {
    let mut rig = Rig::start(&with_load(APPEND, ""));
    let mut count: Count = rig.count(5);
    count.rows[0].rows.read = 6;
    rig.apply(Event::Counted(count));
    assert!(!rig.view().receipts[0].adds_up);
}

#[test]
fn crashed_load_ran_at_least_until_its_last_count() {
    let mut rig = Rig::start(&with_load(APPEND, ""));
    let last_alive = rig.now;
    rig.pass(minutes(1));
    rig.commit(5);
    rig.pass(minutes(60));
    let counts = vec![rig.count(6)];
    rig.apply(Event::OwnerDied { last_alive, counts });
    assert_eq!(
        rig.view().receipts[0].attempts[0].milliseconds,
        Some(60_000)
    );
}

#[test]
fn recovery_saves_nothing_until_it_goes_on_from_the_checkpoint() {
    let mut rig = stopped_after(APPEND, 5);
    rig.recover();
    rig.commit(0);
    rig.fail(Other);
    assert_eq!(rig.view().receipts[0].saved_rows, 0);
    rig.recover();
    rig.commit(0);
    rig.complete();
    assert_eq!(rig.view().receipts[0].saved_rows, 5);
}

#[test]
fn recovery_saves_no_reading_of_a_queue() {
    let queue = "url: 'amqp://broker', queue: orders, idle_time: 1s";
    let mut rig = Rig::start(&with_load(APPEND, "").replace("file: f.csv", queue));
    rig.commit(5);
    rig.fail(Other);
    rig.recover();
    rig.commit(2);
    let receipt = rig.view().receipts.remove(0);
    assert_eq!((receipt.rows.read, receipt.saved_rows), (7, 0));
}
