//! Writing and reading `_meta.subagent_session_info`.

use acp_schema::{Meta, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The key that holds a [`SubagentSessionInfo`].
pub const SUBAGENT_SESSION_INFO_META_KEY: &str = "subagent_session_info";

/// The key that holds the name of the tool behind a call.
pub const TOOL_NAME_META_KEY: &str = "tool_name";

/// The key from which Zed 0.226 reads the child's id. It predates
/// [`SUBAGENT_SESSION_INFO_META_KEY`].
pub const SUBAGENT_SESSION_ID_META_KEY: &str = "subagent_session_id";

/// The part of a child's thread that one tool call stands for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SubagentSessionInfo {
    /// The child's session.
    pub session_id: SessionId,
    /// The index of the task's first entry in the child's thread.
    pub message_start_index: usize,
    /// The index of its last entry, inclusive. `None` means "through the latest".
    #[serde(default)]
    pub message_end_index: Option<usize>,
}

impl SubagentSessionInfo {
    /// A range whose end is not known yet.
    pub fn new(session_id: impl Into<SessionId>, message_start_index: usize) -> Self {
        Self {
            session_id: session_id.into(),
            message_start_index,
            message_end_index: None,
        }
    }

    /// Sets the index of the last entry.
    #[must_use]
    pub fn message_end_index(mut self, index: Option<usize>) -> Self {
        self.message_end_index = index;
        self
    }

    /// Reads the info from a tool call's `_meta`; `None` if it is absent or malformed.
    ///
    /// Besides the object form, this accepts that object encoded as a JSON
    /// string, a mistake that other agents make.
    pub fn from_meta(meta: &Meta) -> Option<Self> {
        let from_object = |value: &Value| match value {
            // Without this check, serde would read a struct from an array too.
            Value::Object(_) => Self::deserialize(value).ok(),
            _ => None,
        };
        match meta.get(SUBAGENT_SESSION_INFO_META_KEY)? {
            Value::String(encoded) => from_object(&serde_json::from_str(encoded).ok()?),
            value => from_object(value),
        }
    }
}

/// Builds the `_meta` that makes a tool call a subagent's card.
///
/// With an empty session id this logs a warning and returns `None`, since Zed
/// would draw a card that can never load.
pub fn build_subagent_meta(info: &SubagentSessionInfo, tool_name: Option<&str>) -> Option<Meta> {
    if info.session_id.0.is_empty() {
        tracing::warn!("the child session id is empty, so the tool call gets no subagent _meta");
        return None;
    }
    let mut meta = Meta::from_iter([(SUBAGENT_SESSION_INFO_META_KEY.to_owned(), json!(info))]);
    if let Some(name) = tool_name {
        meta.insert(TOOL_NAME_META_KEY.to_owned(), name.into());
    }
    Some(meta)
}

#[cfg(test)]
mod phase_1 {
    use std::io::{Read, pipe};
    use std::sync::Mutex;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(value: Value) -> Option<SubagentSessionInfo> {
        SubagentSessionInfo::from_meta(&Meta::from_iter([("subagent_session_info".into(), value)]))
    }

    #[test]
    fn the_info_is_an_object_and_an_unknown_end_is_null() {
        let meta = build_subagent_meta(&SubagentSessionInfo::new("c", 2), Some("task"));
        let info = json!({"session_id": "c", "message_start_index": 2, "message_end_index": null});
        assert_eq!(
            json!(meta),
            json!({"subagent_session_info": info, "tool_name": "task"})
        );
    }

    #[test]
    fn the_tool_name_is_optional() {
        let meta = build_subagent_meta(&SubagentSessionInfo::new("c", 0), None).unwrap();
        assert_eq!(meta.keys().collect::<Vec<_>>(), ["subagent_session_info"]);
    }

    #[test]
    fn an_empty_child_id_gives_a_warning_and_no_meta() {
        let (mut log, writer) = pipe().unwrap();
        let subscriber = tracing_subscriber::fmt().with_writer(Mutex::new(writer));
        let meta = tracing::subscriber::with_default(subscriber.finish(), || {
            build_subagent_meta(&SubagentSessionInfo::new("", 0), Some("task"))
        });
        let mut logged = String::new();
        log.read_to_string(&mut logged).unwrap();

        assert_eq!(meta, None);
        assert!(logged.contains("WARN") && logged.contains("session id is empty"));
    }

    #[test]
    fn reads_the_object_and_falls_back_to_a_string() {
        let object = json!({"session_id": "c", "message_start_index": 1, "later": true});
        let expected = Some(SubagentSessionInfo::new("c", 1));
        assert_eq!(read(object.to_string().into()), expected);
        assert_eq!(read(object), expected);
    }

    #[test]
    fn anything_else_reads_as_nothing() {
        assert_eq!(SubagentSessionInfo::from_meta(&Meta::new()), None);
        for malformed in [
            json!(null),
            json!(7),
            json!("not json"),
            json!(["c", 0, null]),
            json!(r#"["c", 0, null]"#),
            json!({"session_id": "c"}),
            json!({"session_id": "c", "message_start_index": -1}),
        ] {
            assert_eq!(read(malformed.clone()), None, "{malformed}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(27), ..ProptestConfig::default() })]

        #[test]
        fn what_is_written_reads_back(id in ".+", start: usize, end: Option<usize>) {
            let info = SubagentSessionInfo::new(id, start).message_end_index(end);
            let meta = build_subagent_meta(&info, Some("task")).unwrap();
            prop_assert_eq!(SubagentSessionInfo::from_meta(&meta), Some(info));
        }
    }
}
