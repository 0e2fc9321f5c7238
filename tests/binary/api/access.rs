use reqwest::{Method, StatusCode, header};

use super::{FLOW, problem, visitor};
use crate::site::Site;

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
    let response = request.header(header::COOKIE, cookie).send().await.unwrap();
    assert_eq!(response.headers()[header::WWW_AUTHENTICATE], "Bearer");
    problem(response, StatusCode::UNAUTHORIZED).await;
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
