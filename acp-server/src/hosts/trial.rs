//! Tries a host with an empty project, for `doctor`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use session_manager::Store;
use tokio::io::AsyncReadExt;
use tokio::sync::watch;

use super::Hosts;
use super::remote::Remote;
use super::script::Work;
use crate::changes::{ChangeData, Folder, Project, WorkingCopy, blocking};
use crate::config::HostConfig;
use crate::text::display::visible_line;

const TIME_LIMIT: Duration = Duration::from_secs(45);

/// Runs a command there, and says what the host is. The error has the fix.
pub(crate) async fn check(
    host: &Arc<HostConfig>,
    key_variables: &[String],
) -> Result<String, String> {
    let describe = async |remote: &Arc<Remote>, cwd: &Path| {
        let command = Work::Command(r#"echo "$(uname -sm), $(git --version)""#);
        let process = remote.start(command, cwd, &[]).await.map_err(|it| it.0)?;
        let mut output = Vec::new();
        _ = process.output.take(200).read_to_end(&mut output).await;
        process.end.await.map_err(|it| it.0)?;
        Ok(visible_line(String::from_utf8_lossy(&output).trim()))
    };
    try_on(host, key_variables, describe).await
}

/// Does `work` with an empty copy on the host, and leaves nothing there. It gets the copy's path.
pub(crate) async fn try_on<T>(
    host: &Arc<HostConfig>,
    key_variables: &[String],
    work: impl AsyncFnOnce(&Arc<Remote>, &Path) -> Result<T, String>,
) -> Result<T, String> {
    let hosts = Hosts::new("doctor", key_variables, TIME_LIMIT);
    let tried = async {
        let folder = tempfile::tempdir().map_err(|error| format!("{error}; check TMPDIR"))?;
        let path = folder.path().to_owned();
        let copy = blocking(move || {
            let project = Project::open(&ChangeData::of(&Store::in_memory()), &path)?;
            let copy = WorkingCopy::take_any(&project)?;
            copy.reset(&Folder::workspace(&project))
                .map(|_| Arc::new(copy))
        });
        let (queue, reason) = watch::channel(None);
        // The folder may lie in a repository, none of whose files must go.
        let stays = Arc::new(|_: &Path| true);
        let remote = Remote::new(
            hosts.slot(host, queue),
            copy.await.map_err(|it| it.0)?,
            stays,
        );
        let remote = remote.await.map_err(|it| it.0)?;
        tokio::select! {
            begun = remote.begin(None) => begun.map_err(|it| it.0)?,
            why = async { tokio::time::sleep(TIME_LIMIT).await; reason.borrow().clone() } => {
                let why = why.map_or("it gave no answer; check the connection".to_owned(), |it| format!("{it}; wait for a node, or ask for less"));
                return Err(format!("the host `{}` was not ready after {} s: {why}", host.name, TIME_LIMIT.as_secs()));
            }
        };
        let result = work(&remote, remote.root()).await;
        _ = remote.remove().await;
        result
    };
    let result = tried.await;
    hosts.close().await;
    result
}
