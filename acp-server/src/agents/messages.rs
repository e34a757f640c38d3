//! The messages that wait for an agent, as its model gets them.

use acp_schema::ContentBlock;
use event_converter::{Message, Sender};
use session_manager::Scope;

/// Puts all unread messages around `prompt`, in the order in which they were written.
/// They count as read, so the caller must pass the result on before it awaits anything.
pub(super) fn read_around(prompt: Vec<ContentBlock>, scope: &Scope) -> Vec<ContentBlock> {
    if !prompt.is_empty() {
        scope.take_prompt();
    }
    let read = |count| {
        let messages = scope.read_messages(count).into_iter();
        messages.flat_map(|message| content_of(message, scope))
    };
    let earlier = read(scope.earlier_messages());
    earlier.chain(prompt).chain(read(usize::MAX)).collect()
}

/// A child is told who is speaking, since its prompts come from its parent.
pub(super) fn content_of(message: Message, scope: &Scope) -> Vec<ContentBlock> {
    let heading = match message.from {
        _ if scope.depth() == 0 => return message.content,
        Sender::Parent => "[A message from the agent that gave you this task]",
        _ => "[A message from the user, who is watching your work]",
    };
    [vec![heading.into()], message.content].concat()
}
