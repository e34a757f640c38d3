//! The demo's second part: isolated workers in a scratch repository, a check, and an undo.

use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::{env, fs, io};

use session_manager::Store;

use super::{announce, pool, prompt};
use crate::changes::git_version;
use crate::cli::output::print_note;
use crate::cli::session_options::SessionOptions;
use crate::config::ToolName;
use crate::os::process::CommandSpec;
use crate::permissions::PermissionMode;

pub(super) const LEAD: &str = include_str!("lead.yml");
pub(super) const WORKERS: [(&str, &str); 3] = [
    ("tax", include_str!("tax.yml")),
    ("shipping", include_str!("shipping.yml")),
    ("currency", include_str!("currency.yml")),
];

const FILE: &str = "shop.conf";
const SETTINGS: &str = "# Percent\ntax=0\n\n# Cents for each order\nshipping=500\n\n\
    # On every receipt\ncurrency=USD\n";
const TEST: &str = ". ./shop.conf\n\
    [ \"$tax\" -le 100 ] || { echo \"A tax of $tax percent is too high.\"; exit 1; }\n";

const INTRODUCTION: &str = "\nNext, in a scratch repository: three workers change one file at once, \
    each in its own copy.";
const UNDO: &str = "/undo shipping#1";

pub(super) async fn show() -> Result<ExitCode, String> {
    if let Err(error) = git_version() {
        print_note(&format!(
            "\nThe demo's second part is left out, because {error}."
        ));
        return Ok(ExitCode::SUCCESS);
    }
    announce(INTRODUCTION);
    let cannot = |error| format!("cannot make the demo's scratch repository: {error}");
    let scratch = tempfile::TempDir::with_prefix("acp-server-demo-").map_err(cannot)?;
    make_repository(&scratch.path().join("shop")).map_err(cannot)?;

    let store = Store::new(scratch.path().join("data"));
    let mut resumed = None;
    for text in ["Get the shop ready for Europe.", UNDO] {
        let session = SessionOptions {
            config: pool(
                LEAD,
                &WORKERS,
                &[ToolName::Grep, ToolName::Edit, ToolName::Bash],
            ),
            store: store.clone(),
            permission_mode: Some(PermissionMode::AllowAll),
            model: None,
            resumed,
        };
        announce(&format!("> {text}"));
        let code = prompt(session, text).await;
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
        let settings = fs::read_to_string(FILE).map_err(cannot)?;
        let values: Vec<_> = settings.lines().filter(|it| it.contains('=')).collect();
        announce(&format!("\n{FILE} now has: {}", values.join("  ")));
        resumed = (store
            .list(None, None)
            .await
            .map_err(|it| it.to_string())?
            .sessions)
            .pop();
    }
    Ok(ExitCode::SUCCESS)
}

/// Makes `folder` a repository with one commit, and the current folder.
fn make_repository(folder: &Path) -> io::Result<()> {
    fs::create_dir(folder)?;
    fs::write(folder.join(FILE), SETTINGS)?;
    fs::write(folder.join("test.sh"), TEST)?;
    let commit = "-c user.name=Demo -c user.email=demo@localhost commit -q -m Start";
    for args in ["init -q --template=", "add .", commit] {
        let spec = CommandSpec {
            program: "git",
            args: &Vec::from_iter(args.split(' ').map(str::to_owned)),
            env: vec![("GIT_CONFIG_NOSYSTEM".into(), "1".into())],
            cwd: folder,
            key_variables: &[],
        };
        let mut command = spec.blocking_command(&["PATH", "SYSTEMROOT"]);
        if !command.stdin(Stdio::null()).status()?.success() {
            return Err(io::Error::other(format!("`git {args}` failed")));
        }
    }
    env::set_current_dir(folder)
}
