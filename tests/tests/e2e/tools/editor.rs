//! Files and commands that go through the editor.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tests::{DiskHabits, bash, edit, read, write};

use super::rig::{Rig, ZED};
use crate::support::assert_contains;

const READ: &str = "fs/read_text_file";
const WRITE: &str = "fs/write_text_file";
const CREATE: &str = "terminal/create";
const WAIT: &str = "terminal/wait_for_exit";
const OUTPUT: &str = "terminal/output";
const NOT_FOUND: i64 = -32002;
const INTERNAL: i64 = -32603;

fn rig() -> Rig {
    let rig = Rig::with_editor(ZED, "allow-all").with("f", "a");
    rig.test
        .editor
        .set_terminal_outcome("\x1b[32mbuilt\x1b[0m\r\n", 0);
    rig
}

/// The verb of each request for a file or a terminal so far.
fn requests(rig: &Rig) -> String {
    rig.test.editor.sync();
    let received = rig.test.editor.received();
    let verbs = received.iter().filter_map(|message| {
        let (group, name) = message["method"].as_str()?.split_once('/')?;
        name.split('_')
            .next()
            .filter(|_| matches!(group, "fs" | "terminal"))
    });
    verbs.collect::<Vec<_>>().join(" ")
}

#[test]
fn unsaved_changes_are_read_and_kept() {
    let rig = rig();
    rig.test.editor.set_buffer(rig.path("f"), "a unsaved");
    assert_eq!(rig.call(read("f")).success(), "1\ta unsaved");
    rig.call(edit("f", "a ", "b ")).success();
    assert_eq!(rig.text("f"), "b unsaved");
}

#[test]
fn a_buffer_that_lags_behind_the_disk_is_not_saved_over_it() {
    for (earlier, buffer) in [
        (read("f"), "a"),
        (read("f"), "a unsaved"),
        (edit("f", "a", "a edited"), "a edited"),
    ] {
        let rig = rig();
        let set_buffer = |text: &str| rig.test.editor.set_buffer(rig.path("f"), text);
        set_buffer(buffer.trim_end_matches(" edited"));
        rig.call(earlier).success();
        set_buffer(buffer);
        rig.put("f", "a\nmore");

        assert_contains(
            rig.call(read("f")).success(),
            "more\n\n[This is the text on the disk",
        );
        for request in [edit("f", "a", "b"), write("f", "b")] {
            rig.call(request).assert_error("reload or close");
        }
        assert_eq!(rig.text("f"), "a\nmore");

        set_buffer("a\nmore typed");
        rig.call(edit("f", "a", "b")).success();
        assert_eq!(rig.text("f"), "b\nmore typed");
    }
}

#[test]
fn an_editor_that_does_not_save_has_no_stale_buffer() {
    let unsaved = DiskHabits {
        write: |old, _| old.to_owned(),
        ..ZED
    };
    let rig = Rig::with_editor(unsaved, "allow-all").with("f", "a");
    for (old, new) in [("a", "b"), ("b", "c")] {
        rig.call(edit("f", old, new)).success();
        rig.test.editor.set_buffer(rig.path("f"), new);
    }
}

#[test]
fn the_editor_gets_only_files_that_it_leaves_intact() {
    let cases: [(_, &[u8], &[u8], _); 5] = [
        ("f", b"a\r\nz\r\n", b"b\r\nz\r\n", "read write"),
        ("f", b"a\r\nz\n", b"b\r\nz\n", ""),
        ("f", b"\xef\xbb\xbfa", b"\xef\xbb\xbfb", ""),
        ("f", b"a\xe9", b"b\xe9", ""),
        ("../outside", b"a", b"b", ""),
    ];
    for (path, before, after, expected) in cases {
        let rig = rig().with(path, before);
        rig.call(edit(path, "a", "b")).success();
        assert_eq!(rig.bytes(path), after);
        assert_eq!(requests(&rig), expected);
    }
}

#[test]
fn a_read_only_file_is_not_sent_to_the_editor() {
    let rig = rig();
    fs::set_permissions(rig.path("f"), PermissionsExt::from_mode(0o444)).unwrap();
    rig.call(edit("f", "a", "b")).assert_error("read-only");
    assert_eq!(requests(&rig), "read");
}

#[test]
fn an_empty_buffer_is_not_a_file() {
    let rig = rig();
    rig.call(read("new/f")).assert_error("does not exist");
    let outcome = rig.call(write("new/f", "a"));
    assert_eq!(outcome.success(), "Created `new/f` (1 line).");
    assert_eq!(requests(&rig), "read read write");
}

#[test]
fn the_disk_serves_files_the_editor_does_not_know_but_not_those_it_refuses() {
    for (refused, code, path, written) in [
        (READ, NOT_FOUND, "f", true),
        (WRITE, NOT_FOUND, "new", true),
        (READ, INTERNAL, "f", false),
        (WRITE, INTERNAL, "f", false),
    ] {
        let rig = rig();
        rig.test.editor.fail(refused, Some(code));
        let outcome = rig.call(if path == "f" {
            edit(path, "a", "b")
        } else {
            write(path, "b")
        });
        assert_eq!(outcome.is_error, !written);
        assert_eq!(rig.text(path) == "b", written);
    }
}

#[test]
fn a_terminal_is_shown_while_it_runs_and_then_with_its_text() {
    let rig = rig();
    let outcome = rig.call(bash("make"));

    let terminal = json!({"type": "terminal", "terminalId": "terminal-1"});
    let text = json!({"type": "content", "content": {"type": "text", "text": "```\nbuilt\n```"}});
    assert_eq!(outcome.success(), "built");
    assert_eq!(*outcome.first_content(), json!([terminal]));
    let (_editor, replayed) = rig.test.reopen(tests::Mode::Inline);
    assert_eq!(
        replayed.transcript().rows[0].fields["content"],
        json!([text])
    );
    assert_eq!(requests(&rig), "create wait output release");
}

#[test]
fn a_stop_ends_every_wait_for_the_editor() {
    #[rustfmt::skip]
    let cases: [(_, &[_], _, _); 5] = [
        (read("f"), &[READ], "Stopped", "read"),
        (edit("f", "a", "b"), &[WRITE], "may or may not", "read write"),
        (bash("make"), &[CREATE], "Stopped", "create"),
        (bash("make"), &[WAIT], "built\n\n[Stopped", "create wait kill output release"),
        (bash("make"), &[WAIT, OUTPUT], "Stopped", "create wait kill output release"),
    ];
    for (request, stalls_on, text, expected) in cases {
        let rig = rig();
        let editor = &rig.test.editor;
        stalls_on
            .iter()
            .for_each(|method| editor.fail(method, None));
        let outcome = rig.stop(request, || drop(editor.wait_for_call(stalls_on[0])));
        outcome.assert_error(text);
        assert_eq!(requests(&rig), expected);
    }
}

#[test]
fn a_closed_session_releases_its_terminal() {
    let rig = rig();
    rig.test.editor.fail(WAIT, None);
    let _turn = rig.start([bash("make")]);
    rig.test.editor.wait_for_call(WAIT);
    rig.test.session.close().result();
    assert_eq!(requests(&rig), "create wait kill output release");
}

/// A client that passes on its file system's exception sends an internal error.
#[test]
fn a_file_is_created_whatever_error_the_editor_gives_for_its_absence() {
    let rig = rig();
    rig.test.editor.fail(READ, Some(INTERNAL));

    rig.call(write("new", "a")).success();
    assert_eq!(requests(&rig), "read write");
    rig.call(read("none")).assert_error("does not exist");
}

#[test]
fn endings_survive_editors_that_join_lines_themselves() {
    let toad = DiskHabits {
        read: ZED.read,
        write: |_, new| new.to_owned(),
    };
    let avante = DiskHabits {
        read: |text| text.lines().collect::<Vec<_>>().join("\n"),
        ..toad
    };
    let code_companion = DiskHabits {
        write: |_, new| format!("{new}\n"),
        ..toad
    };
    for habits in [ZED, toad, avante, code_companion] {
        let rig = Rig::with_editor(habits, "allow-all");
        for text in ["a\r\nz\r\n", "a\nz\n", "a\nz\n\n", "a\r\nz"] {
            rig.put("f", text);
            rig.call(edit("f", "a", "b")).success();
            assert_eq!(rig.text("f"), text.replace('a', "b"));
        }
        rig.call(write("new", "a\n")).success();
        assert_eq!(rig.text("new"), "a\n");
    }
}
