//! The keys and values of the pool's file and of Markdown agents.

use serde_json::{Value, json};
use tests::{Fixture, Request, TestDirs, text};

use super::commands::run;
use super::{assert_keeps, frozen, frozen_table};
use crate::external_support::{ask, choice, delegate, mock_agent, prompted};
use crate::support::{assert_contains, assert_lacks, setup};

fn sandbox_with(pool: &str) -> TestDirs {
    let dirs = TestDirs::default();
    dirs.write("pool.yml", pool);
    dirs.write("lead.yml", "- say: Loaded.");
    dirs
}

/// `serve` logs each error and warning of the file. With no session, it starts and calls nothing.
#[test]
fn every_accepted_key_and_value_loads_without_a_warning() {
    let modes = ["auto", "legacy", "inline", "tool_box", "zed", "native"];
    let modes = modes.map(|mode| format!("pool_server: {{subagent_display_mode: {mode}}}"));
    for pool in modes.into_iter().chain([frozen("accepted.yml")]) {
        // The flag keeps back the warning that `zed` mode always gets.
        let exit = run(
            &sandbox_with(&pool),
            "serve pool.yml --subagent-display-mode auto",
        );
        assert_eq!((exit.code, exit.stderr.as_str()), (Some(0), ""));
    }
}

#[test]
fn what_only_warned_is_no_error() {
    let dirs = sandbox_with(&frozen("tolerated.yml"));
    let exit = run(&dirs, "run Hi --config pool.yml");
    assert_eq!(exit.stdout, "Loaded.\n", "{exit:?}");
    assert_contains(&run(&dirs, "serve pool.yml").stderr, "pool.yml:");
}

/// The model request of the agent `probe`, whose definition must draw no warning.
fn request_of_probe(test: &Fixture) -> Request {
    test.model.reply("lead", [text("Done.")]);
    test.session.prompt("/probe Go").finish();
    assert_lacks(&json!(test.editor.received()).to_string(), "⚠");
    assert_eq!(test.editor.quit().stderr, "");
    test.model.last_request("lead")
}

#[test]
fn each_way_to_list_tools_grants_and_withholds_the_same() {
    for [form, keys, granted, withheld] in frozen_table("tool_lists.txt") {
        let pool = setup().limit("max_depth", 2);
        let test = if form == "pool" {
            let agent: Value = serde_json::from_str(&format!("{{{keys}}}")).unwrap();
            pool.config(|it| it["agents"]["probe"] = agent).open()
        } else {
            let mut test = pool.open();
            let front_matter = keys.replace("; ", "\n");
            let agent = format!("---\nname: probe\n{front_matter}\n---\nBe brief.");
            test.dirs.write(".claude/agents/any.md", &agent);
            test.session = test.editor.new_session(&test.dirs.workspace());
            test
        };

        let offered = request_of_probe(&test).tool_names();

        let is_offered = |name: &str| offered.iter().any(|it| it == name);
        assert!(
            granted.split_whitespace().all(is_offered),
            "{keys}: {offered:?}"
        );
        assert!(
            !withheld.split_whitespace().any(is_offered),
            "{keys}: {offered:?}"
        );
    }
}

#[test]
fn a_models_settings_reach_its_request() {
    let agent = json!({
        "model": {"type": "string", "identifier": "mock:lead", "temperature": 0.5},
        "reasoning_effort": "high",
        "system_prompt": [{"type": "static", "content": "Be brief."}],
    });
    let request = request_of_probe(&setup().config(|it| it["agents"]["probe"] = agent).open());

    let settings = json!({"temperature": 0.5, "reasoning_effort": "high"});
    assert_keeps("request", &request.body, &settings);
    assert_contains(&request.system(), "Be brief.");
}

#[test]
fn an_external_agents_aliases_take_effect() {
    let other = mock_agent();
    let plain = other.config();
    let agent = json!({
        "type": "acp",
        "command": plain["command"],
        "extra_args": plain["args"],
        "env_vars": {"COLOUR": "${UNSET:-blue}"},
        "auto_approve": true,
    });
    let test = setup().config(|it| it["agents"]["other"] = agent).open();

    let turn = delegate(&test);
    let mut child = prompted(&other);
    ask(
        &mut child,
        json!({"toolCallId": "1", "title": "Run", "kind": "execute"}),
    );

    assert_eq!(choice(&mut child), "allow_once");
    assert_eq!(child.environment["env"]["COLOUR"], "blue");
    child.finish("Done.");
    turn.finish();
}
