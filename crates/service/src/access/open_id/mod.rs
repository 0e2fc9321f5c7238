//! Logging in through an OpenID provider: the code flow, with PKCE.

mod enrolment;
mod http;
mod protocol;
mod settings;

use std::{net::IpAddr, time::Duration};

use model::{
    Admission, Departure, Error, ErrorKind, OPEN_ID_CALLBACK, OPEN_ID_SECONDS, ProviderReply,
    Result, Secret, Timestamp, Visitor,
};
use serde::{Deserialize, Serialize};
use store::Provider;

pub(super) use self::protocol::Discovery;
use super::{
    hash_of, random_token,
    sessions::{UNKNOWN_USER, admit},
    throttle::{Guess, network_of},
};
use crate::Reprise;

/// A cookie holds 4 KiB.
const MAX_NEXT_BYTES: usize = 2000;
/// What refused codes are counted under. No user can have this name.
const CODES: &str = "OpenID Connect";

/// All that a log-in under way consists of. The browser keeps it, sealed.
#[derive(Serialize, Deserialize)]
struct Ticket {
    issuer: String,
    redirect_uri: String,
    state: Secret,
    nonce: Secret,
    verifier: Secret,
    next: String,
    expires_at: Timestamp,
}

fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unauthenticated, message)
}

impl Reprise {
    fn redirect_uri(&self) -> String {
        format!("{}{OPEN_ID_CALLBACK}", self.engine.public_url)
    }

    async fn provider(&self) -> Result<Provider> {
        let provider = self.directory().await?.provider.clone();
        provider.ok_or_else(|| refusal("OpenID Connect is not set up. Log in with a password."))
    }

    pub(crate) async fn provider_host(&self) -> Result<Option<String>> {
        let directory = self.directory().await?;
        let issuer = directory
            .provider
            .as_ref()
            .and_then(|it| url::Url::parse(&it.issuer).ok());
        Ok(issuer.and_then(|it| it.host_str().map(str::to_owned)))
    }

    pub(crate) async fn depart(&self, next: &str) -> Result<Departure> {
        let provider = self.provider().await?;
        let ticket = Ticket {
            issuer: provider.issuer.clone(),
            redirect_uri: self.redirect_uri(),
            state: random_token(),
            nonce: random_token(),
            verifier: random_token(),
            next: if next.len() <= MAX_NEXT_BYTES {
                next
            } else {
                ""
            }
            .to_owned(),
            expires_at: Timestamp::now() + Duration::from_secs(OPEN_ID_SECONDS.unsigned_abs()),
        };
        let metadata = self.access.discovery.recent(&provider.issuer).await?;
        Ok(Departure {
            url: protocol::authorization_url(&provider, metadata, &ticket)?,
            ticket: self.engine.store.seal_ticket(&ticket)?,
        })
    }

    pub(crate) async fn arrive(
        &self,
        ticket: &Secret,
        reply: ProviderReply,
        from: Visitor,
    ) -> Result<Admission> {
        let address = self.address_of(from);
        let (name, outcome) = match self.identify(ticket, reply, address).await {
            Ok(identified) => identified,
            Err(error) if error.kind == ErrorKind::TooManyTries => return Err(error),
            Err(error) => (UNKNOWN_USER.to_owned(), Err(error)),
        };
        // Anybody can fail here, and must not be able to flood the trail.
        let guess = Guess {
            name: &name,
            address: Some(network_of(address)),
            is_familiar: true,
        };
        if outcome.is_ok() || self.access.throttle.charge(guess).is_ok() {
            let from = format!("from {address}, through OpenID Connect");
            self.audit_log_in(&name, &from, outcome.as_ref().err())
                .await;
        }
        outcome
    }

    /// Gives the user whom the provider vouches for, and whether they are let in.
    async fn identify(
        &self,
        ticket: &Secret,
        reply: ProviderReply,
        address: IpAddr,
    ) -> Result<(String, Result<Admission>)> {
        let provider = self.provider().await?;
        let is_ours = |it: &Ticket| {
            hash_of(&it.state) == hash_of(&reply.state)
                && it.issuer == provider.issuer
                && Timestamp::now() < it.expires_at
        };
        let Some(ticket) = self.engine.store.open_ticket(ticket).filter(is_ours) else {
            return Err(refusal(format!(
                "This log-in did not begin in this browser, or took too long. Begin again at {}.",
                self.engine.public_url
            )));
        };
        if let Some(code) = reply.error {
            let code: String = code
                .chars()
                .filter(|it| super::fits_a_name(*it))
                .take(60)
                .collect();
            return Err(refusal(format!(
                "The provider did not log you in ({code})."
            )));
        }
        // Anybody can get a ticket and make up a code. A limit for all addresses together would
        // let them shut everybody out.
        let guess = Guess {
            name: CODES,
            address: Some(network_of(address)),
            is_familiar: true,
        };
        let (throttle, discovery) = (&self.access.throttle, &self.access.discovery);
        throttle.charge_as("failed log-ins", guess)?;
        let person = protocol::redeem(discovery, &provider, &ticket, &reply.code).await?;
        throttle.refund(guess);
        let tokens = self.engine.store.api_tokens().await?;
        // The provider has the last word on its groups, even for the last administrator.
        self.edit_access(|directory, changes| {
            let name = enrolment::enrol(directory, person, &tokens)?;
            let session = admit(directory, changes, &name);
            Ok((
                name,
                session.map(|session| Admission {
                    session,
                    next: ticket.next,
                }),
            ))
        })
        .await
    }
}
