//! Starts the children of one `task` call: one agent, or a team's members.

use std::sync::{Arc, OnceLock};

use acp_schema::SessionId;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use session_manager::{PastChild, Scope, Task};
use tokio_util::sync::CancellationToken;

use super::{DelegationOptions, Job, run};
use crate::agents::pool::Delegate;
use crate::agents::{Context, SessionServices};
use crate::config::{AgentConfig, AgentKind, TeamMode};
use crate::tools::task::{TaskArguments, TaskResult};

/// What the children of one call share.
struct Launcher {
    parent: Scope,
    services: Arc<SessionServices>,
    template: Task,
    options: DelegationOptions,
    first_child: Mutex<Option<SessionId>>,
    stop: CancellationToken,
}

/// The name and the result of each agent that took part.
type Results = Vec<(String, TaskResult)>;

pub(super) async fn start(
    arguments: TaskArguments,
    options: DelegationOptions,
    cx: &Context,
) -> Result<Job, String> {
    let delegate = cx
        .services
        .pool
        .find_delegate(&cx.agent, &arguments.agent)?;
    let mut template = Task::new("", arguments.description(), "");
    template.background = arguments.background;
    if let Some(id) = arguments.session_id() {
        let past = past_child(&id, cx).await?;
        if past.agent != delegate.name() {
            return Err(format!(
                "The session `{id}` is `{}`'s. Name that agent, or leave out `session_id`.",
                past.agent
            ));
        }
        template.follows = Some(past);
    }

    let launch = Arc::new(Launcher {
        parent: cx.scope.clone(),
        services: Arc::clone(&cx.services),
        template,
        options,
        first_child: Mutex::default(),
        stop: cx.scope.stop().child_token(),
    });
    let is_team = matches!(delegate, Delegate::Team(_));
    let results = launch.start(delegate, arguments.prompt);
    let result = results.map(move |results| match is_team {
        true => TaskResult::Team(results),
        false => TaskResult::Several(results.into_iter().map(|(_, result)| result).collect()),
    });
    let first_child = launch.first_child.lock().clone();
    match first_child {
        Some(id) => Ok(Job::start(id, launch.stop.clone(), result)),
        // Whatever stopped the first child from starting stops the others too, so this does not wait.
        None => Err(result.await.for_model().text),
    }
}

pub(super) async fn past_child(id: &SessionId, cx: &Context) -> Result<PastChild, String> {
    let child = cx.scope.past_child(id).await;
    child.map_err(|error| error.to_string())?.ok_or_else(|| {
        format!(
            "You have started no task with the session_id `{id}`. Use an id from a result of yours."
        )
    })
}

impl Launcher {
    /// Every agent that does not wait for an earlier member starts before this returns.
    fn start(self: &Arc<Self>, delegate: Delegate, prompt: String) -> BoxFuture<'static, Results> {
        let team = match delegate {
            Delegate::Agent(agent) => return self.start_agent(agent, prompt),
            Delegate::Team(team) => team,
        };
        let mut members = self.services.pool.members_of(&team).into_iter();
        if team.mode == TeamMode::Parallel {
            let all = join_all(members.map(|member| self.start(member, prompt.clone())));
            return all.map(|all| all.concat()).boxed();
        }
        let first = members.next().map(|it| self.start(it, prompt.clone()));
        let this = Arc::clone(self);
        async move {
            let mut results = join_all(first).await.concat();
            for member in members {
                let earlier = TaskResult::Team(results.clone()).for_model().text;
                let prompt = format!(
                    "{prompt}\n\nOthers have worked on this before you. Their results:\n\n{earlier}"
                );
                results.extend(this.start(member, prompt).await);
            }
            results
        }
        .boxed()
    }

    fn start_agent(&self, agent: Arc<AgentConfig>, prompt: String) -> BoxFuture<'static, Results> {
        let (name, caveat) = (agent.name.clone(), Arc::<OnceLock<_>>::default());
        let child = if self.stop.is_cancelled() {
            Err(session_manager::SpawnError::Stopped)
        } else {
            let task = self.task_for(&agent, &prompt);
            let (services, caveat) = (Arc::clone(&self.services), Arc::clone(&caveat));
            let mut prompt = vec![prompt.into()];
            prompt.extend_from_slice(&self.options.attachments);
            self.parent.spawn(task, async move |scope| {
                let cx = Context {
                    caveat,
                    ..Context::new(&agent.name, scope, services)
                };
                run(&*cx.services.factory.subagent(&agent), prompt, &cx).await
            })
        };
        if let Ok(child) = &child {
            let id = child.handle();
            self.first_child.lock().get_or_insert_with(|| id.clone());
            self.options.on_start.iter().for_each(|tell| tell(id));
        }
        let stop = self.stop.clone();
        async move {
            let result = match child {
                Ok(child) => {
                    if stop.run_until_cancelled(child.wait()).await.is_none() {
                        child.cancel();
                    }
                    TaskResult::ended(child.handle(), &child.wait().await, caveat.get().cloned())
                }
                Err(error) => TaskResult::NotStarted(error.to_string()),
            };
            vec![(name, result)]
        }
        .boxed()
    }

    fn task_for(&self, agent: &AgentConfig, prompt: &str) -> Task {
        let mut task = self.template.clone();
        task.agent.clone_from(&agent.name);
        task.prompt = prompt.to_owned();
        if let AgentKind::External(external) = &agent.kind {
            task.cwd = external
                .cwd
                .clone()
                .filter(|cwd| cwd != self.services.workspace.cwd());
        }
        task
    }
}
