//! Points in the log, and what proves that they are of the same log.

use std::fmt;

use super::control::Control;
use super::publication;
use crate::changes::log::{Place, position_lost};
use crate::fault::Result;
use crate::sql::postgres::read_catalogue::identity;

const VERSION: u64 = 1;

/// A position as PostgreSQL writes it.
pub struct Lsn(pub u64);

impl Lsn {
    pub fn parse(text: &str) -> Option<u64> {
        let (high, low) = text.split_once('/')?;
        let half = |digits| u64::from_str_radix(digits, 16).ok();
        Some(half(high)? << 32 | half(low)?)
    }
}

impl fmt::Display for Lsn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:X}/{:X}", self.0 >> 32, self.0 as u32)
    }
}

#[derive(Clone, Copy)]
pub struct LogId {
    pub cluster: u64,
    pub publication: u64,
}

/// The last transaction before a place. A server that was put back to a copy of its files has the
/// same id and slot, and may have written other transactions at the same positions.
#[derive(Clone, Copy, PartialEq)]
pub struct Witness {
    /// No other transaction commits from here to the place.
    pub position: u64,
    /// In the server's microseconds. It is 0 if none is known.
    pub committed_at: u64,
}

/// A [`Place`], taken apart.
#[derive(Clone, Copy)]
pub struct Mark {
    pub log: LogId,
    pub position: u64,
    pub witness: Witness,
}

impl Mark {
    pub fn at(log: LogId, position: u64) -> Self {
        let witness = Witness {
            position,
            committed_at: 0,
        };
        Self {
            log,
            position,
            witness,
        }
    }

    pub fn of(place: &Place) -> Result<Self> {
        let parts = place.proof.split(' ').map(|it| it.parse().ok());
        match parts.collect::<Option<Vec<u64>>>().as_deref() {
            Some(&[VERSION, cluster, publication, position, committed_at]) => Ok(Self {
                log: LogId {
                    cluster,
                    publication,
                },
                position: place.order,
                witness: Witness {
                    position,
                    committed_at,
                },
            }),
            _ => Err(position_lost("the position is not one of PostgreSQL's")),
        }
    }

    pub fn place(&self) -> Place {
        let Self { log, witness, .. } = self;
        let (mut proof, mut digits) = (String::with_capacity(80), itoa::Buffer::new());
        for part in [
            VERSION,
            log.cluster,
            log.publication,
            witness.position,
            witness.committed_at,
        ] {
            proof.push_str(digits.format(part));
            proof.push(' ');
        }
        Place {
            order: self.position,
            proof: proof.trim_end().into(),
        }
    }
}

pub async fn cluster_of(control: &mut Control) -> Result<u64> {
    // What comes before the number is the database's name, which may change.
    let identity = identity(control).await?;
    let number = identity.rsplit(' ').next().unwrap_or_default();
    Ok(number.parse::<i64>().unwrap_or(0) as u64)
}

pub async fn log_of(control: &mut Control) -> Result<LogId> {
    Ok(LogId {
        cluster: cluster_of(control).await?,
        publication: publication::id(control).await?,
    })
}
