//! From a host's name to a connection that is as secure as the settings ask.

use std::{net::SocketAddr, time::Duration};

use lettre::transport::smtp::client::{AsyncSmtpConnection, CertificateStore, TlsParameters};
use model::{SmtpSecurity, SmtpSettings};
use rustls::CertificateError;
use tokio::{net::lookup_host, task::spawn_blocking, time::timeout};

use crate::{
    SendError, Step,
    reply::{Fault, Listener},
    settings::{hello_name, tls_parameters},
};

const LOOKUP_LIMIT: Duration = Duration::from_secs(10);
/// Shorter than `GREETING_LIMIT`, so that silence at that limit means a connection was made.
const TCP_LIMIT: Duration = Duration::from_secs(5);
/// Some servers hold back their greeting for 6 s, to catch spammers.
const GREETING_LIMIT: Duration = Duration::from_secs(9);
const MAX_ADDRESSES: usize = 4;

const TRY_TLS: &str = "If this port expects TLS from the start, set Security to TLS.";
const TRY_STARTTLS: &str = "This port may not expect TLS from the start: set Security to STARTTLS.";

pub(crate) async fn connect(
    settings: &SmtpSettings,
    listener: &Listener,
) -> Result<AsyncSmtpConnection, SendError> {
    let addresses = look_up(settings).await?;
    match settings.security {
        SmtpSecurity::None => open(settings, listener, &addresses, None).await,
        SmtpSecurity::Tls => {
            let tls = trust(settings).await?;
            open(settings, listener, &addresses, Some(tls)).await
        }
        SmtpSecurity::StartTls => {
            let connection = open(settings, listener, &addresses, None).await?;
            upgrade(settings, listener, connection).await
        }
    }
}

async fn look_up(settings: &SmtpSettings) -> Result<Vec<SocketAddr>, SendError> {
    let host = settings.host.as_str();
    let why = match timeout(LOOKUP_LIMIT, lookup_host((host, settings.port))).await {
        Ok(Ok(addresses)) => return Ok(addresses.collect()),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("no answer in {} s", LOOKUP_LIMIT.as_secs()),
    };
    let cause = format!("{host} was not found ({why})");
    Err(SendError::new(Step::NameLookup, &cause, "Check SMTP Host."))
}

async fn trust(settings: &SmtpSettings) -> Result<TlsParameters, SendError> {
    let settings = settings.clone();
    // This reads the system's certificates from disk.
    let loading = spawn_blocking(move || tls_parameters(&settings, CertificateStore::Default));
    let loaded = loading.await.map_err(|error| error.to_string());
    loaded
        .and_then(|tls| tls.map_err(|error| error.to_string()))
        .map_err(|cause| SendError::new(Step::Tls, &cause, "Check the CA certificate."))
}

async fn open(
    settings: &SmtpSettings,
    listener: &Listener,
    addresses: &[SocketAddr],
    tls: Option<TlsParameters>,
) -> Result<AsyncSmtpConnection, SendError> {
    let hello = hello_name(settings);
    let mut fault = Fault::Unreachable("it has no address".to_owned());
    // The first and the last: a host lists one IP version before the other, and one may not work.
    let (first, rest) = addresses.split_at(addresses.len().min(MAX_ADDRESSES - 1));
    for address in first.iter().chain(rest.last()) {
        let opening = AsyncSmtpConnection::connect_tokio1(
            *address,
            Some(TCP_LIMIT),
            &hello,
            tls.clone(),
            None,
        );
        match listener.hear(GREETING_LIMIT, opening).await {
            Ok(connection) => return Ok(connection),
            Err(next) => fault = next,
        }
        if !matches!(fault, Fault::Unreachable(_)) {
            break;
        }
    }
    let cause = fault.cause();
    Err(match &fault {
        Fault::Unreachable(_) => SendError::new(
            Step::Connection,
            &format!(
                "{} port {} cannot be reached: {cause}",
                settings.host, settings.port
            ),
            "Check SMTP Host and SMTP Port, and that the server is running.",
        ),
        Fault::Refused(_) => SendError::new(Step::Connection, &cause, &hello_advice(settings)),
        Fault::Tls(rustls::Error::InvalidMessage(_)) => {
            SendError::new(Step::Tls, "the server answered without TLS", TRY_STARTTLS)
        }
        Fault::Tls(error) => handshake_error(settings, error),
        _ if tls.is_some() => SendError::new(Step::Tls, &cause, TRY_STARTTLS),
        _ => SendError::new(Step::Connection, &cause, TRY_TLS),
    })
}

async fn upgrade(
    settings: &SmtpSettings,
    listener: &Listener,
    mut connection: AsyncSmtpConnection,
) -> Result<AsyncSmtpConnection, SendError> {
    if !connection.can_starttls() {
        return Err(SendError::new(
            Step::Tls,
            "the server does not offer STARTTLS",
            "Use a port that does, or set Security to None if the network is trusted.",
        ));
    }
    let (tls, hello) = (trust(settings).await?, hello_name(settings));
    let upgraded = listener.hear(GREETING_LIMIT, connection.starttls(tls, &hello));
    let Err(fault) = upgraded.await else {
        return Ok(connection);
    };
    Err(match &fault {
        Fault::Tls(error) => handshake_error(settings, error),
        Fault::Refused(_) if connection.is_encrypted() => {
            SendError::new(Step::Connection, &fault.cause(), &hello_advice(settings))
        }
        _ => SendError::new(Step::Tls, &fault.cause(), "Check the server's TLS set-up."),
    })
}

fn hello_advice(settings: &SmtpSettings) -> String {
    format!(
        "If that is about the name {}, set the hello name under Advanced to a full host name.",
        hello_name(settings)
    )
}

fn handshake_error(settings: &SmtpSettings, error: &rustls::Error) -> SendError {
    use CertificateError::{NotValidForName, NotValidForNameContext, UnknownIssuer};
    let (cause, advice) = match error {
        rustls::Error::InvalidCertificate(UnknownIssuer) => (
            "the server's certificate is not signed by a trusted authority".to_owned(),
            "Paste that authority's certificate as the CA certificate under Advanced.",
        ),
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => (
            format!(
                "the server's certificate is not for {} ({error})",
                settings.host
            ),
            "Set SMTP Host to a name that the certificate has.",
        ),
        rustls::Error::InvalidCertificate(_) => (
            error.to_string(),
            "Check the server's certificate, and the CA certificate under Advanced.",
        ),
        _ => (
            error.to_string(),
            "Check that the server offers TLS 1.2 or later.",
        ),
    };
    SendError::new(Step::Tls, &cause, advice)
}
