//! Looks at a mapping's rejects, and corrects or discards them, where its target keeps them.

use model::{
    DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE, Reject, RejectChoice, RejectCounts, RejectFilter, RejectPage,
    RejectValue,
};

use crate::fault::{Result, refused};
use crate::matching::Names;
use crate::request::Site;
use crate::sink::{Sink, sink_for};
use crate::sql::{StoredReject, Wanted};

/// An async closure that took `&mut dyn Sink` itself would not be `Send`.
pub(crate) struct Opened(pub Box<dyn Sink>);

/// Connects to where the rejects are, or gives `None` if the load has no checkpoint there.
pub(crate) async fn with_sink<T>(
    site: &Site,
    work: impl AsyncFnOnce(&mut Opened, crate::sink::Checkpoint) -> Result<T>,
) -> Result<Option<T>> {
    let mut sink = Opened(sink_for(site, 0, 0)?);
    let done = match sink.0.look().await {
        Ok(Some(checkpoint)) => work(&mut sink, checkpoint).await.map(Some),
        other => other.map(|_| None),
    };
    sink.0.close().await;
    done
}

pub(crate) fn no_checkpoint() -> model::Failure {
    refused("The target has no checkpoint of this load, and so none of its rejects.")
}

pub async fn rejects(site: &Site, filter: &RejectFilter) -> Result<RejectPage> {
    let limit = filter.limit.unwrap_or(DEFAULT_PAGE_SIZE).min(MAX_PAGE_SIZE);
    let page = with_sink(site, async |Opened(sink), _| {
        let (session, ledger) = sink.keeper().books()?;
        let wanted = Wanted {
            state: filter.state,
            numbers: None,
            after: filter.cursor.unwrap_or(0),
            limit: limit.into(),
        };
        let (stored, has_more) = ledger.rejects.read(session, &wanted).await?;
        Ok(RejectPage {
            next: stored.last().filter(|_| has_more).map(|it| it.number),
            items: stored.into_iter().map(view_of).collect(),
            counts: ledger.rejects.counts(session).await?,
        })
    });
    Ok(page.await?.unwrap_or_default())
}

/// Sets the values of these fields, and leaves the others. `None` is NULL.
pub async fn correct_reject(
    site: &Site,
    number: u64,
    values: model::Corrections,
) -> Result<Reject> {
    crate::changes::check_resendable(site)?;
    let corrected = with_sink(site, async |Opened(sink), _| {
        let (session, ledger) = sink.keeper().books()?;
        let wanted = Wanted {
            state: None,
            numbers: Some(&[number]),
            after: 0,
            limit: 1,
        };
        let found = ledger.rejects.read(session, &wanted).await?.0.pop();
        let mut reject = found.ok_or_else(|| refused(format!("There is no reject {number}.")))?;
        if !reject.state.is_pending() {
            return Err(refused(format!(
                "Reject {number} is {}, so it can no longer be corrected.",
                reject.state
            )));
        }
        let corrections = reject.corrections.get_or_insert_default();
        let fields = &reject.record.values;
        let names = Names::new(fields.iter().map(|it| it.name.as_str()));
        for (name, value) in values {
            let Ok(original) = names.find(&name).map(|index| &fields[index]) else {
                let hint = names.hint(&name, "fields");
                return Err(refused(format!(
                    "Reject {number} has no field {name:?}. {hint}"
                )));
            };
            match original.text == value {
                true => corrections.remove(&original.name),
                false => corrections.insert(original.name.clone(), value),
            };
        }
        ledger.rejects.correct(session, &reject).await?;
        Ok(view_of(reject))
    });
    corrected.await?.ok_or_else(no_checkpoint)
}

/// Returns how many were open, and are now discarded. Their values are kept.
pub async fn discard_rejects(
    site: &Site,
    choice: &RejectChoice,
    by: &str,
) -> Result<(u64, RejectCounts)> {
    let discarded = with_sink(site, async |Opened(sink), _| {
        let (session, ledger) = sink.keeper().books()?;
        session.begin().await?;
        let discarded = ledger.rejects.discard(session, choice, by).await?;
        session.commit().await?;
        Ok((discarded, ledger.rejects.counts(session).await?))
    });
    discarded.await?.ok_or_else(no_checkpoint)
}

fn view_of(stored: StoredReject) -> Reject {
    let is_corrected = stored.is_corrected();
    let corrections = stored.corrections.unwrap_or_default();
    let values = stored.record.values.into_iter().map(|value| RejectValue {
        value: corrections.get(&value.name).unwrap_or(&value.text).clone(),
        original: value.text,
        name: value.name,
    });
    Reject {
        number: stored.number,
        attempt: stored.attempt,
        state: stored.state,
        origin: stored.origin,
        column: stored.refusal.column,
        reason: stored.refusal.reason,
        values: values.collect(),
        text: stored.record.text,
        is_corrected,
        resolved_by: stored.resolved_by,
    }
}
