//! Ids that need no trip to the store: milliseconds, then the process's slot, then a sequence.

use std::sync::Mutex;

use model::{InstanceId, Timestamp};

const FIRST_MILLISECOND: i64 = InstanceId::FIRST_MILLISECOND;
const SEQUENCE_BITS: u32 = 12;
const SLOT_BITS: u32 = InstanceId::LOW_BITS - SEQUENCE_BITS;
pub(crate) const SLOTS: i64 = 1 << SLOT_BITS;

/// For the rare record of a process that holds no slot. Chance stands in for slot and sequence.
pub fn id_without_slot(now: Timestamp) -> i64 {
    let chance = getrandom::u32().expect("the system has randomness");
    Ids::least_at(now) | (i64::from(chance) % (SLOTS << SEQUENCE_BITS))
}

pub(crate) struct Ids {
    slot: i64,
    /// Milliseconds and sequence of the last id.
    last_tick: Mutex<i64>,
}

impl Ids {
    /// Ids go on from `greatest`, even if the clock has been set back.
    pub fn new(slot: i64, greatest: i64) -> Self {
        let next_millisecond = (greatest >> (SLOT_BITS + SEQUENCE_BITS)) + 1;
        Self {
            slot,
            last_tick: Mutex::new(next_millisecond << SEQUENCE_BITS),
        }
    }

    pub fn next(&self, now: Timestamp) -> i64 {
        let mut tick = self
            .last_tick
            .lock()
            .expect("nothing panics under this lock");
        *tick = (*tick + 1).max((now.as_millisecond() - FIRST_MILLISECOND) << SEQUENCE_BITS);
        let (millisecond, sequence) = (*tick >> SEQUENCE_BITS, *tick % (1 << SEQUENCE_BITS));
        (millisecond << SLOT_BITS | self.slot) << SEQUENCE_BITS | sequence
    }

    /// No id that is made at `time` or later is less.
    pub fn least_at(time: Timestamp) -> i64 {
        InstanceId::least_at(time).0
    }

    /// When an id was made.
    pub fn time_of(id: i64) -> Timestamp {
        InstanceId(id).created_at()
    }

    pub fn slot_of(id: i64) -> i64 {
        (id >> SEQUENCE_BITS) % SLOTS
    }
}
