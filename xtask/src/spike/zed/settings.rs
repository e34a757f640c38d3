//! Zed's own files in the scratch folder.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::scratch::Scratch;

/// Zed's data folder, from the scratch folder.
pub(super) const FOLDER: &str = "zed";
/// The file that takes what Zed prints, from the scratch folder.
pub(super) const PRINTED: &str = "zed.out";
pub(super) const NEW_THREAD_KEY: &str = "F6";
pub(super) const HISTORY_KEY: &str = "F7";

const AGENT: &str = "acp-server";

/// What Zed logs for each update that it drops: 0.226's words, then those of later versions.
const DROPPED: [&str; 2] = ["Failed to get session", "notification for unknown session"];

/// Makes `program` Zed's agent, and clears away all that would cover it or want a network.
pub(super) fn install(scratch: &Scratch, program: &Path, args: &[OsString]) -> Result<()> {
    let args: Vec<_> = args.iter().map(|it| it.to_string_lossy()).collect();
    let settings = json!({
        "agent_servers": {AGENT: {"type": "custom", "command": program.to_string_lossy(), "args": args}},
        "agent": {"default_width": 760, "notify_when_agent_waiting": "never"},
        "session": {"trust_all_worktrees": true},
        "theme": "One Light",
        // A blinking cursor would never let the picture settle.
        "cursor_blink": false,
        "auto_update": false,
        "auto_install_extensions": {"html": false},
        "enable_language_server": false,
        "telemetry": {"metrics": false, "diagnostics": false},
    });
    let new_thread =
        json!(["agent::NewExternalAgentThread", {"agent": {"custom": {"name": AGENT}}}]);
    let keymap = json!([{"bindings": {NEW_THREAD_KEY.to_lowercase(): new_thread, HISTORY_KEY.to_lowercase(): "agent::OpenHistory"}}]);
    let config = Path::new(FOLDER).join("config");
    scratch.write(config.join("settings.json"), &settings.to_string())?;
    scratch.write(config.join("keymap.json"), &keymap.to_string())?;
    Ok(())
}

/// Zed's log so far. Some builds print it, and others write a file.
pub(super) fn log(scratch: &Path) -> String {
    let file = fs::read(scratch.join(FOLDER).join("logs/Zed.log"));
    let bytes = file.or_else(|_| fs::read(scratch.join(PRINTED)));
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

/// How many updates Zed has dropped so far.
pub(super) fn dropped_updates(scratch: &Path) -> usize {
    count_dropped(&log(scratch))
}

fn count_dropped(log: &str) -> usize {
    let about_updates = log.lines().filter(|line| line.contains("notification"));
    about_updates
        .filter(|line| DROPPED.iter().any(|words| line.contains(words)))
        .count()
}

#[test]
fn only_updates_for_unknown_sessions_count_as_dropped() {
    let log = r#"ERROR failed to handle notification: Error { data: Some(String("Failed to get session")) }
ERROR failed to handle notification: Error { data: Some(String("Terminal with id `t` not found")) }
ERROR a request: Failed to get session
WARN Received session notification for unknown session: SessionId("c")"#;
    assert_eq!(count_dropped(log), 2);
}
