//! `acp-server init`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tests::{Api, Editor, Exit, MockModel, Process, TestDirs, text};

use crate::support::{assert_contains, assert_lacks};

fn file(dirs: &TestDirs) -> PathBuf {
    dirs.root().join("home/.config/acp-server/agents.yml")
}

/// A shell whose `PATH` has only what the test installs.
fn shell(dirs: &TestDirs, args: &[&str]) -> Command {
    let folders = ["my bin", "node"].map(|name| dirs.root().join(name));
    let mut command = dirs.command();
    command
        .env("PATH", std::env::join_paths(folders).expect("plain paths"))
        .args(args);
    command
}

fn install(dirs: &TestDirs, path: &str, script: &str) -> PathBuf {
    let path = dirs.write(dirs.root().join(path), script);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("the file is ours");
    path
}

#[track_caller]
fn succeed(command: &mut Command) -> Exit {
    let exit = Process::spawn(command).exit();
    assert_eq!(exit.code, Some(0), "{exit:?}");
    exit
}

fn server_in(settings: &str) -> Value {
    let mut settings: Value = serde_json::from_str(settings).expect("JSON");
    settings["agent_servers"]["acp-server"].take()
}

#[test]
fn the_snippet_starts_a_working_pool_in_an_editor_that_has_none_of_the_shell() {
    let (model, dirs) = (MockModel::start(Api::OpenAiChat), TestDirs::default());
    let url = model.provider()["base_url"].as_str().unwrap().to_owned();
    let exit = succeed(shell(&dirs, &["init"]).envs([
        ("OPENAI_API_KEY", MockModel::KEY),
        ("OPENAI_BASE_URL", &url),
        ("ACP_SERVER_MODEL", "openai-chat:lead"),
    ]));
    let yaml = dirs.read(file(&dirs)).unwrap();
    assert_lacks(&format!("{yaml}{exit:?}"), MockModel::KEY);

    let server = server_in(&exit.stdout.replace("PASTE-IT-HERE", MockModel::KEY));
    let word = |word: &Value| word.as_str().unwrap().to_owned();
    let args: Vec<_> = server["args"]
        .as_array()
        .unwrap()
        .iter()
        .map(word)
        .collect();
    let env = server["env"].as_object().unwrap().iter();
    let mut desktop = Command::new(word(&server["command"]));
    desktop
        .args(&args)
        .env_clear()
        .env("HOME", dirs.root().join("other home"));
    desktop.envs(env.map(|(name, value)| (name, word(value))));
    model.reply("lead", [text("Hello.")]);
    let editor = Editor::start(&mut desktop, &[]);

    assert_eq!(
        editor
            .new_session(&dirs.workspace())
            .prompt("Hi")
            .stop_reason(),
        "end_turn"
    );
    assert_eq!(server["type"], "custom");
    assert_eq!(args[args.len() - 2..], ["--subagent-display-mode", "zed"]);
    assert_contains(
        &succeed(&mut shell(&dirs, &["sessions", "list"])).stdout,
        "Hi",
    );
}

#[test]
fn an_agent_gets_its_absolute_path_its_interpreter_and_only_its_own_key() {
    let dirs = TestDirs::default();
    let claude = install(&dirs, "my bin/claude-agent-acp", "#!/usr/bin/env node\n");
    let node = install(&dirs, "node/node", "");
    let keys = [
        ("ANTHROPIC_API_KEY", "secret-1"),
        ("OPENAI_API_KEY", "secret-2"),
    ];

    let exit = succeed(shell(&dirs, &["init"]).envs(keys));

    let yaml = dirs.read(file(&dirs)).unwrap();
    let (_, agent) = yaml.split_once("  claude:\n").unwrap();
    assert_contains(agent, &format!("command: {}", json!(claude)));
    assert_contains(
        agent,
        &format!("PATH: \"{}:", node.parent().unwrap().display()),
    );
    assert_contains(agent, "${ANTHROPIC_API_KEY:-}");
    assert_lacks(agent, "OPENAI");
    assert_contains(&yaml, "default_agent: lead");
    assert_lacks(&format!("{yaml}{exit:?}"), "secret-");
    assert_lacks(&exit.stderr, "cannot be used");
}

#[test]
fn an_agent_that_must_be_told_to_use_its_key_has_the_line_ready() {
    let dirs = TestDirs::default();
    install(&dirs, "my bin/codex-acp", "");
    install(&dirs, "my bin/qwen", "");
    succeed(shell(&dirs, &["init"]).env("OPENAI_API_KEY", "k"));

    let yaml = dirs.read(file(&dirs)).unwrap();
    assert_contains(&yaml, "--auth-type=openai");
    assert_contains(&yaml, "# DEFAULT_AUTH_REQUEST");
    dirs.configure(&yaml.replace("# DEFAULT_AUTH", "DEFAULT_AUTH"));
    let again = succeed(&mut shell(&dirs, &["init"]));
    assert_lacks(&again.stderr, "cannot be used");
}

#[test]
fn without_a_key_an_agent_leads() {
    let dirs = TestDirs::default();
    install(&dirs, "my bin/opencode", "");

    let exit = succeed(&mut shell(&dirs, &["init"]));

    let yaml = dirs.read(file(&dirs)).unwrap();
    assert_contains(&yaml, "default_agent: opencode");
    assert_contains(&yaml, r#"args: ["acp"]"#);
    assert_lacks(&exit.stderr, "cannot be used");
}

#[test]
fn with_nothing_found_the_file_leaves_room_for_a_later_key() {
    let dirs = TestDirs::default();

    let exit = succeed(&mut shell(&dirs, &["init"]));
    assert_contains(&exit.stderr, "set a key");
    assert_lacks(&exit.stderr, "cannot be used");

    let again = succeed(shell(&dirs, &["init"]).env("GEMINI_API_KEY", "k"));
    assert_eq!(
        server_in(&again.stdout)["env"],
        json!({"GEMINI_API_KEY": "PASTE-IT-HERE"})
    );
}

#[test]
fn what_came_after_the_file_is_named_as_missing_from_it() {
    let dirs = TestDirs::default();
    install(&dirs, "my bin/opencode", "");
    let first = succeed(&mut shell(&dirs, &["init"]));
    assert_lacks(&first.stderr, "no agent for");

    dirs.configure("agents: {renamed: {type: acp, command: opencode acp}}");
    install(&dirs, "my bin/codex-acp", "");
    let later = succeed(shell(&dirs, &["init"]).env("ACP_SERVER_MODEL", "ollama:big"));

    assert_contains(&later.stderr, "It has no agent for: ollama:big, codex.");
}

#[test]
fn the_snippet_asks_for_each_variable_that_the_file_takes() {
    let dirs = TestDirs::default();
    dirs.configure(
        r#"
mcp_servers:
  - {name: web, url: "http://localhost:1/mcp", headers: {Authorization: "Bearer ${WEB_TOKEN}"}}
agents:
  other:
    type: acp
    command: other
    env: {A: "${SET:-}", B: "${UNSET:-b}", C: "${HOME} ${XDG_CACHE_HOME} ${https_proxy}"}
"#,
    );

    let exit = succeed(shell(&dirs, &["init"]).env("SET", "secret"));

    assert_eq!(
        server_in(&exit.stdout)["env"],
        json!({"SET": "PASTE-IT-HERE", "WEB_TOKEN": "PASTE-IT-HERE"})
    );
}

#[test]
fn only_zed_gets_the_zed_mode() {
    let dirs = TestDirs::default();
    let binary = json!(dirs.command().get_program().to_str());

    let jetbrains = succeed(&mut shell(&dirs, &["init", "--editor", "jetbrains"]));
    let neovim = succeed(&mut shell(&dirs, &["init", "--editor", "neovim"]));

    assert_eq!(server_in(&jetbrains.stdout)["command"], binary);
    assert_contains(&jetbrains.stderr, "~/.jetbrains/acp.json");
    assert_contains(&neovim.stdout, &format!("command = {binary},"));
    assert_lacks(&(jetbrains.stdout + &neovim.stdout), "display-mode");
}

#[test]
fn nothing_of_the_users_is_replaced() {
    let dirs = TestDirs::default();
    let file = dirs.configure("agents: [broken");
    let exit = succeed(&mut shell(&dirs, &["init"]));
    assert_eq!(dirs.read(&file).unwrap(), "agents: [broken");
    assert_contains(&exit.stderr, "left as it is");
    assert_contains(&exit.stderr, "cannot be used");

    fs::rename(&file, file.with_extension("yaml")).unwrap();
    let exit = Process::spawn(&mut shell(&dirs, &["init"])).exit();
    assert_contains(&exit.stderr, "rename it");

    symlink("elsewhere", &file).unwrap();
    succeed(&mut shell(&dirs, &["init"]));
    assert!(file.is_symlink() && !file.exists());
}

#[test]
fn a_folder_that_cannot_be_written_is_named_with_the_way_round_it() {
    let dirs = TestDirs::default();
    // Permissions would not stop a test that runs as root.
    dirs.write(dirs.root().join("home/.config"), "a file");

    let exit = Process::spawn(&mut shell(&dirs, &["init"])).exit();
    assert_eq!((exit.code, exit.stdout.as_str()), (Some(1), ""), "{exit:?}");
    assert_contains(&exit.stderr, "cannot write ~/.config/acp-server/agents.yml");

    let exit = succeed(shell(&dirs, &["init"]).env("ACP_SERVER_CONFIG", "~/pool.yml"));
    let other = dirs.root().join("home/pool.yml");
    assert!(other.exists());
    assert_eq!(server_in(&exit.stdout)["args"][1], json!(other));
}
