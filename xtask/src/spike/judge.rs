//! Answers the spike's questions from the evidence alone.

use std::collections::BTreeSet;

use serde_json::Value;

use super::evidence::Evidence;
use super::probe;
use super::scenario::{SUBAGENTS, Subagent};
use crate::wire::{Sender, Wire, text_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    Yes,
    No,
    /// The run never put the client in that position.
    Untried,
    /// The observations disagree, or one is missing.
    Unclear,
}

impl From<bool> for Answer {
    fn from(is_so: bool) -> Self {
        if is_so { Self::Yes } else { Self::No }
    }
}

/// An answer, and the observation that it rests on.
#[derive(Debug)]
pub(super) struct Finding {
    pub(super) answer: Answer,
    pub(super) seen: String,
}

fn finding(answer: impl Into<Answer>, seen: impl Into<String>) -> Finding {
    Finding {
        answer: answer.into(),
        seen: seen.into(),
    }
}

/// The outcomes of RFC-0027's phase 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Go,
    /// The RFC's alternative path: the server first makes the session known.
    GoOnceTold,
    NoGo,
    Undecided,
}

#[derive(Debug)]
pub(super) struct Findings {
    pub(super) own_sessions: Finding,
    pub(super) kept_untold: Finding,
    pub(super) opened_by_server: Finding,
    pub(super) kept_announced: Finding,
    pub(super) shown_live: Finding,
    pub(super) shown_reopened: Finding,
    pub(super) continues: Finding,
}

impl Findings {
    pub(super) fn of(evidence: &Evidence) -> Self {
        let turn = Turn::of(evidence);
        let (kept_untold, kept_announced) = if turn.sent == 0 {
            let untried = || finding(Answer::Untried, "no subagent sent an update");
            (untried(), untried())
        } else if turn.all_announced() {
            let seen = "every session was announced before its first update";
            (finding(Answer::Untried, seen), turn.kept())
        } else {
            let seen = "sessions came unannounced; announcing needs the `subagents` capability";
            (turn.kept(), finding(Answer::Untried, seen))
        };
        Self {
            own_sessions: turn.own_sessions(),
            kept_untold,
            opened_by_server: turn.opened_by_server(),
            kept_announced,
            shown_live: turn.shown_live(),
            shown_reopened: turn.shown_reopened(),
            continues: turn.continues(),
        }
    }

    pub(super) fn verdict(&self) -> Verdict {
        use Answer::{No, Yes};
        let told = (self.opened_by_server.answer, self.kept_announced.answer);
        match (self.own_sessions.answer, self.kept_untold.answer, told) {
            (Yes, Yes, _) => Verdict::Go,
            (Yes, _, (Yes, _) | (_, Yes)) => Verdict::GoOnceTold,
            (Yes, No, (No, _)) | (Yes, _, (No, No)) => Verdict::NoGo,
            _ => Verdict::Undecided,
        }
    }

    /// Whether there is a verdict, and a user sees the subagents whatever it is.
    pub(super) fn works(&self) -> bool {
        let promises = [&self.shown_live, &self.shown_reopened, &self.continues];
        self.verdict() != Verdict::Undecided && promises.iter().all(|it| it.answer == Answer::Yes)
    }
}

/// The evidence, with the first turn's sessions picked out.
struct Turn<'a> {
    evidence: &'a Evidence,
    root: &'a str,
    /// The subagents that answered in a session of their own, with its id.
    children: Vec<(&'a Subagent, &'a str)>,
    /// The number of updates under any id but the root's.
    sent: usize,
}

impl<'a> Turn<'a> {
    fn of(evidence: &'a Evidence) -> Self {
        let live = &evidence.live;
        let root = live.call("session/prompt").map_or("", |it| it.session());
        let others = || live.updates().map(|(id, _)| id).filter(|id| *id != root);
        let mut ids: BTreeSet<_> = others().collect();
        let children = SUBAGENTS.iter().filter_map(|subagent| {
            let id = *ids.iter().find(|id| has_answer(live, id, subagent))?;
            ids.remove(id);
            Some((subagent, id))
        });
        Self {
            evidence,
            root,
            children: children.collect(),
            sent: others().count(),
        }
    }

    fn own_sessions(&self) -> Finding {
        let (is_all, share) = share(self.children.len());
        let sent = self.sent;
        finding(
            is_all,
            format!("{share} answered under ids of their own, in {sent} updates"),
        )
    }

    fn all_announced(&self) -> bool {
        let mut known = BTreeSet::from([self.root]);
        self.evidence.live.updates().all(|(id, update)| {
            if update["sessionUpdate"] == "subagent_update" {
                known.extend(update["sessionId"].as_str());
            }
            known.contains(id)
        })
    }

    /// A log with no dropped update proves nothing, so the probe has to agree with the log.
    fn kept(&self) -> Finding {
        let (dropped, sent) = (self.evidence.dropped.live, self.sent);
        let (served, reply) = self.probed(probe::READ);
        let answer = match served {
            Answer::Yes if dropped == 0 => Answer::Yes,
            Answer::No if dropped > 0 => Answer::No,
            _ => Answer::Unclear,
        };
        let seen =
            format!("it dropped {dropped} of {sent}; a request under such an id got {reply}");
        finding(answer, seen)
    }

    fn opened_by_server(&self) -> Finding {
        let (served, reply) = self.probed(probe::OPEN);
        finding(served, format!("the request got {reply}"))
    }

    /// Whether the client served a probe, and its reply in words.
    fn probed(&self, id: &str) -> (Answer, String) {
        let live = &self.evidence.live;
        let mut probes = live.0.iter().filter(|it| it.from == Sender::Probe);
        let request = probes.find(|it| it.message["id"] == id);
        let response = request.and_then(|it| live.response(it));
        let served = response.map_or(Answer::Unclear, |it| it.get("result").is_some().into());
        (served, describe(response))
    }

    fn shown_live(&self) -> Finding {
        let (is_all, in_sessions) = share(self.children.len());
        if is_all && self.kept().answer == Answer::Yes {
            return finding(true, format!("{in_sessions}, in their own sessions"));
        }
        let is_in_a_tool_call = |subagent: &&Subagent| {
            self.evidence.live.updates().any(|(id, update)| {
                id == self.root
                    && update.get("toolCallId").is_some()
                    && text_of(&update["content"]).contains(subagent.answer)
            })
        };
        let (is_all, share) = share(SUBAGENTS.iter().filter(is_in_a_tool_call).count());
        finding(is_all, format!("{share}, inside the lead's tool calls"))
    }

    fn shown_reopened(&self) -> Finding {
        let replay = self.evidence.reopened.before_prompt();
        let is_whole = |(subagent, id): &&(&Subagent, &str)| {
            let asked = replay.text(id, &["user_message_chunk", "session_message"]);
            asked.contains(subagent.task) && has_answer(&replay, id, subagent)
        };
        let (is_all, share) = share(self.children.iter().filter(is_whole).count());
        let loads = replay.0.iter().filter(|it| it.calls("session/load"));
        let loads = loads.filter(|it| it.session() != self.root).count();
        let dropped = self.evidence.dropped.reopening;
        finding(
            is_all && dropped == 0,
            format!("{share} replayed; it asked for {loads} by id and dropped {dropped} updates"),
        )
    }

    fn continues(&self) -> Finding {
        let wire = &self.evidence.reopened;
        let prompt = wire.call("session/prompt");
        let Some(prompt) = prompt.filter(|it| it.session() == self.root) else {
            return finding(false, "no second prompt was sent in the same session");
        };
        let response = wire.response(prompt);
        match response.and_then(|it| it["result"]["stopReason"].as_str()) {
            Some(reason) => finding(
                reason == "end_turn",
                format!("a second turn ended with {reason}"),
            ),
            None => finding(false, format!("a second prompt got {}", describe(response))),
        }
    }
}

fn has_answer(wire: &Wire, session: &str, subagent: &Subagent) -> bool {
    let said = wire.text(session, &["agent_message_chunk"]);
    said.contains(subagent.answer)
}

/// Whether `count` is all the subagents, and the count in words.
fn share(count: usize) -> (bool, String) {
    let all = SUBAGENTS.len();
    (count == all, format!("{count} of {all} subagents"))
}

fn describe(response: Option<&Value>) -> String {
    match response.map(|it| it.get("error")) {
        None => "no response".to_owned(),
        Some(None) => "a result".to_owned(),
        Some(Some(error)) => format!("error {} {}", error["code"], error["message"]),
    }
}
