//! One whole job: eight isolated workers edit a large repository, pass a check, and land.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::copies::{FILES, file_name, large_repository, timed};
use super::pool::{delegating, results_in, run_turn};
use super::{Bench, against_target, heading, millis, row};
use crate::editor::Editor;
use crate::model::step::{edit, read, text};
use crate::model::{MockModel, Request};
use crate::monitor::Monitor;
use crate::scratch::Scratch;

const WORKERS: usize = 8;
const EDITS: usize = 3;
/// It counts its runs.
const CHECK: &str = "test -s src/m0/d0/f0.rs && echo >> ~/checks";
/// A user reads the results before the next prompt.
const BETWEEN_JOBS: Duration = Duration::from_secs(2);

pub(super) fn run(bench: &Bench) -> Result<()> {
    let job = format!("{WORKERS} workers, {EDITS} edits each, {FILES} files");
    heading(&[&job, "In all", "Ours", "Target"])?;
    let scratch = large_repository(FILES)?;
    let [plain, cold, our_cold, warm, our_warm] = bench.medians(|| {
        scratch.sh("rm -rf ../data ../plain; git worktree prune; git checkout -q .; sync")?;
        let add = |n| {
            timed(
                &scratch,
                &[
                    "worktree",
                    "add",
                    "-q",
                    "--detach",
                    &format!("../plain/{n}"),
                ],
            )
        };
        let plain = (0..WORKERS).map(add).sum::<Result<f64>>()?;
        let [[cold, our_cold], [warm, our_warm]] = two_jobs(bench, &scratch)?;
        Ok([plain, cold, our_cold, warm, our_warm])
    })?;
    let ms = |time: f64| format!("{time:.0} ms");
    row(&[
        &format!("{WORKERS} times `git worktree add`"),
        &ms(plain),
        "",
        "",
    ])?;
    row(&["Cold: no copy exists", &ms(cold), &ms(our_cold), ""])?;
    row(&[
        "Warm",
        &ms(warm),
        &ms(our_warm),
        &against_target("under the first row", warm < plain),
    ])
}

/// Each worker reads and edits its own files. `round` makes the edits differ from job to job.
fn model(round: Monitor<usize>) -> MockModel {
    delegating("child", WORKERS, move |request: &Request| {
        let said = request.user_text();
        let worker = said
            .split_once("Work ")
            .and_then(|it| it.1[..1].parse().ok());
        let done = results_in(request);
        let file = FILES / WORKERS * worker.unwrap_or(0) + done / 2 * 100;
        let name = format!("fn f{file}_{}(", round.read(|it| *it));
        vec![match done % 2 {
            _ if done == 2 * EDITS => text("Done."),
            0 => read(&file_name(file)),
            _ => edit(&file_name(file), &name, &format!("pub {name}")),
        }]
    })
}

/// For a cold and a warm job: its time, and that time without the checks' own.
fn two_jobs(bench: &Bench, scratch: &Scratch) -> Result<[[f64; 2]; 2]> {
    let round = Monitor::default();
    let model = model(round.clone());
    let mut command = bench.command(scratch, &model, "native", |pool| {
        pool["agents"]["child"]["isolation"] = "worktree".into();
        pool["projects"][scratch.workspace().display().to_string()] = json!({"check": CHECK});
    })?;
    let editor = Editor::start_for_benchmark(&mut command, &[]);
    let session = editor.new_session(&scratch.workspace());
    session.set_mode("allow-all").result();
    let job = || {
        let began = Instant::now();
        scratch.command("bash").args(["-c", CHECK]).status()?;
        let one_check = millis(began.elapsed());
        scratch.sh("rm ~/checks; sync")?;
        std::thread::sleep(BETWEEN_JOBS);

        let began = Instant::now();
        run_turn(&session, |_| ());
        let time = millis(began.elapsed());

        let checks = fs::read(scratch.path("home/checks"))?.len();
        let landed = scratch.sh("git diff | grep -c '^+pub'")?;
        let expected = WORKERS
            * EDITS
            * round.update(|it| {
                *it += 1;
                *it
            });
        ensure!(
            landed.trim() == expected.to_string(),
            "of {expected} edits, {landed} landed"
        );
        ensure!(checks >= WORKERS, "the check ran {checks} times");
        Ok([time, time - checks as f64 * one_check])
    };
    Ok([job()?, job()?])
}
