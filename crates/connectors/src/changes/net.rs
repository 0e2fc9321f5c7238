//! Nets a run of changes into a few sets for each table, with the same result.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::Arc;

use super::piece::{Change, Values};
use crate::sql::edits::{Action, Edit, Replica, Span};

/// For names, which are hashes already.
#[derive(Default)]
pub struct AsHashed(u64);

pub type ByName = BuildHasherDefault<AsHashed>;

impl Hasher for AsHashed {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a name is one number");
    }

    fn write_u128(&mut self, name: u128) {
        self.0 = name as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Tables are independent of one another, as their foreign keys do not act.
pub fn net(changes: &[Change], spans: &[Span], replicas: &[Arc<Replica>]) -> Vec<Edit> {
    let mut tables = BTreeMap::new();
    for change in changes {
        let new_net = || Net::new(&replicas[change.table], spans);
        let net = tables.entry(change.table).or_insert_with(new_net);
        if change.is_truncate {
            *net = new_net();
            net.edits.push(net.edit(Action::Clear, Vec::new()));
        } else if net.replica.is_keyless {
            net.count(change);
        } else {
            net.follow(change.old, change.new);
        }
    }
    let edits = tables.into_values().flat_map(|mut net| {
        net.seal();
        net.edits
    });
    edits.collect()
}

/// What becomes of one row, or in a table with no key, of all the rows with the same values.
struct Life {
    /// How the target names it.
    before: Option<Values>,
    /// It is within [`Net::rows`].
    after: Option<Values>,
    /// With no key, how many rows are added, or removed if it is negative.
    copies: i64,
}

struct Net<'a> {
    replica: &'a Arc<Replica>,
    spans: &'a [Span],
    lives: Vec<Life>,
    rows: Vec<Span>,
    /// Indexes of the lives, by their latest names.
    current: HashMap<u128, usize, ByName>,
    /// Keys that the target's rows move away from.
    vacated: HashSet<u128, ByName>,
    edits: Vec<Edit>,
}

impl<'a> Net<'a> {
    fn new(replica: &'a Arc<Replica>, spans: &'a [Span]) -> Self {
        Self {
            replica,
            spans,
            lives: Vec::new(),
            rows: Vec::new(),
            current: HashMap::default(),
            vacated: HashSet::default(),
            edits: Vec::new(),
        }
    }

    fn edit(&self, action: Action, spans: Vec<Span>) -> Edit {
        Edit {
            replica: self.replica.clone(),
            action,
            spans,
        }
    }

    fn add_life(&mut self, before: Option<Values>) -> usize {
        self.lives.push(Life {
            before,
            after: None,
            copies: 0,
        });
        self.lives.len() - 1
    }

    fn count(&mut self, change: &Change) {
        for (values, copies) in [(change.old, -1), (change.new, 1)] {
            let Some(values) = values else { continue };
            let known = self.current.get(&values.name).copied();
            let life = known.unwrap_or_else(|| self.add_life(Some(values)));
            self.current.insert(values.name, life);
            self.lives[life].copies += copies;
        }
    }

    fn follow(&mut self, old: Option<Values>, new: Option<Values>) {
        // One statement cannot move a row to a key that another of its rows leaves.
        if let Some(new) = new.filter(|new| old.is_none_or(|old| old.name != new.name))
            && (self.current.contains_key(&new.name)
                || (old.is_some() && self.vacated.contains(&new.name)))
        {
            self.seal();
        }
        let known = old.and_then(|old| self.current.remove(&old.name));
        let index = known.unwrap_or_else(|| self.add_life(old));
        let life = &mut self.lives[index];
        let Some(new) = new else {
            return life.after = None;
        };
        let row = &self.spans[new.at as usize..][..self.replica.columns.len()];
        let at = life.after.map_or(self.rows.len(), |it| it.at as usize);
        match life.after {
            None => self.rows.extend_from_slice(row),
            Some(_) => {
                let pairs = self.rows[at..].iter_mut().zip(row);
                let changed = pairs.filter(|(_, new)| **new != Span::UNCHANGED);
                changed.for_each(|(value, new)| *value = *new);
            }
        }
        life.after = Some(Values {
            at: at as u32,
            name: new.name,
        });
        if let Some(before) = life.before.filter(|it| it.name != new.name) {
            self.vacated.insert(before.name);
        }
        self.current.insert(new.name, index);
    }

    /// Turns the lives into edits: deletes, which free keys, then updates, then inserts.
    fn seal(&mut self) {
        let (naming, width) = (&self.replica.naming, self.replica.columns.len());
        let (mut deleted, mut inserted) = (Vec::new(), Vec::new());
        let mut updated = BTreeMap::<Vec<usize>, Vec<Span>>::new();
        let is_naming = Vec::from_iter((0..width).map(|it| naming.contains(&it)));
        let mut set = Vec::new();
        for life in &self.lives {
            let before = (life.before).map(|it| &self.spans[it.at as usize..][..naming.len()]);
            let after = life.after.map(|it| &self.rows[it.at as usize..][..width]);
            match (before, after) {
                (Some(row), _) if self.replica.is_keyless => {
                    let spans = if life.copies < 0 {
                        &mut deleted
                    } else {
                        &mut inserted
                    };
                    (0..life.copies.abs()).for_each(|_| spans.extend_from_slice(row));
                }
                (None, None) => {}
                (Some(key), None) => deleted.extend_from_slice(key),
                (None, Some(row)) => inserted.extend_from_slice(row),
                (Some(key), Some(row)) => {
                    let moves = life.before.map(|it| it.name) != life.after.map(|it| it.name);
                    let is_set =
                        |it: &usize| row[*it] != Span::UNCHANGED && (moves || !is_naming[*it]);
                    set.clear();
                    set.extend((0..width).filter(is_set));
                    // Even then the row must be there.
                    if set.is_empty() {
                        set.extend(naming);
                    }
                    let spans = match updated.get_mut(&set) {
                        Some(spans) => spans,
                        None => updated.entry(set.clone()).or_default(),
                    };
                    spans.extend_from_slice(key);
                    spans.extend(set.iter().map(|it| row[*it]));
                }
            }
        }
        let updates = updated
            .into_iter()
            .map(|(set, spans)| (Action::Update(set), spans));
        let sets = [(Action::Delete, deleted)].into_iter().chain(updates);
        let sets = sets
            .chain([(Action::Insert, inserted)])
            .filter(|it| !it.1.is_empty());
        let mut edits = std::mem::take(&mut self.edits);
        edits.extend(sets.map(|(action, spans)| self.edit(action, spans)));
        *self = Self {
            edits,
            ..Self::new(self.replica, self.spans)
        };
    }
}
