//! A restored store is behind its targets, by however much ran after the backup. An instance that
//! it knows goes on from the target's checkpoint. One that it never heard of must not start again
//! unasked, as a new instance has a new checkpoint, and would load the same rows.

use machine::{Instance, ScheduleState};
use model::InstanceId;
use sqlx::{AnyConnection, AssertSqlSafe};

use super::Restoration;
use crate::{Result, Store, instances::is_live, rows::json};

#[derive(Default)]
pub struct Rewound {
    pub live_instances: u64,
    pub schedules: u64,
    pub ranges: u64,
}

pub async fn run(store: &mut AnyConnection, order: &Restoration<'_>) -> Result<Rewound> {
    // Epochs grow by one with each change of hands, so the time is beyond all that a target has
    // seen, after any number of restores. It also shuts out a node that had been frozen.
    sqlx::query("UPDATE instances SET epoch = $1 WHERE state <> 'completed' AND epoch < $1")
        .bind(order.now.as_millisecond())
        .execute(&mut *store)
        .await?;
    let sql = format!("SELECT count(*) FROM instances WHERE {}", is_live());
    let count = sqlx::query_scalar(AssertSqlSafe(sql));
    let live: i64 = count.fetch_one(&mut *store).await?;
    let mut rewound = Rewound {
        live_instances: live.unsigned_abs(),
        ..Rewound::default()
    };
    if !order.catches_up {
        rewound.schedules = pass_over_ticks(store, order).await?;
        let cancel = "UPDATE ranges SET live = 0, canceled_by = 'a restore' WHERE live = 1";
        let canceled = sqlx::query(cancel).execute(&mut *store).await?;
        rewound.ranges = canceled.rows_affected();
        mark_live_instances(store).await?;
    }
    Ok(rewound)
}

async fn pass_over_ticks(store: &mut AnyConnection, order: &Restoration<'_>) -> Result<u64> {
    let all = sqlx::query_as("SELECT id, body FROM schedules WHERE body <> ''");
    let all: Vec<(String, String)> = all.fetch_all(&mut *store).await?;
    for (id, body) in &all {
        let mut state: ScheduleState = serde_json::from_str(body)?;
        state.pass_over(order.now);
        state.due.clear();
        sqlx::query("UPDATE schedules SET body = $2 WHERE id = $1")
            .bind(id)
            .bind(json(&state))
            .execute(&mut *store)
            .await?;
    }
    Ok(all.len() as u64)
}

async fn mark_live_instances(store: &mut AnyConnection) -> Result<()> {
    let mut last = InstanceId(0);
    loop {
        let sql = format!(
            "SELECT body FROM instances WHERE {} AND id > $1 ORDER BY id LIMIT 1000",
            is_live()
        );
        let page = sqlx::query_scalar(AssertSqlSafe(sql)).bind(last.0);
        let page: Vec<String> = page.fetch_all(&mut *store).await?;
        if page.is_empty() {
            return Ok(());
        }
        for body in page {
            let instance: Instance = serde_json::from_str(&body)?;
            last = instance.id;
            sqlx::query(
                "INSERT INTO rewound_instances (instance_id, recoveries_by_hand) VALUES ($1, $2) \
                 ON CONFLICT (instance_id) DO UPDATE SET recoveries_by_hand = excluded.recoveries_by_hand",
            )
            .bind(last.0)
            .bind(i64::from(instance.recoveries_by_hand))
            .execute(&mut *store)
            .await?;
        }
    }
}

impl Store {
    /// Whether the instance was live in a backup that was restored, and nobody has recovered it since.
    pub async fn is_rewound(&self, id: InstanceId, recoveries_by_hand: u32) -> Result<bool> {
        let sql = "SELECT instance_id FROM rewound_instances WHERE instance_id = $1 AND recoveries_by_hand >= $2";
        let query = sqlx::query(sql)
            .bind(id.0)
            .bind(i64::from(recoveries_by_hand));
        Ok(query.fetch_optional(&self.reads).await?.is_some())
    }
}
