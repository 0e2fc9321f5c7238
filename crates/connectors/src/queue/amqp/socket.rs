//! Where a broker is, and a socket to it, with TLS if the url asks for that.

use std::fmt;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use model::TlsMode;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;
use tokio_util::io::poll_read_buf;
use url::Url;

use super::payloads::Sieve;
use crate::fault::{Result, refused};
use crate::request::Database;

const READ_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Address {
    pub url: Url,
    pub host: String,
    port: u16,
    pub is_encrypted: bool,
}

impl Address {
    pub fn of(broker: &Database) -> Result<Self> {
        let url = Url::parse(&broker.url).ok().filter(Url::has_host);
        let url =
            url.ok_or_else(|| refused("The url is not valid. Write it as amqp://user@host:5672."))?;
        let asks_for_tls = !matches!(
            broker.tls.mode,
            None | Some(TlsMode::Disable | TlsMode::Prefer)
        );
        let is_encrypted = url.scheme() == "amqps" || asks_for_tls;
        Ok(Self {
            host: url
                .host_str()
                .unwrap_or_default()
                .trim_matches(['[', ']'])
                .to_owned(),
            port: url.port().unwrap_or(if is_encrypted { 5671 } else { 5672 }),
            url,
            is_encrypted,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[derive(Debug)]
pub struct Socket {
    stream: Either<TcpStream, Box<TlsStream<TcpStream>>>,
    pub sieve: Sieve,
}

impl Socket {
    /// The inner error may pass by itself.
    pub async fn open(address: &Address, broker: &Database) -> Result<io::Result<Self>> {
        let tls = address
            .is_encrypted
            .then(|| tls_settings(broker))
            .transpose()?;
        let opening = async {
            let plain = TcpStream::connect((address.host.as_str(), address.port)).await?;
            plain.set_nodelay(true)?;
            let Some(tls) = tls else {
                return Ok(Either::Left(plain));
            };
            let name = ServerName::try_from(address.host.clone()).map_err(io::Error::other)?;
            let secured = TlsConnector::from(Arc::new(tls)).connect(name, plain).await;
            secured.map(|stream| Either::Right(Box::new(stream)))
        };
        match opening.await {
            Err(error) if error.get_ref().is_some_and(|it| it.is::<rustls::Error>()) => {
                Err(refused(format!(
                    "TLS with the broker at {address} failed: {error}. Check the port, the host's name \
                 and the connection's CA certificate."
                )))
            }
            opened => Ok(opened.map(|stream| Self {
                stream,
                sieve: Sieve::default(),
            })),
        }
    }
}

/// The certificate and the host's name are always checked.
fn tls_settings(broker: &Database) -> Result<ClientConfig> {
    let unusable = |what: &str| refused(format!("The connection's {what} is not usable PEM text."));
    let certificates = |pem: &str, what| {
        let all = CertificateDer::pem_slice_iter(pem.as_bytes())
            .collect::<std::result::Result<Vec<_>, _>>();
        all.map_err(|_| unusable(what))
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &broker.tls.ca_certificate {
        Some(pem) => certificates(pem, "CA certificate")?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let provider =
        rustls::crypto::CryptoProvider::get_default().ok_or_else(crate::fault::crashed)?;
    let settings =
        ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let settings = settings
        .map_err(|_| crate::fault::crashed())?
        .with_root_certificates(roots);
    let (Some(pem), Some(key)) = (&broker.tls.client_certificate, &broker.client_key) else {
        return Ok(settings.with_no_client_auth());
    };
    let key = PrivateKeyDer::from_pem_slice(key.expose().as_bytes())
        .map_err(|_| unusable("client key"))?;
    let settings = settings.with_client_auth_cert(certificates(pem, "client certificate")?, key);
    settings.map_err(|_| unusable("client key"))
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let Self { stream, sieve } = &mut *self;
        while sieve.for_library.is_empty() {
            sieve.from_broker.reserve(READ_BYTES);
            if ready!(poll_read_buf(
                Pin::new(stream),
                context,
                &mut sieve.from_broker
            ))? == 0
            {
                break;
            }
            sieve.sift();
        }
        let length = sieve.for_library.len().min(buffer.remaining());
        buffer.put_slice(&sieve.for_library.split_to(length));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
