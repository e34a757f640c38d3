//! When the changes on a host come back to an agent's copy, and what the agent is told of that.

use std::path::PathBuf;

use acp_schema::ToolKind;
use event_converter::AgentEvent;

use crate::agents::Context;
use crate::changes::{ChangeError, Result};
use crate::hosts::Remote;
use crate::tools::ToolOutput;
use crate::workspace::disk::MISSING;

impl Context {
    /// Brings back what has changed on the host. A stop ends the wait, and not the transfer.
    pub(in crate::agents) async fn pull(&self, written: &[PathBuf]) -> Result<()> {
        let Some(remote) = &self.remote else {
            return Ok(());
        };
        let _waiting = self.scope.waiting();
        let pulled = self.scope.stop().run_until_cancelled(remote.pull(written));
        pulled.await.unwrap_or(Ok(()))
    }

    /// Call this when the agent is done. Fails unless the copy has all that it did on the host.
    pub(in crate::agents) async fn pull_last_changes(&self) -> Result<()> {
        self.pull(&[]).await?;
        if let Some(remote) = self.remote_unless_stopped()
            && let Some(note) = remote.check_whole().await?
            && self.caveat.set(note.clone()).is_ok()
        {
            self.emit(AgentEvent::Notice(note)).await;
        }
        Ok(())
    }

    /// Call this after a check or a setup. What that has changed must not come back later, as the
    /// agent's work. It is no loss if it never comes.
    pub(super) async fn pull_side_effects(&self) -> Result<()> {
        self.pull(&[]).await?;
        if let Some(remote) = self.remote_unless_stopped() {
            remote.forget_loss().await;
        }
        Ok(())
    }

    /// After a stop, a transfer may still hold the far folder, and nothing must wait for that.
    fn remote_unless_stopped(&self) -> Option<&Remote> {
        (self.remote.as_deref()).filter(|_| !self.scope.stop().is_cancelled())
    }

    /// A background command may have changed the files that a call is about.
    /// Gives the error if changes are lost. After any other, the end of the call tries again.
    pub(in crate::agents) async fn pull_before_call(&self) -> Option<ChangeError> {
        let error = self.pull(&[]).await.err();
        error.filter(|_| self.remote.as_ref().is_some_and(|it| !it.has_changes()))
    }

    /// Brings back what a call has changed, and adds to its output what went wrong.
    pub(in crate::agents) async fn pull_after_call(
        &self,
        kind: ToolKind,
        output: &mut ToolOutput,
        lost: Option<ChangeError>,
    ) {
        const NOT_BACK: &str = "The last changes of your commands have not come back to your copy";
        let Some(remote) = &self.remote else {
            return;
        };
        let error = match remote.has_changes() {
            true => self.pull(&[]).await.err(),
            false => None,
        };
        match lost.or(error) {
            // The row has the cause already.
            Some(error) if output.text.contains(&error.0) => {
                output.text += &format!("\n[{NOT_BACK}.]")
            }
            Some(error) => output.add_note(format!("{NOT_BACK}: {error}.")),
            None if output.is_error
                && kind != ToolKind::Execute
                && output.text.contains(MISSING) =>
            {
                output.text +=
                    "\n[If git ignores it and a command made it, only commands can see it.]";
            }
            None => {}
        }
        (remote.take_news().into_iter()).for_each(|news| output.add_note(news));
    }
}
