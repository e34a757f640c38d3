//! Applies the permission policy to a tool call, and asks the user where it says so.

use std::path::PathBuf;

use acp_schema::{ToolCallContent, ToolCallLocation, ToolCallUpdateFields};

use super::{PermissionAnswer, PermissionPrompt, ToolContext, ToolError};
use crate::os::stoppable::Interrupted;
use crate::permissions::{Action, Actor, Decision, PermissionMode};
use crate::text::display::{fenced, visible, visible_path};
use crate::workspace::{Side, Target};

impl ToolContext<'_> {
    /// Whether the user must be asked. An error if the action is denied.
    pub(super) fn must_ask(&self, action: Action<'_>) -> Result<bool, ToolError> {
        match (self.permissions.decide(Actor::ModelAgent, action), action) {
            (Decision::Deny, _) if let Some(why) = self.permissions.denial(action) => Err(ToolError::Denied(why)),
            (Decision::Deny, Action::CallMcpTool { .. }) => Err(ToolError::ReadOnly("MCP tools")),
            (Decision::Deny, Action::Change(target)) if target.side == Side::Original => Err(target
                .error("leads out of your copy and into the files it was made from. Change only your copy.")
                .into()),
            (Decision::Deny, _) => Err(ToolError::ReadOnly("edits and commands")),
            (decision, _) => Ok(decision == Decision::Ask),
        }
    }

    /// Call this just before acting, as the mode can change during any wait.
    pub(crate) fn check_not_denied(&self, action: Action<'_>) -> Result<(), ToolError> {
        self.must_ask(action).map(drop)
    }

    /// Shows `preview` of what the call will do, and asks the user to allow it.
    pub(super) async fn ask(
        &self,
        action: Action<'_>,
        preview: Vec<ToolCallContent>,
    ) -> Result<(), ToolError> {
        let content: Vec<_> = path_warning(action).into_iter().chain(preview).collect();
        let mut row = ToolCallUpdateFields::new().content(content);
        if let Action::Read(target) | Action::Change(target) = action {
            row = row.locations(vec![ToolCallLocation::new(&target.shown)]);
        }
        self.show(row).await?;

        let decide = || std::future::ready(self.permissions.decide(Actor::ModelAgent, action));
        let offer = self.permissions.offer(Actor::ModelAgent, action);
        let prompt = PermissionPrompt {
            offer: &offer,
            settled: Box::pin(self.permissions.settled(decide)),
        };
        match self.until_stopped(self.reporter.ask(prompt)).await? {
            _ if self.stop.is_cancelled() => return Err(Interrupted::Stopped.into()),
            PermissionAnswer::Rejected => return Err(ToolError::Rejected),
            PermissionAnswer::Cancelled => return Err(ToolError::Unanswered),
            // The mode may have changed back since.
            PermissionAnswer::Withdrawn if self.must_ask(action)? => {
                return Err(ToolError::Unanswered);
            }
            PermissionAnswer::Always => offer
                .grant
                .into_iter()
                .for_each(|it| self.permissions.grant(it)),
            PermissionAnswer::InProject if let Some(rule) = offer.rule => {
                self.permissions.save_rule(rule).await
            }
            PermissionAnswer::Once | PermissionAnswer::InProject | PermissionAnswer::Withdrawn => {}
        }
        self.check_not_denied(action)
    }

    /// Gets permission for `action`, and shows the call as started.
    /// A permission request shows all of `input` as `language` code, since a title may be cut.
    pub(crate) async fn start_action(
        &self,
        action: Action<'_>,
        language: &str,
        input: &str,
    ) -> Result<(), ToolError> {
        if self.must_ask(action)? {
            let preview = fenced(language, &visible(input));
            self.ask(action, vec![preview]).await?;
        }
        self.show_started().await
    }

    /// Resolves `path`, gets permission to read it, and shows the call as started.
    pub(super) async fn start_reading(&self, path: &str) -> Result<Target, ToolError> {
        let mut target = self.resolve(path).await?;
        let must_ask = self.must_ask(Action::Read(&target))?;
        if let Some(real) = self.in_own_tmp(&target, path).await? {
            target.real = real;
        } else if must_ask {
            self.ask(Action::Read(&target), Vec::new()).await?;
            self.check_not_moved(path, &target).await?;
        }
        self.show_started().await?;
        Ok(target)
    }

    /// Where a file is that the agent's sandboxed commands have put in their own `/tmp`.
    async fn in_own_tmp(&self, target: &Target, path: &str) -> Result<Option<PathBuf>, ToolError> {
        let applies = !target.in_workspace && self.permissions.mode() == PermissionMode::Sandboxed;
        let Some(space) = self.sandbox.space().filter(|_| applies) else {
            return Ok(None);
        };
        let path = self.workspace.absolute(path);
        self.blocking(move |_| Ok(space.temporary_file(&path)))
            .await
    }

    /// Fails if `path` does not lead where it did when the user was asked.
    pub(super) async fn check_not_moved(
        &self,
        path: &str,
        target: &Target,
    ) -> Result<(), ToolError> {
        if self.resolve(path).await?.real == target.real {
            return Ok(());
        }
        Err(target
            .error("moved while the user was being asked, so nothing was done.")
            .into())
    }
}

/// Tells the user where an unusual path really leads.
pub(crate) fn path_warning(action: Action<'_>) -> Option<ToolCallContent> {
    let (place, target) = match action {
        Action::Read(target) | Action::Change(target) if !target.in_workspace => {
            ("Outside the workspace", target)
        }
        Action::Change(target) if target.in_git => {
            ("A file of git's, where edits can run code", target)
        }
        Action::Read(target) | Action::Change(target) if target.is_secret => {
            ("This may hold secrets, which the model would get", target)
        }
        Action::Change(target) if target.is_protected => {
            ("Other programs run what this file says", target)
        }
        _ => return None,
    };
    Some(fenced(
        "",
        &format!("{place}: {}", visible_path(&target.real)),
    ))
}
