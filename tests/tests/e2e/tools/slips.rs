//! A small slip by a model gets the right result, or an error that shows the fix.

use serde_json::json;
use tests::{call, edit, read, task, text};

use super::rig::{Rig, glob, grep};
use crate::support::{assert_contains, assert_lacks};

#[test]
fn an_edit_that_almost_matches_shows_the_real_lines_and_the_difference() {
    let rig = Rig::new("accept-edits");
    #[rustfmt::skip]
    let cases = [
        ("say(\u{201c}late\u{201d})", "say(\"late\")", r#"has "say(\u{201c}late"#),
        ("price = 10\u{a0}EUR", "price = 10 EUR", r"10\u{a0}EUR"),
        ("if ready:\n\tstart()", "if ready:\n    start()", r#"Line 4 has "\tstart()"#),
        ("let total = sum(all);", "3\tlet total = sum(all);", r#"old_text has "3\tlet"#),
        ("fn first_step(a: u8) {", "fn first_step(a: u16) {", "u8) {\" where"),
    ];
    for (real, sent, difference) in cases {
        rig.put("f", format!("one\ntwo\n{real}\nlast\n"));
        let outcome = rig.call(edit("f", sent, "x"));
        outcome.assert_error(&format!("are:\n3\t{}\n", real.lines().next().unwrap()));
        outcome.assert_error(difference);
    }
}

#[test]
fn a_misspelt_path_names_the_real_one() {
    let rig = Rig::new("ask").with("src/parser.rs", "");
    rig.call(read("src/Praser.rs")).assert_error("`parser.rs`");
    rig.call(read("scr/parser.rs")).assert_error("`src`");
    assert_lacks(&rig.call(read("src/lexer.rs")).text, "similar");
}

#[test]
fn brackets_and_braces_also_match_themselves() {
    let rig = Rig::new("ask");
    for folder in ["[id]", "[user-id]", "[[...all]]", "{{name}}", "v1", "v3"] {
        rig.put(&format!("app/{folder}/page"), "hit");
    }
    for folder in ["[id]", "[user-id]", "[[...all]]", "{{name}}"] {
        let (pattern, path) = (format!("app/{folder}/*"), format!("app/{folder}/page"));
        assert_eq!(rig.call(glob(&pattern)).success(), path);
        assert_eq!(
            rig.call(grep("hit", "", &pattern)).success(),
            format!("{path}:1:hit")
        );
    }
    assert_eq!(rig.call(glob("app/v[12]/*")).success(), "app/v1/page");
}

#[test]
fn a_call_written_as_text_is_asked_for_again_and_is_never_a_success() {
    let rig = Rig::new("ask").with("f", "a");
    let written = || text(r#"<tool_call>{"name": "read", "arguments": {"path": "f"}}</tool_call>"#);
    rig.test.model.reply("lead", [written()]);
    assert_eq!(rig.call(read("f")).success(), "1\ta");
    assert_contains(
        &rig.test.model.last_request("lead").user_text(),
        "was written as text",
    );

    rig.test.model.always("worker", [written()]);
    assert_contains(&rig.call(task("worker", "read it")).text, "did not finish");
    assert_eq!(rig.test.model.requests("worker").len(), 3);
}

#[test]
fn a_model_that_repeats_itself_is_told_and_then_stopped() {
    let rig = Rig::new("ask");
    rig.test
        .model
        .always("worker", [grep("none", "", ""), glob("*")]);

    assert_contains(&rig.call(task("worker", "look")).text, "kept repeating");

    let requests = rig.test.model.requests("worker");
    let is_told = |number: usize| requests[number].raw_body.contains("same result");
    assert!(
        requests.len() <= 11 && !is_told(2) && is_told(4),
        "{}",
        requests.len()
    );
}

#[test]
fn a_call_whose_result_follows_other_work_is_no_repeat() {
    let rig = Rig::new("accept-edits").with("f", "0");
    for step in 0..12 {
        let change = edit("f", &step.to_string(), &(step + 1).to_string());
        rig.test.model.reply("lead", [change, glob("*")]);
    }
    rig.test.session.prompt("Go").finish();
    assert_lacks(&rig.test.model.last_request("lead").raw_body, "same result");
}

#[test]
fn a_report_before_a_last_call_reaches_the_parent() {
    let (rig, report) = (Rig::new("ask"), "A finding. ".repeat(30));
    rig.test.model.reply("worker", [text(&report), glob("*")]);
    rig.test
        .model
        .reply("worker", [text("<think>Over.</think>Done.")]);
    let outcome = rig.call(task("worker", "review"));
    assert!(
        outcome
            .text
            .starts_with(&format!("{}\n\nDone.", report.trim())),
        "{}",
        outcome.text
    );
}

#[test]
fn a_runaway_reply_is_not_run_and_not_kept() {
    let rig = Rig::new("ask");
    let calls: Vec<_> = (0..1001)
        .map(|n| call("read", json!({"path": n})))
        .collect();
    assert_contains(&rig.start(calls).error().message, "1001 tool calls");
    assert!(rig.test.session.transcript().rows.is_empty());
    rig.test.session.prompt("Go on").finish();
    assert_eq!(rig.test.model.last_request("lead").results(), [""; 0]);
}

#[test]
fn a_small_edit_among_long_lines_shows_little() {
    let filler = "x".repeat(200_000);
    let rig = Rig::new("accept-edits").with("f", format!("{filler}\nold {filler} old {filler}\n"));
    let request = json!({"path": "f", "old_text": "old", "new_text": "new", "replace_all": true});
    let content = rig.call(call("edit", request)).row.fields["content"].to_string();
    assert!(
        content.len() < 5000 && content.matches("new ").count() == 2,
        "{}",
        content.len()
    );
}
