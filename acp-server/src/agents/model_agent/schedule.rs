//! Which calls of one reply may run in parallel.
//!
//! A model writes `[edit, bash]` and means that order. So a call that can
//! change something runs alone, and only neighbouring reads run together.

use futures::StreamExt;
use futures::stream::{self, BoxStream, FuturesUnordered};

use crate::models::ToolRequest;
use crate::tools::{only_reads, task};

/// Bounds the files and permission requests that one reply can open. Tasks have limits of their own.
const MAX_READS_AT_ONCE: usize = 16;

/// Polls each call's `work` as soon as the earlier calls allow.
/// Delegations start at once, and no other call waits for them.
pub(super) fn run<'a, F: Future<Output: Send> + Send + 'a>(
    calls: &[&'a ToolRequest],
    work: impl Fn(&'a ToolRequest) -> F,
) -> BoxStream<'a, F::Output> {
    let (tasks, local): (Vec<_>, Vec<_>) =
        calls.iter().copied().partition(|call| is_delegation(call));
    let tasks: FuturesUnordered<_> = tasks.into_iter().map(&work).collect();
    let stages = local.chunk_by(|a, b| only_reads(&a.name) && only_reads(&b.name));
    let stages = stages.map(|stage| {
        let stage: Vec<_> = stage.iter().copied().map(&work).collect();
        stream::iter(stage).buffer_unordered(MAX_READS_AT_ONCE)
    });
    let local = stream::iter(stages.collect::<Vec<_>>()).flatten();
    stream::select(local, tasks).boxed()
}

fn is_delegation(call: &ToolRequest) -> bool {
    task::DelegationCall::parse(&call.name, &call.arguments).is_some()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn changes_run_alone_and_the_rest_together() {
        for (names, starts) in [
            ("write edit bash read", [0, 1, 2, 3]),
            ("read grep edit glob", [0, 0, 1, 2]),
            ("bash read read other", [0, 1, 1, 2]),
            ("task bash task_wait bash", [0, 0, 0, 1]),
        ] {
            let call = |name| ToolRequest::new("", name, "");
            let calls: Vec<_> = names.split(' ').map(call).collect();
            let begin = Instant::now();
            let timed = run(&Vec::from_iter(&calls), |call| async move {
                let start = begin.elapsed().as_secs();
                sleep(Duration::from_secs(1)).await;
                (std::ptr::from_ref(call).addr(), start)
            });
            let mut timed: Vec<_> = timed.collect().await;
            timed.sort_unstable();
            assert!(timed.iter().map(|it| it.1).eq(starts), "{names}: {timed:?}");
        }
    }
}
