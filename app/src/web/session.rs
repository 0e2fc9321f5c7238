//! The session cookie, and the one that binds a log-in at a provider to its browser.

use std::net::SocketAddr;

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderName, header::SET_COOKIE},
    middleware::Next,
    response::Response,
};
use axum_extra::extract::CookieJar;
use leptos::prelude::provide_context;
use model::{ErrorKind, OPEN_ID_SECONDS, SESSION_SECONDS, Secret, Visitor};

use super::{
    context::{mount, service},
    failure::Failed,
    link::Link,
};

const COOKIE: &str = "reprise_session";
const TICKET: &str = "reprise_openid";

pub fn token(cookies: &CookieJar) -> Option<Secret> {
    cookies.get(COOKIE).map(|it| Secret::new(it.value()))
}

pub fn begin(token: &Secret) -> [(HeaderName, String); 1] {
    set_cookie(COOKIE, token.expose(), SESSION_SECONDS)
}

pub fn end() -> [(HeaderName, String); 1] {
    set_cookie(COOKIE, "", 0)
}

pub fn ticket(cookies: &CookieJar) -> Secret {
    Secret::new(cookies.get(TICKET).map_or("", |it| it.value()))
}

pub fn keep_ticket(ticket: &Secret) -> [(HeaderName, String); 1] {
    set_cookie(TICKET, ticket.expose(), OPEN_ID_SECONDS)
}

pub fn drop_ticket() -> [(HeaderName, String); 1] {
    set_cookie(TICKET, "", 0)
}

/// A proxy adds its own client last. What stands before that is the client's say.
pub fn visitor(peer: SocketAddr, headers: &HeaderMap) -> Visitor {
    let line = headers.get_all("x-forwarded-for").iter().next_back();
    let last = line.and_then(|it| it.to_str().ok()?.rsplit(',').next());
    Visitor {
        peer: peer.ip(),
        forwarded_for: last.and_then(|it| it.trim().parse().ok()),
    }
}

/// `Lax` and not `Strict`, so that the link in an alert mail arrives logged in, and the
/// way back from a provider has its ticket.
fn set_cookie(name: &str, value: &str, seconds: i64) -> [(HeaderName, String); 1] {
    let mount = mount();
    let path = match mount.base_path.as_str() {
        "" => "/",
        path => path,
    };
    let secure = if mount.secure { "; Secure" } else { "" };
    let cookie =
        format!("{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    [(SET_COOKIE, cookie)]
}

/// Puts the caller in context, or sends the browser to the log-in and from there back here.
pub async fn require(cookies: CookieJar, request: Request, next: Next) -> Result<Response, Failed> {
    if let Some(token) = token(&cookies) {
        match service().authenticate(&token).await {
            Ok(caller) => {
                provide_context(service().preferences(&caller).await?);
                provide_context(caller);
                return Ok(next.run(request).await);
            }
            Err(error) if error.kind == ErrorKind::Unauthenticated => {}
            Err(error) => return Err(error.into()),
        }
    }
    let asked_for = request.uri().path_and_query();
    let page = asked_for.and_then(|it| it.as_str().strip_prefix(&mount().base_path));
    Ok(Link::log_in().with_some("next", page).redirect())
}
