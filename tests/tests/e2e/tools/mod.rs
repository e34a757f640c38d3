//! Whole tool calls on real folders.

mod bash;
mod changes;
mod editor;
mod offered;
mod permissions;
mod reading;
mod rig;
mod slips;
mod unseen_text;

use serde_json::{Map, Value, json};
use tests::{BlockingCommand, bash, call, edit, read, write};

use self::rig::{Rig, glob, grep};

#[test]
fn each_spec_describes_what_its_tool_accepts() {
    let rig = Rig::new("read-only");
    rig.call(read("x"));
    let request = rig.test.model.last_request("lead");
    for tool in ["read", "grep", "glob", "write", "edit", "bash"] {
        let schema = &request.tool(tool)["parameters"];
        let sample = |(name, property): (&String, &Value)| match property["type"].as_str() {
            Some("integer") => (name.clone(), json!(1)),
            Some("boolean") => (name.clone(), json!(true)),
            _ => (name.clone(), json!("x")),
        };
        let is_refused = |arguments: &Map<_, _>| {
            let outcome = rig.call(call(tool, json!(arguments)));
            outcome.text.starts_with("Invalid arguments")
        };
        let properties = schema["properties"].as_object().unwrap();
        let all: Map<_, _> = properties.iter().map(sample).collect();
        assert!(!is_refused(&all), "{tool}");

        for name in all.keys() {
            let mut without = all.clone();
            without.remove(name);
            let is_required = schema["required"]
                .as_array()
                .unwrap()
                .contains(&json!(name));
            assert_eq!(is_refused(&without), is_required, "{tool} {name}");
        }
    }
}

#[test]
fn rows_start_with_a_title_kind_and_location() {
    let rig = Rig::new("read-only");
    let at = |path| json!([{"path": rig.path(path)}]);
    let row = |request| rig.call(request).row.history.remove(0);
    let dotted = rig.path("./src/a.rs");
    #[rustfmt::skip]
    let cases = [
        (read(dotted.to_str().unwrap()), "Read src/a.rs", "read", at("src/a.rs")),
        (write("/etc/a", ""), "Write /etc/a", "edit", at("/etc/a")),
        (edit("a\nb", "x", "y"), "Edit `a\\nb`", "edit", at("a\nb")),
        (read("__a__.py"), "Read `__a__.py`", "read", at("__a__.py")),
        (grep("x", "[a](b)", "*"), "Search for `x` in `[a](b)` (`*`)", "search", at("[a](b)")),
        (glob("**/*.rs"), "Find `**/*.rs`", "search", Value::Null),
        (grep("x", "src", "*.rs"), "Search for `x` in src (`*.rs`)", "search", at("src")),
        (bash("make"), "make", "execute", Value::Null),
    ];
    for (request, title, kind, locations) in cases {
        let row = row(request);
        let shown = json!([row["title"], row["kind"], row["locations"]]);
        assert_eq!(shown, json!([title, kind, locations]));
        let parts = rig.test.model.last_request("lead").parts;
        let [.., tests::Part::Call { arguments, .. }, _] = &parts[..] else {
            panic!("no call in {parts:?}");
        };
        assert_eq!(row["rawInput"], *arguments);
    }
    assert_eq!(row(write("a", &"x".repeat(5000)))["rawInput"], Value::Null);
}

#[test]
fn nothing_starts_after_a_stop() {
    let rig = Rig::new("allow-all").with("a", "x");
    let command = BlockingCommand::default();
    #[rustfmt::skip]
    let turn = rig.start([
        command.call(), read("a"), glob("*"), grep("x", "", ""), write("a", "y"), edit("a", "x", "y"), bash("echo y > a"),
    ]);
    command.wait_until_running();
    rig.test.session.cancel();
    rig.finish(&turn);

    let [_, later @ ..]: [_; 7] = rig.test.model.last_request("lead").results();
    assert!(later.iter().all(|it| it.contains("not run")), "{later:?}");
    assert_eq!(rig.text("a"), "x");
}
