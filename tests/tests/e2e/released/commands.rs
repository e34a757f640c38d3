//! Commands, flags, variables and exit codes, and the keys of what they print as JSON.

use std::process::Command;

use serde_json::{Value, json};
use tests::{
    Exit, Finish, Gate, MockMcp, Process, Signal, TestDirs, call, finish, http_error, text,
};

use super::{assert_keeps, frozen, frozen_json, frozen_table};
use crate::storage::format::restore_into;
use crate::support::{assert_contains, lead_delegates, setup};

/// A line as for a shell, without quotes: variables, then arguments. `$ROOT` is the test folder.
fn command(dirs: &TestDirs, line: &str) -> Command {
    let mut command = dirs.command();
    let root = dirs.root().to_str().unwrap();
    let mut words = line
        .split_whitespace()
        .map(|it| it.replace("$ROOT", root))
        .peekable();
    while let Some(variable) = words.next_if(|word| word.contains('=')) {
        let (name, value) = variable.split_once('=').unwrap();
        command.env(name, value);
    }
    command.current_dir(dirs.workspace()).args(words);
    command
}

pub(super) fn run(dirs: &TestDirs, line: &str) -> Exit {
    Process::spawn(&mut command(dirs, line)).exit()
}

fn run_for_json(dirs: &TestDirs, line: &str) -> Value {
    let exit = run(dirs, line);
    serde_json::from_str(&exit.stdout).unwrap_or_else(|_| panic!("{line}: {exit:?}"))
}

/// Has the files that `commands.txt` describes.
fn sandbox_with_scripted_pools() -> TestDirs {
    let dirs = TestDirs::default();
    let agent = |name: &str, script: &str| {
        let path = dirs.write(format!("{name}.yml"), script);
        json!({"model": format!("script:{}", path.display())})
    };
    let writer = "- calls: [{tool: write, args: {path: a, content: written}}, {tool: read, args: {path: a}}]\n\
        - say: '{{result 2}}'";
    let mut pool = json!({"agents": {
        "lead": agent("lead", "- say: lead heard {{prompt}}"),
        "second": agent("second", "- say: second heard {{prompt}}"),
        "writer": agent("writer", writer),
        "player": agent("player", &frozen("script.yml")),
    }});
    dirs.configure(&pool.to_string());
    pool["default_agent"] = "second".into();
    dirs.write("acp-server/agents.yml", &pool.to_string());
    dirs.write("broken.yml", "agents: [");
    dirs.write("empty.yml", "limits: {}");
    restore_into(&dirs, "v1");
    dirs
}

#[test]
fn every_command_line_keeps_its_exit_code_and_effect() {
    let mut failures = Vec::new();
    for [code, line, printed] in frozen_table("commands.txt") {
        let exit = run(&sandbox_with_scripted_pools(), &line);
        let output = format!("{}{}", exit.stdout, exit.stderr);
        let is_as_released = match printed.strip_prefix('!') {
            Some(absent) => !output.contains(absent),
            None => output.contains(&printed),
        };
        if exit.code != code.parse().ok() || !is_as_released {
            failures.push(format!("{code} | {line} | {printed}\n  {exit:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn sessions_are_found_in_the_released_folders() {
    for (variables, folder) in [
        ("", "home/.local/share/acp-server"),
        ("XDG_DATA_HOME=$ROOT/xdg", "xdg/acp-server"),
    ] {
        let dirs = sandbox_with_scripted_pools();
        let folder = dirs.root().join(folder);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::rename(dirs.data_dir(), folder).unwrap();
        let line = format!("ACP_SERVER_DATA_DIR= {variables} sessions list");
        assert_contains(&run(&dirs, &line).stdout, "Hello");
    }
}

#[test]
fn each_provider_reads_its_variables() {
    for [provider, url_variable, key_variable, path] in frozen_table("providers.txt") {
        // Any server that records the heads of requests will do. As the proxy too, it keeps a
        // request from reaching the vendor if the URL's variable is lost.
        let (server, dirs) = (MockMcp::default(), TestDirs::default());
        let url = server.http("endpoint")["url"].take();
        let url = url.as_str().unwrap().trim_end_matches("/mcp");
        dirs.configure("limits: {max_retries: 0}");
        let variables = format!("HTTPS_PROXY={url} {url_variable}={url} {key_variable}=dummy-key");

        run(
            &dirs,
            &format!("{variables} ACP_SERVER_MODEL={provider}:any run Hi"),
        );

        assert_contains(&server.http_heads(), &format!("POST {path}"));
        assert_contains(&server.http_heads(), "dummy-key");
    }
}

#[test]
fn a_signal_keeps_its_exit_code() {
    for (signal, code) in [
        (Signal::SIGHUP, 129),
        (Signal::SIGINT, 130),
        (Signal::SIGTERM, 143),
    ] {
        let (test, gate) = (setup().open(), Gate::closed());
        test.model.reply("lead", [gate.wait_here()]);
        let run = Process::spawn(&mut command(&test.dirs, "run Hi --json"));
        gate.wait_for_arrivals(1);

        run.signal(signal);
        test.editor.signal(signal);

        let exit = run.exit();
        assert_eq!(exit.code, Some(code), "{exit:?}");
        assert_contains(&exit.stdout, r#""stop_reason":"cancelled""#);
        assert_eq!(test.editor.exit().code, Some(0), "serve, at {signal}");
    }
}

/// The other keys of `sessions` are held by the JSON beside each stored dump.
#[test]
fn run_and_export_keep_their_json() {
    let (model, dirs) = setup().limit("max_steps", 2).prepare();
    let plan = || {
        call(
            "plan",
            json!({"entries": [{"content": "Ship", "status": "pending"}]}),
        )
    };
    lead_delegates(&model);
    model
        .reply("worker", [plan()])
        .reply("worker", [text("Did it.")]);
    let first = run_for_json(&dirs, "run Go --json");
    let id = first["session_id"].as_str().unwrap();

    model.reply("lead", [text("Half"), finish(Finish::MaxTokens)]);
    model.reply("lead", [text("No."), finish(Finish::Refusal)]);
    model.reply("lead", [plan()]).reply("lead", [plan()]);
    model.reply("lead", [http_error(400, &[], "a bad request")]);
    let later = [(); 4].map(|()| run_for_json(&dirs, &format!("run More --session {id} --json")));

    let printed = json!({
        "run": first,
        "later runs": later,
        "run that cannot begin": run_for_json(&dirs, "run Go --agent nobody --json"),
        "export": run_for_json(&dirs, &format!("sessions export {id} --json")),
    });
    assert_keeps("printed", &printed, &frozen_json("printed.json"));
}
