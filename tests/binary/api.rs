//! The HTTP API: who may call it, what it refuses, and what it answers.

mod access;
mod bad_input;
mod replies;

use reqwest::{Method, Response, StatusCode, header::CONTENT_TYPE};
use serde_json::Value;

use crate::site::Site;

/// Fails when its parameter `status` says so.
const FLOW: &str = r#"
workflow: flow
parameters: { status: 0 }
tasks:
  - { name: work, command: "echo working; exit $PARAM_STATUS" }
"#;

impl Site {
    pub fn create_token(&self, role: &str) -> String {
        self.reprise(&["token", "create", "--role", role])
            .ok()
            .trim()
            .to_owned()
    }

    /// An administrator's GET of a whole address, for servers that have a base path.
    pub async fn fetch(&self, url: &str) -> (StatusCode, Value) {
        let (client, request) = self.request(Method::GET, "").build_split();
        let mut request = request.unwrap();
        *request.url_mut() = url.parse().unwrap();
        let response = client.execute(request).await.unwrap();
        (response.status(), response.json().await.unwrap_or_default())
    }
}

/// It has no token, and follows no redirect.
pub fn visitor() -> reqwest::Client {
    let builder = reqwest::Client::builder()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none());
    builder.build().unwrap()
}

/// Requires RFC 9457 problem details with `status`.
async fn problem(response: Response, status: StatusCode) -> Value {
    let (url, found, kind) = (
        response.url().clone(),
        response.status(),
        response.headers().get(CONTENT_TYPE).cloned(),
    );
    let text = response.text().await.unwrap();
    assert_eq!(found, status, "{url}: {text}");
    assert_eq!(kind.unwrap(), "application/problem+json", "{url}");
    let problem: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(problem["status"], status.as_u16());
    for key in ["type", "title", "detail"] {
        assert!(
            problem[key].as_str().is_some_and(|text| !text.is_empty()),
            "{url}: no {key} in {problem}"
        );
    }
    problem
}
