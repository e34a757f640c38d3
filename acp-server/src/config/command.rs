//! A program and its arguments, for an external agent or an MCP server.
//!
//! The program will start in the workspace, so whatever the user meant to be
//! beside the configuration file is made absolute here.

use std::path::{self, Path};

use super::error::Result;
use super::source::Source;
use super::yaml::{Node, Value};

/// Reads `command`, which may be a whole command line, and appends `args`.
pub(super) fn read(
    command: &Node,
    args: Option<&Node>,
    source: &mut Source<'_>,
) -> Result<(String, Vec<String>)> {
    let written = command.text()?;
    let is_one_path = source.resolve(written).is_ok_and(|path| path.is_file());
    let mut words = if is_one_path {
        vec![written.to_owned()]
    } else {
        split(command)?
    };
    if words.first().is_none_or(String::is_empty) {
        return Err(command.must_be("a program's name or path"));
    }
    warn_of_variables(command, &words, source);
    let mut program = words.remove(0);
    if program.contains(path::is_separator) {
        let path = (source.resolve(&program)).map_err(|error| command.diagnostic(error))?;
        program = path.display().to_string();
    }
    let mut words: Vec<_> = words
        .into_iter()
        .map(|word| expand_path(word, source))
        .collect();
    words.extend(read_args(args, source)?);
    Ok((program, words))
}

/// Reads a list of arguments, or one line of them.
pub(super) fn read_args(args: Option<&Node>, source: &mut Source<'_>) -> Result<Vec<String>> {
    let Some(args) = args else {
        return Ok(Vec::new());
    };
    let words = match &args.value {
        Value::Scalar(_) => split(args)?,
        _ => (args.items().iter().map(read_word)).collect::<Result<_>>()?,
    };
    warn_of_variables(args, &words, source);
    Ok(words
        .into_iter()
        .map(|word| expand_path(word, source))
        .collect())
}

fn read_word(item: &Node) -> Result<String> {
    match &item.value {
        Value::Scalar(text) => Ok(text.clone()),
        _ => Err(item.must_be("a list of words; put this one in quotes")),
    }
}

fn split(line: &Node) -> Result<Vec<String>> {
    let mut text = line.text()?.to_owned();
    if cfg!(windows) {
        text = text.replace('\\', "\\\\");
    }
    shlex::split(&text).ok_or_else(|| line.must_be("a command line whose quotes are closed"))
}

fn warn_of_variables(node: &Node, words: &[String], source: &mut Source<'_>) {
    // A shell expands what follows its `-c`.
    let mut ours = words.iter().take_while(|word| *word != "-c");
    if ours.any(|word| word.contains("${")) {
        source.warn(node.diagnostic(
            "`${…}` is passed on as it is here; only `env` and `headers` expand variables",
        ));
    }
}

/// Expands `~`, and makes `./server.js` absolute if it is beside the configuration.
fn expand_path(word: String, source: &Source<'_>) -> String {
    let is_dotted = [".", ".."]
        .iter()
        .any(|dots| Path::new(&word).starts_with(dots));
    let is_in_home = Path::new(&word).starts_with("~");
    if !is_dotted && !is_in_home {
        return word;
    }
    match source.resolve(&word) {
        Ok(path) if is_in_home || path.is_file() => path.display().to_string(),
        _ => word,
    }
}
