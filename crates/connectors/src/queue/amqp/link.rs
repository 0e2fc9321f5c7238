//! A connection, a session and a receiving link, and what their errors mean.

use std::sync::Arc;
use std::time::Duration;

use fe2o3_amqp::connection::{ConnectionHandle, OpenError};
use fe2o3_amqp::link::ReceiverAttachError;
use fe2o3_amqp::link::delivery::DeliveryInfo;
use fe2o3_amqp::link::receiver::CreditMode;
use fe2o3_amqp::sasl_profile::SaslProfile;
use fe2o3_amqp::session::SessionHandle;
use fe2o3_amqp::types::definitions::{AmqpError, ErrorCondition, SenderSettleMode};
use fe2o3_amqp::types::messaging::Source;
use fe2o3_amqp::types::primitives::Symbol;
use fe2o3_amqp::types::sasl::SaslCode;
use fe2o3_amqp::{Connection, Receiver, Session};
use model::{Failure, FailureClass};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio::time::timeout;

use super::cause::Cause;
use super::content::message_of;
use super::payloads::{MAX_FRAME_BYTES, Seen};
use super::socket::{Address, Socket};
use crate::fault::{Result, refused};
use crate::queue::message::{Message, check_size};
use crate::request::Database;

const CONNECT_WAIT: Duration = Duration::from_secs(10);
const CLOSE_WAIT: Duration = Duration::from_secs(5);
/// A broker that sends nothing for this long, not even a heartbeat, is lost.
const SILENCE_MILLISECONDS: u32 = 30_000;
/// IBM MQ allows only letters, digits and `%/._` in it.
const NAME: &str = "reprise";

pub struct Link {
    connection: ConnectionHandle<()>,
    session: SessionHandle<()>,
    pub receiver: Receiver,
    address: Address,
    queue: String,
    seen: Arc<Seen>,
}

pub struct Received {
    pub message: Message,
    /// As it was sent or as it is now, whichever is more.
    pub bytes: usize,
    pub failed_deliveries: u64,
}

fn lost(address: &Address, cause: &(impl Cause + ?Sized)) -> Failure {
    let cause = cause.words();
    let message = format!(
        "The broker at {address} cannot be reached, or dropped the link: {cause}. Check that it is \
         running, and the url."
    );
    Failure::new(FailureClass::AgentConnection, message)
}

/// RabbitMQ hangs up on a wrong virtual host without a word, just as in an outage.
fn unopened(address: &Address, cause: &impl Cause) -> Failure {
    let mut failure = lost(address, cause);
    if let Some(name) = virtual_host(address) {
        failure.message += &format!(
            " RabbitMQ also hangs up if the virtual host {name} does not exist, or the user may not use it."
        );
    }
    failure
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn virtual_host(address: &Address) -> Option<String> {
    let path = address.url.path().trim_start_matches('/');
    (!path.is_empty()).then(|| decoded(path))
}

async fn in_time<T>(
    address: &Address,
    wait: Duration,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let silence = || {
        Err(lost(
            address,
            &*format!("no answer in {} s", wait.as_secs()),
        ))
    };
    timeout(wait, work).await.unwrap_or_else(|_| silence())
}

async fn connect(
    broker: &Database,
    address: &Address,
) -> Result<(ConnectionHandle<()>, Arc<Seen>)> {
    let socket = Socket::open(address, broker)
        .await?
        .map_err(|it| lost(address, &it))?;
    let seen = socket.sieve.seen.clone();
    let log_in = match (address.url.username(), &broker.password) {
        ("", _) if broker.client_key.is_some() => SaslProfile::External,
        ("", _) => SaslProfile::Anonymous,
        (user, password) => SaslProfile::Plain {
            username: decoded(user),
            password: password.as_ref().map_or("", |it| it.expose()).to_owned(),
        },
    };
    let host = match virtual_host(address) {
        None => address.host.clone(),
        Some(name) => format!("vhost:{name}"),
    };
    let opening = Connection::builder()
        .container_id(format!("{NAME}.{:x}", fastrand::u64(..)))
        .hostname(host.as_str())
        .max_frame_size(MAX_FRAME_BYTES)
        .idle_time_out(SILENCE_MILLISECONDS)
        .sasl_profile(log_in)
        .open_with_stream(socket);
    let connection = opening.await.map_err(|error| match error {
        OpenError::SaslError { code, .. } => not_logged_in(address, code),
        OpenError::ProtocolHeaderMismatch(_) => refused(format!(
            "The server at {address} does not speak AMQP 1.0. Check the port, and whether the url \
             should start with amqps://. RabbitMQ must be version 4 or later."
        )),
        error => unopened(address, &error),
    })?;
    Ok((connection, seen))
}

fn not_logged_in(address: &Address, code: SaslCode) -> Failure {
    let class = match code {
        SaslCode::Sys | SaslCode::SysTemp => FailureClass::AgentConnection,
        SaslCode::SysPerm => FailureClass::Other,
        SaslCode::Ok | SaslCode::Auth => {
            return refused(format!(
                "The broker at {address} refused the log-in. Check the user and the password."
            ));
        }
    };
    let message = format!(
        "The broker at {address} could not check the log-in, for an error of its own. Look at its log."
    );
    Failure::new(class, message)
}

/// Connects and logs in, and opens no queue.
pub async fn describe(broker: &Database) -> Result<String> {
    let address = Address::of(broker)?;
    let describe = async {
        let (mut connection, seen) = connect(broker, &address).await?;
        // A virtual host that is refused shows only now.
        let mut session = Session::begin(&mut connection)
            .await
            .map_err(|it| unopened(&address, &it))?;
        let _ = session.end().await;
        let _ = connection.close().await;
        let kind = if seen.is_rabbit() {
            "RabbitMQ"
        } else {
            "an AMQP 1.0 broker"
        };
        let link = if address.is_encrypted {
            "encrypted"
        } else {
            "not encrypted"
        };
        Ok(format!("Connected to {kind}. The link is {link}."))
    };
    in_time(&address, CONNECT_WAIT, describe).await
}

impl Link {
    pub async fn open(broker: &Database, queue: &str) -> Result<Self> {
        let address = Address::of(broker)?;
        in_time(
            &address,
            CONNECT_WAIT,
            Self::attach(broker, queue, &address),
        )
        .await
    }

    async fn attach(broker: &Database, queue: &str, address: &Address) -> Result<Self> {
        let (mut connection, seen) = connect(broker, address).await?;
        let mut session = Session::begin(&mut connection)
            .await
            .map_err(|it| unopened(address, &it))?;
        let node = match seen.is_rabbit() && !queue.starts_with("/queues/") {
            true => format!("/queues/{}", utf8_percent_encode(queue, NON_ALPHANUMERIC)),
            false => queue.to_owned(),
        };
        // Without the capability, IBM MQ and others would read a topic of that name.
        let source = Source::builder()
            .address(node)
            .capabilities(vec![Symbol::from("queue")]);
        let attaching = Receiver::builder()
            .name(NAME)
            .source(source.build())
            .sender_settle_mode(SenderSettleMode::Unsettled)
            .credit_mode(CreditMode::Manual)
            .auto_accept(false)
            .attach(&mut session);
        let receiver = attaching
            .await
            .map_err(|error| unattached(address, queue, &error))?;
        Ok(Self {
            connection,
            session,
            receiver,
            address: address.clone(),
            queue: queue.to_owned(),
            seen,
        })
    }

    pub fn lost(&self, cause: &(impl Cause + ?Sized)) -> Failure {
        let words = cause.words();
        if words == "amqp:resource-deleted" {
            let message = format!(
                "The queue {} was deleted from the broker at {} during the read. Create it again, \
                 then recover.",
                self.queue, self.address
            );
            return Failure::new(FailureClass::AgentConnection, message);
        }
        // It comes only as a stack trace, and would come again at each retry.
        if words.contains("{mc,convert,") {
            return refused(format!(
                "RabbitMQ at {} cannot convert a message to AMQP 1.0, as happens with a decimal \
                 header. Its log has the cause. Move that message to another queue, then recover. \
                 Each recovery before that counts against the message's delivery limit.",
                self.address
            ));
        }
        lost(&self.address, cause)
    }

    pub fn received(&self, delivery: &DeliveryInfo) -> Result<Received> {
        let payload = self.seen.payload_of(delivery.delivery_id());
        let payload = payload.ok_or_else(|| self.lost("its frames are not valid AMQP"))?;
        let (message, failed_deliveries) = message_of(&payload.sections);
        let is_cut_short = payload.size > payload.sections.len();
        let size = if is_cut_short {
            payload.size
        } else {
            message.body.len()
        };
        check_size(size, message.id.as_deref())?;
        Ok(Received {
            message,
            bytes: size.max(payload.size),
            failed_deliveries,
        })
    }

    pub async fn accept(&self, deliveries: Vec<DeliveryInfo>) -> Result<()> {
        if deliveries.is_empty() {
            return Ok(());
        }
        self.receiver
            .accept_all(deliveries)
            .await
            .map_err(|it| self.lost(&it))
    }

    /// The broker answers the end of the session only once it has read all that came before.
    pub async fn close(mut self, committed: Vec<DeliveryInfo>) -> Result<()> {
        let address = self.address.clone();
        let close = async {
            self.accept(committed).await?;
            // It fails if messages are still arriving, which the broker then takes back.
            let _ = self.receiver.close().await;
            self.session.end().await.map_err(|it| lost(&address, &it))?;
            let _ = self.connection.close().await;
            Ok(())
        };
        in_time(&address, CLOSE_WAIT, close).await
    }
}

fn unattached(address: &Address, queue: &str, error: &ReceiverAttachError) -> Failure {
    let ReceiverAttachError::RemoteClosedWithError(said) = error else {
        return lost(address, error);
    };
    let words = said.words();
    // A queue whose node is down is not found either, and comes back by itself.
    let is_down = words.contains("down") || words.contains("stopped");
    match said.condition {
        ErrorCondition::AmqpError(AmqpError::NotFound | AmqpError::UnauthorizedAccess)
            if !is_down =>
        {
            refused(format!(
                "The broker at {address} will not let the queue {queue} be read: {words}. Check its \
                 name, and the user's rights."
            ))
        }
        _ => lost(address, said),
    }
}
