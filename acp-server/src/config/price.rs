//! What a model's tokens cost.

use std::time::{Duration, SystemTime};

use super::error::Result;
use super::section::{Ignored, Keys};
use super::yaml::Node;

pub(super) const KEYS: Keys = Keys {
    of: "a price",
    known: &["input", "output", "cached_input", "cache_write"],
    ignored: Ignored::Only(&[]),
};

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Price {
    input: f64,
    output: f64,
    cached_input: f64,
    cache_write: f64,
    variation: Variation,
}

/// When a vendor charges something else.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Variation {
    None,
    /// With a prompt of more tokens than this, input and output cost so many times as much.
    LongPrompt {
        over: u64,
        input: f64,
        output: f64,
    },
    /// Everything costs twice as much from this day on, counted from 1970-01-01.
    DoublesOnDay(u64),
    /// Half price, except on weekdays from 01:00 to 04:00 and from 06:00 to 10:00 UTC.
    OffPeak,
}

impl Price {
    pub(crate) const FREE: Self = Self::new([0.0; 4], Variation::None);

    pub(super) const fn new(
        [input, output, cached_input, cache_write]: [f64; 4],
        variation: Variation,
    ) -> Self {
        Self {
            input,
            output,
            cached_input,
            cache_write,
            variation,
        }
    }

    /// The cost of one call at `time`. `input` is the whole prompt, cached or not.
    pub(crate) fn of(
        &self,
        [input, output, cached, cache_write]: [u64; 4],
        time: SystemTime,
    ) -> f64 {
        let hours = (time.duration_since(SystemTime::UNIX_EPOCH))
            .unwrap_or(Duration::ZERO)
            .as_secs()
            / 3600;
        // Day 0 was a Thursday.
        let is_peak = (hours / 24 + 3) % 7 < 5 && matches!(hours % 24, 1..4 | 6..10);
        let (on_input, on_output) = match self.variation {
            Variation::LongPrompt {
                over,
                input: a,
                output: b,
            } if input > over => (a, b),
            Variation::DoublesOnDay(day) if hours / 24 >= day => (2.0, 2.0),
            Variation::OffPeak if !is_peak => (0.5, 0.5),
            _ => (1.0, 1.0),
        };
        let uncached = input.saturating_sub(cached).saturating_sub(cache_write);
        let prompt = uncached as f64 * self.input
            + cached as f64 * self.cached_input
            + cache_write as f64 * self.cache_write;
        (prompt * on_input + output as f64 * self.output * on_output) / 1e6
    }
}

/// Cached tokens whose price is left out cost as much as other input.
pub(super) fn read(node: &Node) -> Result<Price> {
    let known = KEYS.known.iter().copied();
    if let Some(entry) = node
        .entries()?
        .iter()
        .find(|it| !KEYS.known.contains(&&*it.key))
    {
        return Err(entry.diagnostic(super::names::unknown(&entry.key, "a key of a price", known)));
    }
    let amount = |key| node.get(key).map(|it| it.number(0.0..=1e6)).transpose();
    let (Some(input), Some(output)) = (amount("input")?, amount("output")?) else {
        return Err(node.must_be("`{input: 2, output: 10}`, in dollars for a million tokens"));
    };
    let cached = amount("cached_input")?.unwrap_or(input);
    let written = amount("cache_write")?.unwrap_or(input);
    Ok(Price::new(
        [input, output, cached, written],
        Variation::None,
    ))
}

#[cfg(test)]
mod tests {
    use crate::config::catalog;

    /// The expected costs are worked out from the vendors' lists.
    #[test]
    fn costs_agree_with_the_price_lists() {
        let short = [50_000, 2000, 30_000, 10_000];
        let long = [300_000, 2000, 200_000, 0];
        let (tuesday_peak, tuesday_noon) = ("2026-12-29T07:00:00Z", "2026-12-29T12:00:00Z");
        for (model, tokens, time, dollars) in [
            (
                "anthropic:claude-sonnet-5-5",
                short,
                tuesday_noon,
                0.02 + 0.02 + 0.003 + 0.025,
            ),
            (
                "openrouter:anthropic/claude-opus-5.5",
                short,
                tuesday_noon,
                0.04 + 0.04 + 0.006 + 0.05,
            ),
            (
                "anthropic:claude-haiku-5-5",
                short,
                tuesday_noon,
                0.001 + 0.001 + 0.0003 + 0.00125,
            ),
            (
                "anthropic:claude-haiku-5-5",
                long,
                tuesday_noon,
                5.0 * (0.01 + 0.001 + 0.002),
            ),
            (
                "openai:gpt-6.1-sol",
                long,
                tuesday_noon,
                2.0 * (0.2 + 0.02) + 1.5 * 0.02,
            ),
            (
                "gemini:gemini-3.8-flash",
                long,
                "2026-12-31T23:59:59Z",
                0.075 + 0.0075 + 0.015,
            ),
            (
                "gemini:gemini-3.8-flash",
                long,
                "2027-01-01T00:00:00Z",
                0.15 + 0.015 + 0.03,
            ),
            (
                "deepseek:deepseek-flash",
                long,
                tuesday_peak,
                0.03 + 0.0024 + 0.0012,
            ),
            ("deepseek:deepseek-flash", long, tuesday_noon, 0.0168),
            (
                "deepseek:deepseek-flash",
                long,
                "2026-12-26T07:00:00Z",
                0.0168,
            ),
            ("ollama:deepseek-flash", long, tuesday_peak, 0.0),
        ] {
            let (provider, name) = model.split_once(':').unwrap();
            let time = humantime::parse_rfc3339(time).unwrap();
            let cost = catalog::price(provider, name).unwrap().of(tokens, time);
            assert!(
                (cost - dollars).abs() < 1e-9,
                "{model}: {cost}, not {dollars}"
            );
        }
        assert_eq!(catalog::price("local", "deepseek-flash"), None);
        assert_eq!(catalog::price("anthropic", "claude-sonnet-5"), None);
    }

    #[test]
    fn every_model_on_offer_has_a_price() {
        for provider in catalog::PROVIDERS {
            for model in catalog::models(provider.name) {
                assert!(catalog::price(provider.name, model).is_some(), "{model}");
            }
        }
    }
}
