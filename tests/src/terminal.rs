//! A program on a pseudo-terminal, with keyboard input from the test.

use std::io::{Read, Write};
use std::process::{ChildStdin, Command};
use std::thread;

use xtask::monitor::Monitor;
use xtask::process::Process;

/// Runs a command under util-linux's `script`. That makes the terminal its
/// controlling one, so that a typed Ctrl-C is a signal, with no unsafe code here.
#[derive(Debug)]
pub struct Terminal {
    process: Process,
    keyboard: ChildStdin,
    /// All that was written, and whether the terminal has closed.
    screen: Monitor<(Vec<u8>, bool)>,
}

impl Terminal {
    /// Starts `command` with its arguments, variables and folder, in 100 columns by 30 rows.
    pub fn start(command: &Command) -> Self {
        let words = [command.get_program()]
            .into_iter()
            .chain(command.get_args());
        let words =
            words.map(|word| format!("'{}'", word.to_string_lossy().replace('\'', r"'\''")));
        let line = format!(
            "stty cols 100 rows 30; exec {}",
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

        let screen = Monitor::<(Vec<u8>, bool)>::default();
        let written = screen.clone();
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                written.update(|(bytes, _)| bytes.extend(&buffer[..count]));
            }
            written.update(|(_, is_closed)| *is_closed = true);
        });
        Self {
            process,
            keyboard,
            screen,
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
        let has_text = |(bytes, _): &(Vec<u8>, bool)| String::from_utf8_lossy(bytes).contains(text);
        self.screen
            .wait_until(&format!("{text:?} on the terminal"), has_text);
    }

    /// Waits for the end, and gives the exit code and all that was written.
    #[track_caller]
    pub fn exit(&self) -> (Option<i32>, String) {
        self.screen
            .wait_until("the terminal to close", |(_, is_closed)| *is_closed);
        (self.process.exit().code, self.written())
    }

    fn written(&self) -> String {
        self.screen
            .read(|(bytes, _)| String::from_utf8_lossy(bytes).into_owned())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- terminal\n{}", self.written().replace('\x1b', "␛"));
        }
    }
}
