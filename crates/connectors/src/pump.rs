//! The writing half of a load: transactions are written side by side and committed in order.

use std::collections::VecDeque;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use model::Rows;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{oneshot, watch};

use crate::fault::{Result, crashed};
use crate::feed::{CommitPoint, Transaction};
use crate::request::{Ended, Report, Stop};
use crate::sink::Writer;

pub async fn pump(
    mut transactions: UnboundedReceiver<Transaction>,
    mut idle: Vec<Box<dyn Writer + '_>>,
    mut total: Rows,
    stop: &watch::Receiver<Stop>,
    report: &(dyn Fn(Report) + Sync),
) -> Result<Ended> {
    let mut writing = FuturesOrdered::new();
    let mut turns = VecDeque::new();
    let mut is_reading = true;
    loop {
        tokio::select! {
            next = transactions.recv(), if is_reading && !idle.is_empty() => {
                let Some(rows) = next else {
                    is_reading = false;
                    continue;
                };
                let (give_turn, turn) = oneshot::channel();
                if writing.is_empty() {
                    let _ = give_turn.send(());
                } else {
                    turns.push_back(give_turn);
                }
                writing.push_back(write_and_commit(idle.remove(0), rows, turn));
            }
            Some(committed) = writing.next() => {
                let (writer, point) = committed?;
                idle.push(writer);
                total = [total, point.rows].into_iter().sum();
                point.notes.into_iter().map(Report::Note).for_each(report);
                report(Report::Committed { rows: total, progress: point.position.progress });
                if point.is_last {
                    return Ok(Ended::Done);
                }
                if *stop.borrow() != Stop::No {
                    return Ok(Ended::Stopped);
                }
                if let Some(give_turn) = turns.pop_front() {
                    let _ = give_turn.send(());
                }
            }
            else => return Err(crashed()),
        }
    }
}

async fn write_and_commit<'a>(
    mut writer: Box<dyn Writer + 'a>,
    mut rows: Transaction,
    turn: oneshot::Receiver<()>,
) -> Result<(Box<dyn Writer + 'a>, CommitPoint)> {
    writer.write(&mut rows).await?;
    let point = rows.into_commit_point()?;
    turn.await.map_err(|_| crashed())?;
    writer.commit(&point).await?;
    Ok((writer, point))
}
