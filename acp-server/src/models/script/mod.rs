//! A model that plays a file of steps, for the demo and for people who build editors.
//!
//! It keeps no state. The conversation says which step is next, so one script
//! serves any number of sessions at once, and starts again at each prompt.

mod template;

use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use serde::Deserialize;

use self::template::{Bindings, JsonTemplate, Template};
use super::wire::turns::results_by_id;
use super::{
    AssistantPart, Finish, Message, Model, ModelEvent, ModelReply, ModelRequest, Reasoning,
    ToolRequest, UserPart,
};
use crate::config::ScriptSource;

/// A parsed script.
#[derive(Debug)]
pub(crate) struct ScriptModel {
    name: String,
    steps: Vec<ScriptStep>,
}

/// The reply to one model call.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ScriptStep {
    wait: Delay,
    pace: Delay,
    think: Template,
    say: Template,
    calls: Vec<ScriptCall>,
    /// Said in place of `say` if `each` leaves the step with no calls.
    otherwise: Option<Template>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptCall {
    tool: String,
    #[serde(default)]
    args: JsonTemplate,
    /// Makes the call once for each line of this text.
    each: Option<Template>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(try_from = "String")]
struct Delay(Duration);

impl ScriptModel {
    /// Reads a script. The error is one line, with the script's name and the position.
    pub(crate) fn parse(source: &ScriptSource) -> Result<Self, String> {
        let name = source.name.clone();
        let steps: Vec<ScriptStep> = serde_saphyr::from_str(&source.text).map_err(|error| {
            let error = error
                .without_snippet()
                .render_with_formatter(&serde_saphyr::UserMessageFormatter);
            format!("script {name}: {}", error.replace('\n', " "))
        })?;
        if steps.is_empty() {
            return Err(format!(
                "script {name} has no steps; start with one such as `- say: Hello`"
            ));
        }
        Ok(Self { name, steps })
    }

    /// The next reply's events, each with the delay before it.
    fn play(&self, messages: &[Message]) -> Result<Vec<(Duration, ModelEvent)>, String> {
        let (index, bindings) = position(messages);
        let (name, number) = (&self.name, index + 1);
        let step = self.steps.get(index).ok_or_else(|| {
            format!("script {name} has no step {number}; end it with a step that has no `calls`")
        })?;
        step.play(number, &bindings)
            .map_err(|error| format!("script {name}, step {number}: {error}"))
    }
}

impl Model for ScriptModel {
    fn reply<'a>(&'a self, request: ModelRequest<'a>) -> BoxStream<'a, ModelEvent> {
        let events = self
            .play(request.messages)
            .unwrap_or_else(|message| vec![(Duration::ZERO, ModelEvent::Failed(message.into()))]);
        stream::iter(events)
            .then(|(delay, event)| async move {
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                event
            })
            .boxed()
    }
}

impl ScriptStep {
    fn play(
        &self,
        number: usize,
        bindings: &Bindings,
    ) -> Result<Vec<(Duration, ModelEvent)>, String> {
        let thought = self.think.fill(bindings)?;
        let calls = self.calls(bindings)?;
        let text = match &self.otherwise {
            Some(otherwise) if calls.is_empty() => otherwise.fill(bindings)?,
            _ => self.say.fill(bindings)?,
        };

        let mut events: Vec<_> = words(&thought)
            .map(ModelEvent::Reasoning)
            .chain(words(&text).map(ModelEvent::Text))
            .map(|word| (self.pace.0, word))
            .collect();

        let mut parts = Vec::new();
        if !thought.is_empty() {
            parts.push(AssistantPart::Reasoning(Reasoning {
                text: thought,
                signature: None,
            }));
        }
        if !text.is_empty() {
            parts.push(AssistantPart::text(text));
        }
        for ((name, arguments), nth) in calls.into_iter().zip(1..) {
            let call = ToolRequest::new(&format!("call_{number}_{nth}"), &name, &arguments);
            parts.push(AssistantPart::ToolCall(call));
        }
        let reply = ModelReply {
            parts,
            finish: Finish::Stop,
            usage: None,
            refusal_reason: String::new(),
        };
        events.push((Duration::ZERO, ModelEvent::Done(reply)));
        events[0].0 = self.wait.0;
        Ok(events)
    }

    /// The tool and the arguments of each call.
    fn calls(&self, bindings: &Bindings) -> Result<Vec<(String, String)>, String> {
        let mut calls = Vec::new();
        for call in &self.calls {
            let each = call.each.as_ref().map(|each| each.fill(bindings));
            let (each, mut bindings) = (each.transpose()?, bindings.clone());
            let lines = each.iter().flat_map(|list| list.lines().map(Some));
            for item in lines.chain(each.is_none().then_some(None)) {
                bindings.item = item;
                calls.push((call.tool.clone(), call.args.fill(&bindings)?.to_string()));
            }
        }
        Ok(calls)
    }
}

impl TryFrom<String> for Delay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        humantime::parse_duration(&text)
            .map(Self)
            .map_err(|_| format!("`{text}` is not a delay; write one such as `50ms` or `2s`"))
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_inclusive([' ', '\n']).map(str::to_owned)
}

/// The index of the next step, and what its placeholders can refer to.
fn position(messages: &[Message]) -> (usize, Bindings<'_>) {
    let is_prompt = |message: &Message| matches!(message, Message::User { .. });
    let turn = &messages[messages.iter().rposition(is_prompt).unwrap_or(0)..];
    let (mut index, mut bindings) = (0, Bindings::default());
    for (position, message) in turn.iter().enumerate() {
        match message {
            Message::User { parts } => {
                let texts: Vec<_> = parts.iter().filter_map(UserPart::text).collect();
                bindings.prompt = texts.join("\n");
            }
            Message::Assistant { parts } => {
                index += 1;
                // Results are in the order they finished; a script counts them in call order.
                let results = results_by_id(&turn[position + 1..]);
                let text = |call: &ToolRequest| results.get(&*call.id).map_or("", |it| &it.text);
                let calls = parts.iter().filter_map(AssistantPart::call);
                bindings.results = calls.map(text).collect();
            }
            Message::ToolResult(_) => {}
        }
    }
    (index, bindings)
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;
    use crate::models::ToolResult;

    fn parse(text: &str) -> Result<ScriptModel, String> {
        let (name, text) = ("s.yml".into(), text.into());
        ScriptModel::parse(&ScriptSource { name, text })
    }

    fn events<'a>(model: &'a ScriptModel, messages: &'a [Message]) -> BoxStream<'a, ModelEvent> {
        model.reply(ModelRequest {
            system: "",
            messages,
            tools: &[],
            cache_key: "",
        })
    }

    async fn reply(
        model: &ScriptModel,
        messages: &[Message],
    ) -> Result<Vec<AssistantPart>, String> {
        match events(model, messages).collect::<Vec<_>>().await.pop() {
            Some(ModelEvent::Done(reply)) => Ok(reply.parts),
            Some(ModelEvent::Failed(error)) => Err(error.message),
            last => panic!("the reply ended with {last:?}"),
        }
    }

    #[tokio::test]
    async fn the_conversation_picks_the_step_and_fills_it() {
        let model = parse(
            r#"
            - calls:
                - {tool: glob, args: {pattern: "{{prompt}}", limit: 3}}
                - {tool: other}
            - say: "{{result 1}} then {{result 2}}"
            "#,
        )
        .unwrap();
        let mut messages = vec![Message::user("a\"b")];

        let first = reply(&model, &messages).await.unwrap();
        let [AssistantPart::ToolCall(one), AssistantPart::ToolCall(two)] = &first[..] else {
            panic!("expected two calls, got {first:?}");
        };
        assert_eq!(one.arguments, r#"{"pattern":"a\"b","limit":3}"#);
        assert_eq!(two.arguments, "{}");

        messages.push(Message::Assistant {
            parts: first.clone(),
        });
        messages.extend([two, one].map(|call| {
            Message::ToolResult(ToolResult {
                call_id: call.id.clone(),
                name: call.name.clone(),
                text: call.name.clone(),
                is_error: false,
                images: Vec::new(),
            })
        }));
        let second = reply(&model, &messages).await.unwrap();
        let text = "glob then other".into();
        assert_eq!(second, [AssistantPart::text(text)]);

        messages.push(Message::Assistant { parts: second });
        let error = reply(&model, &messages).await.unwrap_err();
        assert!(error.starts_with("script s.yml has no step 3"), "{error}");

        messages.push(Message::user("a\"b"));
        assert_eq!(reply(&model, &messages).await.unwrap(), first);
    }

    #[tokio::test]
    async fn each_makes_one_call_for_a_line_and_none_for_none() {
        let model = parse(
            r#"
            - calls: [{tool: read, each: "{{prompt}}", args: {path: "{{item}}"}}]
              otherwise: Nothing to read.
            "#,
        )
        .unwrap();

        let parts = reply(&model, &[Message::user("a\nb")]).await.unwrap();
        let [AssistantPart::ToolCall(a), AssistantPart::ToolCall(b)] = &parts[..] else {
            panic!("expected two calls, got {parts:?}");
        };
        assert_eq!(a.arguments, r#"{"path":"a"}"#);
        assert_eq!(b.arguments, r#"{"path":"b"}"#);
        assert_ne!(a.id, b.id);

        let text = "Nothing to read.".into();
        let parts = reply(&model, &[Message::user("")]).await.unwrap();
        assert_eq!(parts, [AssistantPart::text(text)]);
    }

    #[tokio::test(start_paused = true)]
    async fn words_arrive_after_the_wait_and_at_the_pace() {
        let model = parse("- {wait: 1s, pace: 10ms, think: hm, say: one two}").unwrap();
        let start = Instant::now();
        let timed: Vec<_> = events(&model, &[Message::user("")])
            .map(|event| (start.elapsed().as_millis(), event))
            .take(3)
            .collect()
            .await;
        assert_eq!(
            timed,
            [
                (1000, ModelEvent::Reasoning("hm".into())),
                (1010, ModelEvent::Text("one ".into())),
                (1020, ModelEvent::Text("two".into())),
            ]
        );
    }

    #[test]
    fn a_mistake_is_one_line_with_the_name_and_the_place() {
        for (step, cause) in [
            ("- sya: hi", "sya"),
            ("- wait: soon", "not a delay"),
            ("- say: '{{promt}}'", "promt"),
            (
                "- calls: [{tool: t, args: {a: ['{{result 0}}']}}]",
                "result 0",
            ),
            ("- calls: [{args: {}}]", "tool"),
        ] {
            let error = parse(&format!("- say: fine\n{step}\n")).unwrap_err();
            assert!(error.starts_with("script s.yml: "), "{error}");
            assert!(error.contains("line 2") && error.contains(cause), "{error}");
            assert!(!error.contains('\n'), "{error}");
        }
        assert!(parse("[]").unwrap_err().contains("no steps"));
    }
}
