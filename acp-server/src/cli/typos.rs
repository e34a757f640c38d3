//! Distinguishes a mistyped command from the file that a bare `acp-server CONFIG` serves.
//!
//! A server that started on such a typo would only wait for an editor.

use std::path::Path;

/// The error for a first word that is neither in `commands` nor a file name.
pub(super) fn not_a_command(
    word: &Path,
    commands: &[&str],
    of_sessions: &[&str],
) -> Option<String> {
    let text = word.to_string_lossy();
    if looks_like_a_file(word, &text) {
        return None;
    }
    let lower = text.to_lowercase();
    let near = (commands.iter())
        .map(|name| (strsim::osa_distance(&lower, name), name))
        .filter(|(typos, name)| *typos <= (name.len() / 3).max(1))
        .min();
    let fix = match near {
        Some((_, name)) => format!("did you mean `acp-server {name}`?"),
        None if of_sessions.contains(&&*lower) => {
            format!("did you mean `acp-server sessions {lower}`?")
        }
        None if text.contains(char::is_whitespace) => {
            format!(
                "to send it as a prompt: acp-server run {}",
                shell_quoted(&text)
            )
        }
        None => "to send a prompt: acp-server run \"PROMPT\"".to_owned(),
    };
    Some(format!("`{text}` is not a command or a file; {fix}"))
}

/// The error for a prompt that the shell split into words.
pub(super) fn unquoted_prompt(first: &str, rest: &[String]) -> String {
    let prompt = shell_quoted(&format!("{first} {}", rest.join(" ")));
    format!("the prompt must be one argument; put it in quotes: acp-server run {prompt}")
}

/// One word for a POSIX shell.
pub(super) fn shell_quoted(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.to_owned(), Into::into)
}

/// A missing file counts too: an editor that names it gets the error from the server.
fn looks_like_a_file(path: &Path, text: &str) -> bool {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    path.is_file()
        || path.has_root()
        || text.starts_with(['~', '.'])
        || ["yml", "yaml", "json"].iter().any(|known| ending == *known)
        || (!text.contains(char::is_whitespace) && text.contains(['/', '\\', '.']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(word: &str) -> Option<String> {
        not_a_command(Path::new(word), &["run", "demo", "sessions"], &["list"])
    }

    #[test]
    fn a_missing_file_is_left_to_the_server() {
        for path in [
            "pool.yml",
            "my pool.YAML",
            "/a b/pool",
            "~/a b",
            "conf/pool",
            "a.toml",
        ] {
            assert_eq!(advice(path), None, "{path}");
        }
    }

    #[test]
    fn a_typo_gets_the_likely_command() {
        for (word, fix) in [
            ("Demo", "`acp-server demo`?"),
            ("session", "`acp-server sessions`?"),
            ("list", "`acp-server sessions list`?"),
            ("fix src/main.rs", "acp-server run 'fix src/main.rs'"),
            ("hello", "acp-server run \"PROMPT\""),
        ] {
            assert!(advice(word).unwrap().ends_with(fix), "{:?}", advice(word));
        }
    }
}
