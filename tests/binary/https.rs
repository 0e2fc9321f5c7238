//! HTTPS with a given certificate, and clients that stall.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use reqwest::{Certificate, Client, header, redirect::Policy};
use testkit::{Authority, eventually};

use crate::site::{Process, Site};

const TLS: [&str; 4] = ["--tls-certificate", "chain.pem", "--tls-key", "key.pem"];

fn issue(site: &Site, authority: &Authority) {
    let identity = authority.issue(&["127.0.0.1"]);
    site.write("chain.pem", identity.certificate);
    site.write("key.pem", identity.key);
}

fn trusting(authority: &Authority) -> Client {
    let root = Certificate::from_pem(authority.certificate().as_bytes()).unwrap();
    let builder = Client::builder()
        .tls_certs_only([root])
        .redirect(Policy::none());
    builder.pool_max_idle_per_host(0).build().unwrap()
}

fn url(site: &Site) -> String {
    site.url().replace("http:", "https:")
}

async fn is_trusted(site: &Site, authority: &Authority) -> bool {
    let health = trusting(authority).get(format!("{}/healthz", url(site)));
    health.send().await.is_ok()
}

async fn serve(site: &Site, authority: &Authority) -> Process {
    issue(site, authority);
    let mut command = site.command(&["serve", "--listen", &format!("127.0.0.1:{}", site.port)]);
    let server = site.spawn(command.args(TLS), "server.log");
    eventually("HTTPS", async || {
        is_trusted(site, authority).await.then_some(())
    })
    .await;
    server
}

#[tokio::test]
async fn https_has_secure_cookies_and_the_command_line_trusts_only_the_given_authority() {
    let (site, authority) = (Site::new(), Authority::generate());
    let token = site.create_token("viewer");
    let _server = serve(&site, &authority).await;
    let url = url(&site);
    assert!(
        site.lines("server.log")
            .contains(&format!("Reprise is at {url}"))
    );

    let log_in = trusting(&authority).post(format!("{url}/login"));
    let log_in = log_in
        .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
        .header(header::ORIGIN, &url);
    let response = log_in
        .body("user=admin&password=the+admin%27s+password")
        .send()
        .await
        .unwrap();
    let headers = response.headers();
    assert!(
        headers[header::SET_COOKIE]
            .to_str()
            .unwrap()
            .contains("; Secure")
    );
    assert_eq!(
        headers[header::STRICT_TRANSPORT_SECURITY],
        "max-age=31536000"
    );

    site.write("ours.pem", authority.certificate());
    site.write("theirs.pem", Authority::generate().certificate());
    let list = |options: &[&str]| {
        site.reprise(&[&["instances", "--server", &url, "--token", &token], options].concat())
    };
    list(&["--server-ca", "ours.pem"]).ok();
    list(&["--server-ca", "theirs.pem"]).refused("cannot be trusted");
    list(&[]).refused("give that with --server-ca");
    list(&["--server-ca", "key.pem"]).refused("key.pem holds no certificate");
}

#[test]
fn wrong_file_is_named_and_nothing_is_served() {
    let (site, authority) = (Site::new(), Authority::generate());
    issue(&site, &authority);
    site.write("other.pem", authority.issue(&["127.0.0.1"]).key);
    site.write(
        "damaged.pem",
        "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
    );
    let serve =
        |options: &[&str]| site.reprise(&[&["serve", "--listen", "127.0.0.1:0"], options].concat());
    for (certificate, key, words) in [
        (
            "none.pem",
            "key.pem",
            "Cannot read none.pem, given as --tls-certificate",
        ),
        ("chain.pem", ".", "Cannot read ., given as --tls-key"),
        ("key.pem", "chain.pem", "key.pem holds no certificate"),
        ("chain.pem", "chain.pem", "chain.pem holds no usable key"),
        (
            "chain.pem",
            "other.pem",
            "other.pem is not the key of the first certificate in chain.pem",
        ),
        (
            "damaged.pem",
            "key.pem",
            "certificate in damaged.pem is damaged",
        ),
    ] {
        serve(&["--tls-certificate", certificate, "--tls-key", key]).refused(words);
    }
    serve(&TLS[..2]).refused("--tls-key");
    serve(&[&TLS[..], &["--public-url", "http://example.com"]].concat()).refused("https://");
}

#[tokio::test]
async fn renewed_certificate_is_taken_up_and_a_half_renewed_one_is_not() {
    let (site, old, new) = (Site::new(), Authority::generate(), Authority::generate());
    let _server = serve(&site, &old).await;
    let renewed = new.issue(&["127.0.0.1"]);
    site.write("chain.pem", renewed.certificate);
    eventually("a warning", async || {
        site.lines("server.log")
            .into_iter()
            .find(|line| line.contains("keeps the certificate"))
    })
    .await;
    assert!(is_trusted(&site, &old).await);

    site.write("key.pem", renewed.key);
    eventually("the new certificate", async || {
        is_trusted(&site, &new).await.then_some(())
    })
    .await;
    assert!(!is_trusted(&site, &old).await);
}

#[tokio::test]
async fn client_that_stalls_holds_up_nobody_and_is_let_go() {
    let (secure, plain, authority) = (Site::new(), Site::serving().await, Authority::generate());
    let _server = serve(&secure, &authority).await;
    let half_a_form = "POST /login HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\
        Content-Type: application/x-www-form-urlencoded\r\n\r\nuser=";
    let stalled = [
        (&secure, ""),
        (&secure, "\x16\x03\x01"),
        (&plain, ""),
        (&plain, "GET /healthz HTTP/1.1\r\nHost:"),
        (&plain, half_a_form),
    ]
    .map(|(site, beginning)| {
        let mut client = TcpStream::connect(("127.0.0.1", site.port)).unwrap();
        client.write_all(beginning.as_bytes()).unwrap();
        client
    });
    assert!(is_trusted(&secure, &authority).await);
    plain.get("/workflows").await;
    for mut client in stalled {
        client
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        client
            .read_to_end(&mut Vec::new())
            .expect("the server to close the connection");
    }
}
