//! What is said to the provider, and the checks on what it answers.

use std::time::{Duration, Instant};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use model::{Error, ErrorKind, Result, Secret};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse, UserInfoClaims,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
        CoreProviderMetadata,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use store::{Identity, Provider};
use tokio::sync::Semaphore;

use super::{
    Ticket,
    enrolment::Person,
    http::{Http, is_safe},
};
use crate::access::groups::MAX_PROVIDER_GROUP_CHARS;

const DISCOVERY_KEPT: Duration = Duration::from_secs(60);
/// Long enough for those who waited behind a failed try to share its answer.
const FAILURE_KEPT: Duration = Duration::from_secs(2);
const MAX_GROUPS: usize = 1000;
const MAX_CAUSE_CHARS: usize = 500;

/// However many addresses send codes, the provider is asked about no more than these at once.
static REDEEMING: Semaphore = Semaphore::const_new(4);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

/// So that visitors to the log-in page cannot make Reprise flood the provider.
#[derive(Default)]
pub(in crate::access) struct Discovery(tokio::sync::Mutex<Option<Discovered>>);

struct Discovered {
    issuer: String,
    until: Instant,
    outcome: Result<CoreProviderMetadata>,
}

impl Discovery {
    pub(super) async fn recent(&self, issuer: &str) -> Result<CoreProviderMetadata> {
        let mut last = self.0.lock().await;
        if let Some(it) = last
            .as_ref()
            .filter(|it| it.issuer == issuer && Instant::now() < it.until)
        {
            return it.outcome.clone();
        }
        let outcome = discover(issuer).await;
        let kept = if outcome.is_ok() {
            DISCOVERY_KEPT
        } else {
            FAILURE_KEPT
        };
        *last = Some(Discovered {
            issuer: issuer.to_owned(),
            until: Instant::now() + kept,
            outcome: outcome.clone(),
        });
        outcome
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    let cause: String = cause.to_string().chars().take(MAX_CAUSE_CHARS).collect();
    Error::new(
        ErrorKind::Upstream,
        format!("The OpenID provider failed: {cause}"),
    )
}

fn failed(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(error.source(), |it| it.source());
    failure(causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")))
}

pub(super) async fn discover(issuer: &str) -> Result<CoreProviderMetadata> {
    let issuer = IssuerUrl::new(issuer.to_owned()).map_err(failed)?;
    let http = Http {
        issuer: issuer.url().clone(),
    };
    let metadata = CoreProviderMetadata::discover_async(issuer, &http)
        .await
        .map_err(failed)?;
    if !is_safe(metadata.authorization_endpoint().url(), &http.issuer) {
        return Err(failure("its log-in page is not at an https address"));
    }
    Ok(metadata)
}

fn client(provider: &Provider, metadata: CoreProviderMetadata, ticket: &Ticket) -> Result<Client> {
    let auth_type = match metadata.token_endpoint_auth_methods_supported() {
        Some(all) if !all.contains(&CoreClientAuthMethod::ClientSecretBasic) => {
            AuthType::RequestBody
        }
        _ => AuthType::BasicAuth,
    };
    let id = ClientId::new(provider.client_id.clone());
    let secret = provider
        .client_secret
        .as_ref()
        .map(|it| ClientSecret::new(it.expose().to_owned()));
    Ok(CoreClient::from_provider_metadata(metadata, id, secret)
        .set_auth_type(auth_type)
        .set_redirect_uri(RedirectUrl::new(ticket.redirect_uri.clone()).map_err(failed)?))
}

fn verifier(ticket: &Ticket) -> PkceCodeVerifier {
    PkceCodeVerifier::new(ticket.verifier.expose().to_owned())
}

pub(super) fn authorization_url(
    provider: &Provider,
    metadata: CoreProviderMetadata,
    ticket: &Ticket,
) -> Result<String> {
    let state = CsrfToken::new(ticket.state.expose().to_owned());
    let nonce = Nonce::new(ticket.nonce.expose().to_owned());
    let (url, ..) = client(provider, metadata, ticket)?
        .authorize_url(
            CoreAuthenticationFlow::AuthorizationCode,
            || state,
            || nonce,
        )
        .add_scopes(provider.scopes.iter().cloned().map(Scope::new))
        .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier(
            ticket,
        )))
        .url();
    Ok(url.into())
}

/// Trades the code for the person's claims. One that is made up costs the provider one request.
pub(super) async fn redeem(
    discovery: &Discovery,
    provider: &Provider,
    ticket: &Ticket,
    code: &Secret,
) -> Result<Person> {
    let _turn = REDEEMING.acquire().await.expect("it is never closed");
    let metadata = discovery.recent(&provider.issuer).await?;
    let http = Http {
        issuer: metadata.issuer().url().clone(),
    };
    let trader = client(provider, metadata, ticket)?;
    let request = trader
        .exchange_code(AuthorizationCode::new(code.expose().to_owned()))
        .map_err(failed)?;
    let response = request
        .set_pkce_verifier(verifier(ticket))
        .request_async(&http)
        .await;
    let response = response.map_err(|error| match error {
        // Its description might repeat what it was sent.
        openidconnect::RequestTokenError::ServerResponse(it) => {
            failure(format!("it refused the code ({})", it.error()))
        }
        other => failed(other),
    })?;
    let id_token = response
        .id_token()
        .ok_or_else(|| failure("it gave no ID token"))?;
    // The provider's keys are read anew, as they may change.
    let client = client(provider, discover(&provider.issuer).await?, ticket)?;
    let nonce = Nonce::new(ticket.nonce.expose().to_owned());
    let subject = id_token
        .claims(&client.id_token_verifier(), &nonce)
        .map_err(failed)?
        .subject()
        .clone();

    let mut claims =
        payload(&id_token.to_string()).ok_or_else(|| failure("its ID token cannot be read"))?;
    let is_whole = name_in(&claims).is_some() && claim(&claims, &provider.groups_claim).is_some();
    if !is_whole
        && let Ok(request) =
            client.user_info(response.access_token().clone(), Some(subject.clone()))
    {
        let more: UserInfoClaims<OtherClaims, CoreGenderClaim> =
            request.request_async(&http).await.map_err(failed)?;
        if let Ok(Value::Object(more)) = serde_json::to_value(more) {
            claims = more.into_iter().chain(claims).collect();
        }
    }
    Ok(Person {
        name: name_in(&claims).unwrap_or(subject.as_str()).to_owned(),
        identity: Identity {
            issuer: provider.issuer.clone(),
            subject: subject.to_string(),
            groups: groups_in(claim(&claims, &provider.groups_claim)),
        },
    })
}

/// All the claims of a token that has been verified, those with no standard name included.
fn payload(token: &str) -> Option<Map<String, Value>> {
    serde_json::from_slice(
        &BASE64_URL_SAFE_NO_PAD
            .decode(token.split('.').nth(1)?)
            .ok()?,
    )
    .ok()
}

fn name_in(claims: &Map<String, Value>) -> Option<&str> {
    ["preferred_username", "email"]
        .iter()
        .find_map(|it| claims.get(*it)?.as_str())
}

/// A name with dots, like `realm_access.roles`, may lead into an object.
fn claim<'a>(claims: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| {
        let (first, rest) = name.split_once('.')?;
        claim(claims.get(first)?.as_object()?, rest)
    })
}

fn groups_in(claim: Option<&Value>) -> Vec<String> {
    let values = match claim {
        Some(Value::Array(all)) => all.as_slice(),
        Some(one) => std::slice::from_ref(one),
        None => &[],
    };
    let names = values.iter().filter_map(Value::as_str);
    let names = names.filter(|it| it.chars().count() <= MAX_PROVIDER_GROUP_CHARS);
    names.take(MAX_GROUPS).map(str::to_owned).collect()
}
