//! Finds what the user typed in a prompt that the editor has added to.

use acp_schema::ContentBlock;

use crate::agents::slash_command;

/// avante sends the last five messages, the newest first, each in these tags.
const TAGS: (&str, &str) = ("<previous_user_message>", "</previous_user_message>");

/// Puts the newest message first and without its tags, where titles and slash commands look.
pub(super) fn unwrap(mut prompt: Vec<ContentBlock>) -> Vec<ContentBlock> {
    let mut blocks = prompt.iter().enumerate();
    let Some((index, typed)) = blocks.find_map(|(index, it)| Some((index, message_in(it)?))) else {
        return prompt;
    };
    prompt[index] = typed.to_owned().into();
    prompt[..=index].rotate_right(1);
    // A command takes the other blocks as attachments, and earlier messages are none.
    if slash_command::split(&prompt).is_some() {
        prompt.retain(|block| message_in(block).is_none());
    }
    prompt
}

fn message_in(block: &ContentBlock) -> Option<&str> {
    let ContentBlock::Text(block) = block else {
        return None;
    };
    block.text.trim().strip_prefix(TAGS.0)?.strip_suffix(TAGS.1)
}
