//! `read`, `glob` and `grep`.

use serde_json::json;
use tests::{Step, call, read};
use xtask::monitor::Monitor;

use super::rig::{MAX_OUTPUT_BYTES, Rig, glob, grep};

fn page(path: &str, offset: usize, limit: usize) -> Step {
    call(
        "read",
        json!({"path": path, "offset": offset, "limit": limit}),
    )
}

#[test]
fn read_numbers_the_lines_of_any_text() {
    let rig = Rig::new("read-only");
    #[rustfmt::skip]
    let cases: [(&[u8], _, _); 8] = [
        (b"a\r\n\nb", read("f"), "1\ta\n2\t\n3\tb"),
        (b"", read("f"), "[The file is empty.]"),
        (b"\xef\xbb\xbfa\n", read("f"), "1\ta"),
        (b"\xff\xfe\xe9\0\n\0", read("f"), "1\té"),
        (b"caf\xe9\n", read("f"), "1\tcaf\u{fffd}\n\n[Some bytes are not valid text, and show as \u{fffd}.]"),
        (b"a\rb\r\nc", read("f"), "1\ta\n2\tb\n3\tc"),
        (b"a\nb\nc\n", page("f", 2, 1), "2\tb\n\n[More lines follow. Continue with offset=3.]"),
        (b"a\nb\n", page("f", 0, 2), "1\ta\n2\tb"),
    ];
    for (bytes, request, expected) in cases {
        rig.put("f", bytes);
        assert_eq!(rig.call(request).success(), expected);
    }
}

#[test]
fn what_cannot_be_read_is_explained() {
    let rig = Rig::new("ask")
        .with("image", b"\x89PNG\0")
        .with("huge", vec![0; 9 << 20])
        .with("src/a", "a\n");
    rig.fifo("fifo");
    rig.link("loop", "loop");
    for (request, expected) in [
        (read("image"), "binary"),
        (read("huge"), "binary"),
        (read("src"), "is a folder"),
        (read("fifo"), "not a regular file"),
        (read("loop"), "symbolic links"),
        (read("none"), "does not exist"),
        (read("a\0b"), "NUL"),
        (page("src/a", usize::MAX, 1), "has 1 line;"),
        (grep("(", "", ""), "Invalid pattern"),
        (grep("a\nb", "", ""), "one line at a time"),
        (grep("a", "none", ""), "does not exist"),
        (grep("a", ".git", ""), "not searched"),
        (glob("[a"), "not a valid glob"),
        (glob(&"{a,".repeat(300)), "not a valid glob"),
    ] {
        rig.call(request).assert_error(expected);
    }
}

#[test]
fn huge_files_and_lines_are_paged() {
    let long = "é".repeat(5 << 20);
    let rig = Rig::new("ask").with("f", format!("a\n{long}needle\nlast"));

    let outcome = rig.call(page("f", 2, 5));
    let expected = format!("2\t{}…\n3\tlast\n\n[Lines ending in …", &long[..4000]);
    assert!(outcome.success().starts_with(&expected));

    let expected = format!("f:2:…{}needle", &long[..100]);
    assert_eq!(rig.call(grep("needle", "", "")).success(), expected);
}

#[test]
fn long_results_end_with_a_way_to_the_rest() {
    let rig = Rig::new("ask")
        .with("short", "x\n".repeat(3000))
        .with("wide", format!("{}\n", "y".repeat(290)).repeat(300));
    for number in 0..501 {
        rig.put(&format!("many/{number}"), "");
    }
    for (request, expected) in [
        (read("short"), "offset=2001"),
        (read("wide"), "offset=112"),
        (grep("x", "", ""), "first 200"),
        (grep("y", "", ""), "Narrow"),
        (glob("many/*"), "first 500"),
    ] {
        let outcome = rig.call(request);
        let (body, note) = outcome.success().split_once("\n\n").unwrap();
        assert!(
            body.len() <= MAX_OUTPUT_BYTES && note.contains(expected),
            "{note}"
        );
    }
}

#[test]
fn searches_cover_the_project_and_nothing_else() {
    let rig = Rig::new("ask")
        .with(".gitignore", "target/\n*.log\n")
        .with(".ci/run", "hit")
        .with("src/b.rs", "miss\r\nhit\r\n")
        .with("src/a.rs", "HIT")
        .with("src/deep/c.txt", b"miss\rhit caf\xe9")
        .with("src/x.log", "hit")
        .with("target/d.rs", "hit")
        .with("vendor/.git/config", "hit")
        .with("binary", "hit\0")
        .with("wide", b"\xff\xfeh\0i\0t\0")
        .with("../out/e.rs", "hit");
    rig.link("folder-link", "../out");
    rig.link("file-link", "../out/e.rs");
    rig.fifo("fifo");
    let absolute = rig.path("src/*.rs");
    let nothing = "[No files match. To look in every folder, start with **/.]";
    #[rustfmt::skip]
    let cases = [
        (glob("**/*.rs"), "src/a.rs\nsrc/b.rs"),
        (glob(absolute.to_str().unwrap()), "src/a.rs\nsrc/b.rs"),
        (glob("./src/"), "src/a.rs\nsrc/b.rs"),
        (glob("src/a.rs"), "src/a.rs"),
        (glob("{.ci,src/deep}/*"), ".ci/run\nsrc/deep/c.txt"),
        (glob("target/*"), "target/d.rs"),
        (glob("*.rs"), nothing),
        (glob("**/config"), nothing),
        (glob("*/../../out/*"), nothing),
        (grep("hit", "", ""), ".ci/run:1:hit\nsrc/b.rs:2:hit\nsrc/deep/c.txt:2:hit caf\u{fffd}\nwide:1:hit"),
        (grep("(?i)^hit$", "src", ""), "src/a.rs:1:HIT\nsrc/b.rs:2:hit"),
        (grep("hit", "src/b.rs", "*.rs"), "src/b.rs:2:hit"),
        (grep("hit", "src", "src/*.rs"), "src/b.rs:2:hit"),
        (grep("hit", "src", "!*.txt"), "src/b.rs:2:hit"),
        (grep("hit", "", "../out/*"), "[No matches.]"),
    ];
    for (request, expected) in cases {
        assert_eq!(rig.call(request.clone()).success(), expected, "{request:?}");
    }
}

#[test]
fn ignore_files_above_a_repository_do_not_apply() {
    let rig = Rig::new("ask")
        .with("../.gitignore", "*")
        .with(".git/HEAD", "")
        .with("a", "");
    assert_eq!(rig.call(glob("**")).success(), "a");
}

#[test]
fn a_stop_returns_the_results_of_a_walk_that_is_stuck() {
    let rig = Rig::new("ask").with("a", "").with("b/c", "");
    // The walk blocks on this ignore file for as long as the writer stays open.
    let fifo = rig.fifo("b/.gitignore");
    let writer = Monitor::<Option<std::fs::File>>::default();
    let opened = writer.clone();
    std::thread::spawn(move || {
        let file = std::fs::File::create(fifo).ok();
        opened.update(|writer| *writer = file);
    });
    let outcome = rig.stop(glob("**"), || {
        writer.wait_until("the walk", Option::is_some)
    });
    outcome.assert_error("a\n\n[Stopped");
}

#[test]
fn grep_shows_context_ignores_case_or_lists_files() {
    let rig = Rig::new("ask")
        .with("a", "1\nx\n3\n4\n5\nX\n")
        .with("b", "x\nx\n");
    for (mut options, expected) in [
        (
            serde_json::json!({"context": 1, "path": "a"}),
            "a-1-1\na:2:x\na-3-3",
        ),
        (
            serde_json::json!({"context": 1, "path": "a", "ignore_case": true}),
            "a-1-1\na:2:x\na-3-3\n--\na-5-5\na:6:X",
        ),
        (
            serde_json::json!({"files_only": true, "context": 1}),
            "a\nb",
        ),
    ] {
        options["pattern"] = "x".into();
        assert_eq!(rig.call(tests::call("grep", options)).success(), expected);
    }
}

#[test]
fn an_image_that_no_provider_takes_is_refused_with_the_fix() {
    let (png, mut wide) = (crate::daily::PNG, crate::daily::PNG.to_vec());
    wide[16..20].copy_from_slice(&8001_u32.to_be_bytes());
    for (bytes, problem) in [
        (wide, "Scale it down"),
        ([png, &[0; 4 << 20]].concat(), "Scale it down"),
        (b"<html>".to_vec(), "is no PNG"),
        (png[..12].to_vec(), "is no PNG"),
    ] {
        Rig::new("ask")
            .with("a.PNG", bytes)
            .call(tests::read("a.PNG"))
            .assert_error(problem);
    }
}
