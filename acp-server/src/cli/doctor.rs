//! `acp-server doctor`: checks a pool's dependencies in parallel, and reports in a fixed order.
//!
//! Each check keeps its own secrets out of its error.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::future::{self, LocalBoxFuture};
use futures::stream::FuturesOrdered;
use futures::{FutureExt, StreamExt};

use super::data_dir::{DataDir, is_unused};
use super::output::{Result, Stdout};
use super::terminal::text::{self, one_line};
use super::{current_folder, inventory};
use crate::agents::external;
use crate::changes::{self, ChangeData};
use crate::config::{
    AgentConfig, AgentKind, Config, ExternalAgentConfig, InstructionReader, McpServerConfig,
    ModelChoice, Skills, default_file,
};
use crate::models::ScriptModel;
use crate::os::sandbox::probe;
use crate::permissions::{PermissionMode, Permissions, ProjectRules};
use crate::text::display::{counted, name_list};
use crate::workspace::Workspace;
use crate::{hosts, mcp, models};

/// Longer than every check's own timeout, to catch an unexpected hang of a disk or program.
const DEADLINE: Duration = Duration::from_secs(90);

/// What was found to work, or else the problem and its fix.
type CheckResult = Result<String, String>;

enum CheckStatus {
    Ok(String),
    /// Something is ignored, and the pool runs without it.
    Warning(String),
    Problem(String),
}

/// A running check, which yields its subject and status.
type Check<'a> = LocalBoxFuture<'a, (&'static str, CheckStatus)>;

pub(super) async fn doctor(file: Option<&Path>, data_dir: &DataDir, out: &mut Stdout) -> Result {
    let loaded = Config::load(file);
    let pool = (loaded.as_ref().ok()).zip(current_folder().ok());
    let pool = pool.map(|(config, folder)| config.in_workspace(&folder));
    let mut checks = match &loaded {
        Ok(config) => checks_of(file, pool.as_ref().unwrap_or(config)),
        Err(error) => vec![ready("config", CheckStatus::Problem(error.to_string()))],
    };
    checks.push(check("database", "the database", database(data_dir)));
    let needs_git = pool.as_ref().is_some_and(Config::uses_copies);
    checks.push(ready("copies", copies(data_dir, needs_git)));
    let needs_sandbox =
        (pool.as_ref()).is_some_and(|it| it.permissions.mode == PermissionMode::Sandboxed);
    checks.push(
        sandbox(needs_sandbox)
            .map(|it| ("sandbox", it))
            .boxed_local(),
    );

    let mut statuses = FuturesOrdered::from_iter(checks);
    let (mut problems, mut written) = (0, Ok(()));
    while let Some((subject, status)) = statuses.next().await {
        problems += usize::from(matches!(status, CheckStatus::Problem(_)));
        // Keep checking after a failed write, so that the exit code is right.
        written = written
            .and_then(|()| writeln!(out, "{}", status.line(subject)))
            .and_then(|()| out.flush());
    }
    crate::os::process::teardowns_finished().await;
    match problems {
        0 => Ok(written?),
        _ => Err(format!("found {}", counted(problems, "problem")).into()),
    }
}

/// `pool` includes the current folder's Markdown agents.
fn checks_of<'a>(file: Option<&Path>, pool: &'a Config) -> Vec<Check<'a>> {
    let default = default_file().ok().filter(|file| file.exists());
    let source = file
        .or(default.as_deref())
        .map_or("the built-in pool".to_owned(), text::path);
    let names: Vec<_> = pool.agents.iter().map(|agent| &*agent.name).collect();
    let summary = format!("{source}: {}; {} leads", names.join(", "), pool.lead.name);
    let mut checks = vec![ready("config", CheckStatus::Ok(summary))];

    let errors = pool.errors.iter().cloned().map(CheckStatus::Problem);
    let folder = current_folder().unwrap_or_default();
    let permissions = Permissions::new(pool.permissions.clone(), &folder, ProjectRules::default());
    let of_rules = permissions.load_rules();
    let warnings = pool
        .all_warnings()
        .chain(of_rules)
        .map(CheckStatus::Warning);
    checks.extend(errors.chain(warnings).map(|it| ready("config", it)));

    checks.extend(project_files(pool, folder, &permissions).map(|it| ready("project", it)));

    let mut seen = Vec::new();
    for model in pool
        .model_agents()
        .flat_map(|agent| agent.model.candidates())
    {
        let name = match model {
            ModelChoice::Script(script) => format!("script:{}", script.name),
            _ => model.name().unwrap_or_default(),
        };
        if !seen.contains(&name) {
            seen.push(name.clone());
            checks.push(check("model", name.clone(), self::model(name, model)));
        }
    }
    for host in &pool.hosts {
        let work = async move {
            let found = hosts::check(host, &pool.key_variables()).await?;
            Ok(format!("{}: {found}", host.name))
        };
        checks.push(check("host", &host.name, work));
    }
    for agent in &pool.agents {
        if let AgentKind::External(program) = &agent.kind {
            let work = self::agent(agent, program, pool);
            checks.push(check("agent", &agent.name, work));
        }
    }
    let server = |server: &'a McpServerConfig| match mcp::risk(server, Path::new(".")) {
        None => check("mcp", &server.name, mcp_server(server, pool)),
        Some(risk) => {
            let warning = format!(
                "{}: not tried, since {risk}; a session asks first",
                server.name
            );
            ready("mcp", CheckStatus::Warning(warning))
        }
    };
    checks.extend(inventory::mcp_servers(pool).into_iter().map(server));
    checks
}

/// What a session in `folder` would load, and what it would leave out.
fn project_files(
    pool: &Config,
    folder: PathBuf,
    permissions: &Permissions,
) -> impl Iterator<Item = CheckStatus> + use<> {
    let workspace = Workspace::new(folder, Vec::new());
    let may_load = |real: &_| permissions.may_load(real, &workspace);
    let (mut reader, files) =
        InstructionReader::start(&pool.user_folders, workspace.cwd(), &[], &may_load);
    let skills = Skills::find(&pool.user_folders, workspace.cwd(), &may_load);
    let own_folders = skills.all.iter().filter(|it| it.folder.is_some()).count();
    let counts = [
        (reader.waiting_rules(), "path rule"),
        (own_folders, "skill"),
        (skills.all.len() - own_folders, "command"),
    ];
    let counts = counts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, noun)| counted(*count, noun));
    let name = |path: &Path| text::path(path.strip_prefix(workspace.cwd()).unwrap_or(path));
    let found: Vec<_> = files
        .iter()
        .map(|it| name(&it.path))
        .chain(counts)
        .collect();
    let found = found.first().map(|_| found.join(", "));
    let hidden = Vec::from_iter(skills.hidden.iter().map(|it| name(it)));
    let hidden = hidden
        .first()
        .map(|_| format!("hidden by one of the same name: {}", name_list(&hidden)));
    let warnings = reader.take_warnings().into_iter().chain(skills.warnings);
    (found.into_iter().chain(hidden).map(CheckStatus::Ok)).chain(warnings.map(CheckStatus::Warning))
}

async fn agent(agent: &AgentConfig, program: &ExternalAgentConfig, pool: &Config) -> CheckResult {
    let name = &agent.name;
    if let Some(host) = &agent.host {
        let start = async |remote: &_, cwd: &_| {
            external::check(name, program, pool, (cwd, Some(remote))).await
        };
        let started = hosts::try_on(host, &pool.key_variables(), start).await;
        started.map_err(|why| format!("{name}: {why}"))?;
        return Ok(format!(
            "{name}: it starts on {} and opens a session",
            host.name
        ));
    }
    // Opening a session can run a folder's hooks, and the current folder may be a stranger's.
    let folder = tempfile::tempdir()
        .map_err(|error| format!("{name}: no folder to try it in: {error}; check TMPDIR"))?;
    external::check(name, program, pool, (folder.path(), None)).await?;
    Ok(format!("{name}: it starts and opens a session"))
}

async fn mcp_server(server: &McpServerConfig, pool: &Config) -> CheckResult {
    let name = &server.name;
    let tools = (mcp::check(server, pool).await).map_err(|error| format!("{name}: {error}"))?;
    Ok(format!("{name}: {}", counted(tools, "tool")))
}

async fn model(name: String, model: &ModelChoice) -> CheckResult {
    match model {
        ModelChoice::Http(http) => {
            models::check(http).await?;
            let provider = &http.provider;
            Ok(match provider.key().and(provider.api_key_env.as_ref()) {
                Some(variable) => format!("{name}: the endpoint answers to the key in {variable}"),
                None => format!("{name}: the endpoint answers"),
            })
        }
        ModelChoice::Script(script) => match ScriptModel::parse(script) {
            Ok(_) => Ok(name),
            Err(error) => Err(error.to_string()),
        },
        ModelChoice::Missing(what_to_set) => Err(what_to_set.clone()),
        ModelChoice::Fallback(_) => Ok(name),
    }
}

async fn database(data_dir: &DataDir) -> CheckResult {
    let store = data_dir.store()?;
    let file = store.path().unwrap_or(Path::new(""));
    let shown = text::path(file);
    if !is_unused(&store) {
        store.check().await.map_err(|error| error.to_string())?;
        return Ok(shown);
    }
    // Do not create the database: under sudo, the editor could not write to it.
    let nearest = file
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(file);
    match tempfile::tempfile_in(nearest) {
        Ok(_) => Ok(format!("{shown} will be made by the first session")),
        Err(error) => Err(format!(
            "cannot make {shown}: {}; make {} writable, or choose another data folder",
            error.kind(),
            text::path(nearest),
        )),
    }
}

/// Only isolation and undo need git, so its lack is a problem only for a pool that asks for those.
fn copies(data_dir: &DataDir, needs_git: bool) -> CheckStatus {
    let data = data_dir.store().map(|store| ChangeData::of(&store));
    let (count, bytes) = data.as_ref().map(changes::copies_size).unwrap_or_default();
    match changes::git_version() {
        Ok(version) => CheckStatus::Ok(format!(
            "git {version}; {count} on the disk, {:.1} MB",
            bytes as f64 / 1e6
        )),
        Err(error) if needs_git => CheckStatus::Problem(error.to_string()),
        Err(error) => CheckStatus::Warning(format!("no isolation and no undo, because {error}")),
    }
}

async fn sandbox(is_needed: bool) -> CheckStatus {
    match probe::check().await {
        Ok(()) => {
            CheckStatus::Ok("a write, a read and two connections outside it failed".to_owned())
        }
        Err(why) if is_needed => CheckStatus::Problem(why),
        Err(why) => {
            CheckStatus::Warning(format!("commands would ask in the mode `sandboxed`: {why}"))
        }
    }
}

fn ready<'a>(subject: &'static str, status: CheckStatus) -> Check<'a> {
    future::ready((subject, status)).boxed_local()
}

fn check<'a>(
    subject: &'static str,
    name: impl Into<String>,
    work: impl Future<Output = CheckResult> + 'a,
) -> Check<'a> {
    let (name, seconds) = (name.into(), DEADLINE.as_secs());
    let status = tokio::time::timeout(DEADLINE, work).map(move |ended| match ended {
        Ok(ended) => ended.map_or_else(CheckStatus::Problem, CheckStatus::Ok),
        Err(_) => CheckStatus::Problem(format!(
            "{name} gave no answer in {seconds}s; check that it works on its own"
        )),
    });
    status.map(move |status| (subject, status)).boxed_local()
}

impl CheckStatus {
    fn line(&self, subject: &str) -> String {
        let (label, message) = match self {
            Self::Ok(message) => (console::style("ok").green(), message),
            Self::Warning(message) => (console::style("warn").yellow(), message),
            Self::Problem(message) => (console::style("FAIL").red().bold(), message),
        };
        format!("{label:<4}  {subject:<8}  {}", one_line(message))
    }
}
