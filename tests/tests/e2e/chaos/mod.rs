//! Seeded random runs of the whole server: a user, a model and external agents that act at random.
//!
//! A seed decides what each of them does, but not who wins a race, so a fault may take a few
//! tries to show again. Every check holds whoever wins. `CHAOS_SEEDS` picks other seeds, as
//! `17` or `100..600`.

mod checks;
mod files;
mod messages;
mod model;
mod user;

use std::ops::Range;
use std::sync::Mutex;
use std::{env, thread};

use fastrand::Rng;
use serde_json::json;
use tests::{Api, Capability, Editor, Fixture, Mode, Setup, Signal};

use self::checks::Tally;
use self::model::ErraticModel;
use self::user::{Sent, User};
use crate::hosts::{on_box, reach_with};

const SEEDS_VARIABLE: &str = "CHAOS_SEEDS";
const USUAL_SEEDS: Range<u64> = 0..20;
/// A run mostly waits, and parallel runs vary its timing.
const RUNS_AT_ONCE: usize = 4;
/// For each of those.
const MOST_FAILURES: usize = 2;
const OPERATIONS: usize = 100;

#[test]
fn nothing_breaks() {
    let (seeds, tally) = (Mutex::new(seeds()), Mutex::new(Tally::new()));
    let lane = || {
        let next = || seeds.lock().expect("no panic holds it").next();
        let fails = |seed: &u64| std::panic::catch_unwind(|| run(*seed, &tally)).is_err();
        Vec::from_iter(std::iter::from_fn(next).filter(fails).take(MOST_FAILURES))
    };
    let failed: Vec<_> = thread::scope(|threads| {
        let lanes: [_; RUNS_AT_ONCE] = std::array::from_fn(|_| threads.spawn(lane));
        let ends = lanes
            .into_iter()
            .map(|lane| lane.join().expect("the seeds are numbers"));
        ends.flatten().collect()
    });
    let tally = tally.lock().expect("no panic holds it");
    eprintln!("runs that got to each: {tally:?}");
    assert!(
        failed.is_empty(),
        "the seeds {failed:?} failed; set {SEEDS_VARIABLE} to one to run it alone"
    );
    // In a few runs, races decide too much.
    if self::seeds().count() >= 100 {
        checks::all_is_reached(&tally);
    }
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var(SEEDS_VARIABLE) else {
        return USUAL_SEEDS;
    };
    let number = |text: &str| text.parse().expect("a seed, or a range such as 100..600");
    match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

fn run(seed: u64, tally: &Mutex<Tally>) {
    let mode = Mode::ALL[seed as usize % Mode::ALL.len()];
    let mut rng = Rng::with_seed(seed);
    let stays_sandboxed = rng.u8(..4) == 0 && *crate::trust::HAS_SANDBOX;
    let mut offers = vec![Capability::Fs, Capability::Terminal, Capability::Notices];
    offers.retain(|_| rng.u8(..3) == 0);
    offers.extend((mode == Mode::Native).then_some(Capability::Subagents));
    let test = open(mode, &offers, stays_sandboxed, &mut rng);
    let repository = files::prepare(&test);
    let model = ErraticModel::new(rng.u64(..));
    let erratic = model.clone();
    test.model.generate(move |request| erratic.reply(request));
    let mut user = User::new(&test, &test.editor, &model, rng.fork());
    user.keeps_mode = stays_sandboxed;
    user.adopt(test.session.clone());
    for _ in 0..OPERATIONS {
        user.act();
    }

    // An editor that leaves in the middle of the work gets its replies only if they come soon.
    let ending = pick(
        &mut rng,
        &[
            "settle", "settle", "settle", "close", "term", "kill", "kill",
        ],
    );
    let is_orderly = ending == "settle";
    test.editor.resume_reading();
    match ending {
        "settle" => user.settle(),
        "term" => test.editor.signal(Signal::SIGTERM),
        "kill" => user.kill_during_work(),
        _ => {}
    }
    checks::leaves_cleanly(&test, &test.editor, ending == "kill");
    messages::each_is_kept_once(&test, &user.sent);
    checks::count(&test, ending, tally);
    let is_refused = |it: &Sent| it.reply.is_answered() && it.reply.response()["error"].is_object();
    let has_applied = (user.sent.iter()).any(|it| it.text.starts_with("/apply") && !is_refused(it));

    let editor = Editor::start(&mut test.dirs.command(), &offers);
    let stored = checks::replays(&test, &editor, mode, is_orderly.then_some(&user));
    let mut user = User::new(&test, &editor, &model, rng.fork());
    // A prompt also rolls back a landing that the kill has cut short.
    let new = editor.new_session(&test.dirs.workspace());
    stored
        .iter()
        .chain([&new])
        .for_each(|session| user.prompt(session));
    user.settle();
    checks::leaves_cleanly(&test, &editor, false);
    files::are_sound(&test, &repository, has_applied, stays_sandboxed);
}

fn open(mode: Mode, offers: &[Capability], is_sandboxed: bool, rng: &mut Rng) -> Fixture {
    let host = json!({"max_concurrent": rng.u8(1..3), "sandboxed": rng.bool()});
    let permissions = pick(rng, &["ask", "allow-all", "allow-all"]);
    let setup = on_box(Setup::new(pick(rng, &Api::ALL)), host)
        .mode(mode)
        .limit("max_depth", rng.u8(1..4))
        .limit("max_concurrent", rng.u8(1..5))
        .limit("max_per_turn", 8)
        .limit("max_steps", 4)
        .limit("max_retries", rng.u8(..2))
        .limit("idle_timeout", pick(rng, &["100ms", "5m", "5m"]))
        .limit("tool_timeout", pick(rng, &["300ms", "1s"]))
        .limit("max_check_retries", rng.u8(..2))
        .limit("max_turn_tokens", pick(rng, &[300, 1000, 1_000_000]))
        .config(|config| {
            for name in ["random", "random2"] {
                let (command, seed) = (env!("CARGO_BIN_EXE_random_agent"), rng.u64(..).to_string());
                config["agents"][name] = json!({"type": "acp", "command": command, "args": [seed]});
            }
            config["agents"]["random2"]["host"] = "box".into();
            config["permissions"]["mode"] = if is_sandboxed {
                "sandboxed"
            } else {
                permissions
            }
            .into();
            let project =
                json!({"check": files::CHECK, "setup": rng.bool().then_some("mkdir -p build")});
            config["projects"] = json!({"../../../workspace": project});
            config["teams"] = json!({
                "race": {"mode": "race", "members": ["worker", "tester"]},
                "team": {"mode": "parallel", "members": ["worker", "explorer", "random"]},
                "relay": {"mode": "sequential", "members": ["explorer", "tester"]},
            });
        });
    let test = offers.iter().copied().fold(setup, Setup::offering).open();
    reach_with(
        &test.dirs,
        pick(rng, &["", "", "test $(($$ % 9)) != 0 || exit 1"]),
    );
    if rng.bool() {
        test.editor.set_terminal_outcome("output", rng.u32(..2));
    }
    test
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}
