//! Files and commands that go through the editor.

use acp_schema::{Terminal, ToolCallContent};

use super::rig::{Rig, bash, edit, in_time, read, write};
use crate::editor::EditorError;
use crate::permissions::PermissionMode;

fn rig() -> Rig {
    let mut rig = Rig::new(PermissionMode::AllowAll).with("f", "a");
    rig.editor.offers_all = true;
    rig
}

fn requests(rig: &Rig) -> String {
    rig.editor.requests.lock().join(" ")
}

#[tokio::test]
async fn unsaved_changes_are_read_and_kept() {
    let rig = rig();
    rig.editor
        .unsaved
        .lock()
        .insert(rig.path("f"), "a unsaved".into());
    assert_eq!(rig.call(read("f")).await.success(), "1\ta unsaved");
    rig.call(edit("f", "a ", "b ")).await.success();
    assert_eq!(rig.text("f"), "b unsaved");
}

#[tokio::test]
async fn the_editor_gets_only_files_that_it_leaves_intact() {
    let cases: [(_, &[u8], &[u8], _); 5] = [
        ("f", b"a\r\nz\r\n", b"b\r\nz\r\n", "read write"),
        ("f", b"a\r\nz\n", b"b\r\nz\n", ""),
        ("f", b"\xef\xbb\xbfa", b"\xef\xbb\xbfb", ""),
        ("f", b"a\xe9", b"b\xe9", ""),
        ("../outside", b"a", b"b", ""),
    ];
    for (path, before, after, expected) in cases {
        let rig = rig().with(path, before);
        rig.call(edit(path, "a", "b")).await.success();
        assert_eq!(rig.bytes(path), after);
        assert_eq!(requests(&rig), expected);
    }
}

#[tokio::test]
async fn an_empty_buffer_is_not_a_file() {
    let rig = rig();
    rig.call(read("new/f")).await.assert_error("does not exist");
    let outcome = rig.call(write("new/f", "a")).await;
    assert_eq!(outcome.success(), "Created `new/f` (1 line).");
    assert_eq!(requests(&rig), "read read write");
}

#[tokio::test]
async fn the_disk_serves_files_the_editor_does_not_know_but_not_those_it_refuses() {
    for (refused, not_found, path, written) in [
        ("read", true, "f", true),
        ("write", true, "new", true),
        ("read", false, "f", false),
        ("write", false, "f", false),
    ] {
        let mut rig = rig();
        let message = "no".to_owned();
        rig.editor.refuses = Some((refused, EditorError { not_found, message }));
        let outcome = rig.call(write(path, "b")).await;
        assert_eq!(outcome.output.is_error, !written);
        assert_eq!(rig.text(path) == "b", written);
    }
}

#[tokio::test]
async fn a_terminal_is_shown_while_it_runs_and_then_with_its_text() {
    let rig = rig();
    let outcome = rig.call(bash("make")).await;

    let terminal = ToolCallContent::Terminal(Terminal::new("-c make"));
    assert_eq!(outcome.success(), "built");
    assert_eq!(outcome.shown[1].content, Some(vec![terminal.clone()]));
    assert_eq!(
        outcome.output.row.content,
        Some(vec![terminal, "```\nbuilt\n```".into()])
    );
    assert_eq!(requests(&rig), "create wait output release");
}

#[tokio::test]
async fn a_stop_ends_every_wait_for_the_editor() {
    #[rustfmt::skip]
    let cases: [(_, &[_], _, _); 5] = [
        (read("f"), &["read"], "Stopped", "read"),
        (write("f", "b"), &["write"], "may or may not", "read write"),
        (bash("make"), &["create"], "Stopped", "create"),
        (bash("make"), &["wait"], "built\n\n[Stopped", "create wait kill output release"),
        (bash("make"), &["wait", "output"], "Stopped", "create wait kill output release"),
    ];
    for (request, stalls_on, text, expected) in cases {
        let mut rig = rig();
        rig.editor.stalls_on = stalls_on;
        let (outcome, ()) = tokio::join!(rig.call(request), async {
            in_time(rig.editor.stalled.notified()).await;
            rig.stop.cancel();
        });
        outcome.assert_error(text);
        assert_eq!(requests(&rig), expected);
    }
}

#[tokio::test]
async fn a_dropped_call_releases_its_terminal() {
    let mut rig = rig();
    rig.editor.stalls_on = &["wait"];
    tokio::select! {
        outcome = rig.call(bash("make")) => panic!("{outcome:?}"),
        () = rig.editor.stalled.notified() => {}
    }
    assert_eq!(requests(&rig), "create wait release");
}

/// A client that passes on its file system's exception sends an internal error.
#[tokio::test]
async fn a_file_is_created_whatever_error_the_editor_gives_for_its_absence() {
    let mut rig = rig();
    let (not_found, message) = (false, "ENOENT".to_owned());
    rig.editor.refuses = Some(("read", EditorError { not_found, message }));

    rig.call(write("new", "a")).await.success();
    assert_eq!(requests(&rig), "read write");
    rig.call(read("none")).await.assert_error("does not exist");
}
