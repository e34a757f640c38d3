//! A session's pickers and slash commands.

use std::sync::Arc;
use std::time::Duration;

use acp_schema::{
    AvailableCommandsUpdate, ConfigOptionUpdate, CurrentModeUpdate, SessionConfigId,
    SessionConfigOption, SessionConfigOptionCategory as Category, SessionConfigOptionValue,
    SessionConfigSelectOption as Entry, SessionMode, SessionModeId, SessionModeState,
    SessionNotification, SessionUpdate, SetSessionConfigOptionResponse, SetSessionModeResponse,
};
use event_converter::one_line;
use futures::future::OptionFuture;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::error::Refusal;
use super::lead::model_of;
use super::reply::{Reply, Response};
use super::session::Session;
use crate::agents::direct;
use crate::agents::external::lead::Controls;
use crate::permissions::PermissionMode;

const AGENT: &str = "agent";
const MODEL: &str = "model";
const MODE: &str = "mode";

/// Zed loses slash commands that follow a session's opening too closely.
const COMMANDS_PAUSE: Duration = Duration::from_millis(100);

impl Session {
    /// The response to a request that opened this session. The slash commands follow it.
    pub(super) fn opened(
        self: Arc<Self>,
        with_id: bool,
        then: impl FnOnce() + Send + 'static,
    ) -> Response {
        let mut result = json!({"modes": self.modes(), "configOptions": self.options()});
        if with_id {
            result["sessionId"] = json!(self.tree.id());
        }
        Response::new(result).then(move || {
            then();
            *self.owes_commands.lock() = true;
            self.watch_lead();
            let session = Arc::downgrade(&self);
            tokio::spawn(async move {
                tokio::time::sleep(COMMANDS_PAUSE).await;
                session.upgrade().inspect(|it| it.send_owed_commands());
            });
        })
    }

    /// A prompt shows that the editor is ready for the commands, so it need not wait for them.
    pub(super) fn send_owed_commands(&self) {
        if std::mem::take(&mut *self.owes_commands.lock()) {
            self.send_commands();
        }
    }

    /// Zed builds a loaded thread's view seconds after the reply, and loses the commands that
    /// came before. It lists the sessions once it has, so they are sent again then, and at a prompt.
    pub(super) fn repeat_commands(&self) {
        if *self.is_just_loaded.lock() {
            self.send_commands();
        }
    }

    pub(super) fn set_mode(&self, id: &SessionModeId) -> Result<Reply, Refusal> {
        self.choose_mode(&id.0).map_err(Refusal::InvalidParams)?;
        let options = ConfigOptionUpdate::new(self.options());
        self.send(SessionUpdate::ConfigOptionUpdate(options));
        Ok(Reply::now(SetSessionModeResponse::new()))
    }

    pub(super) fn set_option(
        self: Arc<Self>,
        id: &SessionConfigId,
        value: SessionConfigOptionValue,
    ) -> Result<Reply, Refusal> {
        if let Some(lead) = self.lead.external().filter(|_| Controls::claims(&id.0)) {
            let id = id.clone();
            return Ok(Reply::later(async move {
                lead.set_option(&id.0, value)
                    .await
                    .map_err(Refusal::InvalidParams)?;
                Ok(Response::new(SetSessionConfigOptionResponse::new(
                    self.options(),
                )))
            }));
        }
        let value = match value {
            SessionConfigOptionValue::ValueId { value } => value.0,
            _ => "".into(),
        };
        let chosen = match &*id.0 {
            MODE => self.choose_mode(&value).map(|mode| {
                let current = CurrentModeUpdate::new(mode.id());
                self.send(SessionUpdate::CurrentModeUpdate(current));
            }),
            AGENT => self.lead.choose_agent(&value).map(|()| {
                self.watch_lead();
                self.send_commands();
            }),
            MODEL if self.models().iter().any(|model| *model == *value) => {
                self.lead.choose_model(&value)
            }
            MODEL => Err(format!(
                "`{value}` is not a model on offer; choose one of: {}",
                self.models().join(", ")
            )),
            other => Err(format!(
                "there is no option `{other}`; choose `{AGENT}`, `{MODEL}` or `{MODE}`"
            )),
        };
        chosen.map_err(Refusal::InvalidParams)?;
        let response = |it: &Self| Response::new(SetSessionConfigOptionResponse::new(it.options()));
        // A permission mode is for now. A reopened session asks again.
        if &*id.0 == MODE {
            return Ok(Reply::Now(response(&self)));
        }
        Ok(Reply::later(async move {
            self.save_setup().await?;
            // If it fails to start, the next prompt says why.
            self.lead.open().await;
            Ok(response(&self))
        }))
    }

    /// Passes on what an external lead changes from now on, as fast as the editor reads.
    fn watch_lead(self: &Arc<Self>) {
        let session = Arc::downgrade(self);
        let watcher = self.lead.external().map(|lead| {
            let mut controls = lead.controls();
            let mut known = controls.borrow().clone();
            let outbox = Arc::clone(&self.link.outbox);
            AbortOnDropHandle::new(tokio::spawn(async move {
                while controls.changed().await.is_ok() {
                    OptionFuture::from(outbox.backlog()).await;
                    let Some(session) = session.upgrade() else {
                        return;
                    };
                    let before =
                        std::mem::replace(&mut known, controls.borrow_and_update().clone());
                    if before.options() != known.options() {
                        session.send(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(
                            session.options(),
                        )));
                    }
                    if before.commands != known.commands && !*session.owes_commands.lock() {
                        session.send_commands();
                    }
                }
            }))
        });
        *self.lead.watcher.lock() = watcher;
    }

    fn lead_controls(&self) -> Controls {
        let controls = self
            .lead
            .external()
            .map(|it| it.controls().borrow().clone());
        controls.unwrap_or_default()
    }

    fn choose_mode(&self, id: &str) -> Result<PermissionMode, String> {
        let mode = id.parse::<PermissionMode>();
        let mode = mode.map_err(|error| error.to_string())?;
        self.services.permissions.set_mode(mode);
        Ok(mode)
    }

    fn modes(&self) -> SessionModeState {
        let available = PermissionMode::ALL
            .map(|mode| SessionMode::new(mode.id(), mode.label()).description(mode.description()));
        SessionModeState::new(self.services.permissions.mode().id(), available.into())
    }

    fn options(&self) -> Vec<SessionConfigOption> {
        let modes = PermissionMode::ALL
            .map(|mode| Entry::new(mode.id(), mode.label()).description(mode.description()));
        let mode = self.services.permissions.mode().id();
        let mut options = vec![
            SessionConfigOption::select(MODE, "Permissions", mode, Vec::from(modes))
                .category(Category::Mode),
        ];
        let (Some(config), Some(lead)) = (self.lead.config(), self.lead.agent()) else {
            return options;
        };
        let agents = config.agents.iter().map(|agent| {
            let about = agent.description.as_deref().map(one_line);
            Entry::new(agent.name.clone(), &agent.name).description(about)
        });
        let agents: Vec<_> = agents.collect();
        options.push(SessionConfigOption::select(
            AGENT,
            "Lead",
            lead.name.clone(),
            agents,
        ));
        if let Some(model) = model_of(&lead) {
            let models = self.models().into_iter();
            let models: Vec<_> = models.map(|name| Entry::new(name.clone(), name)).collect();
            let option = SessionConfigOption::select(MODEL, "Model", model, models);
            options.push(option.category(Category::Model));
        }
        options.extend(self.lead_controls().options());
        options
    }

    /// The models that the lead can be given, its present one among them.
    fn models(&self) -> Vec<String> {
        let (Some(config), Some(current)) = (
            self.lead.config(),
            self.lead.agent().and_then(|lead| model_of(&lead)),
        ) else {
            return Vec::new();
        };
        let mut models = config.model_names();
        if !models.contains(&current) {
            models.insert(0, current);
        }
        models
    }

    fn send_commands(&self) {
        if let Some(lead) = self.lead.agent() {
            let mut commands = direct::commands(&self.services.pool, &lead);
            // Ours are carried out first, so one of the lead's with the same name would never run.
            let mut its = self.lead_controls().commands;
            its.retain(|it| {
                !commands
                    .iter()
                    .any(|ours| ours.name.eq_ignore_ascii_case(&it.name))
            });
            commands.extend(its);
            let commands = AvailableCommandsUpdate::new(commands);
            self.send(SessionUpdate::AvailableCommandsUpdate(commands));
        }
    }

    fn send(&self, update: SessionUpdate) {
        let id = self.tree.id().clone();
        self.link
            .outbox
            .notify(&SessionNotification::new(id, update));
    }
}
