//! `edit` and `write` on the disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tests::{Permission, Step, call, edit, task, write};

use super::rig::{Rig, ZED};
use crate::support::assert_contains;

fn edit_all(old: &str, new: &str) -> Step {
    call(
        "edit",
        json!({"path": "f", "old_text": old, "new_text": new, "replace_all": true}),
    )
}

#[test]
fn changes_keep_endings_and_encodings() {
    let rig = Rig::new("accept-edits");
    #[rustfmt::skip]
    let cases: [(&[u8], _, &[u8]); 22] = [
        (b"a\r\nb\r\n", edit("f", "a\nb", "x\ny\nz"), b"x\r\ny\r\nz\r\n"),
        (b"a\r\nb", edit("f", "b", "b\nc"), b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", edit("f", "\nb", ""), b"a\r\n"),
        (b"a\r\nb\r\n", edit("f", "a\r\n", "x\r\n"), b"x\r\nb\r\n"),
        (b"a\r\nb\nc\r\n", edit("f", "a\nb\nc", "a\nn\nb\nz"), b"a\r\nn\r\nb\nz\r\n"),
        (b"a\r\na\n", edit_all("a", "x\ny"), b"x\r\ny\r\nx\ny\n"),
        (b"a\rb", edit("f", "b", "c"), b"a\rc"),
        (b"a\rb\r", edit("f", "a\nb", "x\ny\nz"), b"x\ry\rz\r"),
        (b"a\rb\nc\n", edit("f", "a\nb", "a\nb\nn"), b"a\rb\nn\nc\n"),
        (b"a\rb\r", write("f", "x\n"), b"x\r"),
        (b"\x92 caf\xc3\xa9 a \xe9", edit("f", "é a", "é →"), b"\x92 caf\xc3\xa9 \xe2\x86\x92 \xe9"),
        (b"it\x92s a", edit("f", "it\u{fffd}s a", "it\u{fffd}s b"), b"it\x92s b"),
        (b"// \xe0\xe1\na;\n// \xe2\xe3\nb;\n", edit("f", "// \u{fffd}\u{fffd}\na;\n", ""), b"// \xe2\xe3\nb;\n"),
        (b"\r\n\xe0\r\na\xe1\r\nb", edit("f", "\u{fffd}\na", ""), b"\r\n\xe1\r\nb"),
        (b"a\xe0\xef\xbf\xbda\xe1", edit_all("a", "b"), b"b\xe0\xef\xbf\xbdb\xe1"),
        (b"a\xe0 a\xe1", edit_all("a\u{fffd}", "b\u{fffd}"), b"b\xe0 b\xe1"),
        (b"a\r\n", write("f", "x\ny\n"), b"x\r\ny\r\n"),
        (b"a\nb\r\nc\n", write("f", "b\nc\nd"), b"b\r\nc\nd"),
        (b"a\nb\r\n", write("f", ""), b""),
        (b"\xef\xbb\xbfa", write("f", "b"), b"\xef\xbb\xbfb"),
        (b"\xfe\xff\0a", write("f", "b"), b"\xfe\xff\0b"),
        (b"", write("f", "a\r\n"), b"a\r\n"),
    ];
    for (before, request, after) in cases {
        rig.put("f", before);
        rig.read_first("f");
        rig.call(request.clone()).success();
        assert_eq!(rig.bytes("f"), after, "{request:?}");
    }
}

#[test]
fn a_change_of_line_endings_alone_is_told_how_to_convert() {
    let rig = Rig::new("accept-edits");
    for (before, wanted) in [("a\r\n", "a\n"), ("a\n", "a\r\n")] {
        rig.put("f", before);
        rig.call(edit("f", before, wanted))
            .assert_error("To convert");
        let written = rig.call(write("f", wanted));
        assert_contains(written.success(), "is unchanged. Only the line endings");
        assert_eq!(rig.text("f"), before);

        fs::remove_file(rig.path("f")).unwrap();
        rig.call(write("f", wanted)).success();
        assert_eq!(rig.text("f"), wanted);
    }
}

#[test]
fn a_file_gets_one_byte_order_mark() {
    let rig = Rig::new("accept-edits");
    for request in [
        write("f", "\u{feff}a"),
        write("f", "\u{feff}a"),
        edit("f", "a", "\u{feff}a"),
    ] {
        rig.call(request).success();
        assert_eq!(rig.text("f"), "\u{feff}a");
    }
    rig.call(write("f", "b")).success();
}

#[test]
fn a_change_that_cannot_be_made_neither_asks_nor_writes() {
    let rig = Rig::new("ask");
    let (huge, many) = (vec![b'a'; 9 << 20], vec![b'a'; 9000]);
    #[rustfmt::skip]
    let cases: [(&[u8], _, _); 14] = [
        (b"a", edit("f", "b", "c"), "does not contain"),
        (b"\ta", edit("f", "  a", "c"), "indentation"),
        (b"a\n\na", edit("f", "a", "b"), "line 1 and last at line 3"),
        (b"aaa", edit("f", "aa", "b"), "more than once"),
        (b"a", edit("f", "", "b"), "use write"),
        (b"a", edit("f", "a", "a"), "the same"),
        (b"a", edit("none", "a", "b"), "does not exist"),
        (b"a", write("new/", ""), "folder"),
        (b"a\xe9a", edit("f", "a\u{fffd}a", "b\u{fffd}b"), "would destroy"),
        (b"\xe0a\xe1b", edit("f", "\u{fffd}a\u{fffd}b", "\u{fffd}b"), "would destroy"),
        (b"\xff\xfea\0\0\xd8", edit("f", "a", "b"), "would destroy"),
        (b"a\0", write("f", "b"), "binary"),
        (&huge, edit("f", "a", "b"), "too large"),
        (&many, edit_all("a", &"b".repeat(9000)), "too large"),
    ];
    for (bytes, request, expected) in cases {
        rig.put("f", bytes);
        rig.call(request).assert_error(expected);
        assert!(rig.bytes("f") == bytes, "{expected}");
    }
}

#[test]
fn modes_and_links_are_kept() {
    let rig = Rig::new("accept-edits").with("script", "a");
    let mode = |path| fs::metadata(rig.path(path)).unwrap().permissions().mode() & 0o777;
    let chmod = |mode| fs::set_permissions(rig.path("script"), PermissionsExt::from_mode(mode));

    rig.call(write("new/deep/f", "a")).success();
    assert_eq!(mode("new/deep/f"), mode("script"));

    chmod(0o751).unwrap();
    rig.link("link", "script");
    rig.call(edit("link", "a", "b")).success();
    assert!(rig.path("link").is_symlink());
    assert_eq!(mode("script"), 0o751);

    chmod(0o444).unwrap();
    rig.read_first("script");
    rig.call(write("script", "c")).assert_error("read-only");
    assert_eq!(rig.text("script"), "b");
    assert_eq!(fs::read_dir(rig.path("")).unwrap().count(), 3);
}

#[test]
fn the_diff_is_shown_before_the_prompt_and_at_the_end() {
    let filler = "x\n".repeat(40_000);
    #[rustfmt::skip]
    let cases = [
        ("a\r\nb\r\n".to_owned(), "a\nb\n", "a\nc\n", 2),
        (format!("{filler}b\n{filler}"), "x\nx\nx\nb\nx\nx\nx\n", "x\nx\nx\nc\nx\nx\nx\n", 40_001),
    ];
    for (before, old, new, line) in cases {
        let rig = Rig::new("ask").with("f", before);
        let outcome = rig.answer(edit("f", "b", "c"), Permission::allow);

        let path = rig.path("f");
        let diff = json!([{"type": "diff", "path": path, "oldText": old, "newText": new}]);
        assert_eq!(*outcome.first_content(), diff);
        assert!(
            outcome
                .row
                .history
                .iter()
                .any(|it| it["status"] == "in_progress")
        );
        assert_eq!(outcome.row.fields["content"], diff);
        assert_eq!(
            outcome.row.fields["locations"],
            json!([{"path": path, "line": line}])
        );
    }
}

#[test]
fn concurrent_edits_of_one_file_all_land() {
    // In `native` mode, each child's permission request is open at the same time.
    let native = || crate::support::setup_in(tests::Mode::Native);
    for setup in [native(), native().offering(tests::Capability::Fs)] {
        let rig = Rig::open(setup, "ask").with("f", "a b c d");
        rig.test.editor.use_disk(ZED);
        rig.link("alias", "f");
        let edits = [("f", "a"), ("alias", "b"), ("./f", "c"), ("f", "d")];
        let turn = rig.start(edits.map(|(path, old)| {
            let (job, change) = (format!("edit {old}"), edit(path, old, &old.to_uppercase()));
            let route = ("worker", job.as_str());
            rig.test
                .model
                .reply(route, [change])
                .reply(route, [tests::text("Done.")]);
            task("worker", &job)
        }));
        let open = edits.map(|_| rig.test.editor.permission());
        open.into_iter().for_each(Permission::allow);
        turn.finish();
        assert_eq!(rig.text("f"), "A B C D");
    }
}

#[test]
fn what_changed_during_the_prompt_is_not_clobbered() {
    for (before, request, meanwhile, after) in [
        (Some("a"), edit("f", "a", "b"), "a mine", "b mine"),
        (Some("a"), edit("f", "a", "b"), "mine", "mine"),
        (Some("a"), edit_all("a", "b"), "a a", "a a"),
        (Some("a"), write("f", "b"), "a mine", "a mine"),
        (None, write("f", "b"), "mine", "mine"),
    ] {
        let rig = Rig::new("ask");
        before.inspect(|text| rig.put("f", text));
        rig.read_first("f");
        let outcome = rig.answer(request, |permission| {
            rig.put("f", meanwhile);
            permission.allow();
        });
        assert_eq!(rig.text("f"), after);
        assert_eq!(outcome.is_error, after == meanwhile);
    }
}

/// Encodes by other means than the tools do.
fn encode(encoding: u8, text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match encoding {
        0 => text.into(),
        1 => marked.into(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        3 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => [b"\x92", text.as_bytes(), b"\xe9"].concat(),
    }
}

fn changed(before: &[u8], request: Step) -> Vec<u8> {
    let rig = Rig::new("accept-edits").with("f", before);
    rig.read_first("f");
    rig.call(request).success();
    rig.bytes("f")
}

/// Lines with mixed endings, and lone carriage returns within them.
const LINES: &str = "([ab é\t]{0,3}(\rb)?\r?\n){0,5}[abé]{0,2}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(27), ..ProptestConfig::default() })]

    #[test]
    fn an_edit_changes_no_other_byte(
        encoding in 0..5_u8, before in LINES, context in LINES, after in LINES,
    ) {
        let file = |word| encode(encoding, &format!("{before}<{context}{word}>{after}"));
        let quote = |word| format!("<{context}{word}>").replace("\r\n", "\n");
        let request = edit("f", &quote("old"), &quote("newer"));
        prop_assert_eq!(changed(&file("old"), request), file("newer"));
    }

    #[test]
    fn an_edit_gives_the_text_that_was_asked_for(
        before in LINES, old in LINES, new in LINES, after in LINES,
    ) {
        let lf = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
        let request = edit("f", &lf(&format!("<{old}>")), &lf(&new));
        let bytes = changed(format!("{before}<{old}>{after}").as_bytes(), request);
        prop_assert_eq!(lf(str::from_utf8(&bytes).unwrap()), lf(&format!("{before}{new}{after}")));
    }

    #[test]
    fn writing_back_what_was_read_changes_nothing(encoding in 0..5_u8, text in LINES) {
        let file = encode(encoding, &text);
        let shown = if encoding == 4 { format!("\u{fffd}{text}\u{fffd}") } else { text };
        prop_assert_eq!(changed(&file, write("f", &shown.replace("\r\n", "\n"))), file);
    }
}
