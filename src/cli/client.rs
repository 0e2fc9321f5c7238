//! Calls the API.

use std::time::Duration;

use anyhow::Context;
use model::{Error, ErrorKind, InstanceId, InstanceView, LogChunk, LogRequest, Result};
use reqwest::{Certificate, Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use url::Url;

use super::{arguments::Remote, print::note, progress::Watched};
use crate::{
    api::{PREFIX, ProblemDetails},
    server::read_pem,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

pub struct Client {
    http: reqwest::Client,
    server: Url,
    token: String,
}

impl Remote {
    pub fn connect(self) -> anyhow::Result<Client> {
        let token = self.token.context("Give a token with --token or REPRISE_TOKEN. Make one with `reprise token create --role operator`.")?;
        let mut http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none());
        if self.server.scheme() == "http" {
            // Reading the system's certificates would take longer than the request.
            http = http.tls_certs_only([]);
        } else if let Some(path) = &self.server_ca {
            let authorities = Certificate::from_pem_bundle(&read_pem(path, "--server-ca")?);
            let authorities = authorities.ok().filter(|it| !it.is_empty());
            http = http.tls_certs_only(authorities.with_context(|| {
                format!(
                    "{} holds no certificate. Give --server-ca a PEM file.",
                    path.display()
                )
            })?);
        }
        Ok(Client {
            http: http.build()?,
            server: self.server,
            token: token.trim().to_owned(),
        })
    }
}

impl Client {
    /// Each part of `path` is escaped, so a name stays a name.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.server.clone();
        let prefix = PREFIX.split('/').skip(1);
        url.path_segments_mut()
            .expect("an http address has a path")
            .pop_if_empty()
            .extend(prefix)
            .extend(path);
        self.http.request(method, url).bearer_auth(&self.token)
    }

    pub fn post_to_instance(&self, id: InstanceId, action: &str) -> RequestBuilder {
        self.request(Method::POST, &["instances", &id.to_string(), action])
    }

    pub async fn call<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.send(request)
            .await?
            .json()
            .await
            .map_err(|error| self.unreachable(error))
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request
            .send()
            .await
            .map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let problem = response.json::<ProblemDetails>().await;
        let kind = match status {
            // A proxy's 502 has no problem details.
            StatusCode::BAD_GATEWAY if problem.is_ok() => ErrorKind::Upstream,
            StatusCode::BAD_GATEWAY
            | StatusCode::SERVICE_UNAVAILABLE
            | StatusCode::GATEWAY_TIMEOUT => ErrorKind::Unavailable,
            _ => ErrorKind::Refused,
        };
        Err(match problem {
            Ok(problem) => Error {
                problems: problem.errors,
                ..Error::new(kind, problem.detail)
            },
            Err(_) => Error::new(
                kind,
                format!(
                    "{} answered {status}, and not as Reprise does. Check --server, with its base path.",
                    self.server
                ),
            ),
        })
    }

    fn unreachable(&self, error: reqwest::Error) -> Error {
        let error = anyhow::Error::from(error);
        // The TLS library's own error is not in the chain of causes.
        let cause = error.root_cause().to_string();
        if cause.starts_with("invalid peer certificate") {
            return Error::refused(format!(
                "The certificate of {} cannot be trusted ({cause}). If a private authority issued it, give that with --server-ca.",
                self.server
            ));
        }
        let message = format!(
            "No answer from Reprise at {} ({cause}). Is it running? See --server.",
            self.server
        );
        Error::new(ErrorKind::Unavailable, message)
    }
}

impl Watched for Client {
    async fn instance(&self, id: InstanceId) -> Result<InstanceView> {
        self.call(self.request(Method::GET, &["instances", &id.to_string()]))
            .await
    }

    /// The instance outlives the server, so the wait does too.
    async fn end_of(&self, id: InstanceId) -> Result<InstanceView> {
        let mut said_so = false;
        loop {
            let request = self
                .request(Method::GET, &["instances", &id.to_string()])
                .query(&[("wait", true)]);
            match self.call(request).await {
                Err(error) if error.kind == ErrorKind::Unavailable => {
                    if !std::mem::replace(&mut said_so, true) {
                        note("The server is away. Waiting for it to come back.");
                    }
                    tokio::time::sleep(RECONNECT_PAUSE).await;
                }
                ended => return ended,
            }
        }
    }

    async fn log(&self, log: LogRequest) -> Result<LogChunk> {
        let path = [
            "instances",
            &log.instance.to_string(),
            "logs",
            &log.task,
            &log.attempt.to_string(),
        ];
        let request = self
            .request(Method::GET, &path)
            .query(&[("from", log.from), ("max_bytes", Some(log.max_bytes))]);
        self.call(request).await
    }
}
