//! Which display mode applies, and how each shows a child as it works.

use std::process::Command;

use serde_json::{Value, json};
use tests::{Capability, Editor, Gate, Mode, Setup, read, task, text, thought};

use crate::support::{
    assert_contains, assert_lacks, calls_then_done, lead_delegates, setup, setup_in,
};

in_every_mode!(
    a_child_shows_while_it_works,
    a_grandchild_shows_under_its_own_parent
);

const FLAG: &str = "--subagent-display-mode";
const VARIABLE: &str = "ACP_SUBAGENT_DISPLAY_MODE";
const ZED_WARNING: &str = "Subagent display_mode='zed' is designed for Zed editor clients only. \
                           Other clients may not render subagent UI correctly.";

/// Tells the mode from how a delegation looks.
fn observed_mode(
    setup: Setup,
    capabilities: &[Capability],
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> Mode {
    let (model, dirs) = setup.prepare();
    let editor = Editor::start(adjust(&mut dirs.command()), capabilities);
    let session = editor.new_session(&dirs.workspace());
    lead_delegates(&model);
    model.reply("worker", [text("Did it.")]);
    session.prompt("Go").finish();

    let shown = session.transcript();
    match shown.rows.as_slice() {
        [] => Mode::Native,
        [card] if card.fields.get("_meta").is_some() => Mode::Zed,
        [_] if shown.text.contains("Did it.") => Mode::Legacy,
        [_] => Mode::ToolBox,
        _ => Mode::Inline,
    }
}

#[test]
fn auto_follows_the_clients_capability() {
    assert_eq!(observed_mode(setup(), &[], |it| it), Mode::ToolBox);
    assert_eq!(
        observed_mode(setup(), &[Capability::Subagents], |it| it),
        Mode::Native
    );
    assert_eq!(
        observed_mode(setup_in(Mode::Legacy), &[], |it| it.args([FLAG, "auto"])),
        Mode::ToolBox
    );
}

/// CLIENTCAP-007.
#[test]
fn native_without_the_capability_is_tool_box() {
    assert_eq!(
        observed_mode(setup_in(Mode::Native), &[], |it| it),
        Mode::ToolBox
    );
}

#[test]
fn only_zed_gives_way_to_the_capability() {
    let capable = [Capability::Subagents];
    assert_eq!(
        observed_mode(setup_in(Mode::Zed), &capable, |it| it),
        Mode::Native
    );
    assert_eq!(
        observed_mode(setup_in(Mode::Inline), &capable, |it| it),
        Mode::Inline
    );
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_file() {
    let file = || setup_in(Mode::Legacy);
    assert_eq!(observed_mode(file(), &[], |it| it), Mode::Legacy);
    assert_eq!(
        observed_mode(file(), &[], |it| it.env(VARIABLE, "inline")),
        Mode::Inline
    );
    assert_eq!(
        observed_mode(file(), &[], |it| it
            .env(VARIABLE, "inline")
            .args([FLAG, "zed"])),
        Mode::Zed
    );
}

#[test]
fn the_clients_name_changes_nothing() {
    let (model, dirs) = setup().prepare();
    let editor = Editor::spawn(&mut dirs.command());
    let params = json!({"protocolVersion": 1, "clientInfo": {"name": "zed", "version": "0.226.4"}});
    editor.request("initialize", params).result();
    lead_delegates(&model);
    model.reply("worker", [text("Did it.")]);

    editor.new_session(&dirs.workspace()).prompt("Go").finish();

    assert_lacks(
        &Value::from(editor.received()).to_string(),
        "subagent_session_info",
    );
}

#[test]
fn only_zed_logs_a_warning() {
    let log = |mode| {
        let test = setup_in(mode).open();
        test.editor.quit().stderr
    };
    assert_eq!(log(Mode::Zed).matches(ZED_WARNING).count(), 1);
    assert_lacks(&log(Mode::ToolBox), ZED_WARNING);
}

fn a_child_shows_while_it_works(mode: Mode) {
    let test = setup_in(mode).open();
    let gate = Gate::closed();
    test.dirs.write("notes.txt", "alpha");
    lead_delegates(&test.model);
    test.model.reply(
        "worker",
        [thought("Where to start?", "sig"), read("notes.txt")],
    );
    test.model.reply(
        "worker",
        [text("So far"), gate.wait_here(), text(", so good.")],
    );

    let turn = test.session.prompt("Go");
    let shown_in = match mode {
        Mode::Native => test.session.child("do the job"),
        _ => test.session.clone(),
    };
    shown_in.wait_for_text("So far");
    gate.open();
    turn.finish();

    let shown = shown_in.transcript();
    assert!(shown.shows("So far, so good."));
    match mode {
        Mode::Legacy => assert_contains(&shown.text, "notes.txt"),
        Mode::Inline => {
            assert_contains(
                &shown.row("[`worker#1`] Thinking").text(),
                "Where to start?",
            );
            assert_contains(&shown.row("[`worker#1`]: ").title, "notes.txt");
            assert_contains(&shown.row("[`worker#1`] Output").text(), "So far, so good.");
        }
        Mode::ToolBox | Mode::Zed => {
            assert_eq!(shown.statuses(), ["completed"]);
            assert_contains(&shown.rows[0].text(), "Where to start?");
            assert_contains(&shown.rows[0].text(), "notes.txt");
        }
        Mode::Native => {
            assert_eq!(shown.thoughts, "Where to start?");
            assert_eq!(shown.row("notes.txt").status, "completed");
        }
    }
    if matches!(mode, Mode::Legacy | Mode::Inline | Mode::ToolBox) {
        assert_contains(&shown.text, "🚀 `worker#1`: do the job");
        for update in test.editor.received_params("session/update") {
            assert_eq!(update["sessionId"], test.session.id);
            assert_lacks(&update.to_string(), "\"_meta\"");
        }
    }
}

fn a_grandchild_shows_under_its_own_parent(mode: Mode) {
    let test = setup_in(mode).limit("max_depth", 2).open();
    calls_then_done(
        &test.model,
        "lead",
        [task("worker", "outer"), task("explorer", "aside")],
    );
    calls_then_done(&test.model, "worker", [task("tester", "inner")]);
    test.model.reply("tester", [text("From the grandchild.")]);
    test.model.reply("explorer", [text("From the uncle.")]);

    test.session.prompt("Go").finish();

    let root = test.session.transcript();
    match mode {
        Mode::Legacy => assert_contains(&root.text, "From the grandchild."),
        Mode::Inline => assert_contains(
            &root.row("tester#1`] Output").text(),
            "From the grandchild.",
        ),
        Mode::ToolBox => {
            let card = root.row("`worker#1` › `tester#1`: inner");
            assert_contains(&card.text(), "From the grandchild.");
        }
        Mode::Zed => {
            let parent = test.session.child("outer").transcript();
            assert_contains(&parent.row("inner").text(), "From the grandchild.");
            assert_eq!(root.rows.len(), 2);
        }
        Mode::Native => assert!(!root.shows("From the grandchild.")),
    }
    if matches!(mode, Mode::ToolBox | Mode::Zed) {
        assert_contains(&root.row("outer").text(), "✓ 🚀 `tester#1`: inner");
        assert_lacks(&root.row("aside").text(), "tester");
        assert_lacks(&root.row("aside").text(), "From the grandchild.");
    }
    if matches!(mode, Mode::Zed | Mode::Native) {
        let grandchild = test.session.child("outer").child("inner");
        assert_eq!(grandchild.transcript().text, "From the grandchild.");
    }
}

#[test]
fn a_zed_card_points_at_its_childs_entries() {
    let test = setup_in(Mode::Zed).open();
    lead_delegates(&test.model);
    calls_then_done(
        &test.model,
        "worker",
        [thought("Hm.", "sig"), text("Reading."), read("a.txt")],
    );

    test.session.prompt("Go").finish();

    let child = test.session.child("do the job");
    let card = &test.session.transcript().rows[0];
    assert_eq!(card.first_title(), "🚀 `worker#1`: do the job");
    for update in &card.history {
        assert_eq!(
            update["_meta"]["subagent_session_info"]["session_id"],
            child.id
        );
    }
    // The entries: the task, the thought with the text, the tool call, the answer.
    let info = json!({"session_id": child.id, "message_start_index": 0, "message_end_index": 3});
    assert_eq!(
        card.fields["_meta"],
        json!({"subagent_session_info": info, "tool_name": "task"})
    );
    assert_eq!(child.prompt("Do something else").error().code, -32602);
}

#[test]
fn a_card_shows_the_tail_of_a_long_answer_and_ends_with_all_of_it() {
    let test = setup_in(Mode::ToolBox).open();
    let gate = Gate::closed();
    let answer = format!("FIRST {}LAST", "Some more words.\n".repeat(2000));
    lead_delegates(&test.model);
    test.model
        .reply("worker", [text(&answer), gate.wait_here()]);

    let turn = test.session.prompt("Go");
    test.session.wait_for_text("LAST");
    let live = test.session.transcript().rows[0].text();
    gate.open();
    turn.finish();

    assert!(live.len() <= 8 * 1024, "{} bytes", live.len());
    assert!(test.session.transcript().shows(&answer));
}
