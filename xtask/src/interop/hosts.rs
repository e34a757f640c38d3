//! Subagents on OpenSSH's server, and in a Kubernetes cluster.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::changes::{check_notes, prepare};
use super::expect::{holds, quit, rows};
use super::fixture::Fixture;
use super::script::NOTES;
use crate::editor::{Editor, Pending, Session};
use crate::hosts::{Cluster, IMAGE, Sshd};
use crate::model::MockModel;
use crate::peers::Peer;
use crate::poll::within;

pub(super) const KUBERNETES: &str = "kubernetes";
const PATIENCE: Duration = Duration::from_secs(90);

/// What the workers run. `uses` is ignored, so it stays there and counts the tasks of a folder.
const SCRIPTS: [(&str, &str); 6] = [
    (".gitignore", "uses\n"),
    (
        "work",
        "test $FAR && test -e staged && ! env | grep _KEY && echo >>uses && wc -l <uses >\"it's\n$(od -An -N8 -tx8 /dev/urandom)\"",
    ),
    ("hold", "echo held"),
    ("block", "echo 1 >begun; echo still-$FAR; sleep 600"),
    ("next", "cat begun it* | wc -l >went-on"),
    ("big", "head -c 1000000 /dev/urandom >large"),
];

/// An agent in `sh`, since a pod here has no network to reach a model on.
const AGENT: &str = r#"answer() { echo "{\"jsonrpc\":\"2.0\",\"id\":$1,\"result\":$2}"; }
read -r _; answer 1 '{"protocolVersion":1}'
read -r _; answer 2 '{"sessionId":"s"}'
read -r _; echo "$WORD" >by-agent; answer 3 '{"stopReason":"end_turn"}'
cat >/dev/null"#;

/// Gives each host an agent of the same name.
fn set_up(fixture: &Fixture, hosts: Value) -> Result<(Editor, Session)> {
    for (name, text) in SCRIPTS {
        fixture.scratch.write(format!("workspace/{name}"), text)?;
    }
    prepare(fixture, &format!("test $FAR && grep -q mine {NOTES}"))?;
    fixture.change_pool(|pool| {
        for name in hosts.as_object().into_iter().flat_map(|it| it.keys()) {
            pool["agents"][name] = json!({"model": "mock:helper", "host": name});
        }
        pool["hosts"] = hosts;
    })?;
    open(fixture)
}

fn open(fixture: &Fixture) -> Result<(Editor, Session)> {
    let editor = fixture.editor("lead", "inline")?;
    let session = editor.new_session(&fixture.scratch.workspace());
    Ok((editor, session))
}

/// Two rounds of four workers at once, with `look` called while each round is at work.
fn two_rounds(fixture: &Fixture, session: &Session, look: impl Fn() -> Result<()>) -> Result<()> {
    let four = |order: &str| {
        session.prompt(&format!(
            "@TASK:{}",
            vec![format!("far/{order}"); 4].join(",")
        ))
    };
    let turn = four("SH:work+hold");
    fixture.script.gate.wait_for_arrivals(4);
    session.wait_until("four outputs", |it| {
        it.rows
            .iter()
            .filter(|it| it.text().contains("held"))
            .count()
            >= 4
    });
    look()?;
    fixture.script.gate.open();
    turn.finish();
    four("SH:work").finish();
    look()?;
    let uses = fixture.scratch.sh("cat it* | sort | xargs")?;
    // A worker of the second round may end before the last one starts, and pass its folder on.
    let counts = (uses.matches('1').count(), uses.split(' ').count());
    ensure!(
        counts == (4, 8),
        "the folders had these numbers of tasks: {uses}"
    );
    Ok(())
}

/// Starts a command that does not end, and waits until the editor shows its output.
fn block(session: &Session, agent: &str) -> Pending {
    let count =
        |it: &crate::editor::Transcript| format!("{:?}", it.updates).matches("still-far").count();
    let before = count(&session.transcript());
    let turn = session.prompt(&format!("/{agent} @SH:work+block+next"));
    session.wait_until("live output", |it| count(it) > before);
    turn
}

fn check_fails(session: &Session, agent: &str, parts: &[&str]) -> Result<()> {
    let before = session.transcript().updates.len();
    session.prompt(&format!("/{agent} @SH:work")).response();
    let shown = Value::from(&session.transcript().updates[before..]).to_string();
    let at = shown.find("it was not started").context(shown.clone())?;
    parts
        .iter()
        .try_for_each(|part| holds("the error", &shown[at..], part))
}

fn has_sleeper(fixture: &Fixture) -> bool {
    let far = fixture.scratch.path("sshd/home/.cache");
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.into_iter().any(|it| {
        it.path()
            .join("cwd")
            .read_link()
            .is_ok_and(|it| it.starts_with(&far))
    })
}

pub(super) fn ssh(fixture: &Fixture) -> Result<()> {
    let sshd = Sshd::start(&fixture.scratch)?;
    let host = |destination| json!({"type": "ssh", "destination": destination});
    let mut hosts = json!({"far": host("box"), "stranger": host("stranger"), "full": host("box")});
    hosts["full"]["folder"] = "~/small".into();
    let (editor, session) = set_up(fixture, hosts)?;
    two_rounds(fixture, &session, || {
        ensure!(
            sshd.connections() == 1,
            "there are {} connections",
            sshd.connections()
        );
        Ok(())
    })?;

    let turn = block(&session, "far");
    sshd.drop_connections();
    turn.finish();
    let results = fixture.script.results_for("SH:work+block+next");
    holds("the result", &results, "the connection was lost")?;
    holds("what landed", &fixture.scratch.sh("cat went-on")?, "10")?;

    let turn = block(&session, "far");
    session.cancel();
    turn.response();
    ensure!(
        within(PATIENCE, || !has_sleeper(fixture)),
        "a cancel left the far process"
    );

    check_fails(
        &session,
        "stranger",
        &["Host key verification failed", "run `ssh stranger` once"],
    )?;
    fixture.scratch.sh("sh big")?;
    check_fails(&session, "full", &["its disk is full", "free some space"])?;
    quit(&editor)?;
    kill_during_a_command(fixture, "far");
    ensure!(
        within(PATIENCE, || !has_sleeper(fixture)),
        "a kill left the far process"
    );
    let found = fixture.scratch.sh(&format!(
        "grep -rl {} '{}' || true",
        MockModel::KEY,
        sshd.home.display()
    ))?;
    ensure!(found.is_empty(), "the host has the key in {found}");
    Ok(())
}

pub(super) fn external_over_ssh(fixture: &Fixture) -> Result<()> {
    let sshd = Sshd::start(&fixture.scratch)?;
    fixture
        .scratch
        .sh(&format!("cp -R ~/.codex '{}'", sshd.home.display()))?;
    let peers = [Peer::Claude, Peer::Codex];
    fixture.change_pool(|pool| {
        pool["hosts"]["box"] = json!({"type": "ssh", "destination": "box"});
        for peer in peers {
            pool["agents"][peer.name()]["host"] = "box".into();
        }
    })?;
    prepare(fixture, "test $FAR")?;
    let (editor, session) = open(fixture)?;

    session
        .prompt("@TASK:claude-agent-acp/SHOUT,codex-acp/SHOUT")
        .finish();

    check_notes(fixture, "OpenAiChat ANTHROPIC OPENAIRESPONSES mine")?;
    session.prompt("/tell claude-agent-acp#1 @RUN").finish();
    super::expect::check_ran(fixture, Peer::Claude.api())?;
    quit(&editor)?;
    let home = sshd.home.display().to_string();
    for peer in peers {
        holds(
            "its wire",
            &format!("{:?}", fixture.peer_wire(peer)?),
            &home,
        )?;
    }
    let paths = rows(&fixture.editor_wire()?)?
        .into_iter()
        .map(|(_, row)| row.fields["locations"].to_string());
    let paths = String::from_iter(paths);
    ensure!(!paths.contains(&home), "the editor got far paths: {paths}");
    holds(
        "the paths",
        &paths,
        &fixture
            .scratch
            .workspace()
            .join(NOTES)
            .display()
            .to_string(),
    )
}

fn kill_during_a_command(fixture: &Fixture, agent: &str) {
    let editor = fixture.untapped_editor();
    let _turn = block(&editor.new_session(&fixture.scratch.workspace()), agent);
    editor.kill();
}

/// Gives `dev` the role that the manual names, and no other right.
fn grant_role(fixture: &Fixture, cluster: &Cluster) -> Result<()> {
    let mut blocks = include_str!("../../../docs/hosts.md").split("```yaml\n");
    let role = blocks
        .find(|it| it.contains("kind: Role"))
        .and_then(|it| it.split("```").next());
    let role = fixture
        .scratch
        .write("role.yml", role.context("the manual has no role")?)?;
    for namespace in ["agents", "limited", "restricted"] {
        let admin = |line: &str| cluster.admin(&format!("--namespace={namespace} {line}"));
        admin(&format!("create namespace {namespace}"))?;
        admin(&format!("apply --filename={}", role.display()))?;
        admin("create rolebinding dev --role=acp-server --user=dev")?;
        ensure!(
            within(PATIENCE, || admin("get serviceaccount default").is_ok()),
            "{namespace} is not ready"
        );
    }
    cluster.admin("label namespace restricted pod-security.kubernetes.io/enforce=restricted")?;
    cluster
        .admin("--namespace=limited create quota none --hard=pods=0")
        .map(drop)
}

fn cluster_hosts() -> Value {
    let restricted = json!({
        "securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}],
    });
    let mut hosts = json!({
        "far": {"cpu": "100m", "memory": "64Mi", "namespace": "restricted", "pod": restricted},
        "brief": {"deadline": "20s", "idle_timeout": "1s"},
        "imageless": {"image": "localhost/none:1"},
        "gitless": {"pod": {"containers": [{"env": [{"name": "PATH", "value": "/bin"}]}]}},
        "full": {"pod": {"volumes": [{"name": "copy", "emptyDir": {"medium": "Memory", "sizeLimit": "256Ki"}}]}},
        "huge": {"cpu": 1000},
        "limited": {"namespace": "limited"},
        "forbidden": {"namespace": "default"},
    });
    for host in hosts
        .as_object_mut()
        .into_iter()
        .flat_map(|it| it.values_mut())
    {
        for (key, value) in [
            ("type", KUBERNETES),
            ("namespace", "agents"),
            ("image", IMAGE),
        ] {
            if host[key].is_null() {
                host[key] = value.into();
            }
        }
    }
    hosts
}

pub(super) fn kubernetes(fixture: &Fixture) -> Result<()> {
    let cluster = Cluster::start(&fixture.scratch)?;
    grant_role(fixture, &cluster)?;
    fixture.change_pool(|pool| {
        let env = json!({"WORD": "a 'b'\nc"});
        pool["agents"]["shell"] = json!({"type": "acp", "command": "sh", "args": ["-c", AGENT], "env": env, "host": "far"});
    })?;
    let (editor, session) = set_up(fixture, cluster_hosts())?;
    let list = |what: &str| cluster.admin(&format!("get {what} --all-namespaces --output=name"));
    two_rounds(fixture, &session, || {
        let jobs = list(&format!(
            "jobs --selector=acp-server/session={}",
            session.id
        ))?;
        ensure!(jobs.lines().count() == 4, "the Jobs are {jobs}");
        Ok(())
    })?;
    session.prompt("/shell Go").finish();
    holds(
        "the agent's file",
        &fixture.scratch.sh("cat by-agent")?,
        "a 'b'\nc\n",
    )?;

    let turn = block(&session, "far");
    cluster.admin("--namespace=restricted delete pods --all --wait=false")?;
    turn.finish();
    let results = fixture.script.results_for("SH:work+block+next");
    holds(
        "the result",
        &results,
        "has ended (it was deleted); try again",
    )?;
    holds(
        "the result",
        &results,
        "The folder on the host is a new one",
    )?;
    holds("what landed", &fixture.scratch.sh("cat went-on")?, "9")?;

    let turn = session.prompt("/huge @SH:work");
    session.wait_until("the reason", |it| {
        format!("{:?}", it.updates).contains("Insufficient cpu")
    });
    session.cancel();
    turn.response();
    check_fails(
        &session,
        "imageless",
        &["localhost/none:1", "correct the host's `image`"],
    )?;
    check_fails(
        &session,
        "gitless",
        &["it has no git", "put it in the image"],
    )?;
    check_fails(&session, "limited", &["exceeded quota", "raise the quota"])?;
    check_fails(
        &session,
        "forbidden",
        &["cannot create resource", "the role in docs/hosts.md"],
    )?;
    fixture.scratch.sh("sh big")?;
    check_fails(&session, "full", &["its disk is full", "free some space"])?;
    session.close().result();
    ensure!(list("jobs")?.is_empty(), "Jobs are left: {}", list("jobs")?);

    let session = editor.new_session(&fixture.scratch.workspace());
    session.prompt("/brief @SH:work").finish();
    ensure!(
        within(PATIENCE, || list("jobs").is_ok_and(|it| it.is_empty())),
        "an idle Job is left"
    );
    quit(&editor)?;
    kill_during_a_command(fixture, "brief");
    let reason = || {
        cluster.admin(
            "get jobs --all-namespaces --output=jsonpath={.items[*].status.conditions[*].reason}",
        )
    };
    let has_ended = || {
        reason().is_ok_and(|it| it.contains("DeadlineExceeded"))
            && list("pods").is_ok_and(|it| it.is_empty())
    };
    ensure!(within(PATIENCE, has_ended), "after a kill, the Job goes on");
    Ok(())
}
