//! What a load needs besides the replay. The properties cover `suspend` at every point of a turn.

use acp_schema::SessionId;
use event_converter::{Converter, DisplayMode};

use crate::client::{Client, has_ended};
use crate::support::*;

#[test]
fn a_finished_turn_is_not_said_to_run_elsewhere() {
    for mode in MODES {
        let mut run = Run::new(mode).replay([prompted()]).replay(full_turn());
        assert_eq!(run.converter.suspend(), [], "{mode}");
    }
}

#[test]
fn a_childs_own_history_is_suspended_though_it_has_no_prompt() {
    let history = [spawned(ROOT, "c1", "worker"), reading("c1", "call_0")];
    let mut run = Run::new(DisplayMode::Zed).replay(history);

    run.apply(Converter::suspend);

    assert!(Client::after(&run.wire).rows().all(has_ended));
}

#[test]
fn each_native_child_is_restated_after_its_parent_as_it_stands() {
    let history = [
        prompted(),
        spawned(ROOT, "c1", "worker"),
        spawned("c1", "g1", "explorer"),
        done("g1"),
        editing("c1", "call_0"),
        asked("c1", "call_0"),
    ];
    for (is_running_here, state) in [(true, "requires_action"), (false, "unknown")] {
        let mut run = Run::new(DisplayMode::Native).replay(history.clone());
        run.wire.clear();

        run.apply(|converter| converter.restate(is_running_here));

        let restated: Vec<_> = run
            .wire
            .iter()
            .map(|params| {
                let update = &params["update"];
                assert!(update["capabilities"]["cancel"].is_object());
                [
                    &params["sessionId"],
                    &update["sessionId"],
                    &update["state"]["state"],
                ]
            })
            .collect();
        assert_eq!(restated, [[ROOT, "c1", state], ["c1", "g1", "idle"]]);
    }
    for mode in MODES.into_iter().filter(|it| *it != DisplayMode::Native) {
        let run = Run::new(mode).replay(history.clone());
        assert_eq!(run.converter.restate(false), [], "{mode}");
    }
}

#[test]
fn a_loaded_childs_permission_request_has_the_rows_that_a_replay_gives_it() {
    let start = [spawned(ROOT, "c1", "worker"), reading("c1", "call_0")];
    let mut live = play(DisplayMode::Zed, start.clone());
    live.converter.set_loaded(&"c1".into(), true);
    let live = live.play([asked("c1", "call_0")]);
    let replayed = Run::new(DisplayMode::Zed).replay(start);
    let replayed = replayed.replay([asked("c1", "call_0")]);

    for run in [&live, &replayed] {
        let mut in_root = run.wire.iter().filter(|it| it["sessionId"] == ROOT);
        assert!(in_root.any(|it| it["update"]["title"] == "↳ worker · Read a.rs"));
    }
    let row = (live.converter).permission_row(&"c1".into(), &"call_0".into());
    assert_eq!(row.unwrap().0, "c1".into());
}

#[test]
fn requests_name_a_child_only_while_it_is_loaded() {
    let mut converter = play(DisplayMode::Zed, [spawned(ROOT, "c1", "worker")]).converter;
    let [root, child, stranger] = [ROOT, "c1", "nobody"].map(SessionId::new);
    assert_eq!(
        [&root, &child, &stranger].map(|id| converter.has_child(id)),
        [false, true, false]
    );
    assert_eq!(converter.request_session(&child), &root);

    converter.set_loaded(&child, true);
    assert_eq!(converter.request_session(&child), &child);

    converter.set_loaded(&child, false);
    converter.set_loaded(&stranger, true);
    assert_eq!(converter.request_session(&child), &root);
    assert_eq!(converter.request_session(&stranger), &root);
}
