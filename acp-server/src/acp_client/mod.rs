//! The client side of ACP, toward another vendor's agent in a child process.
//!
//! Invariant: the agent's output is untrusted input. Whatever it writes, or
//! fails to read, costs bounded memory and can fail only its own work.

pub(crate) mod error;
pub(crate) mod incoming;
pub(crate) mod peer;
pub(crate) mod process;
pub(crate) mod tool_call;
pub(crate) mod vendors;
pub(crate) mod wire;

pub(crate) use self::error::AgentError;
pub(crate) use self::process::NESTING_VARIABLE;

/// The request that gives a running turn a message, as claude-agent-acp and codex-acp define it.
pub(crate) const STEERING: &str = "_session/steering";

/// The params of [`STEERING`]. They start no turn, since no response would mark its end.
pub(crate) fn steering_params(
    session: &acp_schema::SessionId,
    prompt: Vec<acp_schema::ContentBlock>,
) -> serde_json::Value {
    let meta = serde_json::json!({"steering": {"idleBehavior": "promptRequired"}});
    serde_json::json!({"sessionId": session, "prompt": prompt, "_meta": meta})
}
