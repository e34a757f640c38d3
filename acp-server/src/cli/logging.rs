//! Sets up logging and its level.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;

const LEVEL_VARIABLE: &str = "ACP_SERVER_LOG";

/// Dependencies stay silent: they log whole messages, which can hold secrets.
const OUR_CRATES: [&str; 4] = [
    "acp_server",
    "session_manager",
    "event_converter",
    "subagent_meta",
];

/// Sends the process's log to `writer`.
pub(super) fn init(writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) {
    let setting = std::env::var(LEVEL_VARIABLE).unwrap_or_default();
    let parsed = match setting.trim() {
        "" => Ok(LevelFilter::WARN),
        level => level.parse(),
    };
    let level = *parsed.as_ref().unwrap_or(&LevelFilter::WARN);

    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_target(false)
        // The layer would report a closed stderr on stderr, and panic.
        .log_internal_errors(false);
    // A program that embeds this one may have its own subscriber, which then stays.
    let _ = tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_targets(OUR_CRATES.map(|name| (name, level))))
        .try_init();

    if parsed.is_err() {
        tracing::warn!(
            "{LEVEL_VARIABLE}={setting} is ignored; use off, error, warn, info, debug or trace"
        );
    }
}
