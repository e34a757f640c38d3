//! A program and its arguments, for an external agent or an MCP server.
//!
//! The program will start in the workspace, so whatever the user meant to be
//! beside the configuration file is made absolute here.

use std::path::{self, Path};

use super::error::Result;
use super::loader::Loader;
use super::yaml::{Content, Node};

/// Reads `command`, which may be a whole command line, and appends `args`.
pub(super) fn read(
    command: &Node,
    args: Option<&Node>,
    loader: &mut Loader,
) -> Result<(String, Vec<String>)> {
    let written = command.text()?;
    let is_one_path = loader.resolve(written).is_ok_and(|path| path.is_file());
    let mut words = if is_one_path {
        vec![written.to_owned()]
    } else {
        split(command)?
    };
    if words.first().is_none_or(String::is_empty) {
        return Err(command.must_be("a program's name or path"));
    }
    warn_of_variables(command, &words, loader);
    let mut program = words.remove(0);
    if program.contains(path::is_separator) {
        let path = (loader.resolve(&program)).map_err(|error| command.diagnostic(error))?;
        program = path.display().to_string();
    }
    words.iter_mut().for_each(|word| expand_path(word, loader));
    words.extend(read_args(args, loader)?);
    Ok((program, words))
}

/// Reads a list of arguments, or one line of them.
pub(super) fn read_args(args: Option<&Node>, loader: &mut Loader) -> Result<Vec<String>> {
    let Some(args) = args else {
        return Ok(Vec::new());
    };
    let mut words = match &args.content {
        Content::Scalar(_) => split(args)?,
        _ => (args.items().iter().map(read_word)).collect::<Result<_>>()?,
    };
    warn_of_variables(args, &words, loader);
    words.iter_mut().for_each(|word| expand_path(word, loader));
    Ok(words)
}

fn read_word(item: &Node) -> Result<String> {
    match &item.content {
        Content::Scalar(text) => Ok(text.clone()),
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

fn warn_of_variables(node: &Node, words: &[String], loader: &mut Loader) {
    // A shell expands what follows its `-c`.
    let mut ours = words.iter().take_while(|word| *word != "-c");
    if ours.any(|word| word.contains("${")) {
        loader.warn(
            node,
            "`${…}` is passed on as it is here; only `env`, `url` and `headers` expand variables",
        );
    }
}

/// Expands `~`, and makes `./server.js` absolute if it is beside the configuration.
fn expand_path(word: &mut String, loader: &Loader) {
    let starts_with = |start| Path::new(word).starts_with(start);
    if (starts_with(".") || starts_with("..") || starts_with("~"))
        && let Ok(path) = loader.resolve(word)
        && (starts_with("~") || path.is_file())
    {
        *word = path.display().to_string();
    }
}
