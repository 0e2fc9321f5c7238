//! The fields of JSON files: all of their keys, in the order of their first appearance.

use std::collections::HashMap;

use model::{Failure, loosely};

use super::keys::Keys;
use super::records::{Record, Records};
use crate::batch::{BatchEnd, Part};
use crate::fault::Result;
use crate::field::{Field, Typing};
use crate::file::limits::{MAX_FIELDS, too_many_fields};
use crate::source::Destination;

/// Keys that no expression reads are kept only to make rejects whole.
const MAX_UNPICKED_KEYS: usize = 200;

/// The keys that are loosely the same.
#[derive(Default)]
struct Kin {
    first_key: Option<usize>,
    /// One object, or the table, has two of them, so each spelling is a field.
    is_split: bool,
    is_wanted: bool,
    /// The record and the key in which it was last seen.
    last_seen: (u64, usize),
}

#[derive(PartialEq)]
enum Goal {
    AllKeys,
    /// Any other key is an error, whenever it is found.
    Columns,
    Picked,
}

pub struct Census {
    goal: Goal,
    /// Each with the index of its kin.
    keys: Vec<(String, usize)>,
    key_named: HashMap<String, usize>,
    kins: Vec<Kin>,
    kin_named: HashMap<String, usize>,
    /// How many of the destination's names no key has matched yet.
    missing: usize,
    has_unwanted: bool,
    records: u64,
    /// Why the first record gave no field, for when none does.
    without_fields: Option<Failure>,
}

impl Census {
    pub fn new(known: &[Field], destination: Destination) -> Self {
        let (goal, wanted) = match destination {
            Destination::Existing(columns) => (Goal::Columns, columns.all()),
            Destination::New => (Goal::AllKeys, &[][..]),
            Destination::Picked(picked) => (Goal::Picked, picked),
        };
        let mut census = Self {
            goal,
            keys: Vec::new(),
            key_named: HashMap::new(),
            kins: Vec::new(),
            kin_named: HashMap::new(),
            missing: 0,
            has_unwanted: false,
            records: 0,
            without_fields: None,
        };
        for name in wanted {
            let index = census.kin_of(loosely(name));
            let kin = &mut census.kins[index];
            kin.is_split |= kin.is_wanted && census.goal == Goal::Columns;
            census.missing += usize::from(!kin.is_wanted || kin.is_split);
            kin.is_wanted = true;
        }
        for field in known {
            let key = census.add(field.name.clone());
            key.inspect(|key| census.see(*key, u64::MAX));
        }
        census
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Whether no later key could change what is loaded, so that they need not be looked for.
    pub fn is_enough(&self) -> bool {
        self.has_keys()
            && match self.goal {
                Goal::AllKeys => false,
                Goal::Columns => self.missing == 0 || self.has_unwanted,
                Goal::Picked => self.missing == 0,
            }
    }

    /// Reads a file to its end, or until there is enough.
    pub fn count(&mut self, records: &mut Records) -> Result<()> {
        let (mut keys, part) = (Keys::new(), records.part.clone());
        loop {
            let take = |record: Record| self.take(record, &mut keys, &part).map(|()| true);
            if records.gather(take)?.1 == BatchEnd::OfSource || self.is_enough() {
                return Ok(());
            }
        }
    }

    #[inline]
    fn take(&mut self, record: Record, keys: &mut Keys<Option<usize>>, part: &Part) -> Result<()> {
        self.records += 1;
        if self.records == 1 {
            let reason = "the object has no keys, and no other row has any. Check the file.";
            let reason = record.flaw.as_deref().unwrap_or(reason);
            self.without_fields = Some(part.bad(record.number, reason));
        }
        keys.begin_object();
        for member in record.members.iter().filter(|_| record.flaw.is_none()) {
            if let Some(key) = keys.meaning(record.window, member.key, |name| self.add(name)) {
                self.see(key, self.records);
            }
        }
        match self.keys.len() > MAX_FIELDS {
            true => Err(part.bad(
                record.number,
                &format!("with its keys {}", too_many_fields()),
            )),
            false => Ok(()),
        }
    }

    #[inline]
    fn see(&mut self, key: usize, record: u64) {
        let kin = &mut self.kins[self.keys[key].1];
        kin.is_split |= kin.last_seen.0 == record && kin.last_seen.1 != key;
        kin.last_seen = (record, key);
    }

    /// `None` if it is to be no field.
    fn add(&mut self, name: String) -> Option<usize> {
        if let Some(key) = self.key_named.get(&name) {
            return Some(*key);
        }
        let (loose, key) = (loosely(&name), self.keys.len());
        let is_wanted = (self.kin_named.get(&loose)).is_some_and(|it| self.kins[*it].is_wanted);
        let is_spare = self.goal == Goal::Picked && !is_wanted && key >= MAX_UNPICKED_KEYS;
        if name.is_empty() || is_spare {
            return None;
        }
        let index = self.kin_of(loose);
        let kin = &mut self.kins[index];
        self.missing -= usize::from(is_wanted && kin.first_key.is_none());
        self.has_unwanted |= !is_wanted;
        kin.first_key.get_or_insert(key);
        self.key_named.insert(name.clone(), key);
        self.keys.push((name, index));
        Some(key)
    }

    fn kin_of(&mut self, loose: String) -> usize {
        *self.kin_named.entry(loose).or_insert_with(|| {
            self.kins.push(Kin::default());
            self.kins.len() - 1
        })
    }

    /// It fails if there are records, but no keys.
    pub fn into_fields(self) -> Result<Vec<Field>> {
        if let Some(failure) = self.without_fields.filter(|_| self.keys.is_empty()) {
            return Err(failure);
        }
        let keys = self.keys.into_iter().enumerate();
        let kept = keys.filter(|(key, (_, kin))| {
            self.kins[*kin].is_split || self.kins[*kin].first_key == Some(*key)
        });
        Ok(Vec::from_iter(
            kept.map(|(_, (name, _))| Field::new(name, Typing::Unknown)),
        ))
    }
}
