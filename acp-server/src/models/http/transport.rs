//! The network, behind a trait so that retries and stalls can be tested on simulated time.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use reqwest::{Client, Response, Url, redirect};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};

use super::endpoint::Endpoint;
use crate::models::wire::error::AttemptError;
use crate::os::http::{Destination, root_cause};

#[async_trait]
pub(super) trait Transport: Sync {
    async fn post(&self, endpoint: &Endpoint<'_>, body: Bytes) -> Result<Response, AttemptError>;
}

/// Real HTTP, over connections that all models of the process share.
pub(super) struct Network;

#[async_trait]
impl Transport for Network {
    async fn post(&self, endpoint: &Endpoint<'_>, body: Bytes) -> Result<Response, AttemptError> {
        send(endpoint, Some(body)).await
    }
}

/// As much of the body as comes within `time`, up to about `max_bytes`.
pub(super) async fn text(response: &mut Response, max_bytes: usize, time: Duration) -> String {
    let (deadline, mut text) = (Instant::now() + time, Vec::new());
    while text.len() < max_bytes
        && let Ok(Ok(Some(bytes))) = timeout_at(deadline, response.chunk()).await
    {
        text.extend_from_slice(&bytes);
    }
    String::from_utf8_lossy(&text).into_owned()
}

pub(super) async fn next_packet(response: &mut Response) -> Result<Bytes, AttemptError> {
    let packet = response.chunk().await;
    let packet = packet.map_err(|error| AttemptError::Disconnected(root_cause(&error)))?;
    packet.ok_or_else(AttemptError::truncated)
}

/// Sends a POST, or a GET if there is no body.
pub(super) async fn send(
    endpoint: &Endpoint<'_>,
    body: Option<Bytes>,
) -> Result<Response, AttemptError> {
    let client = client(&endpoint.url).await?;
    let request = match body {
        Some(body) => client.post(endpoint.url.clone()).body(body),
        None => client.get(endpoint.url.clone()),
    };
    let sent = request.headers(endpoint.headers.clone()).send().await;
    sent.map_err(send_failure)
}

/// The shared client for this kind of URL, built on first use.
async fn client(url: &Url) -> Result<&'static Client, AttemptError> {
    static CLIENTS: [[OnceCell<Client>; 2]; 2] =
        [const { [const { OnceCell::const_new() }; 2] }; 2];

    let to = Destination::of(url);
    CLIENTS[usize::from(to.is_secure)][usize::from(to.is_local)]
        // A redirect would carry `x-api-key` and the conversation to any host it names.
        .get_or_try_init(|| to.client(redirect::Policy::none()))
        .await
        .map_err(AttemptError::Setup)
}

fn send_failure(error: reqwest::Error) -> AttemptError {
    let connecting = error.is_connect();
    match root_cause(&error) {
        // The TLS error's type is hidden inside nested I/O errors of another crate.
        cause if cause.contains("certificate") => AttemptError::Setup(cause),
        cause if connecting => AttemptError::Unreachable(cause),
        cause => AttemptError::Disconnected(cause),
    }
}
