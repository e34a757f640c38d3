//! No tool destroys text that its caller has not seen, or leaves any behind.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;
use tests::{Finish, MockModel, Mode, bash, call, edit, finish, read, task, write};

use super::rig::{Rig, ZED, grep};
use crate::support::{assert_contains, assert_lacks, calls_then_done, stored_text};

#[test]
fn a_write_needs_a_read_of_the_text_as_it_is_now() {
    let rig = Rig::new("accept-edits").with("f", "a\n");
    rig.call(write("f", "b\n")).assert_error("Read it first");
    rig.call(write("f", "b\n")).assert_error("neither tool");
    rig.call(read("f"));
    rig.put("f", "a\nmine\n");
    rig.call(write("f", "b\n")).assert_error("Read it again");
    rig.call(edit("f", "a", "b")).success();
    rig.call(write("f", "b\n")).assert_error("Read it again");
    assert_eq!(rig.text("f"), "b\nmine\n");

    for request in [
        read("f"),
        edit("f", "b", "c"),
        write("f", "d"),
        write("f", "e"),
    ] {
        rig.call(request).success();
    }
}

#[test]
fn only_whole_lines_that_the_model_has_had_count_as_read() {
    let rig = Rig::new("accept-edits")
        .with("f", "a\nb\nc\n")
        .with("wide", "x".repeat(3000));
    let page = |offset| call("read", json!({"path": "f", "offset": offset, "limit": 1}));
    rig.finish(&rig.start([read("f"), write("f", "")]))
        .assert_error("Read it first");

    rig.put("f", "a\nb\nd\n");
    rig.call(page(3));
    rig.call(page(1));
    rig.call(write("f", "")).assert_error("from line 2");
    rig.call(page(2));
    rig.call(write("f", "")).success();

    rig.call(read("wide"));
    rig.call(write("wide", ""))
        .assert_error("line 1 than read can show");
    fs::remove_file(rig.path("wide")).unwrap();
    rig.call(write("wide", "")).success();
}

#[test]
fn invalid_bytes_are_unseen_text_but_a_real_replacement_character_is_not() {
    let rig = Rig::new("accept-edits").with("f", b"a\n\xc8\xe2\n");
    for request in [
        read("f"),
        write("f", "b\n\u{fffd}\u{fffd}\n"),
        edit("f", "b", "c"),
    ] {
        rig.call(request).success();
        rig.call(write("f", "d\n??\n"))
            .assert_error("bytes in line 2");
    }
    assert_eq!(rig.bytes("f"), b"c\n\xc8\xe2\n");

    rig.put("f", "\u{fffd}");
    rig.call(read("f"));
    rig.call(write("f", "?")).success();
}

#[test]
fn what_was_read_is_each_agents_own_and_outlasts_the_process() {
    let rig = Rig::new("accept-edits").with("f", "a");
    rig.call(read("f"));
    calls_then_done(&rig.test.model, "worker", [write("f", "theirs")]);
    rig.start([task("worker", "replace it")]).finish();
    assert_eq!(rig.text("f"), "a");

    let (_editor, session) = rig.test.reopen(Mode::ToolBox);
    session.set_mode("accept-edits").result();
    rig.test.model.reply("lead", [write("f", "b")]);
    session.prompt("Go").finish();
    assert_eq!(rig.text("f"), "b");
}

#[test]
fn an_unsaved_change_is_unseen_text_too() {
    let rig = Rig::with_editor(ZED, "accept-edits").with("f", "a");
    rig.call(read("f"));
    rig.test.editor.set_buffer(rig.path("f"), "a typed");
    rig.call(write("f", "b")).assert_error("Read it again");
}

#[test]
fn the_last_call_of_a_reply_that_was_cut_off_is_not_run() {
    let rig = Rig::new("accept-edits");
    let turn = rig.start([
        write("whole", "a"),
        write("cut", "The first ste"),
        finish(Finish::MaxTokens),
    ]);
    rig.finish(&turn).assert_error("cut off");
    assert!(rig.path("whole").exists() && !rig.path("cut").exists());
}

#[test]
fn two_servers_keep_each_others_edits() {
    let lines = |state| {
        (0..100)
            .map(|n| format!("{n:03} {state}\n"))
            .collect::<String>()
    };
    let rig = Rig::new("accept-edits").with("f", lines("old"));
    let editor = rig.test.another_editor(Mode::ToolBox);
    let other = editor.new_session(&rig.test.dirs.workspace());
    other.set_mode("accept-edits").result();

    let turns =
        [(&rig.test.session, "even", 0), (&other, "odd", 1)].map(|(session, half, first)| {
            let edits = (first..100).step_by(2);
            let edits = edits.map(|n| edit("f", &format!("{n:03} old"), &format!("{n:03} new")));
            rig.test
                .model
                .reply(("lead", half), edits.collect::<Vec<_>>());
            session.prompt(half)
        });

    turns.iter().for_each(|turn| turn.finish());
    assert_eq!(rig.text("f"), lines("new"));
}

#[test]
fn a_signal_in_the_middle_of_a_write_leaves_no_other_file() {
    let old = format!("first\n{}", "line\n".repeat(200_000));
    let rig = Rig::new("accept-edits").with("f", &old);
    let turn = rig.start([edit("f", "first", "second")]);
    let files = || fs::read_dir(rig.path("")).unwrap().count();
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(20);
    while files() == 1 && !turn.is_answered() {
        assert!(std::time::Instant::now() < deadline, "the edit never began");
    }

    rig.test.editor.signal(Signal::SIGTERM);
    rig.test.editor.exit();

    assert_eq!(files(), 1);
    assert!(rig.text("f") == old.replace("first", "second"));
}

#[test]
fn a_workspace_that_was_moved_is_not_made_anew() {
    let rig = Rig::new("allow-all");
    fs::rename(
        rig.test.dirs.workspace(),
        rig.test.dirs.root().join("moved"),
    )
    .unwrap();
    for request in [write("src/a", "a"), bash("mkdir -p src")] {
        rig.call(request).assert_error("no longer exists");
    }
    assert!(!rig.test.dirs.workspace().exists());
}

#[test]
fn a_providers_key_reaches_neither_the_model_nor_the_store_and_stays_in_its_file() {
    let settings = format!("A=1\nKEY={}\nB=2\n", MockModel::KEY);
    let rig = Rig::new("allow-all").with("f", &settings);
    for request in [
        bash("cat f"),
        grep("KEY", "", ""),
        edit("f", "A=1\nKEY=x", "y"),
        read("f"),
    ] {
        assert_contains(&rig.call(request).text, "KEY=[hidden key]");
    }
    rig.call(write("f", "KEY=[hidden key]"))
        .assert_error("hidden key in line 2");
    rig.call(edit("f", "A=1", "A=3")).success();

    assert_contains(&rig.text("f"), MockModel::KEY);
    assert_lacks(
        &rig.test.model.last_request("lead").raw_body,
        MockModel::KEY,
    );
    let stored = stored_text(&rig.test.dirs);
    assert!(stored.contains("A=3") && !stored.contains(MockModel::KEY));
}

#[test]
fn the_marker_of_a_hidden_key_is_written_only_to_a_file_that_has_it() {
    let rig = Rig::new("accept-edits")
        .with("f", format!("A=1\nKEY={}\n", MockModel::KEY))
        .with("guide", "Shows [hidden key].");
    for (request, expected) in [
        (
            edit("f", "KEY=[hidden key]", "K=[hidden key]"),
            "before or after the key",
        ),
        (edit("f", "A=1", "A=[hidden key]"), "not the key"),
        (write("copy", "KEY=[hidden key]"), "not the key"),
    ] {
        rig.call(request).assert_error(expected);
    }
    assert!(!rig.text("f").contains("hidden") && !rig.path("copy").exists());

    rig.call(edit("guide", "[hidden key].", "[hidden key]!"))
        .success();
    rig.read_first("guide");
    rig.call(write("guide", "[hidden key] or [hidden key]"))
        .success();
}
