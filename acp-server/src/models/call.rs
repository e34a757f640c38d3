//! One model call: its attempts, the waits between them and the stall time-out.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};

use super::endpoint::Endpoint;
use super::failure::{Failure, Rejection};
use super::model::{ModelError, ModelEvent, ModelRequest, Reply};
use super::reader::Reader;
use super::transport::{Body, Response, Transport};
use super::{ToolSpec, retry, wire};

/// Keeps a flood of frames without text from holding back the text before it.
const MAX_READ_AHEAD_BYTES: usize = 1 << 20;

const MAX_ERROR_BODY_BYTES: usize = 64 << 10;

/// The status is known by then, so its explanation is not worth a long wait.
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Call<'a> {
    transport: &'a dyn Transport,
    endpoint: Endpoint<'a>,
    tools: &'a [ToolSpec],
    request_body: Bytes,
    reader: Reader<'a>,
    retries: u32,
    has_reconnected: bool,
    /// Whether text or reasoning has been yielded, which a retry would repeat.
    has_shown: bool,
    state: State,
}

enum State {
    Sending {
        after: Duration,
    },
    Reading(Body),
    /// The attempt is over, but the reader's last events go first.
    Ending(Result<Reply, Failure>),
    Ended,
}

impl<'a> Call<'a> {
    pub(super) fn new(
        transport: &'a dyn Transport,
        endpoint: Endpoint<'a>,
        request: ModelRequest<'a>,
    ) -> Self {
        let config = endpoint.config;
        Self {
            transport,
            endpoint,
            tools: request.tools,
            request_body: wire::encode(config, request).to_string().into(),
            reader: Reader::new(&config.provider, request.tools),
            retries: 0,
            has_reconnected: false,
            has_shown: false,
            state: State::Sending {
                after: Duration::ZERO,
            },
        }
    }

    pub(super) fn into_stream(self) -> BoxStream<'a, ModelEvent> {
        // Boxed, because `unfold` moves its state for each event.
        stream::unfold(Box::new(self), |mut call| async {
            Some((call.next_event().await?, call))
        })
        .fuse()
        .boxed()
    }

    async fn next_event(&mut self) -> Option<ModelEvent> {
        loop {
            if let Some(event) = self.reader.next_event() {
                self.has_shown |= event != ModelEvent::Progress;
                return Some(event);
            }
            self.state = match std::mem::replace(&mut self.state, State::Ended) {
                State::Sending { after } => match self.send(after).await {
                    Ok(body) => State::Reading(body),
                    // The server had closed a connection that was kept alive, which is no news.
                    Err(Failure::Broken(_)) if !self.has_reconnected => {
                        self.has_reconnected = true;
                        State::Sending {
                            after: Duration::ZERO,
                        }
                    }
                    Err(failure) => State::Ending(Err(failure)),
                },
                State::Reading(body) => self.read(body).await,
                State::Ending(Ok(reply)) => return Some(ModelEvent::Done(reply)),
                State::Ending(Err(failure)) => return Some(self.retry_or_fail(&failure)),
                State::Ended => return None,
            };
        }
    }

    async fn send(&mut self, after: Duration) -> Result<Body, Failure> {
        if !after.is_zero() {
            tokio::time::sleep(after).await;
        }
        let limit = self.endpoint.config.stall_timeout;
        let posted = self
            .transport
            .post(&self.endpoint, self.request_body.clone());
        let response = unless_stalled(limit, posted).await?;
        if response.status.is_success() {
            return Ok(response.body);
        }
        Err(Failure::Rejected(
            rejection(response, limit.min(ERROR_BODY_TIMEOUT)).await,
        ))
    }

    /// Waits for one packet, and then takes those that have arrived behind it.
    async fn read(&mut self, mut body: Body) -> State {
        let limit = self.endpoint.config.stall_timeout;
        let mut packet = unless_stalled(limit, next_packet(&mut body)).await;
        let mut bytes_read = 0;
        loop {
            let outcome = match packet {
                Ok(bytes) => {
                    bytes_read += bytes.len();
                    self.reader.push(&bytes).transpose()
                }
                Err(cause) => Some(self.reader.end(cause)),
            };
            if let Some(outcome) = outcome {
                return State::Ending(outcome);
            }
            if !self.reader.can_join() || bytes_read >= MAX_READ_AHEAD_BYTES {
                return State::Reading(body);
            }
            let_connection_run().await;
            match next_packet(&mut body).now_or_never() {
                Some(arrived) => packet = arrived,
                None => return State::Reading(body),
            }
        }
    }

    fn retry_or_fail(&mut self, failure: &Failure) -> ModelEvent {
        let config = self.endpoint.config;
        let problem = self.endpoint.describe(failure);
        let blame = failure.blame();
        let failed = |message| ModelEvent::Failed(ModelError { message, blame });
        if !failure.is_passing() || self.has_shown || config.max_retries == 0 {
            return failed(problem);
        }
        if self.retries == config.max_retries {
            return failed(format!(
                "{problem}; gave up after {} attempts",
                u64::from(self.retries) + 1
            ));
        }
        let wait = failure
            .retry_after()
            .unwrap_or_else(|| retry::back_off(self.retries));
        if wait > retry::LONGEST_WAIT {
            let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
            return failed(format!(
                "{problem}; the server asks for a wait of {wait}, so try again later"
            ));
        }
        self.retries += 1;
        self.reader = Reader::new(&config.provider, self.tools);
        self.state = State::Sending { after: wait };
        ModelEvent::Retrying(format!(
            "{problem}; retrying in {:.1}s ({} of {})",
            wait.as_secs_f64(),
            self.retries,
            config.max_retries
        ))
    }
}

async fn next_packet(body: &mut Body) -> Result<Bytes, Failure> {
    let packet = body.next().await;
    packet.unwrap_or_else(|| Err(Failure::cut_short()))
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
/// a caller that is busy elsewhere, for however long, uses up just one.
async fn unless_stalled<T>(
    limit: Duration,
    network: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    const SLICES: u32 = 16;
    let mut network = pin!(network);
    for _ in 0..SLICES {
        if let Ok(result) = tokio::time::timeout(limit / SLICES, &mut network).await {
            return result;
        }
    }
    Err(Failure::Stalled)
}

pub(super) async fn rejection(mut response: Response, limit: Duration) -> Rejection {
    let text = response.text(MAX_ERROR_BODY_BYTES, limit).await;
    let mut rejection = Rejection::read(Some(response.status.as_u16()), &text);
    let requested = retry::requested_wait(&response.headers, SystemTime::now());
    rejection.retry_after = requested.or(rejection.retry_after);
    rejection
}
