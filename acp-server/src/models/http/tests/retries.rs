//! Retries, stalls and error messages, on simulated time.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream};
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Body, Response, StatusCode};
use tokio::time::{Instant, advance, sleep, timeout};

use super::{NO_REQUEST, config};
use crate::config::Api;
use crate::models::http::call;
use crate::models::http::endpoint::Endpoint;
use crate::models::http::retry::requested_wait;
use crate::models::http::transport::Transport;
use crate::models::wire::error::{AttemptError, Rejection};
use crate::models::{ErrorCause, ModelEvent};

const KEY: &str = "sk-secret-123";
const TEXT: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\n";
const ARGUMENTS: &str =
    "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{\"function\":{\"name\":\"lost\"}}]}}]}\n\n";
const FINISH: &str = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n";
const DONE: &str = "data: [DONE]\n\n";
const HOUR: u64 = 3600;

type HttpResponse = http::Response<Body>;

/// Answers each attempt with the next outcome, and hangs when it has none.
struct FakeTransport(Mutex<VecDeque<Result<HttpResponse, AttemptError>>>);

#[async_trait]
impl Transport for FakeTransport {
    async fn post(&self, _: &Endpoint<'_>, _: Bytes) -> Result<Response, AttemptError> {
        let next = self.0.lock().pop_front();
        match next {
            Some(outcome) => outcome.map(Response::from),
            None => std::future::pending().await,
        }
    }
}

/// A body whose packets each come some seconds after they are first asked for.
fn timed(packets: &[(u64, &str)]) -> HttpResponse {
    let own = |(delay, text): &(u64, &str)| (Duration::from_secs(*delay), (*text).to_owned());
    let packets = stream::iter(Vec::from_iter(packets.iter().map(own)));
    let body = packets.then(|(delay, text)| sleep(delay).map(|()| Ok::<_, Infallible>(text)));
    http::Response::new(Body::wrap_stream(body))
}

fn success() -> HttpResponse {
    timed(&[(0, TEXT), (0, DONE)])
}

fn status(code: u16, body: &str) -> HttpResponse {
    let mut response = timed(&[(0, body)]);
    *response.status_mut() = StatusCode::from_u16(code).unwrap();
    response
}

fn header(name: &str, value: &str) -> HeaderMap {
    HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())])
}

/// Each event of a call with the second at which it came.
async fn run(script: Vec<Result<HttpResponse, AttemptError>>) -> Vec<(f64, ModelEvent)> {
    let (script, start) = (FakeTransport(Mutex::new(script.into())), Instant::now());
    let config = config(Api::OpenAiChat, "m");
    let endpoint = Endpoint::new(&config, Some(KEY)).unwrap();
    let events = call::stream(&script, endpoint, NO_REQUEST)
        .map(|event| (start.elapsed().as_secs_f64(), event))
        .collect();
    timeout(Duration::from_secs(HOUR), events).await.unwrap()
}

/// Checks the kinds of the events, and returns the last one's time and the last message.
async fn check<const N: usize>(responses: [HttpResponse; N], expected: &str) -> (f64, String) {
    let events = run(responses.map(Ok).into()).await;
    let (mut kinds, mut message) = (Vec::new(), "");
    for (_, event) in &events {
        let (kind, line) = match event {
            ModelEvent::Text(text) | ModelEvent::Reasoning(text) => (text.clone(), message),
            ModelEvent::Progress => continue,
            ModelEvent::Done(reply) => (format!("done({})", reply.parts.len()), message),
            ModelEvent::Retrying(line) => ("retry".to_owned(), &**line),
            ModelEvent::Failed(error) => ("failed".to_owned(), &*error.message),
        };
        kinds.push(kind);
        message = line;
    }
    assert_eq!(kinds.join(" "), expected, "{message}");
    (events.last().unwrap().0, message.to_owned())
}

#[tokio::test(start_paused = true)]
async fn transient_failures_are_retried() {
    for failure in [
        status(408, ""),
        status(
            429,
            r#"{"error":{"message":"You exceeded your current quota","code":429}}"#,
        ),
        status(502, "<html>Bad gateway</html>"),
        status(529, "Overloaded"),
        status(200, "data: {\"error\":{\"type\":\"overloaded_error\"}}\n\n"),
        status(200, "data: {\"error\":{\"code\":\"503\"}}\n\n"),
        status(200, ""),
    ] {
        let (time, _) = check([failure, success()], "retry Hi done(1)").await;
        assert!((0.4..0.6).contains(&time), "{time}");
    }
}

#[tokio::test(start_paused = true)]
async fn waits_double_until_the_retries_run_out() {
    let refused = || Err(AttemptError::Unreachable("refused".to_owned()));
    let events = run(vec![refused(), refused(), refused(), refused()]).await;
    assert_eq!(events.len(), 4);
    for (pair, wait) in events.windows(2).zip([0.5, 1.0, 2.0]) {
        assert!(
            ((pair[1].0 - pair[0].0) / wait - 1.0).abs() < 0.11,
            "{events:?}"
        );
    }
    let ModelEvent::Failed(error) = &events[3].1 else {
        panic!("{events:?}")
    };
    assert!(error.message.ends_with("after 4 attempts"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn the_server_sets_the_wait() {
    let limited = |value| {
        let mut response = status(429, "");
        *response.headers_mut() = header("retry-after", value);
        response
    };
    let (time, message) = check([limited("7"), success()], "retry Hi done(1)").await;
    assert_eq!(time.round(), 7.0);
    assert_eq!(
        message,
        "acme:m: HTTP 429 Too Many Requests; retrying in 7.0s (1 of 3)"
    );

    let in_body = status(429, r#"{"error":{"details":[{"retryDelay":"9s"}]}}"#);
    let (time, _) = check([in_body, success()], "retry Hi done(1)").await;
    assert_eq!(time.round(), 9.0);

    let (_, message) = check([limited("7200")], "failed").await;
    assert!(message.contains("a wait of 2h"), "{message}");
    check([limited("1e400")], "failed").await;
}

#[test]
fn retry_after_has_three_forms() {
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(10);
    for (name, value, millis) in [
        ("retry-after", "1.5", Some(1500)),
        ("retry-after-ms", "250", Some(250)),
        ("retry-after", "Thu, 01 Jan 1970 00:00:40 GMT", Some(30_000)),
        ("retry-after", "Thu, 01 Jan 1970 00:00:01 GMT", None),
        ("retry-after", "-1", None),
        ("retry-after", "NaN", None),
    ] {
        assert_eq!(
            requested_wait(&header(name, value), now),
            millis.map(Duration::from_millis),
            "{value}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn permanent_failures_say_what_to_do() {
    for (code, body, advice) in [
        (401, "", "set ACME_TEST_KEY to a valid key"),
        (403, "", "ACME_TEST_KEY"),
        (
            400,
            r#"{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}"#,
            "ACME_TEST_KEY",
        ),
        (
            404,
            r#"{"detail":"No model"}"#,
            "(No model); check the model name and `base_url`",
        ),
        (308, "", "`base_url`"),
        (429, r#"{"error":{"code":"insufficient_quota"}}"#, "billing"),
        (
            429,
            r#"{"error":{"details":[{"quotaId":"RequestsPerDay"}]}}"#,
            "billing",
        ),
        (402, "", "billing"),
        (
            400,
            r#"{"error":{"message":"Failed","metadata":{"raw":"Too long"}}}"#,
            "(Failed: Too long)",
        ),
    ] {
        let (_, message) = check([status(code, body)], "failed").await;
        assert!(message.contains(advice), "{message}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_repeats_nothing() {
    check([timed(&[(0, TEXT)]), success()], "Hi failed").await;
    let text_then_error = format!("{TEXT}data: {{\"error\":{{\"code\":503}}}}\n\n");
    check([timed(&[(0, &text_then_error)]), success()], "Hi failed").await;
    check([timed(&[(0, ARGUMENTS)]), success()], "retry Hi done(1)").await;
}

#[tokio::test(start_paused = true)]
async fn only_silence_is_a_stall() {
    let (time, message) = check([timed(&[(0, TEXT), (HOUR, DONE)])], "Hi failed").await;
    assert_eq!(time.round(), 60.0);
    assert!(
        message.contains("stalled: it sent nothing for 1m") && message.contains("stall_timeout"),
        "{message}"
    );

    check([], "retry retry retry failed").await;
    check([timed(&[(HOUR, TEXT)]), success()], "retry Hi done(1)").await;
    for packets in [
        [(50, ": wait\n\n"), (50, TEXT), (50, DONE)],
        [(0, TEXT), (0, FINISH), (HOUR, DONE)],
    ] {
        check([timed(&packets)], "Hi done(1)").await;
    }

    let mut mute = timed(&[(HOUR, "")]);
    *mute.status_mut() = StatusCode::UNAUTHORIZED;
    assert_eq!(check([mute], "failed").await.0.round(), 5.0);
}

#[tokio::test(start_paused = true)]
async fn time_without_polling_is_no_stall() {
    let config = config(Api::OpenAiChat, "m");
    let script = FakeTransport(Mutex::new([Ok(timed(&[(HOUR + 30, TEXT)]))].into()));
    let mut events = call::stream(&script, Endpoint::new(&config, None).unwrap(), NO_REQUEST);
    assert_eq!(events.next().now_or_never(), None);
    advance(Duration::from_secs(HOUR)).await;
    let event = timeout(Duration::from_secs(HOUR), events.next())
        .await
        .unwrap();
    assert_eq!(event, Some(ModelEvent::Text("Hi".to_owned())));
}

#[tokio::test(start_paused = true)]
async fn messages_are_one_short_line_without_secrets() {
    let echo = format!("{KEY}\n\x1b[31m {KEY}");
    let at_the_cut = format!("{}{KEY}{}", "x".repeat(392), "y".repeat(9000));
    for response in [
        status(404, &echo),
        status(401, &at_the_cut),
        status(200, &format!("data: {KEY}\n\n")),
    ] {
        let (_, message) = check([response], "failed").await;
        assert!(
            message.len() < 600 && !message.contains(char::is_control),
            "{message}"
        );
        assert!(!message.contains("sk-"), "{message}");
    }
}

#[test]
fn an_unusable_key_is_refused_before_any_request() {
    let mut config = config(Api::Anthropic, "m");
    config.provider.needs_key = true;
    for key in [None, Some(" \n"), Some("sk-a\nb"), Some("“sk-a”")] {
        let message = Endpoint::new(&config, key).err().unwrap();
        assert!(
            message.contains("set ACME_TEST_KEY") && !message.contains("sk-"),
            "{message}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_was_closed_is_replaced_once_at_once_and_silently() {
    let closed = || Err(AttemptError::Disconnected("connection closed".to_owned()));
    let events = run(vec![closed(), Ok(success())]).await;
    assert_eq!(events[0], (0.0, ModelEvent::Text("Hi".to_owned())));
    let events = run(vec![closed(), closed(), Ok(success())]).await;
    assert!(matches!(events[0].1, ModelEvent::Retrying(_)), "{events:?}");
}

#[test]
fn an_unreachable_server_names_what_sets_its_address() {
    for (variable, is_vendors, fix) in [
        (None, false, "`base_url`"),
        (Some("OPENAI_BASE_URL"), false, "OPENAI_BASE_URL"),
        (Some("OPENAI_BASE_URL"), true, "the network and any proxy"),
    ] {
        let mut config = config(Api::OpenAiChat, "m");
        config.provider.base_url_variable = variable;
        config.provider.needs_key = is_vendors;
        let endpoint = Endpoint::new(&config, Some(KEY)).unwrap();
        let line = endpoint.describe(&AttemptError::Unreachable("refused".to_owned()));
        assert!(line.ends_with(fix), "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rejection_has_a_cause() {
    use ErrorCause::{Content, Environment, Length, Signature};
    #[rustfmt::skip]
    let cases = [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", Length),
        (400, "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", Length),
        (400, "This model's maximum context length is 4096 tokens. However, you requested 5000", Length),
        (200, "Your input exceeds the context window of this model.", Length),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (8).", Length),
        (400, "the request exceeds the available context size, try increasing it", Length),
        (500, "Context size has been exceeded.", Length),
        (400, "The decoder prompt (length 9) is longer than the maximum model length of 8.", Length),
        (400, "the input length exceeds the context length", Length),
        (400, "prompt too long; exceeded max context length by 9 tokens", Length),
        (413, "", Length),
        (400, "InternalError.Algo.InvalidParameter: Range of input length should be [1, 9]", Length),
        (400, "Prompt exceeds max length", Length),
        (400, "prompt token count of 9 exceeds the limit of 8", Length),
        (400, "messages.1.content.0: Invalid `signature` in `thinking` block", Signature),
        (400, "The encrypted content gAAA could not be verified.", Signature),
        (400, "Corrupted thought signature.", Signature),
        (400, "You have reached your specified API usage limits.", Environment),
        (400, "Incorrect API key provided", Environment),
        (400, "model_not_found: gpt-image-9", Environment),
        (400, "This model does not support effort level 'xhigh'", Environment),
        (500, "tools param requires --jinja flag", Environment),
        (400, "Invalid schema for function 'generate_image'", Environment),
        (400, "Function calling is not enabled for gemini-flash-image", Environment),
        (400, "Your image was flagged", Content),
        (401, "Bad key", Environment),
        (400, "Your credit balance is too low", Environment),
    ];
    for (code, message, cause) in cases {
        let body = serde_json::json!({"error": {"message": message}}).to_string();
        let events = run(vec![Ok(status(code, &body))]).await;
        assert!(
            matches!(events.last(), Some((0.0, ModelEvent::Failed(error))) if error.cause == cause),
            "{events:?}"
        );
    }
}

#[test]
fn an_error_about_images_counts_only_if_the_request_has_one() {
    for (code, message) in [
        (400, "Could not process image"),
        (400, "This is not a multimodal model"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported"),
    ] {
        let error = AttemptError::Rejected(Rejection::read(Some(code), message));
        let causes = [true, false].map(|has_image| error.cause(has_image));
        assert_eq!(causes, [ErrorCause::Content, ErrorCause::Environment]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_thought_does_not_block_a_retry_of_a_discarded_call() {
    let thought = r#"data: {"choices":[{"delta":{"reasoning":"Hm"}}]}"#;
    let error = r#"data: {"error":{"code":"tool_use_failed","status_code":400}}"#;
    let answer = r#"{"choices":[{"message":{"content":"Hi"}}]}"#;
    let failed = status(200, &format!("{thought}\n\n{error}\n\n"));
    check([failed, status(200, answer)], "Hm retry Hi done(1)").await;
}

#[tokio::test(start_paused = true)]
async fn keep_alives_are_progress_for_half_an_hour() {
    let mut packets = vec![(50, ": ping\n\n"); 50];
    packets.push((1, "data: [DONE]\n\n"));
    let events = run(vec![Ok(timed(&packets))]).await;
    let progress = events.iter().filter(|it| it.1 == ModelEvent::Progress);
    assert_eq!(progress.map(|it| it.0).next_back(), Some(1750.0));
}

#[test]
fn a_refusal_of_tools_on_chat_completions_points_to_responses() {
    let config = config(Api::OpenAiChat, "gpt-6-luna");
    let error = AttemptError::reported(r#"{"error":{"message":"Not supported"}}"#);
    let line = Endpoint::new(&config, None).unwrap().describe(&error);
    assert!(line.ends_with("write `openai:gpt-6-luna`"), "{line}");
}
