//! `acp-server doctor`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::thread;

use serde_json::{Value, json};
use tests::{Exit, MockMcp, MockModel, Process, TestDirs};

use crate::support::{assert_contains, assert_lacks};

const WRONG_KEY: &str = "a-wrong-key-for-the-mock";

/// A provider that lists its models to the mock's key, and repeats any other in its refusal.
fn provider(key_variable: &str) -> Value {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let address = listener.local_addr().expect("it is bound");
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let lines = BufReader::new(&socket).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match head.contains(MockModel::KEY) {
                true => (200, json!({"data": []})),
                false => (
                    401,
                    json!({"error": {"message": format!("Bad key {WRONG_KEY}")}}),
                ),
            };
            let body = body.to_string();
            let head = format!("connection: close\r\ncontent-length: {}", body.len());
            write!(socket, "HTTP/1.1 {status} X\r\n{head}\r\n\r\n{body}").ok();
            // Closing with a request's body unread would reset the connection.
            std::io::copy(&mut socket, &mut std::io::sink()).ok();
        }
    });
    let base_url = format!("http://{address}/v1");
    json!({"api": "openai-chat", "base_url": base_url, "api_key_env": key_variable})
}

fn healthy() -> Value {
    json!({
        "providers": {"good": provider(MockModel::KEY_VARIABLE)},
        "agents": {"lead": {"model": "good:big"}, "helper": {"description": "Helps"}},
    })
}

fn doctor(dirs: &TestDirs, config: &Value) -> Exit {
    dirs.configure(&format!("{config:#}"));
    let mut command = dirs.command();
    command
        .current_dir(dirs.workspace())
        .env("OTHER_KEY", WRONG_KEY);
    Process::spawn(command.arg("doctor")).exit()
}

/// Each line's verdict and subject, except for the sandbox, which depends on the machine.
fn outline(exit: &Exit) -> Vec<String> {
    let start = |line: &str| {
        line.split_whitespace()
            .take(2)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let lines = exit.stdout.lines().map(start);
    lines.filter(|it| !it.ends_with("sandbox")).collect()
}

#[test]
fn a_server_that_is_a_script_of_the_folder_is_not_run() {
    let (dirs, mut config) = (TestDirs::default(), healthy());
    config["mcp_servers"]["db"] = json!({"command": "sh", "args": ["server.sh"]});
    dirs.write("server.sh", "touch ran");

    assert_contains(&doctor(&dirs, &config).stdout, "db: not tried");
    assert_eq!(dirs.read("ran"), None);
}

#[test]
fn a_healthy_pool_passes_and_no_database_is_made() {
    let dirs = TestDirs::default();

    let exit = doctor(&dirs, &healthy());

    assert_eq!(exit.code, Some(0), "{exit:?}");
    assert_eq!(
        outline(&exit),
        ["ok config", "ok model", "ok database", "ok copies"]
    );
    assert_lacks(&exit.stdout, MockModel::KEY);
    assert!(!dirs.data_dir().exists());
}

#[test]
fn the_file_may_be_named_as_for_serve() {
    let dirs = TestDirs::default();
    let file = dirs.write("other.yml", &format!("{:#}", healthy()));

    let exit = Process::spawn(dirs.command().arg("doctor").arg(file)).exit();

    assert_eq!(exit.code, Some(0), "{exit:?}");
    assert_contains(&exit.stdout, "other.yml: lead, helper");
}

#[test]
fn markdown_agents_are_checked_and_a_warning_is_no_failure() {
    let dirs = TestDirs::default();
    dirs.write(
        ".claude/agents/a.md",
        "---\nname: critic\ndescription: Judges\n---\nJudge.",
    );
    dirs.write(".claude/agents/b.md", "---\ntools: [broken\n---\n");

    let exit = doctor(&dirs, &healthy());

    assert_eq!(exit.code, Some(0), "{exit:?}");
    assert_eq!(outline(&exit)[..2], ["ok config", "warn config"]);
    assert_contains(&exit.stdout, "lead, helper, critic");
    assert_contains(&exit.stdout, "b.md");
}

#[test]
fn each_model_that_cannot_work_gets_a_line_and_no_key_is_printed() {
    let mut config = healthy();
    config["providers"]["bad"] = provider("OTHER_KEY");
    config["agents"]["helper"]["model"] = json!(["bad:one", "good:big", "anthropic:two"]);

    let exit = doctor(&TestDirs::default(), &config);

    let expected = [
        "ok config",
        "ok model",
        "FAIL model",
        "FAIL model",
        "ok database",
        "ok copies",
    ];
    assert_eq!(outline(&exit), expected, "{exit:?}");
    assert_contains(&exit.stdout, "OTHER_KEY");
    assert_contains(&exit.stdout, "ANTHROPIC_API_KEY");
    assert_lacks(&format!("{exit:?}"), WRONG_KEY);
    assert_eq!(
        (exit.code, exit.stderr.as_str()),
        (Some(1), "error: found 2 problems\n")
    );
}

#[test]
fn a_broken_file_does_not_hide_a_broken_database() {
    let dirs = TestDirs::default();
    dirs.write(dirs.database(), "not a database");

    let exit = doctor(&dirs, &json!({"limits": {"max_dept": 2}}));

    assert_eq!(
        outline(&exit),
        ["FAIL config", "FAIL database", "ok copies"],
        "{exit:?}"
    );
    assert_contains(&exit.stdout, "did you mean `max_depth`?");
    assert_eq!(dirs.read(dirs.database()).unwrap(), "not a database");
}

#[test]
fn a_data_folder_that_cannot_be_made_is_a_problem() {
    let dirs = TestDirs::default();
    dirs.write(dirs.data_dir(), "a file");
    assert_eq!(outline(&doctor(&dirs, &healthy()))[2], "FAIL database");
}

fn stdio_server(mock: &MockMcp, script: &str) -> Value {
    let entry = mock.stdio("", script);
    json!({"command": entry["command"], "args": entry["args"], "env": {"TOKEN": "${OTHER_KEY}"}})
}

#[test]
fn checks_run_together_and_are_reported_in_the_files_order() {
    let (mock, dirs) = (MockMcp::default(), TestDirs::default());
    let fifo = dirs.root().join("fifo");
    assert!(
        Command::new("mkfifo")
            .arg(&fifo)
            .status()
            .unwrap()
            .success()
    );
    let mut config = healthy();
    config["mcp_servers"] = json!({
        "waits": stdio_server(&mock, &format!("read line < {fifo:?}; serve")),
        "wakes": stdio_server(&mock, &format!("echo > {fifo:?}; serve")),
    });

    let exit = doctor(&dirs, &config);

    assert_eq!(exit.code, Some(0), "{exit:?}");
    let lines: Vec<_> = exit.stdout.lines().collect();
    assert!(
        lines[2].ends_with("waits: 3 tools") && lines[3].ends_with("wakes: 3 tools"),
        "{exit:?}"
    );
}

#[test]
fn an_mcp_server_that_hangs_or_dies_gets_one_line_without_its_secret() {
    let silent = MockMcp::ignoring("initialize");
    let mut config = healthy();
    config["limits"]["tool_timeout"] = "1s".into();
    config["mcp_servers"] = json!({"hangs": stdio_server(&silent, "serve")});
    config["agents"]["helper"]["mcp_servers"] =
        json!({"dies": stdio_server(&silent, "echo bad token >&2; echo $TOKEN >&2; exit 3")});

    let exit = doctor(&TestDirs::default(), &config);

    assert_eq!(
        outline(&exit)[2..],
        ["FAIL mcp", "FAIL mcp", "ok database", "ok copies"],
        "{exit:?}"
    );
    assert_lacks(&format!("{exit:?}"), WRONG_KEY);
    assert_eq!(exit.code, Some(1));
}

#[test]
fn each_external_agent_is_tried_away_from_the_current_folder() {
    let dirs = TestDirs::default();
    let inner = dirs.write(dirs.root().join("inner.yml"), &healthy().to_string());
    let server = dirs.command().get_program().to_str().unwrap().to_owned();
    let shell = |script: &str| {
        json!({"type": "acp", "command": "/bin/sh", "args": ["-c", script],
               "env": {"TOKEN": "${OTHER_KEY}"}})
    };
    let mut config = healthy();
    config["agents"]["works"] = shell(&format!(
        "touch was-here; exec {server:?} {inner:?} --data-dir data"
    ));
    config["agents"]["dies"] = shell("echo bad token >&2; echo $TOKEN >&2; exit 3");
    config["agents"]["absent"] = json!({"type": "acp", "command": "no-such-agent"});

    let exit = doctor(&dirs, &config);

    assert_eq!(
        outline(&exit)[2..],
        [
            "ok agent",
            "FAIL agent",
            "FAIL agent",
            "ok database",
            "ok copies"
        ],
        "{exit:?}"
    );
    assert_contains(&exit.stdout, "no-such-agent");
    assert_lacks(&format!("{exit:?}"), WRONG_KEY);
    assert_eq!(dirs.read("was-here"), None);
}
