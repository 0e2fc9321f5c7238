//! Logs the driver of the stream in with the settings of the ordinary connection.

use std::path::PathBuf;

use mysql_async::{ClientIdentity, Conn, DriverError, Error, OptsBuilder, SslOpts};
use percent_encoding::percent_decode_str;
use sqlx::mysql::MySqlSslMode;
use url::Url;

use super::source::Source;

/// No event is longer.
const MAX_PACKET_BYTES: usize = (1 << 30) + (1 << 16);
/// The driver forgives a wrong name if the error's text has this word, which rustls has stopped
/// using. That text quotes the name that was asked for. The chain is verified before the name.
const FORGIVEN_NAME: &str = "NotValidForName.invalid";

pub async fn log_in(source: &Source) -> mysql_async::Result<Conn> {
    let (options, url) = (
        &source.server.options,
        Url::parse(&source.database.url).ok(),
    );
    let in_url = url.as_ref().and_then(Url::password);
    let password = match &source.database.password {
        Some(password) => Some(password.expose().to_owned()),
        None => in_url.map(|it| percent_decode_str(it).decode_utf8_lossy().into_owned()),
    };
    let plain = OptsBuilder::default()
        .ip_or_hostname(options.get_host().trim_matches(['[', ']']))
        .tcp_port(options.get_port())
        .socket(options.get_socket().map(|it| it.to_string_lossy()))
        .prefer_socket(false)
        .user(Some(options.get_username()))
        .pass(password)
        .max_allowed_packet(Some(MAX_PACKET_BYTES));
    let mode = options.get_ssl_mode();
    // The driver has no TLS on a socket of this machine.
    if matches!(mode, MySqlSslMode::Disabled) || options.get_socket().is_some() {
        return Conn::new(plain).await;
    }
    match Conn::new(plain.clone().ssl_opts(tls(source, url.as_ref()))).await {
        Err(Error::Driver(DriverError::NoClientSslFlagFromServer))
            if matches!(mode, MySqlSslMode::Preferred) =>
        {
            Conn::new(plain).await
        }
        connected => connected,
    }
}

fn tls(source: &Source, url: Option<&Url>) -> SslOpts {
    let parameter = |names: &[&str]| {
        let named = url?.query_pairs().filter(|it| names.contains(&&*it.0));
        named.last().map(|it| it.1.into_owned())
    };
    let pem = |given: Option<&str>, names: &[&str]| match given {
        Some(text) => Some(text.as_bytes().to_vec().into()),
        None => parameter(names).map(|path| PathBuf::from(path).into()),
    };
    let (given, key) = (&source.database.tls, source.database.client_key.as_ref());
    let identity = pem(
        given.client_certificate.as_deref(),
        &["sslcert", "ssl-cert"],
    )
    .zip(pem(key.map(|it| it.expose()), &["sslkey", "ssl-key"]))
    .map(|(certificate, key)| ClientIdentity::new(certificate, key));
    let tls = SslOpts::default().with_client_identity(identity);
    let name = match source.server.options.get_ssl_mode() {
        MySqlSslMode::VerifyIdentity => None,
        MySqlSslMode::VerifyCa => Some(FORGIVEN_NAME),
        _ => return tls.with_danger_accept_invalid_certs(true),
    };
    let mut usable = rustls::RootCertStore::empty();
    let native = rustls_native_certs::load_native_certs().certs.into_iter();
    let native = native.filter(|it| usable.add(it.clone()).is_ok());
    let own = pem(given.ca_certificate.as_deref(), &["sslca", "ssl-ca"]);
    tls.with_disable_built_in_roots(true)
        .with_root_certs(native.map(|it| it.to_vec().into()).chain(own).collect())
        .with_danger_skip_domain_validation(name.is_some())
        .with_danger_tls_hostname_override(name)
}
