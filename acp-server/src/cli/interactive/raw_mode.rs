//! Takes over the terminal's keys, and gives the terminal back as it was.

use std::io::{self, IsTerminal};

use crossterm::cursor::{Hide, Show};
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::execute;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};

/// Dropping this restores the terminal, also during a panic.
pub(super) struct RawMode {
    is_full_screen: bool,
}

/// Whether a person can type, and see what is drawn.
pub(super) fn is_available() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal() && crate::cli::terminal::can_redraw()
}

impl RawMode {
    pub(super) fn enter(is_full_screen: bool) -> io::Result<Self> {
        let mode = Self { is_full_screen };
        mode.apply()?;
        Ok(mode)
    }

    /// Does what Ctrl-Z does in a shell, and returns after `fg`.
    pub(super) fn suspend(&self) -> io::Result<()> {
        self.restore();
        #[cfg(unix)]
        nix::sys::signal::killpg(nix::unistd::getpgrp(), nix::sys::signal::Signal::SIGTSTP)?;
        self.apply()
    }

    fn apply(&self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        // A newline still has to return the cursor, for text that is written as lines.
        #[cfg(unix)]
        {
            use rustix::termios::{OptionalActions, OutputModes, tcgetattr, tcsetattr};
            let mut settings = tcgetattr(io::stdin())?;
            settings.output_modes |= OutputModes::OPOST | OutputModes::ONLCR;
            tcsetattr(io::stdin(), OptionalActions::Now, &settings)?;
        }
        if self.is_full_screen {
            execute!(io::stderr(), EnterAlternateScreen, Hide)?;
        }
        execute!(io::stderr(), EnableBracketedPaste)
    }

    /// This fails only for a terminal that is gone.
    fn restore(&self) {
        let _ = execute!(io::stderr(), DisableBracketedPaste);
        if self.is_full_screen {
            let _ = execute!(io::stderr(), LeaveAlternateScreen, Show);
        }
        let _ = terminal::disable_raw_mode();
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        self.restore();
    }
}
