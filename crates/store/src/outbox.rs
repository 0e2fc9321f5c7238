//! Mail that is waiting to be sent, and mail that was.

use model::{Channel, InstanceId, MailId, MailKind, Timestamp};
use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;

use crate::{Result, Store, time_from};

const MAX_MAILS_SHOWN: i64 = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    pub kind: MailKind,
    /// Who is to get it. Empty for an alert that has not been sent.
    pub to: Vec<String>,
    /// For an alert: the connections whose settings may give other addresses than the domain's.
    pub governors: Vec<String>,
    /// Who has it already, so that a retry for the others does not mail them twice.
    pub delivered: Vec<String>,
    pub subject: String,
    pub body: String,
    pub queued_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outage: Option<machine::Outage>,
}

impl Letter {
    /// One that goes by the domain's settings, and stands for no other.
    pub fn alert(subject: &str, body: String, queued_at: Timestamp) -> Self {
        Self {
            kind: MailKind::Alert,
            to: Vec::new(),
            governors: Vec::new(),
            delivered: Vec::new(),
            subject: format!("[Reprise] {subject}"),
            body,
            queued_at,
            outage: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OutboxMail {
    pub id: MailId,
    pub message_key: i64,
    pub instance: Option<InstanceId>,
    pub letter: Letter,
    /// `None` once it is sent or discarded.
    pub next_try_at: Option<Timestamp>,
    pub sent_at: Option<Timestamp>,
    pub tries: u32,
    pub error: Option<String>,
    /// It has been chosen to tell of its outage.
    pub covers_others: bool,
}

type Row = (
    i64,
    i64,
    i64,
    String,
    Option<i64>,
    Option<i64>,
    i64,
    Option<String>,
    Option<i64>,
);

/// PostgreSQL refuses NUL in text, and a mail server's reply may hold anything.
fn storable(text: &str) -> String {
    text.replace('\0', "")
}

impl Store {
    /// Each with its key. They belong to no instance.
    pub async fn add_mails(&self, mails: &[(i64, Letter)]) -> Result<()> {
        let mut transaction = self.writes.begin().await?;
        self.insert_mails(&mut transaction, None, mails).await?;
        Ok(transaction.commit().await?)
    }

    pub(crate) async fn insert_mails(
        &self,
        connection: &mut sqlx::AnyConnection,
        instance: Option<InstanceId>,
        mails: &[(i64, Letter)],
    ) -> Result<()> {
        for (key, letter) in mails {
            let cells = crate::save::mail_cells(*key, instance, letter);
            crate::save::MAILS
                .run(connection, self.dialect, &cells.each_ref())
                .await?;
        }
        Ok(())
    }

    /// In place of an alert that another one covered, it gives that other one.
    pub async fn mails_of(&self, instance: InstanceId) -> Result<Vec<OutboxMail>> {
        self.select_mails(
            "id IN (SELECT coalesce(covered_by, id) FROM mails WHERE instance_id = $1) ORDER BY id LIMIT $2",
            &[instance.0, MAX_MAILS_SHOWN],
        )
        .await
    }

    /// Newest first.
    pub async fn unsent_mails(&self) -> Result<Vec<OutboxMail>> {
        self.select_mails(
            "next_try_at >= 0 ORDER BY id + 0 DESC LIMIT $1",
            &[MAX_MAILS_SHOWN],
        )
        .await
    }

    /// The oldest mails after `after` that are due by `due`.
    pub async fn due_mails(
        &self,
        channel: Channel,
        due: Timestamp,
        after: MailId,
    ) -> Result<Vec<OutboxMail>> {
        let condition = format!(
            "next_try_at <= $1 AND id + 0 > $2 AND channel = '{channel}' ORDER BY id + 0 LIMIT $3"
        );
        self.select_mails(
            &condition,
            &[due.as_millisecond(), after.0, MAX_MAILS_SHOWN],
        )
        .await
    }

    pub async fn next_mail_due(&self, channel: Channel) -> Result<Option<Timestamp>> {
        let sql = "SELECT next_try_at FROM mails WHERE next_try_at IS NOT NULL AND channel = $1 \
                   ORDER BY next_try_at LIMIT 1";
        let due = sqlx::query_scalar(sql)
            .bind(channel.as_str())
            .fetch_optional(&self.reads)
            .await?;
        due.map(time_from).transpose()
    }

    /// Mails that have been tried and are not sent.
    pub async fn count_failed_mails(&self) -> Result<u64> {
        let sql = "SELECT count(*) FROM mails WHERE next_try_at IS NOT NULL AND tries > 0";
        Ok(sqlx::query_scalar::<_, i64>(sql)
            .fetch_one(&self.reads)
            .await? as u64)
    }

    /// Records a try, unless the mail was discarded meanwhile and is still unsent.
    pub async fn update_mail(&self, mail: &OutboxMail) -> Result<()> {
        sqlx::query(
            "UPDATE mails SET body = $2, next_try_at = $3, sent_at = $4, tries = $5, error = $6 \
             WHERE id = $1 AND (next_try_at IS NOT NULL OR $4 IS NOT NULL)",
        )
        .bind(mail.id.0)
        .bind(serde_json::to_string(&mail.letter)?)
        .bind(mail.next_try_at.map(Timestamp::as_millisecond))
        .bind(mail.sent_at.map(Timestamp::as_millisecond))
        .bind(i64::from(mail.tries))
        .bind(mail.error.as_deref().map(storable))
        .execute(&self.writes)
        .await?;
        Ok(())
    }

    /// Records one failure against every mail that is due, because none of them could be sent.
    pub async fn defer_due_mails(
        &self,
        channel: Channel,
        now: Timestamp,
        until: Timestamp,
        error: &str,
    ) -> Result<()> {
        sqlx::query("UPDATE mails SET next_try_at = $2, tries = tries + 1, error = $3 WHERE next_try_at <= $1 AND channel = $4")
            .bind(now.as_millisecond())
            .bind(until.as_millisecond())
            .bind(storable(error))
            .bind(channel.as_str())
            .execute(&self.writes)
            .await?;
        Ok(())
    }

    pub async fn make_mails_due(&self, now: Timestamp) -> Result<()> {
        let sql = "UPDATE mails SET next_try_at = $1 WHERE next_try_at > $1";
        sqlx::query(sql)
            .bind(now.as_millisecond())
            .execute(&self.writes)
            .await?;
        Ok(())
    }

    /// Returns whether there was such an unsent mail.
    pub async fn discard_mail(&self, id: MailId, note: &str) -> Result<bool> {
        let sql = "UPDATE mails SET next_try_at = NULL, error = $2 WHERE id = $1 AND next_try_at IS NOT NULL";
        let outcome = sqlx::query(sql)
            .bind(id.0)
            .bind(note)
            .execute(&self.writes)
            .await?;
        Ok(outcome.rows_affected() > 0)
    }

    pub async fn discard_all_mails(&self, channel: Channel, note: &str) -> Result<()> {
        let sql = "UPDATE mails SET next_try_at = NULL, error = $2 WHERE channel = $1 AND next_try_at IS NOT NULL";
        let discard = sqlx::query(sql).bind(channel.as_str()).bind(note);
        discard.execute(&self.writes).await?;
        Ok(())
    }

    /// The `+ 0` in callers' conditions keeps the planner on the few unsent rows.
    async fn select_mails(&self, condition: &str, values: &[i64]) -> Result<Vec<OutboxMail>> {
        let sql = format!(
            "SELECT id, message_key, instance_id, body, next_try_at, sent_at, tries, error, covered_by FROM mails WHERE {condition}"
        );
        let query = values
            .iter()
            .fold(sqlx::query_as(AssertSqlSafe(sql)), |query, value| {
                query.bind(*value)
            });
        let rows: Vec<Row> = query.fetch_all(&self.reads).await?;
        rows.into_iter()
            .map(
                |(
                    id,
                    message_key,
                    instance,
                    body,
                    next_try_at,
                    sent_at,
                    tries,
                    error,
                    covered_by,
                )| {
                    Ok(OutboxMail {
                        id: MailId(id),
                        message_key,
                        instance: (instance != 0).then_some(InstanceId(instance)),
                        letter: serde_json::from_str(&body)?,
                        next_try_at: next_try_at.map(time_from).transpose()?,
                        sent_at: sent_at.map(time_from).transpose()?,
                        tries: u32::try_from(tries).unwrap_or(u32::MAX),
                        error,
                        covers_others: covered_by == Some(id),
                    })
                },
            )
            .collect()
    }
}
