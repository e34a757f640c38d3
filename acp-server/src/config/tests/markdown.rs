//! Agents from `.claude/agents`.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::config::markdown::front_matter::{self, FileKind};

const POOL: &str = "agents: {lead: {model: 'anthropic:claude-sonnet-5-5'}}";
const IN_WORKSPACE: &str = "work/.claude/agents/a.md";
const IN_HOME: &str = ".claude/agents/a.md";

#[track_caller]
fn check_session(user: &Home, render: Render, expected: &str) {
    let cwd = user.home.path().join("work");
    let pool = user.load(None).map(|config| config.in_workspace(&cwd));
    let shown = user
        .show(pool, render)
        .replace("~/work/.claude/agents/", "");
    assert_eq!(shown, expected);
}

/// A file whose `keys` start on line 2.
fn file(keys: &str) -> String {
    format!("---\n{keys}\n---\n\nBe brief.\n")
}

fn last(config: &Config) -> &AgentConfig {
    config.agents.last().unwrap()
}

fn tools(config: &Config) -> String {
    let agent = native(last(config));
    let mcp = agent.uses_shared_mcp.then_some("+mcp");
    let names = agent.tools.iter().map(|tool| tool.name());
    names.chain(mcp).collect::<Vec<_>>().join(" ")
}

#[test]
fn descriptions_as_claude_code_writes_them() {
    for (written, expected) in [
        ("Reviews code", "Reviews code"),
        (
            r#"Use it when: asked.\nuser: "Hi""#,
            "Use it when: asked.\nuser: \"Hi\"",
        ),
        (
            "Examples:\n\n<example>\nContext: a\nuser: b\nuser: c\n</example>",
            "Examples:\n\n<example>\nContext: a\nuser: b\nuser: c\n</example>",
        ),
        ("Fixes bug #12", "Fixes bug #12"),
        ("Counts the # of files", "Counts the # of files"),
        (
            "Reads #!/bin/sh and ## headings",
            "Reads #!/bin/sh and ## headings",
        ),
        ("[Beta]", "[Beta]"),
        ("\"Quoted\" at first", "\"Quoted\" at first"),
        ("'Quoted: whole #1'", "Quoted: whole #1"),
        (">-\n  Folded\n  tools: text", "Folded tools: text"),
    ] {
        let text = file(&format!(
            "name: b\ndescription: {written}\ntools: Read\ncolor: red"
        ));
        let render: Render = |config| {
            let (agent, tools) = (last(config), tools(config));
            let prompt = &native(agent).system_prompt;
            format!(
                "{} {tools} {prompt:?} {}",
                agent.name,
                agent.description.as_ref().unwrap()
            )
        };
        let expected = format!("b read Some(\"Be brief.\") {expected}");
        check_session(
            &Home::from(POOL).file(IN_WORKSPACE, text),
            render,
            &expected,
        );
    }
}

#[test]
fn tool_names_are_mapped_and_never_widened() {
    const LIMITED: &str = "agents: {lead: {model: 'ollama:x', tools: [read, edit, bash]}}";
    for (keys, expected) in [
        ("name: a", "read edit bash"),
        ("tools: *", "read edit bash"),
        ("tools: Read, MultiEdit, Write, WebFetch", "read edit"),
        ("tools:\n- Read\n- Bash", "read bash"),
        ("tools: []", ""),
        ("allowed-tools: Read", "read"),
        ("disallowedTools: Edit, Bash(rm:*)", "read"),
        ("permissionMode: plan", "read"),
        (
            "tools: Read\npermissionMode: bypassPermissions",
            "read\nwarning: a.md:3: `permissionMode` is ignored; the session's mode applies",
        ),
        (
            "tools: Read Bash(git diff, git log)",
            "read\nwarning: a.md:2: part of a tool, or one MCP tool, cannot be granted, so this is left out: `Bash(git diff, git log)`",
        ),
        (
            "tools: Read, Bsah",
            "read\nwarning: a.md:2: `Bsah` is not a tool; did you mean `bash`? (it is left out)",
        ),
    ] {
        check_session(
            &Home::from(LIMITED).file(IN_WORKSPACE, file(keys)),
            tools,
            expected,
        );
    }
    let own = Home::from(LIMITED).file(IN_HOME, file("tools: Write, Agent, LS"));
    check_session(&own, tools, "task glob write");
    let shares: Render = |config| native(last(config)).uses_shared_mcp.to_string();
    check_session(
        &Home::from(POOL).file(IN_WORKSPACE, file("name: a")),
        shares,
        "true",
    );
}

#[test]
fn a_workspace_cannot_choose_an_endpoint() {
    const LOCAL: &str = "agents: {lead: {model: 'ollama:x'}, b: {model: 'ollama:y'}}";
    for (pool, place, model, expected) in [
        (POOL, IN_WORKSPACE, "inherit", "anthropic claude-sonnet-5-5"),
        (POOL, IN_WORKSPACE, "Haiku", "anthropic claude-haiku-5-5"),
        (
            POOL,
            IN_WORKSPACE,
            "claude-opus-4-1",
            "anthropic claude-opus-4-1",
        ),
        (LOCAL, IN_WORKSPACE, "opus", "ollama x"),
        (LOCAL, IN_WORKSPACE, "ollama:y", "ollama y"),
        (LOCAL, IN_HOME, "openai:z", "openai z"),
        (
            LOCAL,
            IN_WORKSPACE,
            "openai:z",
            "ollama x\nwarning: a.md:2: a workspace may only name a model that your pool uses; add `openai:z` to your configuration (the lead's model is used)",
        ),
        (
            LOCAL,
            IN_WORKSPACE,
            "script:a.md",
            "ollama x\nwarning: a.md:2: only the configuration file can name a script (the lead's model is used)",
        ),
    ] {
        let user = Home::from(pool)
            .vars(&[("ANTHROPIC_API_KEY", "k")])
            .file(place, file(&format!("model: {model}")));
        check_session(
            &user,
            |config| describe(&native(last(config)).model),
            expected,
        );
    }
}

#[test]
fn a_workspace_brings_nothing_that_runs() {
    let user = Home::from(POOL).file(
        IN_WORKSPACE,
        file("type: acp\ncommand: x\nmcpServers: {a: {command: x}}"),
    );
    check_session(
        &user,
        |config| {
            format!(
                "{:?} {:?}",
                config.mcp_servers,
                native(last(config)).mcp_servers
            )
        },
        "[] []\nwarning: a.md:2: `type` means nothing to acp-server and is ignored\n\
         warning: a.md:3: `command` means nothing to acp-server and is ignored\n\
         warning: a.md:4: `mcpServers` means nothing to acp-server and is ignored",
    );
}

#[test]
fn a_bad_file_costs_only_itself() {
    for (text, expected) in [
        (
            "# Notes".to_owned(),
            "a.md:1: there is no front matter; start with `name:` and `description:` between two `---` lines",
        ),
        (
            "\n---\nname: a".to_owned(),
            "a.md:2: the front matter does not end; put a `---` line after it",
        ),
        (
            file("description: a: b\nc: d\ntool: Read"),
            "a.md:4: `tool` is not a key of a Markdown agent; did you mean `tools`?",
        ),
        (
            file("disallowedTools: Bsah"),
            "a.md:2: `Bsah` is not a tool; did you mean `bash`?",
        ),
        (
            file("name: Lead"),
            "a.md: the name `Lead` is taken; change `name`",
        ),
        (
            file("name: a") + &"x".repeat(128 << 10),
            "a.md: the file is over the limit of 128 KiB; shorten it",
        ),
    ] {
        let user = (Home::from(POOL).file(IN_WORKSPACE, text))
            .file("work/.claude/agents/more/b.md", file("name: b"))
            .file("work/.claude/agents/README.md", "About these agents");
        check_session(
            &user,
            names,
            &format!("lead* b\nwarning: {expected} (this agent is left out)"),
        );
    }
}

#[test]
fn an_indented_limit_is_named_with_its_line() {
    for (above, line, key, is_left_out) in [
        ("description: Reviews", " tools: Read, Grep", "tools", true),
        ("description: Reviews", "\ttools: Read", "tools", true),
        (
            "description: Reviews",
            "  permissionMode: plan",
            "permissionMode",
            true,
        ),
        (
            "color: red",
            " disallowedTools: Bash",
            "disallowedTools",
            true,
        ),
        ("description: >", "  tools: Read", "tools", false),
    ] {
        let user = Home::from(POOL).file(IN_WORKSPACE, file(&format!("{above}\n{line}")));
        let warning = format!(
            "warning: a.md:3: `{key}` is indented, so it is part of the key above and limits no tool; remove the indentation"
        );
        let expected = match is_left_out {
            true => format!("lead*\n{warning} (this agent is left out)"),
            false => format!("lead* a\n{warning}"),
        };
        check_session(&user, names, &expected);
    }
    let all_indented = Home::from(POOL).file(IN_WORKSPACE, file("  name: a\n  tools: Read"));
    check_session(&all_indented, tools, "read");
}

#[test]
fn stray_bytes_and_values_that_are_not_yaml_cost_no_agent() {
    let text = b"---\nname: a\nargument-hint: [x] [y]\ntools: Read\n---\nIt\x92s brief.";
    check_session(
        &Home::from(POOL).file(IN_WORKSPACE, text),
        |config| format!("{} {:?}", tools(config), native(last(config)).system_prompt),
        "read Some(\"It\u{fffd}s brief.\")\n\
         warning: a.md:3: `argument-hint` means nothing to acp-server and is ignored\n\
         warning: a.md:6: some bytes are not valid text, and are read as \u{fffd}; save the file as UTF-8",
    );
}

#[test]
fn a_projects_agent_hides_the_users() {
    let user = (Home::from(POOL).file(IN_HOME, file("tools: Grep")))
        .file(IN_WORKSPACE, file("tools: Read"));
    check_session(
        &user,
        |config| format!("{} {}", names(config), tools(config)),
        "lead* a read",
    );
}

#[test]
fn the_name_of_an_entry_that_is_left_out_stays_taken() {
    for rest in [
        ", a: {tools: [raed]}}",
        "}\nteams: {a: {members: [nobody]}}",
        "}\nteams: {a: {members: [lead]}}",
    ] {
        let pool = format!("agents: {{lead: {{model: 'ollama:x'}}{rest}");
        let user = Home::from(pool).file(IN_WORKSPACE, file("name: a"));
        let cwd = user.home.path().join("work");
        let pool = user.load(None).unwrap().in_workspace(&cwd);
        assert_eq!(names(&pool), "lead*", "{rest}");
        assert!(pool.warnings.concat().contains("the name `a` is taken"));
    }
}

#[test]
fn agents_and_warnings_are_bounded() {
    let user = (0..1030).fold(Home::from(POOL), |user, n| {
        user.file(&format!(".claude/agents/{n}.md"), file("hooks: x"))
    });
    let pool = user.load(None).unwrap().in_workspace(user.home.path());
    assert_eq!((pool.agents.len(), pool.warnings.len()), (1025, 11));
}

#[cfg(unix)]
#[test]
fn links_do_not_lead_out_of_the_workspace() {
    const OUTSIDE: &str = "this leads to a place outside the workspace and is not read; copy it here, or link or import it from your own files in ~/.claude";
    for (link, target, expected) in [
        (
            IN_WORKSPACE,
            "private/agents/s.md",
            format!("lead*\nwarning: a.md: {OUTSIDE} (this agent is left out)"),
        ),
        (
            "work/.claude",
            "private",
            format!("lead*\nwarning: ~/work/.claude/agents: {OUTSIDE}"),
        ),
        (
            "work/.claude/agents/more",
            "private",
            format!("lead*\nwarning: more: {OUTSIDE}"),
        ),
        (
            "work/.claude/agents/loop",
            "work/.claude/agents",
            "lead*".to_owned(),
        ),
        (IN_WORKSPACE, "work/docs/d.md", "lead* d".to_owned()),
        (IN_HOME, "private/agents/s.md", "lead* s".to_owned()),
    ] {
        let user = (Home::from(POOL).file("private/agents/s.md", file("name: s")))
            .file("work/docs/d.md", file("name: d"));
        let (link, target) = (user.home.path().join(link), user.home.path().join(target));
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, link).unwrap();
        check_session(&user, names, &expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(27), ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read_or_refused_with_one_of_its_lines(
        text in r#"(---\n)?(---\n|description: ?|tools: ?|\n|[ :#"'|>*&!\[\]{}\t-]|(?s:.)){0,40}(\n---\n)?"#,
    ) {
        let (parsed, lines) = (front_matter::parse(&text, FileKind::Agent, &mut Vec::new()), text.split(['\n', '\r']).count() as u64);
        let size = format!("{parsed:?}").len();
        prop_assert!(size < 1000 + 100 * text.len(), "{size}");
        if let Err(error) = parsed {
            prop_assert!(error.line.is_none_or(|line| line <= lines), "{error:?}");
        }
    }

    #[test]
    fn no_description_disturbs_the_keys_after_it(description in r#"([ :#"'|>*&!\[\]{},\\-]|\PC){0,30}"#) {
        let text = file(&format!("description: {description}\ntools: Read"));
        let (front, body) = front_matter::parse(&text, FileKind::Agent, &mut Vec::new()).unwrap();
        let tools = front.entries().unwrap().last().unwrap();
        prop_assert_eq!((tools.key.as_str(), tools.line, tools.text().unwrap()), ("tools", 3, "Read"));
        prop_assert_eq!(body, "Be brief.");
    }
}
