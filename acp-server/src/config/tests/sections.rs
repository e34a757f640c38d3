//! The top level, `pool_server` and `limits`.

use super::*;

fn mode(config: &Config) -> String {
    config.display_mode.to_string()
}

fn limits(config: &Config) -> String {
    let session_manager::Limits {
        max_depth,
        max_concurrent,
        max_per_turn,
        max_steps,
        idle_timeout,
        tool_timeout,
        ..
    } = config.limits;
    let HttpModelConfig {
        stall_timeout,
        max_retries,
        ..
    } = http(&config.lead);
    format!(
        "{max_depth} {max_concurrent} {max_per_turn} {max_steps} {max_retries} \
         {idle_timeout:?} {tool_timeout:?} {stall_timeout:?}"
    )
}

#[test]
fn the_top_level() {
    for (yaml, expected) in [
        (
            "pool_server: {type: acp, subagent_display_mode: Tool-Box}",
            "tool_box",
        ),
        ("pool_server: ~\nx-shared: {a: 1}", "auto"),
        (
            "storage: {a: 1, b: 2}",
            "auto\nwarning: agents.yml:1: `storage` means nothing to acp-server and is ignored",
        ),
        (
            "pool_server:\n  type: mcp\n  port: 1",
            "auto\nwarning: agents.yml:2: `type: mcp` means nothing to acp-server and is ignored\nwarning: agents.yml:3: `port` means nothing to acp-server and is ignored",
        ),
        (
            "agent: {}",
            "error: agents.yml:1: `agent` is not a key of the top level; did you mean `agents`?",
        ),
        (
            "pool_server: {subagent_display: zed}",
            "error: agents.yml:1: `subagent_display` is not a key of `pool_server`; did you mean `subagent_display_mode`?",
        ),
        (
            "pool_server: {subagent_display_mode: zde}",
            "error: agents.yml:1: `zde` is not a display mode; did you mean `zed`?",
        ),
        (
            "limits:\nmax_depth: 2",
            "error: agents.yml:2: `max_depth` is a key of `limits`; move it there and indent it",
        ),
        (
            "pool_server:\n  limits: {max_depth: 2}",
            "error: agents.yml:2: `limits` is a key of the top level; remove its indentation",
        ),
        (
            "- agents",
            "error: agents.yml:1: the file must hold sections, such as `agents:`, with their keys indented below",
        ),
    ] {
        check(yaml, mode, expected);
    }
}

#[test]
fn limits_and_their_ranges() {
    const NOT_A_TIME: &str = "error: agents.yml:1: `idle_timeout` must be a time from 1ms to 30 days, such as `5m`, `1500ms` or `90` (seconds)";
    for (keys, expected) in [
        ("", "1 8 64 100 5 300s 1200s 240s"),
        (
            "max_depth: 0, max_concurrent: '2', max_per_turn: 3, max_steps: 1_000, max_retries: 0",
            "0 2 3 1000 0 300s 1200s 240s",
        ),
        (
            "idle_timeout: 1500ms, tool_timeout: 1h 30m, stall_timeout: '0.5'",
            "1 8 64 100 5 1.5s 5400s 500ms",
        ),
        (
            "idle_timeout: 2M, tool_timeout: 3 minutes, stall_timeout: ~",
            "1 8 64 100 5 120s 180s 240s",
        ),
        (
            "max_concurrent: 0",
            "error: agents.yml:1: `max_concurrent` must be a whole number from 1 to 1000000",
        ),
        (
            "max_depth: -1",
            "error: agents.yml:1: `max_depth` must be a whole number from 0 to 100",
        ),
        (
            "max_steps: 99999999999999999999999",
            "error: agents.yml:1: `max_steps` must be a whole number from 1 to 1000000",
        ),
        ("idle_timeout: 0", NOT_A_TIME),
        ("idle_timeout: -5", NOT_A_TIME),
        ("idle_timeout: 1e30", NOT_A_TIME),
        ("idle_timeout: 500000000000years", NOT_A_TIME),
        ("idle_timeout: '5:00'", NOT_A_TIME),
    ] {
        check(
            format!("limits: {{{keys}}}\n{}", agent("model: ollama:x")),
            limits,
            expected,
        );
    }
}

#[test]
fn projects() {
    let render: Render = |config| {
        join(&config.projects, "\n", |it| {
            format!(
                "{} {:?} {:?} {:?}",
                it.folder.display(),
                it.setup,
                it.check,
                it.protect
            )
        })
    };
    for (yaml, expected) in [
        (
            "~/shop: {setup: npm ci, check: npm test, protect: ./test}",
            r#"~/shop Some("npm ci") Some("npm test") Some(["/test"])"#,
        ),
        (
            "~/shop: {check: '', protect: []}",
            "~/shop None None Some([])",
        ),
        (
            "~/shp: {check: make}",
            "~/shp is not a folder, so its settings do nothing",
        ),
        (
            "check: make",
            "`check` is a key of a project; indent it under that project's folder",
        ),
        (
            "~/shop: {chek: make}",
            "`~/shop` gets no setup and no check",
        ),
        ("~/shop: {protect: ['{a']}", "write it as in .gitignore"),
    ] {
        let home = Home::from(format!("projects:\n  {yaml}\n")).file("shop/a", "");
        let outcome = home.outcome(None, render);
        assert!(outcome.contains(expected), "{yaml}: {outcome}");
    }
}
