//! Reaching a model through a proxy or a gateway.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};
use tests::{Api, Editor, MockModel, Process, Setup, TestDirs, raw, text};

use crate::support::setup;

/// Serves one SOCKS5 connection to `model.invalid`, and leads it to `destination`.
fn socks(listener: &TcpListener, destination: &str) -> io::Result<()> {
    let (mut near, _) = listener.accept()?;
    let mut buffer = [0; 64];
    near.read_exact(&mut buffer[..3])?;
    near.write_all(b"\x05\0")?;
    let request = b"\x05\x01\0\x03\x0dmodel.invalid\0\x50";
    near.read_exact(&mut buffer[..request.len()])?;
    assert!(buffer.starts_with(request));
    near.write_all(b"\x05\0\0\x01\0\0\0\0\0\0")?;
    let mut far = TcpStream::connect(destination)?;
    let (mut from_near, mut to_far) = (near.try_clone()?, far.try_clone()?);
    thread::spawn(move || io::copy(&mut from_near, &mut to_far));
    io::copy(&mut far, &mut near).map(drop)
}

#[test]
fn a_socks_proxy_is_used() {
    let setup =
        setup().config(|it| it["providers"]["mock"]["base_url"] = "http://model.invalid/v1".into());
    let (model, dirs) = setup.prepare();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("socks5h://{}", listener.local_addr().unwrap());
    let address = model.address().to_string();
    thread::spawn(move || socks(&listener, &address));
    model.reply("lead", [text("Through.")]);

    let editor = Editor::start(dirs.command().env("ALL_PROXY", proxy), &[]);
    let session = editor.new_session(&dirs.workspace());
    session.prompt("Go").finish();

    assert_eq!(session.transcript().text, "Through.");
}

#[test]
fn anthropics_variables_for_a_gateway_are_honoured() {
    let (model, dirs) = (MockModel::start(Api::Anthropic), TestDirs::default());
    model.reply("claude-sonnet-5-5", [text("Hi.")]);
    let mut command = dirs.command();
    command.envs([
        (
            "ANTHROPIC_BASE_URL",
            &*format!("http://{}", model.address()),
        ),
        ("ANTHROPIC_AUTH_TOKEN", "token"),
        // The mock wants its key, as a gateway might.
        (
            "ANTHROPIC_CUSTOM_HEADERS",
            &format!("X-Team: blue\nx-api-key: {}", MockModel::KEY),
        ),
    ]);

    let editor = Editor::start(&mut command, &[]);
    editor.new_session(&dirs.workspace()).prompt("Go").finish();

    let headers = model.last_request("claude-sonnet-5-5").headers;
    assert_eq!(
        [&headers["authorization"], &headers["x-team"]],
        ["Bearer token", "blue"]
    );
}

#[test]
fn run_reports_a_gateways_cost_though_the_window_is_unknown() {
    let (model, dirs) = Setup::new(Api::OpenAiChat).prepare();
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 1, "cost": 0.25}});
    model.reply(
        "lead",
        [
            text("Hi."),
            raw(&format!("data: {usage}\n\ndata: [DONE]\n\n")),
        ],
    );

    let exit = Process::spawn(dirs.command().args(["run", "--json", "Go"])).exit();

    let report: Value = serde_json::from_str(&exit.stdout).unwrap();
    assert_eq!(report["usage"]["cost"]["amount"], 0.25);
}
