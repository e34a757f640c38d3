//! The syntax of a slash command.

use acp_schema::{AvailableCommand, AvailableCommandInput, ContentBlock, UnstructuredCommandInput};

/// A command for the editor's list. `hint` describes the text that follows the name.
pub(crate) fn describe(name: &str, description: &str, hint: &str) -> AvailableCommand {
    let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint));
    AvailableCommand::new(name, description).input(input)
}

/// The name and the rest of the first block, if the prompt starts as `/name rest`.
pub(crate) fn split(prompt: &[ContentBlock]) -> Option<(&str, &str)> {
    let ContentBlock::Text(first) = prompt.first()? else {
        return None;
    };
    let line = first.text.trim().strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    // `/usr/bin is missing` is not a command.
    (!name.contains('/')).then_some((name, rest.trim_start()))
}
