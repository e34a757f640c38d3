//! A database that cannot be used: the message names the cause and the path, and the file stays as it is.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rusqlite::Connection;
use serde_json::json;
use tests::{Editor, Fixture, Gate, Mode, Pending, TestDirs, text};

use super::chat;
use crate::support::{assert_contains, setup};

#[track_caller]
fn assert_refused(request: &Pending, dirs: &TestDirs, cause: &str) {
    let message = request.error().message;
    assert_contains(&message, cause);
    assert_contains(&message, dirs.database().to_str().unwrap());
}

fn new_session(editor: &Editor, dirs: &TestDirs) -> Pending {
    editor.request(
        "session/new",
        json!({"cwd": dirs.workspace(), "mcpServers": []}),
    )
}

fn run_sql(file: &Path, sql: &str) {
    Connection::open(file).unwrap().execute_batch(sql).unwrap();
}

fn change_bytes(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

/// One stored turn, all of it in the main file, and no server.
fn at_rest() -> Fixture {
    let test = setup().open();
    chat(&test, &test.session, "Hi", "Hello.");
    test.editor.quit();
    run_sql(&test.dirs.database(), "PRAGMA wal_checkpoint(TRUNCATE)");
    test
}

#[test]
fn a_damaged_foreign_or_newer_file_is_refused_and_left_as_it_is() {
    type Damage = fn(&Path);
    let cases: [(Damage, &str); 7] = [
        (|file| change_bytes(file, |it| it.fill(b'x')), "corrupt"),
        (
            |file| change_bytes(file, |it| it[4096..].fill(b'x')),
            "corrupt",
        ),
        (
            |file| change_bytes(file, |it| it.truncate(it.len() / 2)),
            "corrupt",
        ),
        (|file| change_bytes(file, |it| it.truncate(1)), "cut short"),
        (
            |file| run_sql(file, "PRAGMA application_id = 7"),
            "another program",
        ),
        (
            |file| {
                fs::remove_file(file).unwrap();
                run_sql(file, "CREATE TABLE recipes (name)");
            },
            "another program",
        ),
        (
            |file| run_sql(file, "PRAGMA user_version = 99"),
            "newer format version 99",
        ),
    ];
    for (damage, cause) in cases {
        let test = at_rest();
        let (dirs, file) = (&test.dirs, test.dirs.database());
        damage(&file);
        let before = fs::read(&file).unwrap();

        let editor = test.another_editor(Mode::ToolBox);
        assert_refused(&new_session(&editor, dirs), dirs, cause);
        assert_refused(&editor.request("session/list", json!({})), dirs, cause);
        let stored = editor.session(&test.session.id);
        assert_refused(&stored.load(&dirs.workspace()), dirs, cause);
        assert_refused(&stored.request("session/delete", json!({})), dirs, cause);
        editor.quit();

        assert!(
            fs::read(&file).unwrap() == before,
            "changed after {cause:?}"
        );
    }
}

/// No reply is scripted, so a turn that went on unsaved would fail the test.
#[test]
fn a_file_that_a_newer_release_migrates_meanwhile_gets_no_further_turn() {
    let test = setup().open();
    run_sql(&test.dirs.database(), "PRAGMA user_version = 99");
    assert_refused(&test.session.prompt("Hi"), &test.dirs, "newer format");
}

#[test]
fn a_read_only_folder_is_named_whether_or_not_it_has_a_database() {
    let (empty, used) = (setup().prepare(), at_rest());
    for dirs in [&empty.1, &used.dirs] {
        let (folder, file) = (dirs.data_dir(), dirs.database());
        fs::create_dir_all(&folder).unwrap();
        let before = fs::read(&file).ok();
        fs::set_permissions(&folder, Permissions::from_mode(0o555)).unwrap();

        let editor = Editor::start(&mut dirs.unprivileged_command(), &[]);
        assert_refused(&new_session(&editor, dirs), dirs, "read-only");
        editor.quit();

        fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
        assert!(fs::read(&file).ok() == before);
    }
}

#[test]
fn a_folder_that_is_moved_away_stops_the_session_until_it_is_back() {
    let test = setup().open();
    chat(&test, &test.session, "One.", "1");
    let (folder, away) = (test.dirs.data_dir(), test.dirs.root().join("away"));

    fs::rename(&folder, &away).unwrap();
    assert_refused(
        &test.session.prompt("Lost?"),
        &test.dirs,
        "moved or deleted",
    );
    assert!(!folder.exists());
    fs::rename(&away, &folder).unwrap();
    chat(&test, &test.session, "Two.", "2");

    assert_eq!(test.reopen(Mode::ToolBox).1.transcript().text, "12");
}

#[test]
fn a_file_that_is_deleted_in_a_turn_stops_that_turn() {
    let test = setup().open();
    let (first, never) = (Gate::closed(), Gate::closed());
    test.model.reply(
        "lead",
        [first.wait_here(), text("More."), never.wait_here()],
    );
    let turn = test.session.prompt("Go");
    first.wait_for_arrivals(1);

    fs::remove_file(test.dirs.database()).unwrap();
    first.open();

    assert_refused(&turn, &test.dirs, "moved or deleted");
    assert!(!test.dirs.database().exists());
}

/// The disk is a limit on the size of a file. Another server's large turn fills
/// the write-ahead log beyond it, and deleting that session empties the log.
#[test]
fn a_full_disk_stops_the_turn_which_is_saved_once_there_is_room() {
    const ROOM: usize = 512 * 1024;
    let test = setup().open();
    let editor = Editor::start(&mut test.dirs.command_with_file_limit(ROOM as u64), &[]);
    let session = editor.new_session(&test.dirs.workspace());
    let (full, never) = (Gate::closed(), Gate::closed());
    test.model.reply(
        ("lead", "Go"),
        [full.wait_here(), text("Precious."), never.wait_here()],
    );
    let turn = session.prompt("Go");
    full.wait_for_arrivals(1);
    // This writes the turn so far, so that the first write to fail is the answer's.
    session
        .open_by("session/fork", &test.dirs.workspace())
        .result();

    chat(
        &test,
        &test.session,
        "Fill it",
        &crate::support::incompressible(ROOM),
    );
    full.open();
    assert_refused(&turn, &test.dirs, "full");
    assert_refused(&session.prompt("Refused"), &test.dirs, "full");

    test.session.request("session/delete", json!({})).result();
    chat(&test, &session, "Again", " Saved.");
    editor.kill();

    let shown = test.load(&test.editor, &session.id).transcript();
    assert_eq!(
        (&*shown.prompts, &*shown.text),
        ("GoAgain", "Precious. Saved.")
    );
    assert_contains(&shown.row("Failed").title, "full");
}
