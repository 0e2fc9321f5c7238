//! The keys of JSON bodies as fields, for one stretch.
//!
//! What a message does to the table must not depend on its neighbours. So where leaving a key out
//! differs from giving it NULL, a stretch takes only the messages that agree on having that key.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use model::loosely;

use super::object::{Object, push_json};
use crate::batch::BatchBuffer;
use crate::fault::shown;
use crate::matching::Names;
use crate::reject::Refusal;

const MAX_FIELDS: usize = 1000;
/// After this long, a key that had no column makes the load look at the table again.
const HOMELESS_FOR: Duration = Duration::from_secs(5);

/// The message needs other fields than these.
pub struct OtherFields;

/// How far a message may ask for other fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    New,
    /// The table was asked about its keys.
    Seen,
    /// The fields were made for it.
    Final,
}

pub enum Reading {
    Good,
    /// Its cells are all there, so a filter may still leave it out.
    Misplaced(Refusal),
    Unreadable(Refusal),
}

#[derive(Clone, Default)]
pub struct Members {
    /// Whether `columns` says which fields are read.
    is_picked: bool,
    /// Those that go on to the target, or to `columns`.
    passed: Vec<String>,
    filtered_by: Vec<String>,
    /// Passed whether or not a message has them.
    expected: Vec<String>,
    /// Loose names of keys that have no column, as the table was until `settled_until`.
    homeless: HashSet<String>,
    settled_until: Option<Instant>,
    /// The fields that each message of the stretch has, and loose names of keys that none has.
    required: Vec<usize>,
    excluded: HashSet<String>,
    /// The passed ones, and then those that only the filter reads.
    pub names: Vec<String>,
    /// For each key as it is spelled: its fields, and whether each is spelled just so.
    places: HashMap<String, Vec<(usize, bool)>>,
    /// For each field: whether the key that filled it is spelled just so.
    filled_by: Vec<Option<bool>>,
}

impl Members {
    pub fn new(read_names: Vec<String>, is_picked: bool) -> Self {
        let mut members = Self {
            is_picked,
            ..Self::default()
        };
        let list = if is_picked {
            &mut members.passed
        } else {
            &mut members.filtered_by
        };
        for name in read_names {
            if !list.contains(&name) {
                list.push(name);
            }
        }
        members.lay_out();
        members
    }

    pub fn passed(&self) -> usize {
        self.passed.len()
    }

    fn lay_out(&mut self) {
        self.names = self.passed.clone();
        for name in &self.filtered_by {
            if self.names.iter().all(|it| loosely(it) != loosely(name)) {
                self.names.push(name.clone());
            }
        }
        self.places.clear();
    }

    pub fn expect(&mut self, names: &[String]) {
        if !self.is_picked {
            let known: HashSet<_> = self.passed.iter().map(|name| loosely(name)).collect();
            self.passed.extend(
                names
                    .iter()
                    .filter(|it| !known.contains(&loosely(it)))
                    .cloned(),
            );
            self.expected = names.iter().map(|name| loosely(name)).collect();
            self.lay_out();
        }
    }

    /// Makes a field of each key of these bodies. `fit` then drops those that have no column.
    pub fn widen<'m>(&mut self, bodies: impl IntoIterator<Item = &'m [u8]>) {
        if self.is_picked {
            return;
        }
        let mut known: HashSet<_> = self.passed.iter().cloned().collect();
        let mut alike: HashSet<_> = self.passed.iter().map(|name| loosely(name)).collect();
        for object in bodies
            .into_iter()
            .filter_map(|body| Object::parse(body).ok())
        {
            for (key, _) in &object.0 {
                if known.contains(&*key.0)
                    || key.0.trim().is_empty()
                    || key.0.starts_with("message.")
                {
                    continue;
                }
                // `_id` beside `id` is a field of its own, but `ID` in the place of `id` is not.
                let loose = loosely(&key.0);
                let has_twin = || {
                    object
                        .0
                        .iter()
                        .any(|(it, _)| it.0 != key.0 && loosely(&it.0) == loose)
                };
                if self.passed.len() < MAX_FIELDS && (alike.insert(loose.clone()) || has_twin()) {
                    known.insert(key.0.to_string());
                    self.passed.push(key.0.to_string());
                }
            }
        }
        (
            self.homeless,
            self.excluded,
            self.required,
            self.settled_until,
        ) = Default::default();
        self.lay_out();
    }

    pub fn fit(&mut self, columns: &Names) {
        if self.is_picked {
            return;
        }
        // Of two fields for one column, the one that is spelled like it keeps it.
        let is_exact = |name: &str| columns.all().contains(&name);
        let mut taken: HashSet<_> = self
            .passed
            .iter()
            .filter(|it| is_exact(it))
            .filter_map(|it| columns.find(it).ok())
            .collect();
        let homeless = self.passed.extract_if(.., |name| {
            !is_exact(name) && !columns.find(name).is_ok_and(|column| taken.insert(column))
        });
        self.homeless.extend(homeless.map(|name| loosely(&name)));
        self.settled_until = Some(Instant::now() + HOMELESS_FOR);
        self.lay_out();
    }

    /// Of the fields whose absence `matters`, keeps those that `first` has.
    pub fn follow(&mut self, first: Option<&Object>, matters: &dyn Fn(&str) -> bool) {
        if self.is_picked {
            return;
        }
        let keys = first.into_iter().flat_map(|object| &object.0);
        let present = keys
            .flat_map(|(key, _)| self.places_of(&key.0))
            .map(|(index, _)| self.names[index].clone());
        let present: HashSet<_> = present.collect();
        let matters = |name: &str| matters(name) && !self.expected.contains(&loosely(name));
        let absent = self
            .passed
            .extract_if(.., |name| matters(name) && !present.contains(name));
        self.excluded = absent.map(|name| loosely(&name)).collect();
        self.required = (0..self.passed.len())
            .filter(|it| matters(&self.passed[*it]))
            .collect();
        self.lay_out();
    }

    fn places_of(&self, key: &str) -> Vec<(usize, bool)> {
        let loose = loosely(key);
        let alike = self
            .names
            .iter()
            .enumerate()
            .filter(|(_, name)| loosely(name) == loose);
        let mut places: Vec<_> = alike.map(|(index, name)| (index, name == key)).collect();
        if !self.is_picked {
            places.sort_by_key(|(_, is_exact)| !is_exact);
            places.truncate(1);
        }
        places
    }

    /// For a key that goes to no column.
    fn check_homeless(&self, key: &str, standing: Standing) -> Result<(), OtherFields> {
        let loose = loosely(key);
        let is_known = self
            .settled_until
            .is_some_and(|until| Instant::now() < until)
            && self.homeless.contains(&loose);
        match standing {
            Standing::Final => Ok(()),
            _ if self.excluded.contains(&loose) => Err(OtherFields),
            Standing::New if !is_known => Err(OtherFields),
            _ => Ok(()),
        }
    }

    /// Sets the body's cells, which begin at `first`.
    pub fn read(
        &mut self,
        buffer: &mut BatchBuffer,
        first: usize,
        body: &[u8],
        standing: Standing,
    ) -> Result<Reading, OtherFields> {
        let object = match Object::parse(body) {
            Ok(object) => object,
            Err(reason) => return Ok(Reading::Unreadable(Refusal::of_row(reason))),
        };
        if self.places.len() > 4 * MAX_FIELDS {
            self.places.clear();
        }
        self.filled_by.clear();
        self.filled_by.resize(self.names.len(), None);
        let mut misplaced = None;
        for (key, value) in &object.0 {
            let refusal =
                |problem| Refusal::of_row(format!("the key {} {problem}", shown(key.0.as_bytes())));
            if !self.places.contains_key(&*key.0) {
                self.places
                    .insert(key.0.to_string(), self.places_of(&key.0));
            }
            let places = &self.places[&*key.0];
            if !self.is_picked
                && places
                    .first()
                    .is_none_or(|(index, _)| *index >= self.passed.len())
            {
                self.check_homeless(&key.0, standing)?;
                if value.get() != "null" {
                    misplaced.get_or_insert_with(|| refusal("has no column in the table. Add the column, or pick fields with columns."));
                }
            }
            for &(index, is_exact) in places {
                match self.filled_by[index] {
                    Some(was_exact) if was_exact == is_exact || !self.is_picked => {
                        return Ok(Reading::Unreadable(refusal(
                            "goes to the same field as another key of the body. Remove one, or pick fields with columns.",
                        )));
                    }
                    Some(true) => continue,
                    _ => self.filled_by[index] = Some(is_exact),
                }
                if let Err(reason) = push_json(buffer, value.get()) {
                    return Ok(Reading::Unreadable(Refusal::of_row(reason)));
                }
                buffer.cells[first + index] = buffer.cells.pop().expect("one was just added");
            }
        }
        let reads_no_key = self.is_picked && self.passed.is_empty();
        if !reads_no_key
            && self.filled_by[..self.passed.len()]
                .iter()
                .all(Option::is_none)
        {
            misplaced.get_or_insert_with(|| {
                Refusal::of_row(
                    "the body has none of the fields that the mapping reads. Check their names.",
                )
            });
        }
        match misplaced {
            Some(refusal) => Ok(Reading::Misplaced(refusal)),
            None if standing != Standing::Final
                && self.required.iter().any(|it| self.filled_by[*it].is_none()) =>
            {
                Err(OtherFields)
            }
            None => Ok(Reading::Good),
        }
    }
}
