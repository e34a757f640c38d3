//! The system prompt, and the instructions of deeper folders, which join tool results.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::agents::Context;
use crate::agents::changes::IN_A_COPY;
use crate::config::{InstructionFile, InstructionReader, MayLoad};
use crate::models::{Message, ToolRequest, ToolResult};
use crate::workspace::{Workspace, follow_links};

const FOR_A_CHILD: &str = "Another agent gave you this task. It sees only your last message, so put all that it needs there.";
const AT_THE_START: &str = "Follow these instructions. Where they differ, the later ones count.";
const IN_A_RESULT: &str =
    "[Not part of the result: further instructions, each for the files of its own folder.]";

/// Of one command's words, and of the bytes in each.
const MAX_WORDS: usize = 64;
const MAX_PATH_BYTES: usize = 1024;

/// What one agent has been told of the project during a turn or task.
pub(super) struct Instructions<'a> {
    at_start: InstructionReader,
    reader: InstructionReader,
    cx: &'a Context,
}

impl<'a> Instructions<'a> {
    /// Gives the system prompt too. That holds nothing that changes by itself, such as the time,
    /// so that providers can cache it.
    pub(super) async fn open(own: Option<&str>, cx: &'a Context) -> (Self, String) {
        let workspace = &cx.workspace;
        let mut prompt = own.unwrap_or("You are a coding agent.").trim().to_owned();
        if cx.scope.depth() > 0 {
            let _ = write!(prompt, "\n\n{FOR_A_CHILD}");
        }
        let (cwd, os) = (workspace.cwd().display(), std::env::consts::OS);
        let _ = write!(
            prompt,
            "\n\nThe workspace is {cwd}, on {os}. Relative paths start there."
        );
        if cx.copy.is_some() {
            let _ = write!(prompt, " {IN_A_COPY}");
        }
        if cx.remote.is_some() {
            prompt += " Your commands run on another machine, which may have another system. \
                Changed files go both ways, but those that git ignores stay there.";
        }
        for folder in workspace.additional() {
            let _ = write!(prompt, "\nIt also includes {}.", folder.display());
        }

        let folders = cx.services.user_folders.clone();
        let (reader, texts) = read(cx, move |workspace, may_load| {
            InstructionReader::start(&folders, workspace.cwd(), workspace.additional(), may_load)
        })
        .await;
        let real_cwd = follow_links(cx.services.workspace.cwd());
        if let Some(top) = reader.top().filter(|it| Some(*it) != real_cwd.as_deref()) {
            let top = workspace.redirect_text(&top.to_string_lossy());
            let _ = write!(prompt, "\nIt is part of the repository at {top}.");
        }
        if !texts.is_empty() {
            let _ = write!(prompt, "\n\n{AT_THE_START}{}", texts.concat());
        }
        let at_start = reader.clone();
        (
            Self {
                at_start,
                reader,
                cx,
            },
            prompt,
        )
    }

    /// Adds to `result` the instructions for what the call has touched, unless `messages` has them.
    pub(super) async fn attach(
        &mut self,
        call: &ToolRequest,
        result: &mut ToolResult,
        messages: &[Message],
    ) {
        let words = named_paths(call);
        if words.is_empty() || self.cx.scope.stop().is_cancelled() {
            return;
        }
        let (mut reader, own) = (std::mem::take(&mut self.reader), self.cx.workspace.clone());
        let mut texts;
        (self.reader, texts) = read(self.cx, move |_, may_load| {
            let real = words
                .iter()
                .filter_map(|it| follow_links(&own.absolute(it)));
            let paths: Vec<_> = real.map(|it| own.original_of(&it).unwrap_or(it)).collect();
            let files = reader.for_paths(&paths, may_load);
            (reader, files)
        })
        .await;
        texts.retain(|text| {
            let has_it = |it: &_| matches!(it, Message::ToolResult(it) if it.text.contains(text));
            !messages.iter().any(has_it)
        });
        if !texts.is_empty() {
            let _ = write!(result.text, "\n\n{IN_A_RESULT}{}", texts.concat());
        }
    }

    /// For when the conversation has lost results, which may have held instructions.
    pub(super) fn forget_attached(&mut self) {
        self.reader = self.at_start.clone();
    }
}

/// Runs `work` on the session's own files, since a copy lacks the ignored ones, and gives each
/// file as the model gets it. The user is told of any that was left out.
async fn read(
    cx: &Context,
    work: impl FnOnce(&Workspace, MayLoad<'_>) -> (InstructionReader, Vec<InstructionFile>)
    + Send
    + 'static,
) -> (InstructionReader, Vec<String>) {
    let (services, own) = (Arc::clone(&cx.services), cx.workspace.clone());
    let reading = tokio::task::spawn_blocking(move || {
        let (workspace, permissions) = (&services.workspace, &services.permissions);
        let (mut reader, files) = work(workspace, &|real| permissions.may_load(real, workspace));
        reader
            .take_warnings()
            .into_iter()
            .for_each(|it| permissions.warn_once(it));
        let texts = files.iter().map(|InstructionFile { path, text }| {
            let name = workspace.name(&as_spelt_by(workspace.cwd(), path));
            let text = format!("\n\n<instructions from=\"{name}\">\n{text}\n</instructions>");
            workspace
                .keys()
                .hide(&own.redirect_text(&text))
                .into_owned()
        });
        (reader, texts.collect())
    });
    let read = reading.await.unwrap_or_default();
    cx.show_warnings().await;
    read
}

/// A real path, under the editor's spelling of `cwd` if it lies there.
fn as_spelt_by(cwd: &Path, real: &Path) -> PathBuf {
    let below = follow_links(cwd).and_then(|it| real.strip_prefix(it).ok());
    below.map_or_else(|| real.to_owned(), |below| cwd.join(below))
}

/// The words of a call that may be paths.
fn named_paths(call: &ToolRequest) -> Vec<String> {
    let arguments: Value = crate::tools::parse_arguments("", &call.arguments).unwrap_or_default();
    let text = |key| arguments.get(key).and_then(Value::as_str);
    let pattern = text("pattern").filter(|_| call.name == "glob");
    let command = text("command")
        .or(text("cmd"))
        .filter(|_| call.name == "bash");
    let words = command
        .unwrap_or_default()
        .split(|c: char| c.is_whitespace() || "\"';&|<>()=".contains(c));
    let paths = [text("path"), text("file_path"), pattern]
        .into_iter()
        .flatten()
        .chain(words);
    let paths = paths.filter(|it| (1..=MAX_PATH_BYTES).contains(&it.len()) && !it.starts_with('-'));
    paths.take(MAX_WORDS).map(str::to_owned).collect()
}
