//! Whole files: the examples, and one written for AgentPool.

use super::*;

fn pool(config: &Config) -> String {
    let agents = config
        .agents
        .iter()
        .map(|agent| match agent.as_model_agent() {
            Some(native) => format!("{}: {}", agent.name, describe(&native.model)),
            None => format!("{}: external", agent.name),
        });
    let teams =
        (config.teams.iter()).map(|team| format!("{}: {}", team.name, team.members.join("+")));
    agents.chain(teams).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_cheap_explorer_under_a_strong_lead() {
    check(
        include_str!("../../../examples/cheap-explorer.yml"),
        pool,
        "lead: anthropic claude-opus-5-5, then anthropic claude-sonnet-5-5\nexplorer: anthropic claude-haiku-5-5",
    );
}

#[test]
fn a_review_team_across_vendors() {
    check(
        include_str!("../../../examples/review-team.yml"),
        pool,
        "claude: external\ncodex: external\ngemini: gemini gemini-3.8-flash\nreview: codex+gemini",
    );
}

#[test]
fn all_local() {
    check(
        include_str!("../../../examples/all-local.yml"),
        pool,
        "lead: ollama qwen3:8b\nexplorer: ollama qwen3:8b",
    );
}

#[test]
fn a_file_for_agentpool() {
    let user = Home::from(include_str!("agentpool.yml"));
    let user = user.file(".config/acp-server/skills/a/SKILL.md", "Do it.");
    let config = user.load(None).unwrap();
    assert_eq!(
        pool(&config),
        "planner: anthropic claude-sonnet-4-5, then openai gpt-5-mini\n\
         scout: openai gpt-5-mini\n\
         sandboxed: openai gpt-5\n\
         coder: external\n\
         second: external\n\
         pipeline: scout+coder"
    );
    assert_eq!(native(&config.agents[2]).tools, []);
    let subjects: Vec<_> = (config.warnings.iter())
        .map(|line| line.split('`').nth(1).unwrap())
        .collect();
    assert_eq!(
        subjects.join(" "),
        "name storage observability prompts responses commands jobs resources compaction \
         conversion top_p agent_cli connections environment type: t3 shared_prompt timeout"
    );
}
