//! Terminal input and output, also when redirected. Nothing here knows of agents.

#[cfg_attr(not(unix), path = "no_keyboard.rs")]
mod keyboard;
mod printer;
pub(super) mod table;
pub(super) mod text;

use std::io::{self, IsTerminal};

use console::{StyledObject, Term};

pub(super) use self::keyboard::Keyboard;
pub(super) use self::printer::{Cursor, Printer};

/// The size of a terminal, in character cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Size {
    pub(super) width: usize,
    pub(super) height: usize,
}

pub(super) fn size() -> Size {
    let (height, width) = Term::stderr().size();
    Size {
        width: width.into(),
        height: height.into(),
    }
}

/// Whether what was written to stderr can be redrawn.
pub(super) fn can_redraw() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Styles text, with colours only if stderr supports them.
pub(super) fn paint<T>(text: T) -> StyledObject<T> {
    console::style(text).for_stderr()
}

pub(super) fn error_line(message: &str) -> String {
    let label = paint("error:").red().bold();
    format!("{label} {}", text::printable(message))
}

/// The terminal, less the cursor's row and the last column, where some terminals wrap early.
pub(super) fn usable_size() -> Size {
    let size = size();
    Size {
        width: size.width.saturating_sub(1),
        height: size.height.saturating_sub(1),
    }
}
