//! Start keys, schedules and ranges.

use futures_util::future::join_all;
use machine::ScheduleState;
use model::{Date, InstanceId, Moment, Params, ScheduleSpec, Tick, TickOutcome};
use store::{HISTORY_LENGTH, RangePlan, Saved, ScheduleSave, StartKey, StoredSchedule};

use crate::{NOW, instance, open, save};

pub async fn one_of_many_starts_with_a_key_is_kept(url: &str) {
    let store = open(url).await;
    let mut rivals: Vec<_> = (1..=20).map(|id| instance(id, "")).collect();
    for rival in &mut rivals {
        rival.scheduled_at = Some(NOW);
    }
    let (together, later) = rivals.split_at(19);
    let mut saves = join_all(together.iter().map(|it| save(&store, it, (1, 1, 1)))).await;
    saves.push(save(&store, &later[0], (1, 1, 1)).await);

    assert_eq!(saves[0], Saved::Durable);
    assert_eq!(saves[1..], [Saved::Fenced; 19]);
    let holder = store.started_with(&StartKey::new("tick", &[&NOW])).await;
    assert_eq!(holder.unwrap(), Some(InstanceId(1)));
    assert_eq!(store.instances(None, &[], None, 50).await.unwrap().len(), 1);
    assert_eq!(store.events(InstanceId(2)).await.unwrap(), []);
    assert_ne!(
        StartKey::new("k", &[&"a b", &"c"]),
        StartKey::new("k", &[&"a", &"b c"])
    );
}

pub async fn schedule_saved_by_two_keeps_one_and_a_bounded_history(url: &str) {
    let store = open(url).await;
    let save = async |follows, revision, numbers: std::ops::Range<i64>| {
        let mut schedule = StoredSchedule {
            id: "flow:a".into(),
            workflow: "flow".into(),
            paused_by: None,
            revision: follows,
            state: ScheduleState::new(ScheduleSpec::default(), NOW),
        };
        schedule.state.entries = numbers.end;
        let tick = |number: i64| Tick {
            time: Moment {
                at: NOW,
                local: format!("{number} by {revision}"),
            },
            outcome: TickOutcome::Skipped,
            reason: None,
            instance: None,
            state: None,
        };
        let history: Vec<_> = numbers.map(tick).collect();
        let save = ScheduleSave {
            schedule: &schedule,
            revision,
            history: &history,
            events: &[],
            mails: &[],
        };
        !store.save_schedules(&[save]).await.unwrap().is_empty()
    };
    assert!(save(None, 1, 0..10).await);
    assert!(!save(None, 2, 0..10).await);
    assert!(save(Some(1), 3, 10..450).await);
    assert!(!save(Some(1), 4, 10..460).await);

    let history = store.schedule_history("flow:a").await.unwrap();
    assert_eq!(history.len() as i64, HISTORY_LENGTH);
    assert_eq!(history[0].time.local, "449 by 3");
    assert_eq!(history[199].time.local, "250 by 3");

    assert!(!store.delete_schedule("flow:a", Some(1)).await.unwrap());
    assert!(store.delete_schedule("flow:a", Some(3)).await.unwrap());
    assert!(!save(Some(3), 5, 450..451).await, "it came back");
    assert_eq!(store.schedules(None).await.unwrap(), []);
    assert_eq!(store.schedule_history("flow:a").await.unwrap(), []);
}

pub async fn workflow_has_one_live_range_and_a_canceled_one_stays_ended(url: &str) {
    let store = open(url).await;
    let plan = RangePlan {
        workflow: "flow".into(),
        from: Date::ZERO,
        to: Date::ZERO,
        params: Params::new(),
        steps: Vec::new(),
        started_by: "admin".into(),
        created_at: NOW,
    };
    let id = store.add_range(&plan).await.unwrap().unwrap();
    assert_eq!(store.add_range(&plan).await.unwrap(), None);
    store.move_range(id, 2, true).await.unwrap();
    store.move_range(id, 1, false).await.unwrap();
    assert_eq!(store.live_ranges().await.unwrap(), [id]);

    assert!(store.cancel_range(id, "admin").await.unwrap());
    store.move_range(id, 3, true).await.unwrap();
    let next = store.add_range(&plan).await.unwrap().unwrap();
    let ranges = store.ranges().await.unwrap();
    let found: Vec<_> = ranges
        .iter()
        .map(|it| (it.id, it.is_live, it.done))
        .collect();
    assert_eq!(found, [(next, true, 0), (id, false, 3)]);
}
