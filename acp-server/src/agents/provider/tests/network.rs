//! Real HTTP, against a listener on loopback.

use std::time::Duration;

use futures::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::timeout;

use super::{NO_REQUEST, config};
use crate::agents::model::{Model, ModelEvent};
use crate::agents::provider::HttpModel;
use crate::agents::provider::call::Call;
use crate::agents::provider::endpoint::Endpoint;
use crate::agents::provider::transport::Network;
use crate::config::{Api, HttpModelConfig};

const DEADLINE: Duration = Duration::from_secs(30);

async fn listen(api: Api, credentials: &str) -> (TcpListener, HttpModelConfig) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut config = config(api, "m");
    config.provider.base_url = format!("http://{credentials}{}/v1", listener.local_addr().unwrap());
    (listener, config)
}

/// Reads one request, writes `response`, and returns the request and the open connection.
async fn answer(listener: &TcpListener, response: &str) -> (String, TcpStream) {
    let (mut socket, _) = listener.accept().await.unwrap();
    let mut request = Vec::new();
    while !request.ends_with(b"[]}") {
        assert_ne!(socket.read_buf(&mut request).await.unwrap(), 0);
    }
    socket.write_all(response.as_bytes()).await.unwrap();
    (String::from_utf8(request).unwrap(), socket)
}

#[tokio::test]
async fn each_format_has_its_route_and_header_and_no_redirect_is_followed() {
    let key = Some("k3y\n");
    for (api, credentials, key, route, header) in [
        (
            Api::OpenAiChat,
            "",
            key,
            "chat/completions",
            "authorization: Bearer k3y",
        ),
        (
            Api::OpenAiChat,
            "a:b@",
            None,
            "chat/completions",
            "authorization: Basic YTpi",
        ),
        (
            Api::OpenAiResponses,
            "",
            key,
            "responses",
            "authorization: Bearer k3y",
        ),
        (Api::Anthropic, "", key, "messages", "x-api-key: k3y"),
        (
            Api::Gemini,
            "",
            key,
            "models/m:streamGenerateContent?alt=sse",
            "x-goog-api-key: k3y",
        ),
    ] {
        let (listener, config) = listen(api, credentials).await;
        let mut events =
            Call::new(&Network, Endpoint::new(&config, key).unwrap(), NO_REQUEST).into_stream();
        let moved =
            "HTTP/1.1 307 Moved\r\nlocation: /v2\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
        let exchange = async { tokio::join!(answer(&listener, moved), events.next()) };
        let ((request, _), event) = timeout(DEADLINE, exchange).await.unwrap();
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
    let (listener, config) = listen(Api::OpenAiChat, "").await;
    let model = HttpModel::new(config);
    let mut events = model.reply(NO_REQUEST);
    let start = "HTTP/1.1 200 OK\r\n\r\ndata: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\n";
    let exchange = async { tokio::join!(answer(&listener, start), events.next()) };
    let ((_, mut socket), event) = timeout(DEADLINE, exchange).await.unwrap();
    assert_eq!(event, Some(ModelEvent::Text("Hi".to_owned())));
    drop(events);
    assert_eq!(
        timeout(DEADLINE, socket.read(&mut [0]))
            .await
            .unwrap()
            .unwrap(),
        0
    );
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
    let event = timeout(DEADLINE, HttpModel::new(config).reply(NO_REQUEST).next())
        .await
        .unwrap();
    assert!(
        matches!(&event, Some(ModelEvent::Retrying(line)) if line.starts_with(&expected)),
        "{event:?}"
    );
}
