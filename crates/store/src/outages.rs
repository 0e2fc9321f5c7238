//! One outage, one alert. Every alert is saved with its instance as any mail is, and is then either
//! sent or marked as covered by one that is, so a crash can lose none.

use std::collections::{HashMap, hash_map::Entry};

use machine::Outage;
use sqlx::AssertSqlSafe;

use crate::{OutboxMail, Result, Store};

/// How long one mail stands for others. An outage that lasts is told of again.
const COVER_MILLISECONDS: i64 = 60 * 60 * 1000;

/// By their news, the mails that have told of one outage: each one's id, and when it was queued.
type Told = HashMap<String, (i64, i64)>;

impl Store {
    /// Takes mails oldest first, and returns those that are to be sent. One process at a time may call it.
    pub async fn cover_repeats(&self, mails: Vec<OutboxMail>) -> Result<Vec<OutboxMail>> {
        let mut outages = HashMap::<i64, Told>::new();
        let mut covered = HashMap::<i64, Vec<String>>::new();
        let mut to_send = Vec::new();
        for mail in mails {
            let Some(outage) = mail.letter.outage.as_ref().filter(|_| !mail.covers_others) else {
                to_send.push(mail);
                continue;
            };
            let told = match outages.entry(outage.key) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.told_of(outage.key).await?),
            };
            let (id, at) = (mail.id.0, mail.letter.queued_at.as_millisecond());
            let cover = told
                .get(&outage.news)
                .filter(|(_, since)| at - since < COVER_MILLISECONDS);
            if let Some((cover, _)) = cover {
                covered.entry(*cover).or_default().push(id.to_string());
                continue;
            }
            // After "recovered" a failure is news again, and the other way round.
            told.retain(|news, _| (news == Outage::OVER) == (outage.news == Outage::OVER));
            told.insert(outage.news.clone(), (id, at));
            covered.entry(id).or_default().push(id.to_string());
            to_send.push(mail);
        }
        if !outages.is_empty() {
            self.save_covers(outages, covered).await?;
        }
        Ok(to_send)
    }

    /// A mail that was discarded has told nobody.
    async fn told_of(&self, outage: i64) -> Result<Told> {
        let rows: Vec<(String, i64, i64)> = sqlx::query_as(
            "SELECT news, mail_id, since FROM outages JOIN mails ON id = mail_id \
             WHERE outage_key = $1 AND (sent_at IS NOT NULL OR next_try_at IS NOT NULL)",
        )
        .bind(outage)
        .fetch_all(&self.reads)
        .await?;
        Ok(rows
            .into_iter()
            .map(|(news, id, since)| (news, (id, since)))
            .collect())
    }

    async fn save_covers(
        &self,
        outages: HashMap<i64, Told>,
        covered: HashMap<i64, Vec<String>>,
    ) -> Result<()> {
        let mut transaction = self.writes.begin().await?;
        for (key, told) in outages {
            let forget = sqlx::query("DELETE FROM outages WHERE outage_key = $1").bind(key);
            forget.execute(&mut *transaction).await?;
            for (news, (id, since)) in told {
                let note = sqlx::query("INSERT INTO outages VALUES ($1, $2, $3, $4)");
                note.bind(key)
                    .bind(news)
                    .bind(id)
                    .bind(since)
                    .execute(&mut *transaction)
                    .await?;
            }
        }
        for (cover, ids) in covered {
            let sql = format!(
                "UPDATE mails SET covered_by = $1, next_try_at = CASE WHEN id = $1 THEN next_try_at END \
                 WHERE id IN ({})",
                ids.join(",")
            );
            let mark = sqlx::query(AssertSqlSafe(sql))
                .persistent(false)
                .bind(cover);
            mark.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
