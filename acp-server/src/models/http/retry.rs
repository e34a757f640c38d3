//! How long to wait before another attempt.

use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);

/// If the server asks for a longer wait, the call fails.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The wait after `retries` earlier retries, with jitter so that agents do not retry together.
pub(super) fn back_off(retries: u32) -> Duration {
    let wait = FIRST_WAIT
        .saturating_mul(2_u32.saturating_pow(retries))
        .min(LONGEST_BACK_OFF);
    wait.mul_f64(0.9 + 0.2 * fastrand::f64())
}

/// The wait that the headers ask for.
pub(super) fn requested_wait(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let in_units = |text: &str, per_second: f64| {
        let count = text.parse::<f64>().ok().filter(|count| *count >= 0.0)?;
        Some(Duration::try_from_secs_f64(count / per_second).unwrap_or(Duration::MAX))
    };
    header("retry-after-ms")
        .and_then(|text| in_units(text, 1000.0))
        .or_else(|| {
            let text = header(RETRY_AFTER.as_str())?;
            in_units(text, 1.0).or_else(|| {
                httpdate::parse_http_date(text)
                    .ok()?
                    .duration_since(now)
                    .ok()
            })
        })
}
