//! Starts the children of one `task` call: one agent, or a team's members.

use std::sync::{Arc, OnceLock};

use acp_schema::ContentBlock;
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use session_manager::{PastChild, Scope, Task};
use tokio_util::sync::CancellationToken;

use super::{DelegationOptions, Job, past_child, pause, run};
use crate::agents::pool::Delegate;
use crate::agents::{Context, SessionServices};
use crate::config::{AgentConfig, AgentKind, TeamMode};
use crate::tools::task::{ChildName, TaskArguments, TaskResult};

/// What the children of one call share.
struct Launcher {
    parent: Scope,
    services: Arc<SessionServices>,
    template: Task,
    opening: Option<Opening>,
    is_team: bool,
    options: DelegationOptions,
    first_child: Mutex<Option<ChildName>>,
    stop: CancellationToken,
}

/// What a child does about its own paused children, before its prompt. The result is added to that.
pub(super) type Opening =
    Arc<dyn Fn(&Context) -> BoxFuture<'_, Option<ContentBlock>> + Send + Sync>;

type Work = BoxFuture<'static, TaskResult>;

pub(super) async fn start(
    arguments: TaskArguments,
    options: DelegationOptions,
    cx: &Context,
) -> Result<Arc<Job>, String> {
    let pool = &cx.services.pool;
    let delegate = pool.find_delegate(&cx.agent, &arguments.agent)?;
    let mut template = Task::new("", arguments.description(), "");
    template.background = arguments.background;
    let mut prompt = arguments.prompt.clone();
    if let Some(id) = arguments.session_id() {
        let past = past_child(&id, cx).await?;
        if past.agent != delegate.name() {
            return Err(format!(
                "The session `{id}` is `{}`'s. Name that agent, or leave out `session_id`.",
                past.agent
            ));
        }
        if let Some(unread) = &past.unstarted_prompt {
            prompt = format!("{unread}\n\n{prompt}");
        }
        template.follows = Some(past);
    }

    let launch = Arc::new(Launcher {
        is_team: matches!(delegate, Delegate::Team(_)),
        options,
        ..Launcher::new(template, cx)
    });
    let work = launch.start(delegate, prompt);
    let Some(first_child) = launch.first_child.lock().clone() else {
        // Whatever stopped the first child from starting stops the others too, so this does not wait.
        return Err(work.await.for_model().text);
    };
    Ok(launch.job(first_child, work))
}

/// Gives a child of the agent more work.
pub(super) fn resume(child: PastChild, prompt: String, opening: Opening, cx: &Context) -> Arc<Job> {
    let name = ChildName::from(&child);
    let Some(agent) = cx.services.pool.agent(&child.agent) else {
        let reason = format!("the pool no longer has the agent of `{}`", name.label);
        return Job::ended(name, TaskResult::not_started(&reason));
    };
    let mut template = Task::new("", child.description.clone(), "");
    template.follows = Some(child);
    let launch = Launcher {
        opening: Some(opening),
        ..Launcher::new(template, cx)
    };
    launch.job(name, launch.start_agent(agent, prompt))
}

impl Launcher {
    fn new(mut template: Task, cx: &Context) -> Self {
        template.wants_summary = true;
        let remind: Opening = Arc::new(|cx| pause::reminder(cx).boxed());
        Self {
            parent: cx.scope.clone(),
            services: Arc::clone(&cx.services),
            opening: template.follows.is_some().then_some(remind),
            template,
            is_team: false,
            options: DelegationOptions::default(),
            first_child: Mutex::default(),
            stop: cx.scope.stop().child_token(),
        }
    }

    fn job(&self, first_child: ChildName, work: Work) -> Arc<Job> {
        let job = Job::new(first_child, self.stop.clone(), None);
        let running = Arc::clone(&job);
        tokio::spawn(async move { drop(running.result.set(work.await)) });
        job
    }

    /// Every agent that does not wait for an earlier member starts before this returns.
    fn start(self: &Arc<Self>, delegate: Delegate, prompt: String) -> Work {
        let team = match delegate {
            Delegate::Agent(agent) => return self.start_agent(agent, prompt),
            Delegate::Team(team) => team,
        };
        let mut members = self.services.pool.members_of(&team).into_iter();
        if team.mode == TeamMode::Parallel {
            let all = join_all(members.map(|member| self.start(member, prompt.clone())));
            return all.map(TaskResult::join).boxed();
        }
        let first = members.next().map(|it| self.start(it, prompt.clone()));
        let this = Arc::clone(self);
        async move {
            let mut results = join_all(first).await;
            for member in members {
                let earlier = TaskResult::join(results.clone()).for_model().text;
                let prompt = format!(
                    "{prompt}\n\nOthers have worked on this before you. Their results:\n\n{earlier}"
                );
                results.push(this.start(member, prompt).await);
            }
            TaskResult::join(results)
        }
        .boxed()
    }

    fn start_agent(&self, agent: Arc<AgentConfig>, prompt: String) -> Work {
        let (name, caveat) = (agent.name.clone(), Arc::<OnceLock<_>>::default());
        let child = if self.stop.is_cancelled() {
            Err(session_manager::SpawnError::Stopped)
        } else {
            let task = self.task_for(&agent, &prompt);
            let (services, caveat) = (Arc::clone(&self.services), Arc::clone(&caveat));
            let mut prompt = vec![prompt.into()];
            prompt.extend_from_slice(&self.options.attachments);
            let opening = self.opening.clone();
            self.parent.spawn(task, async move |scope| {
                let cx = Context {
                    caveat,
                    ..Context::new(&agent.name, scope, services)
                };
                if let Some(opening) = opening {
                    prompt.extend(opening(&cx).await);
                }
                run(&*cx.services.factory.subagent(&agent), prompt, &cx).await
            })
        };
        if let Ok(child) = &child {
            let id = child.handle();
            self.first_child.lock().get_or_insert_with(|| child.into());
            pause::note_start(id, &self.parent);
            self.options.on_start.iter().for_each(|tell| tell(id));
        }
        let (stop, is_team) = (self.stop.clone(), self.is_team);
        async move {
            let result = match child {
                Ok(child) => {
                    if stop.run_until_cancelled(child.wait()).await.is_none() {
                        child.cancel();
                    }
                    TaskResult::ended(&(&child).into(), &child.wait().await, caveat.get())
                }
                Err(error) => TaskResult::not_started(&error),
            };
            if is_team {
                result.of_member(&name)
            } else {
                result
            }
        }
        .boxed()
    }

    fn task_for(&self, agent: &AgentConfig, prompt: &str) -> Task {
        let mut task = self.template.clone();
        task.agent.clone_from(&agent.name);
        task.prompt = prompt.to_owned();
        if let AgentKind::External(external) = &agent.kind {
            let own = self.services.workspace.cwd();
            task.cwd = external.cwd.clone().filter(|cwd| cwd != own);
        }
        task
    }
}
