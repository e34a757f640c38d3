//! Conversations that outgrow the model's context.

use tests::{
    Api, Editor, Finish, Fixture, Gate, Setup, Step, finish, http_error, input_tokens, read, text,
};

use crate::support::{assert_contains, assert_lacks, lead_delegates, setup};

in_every_api!(
    a_child_summarises_within_one_task_and_keeps_its_prompt,
    near_the_limit_older_turns_are_summarised_and_the_session_stays_whole,
    recent_calls_stay_with_their_results_and_a_useless_summary_is_not_repeated,
    with_no_known_window_a_refusal_starts_it_and_the_record_goes_in_pieces,
    a_summary_keeps_to_max_tokens_or_says_that_it_was_cut_off,
);

const ROW: &str = "Summarise the earlier conversation";
/// The lead's requests for a summary.
const SUMMARY: (&str, &str) = ("lead", "<record>");

fn too_long() -> [Step; 1] {
    [http_error(
        400,
        &[],
        "the request exceeds the available context size",
    )]
}

fn with_window(setup: Setup, agent: &str) -> Fixture {
    setup
        .config(|config| config["agents"][agent]["context_window"] = 10_000.into())
        .open()
}

/// A reply after which the provider counts 9,000 tokens.
fn nearly_full(reply: Step) -> [Step; 2] {
    [reply, input_tokens(9000)]
}

/// A session whose one turn so far has a long prompt.
fn after_a_turn(test: Fixture) -> Fixture {
    test.model.reply("lead", nearly_full(text("Noted.")));
    test.session.prompt(&"ancient ".repeat(1000)).finish();
    test
}

fn near_the_limit_older_turns_are_summarised_and_the_session_stays_whole(api: Api) {
    let test = after_a_turn(with_window(Setup::new(api), "lead"));
    test.model
        .reply(SUMMARY, [text("GIST")])
        .always("lead", [text("Yes.")]);

    test.session.prompt("Second").finish();

    let shown = test.session.transcript();
    assert_eq!(
        (&*shown.text, &*shown.row(ROW).text()),
        ("Noted.Yes.", "GIST")
    );
    assert_contains(&test.model.last_request(SUMMARY).user_text(), "ancient");
    test.editor.quit();
    let editor = Editor::start(&mut test.dirs.command(), &[]);
    let session = test.load(&editor, &test.session.id);
    assert_contains(&session.transcript().prompts, "ancient");
    assert_eq!(session.transcript().row(ROW).text(), "GIST");
    session.prompt("Third").finish();
    let said = test.model.last_request("lead").user_text();
    assert!(said.ends_with("GIST\n</summary>\nSecond\nThird"), "{said}");
    assert_lacks(&said, "ancient");
}

fn a_child_summarises_within_one_task_and_keeps_its_prompt(api: Api) {
    let test = with_window(Setup::new(api), "worker");
    test.dirs.write(
        "long.txt",
        &format!("{}\n", "lengthy ".repeat(50)).repeat(70),
    );
    lead_delegates(&test.model);
    test.model.reply("worker", [read("long.txt")]);
    test.model.always(("worker", "<record>"), [text("GIST")]);
    test.model.always("worker", [text("Did it")]);

    test.session.prompt("Go").finish();

    assert_eq!(test.model.requests(("worker", "<record>")).len(), 2);
    let request = test.model.last_request("worker");
    assert_contains(&request.user_text(), "GIST");
    assert!(request.user_text().ends_with("Please do the job"));
    assert_lacks(&request.raw_body, "lengthy");
    let [result] = test.model.last_request("lead").results();
    assert!(result.starts_with("Did it"), "{result}");
}

fn recent_calls_stay_with_their_results_and_a_useless_summary_is_not_repeated(api: Api) {
    let test = with_window(Setup::new(api), "lead");
    test.dirs.write("old.txt", &"ancient ".repeat(200));
    test.dirs.write("new.txt", "recent");
    test.model.reply("lead", [read("old.txt")]);
    test.model.reply("lead", nearly_full(read("new.txt")));
    test.model.reply(SUMMARY, [text("GIST")]);
    test.model.reply("lead", nearly_full(read("new.txt")));
    test.model.reply("lead", [text("Done.")]);

    test.session.prompt("Go").finish();

    assert_eq!(test.model.last_request("lead").results(), ["1\trecent"; 2]);
    assert_eq!(test.model.requests(SUMMARY).len(), 1);
}

fn with_no_known_window_a_refusal_starts_it_and_the_record_goes_in_pieces(api: Api) {
    let test = after_a_turn(Setup::new(api).open());
    test.model
        .reply("lead", too_long())
        .reply(SUMMARY, too_long());
    test.model
        .always(SUMMARY, [text("GIST")])
        .always("lead", [text("Yes.")]);

    test.session.prompt("Second").finish();

    let pieces = test.model.requests(SUMMARY);
    assert!(pieces[1].raw_body.len() < pieces[0].raw_body.len() * 2 / 3);
    assert_contains(&pieces[2].user_text(), "GIST");
    assert_lacks(&test.model.last_request("lead").raw_body, "ancient");
}

#[test]
fn a_prompt_that_never_fits_is_left_out_and_the_summary_stays() {
    let test = after_a_turn(setup().open());
    test.model
        .always(SUMMARY, [text("GIST")])
        .always(("lead", "Huge"), too_long());
    test.model.always("lead", [text("Yes.")]);

    assert_contains(&test.session.prompt("Huge").error().message, "left out");
    test.session.prompt("Third").finish();

    assert_contains(&test.model.last_request("lead").user_text(), "GIST");
}

#[test]
fn a_model_that_refuses_every_length_ends_the_turn_and_loses_nothing() {
    let test = after_a_turn(setup().open());
    test.model.always("lead", too_long());

    assert_contains(&test.session.prompt("Second").error().message, "unchanged");

    test.model.reply("lead", [text("Yes.")]);
    test.session.prompt("Third").finish();
    let said = test.model.last_request("lead").user_text();
    assert!(said.starts_with("ancient") && said.ends_with("Second\n\nThird"));
}

#[test]
fn after_a_failed_summary_the_turn_goes_on_as_it_is() {
    let test = after_a_turn(with_window(setup(), "lead"));
    test.model.reply(SUMMARY, [text(" ")]);
    test.model
        .reply("lead", nearly_full(read("a.txt")))
        .reply("lead", [text("Yes.")]);

    test.session.prompt("Second").finish();

    assert_eq!(test.session.transcript().row(ROW).status, "failed");
    assert_contains(&test.model.last_request("lead").user_text(), "ancient");
}

#[test]
fn compact_is_a_command_that_takes_a_focus_and_can_be_cancelled() {
    let (test, gate) = (after_a_turn(setup().open()), Gate::closed());
    let shown = test.session.transcript();
    assert_contains(
        &shown.updates_of("available_commands_update")[0].to_string(),
        "\"compact\"",
    );
    test.model.reply(SUMMARY, [text("HALF"), gate.wait_here()]);
    test.model
        .reply(SUMMARY, [text("GIST")])
        .reply("lead", [text("Yes.")]);
    let turn = test.session.prompt("/compact");
    gate.wait_for_arrivals(1);
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");

    test.session.prompt("/compact the parser").finish();
    test.session.prompt("/compact").finish();
    test.session.prompt("Next").finish();

    let asked = test.model.last_request(SUMMARY).user_text();
    assert!(asked.contains("ancient") && asked.ends_with("the parser"));
    assert_contains(&test.session.transcript().text, "nothing new");
    let request = test.model.last_request("lead");
    assert!(request.user_text().ends_with("GIST\n</summary>\n\nNext"));
    assert_lacks(&request.raw_body, "compact");
}

#[test]
fn a_record_that_the_provider_has_counted_as_fitting_takes_one_call() {
    let test = with_window(setup(), "lead");
    test.model.reply("lead", [text("Noted.")]);
    test.session.prompt(&"ancient ".repeat(2500)).finish();
    test.model
        .always(SUMMARY, [text("<summary>\nGIST</summary>\n")]);

    test.session.prompt("/compact").finish();

    assert_eq!(test.model.requests(SUMMARY).len(), 1);
    assert_eq!(test.session.transcript().row(ROW).text(), "GIST");
}

fn a_summary_keeps_to_max_tokens_or_says_that_it_was_cut_off(api: Api) {
    let setup =
        Setup::new(api).config(|config| config["agents"]["lead"]["max_tokens"] = 300.into());
    let test = after_a_turn(setup.open());
    test.model
        .reply(SUMMARY, [text("GI"), finish(Finish::MaxTokens)]);

    test.session.prompt("/compact").finish();

    assert_contains(
        &test.model.last_request(SUMMARY).user_text(),
        "at most 100 words",
    );
    assert_contains(&test.session.transcript().row(ROW).text(), "cut off");
}
