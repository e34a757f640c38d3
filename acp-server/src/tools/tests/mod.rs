//! Drives whole calls against real temporary folders, with a fake user and editor.

mod bash;
mod changes;
mod editor;
mod permissions;
mod reading;
mod rig;

use acp_schema::{ToolCallLocation, ToolKind};
use serde_json::{Map, Value, json};

use self::rig::{Rig, TestCall, bash, edit, glob, grep, read, write};
use super::{prepare, spec};
use crate::config::ToolName;
use crate::permissions::PermissionMode;
use crate::workspace::Workspace;

#[test]
fn each_spec_describes_what_its_tool_accepts() {
    assert_eq!(spec(ToolName::Task), None);
    let workspace = Workspace::new("/w".into(), vec![]);
    for tool in ToolName::all().filter(|tool| !matches!(tool, ToolName::Task | ToolName::Plan)) {
        let schema = spec(tool).unwrap().parameters;
        let sample = |(name, property): (&String, &Value)| match property["type"].as_str() {
            Some("integer") => (name.clone(), json!(1)),
            Some("boolean") => (name.clone(), json!(true)),
            _ => (name.clone(), json!("x")),
        };
        let properties = schema["properties"].as_object().unwrap();
        let all: Map<_, _> = properties.iter().map(sample).collect();
        prepare(tool, &json!(all).to_string(), &workspace).unwrap();

        for name in all.keys() {
            let mut without = all.clone();
            without.remove(name);
            let refused = prepare(tool, &json!(without).to_string(), &workspace).is_err();
            let required = schema["required"].as_array().unwrap();
            assert_eq!(refused, required.contains(&json!(name)), "{tool:?} {name}");
        }
    }
}

#[test]
fn rows_start_with_a_title_kind_and_location() {
    let workspace = Workspace::new("/w".into(), vec![]);
    let at = |path| Some(vec![ToolCallLocation::new(path)]);
    let row = |(tool, arguments): TestCall| {
        let call = prepare(tool, &arguments.to_string(), &workspace);
        call.unwrap().row
    };
    #[rustfmt::skip]
    let cases = [
        (read("/w/./src/a.rs"), "Read src/a.rs", ToolKind::Read, at("/w/src/a.rs")),
        (write("/etc/a", ""), "Write /etc/a", ToolKind::Edit, at("/etc/a")),
        (edit("a\nb", "x", "y"), "Edit `a\\nb`", ToolKind::Edit, at("/w/a\nb")),
        (read("__a__.py"), "Read `__a__.py`", ToolKind::Read, at("/w/__a__.py")),
        (grep("x", "[a](b)", "*"), "Search for `x` in `[a](b)` (`*`)", ToolKind::Search, at("/w/[a](b)")),
        (glob("**/*.rs"), "Find `**/*.rs`", ToolKind::Search, None),
        (grep("x", "src", "*.rs"), "Search for `x` in src (`*.rs`)", ToolKind::Search, at("/w/src")),
        (bash("make"), "make", ToolKind::Execute, None),
    ];
    for (request, title, kind, locations) in cases {
        let row = row(request.clone());
        assert_eq!(row.title.as_deref(), Some(title));
        assert_eq!((row.kind, row.locations), (Some(kind), locations));
        assert_eq!(row.raw_input, Some(request.1));
    }
    assert_eq!(row(write("a", &"x".repeat(5000))).raw_input, None);
}

#[tokio::test]
async fn nothing_starts_after_a_stop() {
    let rig = Rig::new(PermissionMode::AllowAll).with("a", "x");
    rig.stop.cancel();
    #[rustfmt::skip]
    let requests = [
        read("a"), glob("*"), grep("x", "", ""), write("a", "y"), edit("a", "x", "y"), bash("echo y > a"),
    ];
    for request in requests {
        rig.call(request).await.assert_error("Stopped");
    }
    assert_eq!(rig.text("a"), "x");
}
