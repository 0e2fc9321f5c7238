//! Sends rejects through the mapping again. The transaction that writes their rows also marks them
//! as resent, so it happens once.

use std::sync::Arc;

use model::{AttemptRows, RejectChoice, RejectState, Resent};
use tokio::sync::watch;

use crate::fault::{Result, refused};
use crate::feed::{CommitEvery, Feed};
use crate::inbox::{Opened, no_checkpoint, with_sink};
use crate::layout::Layout;
use crate::pump::Pump;
use crate::reject_source::RejectSource;
use crate::request::{Site, Stop};
use crate::sink::{Checkpoint, Order, Sink};
use crate::source::Source;
use crate::sql::{Resending, StoredReject, Wanted};
use crate::transaction::RejectLimit;

const MAX_REJECTS_PER_COMMIT: u64 = 50_000;

/// After a failure, some of the rejects may have been resent. Their states say which.
pub async fn resend_rejects(site: &Site, choice: &RejectChoice, by: &str) -> Result<Resent> {
    crate::changes::check_resendable(site)?;
    let resent = with_sink(site, async |Opened(sink), checkpoint| {
        let sink = sink.as_mut();
        let mut wanted = Wanted {
            state: match choice {
                RejectChoice::All => Some(RejectState::Open),
                RejectChoice::AllInDoubt => Some(RejectState::InDoubt),
                RejectChoice::Numbers(_) => None,
            },
            numbers: match choice {
                RejectChoice::All | RejectChoice::AllInDoubt => None,
                RejectChoice::Numbers(numbers) => Some(numbers),
            },
            after: 0,
            limit: MAX_REJECTS_PER_COMMIT,
        };
        let mut resent = Resent::default();
        loop {
            let (session, ledger) = sink.keeper().books()?;
            let (mut rejects, has_more) = ledger.rejects.read(session, &wanted).await?;
            wanted.after = rejects.last().map_or(u64::MAX, |it| it.number);
            rejects.retain(|it| it.state.is_pending());
            let found = rejects.len();
            // A guess at the values of a record that could not be split is never loaded unseen.
            rejects.retain(|it| it.record.text.is_none() || it.is_corrected());
            resent.rejected_again += (found - rejects.len()) as u64;
            while !rejects.is_empty() {
                let alike = take_alike(&mut rejects);
                send(site, sink, &checkpoint, alike, by, &mut resent).await?;
            }
            if !has_more {
                let (session, ledger) = sink.keeper().books()?;
                resent.counts = ledger.rejects.counts(session).await?;
                return Ok(resent);
            }
        }
    });
    resent.await?.ok_or_else(no_checkpoint)
}

/// The first rejects, as far as they have the same keys and were read by the same conventions.
fn take_alike(rejects: &mut Vec<StoredReject>) -> Vec<StoredReject> {
    let (first, keys) = (&rejects[0].record, crate::queue::keys_of(&rejects[0]));
    let alike = rejects.iter().take_while(|it| {
        crate::queue::keys_of(it) == keys
            && it.record.conventions == first.conventions
            && it.record.may_use_decimal_commas == first.may_use_decimal_commas
    });
    let rest = rejects.split_off(alike.count());
    std::mem::replace(rejects, rest)
}

async fn send(
    site: &Site,
    sink: &mut dyn Sink,
    checkpoint: &Checkpoint,
    rejects: Vec<StoredReject>,
    by: &str,
    resent: &mut Resent,
) -> Result<()> {
    let name = site.mapping.target.name();
    let conventions = rejects[0].record.conventions.clone();
    let books = Resending::new(sink.keeper().books()?.1.clone(), checkpoint, &rejects, by);
    let books = Arc::new(books);

    let source: Box<dyn Source> = match &site.mapping.source {
        model::Source::Queue { options, .. } => Box::new(crate::queue::KeptMessages::of_rejects(
            site, options, &rejects,
        )?),
        _ => Box::new(RejectSource::new(&checkpoint.fields, &rejects)),
    };
    let mut layout = Layout::new(source, site)?;
    let (table, (mut transform, mut columns)) = match sink.table(checkpoint).await? {
        _ if !layout.has_outputs()? => (Default::default(), layout.no_columns()?),
        Some(table) => {
            layout.fit_to(&table)?;
            let columns = layout.columns(&table)?;
            (table, columns)
        }
        // A queue whose every message was a reject has made no table yet.
        None if site.mapping.source.is_consumed() => {
            let (table, _) = sink
                .create(&layout.new_table(sink.needs_digits())?.0)
                .await?;
            let columns = layout.columns(&table)?;
            (table, columns)
        }
        None => return Err(refused(format!("{name} no longer exists."))),
    };
    transform.refuses_filtered = true;
    sink.adapt(&table, &mut columns)?;
    let plan = sink.plan(Order {
        table: &table,
        columns: &columns,
        checkpoint,
        source_bytes: Some(0),
        is_one_commit: true,
        resend: Some(books.clone()),
    });
    let plan = plan.await?;
    let (source, mut converter) = layout.into_converter(transform, columns, plan.encode);
    converter.keep_to(&conventions);
    converter.conversion.trust_conventions();
    converter.transform.readers.trust_conventions();
    let limit = RejectLimit::new(u64::MAX, 0);
    let feed = Feed {
        source,
        converter,
        commit_every: CommitEvery::Never,
        commits_at_end_of_part: false,
        limit: limit.clone(),
        report: Arc::new(drop),
    };
    let (_never, stop) = watch::channel(Stop::No);
    let mut pump = Pump {
        total: AttemptRows::none(0),
        limit: &limit,
        if_empty: None,
        is_one_commit: true,
        stop: &stop,
        report: &drop,
    };
    pump.run(feed.start().0, plan.writers).await?;
    resent.written += pump.total.rows.written;
    resent.rejected_again += pump.total.rows.rejected;
    resent.files.extend(books.destination());
    Ok(())
}
