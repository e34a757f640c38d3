//! subagent-meta
