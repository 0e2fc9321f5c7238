use std::time::Duration;

use definition::{Schedule, Workflow};
use model::Timestamp;

use crate::{parsed, problems};

fn file(schedule: &str) -> String {
    format!(
        "workflow: w\nschedule: {{ {schedule} }}\nparameters: {{ limit: 10 }}\n\
         tasks: [{{ name: a, command: 'true' }}]\n"
    )
}

fn workflow(schedule: &str) -> Workflow {
    parsed(&file(schedule)).workflow
}

fn schedule(text: &str) -> Schedule {
    workflow(text).schedule.unwrap()
}

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn next(text: &str, after: &str, count: usize) -> Vec<String> {
    let schedule = schedule(text);
    let ticks = schedule.ticks_after(at(after)).take(count);
    ticks.map(|tick| schedule.moment(tick).local).collect()
}

fn on(text: &str, date: &str) -> Vec<Timestamp> {
    let date = date.parse().unwrap();
    schedule(text).ticks_on(date, date).collect()
}

#[test]
fn time_that_the_clocks_skip_runs_once_when_they_have() {
    assert_eq!(
        next(
            "cron: '0 */2 * * *', timezone: America/Toronto",
            "2026-03-08T04:30Z",
            3
        ),
        [
            "Sun 2026-03-08 00:00 EST",
            "Sun 2026-03-08 04:00 EDT",
            "Sun 2026-03-08 06:00 EDT"
        ]
    );
    for cron in ["30 2 * * *", "0,30 2 * * *", "0 2,3 * * *"] {
        let text = format!("cron: '{cron}', timezone: America/Toronto");
        assert_eq!(on(&text, "2026-03-08"), [at("2026-03-08T03:00-04:00")]);
    }
}

#[test]
fn time_that_the_clocks_repeat_runs_once() {
    let in_paris = |cron: &str| format!("cron: '{cron}', timezone: Europe/Paris");
    let nightly = in_paris("30 2 * * *");
    assert_eq!(on(&nightly, "2026-10-25"), [at("2026-10-25T00:30Z")]);
    for restart in ["2026-10-25T00:45Z", "2026-10-25T01:10Z"] {
        assert_eq!(next(&nightly, restart, 1), ["Mon 2026-10-26 02:30 CET"]);
    }
    let daytime = on(&in_paris("0 7-21 * * *"), "2026-10-25");
    assert_eq!((daytime.len(), daytime[0]), (15, at("2026-10-25T06:00Z")));
    assert_eq!(on(&in_paris("30 2,14 * * *"), "2026-10-25").len(), 2);
    assert_eq!(on(&in_paris("0 * * * *"), "2026-10-25").len(), 25);
}

#[test]
fn weekdays_and_days_mean_what_they_do_in_a_crontab() {
    let dates = |cron: &str, count| -> Vec<String> {
        let times = next(&format!("cron: '{cron}'"), "2026-01-02T00:00Z", count);
        times.iter().map(|time| time[9..14].to_owned()).collect()
    };
    assert_eq!(dates("0 9 * * 1", 1), ["01-05"]);
    for sunday in ["0 9 * * 0", "0 9 * * 7", "0 9 * * SUN", "@weekly"] {
        assert_eq!(dates(sunday, 1), ["01-04"], "{sunday}");
    }
    assert_eq!(
        dates("0 6 1 * 1", 6),
        ["01-05", "01-12", "01-19", "01-26", "02-01", "02-02"]
    );
    assert_eq!(dates("0 6 L * *", 2), ["01-31", "02-28"]);
    assert_eq!(dates("0 6 * * 5#2", 2), ["01-09", "02-13"]);
}

/// A restart asks for the next tick from any moment, and must find what a server that stayed up does.
#[test]
fn ticks_around_a_change_of_clocks_do_not_depend_on_when_they_are_asked_for() {
    let changes = [
        ("America/Toronto", "2026-03-08T07:00Z"),
        ("Europe/Paris", "2026-10-25T01:00Z"),
        ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
        ("Australia/Lord_Howe", "2026-10-03T15:30Z"),
        ("America/Santiago", "2026-09-06T04:00Z"),
        ("America/Havana", "2026-11-01T05:00Z"),
    ];
    let crons = [
        "30 2 * * *",
        "0 0 * * *",
        "15,45 0-3 * * *",
        "*/20 * * * *",
        "0 */2 * * *",
    ];
    let (mut random, hours) = (fastrand::Rng::with_seed(6), Duration::from_secs(3 * 3600));
    for ((zone, change), cron) in changes.iter().flat_map(|it| crons.map(|cron| (it, cron))) {
        let schedule = schedule(&format!("cron: '{cron}', timezone: {zone}"));
        let start = at(change) - hours;
        let ticks: Vec<_> = schedule.ticks_after(start).take(25).collect();
        assert!(ticks.is_sorted_by(|a, b| a < b), "{cron} in {zone}");
        let random = (0..40).map(|_| start + Duration::from_millis(random.u64(..21_600_000)));
        for moment in random.chain([at(change), at(change) - Duration::from_secs(1)]) {
            let expected = ticks.iter().copied().find(|tick| *tick > moment);
            assert_eq!(
                schedule.after(moment),
                expected,
                "{cron} in {zone}, {moment}"
            );
        }
    }
}

#[test]
fn days_are_left_out_by_the_date_in_the_zone() {
    let text = "cron: '30 0 * * *', timezone: Asia/Tokyo, except: [Sat, sunday, 12-25, 2026-12-28]";
    assert_eq!(
        next(text, "2026-12-23T00:00Z", 2),
        ["Thu 2026-12-24 00:30 JST", "Tue 2026-12-29 00:30 JST"]
    );
    let date = schedule(text).date_of(at("2026-12-23T15:30Z"));
    assert_eq!(date.to_string(), "2026-12-24");
}

#[test]
fn interval_keeps_to_the_same_times_whenever_it_begins() {
    assert_eq!(
        next("every: 6h, except: sat", "2027-01-01T17:59:59.9Z", 2),
        ["Fri 2027-01-01 18:00 UTC", "Sun 2027-01-03 00:00 UTC"]
    );
    assert_eq!(
        next("every: 1h, timezone: Asia/Kolkata", "2020-01-01T00:00Z", 1),
        ["Wed 2020-01-01 06:00 IST"]
    );
}

#[test]
fn schedule_limits_a_workflow_to_one_and_is_no_change_of_meaning() {
    let (one, other) = (
        workflow("every: 1h"),
        workflow("cron: '@daily', params: { limit: 1 }"),
    );
    let none = parsed(&file("").replace("schedule: {  }\n", "")).workflow;
    assert_eq!((one.max_running, none.max_running), (Some(1), None));
    assert_eq!([one.fingerprint, other.fingerprint], [none.fingerprint; 2]);
    let three = parsed(&(file("every: 1h") + "max_running: 3")).workflow;
    assert_eq!(three.max_running, Some(3));
}

#[test]
fn bad_schedule_is_refused_at_its_place() {
    for (text, place, words) in [
        ("cron: '0 0 * * * *'", "'0 0", "five fields"),
        ("cron: '61 * * * *'", "'61", "not a cron pattern"),
        ("cron: '*/0 * * * *'", "'*/0", "not a cron pattern"),
        ("cron: '0 0 30 2 *'", "'0 0", "No day matches"),
        ("cron: '@reboot'", "'@re", "@daily"),
        ("cron: '@daily', every: 1h", "1h", "cannot have both"),
        ("timezone: UTC", "{ time", "Say when"),
        ("every: 500ms", "500", "from 1s"),
        ("every: 1h, timezone: Paris", "Paris", "not a time zone"),
        ("every: 1h, except: [sat, 02-30]", "02-30", "not a day"),
        ("cron: '0 9 * * 1', except: [mon]", "[mon", "every day"),
        ("every: 1h, missed: lates", "lates", "`latest`"),
        ("every: 1h, params: { limit: many }", "many", "a number"),
        ("every: 1h, params: { limt: 2 }", "2 }", "`limit`"),
        (
            "every: 1h, alert: { not_started_after: soon }",
            "soon",
            "a unit",
        ),
        ("evry: 1h", "evry", "`every`"),
    ] {
        let file = file(text);
        let found = problems(&file);
        let column = file.lines().nth(1).unwrap().find(place).unwrap() as u32 + 1;
        let location = found[0].location.unwrap();
        assert!(
            found.len() == 1 && found[0].message.contains(words),
            "{text}: {found:?}"
        );
        assert_eq!((location.line, location.column), (2, column), "{text}");
    }
    let required = problems(&file("every: 1h").replace("10", "null"));
    assert!(
        required[0].message.contains("under `params`"),
        "{required:?}"
    );
}
