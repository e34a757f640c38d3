//! Text, numbers, durations and choices, however they are quoted.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use strum::VariantArray;

use super::error::Result;
use super::names;
use super::yaml::{Content, Node};

/// The upper end keeps `now + timeout` far from overflowing any clock.
const DURATIONS: RangeInclusive<Duration> =
    Duration::from_millis(1)..=Duration::from_hours(30 * 24);

impl Node {
    pub(super) fn text(&self) -> Result<&str> {
        match &self.content {
            Content::Scalar(text) => Ok(text.trim()),
            Content::Null => Ok(""),
            Content::List(_) | Content::Map(_) => {
                Err(self
                    .must_be("text; put it in quotes if it holds `: ` or starts with a bracket"))
            }
        }
    }

    pub(super) fn flag(&self) -> Result<bool> {
        match self.text().map(str::to_lowercase).as_deref() {
            Ok("true" | "yes" | "on") => Ok(true),
            Ok("false" | "no" | "off") => Ok(false),
            _ => Err(self.must_be("`true` or `false`")),
        }
    }

    pub(super) fn whole_number<T>(&self, range: RangeInclusive<T>) -> Result<T>
    where
        T: FromStr + PartialOrd + Display,
    {
        // Only `.0` is dropped: to many people `128.000` means thousands.
        let digits = |text: &str| text.strip_suffix(".0").unwrap_or(text).replace('_', "");
        let number = self.text().ok().and_then(|text| digits(text).parse().ok());
        self.within(number, &range, "a whole number")
    }

    pub(super) fn number(&self, range: RangeInclusive<f64>) -> Result<f64> {
        let number = self.text().ok().and_then(|text| text.parse().ok());
        self.within(number, &range, "a number")
    }

    fn within<T>(&self, number: Option<T>, range: &RangeInclusive<T>, kind: &str) -> Result<T>
    where
        T: PartialOrd + Display,
    {
        let wrong = || self.must_be(format!("{kind} from {} to {}", range.start(), range.end()));
        (number.filter(|number| range.contains(number))).ok_or_else(wrong)
    }

    pub(super) fn duration(&self) -> Result<Duration> {
        let parse = |text: &str| match text.replace('_', "").parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            // In lower case, or `5M` would be five months.
            Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
        };
        (self.text().ok().and_then(parse))
            .filter(|duration| DURATIONS.contains(duration))
            .ok_or_else(|| {
                self.must_be("a time from 1ms to 30 days, such as `5m`, `1500ms` or `90` (seconds)")
            })
    }

    /// The variant of `T` that this names, in any letter case. `what` names `T`, as in "an API".
    pub(super) fn choice<T: VariantArray + AsRef<str> + Copy>(&self, what: &str) -> Result<T> {
        let found = names::find(self.text()?, what, T::VARIANTS, T::as_ref);
        found.copied().map_err(|message| self.diagnostic(message))
    }
}
