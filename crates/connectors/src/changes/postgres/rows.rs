//! The rows of an insert, an update or a delete.

use super::message::Message;
use super::relations::Relation;
use crate::batch::Cell;
use crate::changes::log::{Drift, Event, Gulp, RowAt};
use crate::source::MAX_RECORD_BYTES;

/// `message` follows the relation's id. `None` if it is not as the protocol has it.
#[inline]
pub fn push(kind: u8, relation: &Relation, mut message: Message, gulp: &mut Gulp) -> Option<()> {
    let (table, mut is_too_long) = (relation.table, false);
    let (mut old, mut new) = (None, None);
    while let Some(which) = message.u8() {
        let (at, text_start) = (gulp.values.cells.len() as RowAt, gulp.values.text.len());
        row(relation, &mut message, old, gulp)?;
        is_too_long |= gulp.values.text.len() - text_start > MAX_RECORD_BYTES;
        match which {
            b'K' | b'O' => old = Some(at),
            b'N' => new = Some(at),
            _ => return None,
        }
    }
    let has_no_key = || relation.shape.as_ref().is_ok_and(|it| it.key.is_empty());
    gulp.events.push(match (kind, old, new) {
        _ if is_too_long => too_long(table),
        (b'I', None, Some(new)) => Event::Insert { table, new },
        (b'U', None, Some(_)) if has_no_key() => Event::Drift {
            table,
            drift: Drift::NeedsCopy("the log has an update without its old row".into()),
        },
        (b'U', old, Some(new)) => Event::Update { table, old, new },
        (b'D', Some(old), None) => Event::Delete { table, old },
        _ => return None,
    });
    Some(())
}

#[inline(always)]
fn row(
    relation: &Relation,
    message: &mut Message,
    old: Option<RowAt>,
    gulp: &mut Gulp,
) -> Option<()> {
    if usize::from(message.u16()?) != relation.spellings.len() {
        return None;
    }
    let (start, values) = (gulp.values.cells.len(), &mut gulp.values);
    for spelling in &relation.spellings {
        match (message.u8()?, spelling) {
            (b't', Some(spelling)) => spelling.push(message.counted()?, values)?,
            (b't', None) => message.counted().map(drop)?,
            (b'n', Some(_)) => values.push_null(),
            // A long value that an update left alone. The old row has it if it is in the identity.
            (b'u', Some(_)) => {
                let index = values.cells.len();
                let cell = old.map_or(Cell::NULL, |it| values.cells[it as usize + index - start]);
                if cell.is_null() {
                    gulp.unchanged.push(index as u32);
                }
                values.cells.push(cell);
            }
            (b'n' | b'u', None) => {}
            _ => return None,
        }
    }
    Some(())
}

#[cold]
pub fn too_long(table: usize) -> Event {
    let drift = Drift::Unfollowable(format!(
        "a row of it is longer than the {} MiB that a record may have",
        MAX_RECORD_BYTES >> 20
    ));
    Event::Drift { table, drift }
}
