//! Commands in a local shell.

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::rig::{Rig, bash, in_time};
use crate::permissions::PermissionMode;
use crate::text::display::MAX_OUTPUT_BYTES;

#[tokio::test]
async fn output_and_endings_are_reported() {
    let rig = Rig::new(PermissionMode::AllowAll).with("f", "here");
    for (command, text, is_error) in [
        ("cat f", "here", false),
        ("echo 1; echo 2 >&2; echo 3", "1\n2\n3", false),
        ("cat", "[No output. Exit code 0.]", false),
        ("(: </dev/tty) 2>/dev/null || echo none", "none", false),
        (r"printf '\033[1ma\033[0m\r\n\377\0'", "a\n??", false),
        ("echo a; exit 3", "a\n\n[Exit code 3.]", true),
        ("exec >&- 2>&-; exit 4", "[Exit code 4.]", true),
        ("kill -9 $$", "[Killed by signal 9.]", true),
        (" ", "The command is empty.", true),
    ] {
        let output = rig.call(bash(command)).await.output;
        assert_eq!((output.text.as_str(), output.is_error), (text, is_error));
    }
    rig.call(bash("a\0")).await.assert_error("Could not start");
}

#[tokio::test]
async fn long_output_keeps_its_start_and_end() {
    let rig = Rig::new(PermissionMode::AllowAll);
    let outcome = rig.call(bash("seq 500000")).await;
    let text = outcome.success();
    assert!(text.starts_with("1\n2\n") && text.contains("bytes left out"));
    assert!(text.contains("\n500000\n\n[For all of the output"));
    assert!(text.len() < MAX_OUTPUT_BYTES + 200);
}

/// A grandchild that ignores SIGTERM, and holds the FIFO `alive` open until it dies.
const GRANDCHILD: &str = "echo early; exec 3>alive; trap '' TERM; sleep 60 & printf x >&3";

struct Lifeline {
    reader: pipe::Receiver,
    /// Keeps the FIFO from ending before the command has opened it.
    writer: pipe::Sender,
}

impl Lifeline {
    fn new(rig: &Rig) -> Self {
        let path = rig.fifo("alive");
        let reader = pipe::OpenOptions::new().open_receiver(&path).unwrap();
        let writer = pipe::OpenOptions::new().open_sender(&path).unwrap();
        Self { reader, writer }
    }

    async fn started(&mut self) {
        in_time(self.reader.read_u8()).await.unwrap();
    }

    async fn assert_dead(mut self) {
        drop(self.writer);
        in_time(self.reader.read_to_end(&mut Vec::new()))
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn a_background_process_neither_hangs_nor_outlives_the_call() {
    let rig = Rig::new(PermissionMode::AllowAll);
    let lifeline = Lifeline::new(&rig);
    let outcome = rig.call(bash(GRANDCHILD)).await;
    assert_eq!(
        outcome.success(),
        "early\n\n[Background processes end with the command.]"
    );
    lifeline.assert_dead().await;
}

#[tokio::test]
async fn a_stop_kills_the_group_and_keeps_the_output() {
    for rest in ["wait", "yes"] {
        let rig = Rig::new(PermissionMode::AllowAll);
        let mut lifeline = Lifeline::new(&rig);
        let call = rig.call(bash(&format!("{GRANDCHILD}; {rest}")));
        let (outcome, ()) = tokio::join!(call, async {
            lifeline.started().await;
            rig.stop.cancel();
        });
        outcome.assert_error("[Stopped");
        assert!(outcome.output.text.starts_with("early\n"));
        lifeline.assert_dead().await;
    }
}

#[tokio::test]
async fn dropping_the_call_kills_the_group() {
    let rig = Rig::new(PermissionMode::AllowAll);
    let mut lifeline = Lifeline::new(&rig);
    tokio::select! {
        outcome = rig.call(bash(&format!("{GRANDCHILD}; wait"))) => panic!("{outcome:?}"),
        () = lifeline.started() => {}
    }
    lifeline.assert_dead().await;
}
