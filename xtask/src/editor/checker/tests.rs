use serde_json::json;

use super::*;

/// Plays messages into a turn of session `s`, and returns the first rule that they break.
fn check(messages: &[Value]) -> RuleResult {
    let mut checker = Checker::default();
    checker.open("s".to_owned());
    checker.expect(1.into(), "session/prompt", &json!({"sessionId": "s"}));
    messages
        .iter()
        .try_for_each(|message| checker.receive(message))
}

fn update(session: &str, kind: &str, status: &str) -> Value {
    let update = json!({"sessionUpdate": kind, "toolCallId": "t", "status": status});
    json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": session, "update": update}})
}

fn start() -> Value {
    update("s", "tool_call", "pending")
}

fn end() -> Value {
    update("s", "tool_call_update", "failed")
}

fn response() -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "result": {"stopReason": "cancelled"}})
}

#[test]
fn a_sound_turn_passes() {
    assert_eq!(check(&[start(), end(), response()]), Ok(()));
}

#[test]
fn only_a_row_that_a_load_found_running_elsewhere_may_end_again() {
    for (title, may) in [("This turn is running elsewhere.", true), ("Other", false)] {
        let mut aside = update("s", "tool_call", "completed");
        aside["params"]["update"]["toolCallId"] = "aside".into();
        aside["params"]["update"]["title"] = title.into();
        let mut checker = Checker::default();
        checker.expect(1.into(), "session/load", &json!({"sessionId": "s"}));
        for message in [start(), end(), aside, response()] {
            checker.receive(&message).unwrap();
        }
        checker.expect(2.into(), "session/prompt", &json!({"sessionId": "s"}));

        assert_eq!(checker.receive(&end()).is_ok(), may);
        assert!(checker.receive(&end()).is_err());
    }
}

#[test]
fn each_broken_rule_is_named() {
    let cases = [
        (vec![start(), response()], "outlives its turn"),
        (vec![start(), end(), start()], "used twice"),
        (vec![start(), end(), end()], "after its end"),
        (vec![end()], "unknown tool call"),
        (vec![response(), response()], "no open request"),
        (vec![response(), start()], "CANCEL-002"),
        (
            vec![update("other", "tool_call", "pending")],
            "unknown session",
        ),
        (vec![update("s", "notice", "")], "CLIENTCAP-004"),
        (vec![update("s", "subagent_update", "")], "CLIENTCAP-007"),
    ];
    for (messages, rule) in cases {
        let broken = check(&messages).unwrap_err();
        assert!(broken.contains(rule), "{broken:?} should mention {rule:?}");
    }
}

#[test]
fn a_reload_forgets_the_rows_when_its_replay_starts() {
    let mut first = update("s", "user_message_chunk", "");
    first["params"]["update"]["messageId"] = "prompt-1".into();
    let loaded = json!({"jsonrpc": "2.0", "id": 2, "result": {}});
    let reload = |messages: &[&Value]| {
        let mut checker = Checker::default();
        checker.open("s".to_owned());
        checker.expect(1.into(), "session/prompt", &json!({"sessionId": "s"}));
        checker.receive(&start())?;
        checker.expect(2.into(), "session/load", &json!({"sessionId": "s"}));
        messages.iter().try_for_each(|it| checker.receive(it))
    };

    assert_eq!(reload(&[&end(), &first, &start(), &end(), &loaded]), Ok(()));
    assert!(reload(&[&first, &end()]).is_err());
    assert!(reload(&[&start()]).is_err());
    assert!(reload(&[&loaded]).is_err());
}
