//! What the sandbox adds to a command, in a large repository.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::copies::{FILES, large_repository};
use super::pool::{follows_tools, run_turn};
use super::{Bench, against_target, heading, millis, row};
use crate::model::step::{bash, text};
use crate::model::{Api, MockModel};
use crate::scratch::Scratch;

const COMMANDS: usize = 50;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let scratch = large_repository(FILES)?;
    let [first_outside, outside, first_inside, inside] = bench.medians(|| {
        let [a, b] = times(bench, &scratch, "allow-all")?;
        let [c, d] = times(bench, &scratch, "sandboxed")?;
        Ok([a, b, c, d])
    })?;
    let title = format!("A command, among {FILES} files");
    heading(&[&title, "`allow-all`", "`sandboxed`", "Target"])?;
    let ms = |time: f64| format!("{time:.1} ms");
    row(&["The first", &ms(first_outside), &ms(first_inside), ""])?;
    let target = against_target("at most 15 ms more", inside - outside <= 15.0);
    row(&["Each later one", &ms(outside), &ms(inside), &target])
}

/// The time for each command: of a turn with one, and then of a turn with many.
fn times(bench: &Bench, scratch: &Scratch, mode: &str) -> Result<[f64; 2]> {
    // Only outside the sandbox is `.git` writable.
    let command = |n| bash(&format!("test -w .git || echo {n} >> confined"));
    let model = MockModel::unscripted(Api::OpenAiChat, move |request| {
        match (follows_tools(request), request.parts.len()) {
            (true, _) => vec![text("Done.")],
            (false, ..=2) => vec![command(0)],
            (false, _) => (1..=COMMANDS).map(command).collect(),
        }
    });
    scratch.sh("rm -rf ../data; : > confined")?;
    let (_editor, session) = bench.open(scratch, &model, "native")?;
    session.set_mode(mode).result();
    let times = [1, COMMANDS].map(|count| {
        let began = Instant::now();
        run_turn(&session, |_| ());
        millis(began.elapsed()) / count as f64
    });
    let confined = scratch.sh("cat confined")?.lines().count();
    let expected = if mode == "sandboxed" { COMMANDS + 1 } else { 0 };
    ensure!(
        confined == expected,
        "{confined} commands were confined in {mode}"
    );
    Ok(times)
}
