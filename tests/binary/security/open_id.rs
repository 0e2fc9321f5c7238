//! What visitors can make Reprise ask of a provider. A mock counts it, and refuses every code.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    http::{StatusCode, Uri},
};
use reqwest::header;
use serde_json::json;

use crate::{api::visitor, site::Site};

/// Its issuer, and the paths that it is asked for.
async fn provider() -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let issuer = format!("http://{}", listener.local_addr().unwrap());
    let metadata = json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/auth"),
        "token_endpoint": format!("{issuer}/token"),
        "jwks_uri": format!("{issuer}/keys"),
        "response_types_supported": ["code"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
    });
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let shared = asked.clone();
    let answer = move |uri: Uri| async move {
        shared.lock().unwrap().push(uri.path().to_owned());
        let (status, body) = match uri.path() {
            "/token" => (StatusCode::BAD_REQUEST, json!({ "error": "invalid_grant" })),
            "/keys" => (StatusCode::OK, json!({ "keys": [] })),
            _ => (StatusCode::OK, metadata),
        };
        (status, Json(body))
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    (issuer, asked)
}

#[tokio::test(flavor = "multi_thread")]
async fn wrong_codes_cost_the_provider_a_few_requests_and_hold_up_no_other_address() {
    let (site, (issuer, asked)) = (Site::serving().await, provider().await);
    site.reprise(&["openid", "set", "--issuer", &issuer, "--client-id", "a"])
        .ok();
    let departure = visitor().get(format!("{}/login/openid", site.url()));
    let departure = departure.send().await.unwrap();
    let header = |name| departure.headers()[name].to_str().unwrap();
    let ticket = header("set-cookie").split(';').next().unwrap();
    let to = url::Url::parse(header("location")).unwrap();
    let state = to.query_pairs().find(|it| it.0 == "state").unwrap().1;
    let callback = format!("{}/login/openid/callback?code=x&state={state}", site.url());
    let arrive = async |address: &str| {
        let request = visitor().get(&callback).header(header::COOKIE, ticket);
        let request = request.header("x-forwarded-for", address);
        request.send().await.unwrap().status().as_u16()
    };

    asked.lock().unwrap().clear();
    for expected in [[422; 5], [429; 5]].concat() {
        assert_eq!(arrive("192.0.2.7").await, expected);
    }
    assert_eq!(*asked.lock().unwrap(), ["/token"; 5]);
    assert_eq!(arrive("192.0.2.8").await, 422);
}
