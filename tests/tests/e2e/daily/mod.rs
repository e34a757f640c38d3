//! What daily work needs: a project's instructions, skills and commands, and the tools around them.

pub(crate) mod background;
mod fetch;
mod instructions;
mod requests;
mod skills;
mod tasks;

use serde_json::{Value, json};
use tests::{Editor, Fixture, Setup, Step, bash, call, read, task, text};

use crate::changes::{command, last_result, lead_calls, question_count, refusal, task_with};
use crate::support::{assert_contains, assert_lacks, calls_then_done, setup};
use crate::trust::{assert_asks, begin, notices, with_permissions};

/// One red pixel.
pub(crate) const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";

/// Opens a session in the folder `cwd` of a repository with these files, after `script` has run there.
fn project(setup: Setup, cwd: &str, files: &[(&str, &str)], script: &str) -> Fixture {
    let (model, dirs) = setup.prepare();
    dirs.write(format!("{cwd}/a.txt"), "a\n");
    files
        .iter()
        .for_each(|(path, text)| drop(dirs.write(path, text)));
    dirs.sh(script);
    dirs.commit_all();
    let editor = Editor::start(&mut dirs.command(), &[]);
    let session = editor.new_session(dirs.path(cwd).components().as_path());
    Fixture {
        session,
        editor,
        model,
        dirs,
    }
}

/// Runs a turn without calls, and gives the lead's request.
#[track_caller]
fn request_for(test: &Fixture, prompt: &str) -> tests::Request {
    test.model.reply("lead", [text("Done.")]);
    test.session.prompt(prompt).finish();
    test.model.last_request("lead")
}
