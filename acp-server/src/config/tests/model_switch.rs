//! Switching an agent's model.

use super::*;

const POOL: &str = "
model_variants:
  small: {model: 'ollama:small', context_window: 8192}
  unused: groq:x
agents:
  a: {model: [openai:big, small], reasoning_effort: high}
  b: {model: {type: deepseek, identifier: own, context_window: 4096}, temperature: 1}
  c: {type: acp, command: x}
";

#[test]
fn the_files_models_come_before_the_known_ones() {
    check(
        Home::from(POOL).vars(&[("OPENAI_API_KEY", "k")]),
        |config| config.model_names().join(" "),
        "openai:big ollama:small deepseek:own openai:gpt-6.1-sol openai:gpt-6-luna",
    );
}

#[test]
fn a_model_keeps_only_the_settings_that_were_meant_for_it() {
    let config = Home::from(POOL).load(None).unwrap();
    let switch = |agent: usize, name| {
        let agent = config.with_model(&config.agents[agent], name)?;
        let models = native(&agent).model.http_models();
        let models = join(models, ", ", |model| {
            format!(
                "{} {:?} {:?} {:?}",
                model.name, model.context_window, model.reasoning_effort, model.temperature
            )
        });
        Ok::<_, String>(models)
    };
    for (agent, name, expected) in [
        (
            0,
            "openai:big",
            Ok("big None Some(High) None, small Some(8192) Some(High) None"),
        ),
        (0, "ollama:small", Ok("small Some(8192) Some(High) None")),
        (0, "deepseek:own", Ok("own Some(4096) None None")),
        (
            0,
            "script:/a.yml",
            Err("only the configuration file can name a script"),
        ),
        (
            2,
            "openai:big",
            Err("`c` is another program, which chooses its own model"),
        ),
    ] {
        assert_eq!(
            switch(agent, name).as_deref().map_err(String::as_str),
            expected
        );
    }
}
