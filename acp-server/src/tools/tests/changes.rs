//! `edit` and `write` on the disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use acp_schema::{Diff, ToolCallLocation, ToolCallStatus};
use futures::future::join_all;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::sync::Barrier;

use super::rig::{Rig, TestCall, edit, write};
use crate::permissions::PermissionMode;
use crate::tools::PermissionAnswer;

fn edit_all(old: &str, new: &str) -> TestCall {
    let mut request = edit("f", old, new);
    request.1["replace_all"] = true.into();
    request
}

#[tokio::test]
async fn changes_keep_endings_and_encodings() {
    let rig = Rig::new(PermissionMode::AcceptEdits);
    #[rustfmt::skip]
    let cases: [(&[u8], _, &[u8]); 14] = [
        (b"a\r\nb\r\n", edit("f", "a\nb", "x\ny\nz"), b"x\r\ny\r\nz\r\n"),
        (b"a\r\nb", edit("f", "b", "b\nc"), b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", edit("f", "\nb", ""), b"a\r\n"),
        (b"a\r\nb\r\n", edit("f", "a\r\n", "x\r\n"), b"x\r\nb\r\n"),
        (b"a\r\nb\nc\r\n", edit("f", "a\nb\nc", "a\nn\nb\nz"), b"a\r\nn\r\nb\nz\r\n"),
        (b"a\r\na\n", edit_all("a", "x\ny"), b"x\r\ny\r\nx\ny\n"),
        (b"a\rb", edit("f", "b", "c"), b"a\rc"),
        (b"\x81caf\xe9", edit("f", "café", "thé"), b"\x81th\xe9"),
        (b"a\r\n", write("f", "x\ny\n"), b"x\r\ny\r\n"),
        (b"a\nb\r\nc\n", write("f", "b\nc\nd"), b"b\r\nc\nd"),
        (b"a\nb\r\n", write("f", ""), b""),
        (b"\xef\xbb\xbfa", write("f", "b"), b"\xef\xbb\xbfb"),
        (b"\xfe\xff\0a", write("f", "b"), b"\xfe\xff\0b"),
        (b"", write("f", "a\r\n"), b"a\r\n"),
    ];
    for (before, request, after) in cases {
        rig.put("f", before);
        rig.call(request.clone()).await.success();
        assert_eq!(rig.bytes("f"), after, "{request:?}");
    }
}

#[tokio::test]
async fn a_change_that_cannot_be_made_neither_asks_nor_writes() {
    let rig = Rig::new(PermissionMode::Ask);
    let (huge, many) = (vec![b'a'; 9 << 20], vec![b'a'; 9000]);
    let cases: [(&[u8], _, _); 12] = [
        (b"a", edit("f", "b", "c"), "does not contain"),
        (b"\ta", edit("f", "  a", "c"), "indentation"),
        (b"a\n\na", edit("f", "a", "b"), "line 1 and last at line 3"),
        (b"aaa", edit("f", "aa", "b"), "more than once"),
        (b"a", edit("f", "", "b"), "use write"),
        (b"a", edit("f", "a", "a"), "the same"),
        (b"a", edit("none", "a", "b"), "does not exist"),
        (b"a", write("new/", ""), "folder"),
        (b"a\xe9", edit("f", "a", "→"), "8-bit"),
        (b"a\0", write("f", "b"), "binary"),
        (&huge, edit("f", "a", "b"), "too large"),
        (&many, edit_all("a", &"b".repeat(9000)), "too large"),
    ];
    for (bytes, request, expected) in cases {
        rig.put("f", bytes);
        rig.call(request).await.assert_error(expected);
        assert!(rig.bytes("f") == bytes, "{expected}");
    }
}

#[tokio::test]
async fn modes_and_links_are_kept() {
    let rig = Rig::new(PermissionMode::AcceptEdits).with("script", "a");
    let mode = |path| fs::metadata(rig.path(path)).unwrap().permissions().mode() & 0o777;
    let chmod = |mode| fs::set_permissions(rig.path("script"), PermissionsExt::from_mode(mode));

    rig.call(write("new/deep/f", "a")).await.success();
    assert_eq!(mode("new/deep/f"), mode("script"));

    chmod(0o751).unwrap();
    rig.link("link", "script");
    rig.call(edit("link", "a", "b")).await.success();
    assert!(rig.path("link").is_symlink());
    assert_eq!(mode("script"), 0o751);

    chmod(0o444).unwrap();
    rig.call(write("script", "c"))
        .await
        .assert_error("read-only");
    assert_eq!(rig.text("script"), "b");
    assert_eq!(fs::read_dir(rig.path("")).unwrap().count(), 3);
}

#[tokio::test]
async fn the_diff_is_shown_before_the_prompt_and_at_the_end() {
    let filler = "x\n".repeat(40_000);
    #[rustfmt::skip]
    let cases = [
        ("a\r\nb\r\n".to_owned(), "a\nb\n", "a\nc\n", 2),
        (format!("{filler}b\n{filler}"), "x\nx\nx\nb\nx\nx\nx\n", "x\nx\nx\nc\nx\nx\nx\n", 40_001),
    ];
    for (before, old, new, line) in cases {
        let rig = Rig::new(PermissionMode::Ask).with("f", before);
        let outcome = rig
            .answer(edit("f", "b", "c"), PermissionAnswer::Once)
            .await;

        let diff = Some(vec![Diff::new(rig.path("f"), new).old_text(old).into()]);
        assert_eq!(outcome.shown[0].content, diff);
        assert_eq!(outcome.shown[1].status, Some(ToolCallStatus::InProgress));
        assert_eq!(outcome.output.row.content, diff);
        let location = ToolCallLocation::new(rig.path("f")).line(line);
        assert_eq!(outcome.output.row.locations, Some(vec![location]));
    }
}

#[tokio::test]
async fn concurrent_edits_of_one_file_all_land() {
    for through_editor in [false, true] {
        let mut rig = Rig::new(PermissionMode::Ask).with("f", "a b c d");
        rig.editor.offers_all = through_editor;
        rig.link("alias", "f");
        let all_prompts_open = Barrier::new(4);
        let decide = || async {
            all_prompts_open.wait().await;
            PermissionAnswer::Once
        };
        let edits = [("f", "a"), ("alias", "b"), ("./f", "c"), ("f", "d")];
        let calls =
            edits.map(|(path, old)| rig.when_asked(edit(path, old, &old.to_uppercase()), decide));
        join_all(calls).await;
        assert_eq!(rig.text("f"), "A B C D");
    }
}

#[tokio::test]
async fn what_changed_during_the_prompt_is_not_clobbered() {
    for (before, request, meanwhile, after) in [
        (Some("a"), edit("f", "a", "b"), "a mine", "b mine"),
        (Some("a"), edit("f", "a", "b"), "mine", "mine"),
        (Some("a"), edit_all("a", "b"), "a a", "a a"),
        (Some("a"), write("f", "b"), "a mine", "a mine"),
        (None, write("f", "b"), "mine", "mine"),
    ] {
        let rig = Rig::new(PermissionMode::Ask);
        before.inspect(|text| rig.put("f", text));
        let decide = || async {
            rig.put("f", meanwhile);
            PermissionAnswer::Once
        };
        let outcome = rig.when_asked(request, decide).await;
        assert_eq!(rig.text("f"), after);
        assert_eq!(outcome.output.is_error, after == meanwhile);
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
        _ => text.chars().map(|c| u8::try_from(c).unwrap()).collect(),
    }
}

fn changed(before: &[u8], request: TestCall) -> Vec<u8> {
    let rig = Rig::new(PermissionMode::AcceptEdits).with("f", before);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    runtime.unwrap().block_on(rig.call(request)).success();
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
        let lf = |text: &str| text.replace("\r\n", "\n");
        let request = edit("f", &lf(&format!("<{old}>")), &lf(&new));
        let bytes = changed(format!("{before}<{old}>{after}").as_bytes(), request);
        prop_assert_eq!(lf(str::from_utf8(&bytes).unwrap()), lf(&format!("{before}{new}{after}")));
    }

    #[test]
    fn writing_back_what_was_read_changes_nothing(encoding in 0..5_u8, text in LINES) {
        let file = encode(encoding, &text);
        prop_assert_eq!(changed(&file, write("f", &text.replace("\r\n", "\n"))), file);
    }
}
