//! Mailpit, a real mail server that keeps what it receives.

use std::net::{Ipv4Addr, TcpStream};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::free_port;
use crate::keeper::{Keeper, find_program};

/// Takes plain SMTP on loopback, with any log-in or none.
pub struct Mailpit {
    keeper: Keeper,
    smtp_port: u16,
    http_port: u16,
    client: reqwest::Client,
}

/// A received mail, decoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The sender's bare address.
    pub from: String,
    /// The sender's display name, or nothing.
    pub from_name: String,
    pub to: Vec<String>,
    pub subject: String,
    /// The body, with `\n` at line ends.
    pub text: String,
}

#[derive(Deserialize)]
struct Listing {
    messages: Vec<Summary>,
}

#[derive(Deserialize)]
struct Summary {
    #[serde(rename = "ID")]
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Details {
    from: Mailbox,
    to: Vec<Mailbox>,
    subject: String,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Mailbox {
    name: String,
    address: String,
}

impl Mailpit {
    /// Blocks until the server accepts connections.
    pub fn start() -> Self {
        let (smtp_port, http_port) = (free_port(), free_port());
        let server = [
            &find_program("mailpit", Vec::new(), "install conda-forge's `mailpit`"),
            &format!("--smtp=127.0.0.1:{smtp_port}"),
            &format!("--listen=127.0.0.1:{http_port}"),
            "--database=mail.db",
            "--disable-version-check",
            "--smtp-disable-rdns",
            "--smtp-auth-accept-any",
            "--smtp-auth-allow-insecure",
        ];
        // It fails only when a provider is installed already.
        #[allow(
            deprecated,
            reason = "the client needs a provider, though it speaks no TLS"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder()
            .no_proxy()
            .pool_max_idle_per_host(0)
            .build();
        let mailpit = Self {
            keeper: Keeper::new(None, "KILL", &server),
            smtp_port,
            http_port,
            client: client.expect("an HTTP client"),
        };
        mailpit.resume();
        mailpit
    }

    pub fn smtp_port(&self) -> u16 {
        self.smtp_port
    }

    pub fn stop(&self) {
        self.keeper.stop();
    }

    /// Starts it again with the same ports and mail.
    pub fn resume(&self) {
        self.keeper.start(|| {
            [self.smtp_port, self.http_port]
                .iter()
                .all(|&port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok())
        });
    }

    /// The mail received so far (Mailpit keeps the last 500), oldest first.
    pub async fn messages(&self) -> Vec<Message> {
        let listing: Listing = self.get("messages?limit=500").await;
        let mut messages = Vec::new();
        for Summary { id } in listing.messages.into_iter().rev() {
            let details: Details = self.get(&format!("message/{id}")).await;
            messages.push(Message {
                from: details.from.address,
                from_name: details.from.name,
                to: details.to.into_iter().map(|to| to.address).collect(),
                subject: details.subject,
                text: details.text.replace("\r\n", "\n"),
            });
        }
        messages
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> T {
        let url = format!("http://127.0.0.1:{}/api/v1/{path}", self.http_port);
        let reply = self.client.get(url).send().await.expect("Mailpit answers");
        reply.json().await.expect("Mailpit's reply is understood")
    }
}
