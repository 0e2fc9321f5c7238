use machine::Event;
use model::{
    FailureClass::{self, ReadAudit, TargetConnection},
    InstanceState,
};

use crate::rig::{ONE_COMMAND, Rig, minutes};

/// With a budget of 10, it is running its sixth recovery attempt.
fn on_attempt_six() -> Rig {
    let mut rig = Rig::start(ONE_COMMAND);
    rig.settings.attempts.target_connection = 10;
    (0..6).for_each(|_| rig.fail_and_wait(TargetConnection));
    rig
}

#[test]
fn each_class_gets_exactly_its_own_budget() {
    for (budget, &class) in (0..).zip(FailureClass::ALL) {
        let mut rig = Rig::start(ONE_COMMAND);
        rig.settings.attempts[class] = budget;
        for _ in 0..=budget {
            assert!(rig.instance.state.is_live(), "{class}");
            rig.fail_and_wait(class);
        }
        assert_eq!(
            (rig.instance.state, rig.instance.recoveries),
            (InstanceState::Failed, budget),
            "{class}"
        );
        assert_eq!(rig.instance.attempts.len(), budget as usize + 1, "{class}");
    }
}

#[test]
fn same_failure_within_thirty_minutes_goes_on_counting() {
    let mut rig = on_attempt_six();
    rig.pass(minutes(29));
    rig.fail(TargetConnection);
    rig.assert_reason_has("recovery attempt 7 of 10");
}

#[test]
fn thirty_minutes_of_running_end_the_session() {
    let mut rig = on_attempt_six();
    rig.pass(minutes(31));
    rig.fail(TargetConnection);
    rig.assert_reason_has("recovery attempt 1 of 10");
}

#[test]
fn another_class_has_its_own_counter_and_running_time_adds_up_across_it() {
    let mut rig = on_attempt_six();
    rig.pass(minutes(20));
    rig.fail(ReadAudit);
    rig.assert_reason_has("recovery attempt 1 of 3");
    rig.pass(minutes(12));
    rig.fail(TargetConnection);
    rig.assert_reason_has("recovery attempt 1 of 10");
}

#[test]
fn waiting_does_not_end_a_session() {
    let mut rig = Rig::start(ONE_COMMAND);
    rig.settings.retry_interval_seconds = 3600;
    (0..4).for_each(|_| rig.fail_and_wait(TargetConnection));
    assert_eq!(rig.instance.state, InstanceState::Failed);
}

#[test]
fn downtime_does_not_end_a_session() {
    let mut rig = on_attempt_six();
    let last_alive = rig.now + minutes(1);
    rig.now += minutes(600);
    rig.apply(Event::OwnerDied {
        last_alive,
        counts: Vec::new(),
    });
    assert_eq!(rig.instance.attempts[6].ended_at, Some(last_alive));
    rig.fail(TargetConnection);
    rig.assert_reason_has("recovery attempt 7 of 10");
}

#[test]
fn task_of_a_dead_process_starts_at_once_only_the_first_time() {
    let mut rig = Rig::start(ONE_COMMAND);
    assert_eq!(rig.crash(None).effects.len(), 1);
    assert_eq!(rig.crash(None).effects, []);
    assert_eq!(rig.wake_at, Some(rig.now + rig.settings.retry_interval()));
}

#[test]
fn delay_is_the_interval_however_many_attempts_there_have_been() {
    let mut rig = Rig::start(ONE_COMMAND);
    rig.settings.attempts.target_connection = 2_000;
    for _ in 0..1_100 {
        rig.fail(TargetConnection);
        assert_eq!(rig.wake_at, Some(rig.now + rig.settings.retry_interval()));
        rig.pass(rig.settings.retry_interval());
    }
}

#[test]
fn own_retry_applies_in_manual_mode_but_not_to_a_crash_and_is_refilled_by_recovery() {
    let file = "workflow: flow\ntasks:\n  - { name: work, command: work, retry: { attempts: 1, interval: 5s } }\n";
    let mut rig = Rig::start(file);
    rig.fail_and_wait(TargetConnection);
    rig.fail_and_wait(TargetConnection);
    assert_eq!(
        (rig.instance.state, rig.instance.attempts.len()),
        (InstanceState::Failed, 2)
    );
    rig.recover();
    rig.fail(TargetConnection);
    rig.assert_reason_has("for retry 1");

    let mut rig = Rig::start(file);
    rig.crash(None);
    assert_eq!(rig.instance.state, InstanceState::Interrupted);
}

#[test]
fn crash_spends_no_attempt_while_the_task_runner_is_disabled() {
    let mut rig = Rig::start(ONE_COMMAND);
    rig.runner_is_off = true;
    assert_eq!(rig.crash(None).effects, []);
    let by = "admin".into();
    rig.try_apply(Event::RetryNow { by }).unwrap_err();
    rig.pass(rig.settings.retry_interval());
    let spent = |it: &machine::Instance| (it.recoveries, it.sessions[0].attempts_used);
    assert_eq!(spent(&rig.instance), (0, 0));

    rig.runner_is_off = false;
    assert_eq!(rig.apply(Event::Tick).effects.len(), 1);
    assert_eq!(spent(&rig.instance), (1, 1));
}

#[test]
fn time_out_during_the_wait_for_a_recovery_is_not_counted_as_one() {
    let recoveries = |rig: &Rig| {
        let facts = rig.instance.facts().into_iter();
        facts
            .filter(|it| it.measure == model::Measure::Recovery)
            .count()
    };
    let mut rig = Rig::start(&format!("timeout: 1h\n{ONE_COMMAND}"));
    rig.fail_and_wait(TargetConnection);
    assert_eq!(recoveries(&rig), 1);
    rig.fail(TargetConnection);
    rig.now += minutes(61);
    rig.apply(Event::Tick);
    rig.assert_reason_has("timeout");
    assert_eq!(recoveries(&rig), 1);
}
