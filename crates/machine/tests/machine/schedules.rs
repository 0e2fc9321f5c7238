use std::time::Duration;

use definition::Schedule;
use machine::{AlertWatch, Instance, MAX_CATCH_UP, ScheduleState, Verdict};
use model::{
    Date, InstanceId, InstanceState, Lateness, Missed, Params, ScheduleSpec, Timestamp, VersionId,
};

/// Minutes from a midnight.
fn at(minutes: i64) -> Timestamp {
    Timestamp::from_second(1_800_057_600 + minutes * 60).unwrap()
}

fn spec(cron: &str, missed: Missed) -> ScheduleSpec {
    ScheduleSpec {
        cron: Some(cron.into()),
        missed,
        ..ScheduleSpec::default()
    }
}

/// The minutes that became due, and what is said of the missed ones.
fn advance(state: &mut ScheduleState, up_since: i64, now: i64) -> (Vec<i64>, Option<String>) {
    let schedule = Schedule::new(state.spec.clone()).unwrap();
    let missed = state.advance(&schedule, at(up_since), machine::Absence::Away, at(now));
    let due = state.due.drain(..);
    let due = due.map(|due| due.at.duration_since(at(0)).as_mins());
    (due.collect(), missed.and_then(|tick| tick.reason))
}

fn each_minute(missed: Missed) -> ScheduleState {
    ScheduleState::new(spec("* * * * *", missed), at(0))
}

#[test]
fn missed_ticks_follow_the_policy_and_those_that_do_not_run_are_counted() {
    let after_outage = |missed| advance(&mut each_minute(missed), 5, 5);
    assert_eq!(after_outage(Missed::All), (vec![1, 2, 3, 4, 5], None));
    let (due, missed) = after_outage(Missed::Latest);
    assert!(
        due == [5]
            && missed
                .unwrap()
                .starts_with("4 ticks, up to Sat 2027-01-16 00:04")
    );
    let (due, missed) = after_outage(Missed::None);
    assert!(due.is_empty() && missed.unwrap().starts_with("5 ticks"));
    assert_eq!(
        advance(&mut each_minute(Missed::None), 0, 1),
        (vec![1], None)
    );
}

#[test]
fn outage_of_decades_makes_up_a_bounded_number() {
    let now = 30 * 365 * 24 * 60;
    let (due, missed) = advance(&mut each_minute(Missed::All), now, now);
    assert!(due.into_iter().eq(now + 1 - MAX_CATCH_UP as i64..=now));
    assert!(missed.unwrap().starts_with("Over 1,000 ticks"));
}

#[test]
fn pause_makes_no_back_runs_and_costs_no_later_tick() {
    let mut minutely = each_minute(Missed::All);
    minutely.pass_over(at(10));
    assert_eq!(advance(&mut minutely, 11, 11), (vec![11], None));

    let mut daily = ScheduleState::new(spec("0 12 * * *", Missed::None), at(0));
    daily.pass_over(at(11 * 60));
    assert_eq!(advance(&mut daily, 0, 12 * 60), (vec![12 * 60], None));
}

#[test]
fn new_times_make_no_back_runs_and_a_new_policy_loses_none() {
    let mut state = ScheduleState::new(spec("0 12 * * *", Missed::All), at(0));
    state.respecify(spec("0 * * * *", Missed::All), at(200));
    state.respecify(spec("0 * * * *", Missed::Latest), at(250));
    assert_eq!(advance(&mut state, 0, 250), (vec![240], None));
}

#[test]
fn clock_set_back_repeats_no_tick_and_a_wrong_year_does_not_silence_the_schedule() {
    let mut state = each_minute(Missed::Latest);
    advance(&mut state, 30, 30);
    assert_eq!(advance(&mut state, 0, 20), (vec![], None));
    assert_eq!(advance(&mut state, 0, 31), (vec![31], None));

    advance(&mut state, 600_000, 600_000);
    assert_eq!(advance(&mut state, 0, 40), (vec![], None));
    assert_eq!(advance(&mut state, 0, 41), (vec![41], None));
}

#[test]
fn lateness_counts_from_the_tick_and_length_from_the_start() {
    let id = InstanceId(1);
    let (name, by) = (String::from("w"), String::new());
    let mut instance =
        Instance::queued(id, name, VersionId(1), Params::new(), Date::ZERO, by, at(0));
    let judge = |instance: &Instance, kind, now| {
        AlertWatch::new(id, at(0), kind, Duration::from_secs(600)).judge(instance, at(now))
    };
    let is_late = |verdict| matches!(verdict, Verdict::Late(_));
    assert!(is_late(judge(&instance, Lateness::NotStarted, 10)));
    assert_eq!(
        judge(&instance, Lateness::TooLong, 10),
        Verdict::AskAgain(at(20))
    );

    (instance.state, instance.started_at) = (InstanceState::Running, Some(at(4)));
    assert_eq!(judge(&instance, Lateness::NotStarted, 10), Verdict::InTime);
    assert_eq!(
        judge(&instance, Lateness::TooLong, 10),
        Verdict::AskAgain(at(14))
    );
    assert!(is_late(judge(&instance, Lateness::TooLong, 14)));

    (instance.state, instance.ended_at) = (InstanceState::Failed, Some(at(6)));
    assert_eq!(judge(&instance, Lateness::TooLong, 14), Verdict::InTime);
    assert_eq!(
        judge(&instance, Lateness::NotCompleted, 7),
        Verdict::AskAgain(at(10))
    );
    assert!(is_late(judge(&instance, Lateness::NotCompleted, 10)));
    instance.state = InstanceState::Completed;
    assert_eq!(
        judge(&instance, Lateness::NotCompleted, 10),
        Verdict::InTime
    );
}
