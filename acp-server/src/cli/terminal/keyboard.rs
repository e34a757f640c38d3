//! Lines typed on the terminal, read without ever blocking.
//!
//! The terminal keeps its own line editing and its Ctrl-C. Only the echo changes.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;

use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector};

/// The terminal's input. Dropping it restores the echo.
#[derive(Debug)]
pub(crate) struct Keyboard {
    tty: File,
    is_echo_off: bool,
}

impl Keyboard {
    /// `None` unless someone can both see a question and answer it.
    pub(crate) fn open() -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let tty = if io::stdin().is_terminal() {
            io::stdin().as_fd().try_clone_to_owned().map(File::from)
        } else {
            File::open("/dev/tty")
        };
        let keyboard = Self {
            tty: tty.ok()?,
            is_echo_off: false,
        };
        (!keyboard.in_background()).then_some(keyboard)
    }

    /// Turns the echo off, since an echoed Enter would displace the frame.
    pub(crate) fn echo_off(&mut self) {
        self.is_echo_off |= self.set_echo(false);
    }

    /// Discards pending input and restores the echo.
    pub(crate) fn reset_input(&mut self) -> io::Result<()> {
        self.restore_echo();
        Ok(termios::tcflush(&self.tty, QueueSelector::IFlush)?)
    }

    /// The next line, if one has been entered.
    pub(crate) fn line(&mut self) -> io::Result<Option<String>> {
        if rustix::io::ioctl_fionread(&self.tty)? == 0 {
            return Ok(None);
        }
        let mut line = [0; 4096];
        let length = self.tty.read(&mut line)?;
        // An earlier Ctrl-D reads as nothing, ahead of the line.
        Ok((length > 0).then(|| String::from_utf8_lossy(&line[..length]).into_owned()))
    }

    fn restore_echo(&mut self) {
        if std::mem::take(&mut self.is_echo_off) {
            self.set_echo(true);
        }
    }

    /// Returns whether the setting changed.
    fn set_echo(&self, on: bool) -> bool {
        let Ok(mut settings) = termios::tcgetattr(&self.tty) else {
            return false;
        };
        if settings.local_modes.contains(LocalModes::ECHO) == on || self.in_background() {
            return false;
        }
        settings.local_modes.set(LocalModes::ECHO, on);
        termios::tcsetattr(&self.tty, OptionalActions::Now, &settings).is_ok()
    }

    /// A background job that touches the terminal is suspended.
    fn in_background(&self) -> bool {
        let ours = nix::unistd::getpgrp().as_raw();
        termios::tcgetpgrp(&self.tty).is_ok_and(|foreground| foreground.as_raw_pid() != ours)
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.restore_echo();
    }
}
