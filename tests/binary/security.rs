//! Users, groups, tokens and log-in. OpenID Connect's flow is tested in the browser.

mod audit;
mod log_in;
mod open_id;
mod tokens;
mod users;

use reqwest::{Method, Response, header};

use crate::{api::visitor, site::Site};

pub const PASSWORD: &str = "a password of some length";

pub fn add_user(site: &Site, name: &str, role: &str) {
    site.piped(PASSWORD, &["user", "create", name, "--role", role])
        .ok();
}

fn token_of(site: &Site, owner: &str, role: &str) -> String {
    let made = site.reprise(&["token", "create", "--owner", owner, "--role", role]);
    made.ok().trim().to_owned()
}

/// As a proxy on loopback passes on a log-in from `address`.
async fn try_log_in(site: &Site, user: &str, password: &str, address: &str) -> Response {
    let form = serde_urlencoded::to_string([("user", user), ("password", password)]).unwrap();
    let request = visitor().post(format!("{}/login", site.url()));
    let request = request.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    request
        .header("x-forwarded-for", address)
        .body(form)
        .send()
        .await
        .unwrap()
}

/// The session's cookie.
pub async fn session(site: &Site, user: &str, password: &str) -> Option<String> {
    let response = try_log_in(site, user, password, "192.0.2.1").await;
    let cookie = response
        .headers()
        .get(header::SET_COOKIE)?
        .to_str()
        .unwrap();
    cookie.split(';').next().map(str::to_owned)
}

pub async fn page(site: &Site, cookie: &str, path: &str) -> Response {
    let request = visitor().get(format!("{}{path}", site.url()));
    request.header(header::COOKIE, cookie).send().await.unwrap()
}

async fn is_logged_in(site: &Site, cookie: &str) -> bool {
    page(site, cookie, "/security/account").await.status() == 200
}

async fn status(site: &Site, token: &str, method: Method, path: &str) -> u16 {
    let request = visitor().request(method, format!("{}/api/v1{path}", site.url()));
    request
        .bearer_auth(token)
        .send()
        .await
        .unwrap()
        .status()
        .as_u16()
}
