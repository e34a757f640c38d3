//! The database grows with what it holds, and shrinks with what is deleted.

use serde_json::json;
use tests::{Editor, Fixture, Mode, TestDirs, read, text};

use super::format::restore_into;
use super::{chat, listed_ids};
use crate::support::{assert_contains, calls_then_done, incompressible, setup};

/// With the write-ahead log, which is empty once no server has the file open.
fn bytes_on_disk(dirs: &TestDirs) -> usize {
    let files = [dirs.database(), dirs.database().with_extension("db-wal")];
    (files.iter().flat_map(std::fs::metadata))
        .map(|file| file.len() as usize)
        .sum()
}

#[test]
fn a_result_is_stored_once_for_the_user_and_the_model() {
    let test = setup().open();
    let noise = incompressible(600_000);
    let lines: Vec<_> = noise
        .as_bytes()
        .chunks(100)
        .map(String::from_utf8_lossy)
        .collect();
    let reads = lines.chunks(200).zip(0..).map(|(lines, number)| {
        test.dirs.write(number.to_string(), &lines.join("\n"));
        read(&number.to_string())
    });
    calls_then_done(&test.model, "lead", reads.collect::<Vec<_>>());
    test.session.prompt("Go").finish();
    test.editor.quit();

    let stored = bytes_on_disk(&test.dirs);
    assert!(
        stored < noise.len() * 12 / 10,
        "{stored} for {}",
        noise.len()
    );
    let (_editor, session) = test.reopen(Mode::ToolBox);
    assert!(session.transcript().shows(&lines[8999]));
    test.model.reply("lead", [text("Yes.")]);
    session.prompt("Again").finish();
    assert_contains(&test.model.last_request("lead").raw_body, &lines[8999]);
}

#[test]
fn deleting_gives_the_space_back_once_no_fork_shares_it() {
    for dump in [None, Some("v1")] {
        let (model, dirs) = setup().prepare();
        dump.inspect(|dump| restore_into(&dirs, dump));
        let editor = Editor::start(&mut dirs.command(), &[]);
        let session = editor.new_session(&dirs.workspace());
        let test = Fixture {
            session,
            editor,
            model,
            dirs,
        };
        let answer = incompressible(1_000_000);
        chat(&test, &test.session, "Talk", &answer);
        let fork = test
            .session
            .open_by("session/fork", &test.dirs.workspace())
            .result();

        test.session.request("session/delete", json!({})).result();
        let fork = test.load(&test.editor, fork["sessionId"].as_str().unwrap());
        assert!(fork.transcript().text == answer && bytes_on_disk(&test.dirs) > 1_000_000);
        fork.request("session/delete", json!({})).result();

        assert!(bytes_on_disk(&test.dirs) < 200_000, "{dump:?}");
        assert_eq!(listed_ids(&test.editor).len(), usize::from(dump.is_some()));
    }
}
