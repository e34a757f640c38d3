//! Shows permission requests to the user, one at a time.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};

use acp_schema::{PermissionOptionKind, RequestPermissionRequest};

use super::client::{PermissionResponder, SessionClient};
use super::pending::PendingPermission;
use super::tree::Tree;
use super::{draw, question};
use crate::cli::terminal::text::one_line;
use crate::cli::terminal::{self, Keyboard, Printer};
use crate::permissions::modes_that_allow;

pub(super) struct PermissionPrompts {
    printer: Printer,
    keyboard: Option<Keyboard>,
    pub(super) session: Option<SessionClient>,
    /// The request on the screen.
    asked: Option<PendingPermission>,
    waiting: VecDeque<PendingPermission>,
    /// The requests of a cancelled turn, until the server has handled the cancel.
    cancelled: Vec<PendingPermission>,
}

impl PermissionPrompts {
    pub(super) fn new(printer: Printer) -> Self {
        let mut permissions = Self {
            printer,
            keyboard: Keyboard::open(),
            session: None,
            asked: None,
            waiting: VecDeque::new(),
            cancelled: Vec::new(),
        };
        permissions.resume();
        permissions
    }

    pub(super) fn can_ask(&self) -> bool {
        self.keyboard.is_some()
    }

    pub(super) fn add(
        &mut self,
        tree: &mut Tree,
        request: RequestPermissionRequest,
        responder: PermissionResponder,
    ) {
        let request = PendingPermission::new(tree, request, responder);
        match self.keyboard {
            Some(_) => self.waiting.push_back(request),
            None => {
                tree.forget_call(request.agent, &request.call.tool_call_id);
                self.reject_unasked(tree, request);
            }
        }
    }

    /// Takes an answer if one was typed, and asks the next question if none is open.
    pub(super) fn poll(&mut self, tree: &Tree) {
        if let Some(request) = self.asked.take_if(|request| request.is_stale(tree)) {
            self.withdraw(request);
        }
        self.cancelled
            .extract_if(.., |request| request.is_stale(tree))
            .for_each(PendingPermission::cancel);
        if self.read_or_ask(tree).is_err() {
            self.keyboard = None;
            self.waiting.extend(self.asked.take());
            self.resume();
            while let Some(request) = self.waiting.pop_front() {
                self.reject_unasked(tree, request);
            }
        }
    }

    /// Cancels every request. Each is answered once its work has stopped: an answer that
    /// overtook `session/cancel` would let the agent go on to its next step.
    pub(super) fn cancel_all(&mut self) {
        if let Some(request) = self.asked.take() {
            self.withdraw(request);
        }
        self.cancelled.extend(self.waiting.drain(..));
    }

    fn read_or_ask(&mut self, tree: &Tree) -> io::Result<()> {
        let Some(keyboard) = &mut self.keyboard else {
            return Ok(());
        };
        if let Some(request) = &self.asked {
            let Some(line) = keyboard.line()? else {
                return Ok(());
            };
            match request.choice_in(&line).zip(self.session.clone()) {
                Some((choice, session)) => {
                    if let Some(request) = self.asked.take() {
                        request.choose(choice, tree, &session);
                    }
                    self.resume();
                }
                None => self.printer.ask(question::choices(&request.options)),
            }
            return Ok(());
        }

        while let Some(request) = self.waiting.pop_front_if(|request| request.is_stale(tree)) {
            request.cancel();
        }
        if let Some(request) = self.waiting.front() {
            keyboard.reset_input()?;
            let details = question::details(tree.agent(request.agent), &request.call);
            self.printer
                .ask(details + &question::choices(&request.options));
            self.asked = self.waiting.pop_front();
        }
        Ok(())
    }

    fn withdraw(&mut self, request: PendingPermission) {
        self.cancelled.push(request);
        if let Some(keyboard) = &mut self.keyboard {
            // Half an answer should not reach the shell. If it does, it is only typed there.
            let _ = keyboard.reset_input();
        }
        self.printer.ask(" (cancelled)\n".to_owned());
        self.resume();
    }

    fn resume(&mut self) {
        self.printer.resume();
        // A pager that reads our stdout sets the terminal up for itself.
        if let Some(keyboard) = &mut self.keyboard
            && terminal::can_redraw()
            && io::stdout().is_terminal()
        {
            keyboard.echo_off();
        }
    }

    fn reject_unasked(&self, tree: &Tree, request: PendingPermission) {
        let modes = modes_that_allow(request.call.kind);
        self.printer.line(&format!(
            "[{}] rejected, with no terminal to ask on: {}. To allow it, pass --permission-mode {modes}",
            one_line(&tree.agent(request.agent).label),
            draw::title(&request.call),
        ));
        request.answer(PermissionOptionKind::RejectOnce, None);
    }
}
