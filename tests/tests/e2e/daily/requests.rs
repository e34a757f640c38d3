//! What every request costs: the built-in prompts, the lists of agents and skills, and the cache.

use tests::{Api, Mode, Request};

use super::*;

in_every_api!(
    the_first_request_is_small,
    each_request_extends_the_one_before
);

/// The built-in pool, as `init` writes it, with a second model.
fn built_in(api: Api) -> Setup {
    Setup::new(api).config(|config| {
        config["agents"] = json!({
            "lead": {"extends": "lead", "model": "mock:lead"},
            "explorer": {"extends": "explorer"},
            "worker": {"extends": "worker", "model": "mock:worker", "system_prompt": "Use tabs."},
        });
    })
}

fn the_first_request_is_small(api: Api) {
    let request = request_for(&built_in(api).open(), "Go");

    let all = "task task_wait task_cancel task_send task_apply read grep glob write edit bash \
        bash_output bash_stop plan fetch";
    assert_eq!(request.tool_names().join(" "), all);
    assert!(request.raw_body.len() < 6500, "{}", request.raw_body.len());
}

#[test]
fn an_agent_that_extends_another_adds_to_its_prompt() {
    let test = built_in(Api::OpenAiChat).open();
    test.model.reply("worker", [text("Done.")]);

    lead_calls(&test, task("worker", "work"));

    assert_contains(&test.model.last_request("lead").raw_body, "worker: Makes");
    assert_contains(
        &test.model.last_request("worker").system(),
        "left undone.\n\nUse tabs.",
    );
}

#[test]
fn each_of_300_agents_and_300_skills_can_be_found_and_used() {
    const COUNT: usize = 300;
    let name = |number| format!("specialist-for-the-area-{number:03}");
    let files = (0..COUNT).flat_map(|number| {
        let about = format!("Knows \"topic{number}x\". {}", "Wordy. ".repeat(200));
        let text = format!("---\ndescription: {about}\nmodel: mock:worker\n---\nBe {number}.");
        let name = name(number);
        [
            format!(".claude/agents/{name}.md"),
            format!(".claude/skills/{name}/SKILL.md"),
        ]
        .map(|path| (path, text.clone()))
    });
    let files: Vec<_> = files.collect();
    let files: Vec<_> = files
        .iter()
        .map(|(path, text)| (&**path, &**text))
        .collect();
    let test = project(
        built_in(Api::OpenAiChat).limit("max_per_turn", COUNT),
        ".",
        &files,
        "",
    );
    let skill = |name: &str| call("skill", json!({"name": name}));

    let first = request_for(&test, "Go").raw_body;

    assert!(first.len() < 24_000, "{}", first.len());
    assert_contains(&first, "worker: Makes one well-defined change");
    for search in [
        skill("about topic299x"),
        task("topic299x", "work"),
        task("specialist-for-the-aera-299", "work"),
    ] {
        assert_contains(
            &lead_calls(&test, search),
            &format!("nearest are:\n- {}: Knows", name(299)),
        );
    }

    test.model
        .generate(|request| vec![text(request.system().lines().next().unwrap())]);
    let calls = (0..COUNT).flat_map(|it| [skill(&name(it)), task(&name(it), "work")]);
    calls_then_done(&test.model, "lead", Vec::from_iter(calls));
    test.session.prompt("Use all").finish();
    let results = crate::support::all_results(&test.model.last_request("lead"));
    assert!((0..COUNT).all(|it| results.matches(&format!("Be {it}.")).count() == 2));
}

/// All that a provider caches, in its order. Anthropic's breakpoints move, and are no part of it.
fn cached_part(request: &Request) -> String {
    let keys = [
        "tools",
        "system",
        "systemInstruction",
        "instructions",
        "messages",
        "input",
        "contents",
    ];
    let text = String::from_iter(keys.map(|key| {
        request
            .body
            .get(key)
            .map(Value::to_string)
            .unwrap_or_default()
    }));
    let text = text.replace(r#","cache_control":{"type":"ephemeral"}"#, "");
    text.strip_suffix(']').unwrap().to_owned()
}

fn each_request_extends_the_one_before(api: Api) {
    let files = [
        ("AGENTS.md", "Be brief."),
        ("deep/CLAUDE.md", "Be briefer."),
        (".claude/skills/a/SKILL.md", "Do a."),
        (".claude/commands/b.md", "Do $ARGUMENTS."),
        (".claude/agents/c.md", "---\ndescription: Sees\n---"),
    ];
    let mut test = project(built_in(api), ".", &files, "");
    std::fs::write(test.dirs.path("shot.png"), PNG).unwrap();
    let turn = |test: &Fixture, prompt: &str, id: &str| {
        let steps = [
            read("deep/CLAUDE.md"),
            call("skill", json!({"name": "a"})),
            task_with("work", json!({"session_id": id})),
            call("bash", json!({"command": "sleep 60", "background": true})),
            read("shot.png"),
            bash("seq 20000"),
            call("plan", json!({"entries": [{"content": prompt}]})),
            tests::write("new.txt", prompt),
            call("grep", json!({"pattern": "brief", "context": 1})),
        ];
        steps
            .into_iter()
            .for_each(|step| _ = test.model.reply("lead", [step]));
        calls_then_done(&test.model, "worker", [read("deep/CLAUDE.md")]);
        request_for(test, prompt);
    };

    test.session.set_mode("allow-all").result();
    turn(&test, "Go", "");
    test.session.set_mode("read-only").result();
    turn(&test, "/b more", "worker#1");
    test.editor.quit();
    (test.editor, test.session) = test.reopen(Mode::Inline);
    turn(&test, "Go on", "worker#1");

    for (agent, count) in [("lead", 30), ("worker", 6)] {
        let requests = Vec::from_iter(test.model.requests(agent).iter().map(cached_part));
        assert_eq!(requests.len(), count);
        for (step, pair) in requests.windows(2).enumerate() {
            let same = pair[0]
                .chars()
                .zip(pair[1].chars())
                .take_while(|(a, b)| a == b)
                .count();
            let [before, after] = [0, 1].map(|it| String::from_iter(pair[it].chars().skip(same)));
            assert!(
                before.is_empty(),
                "{agent}, after step {step}: {before:.200} became {after:.200}"
            );
        }
    }
}
