//! `acp-server --login`: asks for a provider's key and saves it. Editors run this in a terminal.

use std::io::{self, IsTerminal, Write};

use super::output::{Result, print_note};
use super::terminal::text;
use crate::config::{Config, saved_keys};

pub(super) fn login(config: &Config) -> Result {
    let choices = config.key_choices();
    let (provider, variable) = match choices[..] {
        [only] => only,
        _ => {
            for ((name, _), number) in choices.iter().zip(1..) {
                print_note(&format!("{number}. {name}"));
            }
            let answer = ask("Whose key do you have? ", false)?;
            let mut numbered = choices.iter().zip(1..);
            let chosen = numbered.find(|((name, _), number)| {
                name.eq_ignore_ascii_case(&answer) || answer == format!("{number}")
            });
            *chosen
                .ok_or("that is not on the list; give a number or a name".to_owned())?
                .0
        }
    };
    let key = ask(
        &format!("Paste your key for {provider} (it is not shown): "),
        true,
    )?;
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic()) {
        return Err(
            "that is not a key, so nothing was saved; paste the key alone"
                .to_owned()
                .into(),
        );
    }
    let file = text::path(&saved_keys::save(variable, &key)?);
    print_note(&format!(
        "Saved in {file}. It is used whenever {variable} is not set; `acp-server doctor` tries it."
    ));
    Ok(())
}

fn ask(question: &str, is_secret: bool) -> io::Result<String> {
    write!(io::stderr(), "{question}")?;
    let mut line = String::new();
    if is_secret && io::stdin().is_terminal() && io::stderr().is_terminal() {
        line = console::Term::stderr().read_secure_line()?;
    } else {
        io::stdin().read_line(&mut line)?;
    }
    Ok(line.trim().to_owned())
}
