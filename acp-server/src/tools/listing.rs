//! Tells a model of any number of agents or skills, in a bounded text.

use std::cmp::Reverse;
use std::fmt::Write;

use crate::text::cut::clip;

/// For one list, since every request holds it.
const MAX_BYTES: usize = 6500;
/// A shorter description says too little.
const MIN_DESCRIPTION_BYTES: usize = 60;
/// Of a list that is too long, this many keep a description: the pool's or the project's own.
const MAX_DESCRIBED: usize = 6;
const SHORT_DESCRIPTION_BYTES: usize = 200;
const MAX_SUGGESTIONS: usize = 12;

/// A name and its description, which may be empty.
pub(crate) type Entry<'a> = (&'a str, String);

/// A line for each entry. If those do not fit, only the first entries have more than a name.
pub(super) fn list(entries: &[Entry<'_>]) -> String {
    let names: usize = entries
        .iter()
        .map(|(name, _)| name.len() + "\\n- : …".len())
        .sum();
    let share = description_limit(entries, MAX_BYTES.saturating_sub(names));
    if names <= MAX_BYTES && share >= MIN_DESCRIPTION_BYTES {
        return lines(entries, share);
    }
    let (described, rest) = entries.split_at(MAX_DESCRIBED.min(entries.len()));
    let mut text = lines(described, SHORT_DESCRIPTION_BYTES);
    text += "\nTo search all descriptions, give a few words as the name. There are also:";
    for (index, (name, _)) in rest.iter().enumerate() {
        if text.len() + name.len() > MAX_BYTES {
            return format!("{text} and {} more.", rest.len() - index);
        }
        let _ = write!(text, " {name},");
    }
    text.trim_end_matches(',').to_owned()
}

/// What to choose from in place of the unknown name `wanted`, which also serves as a search.
pub(crate) fn suggestions(wanted: &str, mut entries: Vec<Entry<'_>>) -> String {
    if entries.len() <= MAX_SUGGESTIONS {
        let names = Vec::from_iter(entries.iter().map(|(name, _)| *name));
        return format!("Choose one of: {}.", names.join(", "));
    }
    let wanted = clip(wanted, 100).to_lowercase();
    let words = wanted.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| word.len() > 1).collect();
    entries.sort_by_cached_key(|(name, description)| {
        let (name, description) = (name.to_lowercase(), description.to_lowercase());
        let hits = |text: &str| words.iter().filter(|word| text.contains(**word)).count();
        let typos = strsim::osa_distance(&name, &wanted);
        (
            typos.min(3),
            Reverse(2 * hits(&name) + hits(&description)),
            typos,
        )
    });
    let nearest = lines(&entries[..MAX_SUGGESTIONS], SHORT_DESCRIPTION_BYTES);
    format!("Of {}, the nearest are:{nearest}", entries.len())
}

fn lines(entries: &[Entry<'_>], max_bytes: usize) -> String {
    let mut text = String::new();
    for (name, description) in entries {
        let description = description.trim();
        let mut sizes = description.chars().scan(0, |sum, c| {
            *sum += json_bytes(c);
            Some(*sum)
        });
        let description = clip(
            description,
            sizes.position(|it| it > max_bytes).unwrap_or(usize::MAX),
        );
        let colon = if description.is_empty() { "" } else { ": " };
        let _ = write!(text, "\n- {name}{colon}{description}");
    }
    text
}

/// The size to which the longest descriptions are cut, so that all of them fit in `room`.
fn description_limit(entries: &[Entry<'_>], mut room: usize) -> usize {
    let sizes = entries
        .iter()
        .map(|(_, text)| text.chars().map(json_bytes).sum());
    let mut sizes: Vec<usize> = sizes.collect();
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

fn json_bytes(c: char) -> usize {
    c.len_utf8() + usize::from(matches!(c, '"' | '\\' | '\n' | '\t'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(27), ..ProptestConfig::default() })]

        #[test]
        fn any_list_is_bounded_and_accounts_for_every_entry(
            count in 1..400_usize,
            name in "[a-zé]{1,60}",
            description in "[a \"\n語]{0,900}",
        ) {
            let names: Vec<_> = (0..count).map(|n| format!("{name}<{n}>")).collect();
            let entries: Vec<_> = names.iter().map(|it| (&**it, description.clone())).collect();
            let text = list(&entries);
            // Escapes in a few short descriptions are not counted.
            prop_assert!(serde_json::to_string(&text).unwrap().len() < MAX_BYTES + 700);
            let listed = names.iter().filter(|it| text.contains(&**it)).count();
            let rest = format!("and {} more.", count - listed);
            prop_assert!(listed == count || text.ends_with(&rest));
        }
    }
}
