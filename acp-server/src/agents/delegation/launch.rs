//! Starts the children of one `task` call: one agent, or a team's members.

use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use session_manager::{PastChild, Task};
use tokio_util::sync::CancellationToken;

use super::assignment::{Assignment, Opening};
use super::pause::{self, Paused, TeamProgress};
use super::terms::Terms;
use super::{DelegationOptions, Job, past_child};
use crate::agents::Context;
use crate::agents::changes::Race;
use crate::agents::pool::Delegate;
use crate::config::{AgentConfig, AgentKind, TeamMode};
use crate::permissions::Action;
use crate::tools::task::{ChildName, TaskArguments, TaskResult};

/// What the children of one call share.
struct Launcher {
    parent: Context,
    template: Task,
    terms: Terms,
    opening: Option<Opening>,
    is_team: bool,
    /// Whether the child takes up its last task, and does not get a new one.
    is_resumed: bool,
    options: DelegationOptions,
    started: Mutex<Vec<ChildName>>,
    stop: CancellationToken,
}

type Work = BoxFuture<'static, TaskResult>;

pub(super) async fn start(
    arguments: TaskArguments,
    options: DelegationOptions,
    cx: &Context,
) -> Result<Arc<Job>, String> {
    let pool = &cx.services.pool;
    let delegate = pool.find_delegate(&cx.agent, &arguments.agent)?;
    if let Some(why) = (cx.services.permissions).denial(Action::Delegate(delegate.name())) {
        return Err(format!("`{}` was not started: {why}.", delegate.name()));
    }
    let terms = Terms::of_call(&arguments, delegate.name(), cx)?;
    if terms.check.is_some()
        && !pool.runs_commands(&cx.agent)
        && !pool.runs_commands(delegate.name())
    {
        return Err(format!(
            "A check is a command, and neither you nor `{}` has `bash`. Leave out `check`.",
            delegate.name()
        ));
    }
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
        // A task that the agent or the user has withdrawn is not repeated.
        if let Some(unread) = &past.unstarted_prompt
            && Paused::load(cx).await.would_resume(&past.id)
        {
            prompt = format!("{unread}\n\n{prompt}");
        }
        template.follows = Some(past);
    }

    let launch = Arc::new(Launcher {
        is_team: matches!(delegate, Delegate::Team(_)),
        terms,
        options,
        ..Launcher::new(template, cx)
    });
    let work = launch.start(delegate, prompt, 0);
    let Some(first_child) = launch.started.lock().first().cloned() else {
        // Whatever stopped the first child from starting stops the others too, so this does not wait.
        return Err(work.await.for_model().text);
    };
    Ok(launch.job(first_child, work))
}

/// Gives a child of the agent more work.
pub(super) fn resume(child: PastChild, prompt: String, opening: Opening, cx: &Context) -> Arc<Job> {
    let name = ChildName::from(&child);
    let Some(Delegate::Agent(agent)) = cx.services.pool.find(&child.agent) else {
        let reason = format!("the pool no longer has the agent of `{}`", name.label);
        return Job::ended(name, TaskResult::not_started(&reason));
    };
    let mut template = Task::new("", child.description.clone(), "");
    template.follows = Some(child);
    let launch = Launcher {
        opening: Some(opening),
        is_resumed: true,
        ..Launcher::new(template, cx)
    };
    launch.job(name, launch.start_agent(agent, prompt, None))
}

/// Starts the members that a cancel has kept a sequential team from. `None` if none can start.
pub(super) fn resume_team(
    team: TeamProgress,
    earlier: TaskResult,
    cx: &Context,
) -> Option<Arc<Job>> {
    let launch = Arc::new(Launcher {
        is_team: true,
        terms: team.terms.clone(),
        ..Launcher::new(Task::new("", team.description.clone(), ""), cx)
    });
    let work = launch.start_next_member(team, Some(earlier));
    let first_child = launch.started.lock().first().cloned()?;
    Some(launch.job(first_child, work))
}

impl Launcher {
    fn new(mut template: Task, cx: &Context) -> Self {
        template.wants_summary = true;
        let remind: Opening = Arc::new(|cx| pause::reminder(cx).boxed());
        Self {
            parent: cx.clone(),
            terms: Terms::default(),
            opening: template.follows.is_some().then_some(remind),
            template,
            is_team: false,
            is_resumed: false,
            options: DelegationOptions::default(),
            started: Mutex::default(),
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
    fn start(self: &Arc<Self>, delegate: Delegate, prompt: String, depth: u32) -> Work {
        let team = match delegate {
            Delegate::Agent(agent) => return self.start_agent(agent, prompt, None),
            Delegate::Team(team) => team,
        };
        if team.mode != TeamMode::Sequential {
            let services = &self.parent.services;
            let race = (team.mode == TeamMode::Race).then(|| services.changes.race(None));
            let members = (team.members.iter()).filter_map(|name| services.pool.find(name));
            let all = join_all(members.map(|member| match member {
                Delegate::Agent(agent) => self.start_agent(agent, prompt.clone(), race.clone()),
                team => self.start(team, prompt.clone(), depth + 1),
            }));
            return all.map(TaskResult::join).boxed();
        }
        let team = TeamProgress {
            depth,
            description: self.template.description.clone(),
            prompt,
            children: Vec::new(),
            members: team.members.clone().into(),
            terms: self.terms.clone(),
        };
        self.start_next_member(team, None)
    }

    /// The result is that of the members that are left.
    fn start_next_member(
        self: &Arc<Self>,
        mut team: TeamProgress,
        earlier: Option<TaskResult>,
    ) -> Work {
        let mut names = std::iter::from_fn(|| team.members.pop_front());
        let Some(member) = names.find_map(|name| self.parent.services.pool.find(&name)) else {
            return std::future::ready(TaskResult::join([])).boxed();
        };
        let mut prompt = team.prompt.clone();
        if let Some(earlier) = &earlier {
            prompt += "\n\nOthers have worked on this before you. Their results:\n\n";
            prompt += &earlier.for_model().text;
        }
        let before = self.started.lock().len();
        let work = self.start(member, prompt, team.depth + 1);
        team.children.extend(
            self.started.lock()[before..]
                .iter()
                .map(|it| it.handle.clone()),
        );
        if !self.stop.is_cancelled() {
            pause::note_team(&team, &self.parent.scope);
        }
        let this = Arc::clone(self);
        async move {
            let result = work.await;
            let earlier = TaskResult::join(earlier.into_iter().chain([result.clone()]));
            TaskResult::join([result, this.start_next_member(team, Some(earlier)).await])
        }
        .boxed()
    }

    fn start_agent(
        &self,
        agent: Arc<AgentConfig>,
        prompt: String,
        race: Option<Arc<Race>>,
    ) -> Work {
        let (name, caveat) = (agent.name.clone(), Arc::<OnceLock<_>>::default());
        let terms = self.terms.in_race(race.as_deref());
        let child = if self.stop.is_cancelled() {
            Err(session_manager::SpawnError::Stopped)
        } else {
            let task = self.task_for(&agent, &prompt);
            let (parent, caveat) = (self.parent.clone(), Arc::clone(&caveat));
            let mut prompt = vec![prompt.into()];
            prompt.extend_from_slice(&self.options.attachments);
            let assignment = Assignment {
                agent,
                prompt,
                opening: self.opening.clone(),
                terms: terms.clone(),
                follows: task.follows.as_ref().map(|past| past.handle.clone()),
                is_resumed: self.is_resumed,
                race,
            };
            self.parent.scope.spawn(task, async move |scope| {
                let cx = Context {
                    caveat,
                    ..parent.for_child(&assignment.agent.name, scope)
                };
                assignment.carry_out(&parent.scope, cx).await
            })
        };
        if let Ok(child) = &child {
            let id = child.handle();
            self.started.lock().push(child.into());
            pause::note_start(id, &self.parent.scope);
            terms.note(id, &self.parent.scope);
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
            let own = self.parent.workspace.cwd();
            task.cwd = external.cwd.clone().filter(|cwd| cwd != own);
        }
        task
    }
}
