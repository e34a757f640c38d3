//! Real HTTP, against a listener on loopback.

use std::time::Duration;

use futures::StreamExt;
use futures::future::join;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::timeout;

use super::{NO_REQUEST, config};
use crate::config::{Api, HttpModelConfig};
use crate::models::http::endpoint::Endpoint;
use crate::models::http::transport::Network;
use crate::models::http::{HttpModel, call, check};
use crate::models::{Model, ModelEvent};

async fn soon<T>(future: impl Future<Output = T>) -> T {
    timeout(Duration::from_secs(30), future).await.unwrap()
}

async fn listen(api: Api) -> (TcpListener, HttpModelConfig) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut config = config(api, "m");
    config.provider.base_url = format!("http://{}/v1", listener.local_addr().unwrap());
    (listener, config)
}

/// Reads one request, writes `response`, and returns the request and the open connection.
async fn answer(listener: &TcpListener, response: &str) -> (String, TcpStream) {
    let (mut socket, _) = listener.accept().await.unwrap();
    let mut request = Vec::new();
    let is_whole = |request: &[u8]| match request.starts_with(b"GET") {
        true => request.ends_with(b"\r\n\r\n"),
        false => request.ends_with(b"[]}") || request.ends_with(b"\n{}"),
    };
    while !is_whole(&request) {
        assert_ne!(socket.read_buf(&mut request).await.unwrap(), 0);
    }
    socket.write_all(response.as_bytes()).await.unwrap();
    (String::from_utf8(request).unwrap(), socket)
}

#[tokio::test]
async fn each_api_has_its_route_and_header_and_no_redirect_is_followed() {
    let key = Some("k3y\n");
    let bearer = "authorization: Bearer k3y";
    for (api, route, header) in [
        (Api::OpenAiChat, "chat/completions", bearer),
        (Api::OpenAiResponses, "responses", bearer),
        (Api::Anthropic, "messages", "x-api-key: k3y"),
        (
            Api::Gemini,
            "models/m:streamGenerateContent?alt=sse",
            "x-goog-api-key: k3y",
        ),
    ] {
        let (listener, config) = listen(api).await;
        let mut events = call::stream(&Network, Endpoint::new(&config, key).unwrap(), NO_REQUEST);
        let moved =
            "HTTP/1.1 307 Moved\r\nlocation: /v2\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
        let ((request, _), event) = soon(join(answer(&listener, moved), events.next())).await;
        assert!(
            request.starts_with(&format!("POST /v1/{route} ")),
            "{request}"
        );
        assert!(request.contains(&format!("\r\n{header}\r\n")), "{request}");
        assert!(
            matches!(event, Some(ModelEvent::Failed(error)) if error.message.contains("HTTP 307"))
        );
    }
}

#[tokio::test]
async fn a_delta_arrives_alone_and_dropping_the_stream_hangs_up() {
    let (listener, config) = listen(Api::OpenAiChat).await;
    let model = HttpModel(config);
    let mut events = model.reply(NO_REQUEST);
    let start = "HTTP/1.1 200 OK\r\n\r\ndata: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\n";
    let ((_, mut socket), event) = soon(join(answer(&listener, start), events.next())).await;
    assert_eq!(event, Some(ModelEvent::Text("Hi".to_owned())));
    drop(events);
    let bytes_read = soon(socket.read(&mut [0])).await;
    assert_eq!(bytes_read.unwrap(), 0);
}

#[tokio::test]
async fn a_refused_connection_names_the_url() {
    // Bound, so that the port is ours, but not listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let mut config = config(Api::OpenAiChat, "m");
    config.provider.base_url = format!("http://{}/v1", socket.local_addr().unwrap());
    let expected = format!(
        "acme:m: cannot reach {}/chat/completions",
        config.provider.base_url
    );
    let event = soon(HttpModel(config).reply(NO_REQUEST).next()).await;
    assert!(
        matches!(&event, Some(ModelEvent::Retrying(line)) if line.starts_with(&expected)),
        "{event:?}"
    );
}

#[tokio::test]
async fn a_check_spends_no_tokens_and_names_the_fix() {
    let listed = r#"{"data":[{"id":"m:latest"}]}"#;
    let cases: [(_, &[_], _); 7] = [
        ("acme", &[(200, "{}")], None),
        ("acme", &[(404, ""), (400, "no messages")], None),
        ("acme", &[(401, ""), (401, "")], Some("set ACME_TEST_KEY")),
        ("acme", &[(404, ""), (404, "")], Some("`base_url`")),
        ("acme", &[(200, "<html>")], Some("`base_url`")),
        ("ollama", &[(200, listed)], None),
        ("ollama", &[(200, "{}")], Some("`ollama pull m`")),
    ];
    for (provider, responses, advice) in cases {
        let (listener, mut config) = listen(Api::OpenAiChat).await;
        config.provider.name = provider.to_owned();
        let serve = async {
            for ((status, body), route) in responses.iter().zip(["GET /v1/models ", "POST "]) {
                let response = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}");
                let (request, _) = answer(&listener, &response).await;
                assert!(request.starts_with(route), "{request}");
            }
        };
        match (soon(join(serve, check(&config))).await.1, advice) {
            (Err(line), Some(advice)) => assert!(line.contains(advice), "{line}"),
            (result, advice) => assert_eq!((result, advice), (Ok(()), None)),
        }
    }
}

#[tokio::test]
async fn chunks_that_have_arrived_are_joined_up_to_a_limit() {
    let (listener, config) = listen(Api::OpenAiChat).await;
    let chunk = |data: &str| format!("{:x}\r\ndata: {data}\n\n\r\n", data.len() + 8);
    let delta = format!(
        r#"{{"choices":[{{"delta":{{"content":"{}"}}}}]}}"#,
        "x".repeat(100)
    );
    let head = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n".to_owned();
    let response = head + &chunk(&delta).repeat(400) + &chunk("[DONE]");
    // In a task of its own, as an agent is.
    let events = tokio::spawn(async move {
        let model = HttpModel(config);
        model.reply(NO_REQUEST).collect::<Vec<_>>().await
    });
    let events = soon(join(answer(&listener, &response), events))
        .await
        .1
        .unwrap();
    let sizes = events.iter().filter_map(|event| match event {
        ModelEvent::Text(text) => Some(text.len()),
        _ => None,
    });
    let sizes: Vec<_> = sizes.collect();
    assert_eq!(sizes.iter().sum::<usize>(), 40_000);
    assert!(
        sizes.len() < 40 && sizes.iter().all(|size| *size <= 16 << 10),
        "{sizes:?}"
    );
}
