//! What a reason code means to an operator.

use libmqm_sys as mq;
use model::{Failure, FailureClass};

use super::address::Place;

pub type Reason = mq::MQLONG;

pub fn lost(place: &Place, cause: &str) -> Failure {
    let message = format!(
        "The queue manager {place} cannot be reached, or dropped the connection ({cause}). Check \
         that it is running, and the url."
    );
    Failure::new(FailureClass::AgentConnection, message)
}

/// `queue` is empty while it connects.
pub fn failure(place: &Place, queue: &str, reason: Reason) -> Failure {
    use FailureClass::{AgentConnection as Passing, Other};
    let channel = &place.address.channel;
    let (class, problem, advice): (_, &str, _) = match reason {
        mq::MQRC_CONNECTION_BROKEN
        | mq::MQRC_CONNECTION_ERROR
        | mq::MQRC_CONNECTION_NOT_AVAILABLE
        | mq::MQRC_CONNECTION_STOPPING
        | mq::MQRC_CALL_INTERRUPTED
        | mq::MQRC_HCONN_ERROR
        | mq::MQRC_HOST_NOT_AVAILABLE
        | mq::MQRC_Q_MGR_NOT_AVAILABLE
        | mq::MQRC_Q_MGR_STOPPING
        | mq::MQRC_STANDBY_Q_MGR => return lost(place, &format!("reason {reason}")),
        mq::MQRC_Q_MGR_QUIESCING | mq::MQRC_CONNECTION_QUIESCING => (
            Passing,
            "is shutting down",
            "Recover once it is running again.",
        ),
        mq::MQRC_CHANNEL_NOT_AVAILABLE | mq::MQRC_MAX_CONNS_LIMIT_REACHED => (
            Passing,
            &format!("takes no connection on the channel {channel} now"),
            "Check that the channel is started, and its MAXINST.",
        ),
        mq::MQRC_BACKED_OUT | mq::MQRC_RESOURCE_PROBLEM | mq::MQRC_STORAGE_NOT_AVAILABLE => (
            Passing,
            "gave up the unit of work",
            "Its messages will come again. Check its log space, or lower commit_rows.",
        ),
        mq::MQRC_CF_NOT_AVAILABLE
        | mq::MQRC_CF_STRUC_IN_USE
        | mq::MQRC_CF_STRUC_LIST_HDR_IN_USE
        | mq::MQRC_OUTCOME_PENDING => (
            Passing,
            &format!("cannot reach the coupling facility of the shared queue {queue} now"),
            "That usually passes. If it does not, look at the queue manager's log.",
        ),
        mq::MQRC_OBJECT_IN_USE | mq::MQRC_OBJECT_CHANGED => (
            Passing,
            &format!("says that another program holds or has changed the queue {queue}"),
            "Recover once that has ended, or set the queue's DEFSOPT to SHARED.",
        ),
        mq::MQRC_NOT_AUTHORIZED | mq::MQRC_SECURITY_ERROR if queue.is_empty() => (
            Other,
            "refused the log-in",
            "Check the user, the password and the channel's CHLAUTH rules.",
        ),
        mq::MQRC_NOT_AUTHORIZED => (
            Other,
            &format!("will not let the user read the queue {queue}"),
            "Grant the authority get, or browse for a queue that is browsed.",
        ),
        mq::MQRC_Q_MGR_NAME_ERROR => (
            Other,
            "has another name",
            "Correct the url. Upper and lower case differ.",
        ),
        mq::MQRC_UNKNOWN_CHANNEL_NAME | mq::MQRC_CHANNEL_CONFIG_ERROR => (
            Other,
            &format!("has no channel {channel} that fits this connection"),
            "Check the channel's name, that it is a SVRCONN, and its cipher.",
        ),
        mq::MQRC_UNKNOWN_OBJECT_NAME
        | mq::MQRC_UNKNOWN_ALIAS_BASE_Q
        | mq::MQRC_OPTION_NOT_VALID_FOR_TYPE
        | mq::MQRC_Q_DELETED => (
            Other,
            &format!("has no local queue {queue}"),
            "Check its name. Upper and lower case differ.",
        ),
        mq::MQRC_GET_INHIBITED => (
            Other,
            &format!("allows no gets from the queue {queue}"),
            "Set its GET to ENABLED, then recover.",
        ),
        mq::MQRC_DATA_LENGTH_ERROR => (
            Other,
            &format!("has a message that is too long for the channel {channel}"),
            "It is still in the queue. Raise the channel's MAXMSGL, then recover.",
        ),
        mq::MQRC_SYNCPOINT_LIMIT_REACHED => (
            Other,
            "allows not even one uncommitted message",
            "Raise its MAXUMSGS, then recover.",
        ),
        mq::MQRC_SSL_ALREADY_INITIALIZED => (
            Other,
            "was reached with the keys of another connection that is open",
            "Give all IBM MQ connections the same key_repository and certificate_label.",
        ),
        mq::MQRC_KEY_REPOSITORY_ERROR
        | mq::MQRC_SSL_CONFIG_ERROR
        | mq::MQRC_SSL_INITIALIZATION_ERROR
        | mq::MQRC_SSL_NOT_ALLOWED
        | mq::MQRC_SSL_CERTIFICATE_REVOKED
        | mq::MQRC_SSL_PEER_NAME_MISMATCH
        | mq::MQRC_UNSUPPORTED_CIPHER_SUITE
        | mq::MQRC_CERT_LABEL_NOT_ALLOWED => (
            Other,
            "cannot be reached over TLS",
            "Check that cipher is the channel's SSLCIPH, and key_repository, its stash file and \
             certificate_label.",
        ),
        _ => (
            Other,
            "refused a call",
            "IBM's mqrc command explains the reason, and the queue manager's error log may too.",
        ),
    };
    let message = format!("The queue manager {place} {problem} (reason {reason}). {advice}");
    Failure::new(class, message)
}
