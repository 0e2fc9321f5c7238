use std::net::IpAddr;

use lettre::transport::smtp::{
    Error,
    client::{Certificate, CertificateStore, TlsParameters},
    extension::ClientId,
};
use model::{Problem, SmtpSettings};

use crate::check_address;

const MAX_FIELD_BYTES: usize = 255;

/// Finds what is wrong without touching the network. Each problem names its field.
pub fn check_settings(settings: &SmtpSettings) -> Vec<Problem> {
    let unless = |is_good: bool, message: &str| (!is_good).then(|| message.to_owned());
    let is_line = |text: &str| text.len() <= MAX_FIELD_BYTES && !text.contains(char::is_control);
    let one_line = format!("Write one line of at most {MAX_FIELD_BYTES} bytes.");
    let hello_name = settings.hello_name.as_str();
    let findings = [
        (
            "host",
            unless(
                is_host(&settings.host),
                "Write the server's name or IP address alone, such as smtp.example.com.",
            ),
        ),
        (
            "port",
            unless(settings.port != 0, "Write a port from 1 to 65535."),
        ),
        ("sender_email", check_address(&settings.sender_email).err()),
        (
            "sender_alias",
            unless(is_line(&settings.sender_alias), &one_line),
        ),
        ("username", unless(is_line(&settings.username), &one_line)),
        (
            "ca_certificate",
            unless(
                tls_parameters(settings, CertificateStore::None).is_ok(),
                "Paste the certificate as PEM text, from its BEGIN line to its END line.",
            ),
        ),
        (
            "hello_name",
            unless(
                hello_name.is_empty() || is_host(hello_name),
                "Write a host name, such as etl.example.com, or leave it empty.",
            ),
        ),
    ];
    findings
        .into_iter()
        .filter_map(|(field, message)| Some(Problem::in_field(field, message?)))
        .collect()
}

fn is_host(text: &str) -> bool {
    let in_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let is_name = (1..=MAX_FIELD_BYTES).contains(&text.len()) && text.chars().all(in_name);
    is_name || text.parse::<IpAddr>().is_ok()
}

/// Trusts `roots` and the settings' own CA certificate.
pub(crate) fn tls_parameters(
    settings: &SmtpSettings,
    roots: CertificateStore,
) -> Result<TlsParameters, Error> {
    let mut builder = TlsParameters::builder(settings.host.clone()).certificate_store(roots);
    let pem = settings.ca_certificate.trim();
    if !pem.is_empty() {
        builder = builder.add_root_certificate(Certificate::from_pem(pem.as_bytes())?);
    }
    builder.build_rustls()
}

pub(crate) fn hello_name(settings: &SmtpSettings) -> ClientId {
    match settings.hello_name.parse() {
        Ok(IpAddr::V4(address)) => ClientId::Ipv4(address),
        Ok(IpAddr::V6(address)) => ClientId::Ipv6(address),
        Err(_) if settings.hello_name.is_empty() => ClientId::default(),
        Err(_) => ClientId::Domain(settings.hello_name.clone()),
    }
}

pub(crate) fn username(settings: &SmtpSettings) -> &str {
    match settings.username.as_str() {
        "" => &settings.sender_email,
        username => username,
    }
}
