//! A replication connection, which the driver of ordinary sessions cannot make.

use std::io;
use std::time::Duration;

use bytes::{BufMut, BytesMut};
use model::Timestamp;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::frontend;
use tokio::io::{AsyncWriteExt, WriteHalf};
use tokio::time::timeout;

use super::control::unreached;
use super::frames::Frames;
use super::message::{EPOCH_MICROS, Message};
use super::slot::WAIT_FOR_WRITERS;
use super::socket::{Settings, Socket};
use crate::fault::Result;
use crate::sql::link::promptly;
use crate::sql::postgres::connection::{OwnSession, settings};
use crate::sql::postgres::read::READER_SETTINGS;
use crate::sql::postgres::server::Server;

const MIN_PATIENCE: Duration = Duration::from_secs(5);
const MAX_PATIENCE: Duration = Duration::from_secs(30);
const CLOSE_WAIT: Duration = Duration::from_secs(2);

pub struct Client {
    pub frames: Frames,
    pub requests: Requests,
    /// The server ends a connection that says nothing for this long.
    pub sender_timeout: Duration,
    pub is_tcp: bool,
}

pub struct Requests(WriteHalf<Box<dyn Socket>>);

impl Requests {
    async fn send(
        &mut self,
        write: impl FnOnce(&mut BytesMut) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut request = BytesMut::new();
        write(&mut request)?;
        self.0.write_all(&request).await?;
        self.0.flush().await
    }

    /// The server discards its log up to `flushed`, unless that is 0.
    pub async fn status(
        &mut self,
        received: u64,
        flushed: u64,
        wants_reply: bool,
    ) -> io::Result<()> {
        let mut status = vec![b'r'];
        for field in [received, flushed, flushed] {
            status.put_u64(field);
        }
        status.put_i64(Timestamp::now().as_microsecond() - EPOCH_MICROS);
        status.push(wants_reply.into());
        self.send(|out| frontend::CopyData::new(&status[..]).map(|it| it.write(out)))
            .await
    }
}

impl Client {
    pub async fn connect(server: &Server) -> Result<Self> {
        let connected = promptly(async { Ok(Self::log_in(server).await) }).await;
        let connected = connected.unwrap_or_else(|late| Err(server.failure(&late)));
        connected.map_err(unreached)
    }

    async fn log_in(server: &Server) -> Result<Self> {
        let (options, settings_of_link) = (&server.options, Settings::of(&server.options));
        let socket = settings_of_link.open().await;
        let (incoming, outgoing) = tokio::io::split(socket.map_err(|it| server.failure(&it))?);
        let session = OwnSession {
            server: server.clone(),
            process_id: 0,
        };
        let mut client = Self {
            frames: Frames::new(incoming, session, MAX_PATIENCE),
            requests: Requests(outgoing),
            sender_timeout: MAX_PATIENCE,
            is_tcp: settings_of_link.folder().is_none(),
        };
        let user = options.get_username();
        let parameters = [
            ("user", user),
            ("database", options.get_database().unwrap_or(user)),
            ("replication", "database"),
            ("client_encoding", "UTF8"),
            ("options", options.get_options().unwrap_or_default()),
            (
                "application_name",
                options.get_application_name().unwrap_or_default(),
            ),
        ];
        (client.send(|out| frontend::startup_message(parameters, out))).await?;
        (client.authenticate(user, &settings_of_link.password())).await?;
        client.answer().await?;
        let script = format!(
            "{}; {READER_SETTINGS}; SET {WAIT_FOR_WRITERS}; SET client_min_messages = warning;
             SELECT pg_backend_pid(), setting FROM pg_settings WHERE name = 'wal_sender_timeout'",
            settings()
        );
        let row = client.run(&script).await?;
        let number = |index: usize| row.get(index).and_then(|it| it.parse::<u32>().ok());
        client.frames.session.process_id = number(0).unwrap_or(0) as i32;
        if let Some(milliseconds @ 1..) = number(1) {
            client.sender_timeout = Duration::from_millis(milliseconds.into());
        }
        client.frames.patience = client.sender_timeout.clamp(MIN_PATIENCE, MAX_PATIENCE);
        Ok(client)
    }

    async fn authenticate(&mut self, user: &str, password: &[u8]) -> Result<()> {
        let mut scram = ScramSha256::new(password, ChannelBinding::unsupported());
        // A server that begins SCRAM must prove that it knows the password too.
        let mut owes_proof = false;
        loop {
            let frame = self.frames.next().await?;
            let mut body = Message(&frame.body);
            let (method, data) = (body.u32().filter(|_| frame.tag == b'R'), body.0);
            match method {
                Some(0) if !owes_proof => return Ok(()),
                Some(3) => {
                    self.send(|out| frontend::password_message(password, out))
                        .await?
                }
                Some(5) if let Ok(salt) = data.try_into() => {
                    let hash = md5_hash(user.as_bytes(), password, salt);
                    (self.send(|out| frontend::password_message(hash.as_bytes(), out))).await?;
                }
                Some(10) => {
                    owes_proof = true;
                    let first = scram.message();
                    (self.send(|out| frontend::sasl_initial_response(SCRAM_SHA_256, first, out)))
                        .await?;
                }
                Some(11) if scram.update(data).is_ok() => {
                    (self.send(|out| frontend::sasl_response(scram.message(), out))).await?;
                }
                Some(12) if scram.finish(data).is_ok() => owes_proof = false,
                _ => {
                    let cause = "its way of authentication is not supported, or it gave no proof";
                    return Err(self.frames.failure(&sqlx::Error::Protocol(cause.into())));
                }
            }
        }
    }

    /// Gives the last row of the answer. A command that starts the stream has none.
    pub async fn run(&mut self, command: &str) -> Result<Vec<String>> {
        self.send(|out| frontend::query(command, out)).await?;
        self.answer().await
    }

    async fn answer(&mut self) -> Result<Vec<String>> {
        let mut row = Vec::new();
        loop {
            let frame = self.frames.next().await?;
            match frame.tag {
                b'Z' | b'W' => return Ok(row),
                b'D' => {
                    let mut cells = Message(frame.body.get(2..).unwrap_or_default());
                    let cells = std::iter::from_fn(|| cells.counted());
                    row = cells.map(|it| String::from_utf8_lossy(it).into()).collect();
                }
                _ => {}
            }
        }
    }

    async fn send(&mut self, write: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> Result<()> {
        let sent = self.requests.send(write).await;
        sent.map_err(|error| self.frames.failure(&error.into()))
    }

    pub async fn close(self) {
        self.close_after(None).await;
    }

    /// The server has let go of its slot by the time that it closes the connection.
    pub async fn close_after(mut self, confirmed: Option<u64>) {
        let close = async {
            if let Some(position) = confirmed {
                self.requests.status(position, position, false).await?;
            }
            let terminate = |out: &mut BytesMut| {
                frontend::terminate(out);
                Ok(())
            };
            self.requests.send(terminate).await?;
            self.frames.until_closed().await;
            io::Result::Ok(())
        };
        let _ = timeout(CLOSE_WAIT, close).await;
    }
}
