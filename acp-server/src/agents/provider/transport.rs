//! The network, behind a trait so that retries and stalls can be tested on simulated time.

use std::error::Error;
use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, StatusCode, Url, redirect};
use tokio::sync::OnceCell;

use super::endpoint::Endpoint;
use super::failure::Failure;

pub(super) type Body = BoxStream<'static, Result<Bytes, Failure>>;

pub(super) struct Response {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Body,
}

impl Response {
    /// As much of the body as comes within `time`, up to about `max_bytes`.
    pub(super) async fn text(&mut self, max_bytes: usize, time: Duration) -> String {
        let mut body = pin!(self.body.by_ref().take_until(tokio::time::sleep(time)));
        let mut text = Vec::new();
        while text.len() < max_bytes
            && let Some(Ok(bytes)) = body.next().await
        {
            text.extend_from_slice(&bytes);
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}

#[async_trait]
pub(super) trait Transport: Sync {
    async fn post(&self, endpoint: &Endpoint<'_>, body: Bytes) -> Result<Response, Failure>;
}

/// Real HTTP, over connections that all models of the process share.
pub(super) struct Network;

#[async_trait]
impl Transport for Network {
    async fn post(&self, endpoint: &Endpoint<'_>, body: Bytes) -> Result<Response, Failure> {
        let request = client(&endpoint.url).await?.post(endpoint.url.clone());
        send(request.body(body), endpoint).await
    }
}

impl Network {
    pub(super) async fn get(&self, endpoint: &Endpoint<'_>) -> Result<Response, Failure> {
        let request = client(&endpoint.url).await?.get(endpoint.url.clone());
        send(request, endpoint).await
    }
}

async fn send(request: RequestBuilder, endpoint: &Endpoint<'_>) -> Result<Response, Failure> {
    let sent = request.headers(endpoint.headers.clone()).send().await;
    let mut response = sent.map_err(send_failure)?;
    Ok(Response {
        status: response.status(),
        headers: std::mem::take(response.headers_mut()),
        body: response
            .bytes_stream()
            .map_err(|error| Failure::Broken(root_cause(error)))
            .boxed(),
    })
}

/// The shared client for this kind of URL, built on first use.
async fn client(url: &Url) -> Result<&'static Client, Failure> {
    static CLIENTS: [[OnceCell<Client>; 2]; 2] =
        [const { [const { OnceCell::const_new() }; 2] }; 2];

    let (secure, local) = (url.scheme() == "https", is_loopback(url));
    let build = async || {
        // Loading the system's certificates reads hundreds of files.
        let built = tokio::task::spawn_blocking(move || build_client(secure, local)).await;
        built
            .map_err(|error| error.to_string())?
            .map_err(root_cause)
    };
    CLIENTS[usize::from(secure)][usize::from(local)]
        .get_or_try_init(build)
        .await
        .map_err(Failure::Setup)
}

fn build_client(secure: bool, local: bool) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!(
            env!("CARGO_PKG_NAME"),
            "/",
            env!("CARGO_PKG_VERSION")
        ))
        // A redirect would carry `x-api-key` and the conversation to any host it names.
        .redirect(redirect::Policy::none());
    if !secure {
        // Left to itself, the builder fails on a system that has no certificates.
        builder = builder.tls_certs_only([]);
    }
    if local {
        builder = builder.no_proxy();
    }
    builder.build()
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or("");
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        // `0.0.0.0` is what local servers print as their address, and it reaches them.
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    }
}

fn send_failure(error: reqwest::Error) -> Failure {
    let connecting = error.is_connect();
    match root_cause(error) {
        // The TLS error's type is hidden inside nested I/O errors of another crate.
        cause if cause.contains("certificate") => Failure::Setup(cause),
        cause if connecting => Failure::Unreachable(cause),
        cause => Failure::Broken(cause),
    }
}

/// The innermost error, which is the one that says what happened.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}
