//! A user who does anything at any time, and seldom waits for the reply.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use tests::{Editor, Fixture, Pending, Permission, Session};

use super::model::{DELEGATES, ErraticModel, MAKE_CHANGE};
use super::pick;
use crate::support::steer;

pub(super) const STEERING: &str = "_session/steering";
/// How each message of the user starts.
pub(super) const MESSAGE: &str = "Message #";

/// How long the user watches a quiet server. This only shapes the run; no check depends on it.
const PATIENCE: Duration = Duration::from_millis(25);

/// How many requests other than prompts may be open before the user waits.
const MOST_AHEAD: usize = 3;

/// The user works in this many of the newest sessions.
const SESSIONS_IN_USE: usize = 3;

pub(super) struct User<'a> {
    test: &'a Fixture,
    editor: &'a Editor,
    model: &'a ErraticModel,
    rng: Rng,
    roots: Vec<Session>,
    /// Whether the permission mode must stay as it is.
    pub(super) keeps_mode: bool,
    /// Every request so far.
    pub(super) sent: Vec<Sent>,
    /// The requests in `sent` that will bring a new session.
    opening: Vec<usize>,
}

pub(super) struct Sent {
    pub(super) method: &'static str,
    pub(super) session: String,
    /// The text of a prompt or a message.
    pub(super) text: String,
    pub(super) reply: Pending,
}

impl<'a> User<'a> {
    pub(super) fn new(
        test: &'a Fixture,
        editor: &'a Editor,
        model: &'a ErraticModel,
        rng: Rng,
    ) -> Self {
        Self {
            test,
            editor,
            model,
            rng,
            roots: Vec::new(),
            keeps_mode: false,
            sent: Vec::new(),
            opening: Vec::new(),
        }
    }

    pub(super) fn adopt(&mut self, session: Session) {
        self.roots.push(session);
    }

    /// Does one thing, and then perhaps watches for a while.
    pub(super) fn act(&mut self) {
        self.keep_pace();
        self.adopt_new_sessions();
        let in_use = &self.roots[self.roots.len().saturating_sub(SESSIONS_IN_USE)..];
        let root = pick(&mut self.rng, in_use);
        let newest = self.editor.children().into_iter().rev().take(5);
        // A generator of its own, so that the children so far do not change what comes later.
        let child = self.rng.fork().choice(newest).unwrap_or(root.clone());
        let label = format!(
            "{}#{}",
            pick(&mut self.rng, &DELEGATES[..6]),
            self.rng.u8(1..3)
        );
        match self.rng.u8(..132) {
            0..24 => self.prompt(&root),
            24..36 => self.answer_questions(),
            36..44 => self.model.stall(),
            44..49 => root.cancel(),
            49..54 => child.cancel(),
            54..57 => self.withdraw_a_request(),
            57..64 => self.send("session/load", &root),
            64..70 => self.send("session/load", &child),
            70..72 => self.send("session/resume", &root),
            72..74 => self.send("session/fork", &root),
            74..77 => self.send("session/new", &root),
            77..81 => {
                self.send("session/close", &root);
                self.watch();
                let method = pick(&mut self.rng, &["session/load", "session/resume"]);
                self.send(method, &root);
            }
            81..83 => self.send("session/close", &child),
            83 => self.send("session/close", &root),
            84 => self.send("session/delete", &root),
            85 => {
                let methods = [
                    "session/delete",
                    "session/fork",
                    "session/resume",
                    "session/list",
                ];
                let method = pick(&mut self.rng, &methods);
                self.send(method, &child);
            }
            86..90 if !self.keeps_mode => self.choose(
                &root,
                "mode",
                &[
                    "ask",
                    "read-only",
                    "accept-edits",
                    "sandboxed",
                    "allow-all",
                    "allow-all",
                ],
            ),
            90..93 => self.choose(
                &root,
                "agent",
                &["lead", "lead", "worker", "random", "nobody"],
            ),
            93 => self.choose(&root, "model", &["mock:lead", "mock:tester"]),
            94..96 => self.editor.stop_reading(),
            100..106 => self.steer(&root, &root),
            106..114 => {
                let target = if child.id == root.id {
                    self.editor.session(&label)
                } else {
                    child
                };
                self.steer(&target, &root);
            }
            114..117 => self.choose(&root, "subagents", &[&format!("stop:{label}")]),
            117..124 => {
                let prompts = [
                    "/continue".to_owned(),
                    format!("/stop {label}"),
                    format!("/tell {label} {}", self.message()),
                ];
                let text = pick(&mut self.rng, &prompts);
                root.cancel();
                self.note("session/prompt", &root, text.clone(), root.prompt(&text));
            }
            124..130 => self.handle_changes(&root, &label),
            130..132 => self.wait_for_a_change(&root),
            _ => self.editor.resume_reading(),
        }
        self.watch();
    }

    pub(super) fn prompt(&mut self, session: &Session) {
        let mut text = format!("Prompt #{}.", self.rng.u32(..));
        if self.rng.u8(..4) == 0 {
            text = format!("/{} {text}", pick(&mut self.rng, &DELEGATES));
        }
        let reply = session.prompt(&text);
        self.note("session/prompt", session, text, reply);
    }

    fn handle_changes(&mut self, root: &Session, label: &str) {
        let commands = [
            "/undo",
            "/undo",
            "/changes",
            "/undo LABEL",
            "/apply LABEL",
            "/diff LABEL",
        ];
        let text = pick(&mut self.rng, &commands).replace("LABEL", label);
        root.cancel();
        self.note("session/prompt", root, text.clone(), root.prompt(&text));
    }

    /// At the usual pace, few tasks would get as far as a landing.
    fn wait_for_a_change(&mut self, root: &Session) {
        self.editor.resume_reading();
        self.start_change(root);
        self.settle();
        if self.rng.bool() {
            self.handle_changes(root, "worker#1");
        }
    }

    fn start_change(&mut self, root: &Session) {
        root.cancel();
        self.settle();
        let text = format!(
            "/{} {MAKE_CHANGE} #{}.",
            pick(&mut self.rng, &["worker", "race", "tester"]),
            self.rng.u32(..)
        );
        self.note("session/prompt", root, text.clone(), root.prompt(&text));
    }

    /// Kills the server at some step of a change, often as it lands.
    pub(super) fn kill_during_work(&mut self) {
        self.start_change(&self.editor.new_session(&self.test.dirs.workspace()));
        let (before, steps) = (self.editor.message_count(), self.rng.usize(1..80));
        let is_landing = || {
            self.editor.received()[before..]
                .iter()
                .any(|it| it.to_string().contains("Land the change"))
        };
        for _ in 0..steps {
            if self.sent.iter().all(|it| it.reply.is_answered()) || is_landing() {
                break;
            }
            self.editor
                .new_permissions()
                .into_iter()
                .for_each(Permission::allow);
            self.editor.listen(1, 10 * PATIENCE);
        }
        self.editor
            .listen(usize::MAX / 2, PATIENCE * self.rng.u32(..4));
        self.editor.kill();
    }

    fn message(&mut self) -> String {
        format!("{MESSAGE}{}.", self.rng.u64(..))
    }

    fn steer(&mut self, agent: &Session, root: &Session) {
        let text = self.message();
        self.note(STEERING, root, text.clone(), steer(agent, &text));
    }

    /// Lets all work run to its end, with no cancel, and waits for every reply.
    pub(super) fn settle(&mut self) {
        self.model.release();
        loop {
            let count = self.editor.message_count();
            if self.sent.iter().all(|it| it.reply.is_answered()) {
                return;
            }
            self.answer_questions();
            self.editor.wait_for_more_than(count);
        }
    }

    /// Keeps a slow machine's run from being one burst of requests.
    fn keep_pace(&self) {
        let is_due = |it: &&Sent| it.method != "session/prompt" && !it.reply.is_answered();
        if let Some(request) = self.sent.iter().filter(is_due).nth_back(MOST_AHEAD) {
            self.editor.resume_reading();
            request.reply.response();
        }
    }

    fn watch(&mut self) {
        let messages = pick(&mut self.rng, &[0, 0, 1, 3, 10, 30]);
        self.editor.listen(messages, PATIENCE);
    }

    /// Sends a request that needs no more than a session and a folder.
    fn send(&mut self, method: &'static str, session: &Session) {
        if matches!(method, "session/new" | "session/fork") {
            self.opening.push(self.sent.len());
        }
        let reply = session.open_by(method, &self.test.dirs.workspace());
        self.note(method, session, String::new(), reply);
    }

    fn choose(&mut self, session: &Session, option: &str, values: &[&str]) {
        let method = "session/set_config_option";
        let params = json!({"configId": option, "value": pick(&mut self.rng, values)});
        self.note(
            method,
            session,
            String::new(),
            session.request(method, params),
        );
    }

    fn note(&mut self, method: &'static str, session: &Session, text: String, reply: Pending) {
        let session = session.id.clone();
        self.sent.push(Sent {
            method,
            session,
            text,
            reply,
        });
    }

    fn adopt_new_sessions(&mut self) {
        let is_answered = |index: &mut usize| self.sent[*index].reply.is_answered();
        for index in self.opening.extract_if(.., is_answered) {
            let response = self.sent[index].reply.response();
            let id = response["result"]["sessionId"].as_str();
            self.roots.extend(id.map(|id| self.editor.session(id)));
        }
    }

    fn withdraw_a_request(&mut self) {
        let open = self.sent.iter().filter(|it| !it.reply.is_answered());
        let ids: Vec<_> = open.map(|it| it.reply.id()).collect();
        let id = self.rng.fork().choice(ids).unwrap_or(0.into());
        self.editor
            .notify("$/cancel_request", json!({"requestId": id}));
    }

    /// Answers permission requests in any order, including withdrawn ones.
    fn answer_questions(&mut self) {
        let rng = &mut self.rng.fork();
        let mut questions = self.editor.new_permissions();
        rng.shuffle(&mut questions);
        for question in questions {
            let odd = [
                json!({"result": {"outcome": {"outcome": "cancelled"}}}),
                json!({"result": {"outcome": {"outcome": "selected", "optionId": "other"}}}),
                json!({"result": 7}),
                json!({"error": {"code": -32603, "message": "No"}}),
            ];
            match rng.u8(..6) {
                0 => question.respond(pick(rng, &odd)),
                1..3 => {
                    let kind = pick(rng, &question.kinds());
                    question.choose(&kind);
                }
                _ => question.allow(),
            }
        }
    }
}
