//! The `_meta` extension by which Zed links a tool call to a subagent's session.
//!
//! Invariant: what this crate writes, Zed can read. The session info is always
//! a JSON object with a non-empty session id, because Zed ignores any other
//! form without a word. Reading is more lenient than writing.
//!
//! ```
//! use subagent_meta::{SubagentSessionInfo, build_subagent_meta};
//!
//! let info = SubagentSessionInfo::new("child-1", 0);
//! let meta = build_subagent_meta(&info, Some("task")).expect("the id is not empty");
//!
//! assert_eq!(meta["subagent_session_info"]["session_id"], "child-1");
//! assert_eq!(SubagentSessionInfo::from_meta(&meta), Some(info));
//! ```

mod entries;
mod info;

pub use entries::EntryCounter;
pub use info::{
    SUBAGENT_SESSION_ID_META_KEY, SUBAGENT_SESSION_INFO_META_KEY, SubagentSessionInfo,
    TOOL_NAME_META_KEY, build_subagent_meta,
};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
