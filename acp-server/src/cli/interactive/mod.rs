//! The commands that read single keys: `chat` and `watch`.

mod chat;
mod input;
mod markdown;
mod raw_mode;
mod watch;

pub(super) use self::chat::chat;
pub(super) use self::watch::watch;
