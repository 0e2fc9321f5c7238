use model::{
    InstanceState,
    Role::{self, Administrator, Deployer, Operator, Viewer},
};
use reqwest::{Method, StatusCode, header};
use serde_json::json;
use testkit::free_port;

use super::{FLOW, problem, visitor};
use crate::{site::Site, smtp::server_at};

#[tokio::test]
async fn every_route_needs_a_token_with_its_role() {
    let site = Site::serving().await;
    let failed = site.raise_alert("broken").await;
    site.deploy(FLOW);
    let smtp = server_at(free_port(), json!({})).to_string();
    let file = r#"{"url": "sqlite:missing.db"}"#;
    let one = |rest| format!("/instances/{failed}{rest}");
    // The least role, and the status that it gets. Mail can only fail here, and there is no mail 1.
    let routes: [(&str, String, &str, Role, u16); _] = [
        ("GET", "/workflows".into(), "", Viewer, 200),
        ("GET", "/workflows/flow".into(), "", Viewer, 200),
        ("GET", "/workflows/flow/versions".into(), "", Viewer, 200),
        ("GET", "/workflows/flow/versions/1".into(), "", Viewer, 200),
        (
            "GET",
            "/workflows/flow/difference?from=1&to=1".into(),
            "",
            Viewer,
            200,
        ),
        ("GET", one("/difference"), "", Viewer, 200),
        (
            "POST",
            "/workflows/flow/disable".into(),
            r#"{"reason": "audit"}"#,
            Operator,
            200,
        ),
        ("POST", "/workflows/flow/enable".into(), "", Operator, 200),
        (
            "DELETE",
            "/workflows/flow?dry_run=true".into(),
            "",
            Deployer,
            200,
        ),
        ("POST", "/deployments".into(), "", Deployer, 400),
        ("GET", "/instances".into(), "", Viewer, 200),
        ("GET", one(""), "", Viewer, 200),
        ("GET", one("/events"), "", Viewer, 200),
        ("GET", one("/mails"), "", Viewer, 200),
        ("GET", one("/logs/work/1"), "", Viewer, 200),
        ("GET", "/settings/recovery".into(), "", Viewer, 200),
        ("GET", "/settings/smtp".into(), "", Viewer, 200),
        ("GET", "/outbox".into(), "", Viewer, 200),
        ("POST", one("/recover"), r#"{"dry_run": true}"#, Viewer, 200),
        (
            "POST",
            "/workflows/flow/instances?wait=true".into(),
            "",
            Operator,
            200,
        ),
        ("POST", one("/recover?wait=true"), "", Operator, 200),
        ("GET", "/approvals".into(), "", Viewer, 200),
        ("POST", one("/approve"), "", Operator, 409),
        ("POST", one("/reject"), "", Operator, 409),
        ("POST", one("/cancel"), "", Operator, 409),
        ("POST", one("/abort"), "", Operator, 200),
        ("POST", "/outbox/retry".into(), "", Operator, 204),
        ("DELETE", "/outbox/1".into(), "", Operator, 404),
        (
            "POST",
            "/workflows".into(),
            &FLOW.replace("working", "changed"),
            Deployer,
            200,
        ),
        (
            "PUT",
            "/secrets/key".into(),
            r#"{"value": "a long secret"}"#,
            Deployer,
            204,
        ),
        ("GET", "/secrets".into(), "", Viewer, 200),
        ("DELETE", "/secrets/key".into(), "", Deployer, 204),
        (
            "PUT",
            "/variables/a".into(),
            r#"{"value": ""}"#,
            Deployer,
            200,
        ),
        ("GET", "/variables".into(), "", Viewer, 200),
        ("GET", "/variables/a".into(), "", Viewer, 200),
        ("DELETE", "/variables/a".into(), "", Deployer, 204),
        ("PUT", "/connections/a".into(), file, Administrator, 200),
        ("GET", "/connections".into(), "", Viewer, 200),
        ("GET", "/connections/a".into(), "", Viewer, 200),
        ("POST", "/connections/a/test".into(), "", Operator, 502),
        (
            "POST",
            "/connections/a/test".into(),
            file,
            Administrator,
            502,
        ),
        ("DELETE", "/connections/a".into(), "", Administrator, 204),
        (
            "PUT",
            "/settings/recovery".into(),
            r#"{"retry_interval_seconds": 99}"#,
            Administrator,
            200,
        ),
        (
            "DELETE",
            "/settings/recovery".into(),
            "",
            Administrator,
            200,
        ),
        ("PUT", "/settings/smtp".into(), &smtp, Administrator, 200),
        (
            "POST",
            "/settings/smtp/test".into(),
            r#"{"to": ["a@example.com"]}"#,
            Administrator,
            502,
        ),
    ];
    let tokens: Vec<_> = Role::ALL
        .iter()
        .map(|role| (*role, site.create_token(role.as_str())))
        .collect();
    let state = async || {
        let mut state = Vec::new();
        for path in [
            "/workflows",
            "/instances",
            "/connections",
            "/secrets",
            "/variables",
            "/settings/recovery",
            "/settings/smtp",
        ] {
            state.push(site.get(path).await);
        }
        state
    };
    let http = visitor();
    for (method, path, body, least, status) in routes {
        let request = || {
            http.request(
                method.parse().unwrap(),
                format!("{}/api/v1{path}", site.url()),
            )
            .body(body.to_owned())
        };
        let before = state().await;
        for stranger in [request(), request().bearer_auth("rp_unknown")] {
            let response = stranger.send().await.unwrap();
            assert!(
                response.headers().contains_key(header::WWW_AUTHENTICATE),
                "{method} {path}"
            );
            problem(response, StatusCode::UNAUTHORIZED).await;
        }
        for (role, token) in &tokens {
            if *role == least {
                assert_eq!(
                    state().await,
                    before,
                    "a refused {method} {path} changed something"
                );
            }
            let response = request().bearer_auth(token).send().await.unwrap();
            if *role < least {
                let detail = problem(response, StatusCode::FORBIDDEN).await["detail"].to_string();
                assert!(detail.contains(least.as_str()), "{detail}");
            } else if *role == least {
                assert_eq!(response.status(), status, "{method} {path} as {role}");
            } else {
                assert!(
                    ![401, 403, 500].contains(&response.status().as_u16()),
                    "{method} {path} as {role}"
                );
            }
        }
    }
    assert_eq!(site.instance(failed).await.state, InstanceState::Aborted);
}

#[tokio::test]
async fn health_needs_no_token_and_a_console_cookie_is_not_one() {
    let site = Site::serving().await;
    let health = visitor()
        .get(format!("{}/healthz", site.url()))
        .send()
        .await
        .unwrap();
    assert_eq!(health.status(), StatusCode::OK);
    let cookie = site.log_in("the admin's password").await.unwrap();
    let request = visitor().request(
        Method::DELETE,
        format!("{}/api/v1/settings/recovery", site.url()),
    );
    problem(
        request.header(header::COOKIE, cookie).send().await.unwrap(),
        StatusCode::UNAUTHORIZED,
    )
    .await;
}

#[tokio::test]
async fn base_path_moves_the_whole_api() {
    let mut site = Site::new();
    site.serve_with(|command| _ = command.args(["--base-path", "/etl"]))
        .await;
    let root = format!("{}/etl", site.url());
    site.write("flow.yaml", FLOW);
    site.reprise(&["deploy", "flow.yaml"]).refused("base path");
    site.reprise(&["deploy", "flow.yaml", "--server", &root])
        .ok();
    let id = site
        .reprise(&[
            "start",
            "flow",
            "--wait",
            "--json",
            "--server",
            &format!("{root}/"),
        ])
        .instance(0)
        .id;

    assert_eq!(
        site.fetch(&format!("{root}/api/v1/instances/{id}")).await.1["state"],
        "completed"
    );
    assert_eq!(
        site.fetch(&format!("{root}/healthz")).await.0,
        StatusCode::OK
    );
    assert_eq!(
        site.fetch(&format!("{}/api/v1/instances", site.url()))
            .await
            .0,
        StatusCode::NOT_FOUND
    );
    problem(
        visitor()
            .get(format!("{root}/api/v1/instances"))
            .send()
            .await
            .unwrap(),
        StatusCode::UNAUTHORIZED,
    )
    .await;
}
