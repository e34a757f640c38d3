//! The calls of the functions in `far.sh`.

use bstr::ByteVec;

use super::backend::Result;
use crate::changes::Tree;
use crate::config::is_identifier;

pub(super) const FUNCTIONS: &str = include_str!("far.sh");

/// What to run in a far folder.
pub(crate) enum Work<'a> {
    /// A script for `bash`, or else for `sh`. It has no input, and one stream of output.
    Command(&'a str),
    /// A program and its arguments. It reads and writes JSON.
    Agent(Vec<&'a str>),
}

/// The words, each quoted for `sh` and with a space before it.
pub(super) fn quoted(words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    for word in words {
        let word = shlex::bytes::try_quote(word.as_ref());
        line.push(b' ');
        line.push_str(word.map_err(|_| "no shell takes a NUL character; remove it".to_owned())?);
    }
    Ok(line)
}

/// Sets variables, one on each line.
pub(super) fn assign<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    for (name, value) in pairs {
        lines.extend([name.as_bytes(), b"=", &quoted([value])?[1..], b"\n"].concat());
    }
    Ok(lines)
}

/// Takes the files, and then runs `work` in `folder`, a path below the far folder.
pub(super) fn run(work: &Work<'_>, folder: &[u8], env: &[(String, String)]) -> Result<Vec<u8>> {
    if let Some((name, _)) = env.iter().find(|(name, _)| !is_identifier(name)) {
        return Err(
            format!("`sh` cannot set `{name}`; use letters, digits and `_` under `env`").into(),
        );
    }
    let mut script = b"work() {\nset -a\n".to_vec();
    script.extend(assign(
        env.iter().map(|(name, value)| (&**name, value.as_bytes())),
    )?);
    let kind = match work {
        Work::Command(text) => {
            // Under `ssh`, bash would read `.bashrc`.
            script.push_str("set -- sh; ! command -v bash >/dev/null || set -- bash --norc\n");
            script.push_str(r#"exec "$@" -c"#);
            script.extend(quoted([text])?);
            "command"
        }
        Work::Agent(words) => {
            script.push_str("exec");
            for word in words {
                script.extend(match word.strip_prefix("~/") {
                    Some(rest) => [br#" "$HOME"/"#, &quoted([rest])?[1..]].concat(),
                    None => quoted([word])?,
                });
            }
            "agent"
        }
    };
    script.push_str("\n}\npush; run");
    script.extend(quoted([&[b"./", folder].concat(), kind.as_bytes()])?);
    Ok(script)
}

/// Asks for the changes since `known`, with the files `included` even if they are ignored.
pub(super) fn pull<'a>(
    known: &Tree,
    included: &[Vec<u8>],
    withheld: impl Iterator<Item = &'a [u8]>,
) -> Result<Vec<u8>> {
    // A builtin prints the names, since there may be more than a command line holds.
    let printer = |name: &str, names: Vec<u8>| {
        let program: &[u8] = if names.is_empty() {
            b":"
        } else {
            br#"printf "$1""#
        };
        [name.as_bytes(), b"() { ", program, &names, b"; }\n"].concat()
    };
    Ok([
        printer("include", quoted(included)?),
        printer("withheld", quoted(withheld)?),
        format!("pull {}", known.name()).into_bytes(),
    ]
    .concat())
}
