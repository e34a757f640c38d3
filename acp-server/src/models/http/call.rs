//! One model call: its attempts, the waits between them and the stall timeout.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use reqwest::Response;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::endpoint::Endpoint;
use super::reader::ReplyReader;
use super::retry;
use super::transport::{Transport, next_packet, text};
use crate::models::wire::error::{AttemptError, Rejection};
use crate::models::{Message, ModelError, ModelEvent, ModelReply, ModelRequest, ToolSpec};

/// Keeps a flood of frames without text from holding back the text before it.
const MAX_READ_AHEAD_BYTES: usize = 1 << 20;
const BATCH_BYTES: usize = 32 << 10;

const MAX_ERROR_BODY_BYTES: usize = 64 << 10;

/// The status is known by then, so the error's body is not worth a long wait.
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(5);

/// For how long after the request a keep-alive counts as progress: a model may think unseen.
const MAX_UNSEEN_THINKING: Duration = Duration::from_mins(30);

struct ModelCall<'a> {
    transport: &'a dyn Transport,
    endpoint: Endpoint<'a>,
    tools: &'a [ToolSpec],
    request_body: Bytes,
    has_image: bool,
    reader: ReplyReader<'a>,
    retries: u32,
    has_reconnected: bool,
    /// Whether text of the answer has been yielded, which a retry would repeat.
    has_shown: bool,
    sent_at: Instant,
    state: CallState,
}

enum CallState {
    /// The request is sent after this delay.
    Sending(Duration),
    Reading(Response),
    /// The attempt is over, but the reader's last events go first.
    Ending(Result<ModelReply, AttemptError>),
    Ended,
}

/// Starts a call when the stream is first polled.
pub(super) fn stream<'a>(
    transport: &'a dyn Transport,
    endpoint: Endpoint<'a>,
    request: ModelRequest<'a>,
) -> BoxStream<'a, ModelEvent> {
    let body = (endpoint.api.encode)(endpoint.config, request);
    // Boxed, because `unfold` moves its state for each event.
    let call = Box::new(ModelCall {
        transport,
        tools: request.tools,
        request_body: body.to_string().into(),
        has_image: request.messages.iter().any(Message::has_image),
        reader: ReplyReader::new(&endpoint.config.provider, request.tools),
        endpoint,
        retries: 0,
        has_reconnected: false,
        has_shown: false,
        sent_at: Instant::now(),
        state: CallState::Sending(Duration::ZERO),
    });
    let events = stream::unfold(call, |mut call| async {
        Some((call.next_event().await?, call))
    });
    events.fuse().boxed()
}

impl ModelCall<'_> {
    async fn next_event(&mut self) -> Option<ModelEvent> {
        loop {
            if let Some(event) = self.reader.reply.next_event() {
                self.has_shown |= matches!(event, ModelEvent::Text(_));
                return Some(event);
            }
            self.state = match std::mem::replace(&mut self.state, CallState::Ended) {
                CallState::Sending(after) => match self.send(after).await {
                    Ok(body) => CallState::Reading(body),
                    // Servers close idle keep-alive connections, so reconnect once, silently.
                    Err(AttemptError::Disconnected(_)) if !self.has_reconnected => {
                        self.has_reconnected = true;
                        CallState::Sending(Duration::ZERO)
                    }
                    Err(failure) => CallState::Ending(Err(failure)),
                },
                CallState::Reading(body) => self.read(body).await,
                CallState::Ending(Ok(reply)) => return Some(ModelEvent::Done(reply)),
                CallState::Ending(Err(failure)) => return Some(self.retry_or_fail(&failure)),
                CallState::Ended => return None,
            };
        }
    }

    async fn send(&mut self, after: Duration) -> Result<Response, AttemptError> {
        if !after.is_zero() {
            tokio::time::sleep(after).await;
        }
        self.sent_at = Instant::now();
        let limit = self.endpoint.config.stall_timeout;
        let posted = self
            .transport
            .post(&self.endpoint, self.request_body.clone());
        let response = unless_stalled(limit, posted).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(rejection(response, limit.min(ERROR_BODY_TIMEOUT)).await)
    }

    /// Waits for one packet, and then takes any others that have already arrived.
    async fn read(&mut self, mut body: Response) -> CallState {
        let limit = self.endpoint.config.stall_timeout;
        let mut packets = vec![unless_stalled(limit, next_packet(&mut body)).await];
        let mut bytes_read = 0;
        while !packets.is_empty() {
            for packet in packets {
                let outcome = match packet {
                    Ok(bytes) => {
                        bytes_read += bytes.len();
                        self.reader.push(&bytes).transpose()
                    }
                    Err(cause) => Some(self.reader.end(cause)),
                };
                if let Some(outcome) = outcome {
                    return CallState::Ending(outcome);
                }
            }
            if self.sent_at.elapsed() < MAX_UNSEEN_THINKING {
                self.reader.reply.progress();
            }
            if !self.reader.reply.can_join() || bytes_read >= MAX_READ_AHEAD_BYTES {
                break;
            }
            // Waking this task for each packet would poll the whole turn each time.
            (body, packets) = match AbortOnDropHandle::new(tokio::spawn(arrived(body))).await {
                Ok(taken) => taken,
                Err(error) => {
                    return CallState::Ending(Err(AttemptError::Disconnected(error.to_string())));
                }
            };
        }
        CallState::Reading(body)
    }

    fn retry_or_fail(&mut self, failure: &AttemptError) -> ModelEvent {
        let config = self.endpoint.config;
        let problem = self.endpoint.describe(failure);
        let cause = failure.cause(self.has_image);
        let failed = |message| ModelEvent::Failed(ModelError { message, cause });
        if !failure.is_transient() || self.has_shown || config.max_retries == 0 {
            return failed(problem);
        }
        if self.retries == config.max_retries {
            let attempts = u64::from(self.retries) + 1;
            return failed(format!("{problem}; gave up after {attempts} attempts"));
        }
        let requested = failure.rejection().and_then(|it| it.retry_after);
        let wait = requested.unwrap_or_else(|| retry::back_off(self.retries));
        if wait > retry::LONGEST_WAIT {
            let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
            return failed(format!(
                "{problem}; the server asks for a wait of {wait}, so try again later"
            ));
        }
        self.retries += 1;
        self.reader = ReplyReader::new(&config.provider, self.tools);
        self.state = CallState::Sending(wait);
        ModelEvent::Retrying(format!(
            "{problem}; retrying in {:.1}s ({} of {})",
            wait.as_secs_f64(),
            self.retries,
            config.max_retries
        ))
    }
}

/// Takes some of the packets that have arrived, and waits for none.
async fn arrived(mut body: Response) -> (Response, Vec<Result<Bytes, AttemptError>>) {
    let (mut packets, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES {
        let_connection_run().await;
        let Some(packet) = next_packet(&mut body).now_or_never() else {
            break;
        };
        bytes += packet.as_ref().map_or(BATCH_BYTES, |it| it.len().max(1));
        packets.push(packet);
    }
    (body, packets)
}

/// The connection's task hands over one HTTP chunk each time it runs, however many it holds.
/// Unlike `yield_now`, this costs no system call.
async fn let_connection_run() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Waits for the network for at most `limit`.
///
/// The wait is made of slices, and a slice starts only when this is polled. So
/// a caller that is busy elsewhere, for however long, uses up just one slice.
async fn unless_stalled<T>(
    limit: Duration,
    network: impl Future<Output = Result<T, AttemptError>>,
) -> Result<T, AttemptError> {
    const SLICES: u32 = 16;
    let mut network = pin!(network);
    for _ in 0..SLICES {
        if let Ok(result) = tokio::time::timeout(limit / SLICES, &mut network).await {
            return result;
        }
    }
    Err(AttemptError::Stalled)
}

/// Reads a response that has an error status, for at most `limit`.
pub(super) async fn rejection(mut response: Response, limit: Duration) -> AttemptError {
    let text = text(&mut response, MAX_ERROR_BODY_BYTES, limit).await;
    let mut rejection = Rejection::read(Some(response.status().as_u16()), &text);
    let requested = retry::requested_wait(response.headers(), SystemTime::now());
    rejection.retry_after = requested.or(rejection.retry_after);
    AttemptError::Rejected(rejection)
}
