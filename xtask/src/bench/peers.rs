//! Start-up, idle memory, relay and the first request, beside our first release and other agents.

use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;

use super::relay::{RelayModel, bare_copy};
use super::{Bench, against_target, heading, millis, process, quantile, row};
use crate::editor::{Editor, Session};
use crate::model::{Api, MockModel};
use crate::peers::Peer;
use crate::scratch::Scratch;
use crate::server::FIRST_RELEASE;

const APIS: [Api; 3] = [Api::OpenAiResponses, Api::Anthropic, Api::OpenAiChat];
/// How long an agent gets to finish starting before its memory counts as idle.
const SETTLING: Duration = Duration::from_secs(1);

/// A heading, a unit, a number of decimals, and whether more is better.
const COLUMNS: [(&str, &str, usize, bool); 6] = [
    ("First start", " ms", 1, false),
    ("Later start", " ms", 1, false),
    ("Idle memory", " MB", 1, false),
    ("Deltas a second", "", 0, true),
    ("Delay, p99", " ms", 2, false),
    ("First request", " KB", 1, false),
];

type Figures = [f64; COLUMNS.len()];

pub(super) fn run(bench: &Bench, packages: &Path, first_release: &Path) -> Result<()> {
    heading(&[&["Agent"][..], &COLUMNS.map(|it| it.0)].concat())?;
    // How much of a file the kernel maps at once depends on how that file was written.
    let installed = Scratch::new()?;
    let servers = ["ours", "released"].map(|it| installed.path(it));
    for (server, copy) in [&*bench.server, first_release].into_iter().zip(&servers) {
        std::fs::copy(server, copy)?;
    }
    // The two take turns, so that a change in the machine's speed hits both.
    let mut runs = [Vec::new(), Vec::new()];
    for api in APIS
        .into_iter()
        .cycle()
        .take(APIS.len() * usize::from(bench.runs))
    {
        for (server, runs) in servers.iter().zip(&mut runs) {
            runs.push(measure(api, |scratch, model| {
                built_in_pool(server, scratch, model)
            })?);
        }
    }
    let [ours, released] = runs.map(|runs| {
        // The size of a request depends only on the API, and the largest counts.
        let share = |at| if at == COLUMNS.len() - 1 { 1.0 } else { 0.5 };
        std::array::from_fn(|at| quantile(runs.iter().map(|run| run[at]).collect(), share(at)))
    });
    print("acp-server", ours)?;
    print(&format!("acp-server at {FIRST_RELEASE}"), released)?;

    let mut best_lead = [f64::MAX; COLUMNS.len()];
    for peer in Peer::ALL {
        let command = |scratch: &Scratch, model: &MockModel| {
            let launch = peer.prepare(packages, scratch, model)?;
            let mut command = scratch.command(launch.program);
            command.args(launch.args).envs(launch.env);
            Ok(command)
        };
        let theirs = bench
            .medians(|| measure(peer.api(), command))
            .context(peer.name())?;
        print(peer.name(), theirs)?;
        let lead = lead(ours, theirs);
        best_lead = std::array::from_fn(|at| best_lead[at].min(lead[at]));
    }
    let [ceiling] = bench.medians(|| Ok([bare_copy()?]))?;
    row(&[
        "A bare copy of the stream",
        "",
        "",
        "",
        &format!("{ceiling:.0}"),
        "",
        "",
    ])?;
    print_lead(
        "Times better than the best peer",
        best_lead,
        [30.0, 30.0, 12.0, 10.0, 1.0, 5.0],
    )?;
    let targets = [1.0, 1.0, 1.0, 1.0, 0.0, 0.0];
    print_lead(
        &format!("Times better than {FIRST_RELEASE}"),
        lead(ours, released),
        targets,
    )
}

/// With a skill, the tool that loads one is on too.
pub(crate) fn add_skill(scratch: &Scratch) -> Result<()> {
    let text = "---\nname: release\ndescription: Makes a release\n---\nTag it.\n";
    scratch
        .write("workspace/.claude/skills/release/SKILL.md", text)
        .map(drop)
}

pub(crate) fn built_in_pool(
    server: &Path,
    scratch: &Scratch,
    model: &MockModel,
) -> Result<Command> {
    let config = json!({"providers": {"mock": model.provider()}});
    scratch.write("home/.config/acp-server/agents.yml", &config.to_string())?;
    let mut command = scratch.command(server);
    command.env("ACP_SERVER_MODEL", "mock:lead");
    Ok(command)
}

/// How many times better `ours` is.
fn lead(ours: Figures, theirs: Figures) -> Figures {
    std::array::from_fn(|at| match COLUMNS[at].3 {
        true => ours[at] / theirs[at],
        false => theirs[at] / ours[at],
    })
}

fn print(name: &str, figures: Figures) -> Result<()> {
    let cells = COLUMNS.iter().zip(figures);
    let cells = cells.map(|((_, unit, decimals, _), it)| format!("{it:.decimals$}{unit}"));
    row(&[name, &Vec::from_iter(cells).join(" | ")])
}

/// A target of zero is none.
fn print_lead(name: &str, lead: Figures, targets: Figures) -> Result<()> {
    let cells = lead
        .into_iter()
        .zip(targets)
        .map(|(lead, target)| match target {
            0.0 => format!("{lead:.2}"),
            _ => against_target(&format!("{lead:.2} (target {target})"), lead >= target),
        });
    row(&[name, &Vec::from_iter(cells).join(" | ")])
}

/// In a new home, one process opens a session and exits. A second opens one, idles, and relays.
fn measure(api: Api, command: impl Fn(&Scratch, &MockModel) -> Result<Command>) -> Result<Figures> {
    let (scratch, relay) = (Scratch::new()?, RelayModel::new(api));
    add_skill(&scratch)?;
    let mut command = command(&scratch, &relay.model)?;
    let mut start = || -> (Editor, Session, f64) {
        let began = Instant::now();
        let editor = Editor::start_for_benchmark(&mut command, &[]);
        let session = editor.new_session(&scratch.workspace());
        (editor, session, millis(began.elapsed()))
    };
    let (editor, _, first) = start();
    editor.quit();
    let (editor, session, later) = start();
    thread::sleep(SETTLING);
    let memory = process::tree_memory(editor.pid())?;
    let [rate, delay, request] = relay.measure(&session)?;
    Ok([first, later, memory, rate, delay, request])
}
