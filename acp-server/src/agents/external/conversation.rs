//! One session in an agent's process: a new one, or one that an earlier process had.

use std::sync::Arc;

use acp_schema::{ContentBlock, EmbeddedResourceResource, McpServer, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::nested_agents::NestedAgents;
use crate::acp_client::error::{AgentError, RequestFailure};
use crate::acp_client::process::AgentProcess;
use crate::acp_client::wire;

pub(super) struct Conversation {
    pub(super) program: Arc<AgentProcess>,
    /// The agent's id for the session.
    pub(super) id: SessionId,
    /// The response that opened the session, with its modes and options.
    pub(super) opening: Value,
    /// The last cost that the agent reported, which is a running total.
    pub(super) cost: f64,
    pub(super) nested_agents: NestedAgents,
    /// Ends when a cancelled prompt is answered, or when the process is killed for not answering.
    pub(super) cancelling: Option<JoinHandle<()>>,
}

/// What is stored of a conversation, so that another process can continue it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ResumePoint {
    /// Our session. A fork copies the notes, so an owner other than the current session marks a fork.
    owner: SessionId,
    session: SessionId,
    cost: f64,
    /// Differs for each turn, so that a server notices a turn run by another server.
    stamp: u32,
}

impl ResumePoint {
    /// The stored topic. Each agent has its own, since a session's lead can change.
    pub(super) fn topic(agent: &str) -> String {
        format!("acp:{agent}")
    }
}

impl Conversation {
    pub(super) async fn new(
        program: Arc<AgentProcess>,
        servers: &[McpServer],
    ) -> Result<Self, AgentError> {
        Self::open(program, "session/new", None, servers).await
    }

    /// Continues a conversation for our session `owner`.
    pub(super) async fn resume(
        program: Arc<AgentProcess>,
        resume_point: &ResumePoint,
        owner: &SessionId,
        servers: &[McpServer],
    ) -> Result<Self, AgentError> {
        let offers = &program.info.agent_capabilities;
        let is_fork = resume_point.owner != *owner;
        let method = match &offers.session_capabilities {
            session if is_fork => session.fork.as_ref().map(|_| "session/fork"),
            session if session.resume.is_some() => Some("session/resume"),
            _ => offers.load_session.then_some("session/load"),
        };
        let Some(method) = method else {
            let verb = if is_fork { "fork" } else { "resume" };
            let mut failure = AgentError::new(format!(
                "`{}` cannot {verb} a session.",
                program.launch.name
            ));
            failure.is_rejection = true;
            return Err(failure);
        };
        let mut conversation =
            Self::open(program, method, Some(&resume_point.session), servers).await?;
        conversation.cost = resume_point.cost;
        Ok(conversation)
    }

    async fn open(
        program: Arc<AgentProcess>,
        method: &str,
        past: Option<&SessionId>,
        servers: &[McpServer],
    ) -> Result<Self, AgentError> {
        let launch = &program.launch;
        let mut params = json!({"cwd": launch.cwd().to_string_lossy(), "mcpServers": servers});
        if let Some(past) = past {
            params["sessionId"] = json!(past);
        }
        let offers = &program.info.agent_capabilities.session_capabilities;
        let folders = launch.workspace.additional();
        if offers.additional_directories.is_some()
            && launch.agent.cwd.is_none()
            && launch.remote.is_none()
            && !folders.is_empty()
        {
            params["additionalDirectories"] = json!(folders);
        }
        let mut opening = program.request(method, params).await?;
        let same = past.filter(|_| method != "session/fork").cloned();
        let id = same.or_else(|| wire::read(wire::take(&mut opening, "sessionId")));
        let id = id.ok_or_else(|| {
            program.explain(method, &RequestFailure::Misbehaved("gave no session id"))
        })?;
        Ok(Self {
            program,
            id,
            opening,
            cost: 0.0,
            nested_agents: NestedAgents::default(),
            cancelling: None,
        })
    }

    pub(super) fn resume_point(&self, owner: &SessionId) -> ResumePoint {
        ResumePoint {
            owner: owner.clone(),
            session: self.id.clone(),
            cost: self.cost,
            stamp: fastrand::u32(..),
        }
    }

    /// Waits for a cancelled prompt to end, and says whether the next can be sent.
    pub(super) async fn is_ready(&mut self) -> bool {
        if let Some(cancelling) = &mut self.cancelling {
            let _ = cancelling.await;
            self.cancelling = None;
        }
        !self.program.peer.is_broken()
    }

    /// Replaces a block that the agent does not support with text.
    pub(super) fn supported_block(&self, block: ContentBlock) -> ContentBlock {
        let takes = &self.program.info.agent_capabilities.prompt_capabilities;
        match block {
            ContentBlock::Image(_) if !takes.image => {
                "[An image was left out, since you take none.]".into()
            }
            ContentBlock::Resource(embedded) if !takes.embedded_context => {
                match embedded.resource {
                    EmbeddedResourceResource::TextResourceContents(file) => {
                        format!("{}:\n{}", file.uri, file.text).into()
                    }
                    EmbeddedResourceResource::BlobResourceContents(file) => {
                        format!("[See {}]", file.uri).into()
                    }
                    _ => "[An attachment was left out.]".into(),
                }
            }
            block => block,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resume_point_of_format_version_1_is_read() {
        let stored = r#"{"owner":"ours","session":"theirs","cost":0.5,"stamp":7}"#;
        let resume_point: ResumePoint = serde_json::from_str(stored).unwrap();
        assert_eq!(serde_json::to_string(&resume_point).unwrap(), stored);
    }
}
