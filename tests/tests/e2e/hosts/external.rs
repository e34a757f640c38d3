//! An external agent that runs on a host.

use std::path::PathBuf;

use tests::{AgentProcess, MockAgent, MockModel, Mode, Pending};

use super::*;
use crate::external_support::{ask, choice, end_call, mock_agent, with_other};

struct Far {
    turn: Pending,
    child: AgentProcess,
    /// The `cwd` of its session.
    cwd: PathBuf,
    prompt: String,
    _agent: MockAgent,
    test: Fixture,
}

/// Starts a task for `other` on `box`, up to its prompt.
fn prompted(env: Value, task: Value) -> Far {
    let agent = mock_agent();
    let setup = on_box(setup(), json!({"folder": "a \"b\""})).mode(Mode::Inline);
    let setup = with_other(setup, &agent, json!({"host": "box", "env": env}));
    let test = open(setup.permissions("allow-all"));
    let mut task = task;
    task["agent"] = "other".into();
    let job = format!("change {}", test.dirs.path("notes.txt").display());
    calls_then_done(&test.model, "lead", [task_with(&job, task)]);
    let turn = test.session.prompt("Go");
    let mut child = agent.process();
    child.initialize(json!({}));
    let cwd = child.open()["cwd"].as_str().unwrap().into();
    let prompt = child.expect("session/prompt")["prompt"][0]["text"]
        .as_str()
        .unwrap()
        .to_owned();
    Far {
        turn,
        child,
        cwd,
        prompt,
        _agent: agent,
        test,
    }
}

impl Far {
    /// Writes a file there in a tool call, and waits until the editor has seen that end.
    fn edit(&mut self, name: &str) {
        let path = self.cwd.join(name);
        self.child.update(json!({
            "sessionUpdate": "tool_call", "toolCallId": name, "title": format!("Write {name}"),
            "kind": "edit", "locations": [{"path": path}],
        }));
        ask(&mut self.child, json!({"toolCallId": name}));
        assert_eq!(choice(&mut self.child), "allow_once");
        std::fs::write(path, "far\n").unwrap();
        self.child.update(end_call(name));
        self.child.say(&format!("Wrote {name}."));
        self.test.session.wait_for_text(&format!("Wrote {name}."));
    }
}

#[test]
fn it_works_in_the_far_folder_with_only_its_own_variables_and_its_change_lands() {
    let secret = "a 'secret'\n\"$x\"";
    let mut far = prompted(
        json!({"ITS_KEY": secret}),
        json!({"check": "grep far notes.txt && ls second"}),
    );

    let env = &far.child.environment["env"];
    assert_eq!(
        [&env["ITS_KEY"], &env[MockModel::KEY_VARIABLE]],
        [&json!(secret), &Value::Null]
    );
    assert_lacks(
        &far.test
            .dirs
            .sh("ps -eo args || cat /proc/*/cmdline || true"),
        "a 'secret'",
    );
    assert!(
        far.cwd.starts_with(far.test.dirs.root().join(HOME)),
        "{:?}",
        far.cwd
    );
    assert_eq!(far.child.environment["cwd"], json!(far.cwd));
    assert_eq!(
        far.prompt,
        format!("Please change {}", far.cwd.join("notes.txt").display())
    );

    far.edit("notes.txt");
    far.edit("own.log");
    assert_eq!(
        far.test
            .dirs
            .sh("cat ../data/changes/projects/*/copies/1/*/notes.txt"),
        "far\n"
    );
    far.child.finish("Done.");
    assert_contains(&far.child.expect("session/prompt").to_string(), "second");
    std::fs::write(far.cwd.join("second"), "").unwrap();
    far.child.finish("Fixed.");
    assert_eq!(far.child.receive(), "eof");
    far.child.exit(0);
    far.turn.finish();

    let test = &far.test;
    assert_eq!(
        test.dirs.sh("cat notes.txt; ls"),
        "far\nnotes.txt\nsecond\n"
    );
    assert_contains(&last_result(test, "lead"), "own.log");
    let shown = test.session.transcript();
    assert_eq!(
        shown.row("Write notes.txt").fields["locations"][0]["path"],
        json!(test.dirs.path("notes.txt"))
    );
    assert_lacks(&format!("{:?}", test.editor.received()), "/far/");
}

#[test]
fn when_its_host_is_lost_nothing_lands_and_what_had_come_back_is_kept() {
    let mut far = prompted(json!({}), json!({}));
    far.edit("notes.txt");

    reach_with(&far.test.dirs, "echo 'No route' >&2; exit 1");
    far.test.dirs.sh(
        "for it in /proc/[0-9]*; do case $(readlink $it/cwd) in \"${PWD%/*}\"/far/*) kill -9 ${it#/proc/} || true;; esac; done",
    );
    far.turn.finish();

    let result = last_result(&far.test, "lead");
    assert_contains(
        &result,
        "`other` was cut off: on the host `box`, the far shell ended early",
    );
    assert_contains(&result, "Its last changes did not come back");
    assert_eq!(far.test.dirs.read("notes.txt").unwrap(), "one\n");
    command(&far.test, "/apply other#1");
    assert_eq!(far.test.dirs.read("notes.txt").unwrap(), "far\n");
}

#[test]
fn it_ends_after_a_kill_of_the_server() {
    let mut far = prompted(json!({}), json!({}));

    far.test.editor.kill();

    far.child.wait_until_gone();
    tests::wait_until_none_left(&far.test.dirs);
}

#[test]
fn a_program_that_the_host_lacks_is_named() {
    let agent = json!({"type": "acp", "command": "~/bin/agent", "host": "box"});
    let setup = on_box(setup(), json!({})).config(|config| config["agents"]["other"] = agent);
    let test = open(setup.permissions("allow-all"));

    let result = lead_calls(&test, task_with("work", json!({"agent": "other"})));

    assert_contains(
        &result,
        "`other` (~/bin/agent) on the host `box` failed at initialize",
    );
    assert_contains(&result, "install it there");
}
