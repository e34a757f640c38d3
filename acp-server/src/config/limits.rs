//! The `limits` section.

use std::time::Duration;

use session_manager::Limits;

use super::error::{Diagnostic, Result};
use super::loader::Loader;
use super::section::{Ignored, Keys, Section};
use super::yaml::Node;

pub(super) const KEYS: Keys = Keys {
    of: "`limits`",
    known: &[
        "max_depth",
        "max_concurrent",
        "max_per_turn",
        "max_steps",
        "idle_timeout",
        "tool_timeout",
        "stall_timeout",
        "max_retries",
        "max_check_retries",
        "max_turn_cost",
        "max_turn_tokens",
    ],
    ignored: Ignored::Only(&[]),
};

/// Caps `max_depth` in a server that runs as another server's agent.
pub(crate) const MAX_DEPTH_VARIABLE: &str = "ACP_SERVER_MAX_DEPTH";

const DEFAULT_CHECK_RETRIES: u32 = 2;
const MAX_COUNT: u32 = 1_000_000;

/// The limits on one call to a model.
#[derive(Debug, Clone, Copy)]
pub(super) struct CallLimits {
    pub(super) stall_timeout: Duration,
    pub(super) max_retries: u32,
}

impl Default for CallLimits {
    fn default() -> Self {
        Self {
            // Under the default `idle_timeout`, so a child's stalled call is retried in time.
            stall_timeout: Duration::from_mins(4),
            max_retries: 5,
        }
    }
}

/// The limits on what a session's agents spend and repeat.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct WorkLimits {
    /// How often a child gets another try after a failed check.
    pub(crate) max_check_retries: u32,
    /// In US dollars.
    pub(crate) max_turn_cost: Option<f64>,
    pub(crate) max_turn_tokens: Option<u64>,
}

pub(super) fn read(
    node: Option<&Node>,
    loader: &mut Loader,
) -> Result<(Limits, CallLimits, WorkLimits)> {
    let (mut tasks, mut calls) = (Limits::default(), CallLimits::default());
    let mut work = WorkLimits {
        max_check_retries: DEFAULT_CHECK_RETRIES,
        ..WorkLimits::default()
    };
    if let Some(node) = node {
        let section = KEYS.check(node, loader)?;
        apply(&section, &mut tasks, &mut calls)?;
        let retries = section.read("max_check_retries", |it| it.whole_number(0..=100))?;
        work = WorkLimits {
            max_check_retries: retries.unwrap_or(work.max_check_retries),
            max_turn_cost: section.read("max_turn_cost", |it| it.number(0.0001..=1e6))?,
            max_turn_tokens: section.read("max_turn_tokens", |it| {
                it.whole_number(1..=1_000_000_000_000)
            })?,
        };
    }
    if let Some(left) = loader.env.var(MAX_DEPTH_VARIABLE) {
        let unreadable =
            |_| Diagnostic::new(format!("{MAX_DEPTH_VARIABLE} must be a whole number"));
        tasks.max_depth = tasks.max_depth.min(left.parse().map_err(unreadable)?);
    }
    Ok((tasks, calls, work))
}

fn apply(section: &Section<'_>, tasks: &mut Limits, calls: &mut CallLimits) -> Result<()> {
    for (key, limit, range) in [
        ("max_depth", &mut tasks.max_depth, 0..=100),
        ("max_concurrent", &mut tasks.max_concurrent, 1..=MAX_COUNT),
        ("max_per_turn", &mut tasks.max_per_turn, 1..=MAX_COUNT),
        ("max_steps", &mut tasks.max_steps, 1..=MAX_COUNT),
        ("max_retries", &mut calls.max_retries, 0..=100),
    ] {
        *limit = (section.read(key, |node| node.whole_number(range))?).unwrap_or(*limit);
    }
    for (key, limit) in [
        ("idle_timeout", &mut tasks.idle_timeout),
        ("tool_timeout", &mut tasks.tool_timeout),
        ("stall_timeout", &mut calls.stall_timeout),
    ] {
        *limit = section.read(key, Node::duration)?.unwrap_or(*limit);
    }
    Ok(())
}
