//! Shorthands that several subjects share.

use serde_json::{Value, json};
use tests::{
    Api, Fixture, Gate, MockModel, Mode, Part, Pending, Request, Route, Session, Setup, Step,
    TestDirs, read, task, text,
};

/// Makes a test of each `fn(Api)` for each model API.
macro_rules! in_every_api {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            cases!($test, Api: openai_chat = OpenAiChat, openai_responses = OpenAiResponses, anthropic = Anthropic, gemini = Gemini);
        }
    )+};
}

/// Makes a test of each `fn(Mode)` for each display mode.
macro_rules! in_every_mode {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            cases!($test, Mode: legacy = Legacy, inline = Inline, tool_box = ToolBox, zed = Zed, native = Native);
        }
    )+};
}

macro_rules! cases {
    ($test:ident, $type:ident: $($name:ident = $variant:ident),+) => {$(
        #[test]
        fn $name() {
            super::$test(tests::$type::$variant);
        }
    )+};
}

/// For tests in which the model's format plays no part.
pub(crate) fn setup() -> Setup {
    Setup::new(Api::OpenAiChat)
}

/// The same, in a display mode.
pub(crate) fn setup_in(mode: Mode) -> Setup {
    setup().mode(mode)
}

/// Scripts an agent that makes these calls in one reply, and then says "Done."
pub(crate) fn calls_then_done(model: &MockModel, agent: &str, calls: impl Into<Vec<Step>>) {
    model.reply(agent, calls).reply(agent, [text("Done.")]);
}

/// Scripts a lead that asks `worker` to "do the job", and then says "Done."
pub(crate) fn lead_delegates(model: &MockModel) {
    calls_then_done(model, "lead", [task("worker", "do the job")]);
}

/// A stdio MCP server that prints its secret, `TOKEN=hunter2`, and fails.
pub(crate) fn leaky_mcp_server() -> Value {
    let script = r#"echo "bad $TOKEN" >&2; exit 1"#;
    let env = json!([{"name": "TOKEN", "value": "hunter2"}]);
    json!({"name": "db", "command": "/bin/sh", "args": ["-c", script], "env": env})
}

/// Splits a task's result into its text and the child's session id.
#[track_caller]
pub(crate) fn split_result(result: &str) -> (&str, &str) {
    let names = result.rsplit_once("\n\nlabel: ");
    let parts =
        names.and_then(|(text, names)| Some((text, names.split_once("\n\nsession_id: ")?.1)));
    parts.expect("a task's result ends with a label and a session id")
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in {text:?}");
}

/// Letters that take at least `bytes` of the database, however well it compresses them.
pub(crate) fn incompressible(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(27);
    (0..bytes * 3 / 2).map(|_| random.alphanumeric()).collect()
}

/// Every event and note in the database, as JSON.
pub(crate) fn stored_text(dirs: &TestDirs) -> String {
    let database = rusqlite::Connection::open(dirs.database()).unwrap();
    let sql =
        "SELECT CAST(body AS BLOB), 0 FROM events UNION ALL SELECT CAST(body AS BLOB), 0 FROM notes
               UNION ALL SELECT data, 1 FROM blocks";
    let mut statement = database.prepare(sql).unwrap();
    let records = statement.query_map([], |row| Ok((row.get::<_, Vec<u8>>(0)?, row.get(1)?)));
    let texts = records.unwrap().map(|record| match record.unwrap() {
        (block, true) => zstd::decode_all(&*block).unwrap(),
        (body, false) => body,
    });
    String::from_utf8(texts.flatten().collect()).unwrap()
}

/// A turn in which `worker#1`, `#2` and `#3` were asked to do "one", "two" and "three".
pub(crate) struct ThreeWorkers {
    pub(crate) turn: Pending,
    /// Each has read `a.txt`, and waits at its gate before it says "Did one." and so on.
    pub(crate) gates: [Gate; 3],
}

pub(crate) const JOBS: [&str; 3] = ["one", "two", "three"];

/// The requests of the worker that has this job.
pub(crate) fn worker(job: &str) -> Route {
    Route::from(("worker", &*format!("Please {job}")))
}

pub(crate) fn script_three_workers(model: &MockModel, dirs: &TestDirs) -> [Gate; 3] {
    dirs.write("a.txt", "A\n");
    model.reply("lead", JOBS.map(|job| task("worker", job)));
    JOBS.map(|job| {
        let gate = Gate::closed();
        model.reply(worker(job), [read("a.txt")]);
        model.reply(
            worker(job),
            [gate.wait_here(), text(&format!("Did {job}."))],
        );
        gate
    })
}

#[track_caller]
pub(crate) fn three_workers(test: &Fixture) -> ThreeWorkers {
    let gates = script_three_workers(&test.model, &test.dirs);
    let turn = test.session.prompt("Go");
    gates.iter().for_each(|gate| gate.wait_for_arrivals(1));
    ThreeWorkers { turn, gates }
}

/// Sends `_session/steering`, which is not to start a turn.
pub(crate) fn steer(session: &Session, text: &str) -> Pending {
    let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
    let prompt = json!([{"type": "text", "text": text}]);
    session.request(
        "_session/steering",
        json!({"prompt": prompt, "_meta": meta}),
    )
}

/// Chooses a value in the picker `subagents`.
pub(crate) fn pick_subagent(session: &Session, value: &str) -> Pending {
    let params = json!({"configId": "subagents", "value": value});
    session.request("session/set_config_option", params)
}

/// All the results in a request, as one text.
pub(crate) fn all_results(request: &Request) -> String {
    let results = request.parts.iter().filter_map(|part| match part {
        Part::Result { text, .. } => Some(&**text),
        _ => None,
    });
    results.collect::<Vec<_>>().join("\n")
}
