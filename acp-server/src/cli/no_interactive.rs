//! Stands in for `chat` and `watch` in the build of `cargo demo`.

use std::process::ExitCode;

use super::args::SessionArgs;
use super::data_dir::DataDir;

pub(super) async fn chat(_: SessionArgs, data_dir: &DataDir) -> ExitCode {
    watch(data_dir).await
}

pub(super) async fn watch(_: &DataDir) -> ExitCode {
    super::fail("this build is only for the demo; install acp-server with `cargo install`")
}
