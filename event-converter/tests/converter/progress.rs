//! Plans, usage and titles.

use acp_schema::Cost;
use event_converter::{AgentEvent, DisplayMode, Usage};
use serde_json::{Value, json};

use crate::client::Client;
use crate::support::*;

fn latest(run: &Run, session: &str, kind: &str) -> Option<Value> {
    let key = (session.to_owned(), kind.to_owned());
    Client::after(&run.wire).latest.remove(&key)
}

fn has_sessions(mode: DisplayMode) -> bool {
    matches!(mode, DisplayMode::Zed | DisplayMode::Native)
}

#[test]
fn a_childs_plan_is_shown_but_never_replaces_the_roots() {
    for mode in MODES {
        let events = [
            planned(ROOT, "Delegate"),
            spawned(ROOT, "c1", "worker"),
            planned("c1", "Dig"),
            said("c1", "On it."),
        ];
        let run = play(mode, events);

        let step = |session| Some(latest(&run, session, "plan")?["entries"][0]["content"].take());
        assert_eq!(step(ROOT), Some(json!("Delegate")), "{mode}");
        assert_eq!(
            step("c1"),
            has_sessions(mode).then(|| json!("Dig")),
            "{mode}"
        );
        assert!(json!(run.wire).to_string().contains("Dig"), "{mode}");
    }
}

#[test]
fn cost_includes_descendants_and_context_does_not() {
    for mode in MODES {
        let events = [
            used(ROOT, 100, 1.0),
            spawned(ROOT, "c1", "worker"),
            used("c1", 20, 0.5),
            spawned("c1", "g1", "explorer"),
            used("g1", 3, 0.25),
        ];
        let run = play(mode, events);

        let figures = |session| {
            let update = latest(&run, session, "usage_update")?;
            Some((update["used"].as_u64()?, update["cost"]["amount"].as_f64()?))
        };
        assert_eq!(figures(ROOT), Some((100, 1.75)), "{mode}");
        assert_eq!(
            figures("c1"),
            has_sessions(mode).then_some((20, 0.75)),
            "{mode}"
        );
        assert_eq!(run.converter.usage().total_tokens(), 123);
    }
}

#[test]
fn a_card_ends_with_what_its_own_task_used() {
    let mut follow_up = task("c1", "worker");
    follow_up.round = 1;
    let events = [
        spawned(ROOT, "c1", "worker"),
        used("c1", 1500, 0.5),
        done("c1"),
        AgentEvent::SpawnSessionStart(follow_up),
        used("c1", 20, 0.004),
        done("c1"),
    ];
    let client = Client::after(&play(DisplayMode::ToolBox, events).wire);

    let titles: Vec<_> = client.rows().map(|row| &row["title"]).collect();
    assert_eq!(
        titles,
        [
            "🚀 `worker`: job c1 (1.5k tokens, 0.50 USD)",
            "🚀 `worker`: job c1 (20 tokens, 0.0040 USD)"
        ]
    );
}

#[test]
fn totals_neither_overflow_nor_mix_currencies() {
    let mut total = Usage::default();
    for (amount, currency) in [(1.0, "USD"), (5.0, "EUR"), (f64::INFINITY, "USD")] {
        let mut more = Usage::new(u64::MAX, 1);
        more.cost = Some(Cost::new(amount, currency));
        total.add(&more);
    }
    assert_eq!(total.total_tokens(), u64::MAX);
    assert_eq!(total.cost, Some(Cost::new(1.0, "USD")));
}

#[test]
fn only_the_root_has_a_title_and_it_is_one_line() {
    for mode in MODES {
        let events = [
            AgentEvent::Titled("Fix\nthe build".into()),
            spawned(ROOT, "c1", "worker"),
            by("c1", AgentEvent::Titled("Mine".into())),
        ];
        let run = play(mode, events);

        let titles = run.updates("session_info_update");
        assert_eq!(titles.len(), 1, "{mode}");
        assert_eq!(titles[0]["title"], "Fix the build");
    }
}
