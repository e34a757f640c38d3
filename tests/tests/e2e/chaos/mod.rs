//! Seeded random runs of the whole server: a user, a model and external agents that act at random.
//!
//! A seed decides what each of them does, but not who wins a race, so a fault may take a few
//! tries to show again. Every check holds whoever wins. `CHAOS_SEEDS` picks other seeds, as
//! `17` or `100..600`.

mod checks;
mod messages;
mod model;
mod user;

use std::ops::Range;
use std::{env, thread};

use fastrand::Rng;
use serde_json::json;
use tests::{Api, Capability, Editor, Fixture, Mode, Setup, Signal};

use self::model::ErraticModel;
use self::user::User;

const SEEDS_VARIABLE: &str = "CHAOS_SEEDS";
const USUAL_SEEDS: Range<u64> = 0..4;
/// A run mostly waits, and parallel runs vary its timing.
const RUNS_AT_ONCE: usize = 4;
const OPERATIONS: usize = 100;

in_every_mode!(nothing_breaks);

fn nothing_breaks(mode: Mode) {
    let lane = |first| {
        let seeds = seeds().skip(first).step_by(RUNS_AT_ONCE);
        let fails = |seed: &u64| std::panic::catch_unwind(|| run(mode, *seed)).is_err();
        seeds.into_iter().find(fails)
    };
    let failed: Vec<_> = thread::scope(|threads| {
        let lanes: [_; RUNS_AT_ONCE] = std::array::from_fn(|it| threads.spawn(move || lane(it)));
        let ends = lanes
            .into_iter()
            .map(|lane| lane.join().expect("the seeds are numbers"));
        ends.flatten().collect()
    });
    assert!(
        failed.is_empty(),
        "the seeds {failed:?} failed in {mode:?} mode; set {SEEDS_VARIABLE} to one to run it alone"
    );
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

fn run(mode: Mode, seed: u64) {
    let mut rng = Rng::with_seed(seed << 8 | mode as u64);
    let mut offers = vec![Capability::Fs, Capability::Terminal, Capability::Notices];
    offers.retain(|_| rng.u8(..3) == 0);
    offers.extend((mode == Mode::Native).then_some(Capability::Subagents));
    let test = open(mode, &offers, &mut rng);
    let model = ErraticModel::new(rng.u64(..));
    let erratic = model.clone();
    test.model.generate(move |request| erratic.reply(request));
    let mut user = User::new(&test, &test.editor, &model, rng.fork());
    user.adopt(test.session.clone());
    for _ in 0..OPERATIONS {
        user.act();
    }

    // An editor that leaves in the middle of the work gets its replies only if they come soon.
    let is_orderly = rng.u8(..4) > 0;
    test.editor.resume_reading();
    if is_orderly {
        user.settle();
    } else if rng.bool() {
        test.editor.signal(Signal::SIGTERM);
    }
    checks::leaves_cleanly(&test, &test.editor);
    messages::each_is_kept_once(&test, &user.sent);

    let editor = Editor::start(&mut test.dirs.command(), &offers);
    let stored = checks::replays(&test, &editor, mode, is_orderly.then_some(&user));
    let mut user = User::new(&test, &editor, &model, rng.fork());
    stored.iter().for_each(|session| user.prompt(session));
    user.settle();
    checks::leaves_cleanly(&test, &editor);
}

fn open(mode: Mode, offers: &[Capability], rng: &mut Rng) -> Fixture {
    let setup = Setup::new(pick(rng, &Api::ALL))
        .mode(mode)
        .permissions(pick(rng, &["ask", "allow-all"]))
        .limit("max_depth", rng.u8(1..4))
        .limit("max_concurrent", rng.u8(1..5))
        .limit("max_per_turn", 8)
        .limit("max_steps", 4)
        .limit("max_retries", rng.u8(..2))
        .limit("idle_timeout", pick(rng, &["100ms", "5m", "5m"]))
        .limit("tool_timeout", "300ms")
        .config(|config| {
            for name in ["random", "random2"] {
                let (command, seed) = (env!("CARGO_BIN_EXE_random_agent"), rng.u64(..).to_string());
                config["agents"][name] = json!({"type": "acp", "command": command, "args": [seed]});
            }
            config["teams"] = json!({
                "team": {"mode": "parallel", "members": ["worker", "explorer", "random"]},
                "relay": {"mode": "sequential", "members": ["explorer", "tester"]},
            });
        });
    let test = offers.iter().copied().fold(setup, Setup::offering).open();
    test.dirs.write("a.txt", "old\n");
    if rng.bool() {
        test.editor.set_terminal_outcome("output", rng.u32(..2));
    }
    test
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}
