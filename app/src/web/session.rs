//! The session cookie.

use axum::{
    extract::Request,
    http::{HeaderName, header::SET_COOKIE},
    middleware::Next,
    response::Response,
};
use axum_extra::extract::CookieJar;
use leptos::prelude::provide_context;
use model::{ErrorKind, SESSION_SECONDS, Secret};

use super::{
    context::{mount, service},
    failure::Failed,
    link::Link,
};

const COOKIE: &str = "reprise_session";

pub fn token(cookies: &CookieJar) -> Option<Secret> {
    cookies.get(COOKIE).map(|it| Secret::new(it.value()))
}

pub fn begin(token: &Secret) -> [(HeaderName, String); 1] {
    set_cookie(token.expose(), SESSION_SECONDS)
}

pub fn end() -> [(HeaderName, String); 1] {
    set_cookie("", 0)
}

/// `Lax` and not `Strict`, so that the link in an alert mail arrives logged in.
fn set_cookie(value: &str, seconds: i64) -> [(HeaderName, String); 1] {
    let mount = mount();
    let path = match mount.base_path.as_str() {
        "" => "/",
        path => path,
    };
    let secure = if mount.secure { "; Secure" } else { "" };
    let cookie =
        format!("{COOKIE}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    [(SET_COOKIE, cookie)]
}

/// Puts the caller in context, or sends the browser to the log-in and from there back here.
pub async fn require(cookies: CookieJar, request: Request, next: Next) -> Result<Response, Failed> {
    if let Some(token) = token(&cookies) {
        match service().authenticate(&token).await {
            Ok(caller) => {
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
