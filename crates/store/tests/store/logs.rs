use model::{EventFilter, UserAction};
use store::{Aging, Audit, EventSearch, FoundEvents};

use super::*;

fn event(severity: Severity, task: Option<&str>, message: &str) -> EventView {
    EventView {
        at: NOW,
        severity,
        task: task.map(str::to_owned),
        message: message.into(),
    }
}

fn audit(user: &str, command: &str, subject: &str) -> Audit {
    Audit {
        action: UserAction {
            user: user.into(),
            command: command.into(),
            subject: subject.into(),
            detail: String::new(),
        },
        severity: Severity::Info,
        is_access: command == "Log in",
        instance: None,
        workflow: None,
    }
}

fn search(filter: &EventFilter) -> EventSearch<'_> {
    EventSearch {
        filter,
        after: -1,
        before: i64::MAX,
        sees_access: true,
        limit: 100,
        reach: 100,
        time_of: |_| NOW,
    }
}

fn ids(found: &FoundEvents) -> Vec<i64> {
    found.events.iter().map(|event| event.id.0).collect()
}

fn filter(json: &str) -> EventFilter {
    serde_json::from_str(&format!("{{{json}}}")).unwrap()
}

pub async fn each_filter_finds_its_events_across_the_three_tables(url: &str) {
    let store = open(url).await.on_node("a");
    // Its start has the id 1, and its event 1101. The tick is no user's start.
    let (by_hand, mut by_tick) = (instance(1, ""), instance(2, ""));
    (by_tick.scheduled_at, by_tick.workflow) = (Some(NOW), "other".into());
    for instance in [&by_hand, &by_tick] {
        assert_eq!(save(&store, instance, (1, 1, 1)).await, Saved::Durable);
    }
    let failure = event(Severity::Error, Some("load"), "ÉCHEC at 50% \0");
    store.add_event(10, by_hand.id, &failure).await.unwrap();
    let elsewhere = store.clone().on_node("b");
    let lost = [(20, event(Severity::Warning, None, "Mail is lost at 500."))];
    for _ in 0..2 {
        elsewhere.add_domain_events(&lost).await.unwrap();
        store
            .add_audit(30, &audit("ann", "Log in", ""))
            .await
            .unwrap();
    }
    let cancel = Audit {
        instance: Some(by_hand.id),
        ..audit("bob", "Cancel instance", "it\0")
    };
    elsewhere.add_audit(40, &cancel).await.unwrap();

    let expected: [(&str, &[i64]); 19] = [
        ("", &[2101, 1101, 40, 30, 20, 10, 1]),
        (r#""kind": "domain""#, &[20]),
        (r#""kind": "instance""#, &[2101, 1101]),
        (r#""kind": "task""#, &[10]),
        (r#""kind": "user""#, &[40, 30, 1]),
        (r#""kind": "user", "starts": false"#, &[40, 30]),
        (r#""kind": "task", "user": "bob""#, &[]),
        (r#""severity": "warning""#, &[20, 10]),
        (r#""severity": "error", "node": "a""#, &[10]),
        (r#""node": "b""#, &[40, 20]),
        (r#""workflow": "flow""#, &[1101, 40, 10, 1]),
        (
            r#""instance": "0000000000001", "node": "a""#,
            &[1101, 10, 1],
        ),
        (r#""text": "LOAD échec""#, &[10]),
        (r#""text": "50%""#, &[10]),
        (r#""text": "severity""#, &[]),
        (r#""text": "start FLOW""#, &[1]),
        (r#""user": "admin", "subject": "flow""#, &[1]),
        (r#""command": "Log in""#, &[30]),
        (r#""command": "Start workflow""#, &[1]),
    ];
    for (json, wanted) in expected {
        let found = store.search_events(&search(&filter(json))).await.unwrap();
        assert_eq!(
            (ids(&found).as_slice(), found.next),
            (wanted, None),
            "{json}"
        );
    }
    for json in ["", r#""user": "ann""#, r#""text": "log""#] {
        let filter = filter(json);
        let as_viewer = EventSearch {
            sees_access: false,
            ..search(&filter)
        };
        assert!(!ids(&store.search_events(&as_viewer).await.unwrap()).contains(&30));
    }
    let choices = store.event_choices().await.unwrap();
    assert_eq!(choices.nodes, ["a", "b"]);
    assert_eq!(
        choices.commands,
        ["Cancel instance", "Log in", "Start workflow"]
    );
}

pub async fn bounded_search_goes_on_without_a_gap_or_a_repeat(url: &str) {
    let store = open(url).await;
    let word = |id: i64| {
        if id % 17 == 0 || id > 190 {
            "needle"
        } else {
            "hay"
        }
    };
    let (audits, events): (Vec<i64>, _) = (1..=200).partition(|id| id % 5 == 0);
    let events = events
        .iter()
        .map(|id| (*id, event(Severity::Info, None, word(*id))));
    store
        .add_domain_events(&Vec::from_iter(events))
        .await
        .unwrap();
    for id in audits {
        store
            .add_audit(id, &audit("ann", "Edit", word(id)))
            .await
            .unwrap();
    }
    let filter = filter(r#""text": "needle""#);
    let wanted = Vec::from_iter((1..=200).rev().filter(|id| word(*id) == "needle"));
    for (limit, reach) in [(3, 1), (3, 10), (1, 30), (50, 39), (4, 1_000)] {
        let (mut all, mut was_cut_short) = (Vec::new(), false);
        let mut before = Some(i64::MAX);
        while let Some(cursor) = before {
            let page = EventSearch {
                before: cursor,
                limit,
                reach,
                ..search(&filter)
            };
            let found = store.search_events(&page).await.unwrap();
            assert!(found.events.len() <= limit as usize);
            all.extend(ids(&found));
            was_cut_short |= found.is_cut_short;
            before = found.next.map(|id| id.0);
        }
        assert_eq!(all, wanted, "{limit} at a time, among {reach}");
        assert!(was_cut_short == (reach < 1_000) || limit == 1);
    }
}

pub async fn instance_goes_whole_and_leaves_the_mail_that_covers_another(url: &str) {
    let store = open(url).await;
    let ids = [1, 2, 3, 4].map(InstanceId);
    for id in ids {
        let mut instance = instance(id.0, "");
        instance.scheduled_at = Timestamp::from_second(id.0).ok();
        if id.0 < 4 {
            instance.state = InstanceState::Completed;
        }
        assert_eq!(save(&store, &instance, (1, 1, 1)).await, Saved::Durable);
    }
    let wanted = async || {
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            store.still_wanted(&ids).await.unwrap(),
        ))
    };
    assert_eq!(wanted().await, ids, "their mails are unsent");
    let first_mail = "(SELECT id FROM mails WHERE instance_id = 1)";
    raw(url, "UPDATE mails SET next_try_at = NULL").await;
    raw(
        url,
        &format!("UPDATE mails SET covered_by = {first_mail} WHERE instance_id < 3"),
    )
    .await;
    raw(
        url,
        "UPDATE attempts SET rejected = 2 WHERE instance_id = 3",
    )
    .await;
    assert_eq!(store.count_open_rejects().await.unwrap(), 2);
    assert_eq!(wanted().await, ids, "their mails' fates are not counted");
    crate::statistics::count(&store).await;
    store.set_resolved(ids[2], "work", 0, 1).await.unwrap();
    assert_eq!(store.count_open_rejects().await.unwrap(), 1);
    assert_eq!(
        wanted().await,
        ids[2..],
        "one has an open reject, and one is the latest"
    );
    store.set_resolved(ids[2], "work", 0, 2).await.unwrap();
    assert_eq!(wanted().await, ids[3..]);
    assert_eq!(store.count_open_rejects().await.unwrap(), 0);
    raw(
        url,
        "UPDATE attempts SET rejected = 5 WHERE instance_id = 3",
    )
    .await;
    assert_eq!(store.count_open_rejects().await.unwrap(), 3);
    store.note_cleaned_logs(&ids).await.unwrap();

    let removed = store.remove_instances(&[ids[0], ids[2], ids[3]]).await;
    assert_eq!(removed.unwrap(), 2, "a live one stays");
    for table in [
        "attempts",
        "events",
        "start_keys",
        "inboxes",
        "mails",
        "facts",
        "cleaned_logs",
    ] {
        let left =
            format!("SELECT CAST(instance_id AS TEXT) FROM {table} WHERE instance_id IN (1, 3)");
        assert_eq!(raw(url, &left).await, [""; 0], "{table}");
    }
    let loose = || store.remove_aged(Aging::LooseMails, i64::MAX, 10);
    assert_eq!(loose().await.unwrap(), 0);
    assert_eq!(store.mails_of(ids[1]).await.unwrap().len(), 1);
    store.remove_instances(&ids[1..2]).await.unwrap();
    assert_eq!(loose().await.unwrap(), 1);
    assert_eq!(store.mails_of(ids[3]).await.unwrap().len(), 1);
}

pub async fn older_store_keeps_its_events_and_starts(url: &str) {
    let dialect = if url.starts_with("postgres") {
        "postgres"
    } else {
        "sqlite"
    };
    let mut script = match dialect {
        "postgres" => "CREATE SCHEMA reprise; SET search_path = reprise;".to_owned(),
        _ => String::new(),
    };
    let files = std::fs::read_dir(format!("../../migrations/{dialect}")).unwrap();
    let files = std::collections::BTreeSet::from_iter(files.map(|it| it.unwrap().path()));
    for file in files.iter().take(8) {
        script += &std::fs::read_to_string(file).unwrap();
    }
    script +=
        "CREATE TABLE migrations (number BIGINT PRIMARY KEY); INSERT INTO migrations VALUES (8);";
    for id in [1, 2] {
        let mut instance = instance(id, "");
        instance.params = Params::from([("odd".into(), "\0 \\u0000".into())]);
        let body = serde_json::to_string(&instance).unwrap();
        script += &format!(
            "INSERT INTO instances VALUES ({id}, 'flow', 0, 'queued', 0, 0, 1, 1, 1, '{body}', '');"
        );
    }
    let failure =
        serde_json::to_string(&event(Severity::Error, Some("load"), "No \0 Disk")).unwrap();
    script += &format!(
        "INSERT INTO events VALUES (9, 2, '{failure}'); INSERT INTO start_keys VALUES ('tick 1', 2);"
    );
    sqlx::any::install_default_drivers();
    let writable = if dialect == "sqlite" {
        format!("{url}?mode=rwc")
    } else {
        url.to_owned()
    };
    let mut connection = AnyConnection::connect(&writable).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(script))
        .execute(&mut connection)
        .await
        .unwrap();
    connection.close().await.unwrap();

    let store = open(url).await;
    let of_failure = r#""kind": "task", "severity": "error", "workflow": "flow", "text": "disk""#;
    for (json, wanted) in [(of_failure, [9]), (r#""user": "admin""#, [1])] {
        let found = store.search_events(&search(&filter(json))).await.unwrap();
        assert_eq!(ids(&found), wanted);
    }
}
