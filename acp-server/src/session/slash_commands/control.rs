//! `/continue`, `/tell LABEL text` and `/stop LABEL` as prompts, which come after a cancel.

use acp_schema::{AvailableCommand, ContentBlock};
use async_trait::async_trait;
use event_converter::{Message, Outcome, Sender};
use session_manager::{ControlError, StoredSession};

use super::{Next, SlashCommand, delegate};
use crate::agents::delegation::pause::Paused;
use crate::agents::delegation::resume::{Order, resume_all};
use crate::agents::{Context, SessionServices, labels, slash_command};

const GO_ON: &str = "The user asks you to go on from where you stopped.";

pub(super) struct ControlCommands;

/// One of the commands, with its text read.
pub(in crate::session) enum Control {
    /// With more for the lead.
    Continue(Vec<ContentBlock>),
    Tell(String, Vec<ContentBlock>),
    Stop(String),
}

impl Control {
    pub(super) fn parse(name: &str, text: &str, attachments: &[ContentBlock]) -> Option<Self> {
        let content = |text: &str| {
            let text = (!text.is_empty()).then(|| text.into());
            text.into_iter().chain(attachments.to_vec()).collect()
        };
        // A child's id is as good as its label, and anything else gets the list of labels.
        let by_word = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let by_label = labels::split(text).filter(|_| by_word.0.len() < ID_BYTES);
        let (child, rest) = by_label.unwrap_or(by_word);
        Some(match &*name.to_lowercase() {
            "continue" => Self::Continue(content(text)),
            "tell" => Self::Tell(child.to_owned(), content(rest.trim_start())),
            "stop" => Self::Stop(child.to_owned()),
            _ => return None,
        })
    }

    /// The child that the command names. The error says what is wrong, and lists the children.
    pub(in crate::session) fn child<'a>(
        &self,
        family: &'a [StoredSession],
    ) -> Result<&'a StoredSession, String> {
        let usage = match self {
            Self::Tell(name, content) if !content.is_empty() => return labels::find(family, name),
            Self::Stop(name) if !name.is_empty() => return labels::find(family, name),
            Self::Stop(_) => "write a subagent's label after `/stop`",
            _ => "write a subagent's label and your message after `/tell`",
        };
        Err(format!("{usage}. {}", labels::list(family)))
    }
}

/// The length of a session's id.
const ID_BYTES: usize = 36;

#[async_trait]
impl SlashCommand for ControlCommands {
    fn describe(&self, _: &str, _: &SessionServices) -> Vec<AvailableCommand> {
        let commands = [
            (
                "continue",
                "Give the stopped subagents their tasks back, and go on",
                "more for the lead (optional)",
            ),
            (
                "tell",
                "Correct one subagent, and continue the others",
                "its label, such as worker#2, and your message",
            ),
            (
                "stop",
                "Leave one subagent stopped, and continue the others",
                "its label, such as worker#2",
            ),
        ];
        (commands.map(|(name, about, hint)| slash_command::describe(name, about, hint))).into()
    }

    async fn run(
        &self,
        name: &str,
        text: &str,
        attachments: &[ContentBlock],
        cx: &Context,
    ) -> Option<Next> {
        let next = carry_out(Control::parse(name, text, attachments)?, cx).await;
        Some(next.unwrap_or_else(|refusal| Next::End(Outcome::Failed(refusal))))
    }
}

async fn carry_out(control: Control, cx: &Context) -> Result<Next, String> {
    if let Control::Continue(more) = control {
        return Ok(go_on(None, more, cx).await);
    }
    let family = cx.scope.family().await.map_err(|error| error.to_string())?;
    let child = control.child(&family)?;
    let label = child.label.as_deref().unwrap_or_default();
    let (path, paused) = (labels::path_to(child, &family), Paused::load(cx).await);
    let refuse = |why: &str| Err(format!("`{label}` {why}. {}", labels::list(&family)));

    let Control::Tell(_, content) = control else {
        let was_cut_short = matches!(
            child.outcome,
            Some(Outcome::Cancelled | Outcome::Interrupted)
        );
        if !was_cut_short || !path.first().is_some_and(|top| paused.would_resume(top)) {
            return refuse("is not paused, so there is nothing to stop");
        }
        return Ok(go_on(Some(Order { path, stops: true }), Vec::new(), cx).await);
    };
    if child.is_mirror {
        return refuse(&format!("cannot be told: {}", ControlError::Mirror));
    }
    let message = Message::new(Sender::Client, content);
    cx.scope.leave_message(&child.id, &message);
    let order = Some(Order { path, stops: false });
    if paused.is_recent {
        return Ok(go_on(order, Vec::new(), cx).await);
    }
    match Paused::default().resume(order, cx).await {
        Some(result) => Ok(Next::End(
            delegate::report(label, &message.text(), &result, cx).await,
        )),
        None => Ok(Next::End(Outcome::Cancelled)),
    }
}

async fn go_on(order: Option<Order>, more: Vec<ContentBlock>, cx: &Context) -> Next {
    let results = resume_all(order, cx).await;
    if cx.scope.stop().is_cancelled() {
        if !more.is_empty() {
            cx.scope
                .leave_message(cx.scope.id(), &Message::new(Sender::Client, more));
        }
        return Next::End(Outcome::Cancelled);
    }
    Next::PromptLead(
        [GO_ON.into()]
            .into_iter()
            .chain(results)
            .chain(more)
            .collect(),
    )
}
