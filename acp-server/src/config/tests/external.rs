//! Agents with `type: acp`, written or found on `PATH`.

use super::*;
use crate::config::{AgentKind, ExternalAgentConfig, Variables};

fn acp(agent: &AgentConfig) -> &ExternalAgentConfig {
    match &agent.kind {
        AgentKind::External(acp) => acp,
        other => panic!("not an external agent: {other:?}"),
    }
}

fn external(keys: &str) -> Home {
    Home::from(agent(&format!("type: acp\n{keys}")))
        .file(".config/acp-server/agent.js", "")
        .file("my tools/agent", "")
}

fn launch(config: &Config) -> String {
    let ExternalAgentConfig {
        mode: _,
        command,
        args,
        env,
        cwd,
        permission,
    } = acp(&config.lead);
    format!("{command} {args:?} {env:?} {cwd:?} {permission:?}")
}

#[test]
fn commands_never_start_at_the_workspace() {
    for (keys, expected) in [
        ("command: codex-acp", "codex-acp []"),
        ("command: bin/agent", "bin/agent []"),
        ("command: ~/my tools/agent", "~/my tools/agent []"),
        (
            "command: opencode acp\nargs: [007, ' a']",
            r#"opencode ["acp", "007", " a"]"#,
        ),
        ("command: x\nargs: -m 'a b'", r#"x ["-m", "a b"]"#),
        (
            "command: node\nargs: [./agent.js, ., ./src, ~/a]",
            r#"node ["agent.js", ".", "./src", "~/a"]"#,
        ),
        ("provider: claude", "claude-agent-acp []"),
        (
            "provider: registry\nregistry_id: qwen-code\nextra_args: [-d]",
            r#"qwen ["--acp", "-d"]"#,
        ),
    ] {
        check(external(keys), launch, &format!("{expected} {{}} None Ask"));
    }
    let config = external("command: ./agent").load(None).unwrap();
    assert!(Path::new(&acp(&config.lead).command).is_absolute());
}

#[test]
fn settings_in_both_spellings() {
    for (keys, expected) in [
        (
            "permission: Reject\nenv: {A: secret}\ncwd: ~/my tools",
            r#"x [] {"A"} Some("~/my tools") Reject"#,
        ),
        (
            "provider: custom\nauto_approve: yes\nenv_vars: {A: 1}\ncwd: .",
            r#"x [] {"A"} Some("~/.config/acp-server") Allow"#,
        ),
        (
            "tools: [{type: subagent}]",
            "x [] {} None Ask\nwarning: agents.yml:5: `tools` means nothing to acp-server and is ignored",
        ),
        (
            "permission: reject\nauto_approve: true",
            "error: agents.yml:6: `auto_approve` and `permission` set the same thing; keep only `permission`",
        ),
        (
            "cwd: agent.js",
            "error: agents.yml:5: agent.js is not a folder that can be entered; correct `cwd`, or remove it to use the workspace",
        ),
        (
            "permissions: allow",
            "error: agents.yml:5: `permissions` is not a key of an `acp` agent; did you mean `permission`?",
        ),
        (
            "args: [~]",
            "error: agents.yml:5: `args` must be a list of words; put this one in quotes",
        ),
        (
            "env: {TOKEN=secret}",
            "error: agents.yml:5: this is not the name of a variable; write `NAME: value`",
        ),
    ] {
        check(external(&format!("command: x\n{keys}")), launch, expected);
    }
    check(
        external("provider: custom"),
        launch,
        "error: agents.yml:2: `a` needs a `command`, such as claude-agent-acp",
    );
    check(
        external("provider: goose"),
        launch,
        "error: agents.yml:2: `goose` needs a `command` here, so `a` cannot lead",
    );
}

#[test]
fn what_cannot_be_enforced_is_refused() {
    for setting in [
        "tools: [read]",
        "tools: []",
        "model: openai:x",
        "system_prompt: x",
        "mcp_servers: [x]",
        "allow_terminal: false",
        "environment: {type: docker}",
    ] {
        let key = setting.split(':').next().unwrap();
        let expected = format!(
            "error: agents.yml:5: `{key}` cannot be enforced in another program; remove it, \
             and set it through that program's `args`, `env` or own settings"
        );
        check(
            external(&format!("command: x\n{setting}")),
            launch,
            &expected,
        );
    }
}

#[test]
fn variables_are_read_when_used() {
    let env = Environment::new(|name| (name == "KEY").then(|| "k${B}".into()), None, None);
    let expand = |value: &str| {
        let user = external(&format!("command: x\nenv: {{A: '{value}'}}"));
        let config = user.load(None).map_err(|_| "refused".to_owned())?;
        (acp(&config.lead).env.expand_in(&env)).map(|mut pairs| pairs.remove(0).1)
    };
    for (value, expected) in [
        ("Bearer ${KEY}!", Ok("Bearer k${B}!")),
        ("${GONE:-a}${KEY:-b}${GONE:-}", Ok("ak${B}")),
        ("pa$$word $${KEY}", Ok("pa$$word ${KEY}")),
        ("${KEY", Err("refused")),
        ("${env:KEY}", Err("refused")),
        (
            "${GONE}",
            Err(
                "GONE is not set, and `A` needs it; set it in the environment that starts acp-server, or write `${GONE:-}` to do without",
            ),
        ),
    ] {
        assert_eq!(expand(value).as_deref().map_err(String::as_str), expected);
    }
    let pairs = vec![("A".to_owned(), "${GONE}".to_owned())];
    assert_eq!(Variables::literal(pairs.clone()).expand(), Ok(pairs));
}

#[test]
fn under_an_external_lead_the_model_is_detected() {
    let user = Home::from("agents: {a: {type: acp, command: x}, b: {}}")
        .vars(&[("ACP_SERVER_MODEL", "ollama:y")]);
    check(
        user,
        |config| describe(&native(&config.agents[1]).model),
        "ollama y",
    );
}

#[cfg(unix)]
#[test]
fn agents_on_path_join_the_built_in_pool() {
    use std::os::unix::fs::PermissionsExt;

    let user = |vars: &[(&str, &str)]| {
        let user = (Home::new()
            .file("bin/opencode", "")
            .file("bin/codex-acp", ""))
        .file("bin/qwen", "not executable")
        .file("bin/gemini/a folder", "")
        .file("relative/cursor-agent", "");
        let home = user.home.path().to_owned();
        for program in ["bin/opencode", "bin/codex-acp", "relative/cursor-agent"] {
            fs::set_permissions(home.join(program), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let to_root = "../".repeat(std::env::current_dir().unwrap().components().count());
        let path = format!("{to_root}{0}/relative::{0}/bin", home.display());
        user.vars(&[("PATH", &path)]).vars(vars)
    };
    check(user(&[]), names, "codex* opencode");
    check(
        user(&[("OPENAI_API_KEY", "k")]),
        names,
        "lead* explorer worker codex opencode",
    );
    check(
        user(&[("ACP_SERVER_MODEL", "ollama:x")]),
        names,
        "lead* explorer worker codex opencode",
    );
    check(
        user(&[]).config("default_agent: opencode"),
        launch,
        r#"~/bin/opencode ["acp"] {} None Ask"#,
    );
    check(user(&[]).config("agents: {a: {}}"), names, "a*");
}
