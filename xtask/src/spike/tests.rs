//! Records the real server once, then spoils the evidence in one way at a time.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::evidence::Evidence;
use super::judge::{Answer, Findings, Verdict};
use super::scenario::SUBAGENTS;
use super::simulated::{self, Kind};
use super::{probe, report};
use crate::server::{Profile, ServerArgs};
use crate::wire::{Sender, Wire};

fn recorded(kind: Kind) -> Evidence {
    static ALL: LazyLock<[Evidence; 3]> = LazyLock::new(|| {
        let server = ServerArgs::default().path(Profile::Debug).unwrap();
        Kind::ALL.map(|kind| simulated::play(kind, &server).unwrap())
    });
    ALL[kind as usize].clone()
}

/// `answers` has a letter for each question in the report's order: `y`, `n`, `-` or `?`.
#[track_caller]
fn check(kind: Kind, spoil: impl FnOnce(&mut Evidence), answers: &str, verdict: Verdict) -> bool {
    let mut evidence = recorded(kind);
    spoil(&mut evidence);
    let found = Findings::of(&evidence);
    let letters = [
        &found.own_sessions,
        &found.kept_untold,
        &found.opened_by_server,
        &found.kept_announced,
        &found.shown_live,
        &found.shown_reopened,
        &found.continues,
    ]
    .map(|finding| match finding.answer {
        Answer::Yes => "y",
        Answer::No => "n",
        Answer::Untried => "-",
        Answer::Unclear => "?",
    });
    let section = report::section(kind.description(), &found);
    assert_eq!(
        (&*letters.concat(), found.verdict()),
        (answers, verdict),
        "{section}"
    );
    found.works()
}

fn lose(wire: &mut Wire, is_lost: impl Fn(&Value) -> bool) {
    wire.0.retain(|line| !line.update().is_some_and(&is_lost));
}

fn reply(wire: &mut Wire, from: Sender, id: &Value, key: &str, body: Value) {
    let mut lines = wire.0.iter_mut().filter(|it| it.from == from);
    let line = lines.find(|it| it.message["id"] == *id && it.message.get("method").is_none());
    line.unwrap().message = json!({"id": id, key: body});
}

#[test]
fn the_server_works_with_each_kind_of_client() {
    assert!(check(Kind::Accepting, |_| (), "yyn-yyy", Verdict::Go));
    assert!(check(Kind::ZedLike, |_| (), "ynn-yyy", Verdict::NoGo));
    assert!(check(Kind::Native, |_| (), "y-nyyyy", Verdict::GoOnceTold));
}

#[test]
fn a_server_without_child_sessions_gets_no_verdict() {
    let spoil = |it: &mut Evidence| {
        let root = it.live.call("session/prompt").unwrap().session().to_owned();
        let lines = &mut it.live.0;
        lines.retain(|line| line.update().is_none() || line.session() == root);
    };
    assert!(!check(
        Kind::Accepting,
        spoil,
        "n-n-yny",
        Verdict::Undecided
    ));
}

#[test]
fn a_log_and_a_probe_that_disagree_settle_nothing() {
    let silent_log = |it: &mut Evidence| it.dropped.live = 0;
    assert!(!check(
        Kind::ZedLike,
        silent_log,
        "y?n-yyy",
        Verdict::Undecided
    ));
    let one_drop = |it: &mut Evidence| it.dropped.live = 1;
    assert!(!check(
        Kind::Accepting,
        one_drop,
        "y?n-yyy",
        Verdict::Undecided
    ));
    let no_replies = |it: &mut Evidence| it.live.0.retain(|line| !probe::is_answer(line));
    assert!(!check(
        Kind::Accepting,
        no_replies,
        "y??-yyy",
        Verdict::Undecided
    ));
}

#[test]
fn a_client_that_serves_session_new_is_a_go() {
    let spoil = |it: &mut Evidence| {
        reply(
            &mut it.live,
            Sender::Client,
            &json!(probe::OPEN),
            "result",
            json!({}),
        );
    };
    assert!(check(Kind::ZedLike, spoil, "yny-yyy", Verdict::GoOnceTold));
}

#[test]
fn a_client_that_ignores_announcements_is_a_no_go() {
    let spoil = |it: &mut Evidence| {
        it.dropped.live = 1;
        reply(
            &mut it.live,
            Sender::Client,
            &json!(probe::READ),
            "error",
            json!({}),
        );
    };
    assert!(!check(Kind::Native, spoil, "y-nnnyy", Verdict::NoGo));
}

#[test]
fn a_session_that_is_not_announced_counts_as_untold() {
    let spoil =
        |it: &mut Evidence| lose(&mut it.live, |it| it["sessionUpdate"] == "subagent_update");
    check(Kind::Native, spoil, "yyn-yyy", Verdict::Go);
}

#[test]
fn an_answer_missing_from_its_card_fails() {
    let spoil = |it: &mut Evidence| {
        lose(&mut it.live, |update| {
            update.get("toolCallId").is_some() && update.to_string().contains(SUBAGENTS[1].answer)
        });
    };
    assert!(!check(Kind::ZedLike, spoil, "ynn-nyy", Verdict::NoGo));
}

#[test]
fn a_replay_with_a_gap_fails() {
    for kind in ["user_message_chunk", "agent_message_chunk"] {
        let spoil = |it: &mut Evidence| lose(&mut it.reopened, |it| it["sessionUpdate"] == kind);
        assert!(!check(Kind::ZedLike, spoil, "ynn-yny", Verdict::NoGo));
    }
    let dropped = |it: &mut Evidence| it.dropped.reopening = 1;
    assert!(!check(
        Kind::Native,
        dropped,
        "y-nyyny",
        Verdict::GoOnceTold
    ));
}

#[test]
fn a_second_turn_that_does_not_end_well_fails() {
    for (key, body) in [
        ("error", json!({})),
        ("result", json!({"stopReason": "refusal"})),
    ] {
        let spoil = |it: &mut Evidence| {
            let id = it.reopened.call("session/prompt").unwrap().message["id"].clone();
            reply(&mut it.reopened, Sender::Server, &id, key, body);
        };
        assert!(!check(Kind::ZedLike, spoil, "ynn-yyn", Verdict::NoGo));
    }
    let never_reopened = |it: &mut Evidence| it.reopened = Wire::default();
    assert!(!check(
        Kind::ZedLike,
        never_reopened,
        "ynn-ynn",
        Verdict::NoGo
    ));
}
