//! One module for each display mode, and the parts that they share.

mod card;
mod inline;
mod legacy;
mod live_cards;
mod native;
mod tool_box;
mod zed;

use std::fmt::Debug;

use acp_schema::{Plan, SessionUpdate};

use crate::calls::Call;
use crate::stage::{AgentKey, ROOT, Stage, Voice};
use crate::{DisplayMode, Outcome, SpawnSessionStart};

/// An event that has been checked. A child's steps run from one `Spawned` to
/// one `Ended`, by when its calls and its own children have ended.
#[derive(Debug)]
pub(crate) enum Step<'a> {
    Spawned(&'a SpawnSessionStart),
    Said(Voice, String),
    Planned(Plan),
    /// The call has no row yet.
    CallStarted(&'a mut Call),
    /// The call's rows show the change already.
    CallChanged(&'a mut Call),
    /// The agent began or ceased to wait for the user.
    WaitChanged,
    Ended(&'a Outcome),
}

/// A display mode.
pub(crate) trait View: CloneView + Debug + Send + Sync {
    fn show_root(&mut self, stage: &mut Stage, step: Step<'_>) {
        show_in_own_session(stage, ROOT, step);
    }

    fn show_child(&mut self, stage: &mut Stage, child: AgentKey, step: Step<'_>);

    /// Sends what was put off with [`Stage::request_refresh`].
    fn refresh(&mut self, _stage: &mut Stage, _child: AgentKey) {}

    /// Sends the text that was held back, and leaves the root's message to the root.
    fn flush(&mut self, _stage: &mut Stage) {}

    /// Repeats what a client does not keep from a replay.
    fn restate(&self, _stage: &mut Stage) {}
}

pub(crate) trait CloneView {
    fn clone_view(&self) -> Box<dyn View>;
}

impl<T: View + Clone + 'static> CloneView for T {
    fn clone_view(&self) -> Box<dyn View> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn View> {
    fn clone(&self) -> Self {
        self.as_ref().clone_view()
    }
}

pub(crate) fn for_mode(mode: DisplayMode) -> Box<dyn View> {
    match mode {
        DisplayMode::Legacy => Box::<legacy::Legacy>::default(),
        DisplayMode::Inline => Box::<inline::Inline>::default(),
        DisplayMode::Auto | DisplayMode::ToolBox => Box::<tool_box::ToolBox>::default(),
        DisplayMode::Zed => Box::<zed::Zed>::default(),
        DisplayMode::Native => Box::new(native::Native),
    }
}

/// Shows an agent's text, plan and tool calls in its own session.
fn show_in_own_session(stage: &mut Stage, agent: AgentKey, step: Step<'_>) {
    match step {
        Step::Said(voice, text) => stage.send_text(agent, voice, text),
        Step::Planned(plan) => stage.send(agent, SessionUpdate::Plan(plan)),
        Step::CallStarted(call) => call.show_in_own_session(stage),
        _ => {}
    }
}
