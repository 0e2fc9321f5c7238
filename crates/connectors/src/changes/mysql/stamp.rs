//! What a table was like when it was copied. It finds changes that were kept out of the log.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::definition::Definition;
use super::drifts;
use super::source::{Table, is_same_word};
use crate::changes::log::Drift;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// Each name, with a hash of its type.
    columns: Vec<(String, u64)>,
    key: Vec<String>,
    left_out: Vec<String>,
}

impl Stamp {
    pub fn of(definition: &Definition) -> Self {
        let columns = definition.columns.iter().map(|column| {
            let charset = column.charset.as_deref().unwrap_or_default();
            let kind = format!("{} {charset}", column.declared);
            let hash = xxhash_rust::xxh3::xxh3_64(kind.as_bytes());
            (column.field.name.clone(), hash)
        });
        Self {
            columns: columns.collect(),
            key: definition.key.clone(),
            left_out: definition.left_out.clone(),
        }
    }

    fn kind_of(&self, name: &str) -> Option<u64> {
        self.columns.iter().find(|it| it.0 == name).map(|it| it.1)
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

pub fn drift(stamp: &str, table: &Table, now: Option<&Definition>) -> Drift {
    let Some(definition) = now else {
        return drifts::table_gone();
    };
    let Ok(then) = serde_json::from_str::<Stamp>(stamp) else {
        return drifts::needs_copy("it has no copy from this source");
    };
    let now = Stamp::of(definition);
    let old = then.columns.iter().filter(|it| !table.excludes(&it.0));
    let of_old = old.filter_map(|(name, kind)| match now.kind_of(name) {
        None => Some(drifts::column_gone(name)),
        Some(now) => (now != *kind).then(|| drifts::column_changed(name)),
    });
    let was_left_out = |name| then.left_out.iter().any(|it| is_same_word(it, name));
    let filled =
        (definition.columns.iter()).filter(|it| !it.starts_null || was_left_out(&it.field.name));
    let new = filled.filter(|it| then.kind_of(&it.field.name).is_none());
    let found = of_old
        .chain(new.map(|it| drifts::column_filled(&it.field.name)))
        .chain((then.key != now.key).then(drifts::key_changed))
        .chain(definition.obstacle());
    drifts::gravest(found).unwrap_or_else(|| match then == now {
        true => Drift::None,
        false => Drift::Followed(now.to_string()),
    })
}
