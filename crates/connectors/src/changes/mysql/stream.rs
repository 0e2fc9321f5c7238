//! The connection on which the server sends its log.

use std::io::ErrorKind;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use model::{Failure, FailureClass};
use mysql_async::binlog::BinlogChecksumAlg::BINLOG_CHECKSUM_ALG_CRC32 as CRC32;
use mysql_async::binlog::events::Event;
use mysql_async::prelude::Queryable;
use mysql_async::{BinlogStream, BinlogStreamRequest, Conn, Error, IoError};
use tokio::time::timeout;

use super::event::{FORMAT, is_made_up};
use super::login::log_in;
use super::place::FIRST_OFFSET;
use super::source::{Source, of_reader};
use crate::fault::{Result, refused, unreadable};
use crate::sql::link::{broken, lost};
use crate::sql::mysql::server::errors::{NO_SUCH_SESSION, NOT_OWN_SESSION};

/// The server sends a heartbeat each second.
const SILENCE: Duration = Duration::from_secs(20);
/// Without the capability, MariaDB disguises its own events. The limit on a write lets a slow
/// target take a year.
const SETTINGS: &str = "SET @mariadb_slave_capability = 4, @master_heartbeat_period = 1000000000,
    @source_heartbeat_period = 1000000000, net_write_timeout = 31536000
    /*M! , max_statement_time = 0 */";
/// For a killed session to let go of its lock.
const HANDOVER_SECONDS: u32 = 5;

const CANNOT_READ_LOG: u16 = 1236;
/// MariaDB's way to say that another reader has taken this one's id.
const SAME_ID: u16 = 4052;
/// As the two servers refuse a user who may not replicate.
const DENIED: [u16; 2] = [1045, 1227];

pub struct Stream {
    events: BinlogStream,
    /// Its first event, which describes the file.
    pub format: Event,
}

pub enum Break {
    /// Nothing came for too long.
    Silence,
    Closed,
    Driver(Error),
    LogIn(Error),
    BadChecksum,
}

impl Stream {
    pub async fn open(source: &Source, id: u32, file: &str, offset: u64) -> Result<Self> {
        let request = BinlogStreamRequest::new(id).with_filename(file.as_bytes());
        let opened = Self::request(source, id, request.with_pos(offset)).await;
        opened.map_err(|it| it.failure(source, FailureClass::AgentConnection))
    }

    /// The second in which the server made the file.
    pub async fn creation_of(source: &Source, id: u32, file: &str) -> Result<u32> {
        let stream = Self::open(source, id, file, FIRST_OFFSET).await?;
        Ok(stream.format.header().timestamp())
    }

    pub async fn is_allowed(source: &Source, id: u32) -> Result<bool> {
        let request = BinlogStreamRequest::new(id).with_pos(FIRST_OFFSET);
        match Self::request(source, id, request).await {
            Ok(_) => Ok(true),
            Err(Break::Driver(Error::Server(reply))) if DENIED.contains(&reply.code) => Ok(false),
            Err(other) => Err(other.failure(source, FailureClass::AgentConnection)),
        }
    }

    async fn request(source: &Source, id: u32, request: BinlogStreamRequest<'_>) -> Unbroken<Self> {
        let open = async {
            let mut connection = log_in(source).await.map_err(Break::LogIn)?;
            connection
                .query_drop(SETTINGS)
                .await
                .map_err(Break::Driver)?;
            take_over(&mut connection, id)
                .await
                .map_err(Break::Driver)?;
            let events = connection.get_binlog_stream(request).await;
            let mut events = events.map_err(Break::Driver)?;
            loop {
                let format = checked(events.next().await)?;
                if format.header().event_type_raw() == FORMAT {
                    return Ok(Self { events, format });
                }
            }
        };
        timeout(SILENCE, open).await.unwrap_or(Err(Break::Silence))
    }

    /// `None` if no event has arrived.
    pub fn ready(&mut self) -> Option<Unbroken<Event>> {
        self.events.next().now_or_never().map(checked)
    }

    pub async fn next(&mut self) -> Unbroken<Event> {
        let next = timeout(SILENCE, self.events.next()).await;
        next.map_or(Err(Break::Silence), checked)
    }
}

/// Ends the earlier reader with this id, which a named lock points to.
///
/// The server only asks that one to stop, and MariaDB then waits until it has. It never does while
/// it is blocked in a write, as when its node is frozen or gone. `KILL` closes its socket.
async fn take_over(connection: &mut Conn, id: u32) -> mysql_async::Result<()> {
    let lock = format!("'reprise_reader_{id}'");
    let find = format!("SELECT is_used_lock({lock})");
    let holder: Option<Option<u64>> = connection.query_first(find).await?;
    if let Some(holder) = holder.flatten() {
        let kill = format!("KILL CONNECTION {holder}");
        match connection.query_drop(kill).await {
            Err(Error::Server(reply))
                if [NO_SUCH_SESSION, NOT_OWN_SESSION].contains(&reply.code) => {}
            killed => killed?,
        }
    }
    let take = format!("DO get_lock({lock}, {HANDOVER_SECONDS})");
    connection.query_drop(take).await
}

type Unbroken<T> = std::result::Result<T, Break>;

fn checked(next: Option<mysql_async::Result<Event>>) -> Unbroken<Event> {
    let event = next.ok_or(Break::Closed)?.map_err(Break::Driver)?;
    // The events in a compressed transaction share its checksum.
    let has_checksum = event.footer().get_checksum_enabled()
        && event.footer().get_checksum_alg() == Ok(Some(CRC32))
        && !is_made_up(&event);
    match has_checksum && event.checksum() != Some(event.calc_checksum(CRC32).to_le_bytes()) {
        true => Err(Break::BadChecksum),
        false => Ok(event),
    }
}

impl Break {
    /// What the server says, if it could not read its own log.
    pub fn of_the_log(&self) -> Option<&str> {
        match self {
            Self::Driver(Error::Server(reply)) if reply.code == CANNOT_READ_LOG => {
                Some(&*reply.message).filter(|said| !said.contains("same server_"))
            }
            _ => None,
        }
    }

    /// `class` is for a connection that was lost, or never had.
    pub fn failure(self, source: &Source, class: FailureClass) -> Failure {
        let server = source.server.name();
        if let Some(said) = self.of_the_log() {
            return unreadable(format!(
                "{server} cannot read its binary log: {said}. Look at its error log."
            ));
        }
        let failure = match self {
            Self::Silence => lost(&server, format!("nothing came for {} s", SILENCE.as_secs())),
            Self::Closed => lost(&server, "it ended the stream of its log"),
            Self::BadChecksum => unreadable(format!(
                "An event from the binary log of {server} fails its checksum. If that happens \
                 again, the log is damaged: reset the workflow."
            )),
            Self::Driver(Error::Server(reply)) if DENIED.contains(&reply.code) => refused(format!(
                "{server} refuses to send its binary log. Grant the user REPLICATION SLAVE."
            )),
            Self::Driver(Error::Server(reply))
                if [CANNOT_READ_LOG, SAME_ID].contains(&reply.code) =>
            {
                lost(&server, "another reader of this capture took its place")
            }
            Self::Driver(error) | Self::LogIn(error) => match error {
                Error::Server(reply) => {
                    (source.server).refusal(reply.code, Some(&reply.state), &reply.message)
                }
                Error::Io(IoError::Io(cause)) => broken(&server, &sqlx::Error::Io(cause)),
                Error::Io(IoError::Tls(cause)) => broken(
                    &server,
                    &std::io::Error::new(ErrorKind::InvalidData, cause).into(),
                ),
                other => lost(&server, other),
            },
        };
        of_reader(failure, class)
    }
}
