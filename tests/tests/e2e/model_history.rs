//! What a model is sent of the conversation so far.

use serde_json::json;
use tests::{
    Api, Editor, Finish, Mode, Setup, bash, edit, finish, http_error, read, task, text, thought,
    write,
};

use crate::support::{assert_contains, assert_lacks, calls_then_done};

in_every_api!(
    the_calls_of_one_reply_take_effect_in_order,
    a_rejected_prompt_is_left_out_but_one_that_met_an_outage_stays,
    a_rejected_result_is_left_out_but_its_call_stays,
    a_refused_turn_is_left_out_from_its_prompt_on,
    a_prompt_stays_unless_the_error_blames_its_content,
    a_delegation_with_reasoning_goes_on_after_a_summary_and_a_reload,
    a_providers_headers_and_query_go_with_each_request,
    each_request_starts_with_the_last_across_turns_and_restarts,
);

fn the_calls_of_one_reply_take_effect_in_order(api: Api) {
    let test = Setup::new(api).permissions("allow-all").open();
    let calls = [
        write("a.txt", "one\n"),
        edit("a.txt", "one", "two"),
        bash("cat a.txt; echo three > a.txt"),
        read("a.txt"),
    ];
    calls_then_done(&test.model, "lead", calls);

    test.session.prompt("Go").finish();

    let [_, _, output, content] = test.model.last_request("lead").results();
    assert_eq!((output.trim(), &*content), ("two", "1\tthree"));
}

fn a_rejected_prompt_is_left_out_but_one_that_met_an_outage_stays(api: Api) {
    let test = Setup::new(api).open();
    test.model.reply("lead", [http_error(503, &[], "Down")]);
    test.model.reply("lead", [text("Hello")]);
    test.model
        .reply("lead", [http_error(400, &[], "No images")]);
    test.model.reply("lead", [text("Fine")]);
    test.session.prompt("First").error();
    test.session.prompt("Second").finish();

    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
    let error = test.session.prompt_with(&[image]).error();
    test.session.prompt("Third").finish();

    assert_contains(&error.message, "left out");
    let request = test.model.last_request("lead");
    // Chat completions join consecutive prompts into one text. The other APIs keep them apart.
    let gap = if api == Api::OpenAiChat { "\n\n" } else { "\n" };
    assert_eq!(request.user_text(), format!("First{gap}Second\nThird"));
    assert_lacks(&request.body.to_string(), "AAAA");
}

fn a_rejected_result_is_left_out_but_its_call_stays(api: Api) {
    let test = Setup::new(api).open();
    test.dirs.write("a.txt", "poison");
    test.model.reply("lead", [read("a.txt")]);
    test.model.reply("lead", [http_error(400, &[], "Flagged")]);
    test.model.reply("lead", [text("Fine")]);

    test.session.prompt("First").error();
    test.session.prompt("Second").finish();

    let [result] = test.model.last_request("lead").results();
    assert_contains(&result, "refused its result");
}

fn a_refused_turn_is_left_out_from_its_prompt_on(api: Api) {
    let test = Setup::new(api).open();
    test.model.reply("lead", [text("Hello")]);
    test.model.reply("lead", [read("a.txt")]);
    test.model
        .reply("lead", [text("No"), read("b.txt"), finish(Finish::Refusal)]);
    test.model.reply("lead", [text("Fine")]);
    test.session.prompt("First").finish();

    assert_eq!(test.session.prompt("Second").stop_reason(), "refusal");
    test.session.prompt("Third").finish();

    let request = test.model.last_request("lead");
    assert_eq!(request.user_text(), "First\nThird");
    assert_eq!(request.parts.len(), 3);
}

fn each_request_starts_with_the_last_across_turns_and_restarts(api: Api) {
    let (model, dirs) = Setup::new(api).prepare();
    dirs.write("a.txt", "alpha");
    let first = Editor::start(&mut dirs.command(), &[]);
    let session = first.new_session(&dirs.workspace());
    for prompt in ["One", "Two"] {
        calls_then_done(&model, "lead", [read("a.txt"), read("missing.txt")]);
        session.prompt(prompt).finish();
    }
    first.quit();
    let second = Editor::start(&mut dirs.command(), &[]);
    let session = second.session(&session.id);
    session.load(&dirs.workspace()).result();
    calls_then_done(&model, "lead", [read("a.txt")]);
    session.prompt("Three").finish();

    let requests = model.requests("lead");
    assert_eq!(requests.len(), 6);
    for pair in requests.windows(2) {
        assert!(pair[1].parts.starts_with(&pair[0].parts), "{pair:#?}");
        assert_eq!(pair[1].system(), pair[0].system());
        // Anthropic's cache breakpoints move with the conversation, so its bytes differ.
        if api != Api::Anthropic {
            let before = pair[0]
                .raw_body
                .strip_suffix("]}")
                .expect("a list at the end");
            assert!(pair[1].raw_body.starts_with(before), "{pair:#?}");
        }
    }
}

#[test]
fn anthropic_gets_breakpoints_that_follow_the_conversation() {
    let test = Setup::new(Api::Anthropic).open();
    test.model.always("lead", [text("Yes")]);
    for prompt in ["One", "Two", "Three"] {
        test.session.prompt(prompt).finish();
    }

    let request = test.model.last_request("lead");
    let body = &request.body;
    let last_tool = body["tools"].as_array().unwrap().last().unwrap();
    let start_of = |turn: usize| &body["messages"][turn]["content"][0];
    for block in [last_tool, &body["system"][0], start_of(2), start_of(4)] {
        assert_eq!(block["cache_control"]["type"], "ephemeral", "{block}");
    }
    assert_eq!(request.raw_body.matches("cache_control").count(), 4);
}

fn a_prompt_stays_unless_the_error_blames_its_content(api: Api) {
    let test = Setup::new(api).open();
    let errors = [
        "You have reached your specified API usage limits.",
        "Something unheard of",
    ];
    for (error, prompt) in errors.into_iter().zip(["First", "Second"]) {
        test.model.reply("lead", [http_error(400, &[], error)]);
        assert_lacks(&test.session.prompt(prompt).error().message, "left out");
    }
    test.model.reply("lead", [text("Fine")]);
    test.session.prompt("Third").finish();
    let said = test.model.last_request("lead").user_text();
    assert!(
        said.split_whitespace().eq(["First", "Second", "Third"]),
        "{said}"
    );
}

fn a_delegation_with_reasoning_goes_on_after_a_summary_and_a_reload(api: Api) {
    let test = Setup::new(api).mode(Mode::Native).open();
    let model = &test.model;
    // Chat completions send the reasoning itself back, and no signature.
    let kept = |text, signature| {
        if api == Api::OpenAiChat {
            text
        } else {
            signature
        }
    };
    test.dirs.write("a.txt", "alpha");
    model.reply(
        "lead",
        [thought("Delegate.", "SIGN-1"), task("worker", "look")],
    );
    model.reply("worker", [thought("Read.", "SIGN-2"), read("a.txt")]);
    model
        .reply("worker", [text("It says alpha.")])
        .reply("lead", [text("Done.")]);
    test.session.prompt("Go").finish();
    assert_contains(
        &model.last_request("worker").raw_body,
        kept("Read.", "SIGN-2"),
    );
    assert_contains(
        &model.last_request("lead").raw_body,
        kept("Delegate.", "SIGN-1"),
    );

    model.reply(("lead", "<record>"), [text("GIST")]);
    test.session.prompt("/compact").finish();
    assert_contains(
        &model.last_request(("lead", "<record>")).user_text(),
        "It says alpha.",
    );
    model
        .reply("lead", [thought("Again.", "SIGN-3"), read("a.txt")])
        .reply("lead", [text("Same.")]);
    test.session.prompt("Check").finish();
    test.editor.quit();

    let (_editor, session) = test.reopen(Mode::Native);
    assert_eq!(session.transcript().thoughts, "Delegate.Again.");
    let child = session.child("look").transcript();
    assert_eq!(
        (&*child.thoughts, &*child.text),
        ("Read.", "It says alpha.")
    );
    let rejection = http_error(400, &[], "Invalid `signature` in `thinking` block");
    model
        .reply("lead", [rejection])
        .always("lead", [text("Still here.")]);
    let before = model.requests("lead").len();
    for prompt in ["More", "And more"] {
        session.prompt(prompt).finish();
    }
    let requests = model.requests("lead").split_off(before).into_iter();
    let has = |it: tests::Request| {
        ["GIST", "More", kept("Again.", "SIGN-3")].map(|part| it.raw_body.contains(part))
    };
    let expected = [[true; 3], [true, true, false], [true, true, false]];
    assert_eq!(requests.map(has).collect::<Vec<_>>(), expected);
}

fn a_providers_headers_and_query_go_with_each_request(api: Api) {
    let test = Setup::new(api).config(|config| {
        config["providers"]["mock"]["headers"] =
            json!({"X-Team": "${UNSET:-blue}", "Api-Key": "hunter2"});
        config["providers"]["mock"]["query"] = json!({"api-version": "a&b"});
    });
    let test = test.open();
    test.model
        .reply("lead", [http_error(401, &[], "hunter2 is wrong")]);

    assert_contains(
        &test.session.prompt("Go").error().message,
        "[hidden] is wrong",
    );

    let request = test.model.last_request("lead");
    assert_eq!(request.headers["x-team"], "blue");
    assert!(
        request.path.ends_with("api-version=a%26b"),
        "{}",
        request.path
    );
}
