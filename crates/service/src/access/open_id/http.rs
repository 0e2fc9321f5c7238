//! Requests to the provider: over HTTPS, with no redirects, and bounded in time and size.

use std::{io, pin::Pin, time::Duration};

use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use url::{Host, Url};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 1 << 20;

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Plain HTTP is only for a provider that is wholly on this machine.
pub(super) fn is_safe(url: &Url, issuer: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url) && is_loopback(issuer))
}

pub(super) struct Http {
    pub issuer: Url,
}

impl Http {
    async fn send(&self, request: HttpRequest) -> io::Result<HttpResponse> {
        let request = reqwest::Request::try_from(request).map_err(io::Error::other)?;
        let url = request.url();
        if !is_safe(url, &self.issuer) {
            return Err(io::Error::other(format!("{url} is not an https address")));
        }
        let mut client = reqwest::Client::builder()
            .timeout(TIMEOUT)
            .redirect(reqwest::redirect::Policy::none());
        if url.scheme() == "http" {
            client = client.tls_certs_only([]).no_proxy();
        }
        let client = client.build().map_err(io::Error::other)?;
        let mut reply = client.execute(request).await.map_err(io::Error::other)?;
        let mut response = HttpResponse::default();
        *response.status_mut() = reply.status();
        *response.headers_mut() = reply.headers().clone();
        while let Some(chunk) = reply.chunk().await.map_err(io::Error::other)? {
            response.body_mut().extend(chunk);
            if response.body().len() > MAX_REPLY_BYTES {
                return Err(io::Error::other("its reply is over 1 MiB"));
            }
        }
        Ok(response)
    }
}

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}
