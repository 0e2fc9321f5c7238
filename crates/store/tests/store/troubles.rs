use std::{sync::atomic::Ordering, time::Duration};

use machine::{Cause, Instance, Outage, Trouble};
use model::{
    ConnectionKey, FailureClass, InstanceFilter, InstanceId, InstanceState, MailId, MailKind,
    Timestamp,
};
use store::{Lease, Letter, OwnerId, Save, Saved, Search, Store};

use crate::{NEXT_KEY, NOW, instance, open};

async fn save(
    store: &Store,
    instance: &Instance,
    revision: i64,
    trouble: Option<Trouble>,
    letter: Option<Letter>,
) {
    let key = NEXT_KEY.fetch_add(1, Ordering::Relaxed);
    let save = Save {
        can_linger: false,
        key,
        start_key: None,
        instance,
        lease: Lease {
            owner: OwnerId(1),
            epoch: 1,
            revision,
        },
        attempts: vec![0],
        events: Vec::new(),
        mails: letter.map(|letter| (key, letter)).into_iter().collect(),
        trouble,
        holds_secret: &|_| false,
    };
    assert_eq!(store.save(save).await, Saved::Durable);
}

fn trouble(class: FailureClass, connection: &str, at: Timestamp) -> Trouble {
    Trouble {
        at: Some(at),
        cause: Some(Cause {
            class,
            database: Some(connection.into()),
            error: "refused".into(),
        }),
        connections: [None, Some(ConnectionKey::of(connection))],
    }
}

pub async fn filters_and_causes_follow_each_save(url: &str) {
    use FailureClass::{Other, TargetConnection};
    use InstanceState::{Completed, Failed, Waiting};
    let store = open(url).await;
    let earlier = NOW - Duration::from_secs(60);
    let down = trouble(TargetConnection, "dwh", NOW);
    for (id, state, trouble) in [
        (1, Failed, Some(down.clone())),
        (2, Failed, Some(trouble(Other, "mart", earlier))),
        (3, Failed, Some(down.clone())),
        (4, Waiting, Some(down.clone())),
        (5, Completed, None),
    ] {
        save(
            &store,
            &Instance {
                state,
                ..instance(id, "")
            },
            1,
            trouble,
            None,
        )
        .await;
    }
    let cause = down.cause.unwrap().id();
    let found = async |query: &str| {
        let mut filter = InstanceFilter::default();
        for (name, text) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            filter.set(name, text).unwrap();
        }
        let since = filter.trouble.since.as_ref().map(|_| (NOW, InstanceId(5)));
        let search = Search {
            since,
            ..Search::new(&filter, NOW, 10)
        };
        let ids = store.search_ids(&search).await.unwrap();
        let whole = store.search(&search).await.unwrap();
        assert!(whole.iter().map(|it| it.instance.id).eq(ids.clone()));
        (
            Vec::from_iter(ids.iter().map(|id| id.0)),
            store.causes(&search).await.unwrap(),
        )
    };
    for (query, ids) in [
        ("state=failed,completed&workflow=flow", vec![5, 3, 2, 1]),
        ("class=other", vec![2]),
        ("connection=DWH", vec![4, 3, 1]),
        ("connection=dwh&state=failed&cursor=0000000000003", vec![1]),
        ("connection=dwh&workflow=another", vec![]),
        ("since=1h", vec![5, 4, 3, 1]),
        ("since=1h&class=other", vec![]),
        (&format!("cause={cause}&state=waiting"), vec![4]),
    ] {
        assert_eq!(found(query).await.0, ids, "{query}");
    }
    let groups = found("").await.1;
    assert_eq!((groups.len(), groups[0]), (2, (cause, 2, InstanceId(3))));

    save(
        &store,
        &Instance {
            state: Completed,
            ..instance(3, "")
        },
        2,
        Some(Trouble::default()),
        None,
    )
    .await;
    assert_eq!(
        found("connection=dwh").await,
        (vec![4, 1], vec![(cause, 1, InstanceId(1))])
    );
}

pub async fn one_mail_covers_an_outage_until_it_is_over_or_an_hour_old(url: &str) {
    let store = open(url).await;
    // Each alert's outage, news and minute, and the instance whose mail must stand for it.
    let alerts = [
        (1, "gave up", 0, 1),
        (1, "gave up", 1, 1),
        (2, "gave up", 1, 3),
        (1, "gave up", 59, 1),
        (1, "gave up", 60, 5),
        (1, Outage::OVER, 61, 6),
        (1, Outage::OVER, 61, 6),
        (1, "gave up", 62, 8),
    ];
    for (id, (key, news, minute, cover)) in (1..).zip(alerts) {
        let letter = Letter {
            kind: MailKind::Alert,
            to: Vec::new(),
            delivered: Vec::new(),
            governors: Vec::new(),
            subject: news.into(),
            body: String::new(),
            queued_at: NOW + Duration::from_secs(minute * 60),
            outage: Some(Outage {
                key,
                news: news.into(),
                is_death: false,
            }),
        };
        save(&store, &instance(id, ""), 1, None, Some(letter)).await;
        // None is ever sent, as when the mail server is down, so each is looked at again and again.
        let due = store
            .due_mails(model::Channel::Email, Timestamp::MAX, MailId(0))
            .await
            .unwrap();
        store.cover_repeats(due).await.unwrap();
        assert_eq!(
            store.mails_of(InstanceId(id)).await.unwrap()[0]
                .instance
                .unwrap()
                .0,
            cover,
            "alert {id}"
        );
    }
    let unsent = store.unsent_mails().await.unwrap();
    assert_eq!(
        Vec::from_iter(unsent.iter().map(|it| it.instance.unwrap().0)),
        [8, 6, 5, 3, 1]
    );
}
