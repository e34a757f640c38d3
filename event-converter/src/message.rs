//! A message to an agent that is at work.

use acp_schema::ContentBlock;
use serde::{Deserialize, Serialize};

/// A correction or an addition to the work that an agent is doing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who sent it.
    pub from: Sender,
    /// What it says.
    pub content: Vec<ContentBlock>,
}

/// Where a [`Message`] comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sender {
    /// The user, through the client that runs the session.
    Client,
    /// The user, through another process.
    OtherProcess,
    /// The agent that started this one.
    Parent,
}

impl Message {
    /// A message with this content.
    pub fn new(from: Sender, content: Vec<ContentBlock>) -> Self {
        Self { from, content }
    }

    /// The text, with a mark for each block of another kind.
    pub fn text(&self) -> String {
        let blocks = self.content.iter().map(|block| match block {
            ContentBlock::Text(block) => &block.text,
            ContentBlock::ResourceLink(link) => &link.name,
            _ => "[an attachment]",
        });
        blocks.collect::<Vec<_>>().join("\n")
    }
}

impl Sender {
    /// `user` or `parent`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Client | Self::OtherProcess => "user",
            Self::Parent => "parent",
        }
    }
}
