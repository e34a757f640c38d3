//! The `agents` section and the choice of a lead.

use super::*;

fn tools(config: &Config) -> String {
    join(&config.agents, " | ", |agent| {
        join(&native(agent).tools, " ", |tool| tool.name().into())
    })
}

fn prompt(config: &Config) -> String {
    format!("{:?}", native(&config.lead).system_prompt)
}

#[test]
fn the_lead() {
    for (yaml, expected) in [
        ("agents: {z: {}, a: }", "z* a"),
        ("agents: {z: {}, a: {}}\ndefault_agent: A", "z a*"),
        ("agents: {a: {}, A: {}}\ndefault_agent: A", "a A*"),
        (
            "agents: {1.10: {}, no: {}}\ndefault_agent: 1.10",
            "1.10* no",
        ),
        ("default_agent: worker", "lead explorer worker*"),
        (
            "default_agent: wroker",
            "error: agents.yml:1: `wroker` is not an agent of this pool; did you mean `worker`?",
        ),
        (
            "default_agent: boss",
            "error: agents.yml:1: `boss` is not an agent of this pool; use lead, explorer or worker",
        ),
    ] {
        check(yaml, names, expected);
    }
}

#[test]
fn the_command_line_overrides_the_file() {
    let config = Home::new().load(None).unwrap();
    assert_eq!(
        names(&config.clone().with_lead("explorer").unwrap()),
        "lead explorer* worker"
    );
    assert_eq!(
        config.clone().with_lead("explore").unwrap_err().to_string(),
        "`explore` is not an agent of this pool; did you mean `explorer`?"
    );
    let mode = event_converter::DisplayMode::Inline;
    assert_eq!(config.with_display_mode(mode).display_mode, mode);
}

#[test]
fn agents_of_other_types_are_left_out() {
    const CODEX: &str = "agents:\n  codex: {type: codex}\n";
    for (rest, expected) in [
        (
            "  a: {type: Native}",
            "a*\nwarning: agents.yml:2: `type: codex` needs to be `type: acp` with a `command` here, so `codex` is left out",
        ),
        (
            "  a: {}\ndefault_agent: codex",
            "error: agents.yml:2: `type: codex` needs to be `type: acp` with a `command` here, so `codex` cannot lead",
        ),
        (
            "  a: {type: claude_code}",
            "error: agents.yml:2: `type: codex` needs to be `type: acp` with a `command` here, so `codex` cannot lead",
        ),
        (
            "  a: {type: natve}",
            "error: agents.yml:3: `natve` is not a type of agent; did you mean `native`?",
        ),
        (
            "  a: {command: x}",
            "error: agents.yml:3: `command` is a key of an agent with `type: acp`; add that type",
        ),
    ] {
        check(format!("{CODEX}{rest}"), names, expected);
    }
}

#[test]
fn keys_and_names() {
    for (yaml, expected) in [
        (
            agent("display_name: A\navatar: a.png"),
            "a*\nwarning: agents.yml:4: `avatar` means nothing to acp-server and is ignored",
        ),
        (
            agent("modle: x"),
            "error: agents.yml:3: `modle` is not a key of an agent; did you mean `model`?",
        ),
        (
            agent("systemPrompt: x"),
            "error: agents.yml:3: `systemPrompt` is not a key of an agent; did you mean `system_prompt`?",
        ),
        (
            "agents:\n  a:\n  tools: [read]".into(),
            "error: agents.yml:3: `tools` is a key of an agent; indent it under the name that it belongs to",
        ),
        (
            "agents:\n  - a: {}".into(),
            "error: agents.yml:1: `agents` must be `key: value` lines, not a list; remove the dashes",
        ),
        (
            r#"agents: {"a\nb": {}}"#.into(),
            r"error: agents.yml:1: `a\nb` cannot name an agent; use 1 to 64 characters on one line, with no backtick and no space at either end",
        ),
    ] {
        check(yaml, names, expected);
    }
}

#[test]
fn tools_and_toolsets() {
    check(
        Home::new(),
        tools,
        "task read grep glob write edit bash plan skill fetch | read grep glob | read grep glob write edit bash plan skill",
    );
    for (keys, expected) in [
        (
            "type: native",
            "task read grep glob write edit bash plan skill",
        ),
        ("tools: [web, {type: skills}]", "skill fetch"),
        (
            "tools: [read, web_fetch]",
            "read\nwarning: agents.yml:3: `web_fetch` means nothing to acp-server and is ignored",
        ),
        (
            "tools: [read, {type: skills, enable: true}]",
            "read\nwarning: agents.yml:3: `enable` is not a key of a toolset; did you mean `enabled`? (it is left out)",
        ),
        ("extends: explorer", "read grep glob"),
        ("extends: lead\ntools: [read]", "read"),
        ("tools: []", ""),
        (
            "tools: [Bash, read, {type: subagent}, bash]",
            "task read bash plan",
        ),
        ("tools: Read, Grep", "read grep"),
        (
            "tools: [write]",
            "write\nwarning: agents.yml:3: `write` cannot replace a file that the agent has not read; add `read`",
        ),
        ("toolsets: [{type: process_management}]", "bash plan"),
        (
            "tools: [bash, {type: subagent, tools: {bash: false, plan: false}}]",
            "task bash\nwarning: agents.yml:3: `bash` is not part of `subagent`, so this switch is ignored",
        ),
        (
            "tools: [{type: file_access, tools: {write: false, edit: No}}]",
            "read grep glob plan skill",
        ),
        ("tools: [{type: bash, enabled: false}, read]", "read"),
        (
            "tools: [read, {type: memory, x: 1}]",
            "read\nwarning: agents.yml:3: `memory` means nothing to acp-server and is ignored",
        ),
        (
            "tools: [read, 'webbrowser:open']",
            "read\nwarning: agents.yml:3: `webbrowser:open` means nothing to acp-server and is ignored",
        ),
        (
            "tools: [read, {type: bash, environment: docker}]",
            "read\nwarning: agents.yml:3: `environment` cannot be honoured, so `bash` is left out; remove it to use these tools on this machine",
        ),
        (
            "tools:\n  - read\n  - gerp",
            "error: agents.yml:5: `gerp` is not a tool or toolset; did you mean `grep`?",
        ),
        (
            "tools: [{type: file_access, tools: {wirte: false}}]",
            "error: agents.yml:3: `wirte` is not a tool; did you mean `write`?",
        ),
        (
            "tools: {read: true}",
            "error: agents.yml:3: `tools` must be a list of names or of `type: name` entries",
        ),
        (
            "tools:\n  # - read",
            "error: agents.yml:3: `tools` is empty; write `[]` for no tools, or remove it for all of them",
        ),
    ] {
        check(agent(keys), tools, expected);
    }
}

#[test]
fn system_prompts() {
    for (keys, expected) in [
        ("system_prompt: ~", "None"),
        ("system_prompt: |\n  One\n  two\n", r#"Some("One\ntwo")"#),
        (
            "system_prompt: [No, 007, &n 1.50, *n, .inf]",
            r#"Some("No\n\n007\n\n1.50\n\n1.50\n\n.inf")"#,
        ),
        (
            "system_prompt: [{type: static, content: A}, {type: file, path: ~/b.md}]",
            r#"Some("A\n\nB")"#,
        ),
        (
            "system_prompt: [{type: library, reference: x}]",
            "None\nwarning: agents.yml:3: `type: library` means nothing to acp-server and is ignored",
        ),
        (
            "system_prompt: {type: file}",
            "error: agents.yml:3: a prompt of `type: file` needs a `path`",
        ),
        (
            "system_prompt:\n  - Rule: be brief",
            "error: agents.yml:4: `system_prompt` must be text; put it in quotes if it holds `: ` or starts with a bracket",
        ),
    ] {
        check(
            Home::from(agent(keys)).file("b.md", "B\r\n"),
            prompt,
            expected,
        );
    }
}

#[test]
fn a_wrong_agent_costs_only_itself_and_its_teams() {
    let yaml =
        "agents:\n  a: {}\n  b: {model: 'nowhere:x'}\n  c: {}\nteams: {t: {members: [b, c]}}";
    let config = Home::from(yaml).load(None).unwrap();
    assert_eq!((&*names(&config), config.teams.len()), ("a* c", 0));
    let [error] = &config.errors[..] else {
        panic!("{:?}", config.errors);
    };
    assert!(
        error.contains(":3: `nowhere`") && error.ends_with("(`b` is left out)"),
        "{error}"
    );
}

#[test]
fn agentpools_execution_toolset_runs_commands_and_an_unknown_one_is_ignored() {
    check(
        agent("toolsets: [{type: execution}, {type: telepathy}]"),
        |config| {
            join(&native(&config.lead).tools, " ", |tool| {
                tool.name().to_owned()
            })
        },
        "bash plan\nwarning: agents.yml:3: `telepathy` means nothing to acp-server and is ignored",
    );
}
