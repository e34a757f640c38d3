//! An open tool call, and the rows that show it.
//!
//! A display mode only chooses the sessions in which a call has a row. Keeping
//! those rows current, and their ids unique, is the same in every mode.

use acp_schema::{
    SessionUpdate, Terminal, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};

use crate::Outcome;
use crate::command_output::{self, terminal_meta};
use crate::markdown::one_line;
use crate::stage::{AgentKey, Stage};

#[derive(Debug, Clone)]
pub(crate) struct Call {
    owner: AgentKey,
    /// The call's place among its owner's.
    pub(crate) serial: u64,
    /// The call as it stands, with every change applied.
    pub(crate) state: ToolCall,
    pub(crate) waits_for_user: bool,
    /// The only session in which the client can find the call's terminals.
    terminal_session: Option<AgentKey>,
    client_needs_terminals: bool,
    /// Whether each row gets a terminal that only displays the call's output.
    has_displays: bool,
    /// The end of the output that has been streamed.
    output: String,
    /// For an agent that streams by replacing the call's content, the text that it last had.
    last_content: String,
    rows: Vec<Row>,
}

#[derive(Debug, Clone)]
struct Row {
    session: AgentKey,
    id: ToolCallId,
    /// Says whose call this is, where the row is not in the owner's session.
    prefix: String,
}

impl Row {
    /// The id of the row's display terminal.
    fn display(&self, stage: &Stage) -> String {
        format!("{}/{}", stage[self.session].session, self.id)
    }
}

impl Call {
    pub(crate) fn new(stage: &mut Stage, owner: AgentKey, mut state: ToolCall) -> Self {
        let has_displays = command_output::is_announced(&state)
            && stage.client_needs_terminals
            && !stage.replaying;
        // An agent's `_meta` could make Zed take the call for a subagent.
        state.meta = None;
        let mut call = Self {
            owner,
            serial: stage[owner].next_serial(),
            state,
            waits_for_user: false,
            terminal_session: None,
            client_needs_terminals: stage.client_needs_terminals,
            has_displays,
            output: String::new(),
            last_content: String::new(),
            rows: Vec::new(),
        };
        call.locate_terminals(stage);
        call
    }

    /// A finished call that only carries a warning.
    pub(crate) fn remark(
        stage: &mut Stage,
        owner: AgentKey,
        text: &str,
        status: ToolCallStatus,
    ) -> Self {
        Self::line(stage, owner, "⚠", text, status)
    }

    /// A finished call that only carries a text.
    pub(crate) fn line(
        stage: &mut Stage,
        owner: AgentKey,
        heading: &str,
        text: &str,
        status: ToolCallStatus,
    ) -> Self {
        let title = one_line(text);
        let mut row = ToolCall::new("", format!("{heading} {title}")).status(status);
        if title != text {
            row.content.push(text.into());
        }
        Self::new(stage, owner, row)
    }

    /// The remark that says why the owner's work ended early, if it did.
    pub(crate) fn ending(stage: &mut Stage, owner: AgentKey, outcome: &Outcome) -> Option<Self> {
        let ended_early = !matches!(outcome, Outcome::Completed | Outcome::RunningElsewhere);
        ended_early
            .then(|| Self::remark(stage, owner, &outcome.to_string(), ToolCallStatus::Failed))
    }

    pub(crate) fn is_open(&self) -> bool {
        !matches!(
            self.state.status,
            ToolCallStatus::Completed | ToolCallStatus::Failed
        )
    }

    /// Gives the call a row in its owner's session.
    pub(crate) fn show_in_own_session(&mut self, stage: &mut Stage) {
        self.show_in(stage, self.owner, String::new());
    }

    /// Gives the call a row titled `↳ name · title` in an ancestor's session.
    /// It has no colon, at which CodeCompanion would cut off what the user approves.
    pub(crate) fn show_in_ancestor(&mut self, stage: &mut Stage, host: AgentKey) {
        let prefix = format!("↳ {} · ", stage.path(host, self.owner, ""));
        self.show_in(stage, host, prefix);
    }

    /// Gives the call a row in `session`, or retitles the one that it has there.
    pub(crate) fn show_in(&mut self, stage: &mut Stage, session: AgentKey, prefix: String) {
        let title = format!("{prefix}{}", self.state.title);
        if let Some(row) = self.rows.iter_mut().find(|row| row.session == session) {
            if row.prefix != prefix {
                row.prefix = prefix;
                let fields = ToolCallUpdateFields::new().title(title);
                let update = ToolCallUpdate::new(row.id.clone(), fields);
                stage.send(session, SessionUpdate::ToolCallUpdate(update));
            }
            return;
        }
        let id = ToolCallId::new(if session == self.owner {
            format!("call-{}", self.serial)
        } else {
            format!("{}/call-{}", stage[self.owner].session, self.serial)
        });
        let mut start = self.state.clone();
        start.tool_call_id = id.clone();
        start.title = self.title_for(session, &prefix).unwrap_or(title);
        start.kind = self.kind_for(session).unwrap_or(start.kind);
        start.content = self.content_for(session, start.content);
        let row = Row {
            session,
            id,
            prefix,
        };
        if self.has_displays && self.is_open() {
            start.meta = terminal_meta("terminal_info", &row.display(stage), None);
        }
        stage.send(session, SessionUpdate::ToolCall(start));
        self.rows.push(row);
    }

    /// Streams output to each row, in its terminal or else as text.
    pub(crate) fn add_output(&mut self, stage: &mut Stage, text: &str) {
        let is_first = self.output.is_empty();
        command_output::extend_tail(&mut self.output, text);
        for row in self.rows.iter().filter(|_| !text.is_empty()) {
            let mut update = ToolCallUpdate::new(row.id.clone(), ToolCallUpdateFields::new());
            if is_first || !self.has_displays {
                update.fields.content = Some(self.running_content(stage, row));
            }
            if self.has_displays {
                update.meta = terminal_meta("terminal_output", &row.display(stage), Some(text));
            }
            stage.send(row.session, SessionUpdate::ToolCallUpdate(update));
        }
    }

    fn running_content(&self, stage: &Stage, row: &Row) -> Vec<ToolCallContent> {
        if self.has_displays {
            return vec![ToolCallContent::Terminal(Terminal::new(row.display(stage)))];
        }
        let mut content = self.content_for(row.session, self.state.content.clone());
        content.push(command_output::as_text(&self.output));
        content
    }

    /// Applies a change to the call and to each of its rows.
    pub(crate) fn change(&mut self, stage: &mut Stage, fields: &ToolCallUpdateFields) {
        let had_terminal = self.terminal_session.is_some();
        self.state.update(fields.clone());
        self.locate_terminals(stage);
        for row in &self.rows {
            let mut update = self.update_for(row, fields.clone());
            match (self.output.is_empty(), self.is_open()) {
                (true, _) => {}
                (false, true) if fields.content.is_none() => {}
                (false, true) => update.fields.content = Some(self.running_content(stage, row)),
                // The row ends as a replay shows it.
                (false, false) => {
                    let content = self.content_for(row.session, self.state.content.clone());
                    update.fields.content = Some(content);
                    update.meta = terminal_meta("terminal_exit", &row.display(stage), None)
                        .filter(|_| self.has_displays);
                }
            }
            stage.send(row.session, SessionUpdate::ToolCallUpdate(update));
            // Zed heads a terminal with its command line, until a title comes after the terminal.
            if self.client_needs_terminals
                && self.is_open()
                && (had_terminal, self.terminal_session) == (false, Some(row.session))
            {
                let title = ToolCallUpdateFields::new().title(self.state.title.clone());
                let update = self.update_for(row, title);
                stage.send(row.session, SessionUpdate::ToolCallUpdate(update));
            }
        }
        // Zed hides the text of a running command, so what is new in it goes to the terminal.
        if self.has_displays
            && self.state.status == ToolCallStatus::InProgress
            && self.output.is_empty() == self.last_content.is_empty()
            && let Some(text) = fields
                .content
                .as_deref()
                .and_then(command_output::last_text)
        {
            let before = std::mem::replace(&mut self.last_content, text.to_owned());
            self.add_output(stage, command_output::what_is_new(&before, text));
        }
    }

    /// The whole call as its row in `session` shows it, for a permission request.
    pub(crate) fn describe_in(&self, session: AgentKey) -> Option<ToolCallUpdate> {
        let row = self.rows.iter().find(|row| row.session == session)?;
        let fields = ToolCallUpdate::from(self.state.clone()).fields;
        Some(self.update_for(row, fields))
    }

    /// Hands over the call's row in `session`, which then no longer follows the call.
    pub(crate) fn give_up_row(&mut self, session: AgentKey) -> Option<ToolCallId> {
        let position = self.rows.iter().position(|row| row.session == session)?;
        Some(self.rows.remove(position).id)
    }

    fn update_for(&self, row: &Row, mut fields: ToolCallUpdateFields) -> ToolCallUpdate {
        if let Some(title) = &mut fields.title {
            title.insert_str(0, &row.prefix);
        }
        fields.title = self.title_for(row.session, &row.prefix).or(fields.title);
        fields.content = fields.content.map(|all| self.content_for(row.session, all));
        fields.kind = self.kind_for(row.session).or(fields.kind);
        ToolCallUpdate::new(row.id.clone(), fields)
    }

    /// The kind under which a command's output can be seen, if its own would hide that.
    fn kind_for(&self, session: AgentKey) -> Option<ToolKind> {
        let has_text = |item: &_| matches!(item, ToolCallContent::Content(_));
        let is_hidden = self.client_needs_terminals
            && self.state.kind == ToolKind::Execute
            && self.terminal_session != Some(session)
            && !self.is_open()
            && self.state.content.iter().any(has_text);
        is_hidden.then_some(ToolKind::Other)
    }

    /// Under [another kind](Self::kind_for) a title is Markdown, where `--` would become a dash.
    fn title_for(&self, session: AgentKey, prefix: &str) -> Option<String> {
        let title = &self.state.title;
        self.kind_for(session)?;
        let has_markup =
            title.contains("--") || title.contains(['*', '_', '`', '[', '<', '\\', '\'', '"', '~']);
        let longest = title.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let ticks = "`".repeat(longest + 1);
        has_markup.then(|| format!("{prefix}{ticks} {title} {ticks}"))
    }

    fn locate_terminals(&mut self, stage: &Stage) {
        if !stage.replaying && self.state.content.iter().any(is_terminal) {
            self.terminal_session
                .get_or_insert_with(|| stage.requester(self.owner));
        }
    }

    /// Keeps either each terminal or the text that stands in for it.
    fn content_for(
        &self,
        session: AgentKey,
        mut all: Vec<ToolCallContent>,
    ) -> Vec<ToolCallContent> {
        let has_terminals = self.terminal_session == Some(session);
        let mut follows_terminal = false;
        all.retain(|item| {
            let stands_in = follows_terminal && matches!(item, ToolCallContent::Content(_));
            follows_terminal = is_terminal(item);
            if has_terminals {
                !stands_in
            } else {
                !follows_terminal
            }
        });
        all
    }
}

fn is_terminal(content: &ToolCallContent) -> bool {
    matches!(content, ToolCallContent::Terminal(_))
}
