//! What goes to a host, and what comes back.

use tests::{Capability, MockModel, call, edit, read, write};

use super::*;
use crate::support::incompressible;

const FILES: &str = "find . -name .git -prune -o -print | sort | while IFS= read -r it; do \
    test -x \"$it\" && echo x; ls -dF \"$it\"; cat \"$it\" 2>/dev/null || true; done";

#[test]
fn commands_and_the_check_run_there_on_uncommitted_files_and_the_change_lands() {
    let setup = on_box(setup(), json!({})).offering(Capability::Terminal);
    let test = open(setup.permissions("allow-all"));
    test.dirs.write("new.txt", "uncommitted\n");
    script(
        &test,
        [
            edit("notes.txt", "one", "two"),
            bash("echo $FAR $(cat new.txt notes.txt) | tee made.txt; git status --short; exit 3"),
            read("made.txt"),
        ],
    );

    let check = json!({"check": "test $FAR && test -e made.txt && touch by-check"});
    let result = lead_calls(&test, task_with("work", check));

    let [_, ran, seen] = results(&test);
    assert_eq!(
        ran,
        "far uncommitted two\n M notes.txt\n?? made.txt\n\n[Exit code 3.]"
    );
    assert_contains(&seen, "far uncommitted two");
    assert_contains(&result, "passed");
    assert_eq!(
        test.dirs.sh("ls; cat notes.txt"),
        "made.txt\nnew.txt\nnotes.txt\ntwo\n"
    );
    assert!(test.editor.received_params("terminal/create").is_empty());
}

#[test]
fn odd_names_and_commands_and_every_kind_of_change_arrive_as_they_are() {
    let before = r#"printf 'a\r\nb\r\n' > "it's \"here\""; printf '\0\377' > 'line
break'; echo 1 > ./-n; echo 2 > '$(x) *é'; echo 3 > gone; mkdir folder linked; echo 4 > folder/a
echo 5 > linked/b; echo 6 > file; echo '* text=auto eol=lf' > .gitattributes"#;
    let change = r#"cat "it's \"here\"" 'line
break' ./-n '$(x) *é' > 'all "of\
them'; rm -r gone folder linked file; echo 7 > folder; mkdir file; echo 8 > file/c
ln -s file linked; chmod +x ./-n; printf '%s\n' "a'b" 'c"d' '!e\n' >> 'line
break'"#;
    let test = allowing_all(json!({"folder": "~/a 'b' \"c\"\n$d"}));
    test.dirs.sh(before);
    let expected = test.dirs.sh(&format!(
        "cp -R . ../same; cd ../same; {change}; {{ {FILES}; }} | od -c"
    ));

    work(&test, [bash(change)]);

    assert_eq!(results(&test), ["[No output. Exit code 0.]"]);
    assert_eq!(test.dirs.sh(&format!("{{ {FILES}; }} | od -c")), expected);
    assert!(test.dirs.root().join(HOME).join("a 'b' \"c\"\n$d").is_dir());
}

#[test]
fn the_model_knows_one_path_for_its_files() {
    let test = allowing_all(json!({}));
    let notes = test.dirs.path("notes.txt");

    work(
        &test,
        [bash(&format!("echo two > {}; pwd", notes.display()))],
    );

    let [cwd] = results(&test);
    let system = test.model.last_request("worker").system();
    assert_contains(&system, &format!("The workspace is {cwd},"));
    assert_contains(&system, "another machine");
    assert_eq!(
        test.dirs
            .sh("cat ../far/.cache/acp-server/*/workspace/notes.txt"),
        "two\n"
    );
}

#[test]
fn a_later_task_sends_only_what_changed_and_finds_the_builds_and_nothing_else() {
    let setup = on_box(setup(), json!({})).config(|config| {
        let setup = "mkdir -p build; echo $FAR >> build/setups";
        config["projects"] = json!({"../../../workspace": {"setup": setup}});
    });
    let test = open(setup.permissions("allow-all"));
    test.dirs.write("large", &incompressible(1 << 20));
    test.model.reply(
        "worker",
        [
            write("own.log", "x"),
            bash("touch left build/warm; git commit -qam mine --allow-empty"),
        ],
    );
    test.model
        .reply("worker", [tests::http_error(400, &[], "No.")]);
    lead_calls(&test, task_with("work", json!({})));
    test.dirs.sh("echo more >> large");
    reach_with(
        &test.dirs,
        r#"exec 3<&0; mkfifo $$; tee -a sent <&3 >$$ & exec <$$"#,
    );

    work(
        &test,
        [bash(
            "ls . build; cat build/setups; tail -c 5 large; git log --format=%s",
        )],
    );

    let expected = ".:\nbuild\nlarge\nnotes.txt\n\nbuild:\nsetups\nwarm\nfar\nfar\nmore\nThe workspace's files";
    assert_eq!(results(&test), [expected]);
    let sent = test.dirs.root().join("sent").metadata().unwrap().len();
    assert!(sent < 64_000, "{sent} bytes");

    work(&test, [bash("cat build/*")]);
    assert_eq!(
        results(&test),
        ["far\nfar"],
        "only the ignored file that a tool wrote called for a second setup"
    );
    test.dirs.sh("rm -r ../far");
    work(&test, [bash("cat build/*")]);
    assert_eq!(results(&test), ["far"], "a new folder gets its setup");
}

#[test]
fn secrets_keys_and_ruled_files_never_go_and_are_not_overwritten() {
    let rules =
        json!({"deny": ["Read(denied)"], "ask": ["Read(asks)"], "allow": ["Read(test.key)"]});
    let setup = on_box(setup(), json!({})).config(|config| config["permissions"] = rules);
    let test = open(setup.permissions("allow-all"));
    test.dirs.sh(&format!(
        "for it in denied asks .env; do echo SECRET > $it; done; echo SECRET PRIVATE KEY > a.pem
        echo SECRET {} > settings; echo PRIVATE KEY > test.key; git add -A; git commit -qm more
        echo SECRET > .env.log; echo included > in.log; echo '*.log' > .worktreeinclude",
        MockModel::KEY
    ));
    let everything = "cat $(find . -type f); git cat-file --batch-all-objects --batch; env";

    let result = work(
        &test,
        [
            bash(&format!(
                "{{ {everything}; }} | grep -ac 'SECRE[T]\\|{}'; ls",
                MockModel::KEY_VARIABLE
            )),
            bash("echo far > .env; echo PRIVATE KEY > made.pem"),
            write("notes.txt.new", "new"),
            bash("cat .env made.pem"),
        ],
    );

    let [found, _, _, own] = results(&test);
    assert_eq!(found, "0\nin.log\nnotes.txt\ntest.key");
    assert_eq!(own, "far\nPRIVATE KEY");
    assert_contains(&result, "Landed (2 files");
    assert_eq!(
        test.dirs.sh("cat .env a.pem made.pem"),
        "SECRET\nSECRET PRIVATE KEY\nPRIVATE KEY\n"
    );
    assert_contains(
        &result,
        "What was written to `.env` on the host stays there",
    );
    let prompt = test.model.last_request("worker").user_text();
    assert_contains(
        &prompt,
        "The host does not get `.env`, `.env.log`, `a.pem`, `settings`",
    );
}

#[test]
fn a_background_command_runs_there_and_edits_on_both_sides_are_kept() {
    let test = allowing_all(json!({"max_concurrent": 1}));
    let server =
        "mkdir build; mkfifo build/in; echo ready; cat build/in >> notes.txt; echo wrote; sleep 60";
    let wait = || call("bash_output", json!({"id": 1, "wait": 60}));

    work(
        &test,
        [
            call("bash", json!({"command": server, "background": true})),
            wait(),
            write("here.txt", "here\n"),
            bash("cat here.txt > build/in"),
            wait(),
            read("notes.txt"),
        ],
    );

    let [_, ready, _, _, _, notes] = results(&test);
    assert_contains(&ready, "ready");
    assert_contains(&notes, "here");
    assert_eq!(test.dirs.sh("cat notes.txt here.txt"), "one\nhere\nhere\n");
    test.editor.quit();
    tests::wait_until_none_left(&test.dirs);
}

#[test]
fn the_check_of_merged_files_and_of_an_applied_change_run_there() {
    let test = allowing_all(json!({}));
    test.model.reply("worker", [bash("touch mine")]);
    test.model
        .reply("worker", [meanwhile(&test, "touch theirs"), text("Done.")]);
    test.model.reply("worker", [bash("touch later")]);
    test.model
        .reply("worker", [tests::http_error(400, &[], "No.")]);
    let check = json!({"check": "echo $(ls) >> ~/checks"});

    lead_calls(&test, task_with("work", check.clone()));
    lead_calls(&test, task_with("more", check));
    lead_calls(&test, call("task_apply", json!({"session_id": "worker#2"})));

    let checks = "mine notes.txt\nmine notes.txt theirs\nlater mine notes.txt theirs\n";
    assert_eq!(test.dirs.read("../far/checks").unwrap(), checks);
    assert!(test.dirs.path("later").exists());
}

#[test]
fn the_files_of_a_repository_that_a_command_makes_come_back() {
    let test = allowing_all(json!({}));
    let make = r#"for it in lib lib/inner 'é "x"'; do git init -q "$it"; echo 1 > "$it/a"; done
        git init -q empty; touch lib/ignored.log"#;

    work(&test, [bash(make)]);

    let files = test
        .dirs
        .sh("find . -path ./.git -prune -o -type f -print | LC_ALL=C sort");
    assert_eq!(
        files,
        "./.gitignore\n./lib/a\n./lib/inner/a\n./notes.txt\n./é \"x\"/a\n"
    );
}

#[test]
fn a_file_that_both_sides_change_is_merged_and_a_conflict_is_told() {
    for (edit_of, expected) in [("one", "ONE\n.\n.\ntwo\nfar\n"), ("two", "<<<<<<<")] {
        let test = allowing_all(json!({}));
        test.dirs.write("notes.txt", "one\n.\n.\ntwo\n");
        // This runs between the last pull and the push, as a background command might.
        reach_with(
            &test.dirs,
            "test -e far/now && rm far/now && echo far >> $(echo far/.cache/*/*/workspace/notes.txt)",
        );

        work(
            &test,
            [
                bash("touch ~/now"),
                edit("notes.txt", edit_of, &edit_of.to_uppercase()),
                bash("cat notes.txt"),
            ],
        );

        let [.., shown] = results::<3>(&test);
        assert_contains(&(shown.clone() + "\n"), expected);
        assert_eq!(
            shown.contains("have both changed `notes.txt`"),
            edit_of == "two"
        );
    }
}
