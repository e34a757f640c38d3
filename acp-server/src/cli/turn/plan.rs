//! Shows a plan's steps once, and then only its progress.

use acp_schema::{PlanEntry, PlanEntryStatus};

use crate::cli::terminal::text::one_line;

/// What is new in a plan, which agents send whole at every step.
pub(super) fn change(before: &[PlanEntry], now: &[PlanEntry]) -> Option<String> {
    if now.is_empty() {
        return None;
    }
    let is_same_step = |(a, b): (&PlanEntry, &PlanEntry)| a.content == b.content;
    if before.len() != now.len() || !before.iter().zip(now).all(is_same_step) {
        return Some(format!("plan:{}", now.iter().map(item).collect::<String>()));
    }
    let progress = progress(now);
    (progress != self::progress(before)).then_some(progress)
}

fn item(step: &PlanEntry) -> String {
    let mark = match step.status {
        PlanEntryStatus::Completed => '✓',
        PlanEntryStatus::InProgress => '▸',
        _ => '·',
    };
    format!("\n  {mark} {}", one_line(&step.content))
}

fn progress(plan: &[PlanEntry]) -> String {
    let having = |status| plan.iter().filter(move |step| step.status == status);
    let done = having(PlanEntryStatus::Completed).count();
    let current = having(PlanEntryStatus::InProgress).next();
    let current = current.map(|step| format!("; now: {}", one_line(&step.content)));
    format!(
        "plan: {done} of {} done{}",
        plan.len(),
        current.unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use acp_schema::PlanEntryPriority;
    use acp_schema::PlanEntryStatus::{Completed, InProgress, Pending};

    use super::*;

    fn plan(statuses: [PlanEntryStatus; 2]) -> Vec<PlanEntry> {
        let step = |(text, status)| PlanEntry::new(text, PlanEntryPriority::Medium, status);
        ["Read", "Fix\nit"]
            .into_iter()
            .zip(statuses)
            .map(step)
            .collect()
    }

    #[test]
    fn the_steps_are_listed_only_when_they_change() {
        let (first, second) = (plan([InProgress, Pending]), plan([Completed, InProgress]));
        assert_eq!(change(&[], &first).unwrap(), "plan:\n  ▸ Read\n  · Fix it");
        assert_eq!(
            change(&first, &second).unwrap(),
            "plan: 1 of 2 done; now: Fix it"
        );
        assert_eq!(change(&second, &second), None);
    }
}
