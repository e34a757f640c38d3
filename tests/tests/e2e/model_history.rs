//! What a model is sent of the conversation so far.

use serde_json::json;
use tests::{Finish, bash, edit, finish, http_error, read, text, write};

use crate::support::{assert_contains, assert_lacks, calls_then_done, setup};

#[test]
fn the_calls_of_one_reply_take_effect_in_order() {
    let scene = setup().permissions("allow-all").open();
    let calls = [
        write("a.txt", "one\n"),
        edit("a.txt", "one", "two"),
        bash("cat a.txt; echo three > a.txt"),
        read("a.txt"),
    ];
    calls_then_done(&scene.model, "lead", calls);

    scene.session.prompt("Go").finish();

    let [_, _, output, content] = scene.model.last_request("lead").results();
    assert_eq!((output.trim(), &*content), ("two", "1\tthree"));
}

#[test]
fn a_rejected_prompt_is_left_out_but_one_that_met_an_outage_stays() {
    let scene = setup().open();
    scene.model.reply("lead", [http_error(503, &[], "Down")]);
    scene.model.reply("lead", [text("Hello")]);
    scene
        .model
        .reply("lead", [http_error(400, &[], "No images")]);
    scene.model.reply("lead", [text("Fine")]);
    scene.session.prompt("First").error();
    scene.session.prompt("Second").finish();

    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
    let error = scene.session.prompt_with(&[image]).error();
    scene.session.prompt("Third").finish();

    assert_contains(&error.message, "left out");
    let request = scene.model.last_request("lead");
    assert_eq!(request.user_text(), "First\n\nSecond\nThird");
    assert_lacks(&request.body.to_string(), "AAAA");
}

#[test]
fn a_rejected_result_is_left_out_but_its_call_stays() {
    let scene = setup().open();
    scene.sandbox.write("a.txt", "poison");
    scene.model.reply("lead", [read("a.txt")]);
    scene.model.reply("lead", [http_error(400, &[], "Flagged")]);
    scene.model.reply("lead", [text("Fine")]);

    scene.session.prompt("First").error();
    scene.session.prompt("Second").finish();

    let [result] = scene.model.last_request("lead").results();
    assert_contains(&result, "refused its result");
}

#[test]
fn a_refused_turn_is_left_out_from_its_prompt_on() {
    let scene = setup().open();
    scene.model.reply("lead", [text("Hello")]);
    scene.model.reply("lead", [read("a.txt")]);
    scene
        .model
        .reply("lead", [text("No"), read("b.txt"), finish(Finish::Refusal)]);
    scene.model.reply("lead", [text("Fine")]);
    scene.session.prompt("First").finish();

    assert_eq!(scene.session.prompt("Second").stop_reason(), "refusal");
    scene.session.prompt("Third").finish();

    let request = scene.model.last_request("lead");
    assert_eq!(request.user_text(), "First\nThird");
    assert_eq!(request.parts.len(), 3);
}
