//! A program on a pseudo-terminal, with keyboard input from the test.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::{ChildStdin, Command};
use std::{fmt, fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use xtask::monitor::Monitor;
use xtask::process::Process;

/// Runs a command under util-linux's `script`. That makes the terminal its
/// controlling one, so that a typed Ctrl-C is a signal, with no unsafe code here.
#[derive(Debug)]
pub struct Terminal {
    process: Process,
    keyboard: ChildStdin,
    screen: Monitor<Screen>,
    /// Where the shell notes the terminal's name, its settings and the command's process id.
    notes: TempDir,
}

struct Screen {
    written: Vec<u8>,
    emulator: vt100::Parser,
    is_closed: bool,
}

impl fmt::Debug for Screen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl Screen {
    fn text(&self) -> String {
        let rows = self.emulator.screen().rows(0, u16::MAX);
        rows.map(|row| format!("{}\n", row.trim_end())).collect()
    }
}

const ROWS: u16 = 30;

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).expect("a terminal has a size")
}

impl Terminal {
    /// Starts `command` with its arguments, variables and folder, in 100 columns by 30 rows.
    pub fn start(command: &Command) -> Self {
        Self::with_width(command, 100)
    }

    /// As [`Self::start`], in this many columns.
    pub fn with_width(command: &Command, width: u16) -> Self {
        let notes = TempDir::with_prefix("acp-e2e-").expect("a temporary folder");
        let words = [command.get_program()]
            .into_iter()
            .chain(command.get_args());
        let words =
            words.map(|word| format!("'{}'", word.to_string_lossy().replace('\'', r"'\''")));
        let line = format!(
            "n='{}'; stty cols {width} rows {ROWS}; tty >$n/tty; stty -g >$n/before; trap : INT; \
             sh -c 'echo $$ >\"$0\"; exec \"$@\"' $n/pid {}; code=$?; stty -g >$n/after; exit $code",
            notes.path().display(),
            words.collect::<Vec<_>>().join(" ")
        );
        let mut script = Command::new("script");
        script
            .args([
                "--quiet",
                "--flush",
                "--return",
                "--command",
                &line,
                "/dev/null",
            ])
            .current_dir(
                command
                    .get_current_dir()
                    .expect("`TestDirs` sets the folder"),
            )
            .env_clear()
            .envs(
                command
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .envs([("SHELL", "/bin/sh"), ("TERM", "xterm"), ("NO_COLOR", "1")]);
        let (process, keyboard, mut output) = Process::spawn_piped(&mut script);

        let screen = Monitor::new(Screen {
            written: Vec::new(),
            emulator: vt100::Parser::new(cells(ROWS), cells(width), 0),
            is_closed: false,
        });
        let written = screen.clone();
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                written.update(|screen| {
                    screen.written.extend(&buffer[..count]);
                    screen.emulator.process(&buffer[..count]);
                });
            }
            written.update(|screen| screen.is_closed = true);
        });
        Self {
            process,
            keyboard,
            screen,
            notes,
        }
    }

    /// Types keys, such as `"y\n"`, or `"\x03"` for Ctrl-C.
    pub fn press(&self, keys: &str) {
        (&self.keyboard)
            .write_all(keys.as_bytes())
            .expect("the terminal is open");
    }

    /// Waits until `text` has been written, even if it has since been drawn over.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let has_text = |it: &Screen| String::from_utf8_lossy(&it.written).contains(text);
        self.screen
            .wait_until(&format!("{text:?} on the terminal"), has_text);
    }

    /// The rows that a person sees now.
    pub fn screen(&self) -> String {
        self.screen.read(Screen::text)
    }

    /// Waits until what a person sees satisfies `holds`.
    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        self.screen
            .wait_until(&format!("{what:?} on the screen"), |it| holds(&it.text()));
    }

    /// Waits until a person sees `text`.
    #[track_caller]
    pub fn wait_for_screen(&self, text: &str) {
        self.wait_until(text, |screen| screen.contains(text));
    }

    /// Waits until the cursor is in this column, counted from 0.
    #[track_caller]
    pub fn wait_until_cursor_is_at(&self, column: u16) {
        let is_there = |it: &Screen| it.emulator.screen().cursor_position().1 == column;
        self.screen
            .wait_until(&format!("the cursor in column {column}"), is_there);
    }

    /// Changes the width, as dragging a window does. The emulator does not wrap old lines anew.
    pub fn resize(&self, width: u16) {
        self.screen
            .update(|it| it.emulator.set_size(cells(ROWS), cells(width)));
        let mut stty = Command::new("stty");
        stty.args(["-F", &self.note("tty"), "cols", &width.to_string()]);
        assert_eq!(Process::spawn(&mut stty).exit().code, Some(0));
    }

    /// Sends the command a signal. It must be running.
    pub fn signal(&self, signal: Signal) {
        let id = self.note("pid").parse().expect("a process id");
        kill(Pid::from_raw(id), signal).expect("the command is running");
    }

    /// Waits for the end, and gives the exit code and all that was written.
    /// The command must have left the terminal as it found it.
    #[track_caller]
    pub fn exit(&self) -> (Option<i32>, String) {
        self.screen
            .wait_until("the terminal to close", |it| it.is_closed);
        assert_eq!(
            self.note("after"),
            self.note("before"),
            "the terminal's settings"
        );
        let modes = self.screen.read(|it| {
            let screen = it.emulator.screen();
            [
                screen.alternate_screen(),
                screen.hide_cursor(),
                screen.bracketed_paste(),
            ]
        });
        assert_eq!(
            modes, [false; 3],
            "the other screen, a hidden cursor, bracketed paste"
        );
        (self.process.exit().code, self.written())
    }

    fn note(&self, name: &str) -> String {
        let text = fs::read_to_string(self.notes.path().join(name));
        text.expect("the shell has written it").trim().to_owned()
    }

    fn written(&self) -> String {
        self.screen
            .read(|it| String::from_utf8_lossy(&it.written).into_owned())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- screen\n{}", self.screen().trim_end());
            eprintln!("--- terminal\n{}", self.written().replace('\x1b', "␛"));
        }
    }
}
