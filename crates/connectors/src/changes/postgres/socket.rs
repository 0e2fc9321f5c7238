//! A socket to the server that an ordinary session would reach, with the same TLS.

use std::sync::Arc;

use bytes::BytesMut;
use percent_encoding::percent_decode_str;
use postgres_protocol::message::frontend;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio_rustls::TlsConnector;
use url::Url;

pub trait Socket: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Sync + Unpin> Socket for S {}

/// The driver has merged the url, the connection's settings, the environment and the password file.
pub struct Settings<'a> {
    options: &'a PgConnectOptions,
    /// The driver shows some of them in no other way.
    url: Url,
}

impl<'a> Settings<'a> {
    pub fn of(options: &'a PgConnectOptions) -> Self {
        // The driver cannot spell every user and host in a url.
        let url = options.clone().username("any").socket("any").to_url_lossy();
        Self { options, url }
    }

    pub fn password(&self) -> Vec<u8> {
        percent_decode_str(self.url.password().unwrap_or_default()).collect()
    }

    /// The folder of the server's Unix socket, if it is not reached by TCP.
    pub fn folder(&self) -> Option<String> {
        let (socket, host) = (self.options.get_socket(), self.options.get_host());
        let socket = socket.map(|it| it.display().to_string());
        socket.or_else(|| host.starts_with('/').then(|| host.to_owned()))
    }

    pub async fn open(&self) -> sqlx::Result<Box<dyn Socket>> {
        let (port, mode) = (self.options.get_port(), self.options.get_ssl_mode());
        let host = self.options.get_host().trim_matches(['[', ']']);
        let mut socket: Box<dyn Socket> = match self.folder() {
            Some(folder) => {
                Box::new(UnixStream::connect(format!("{folder}/.s.PGSQL.{port}")).await?)
            }
            None => {
                let address = self.parameter("hostaddr").unwrap_or_else(|| host.into());
                let socket = TcpStream::connect((address, port)).await?;
                socket.set_nodelay(true)?;
                Box::new(socket)
            }
        };
        if matches!(mode, PgSslMode::Disable | PgSslMode::Allow) {
            return Ok(socket);
        }
        let mut request = BytesMut::new();
        frontend::ssl_request(&mut request);
        socket.write_all(&request).await?;
        match socket.read_u8().await? {
            b'S' => {}
            b'N' if matches!(mode, PgSslMode::Prefer) => return Ok(socket),
            b'N' => return Err(insecure("server does not support TLS")),
            _ => return Err(sqlx::Error::Protocol("it refused the connection".into())),
        }
        let name = ServerName::try_from(host.to_owned()).map_err(insecure)?;
        let connector = TlsConnector::from(Arc::new(self.tls(mode).await?));
        Ok(Box::new(connector.connect(name, socket).await?))
    }

    fn parameter(&self, name: &str) -> Option<String> {
        let found = self.url.query_pairs().find(|(key, _)| key == name);
        found.map(|(_, value)| value.into_owned())
    }

    /// It is empty if it is not set.
    async fn pem(&self, name: &str) -> sqlx::Result<Vec<u8>> {
        let value = self.parameter(name).unwrap_or_default();
        match value.strip_prefix("file: ") {
            Some(path) => Ok(tokio::fs::read(path).await?),
            None => Ok(value.into_bytes()),
        }
    }

    async fn certificates(&self, name: &str) -> sqlx::Result<Vec<CertificateDer<'static>>> {
        let pem = self.pem(name).await?;
        let each = CertificateDer::pem_slice_iter(&pem).map(|it| it.map_err(insecure));
        each.collect()
    }

    async fn tls(&self, mode: PgSslMode) -> sqlx::Result<ClientConfig> {
        #[expect(deprecated, reason = "ordinary sessions use this provider too")]
        let provider = rustls::crypto::ring::default_provider();
        let mut verifier = Verifier {
            roots: None,
            checks_name: matches!(mode, PgSslMode::VerifyFull),
            algorithms: provider.signature_verification_algorithms,
        };
        if matches!(mode, PgSslMode::VerifyCa | PgSslMode::VerifyFull) {
            let roots = verifier.roots.insert(RootCertStore::empty());
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            roots.add_parsable_certificates(self.certificates("sslrootcert").await?);
        }
        let (chain, key) = (
            self.certificates("sslcert").await?,
            self.pem("sslkey").await?,
        );
        let config = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(insecure)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        if chain.is_empty() {
            return Ok(config.with_no_client_auth());
        }
        let key = PrivateKeyDer::from_pem_slice(&key);
        let key = key.map_err(|_| insecure("the client's key is not usable PEM text"))?;
        config.with_client_auth_cert(chain, key).map_err(insecure)
    }
}

fn insecure(cause: impl Into<sqlx::error::BoxDynError>) -> sqlx::Error {
    sqlx::Error::Tls(cause.into())
}

/// Checks as much as the TLS mode asks for.
#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (parsed, all) = (
                ParsedCertificate::try_from(certificate)?,
                self.algorithms.all,
            );
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, all)?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
