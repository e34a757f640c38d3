//! Runs the user's `kubectl`.

use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::hosts::backend::{Piped, Programs, Result, said_by};

const TIME_LIMIT: Duration = Duration::from_secs(30);

pub(super) const ROLE_FIX: &str =
    "check `namespace`, and give your account the role in docs/hosts.md there";

#[derive(Clone)]
pub(super) struct Kubectl {
    pub(super) context: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) programs: Programs,
}

impl Kubectl {
    fn flags(&self) -> impl Iterator<Item = String> {
        let context = self.context.iter().map(|it| format!("--context={it}"));
        context.chain(self.namespace.iter().map(|it| format!("--namespace={it}")))
    }

    pub(super) fn by_hand(&self, rest: &str) -> String {
        format!(
            "kubectl {}{rest}",
            String::from_iter(self.flags().map(|it| it + " "))
        )
    }

    pub(super) fn spawn(&self, args: &[&str]) -> Result<Piped> {
        let args = self.flags().chain(args.iter().map(|it| (*it).to_owned()));
        // Its login plugins need a cloud's credentials, and it passes no variable on.
        let credentials = self.programs.other_credentials();
        self.programs
            .spawn("kubectl", &Vec::from_iter(args), credentials)
    }

    /// Gives its output.
    pub(super) async fn run(&self, args: &[&str], input: &str) -> Result<String> {
        let (process, mut stdin, mut stdout) = self.spawn(args)?;
        let mut output = String::new();
        let ended = tokio::time::timeout(TIME_LIMIT, async {
            // If one of these fails, the exit status says why.
            _ = stdin.write_all(input.as_bytes()).await;
            drop(stdin);
            _ = stdout.read_to_string(&mut output).await;
            process.status.exited().await
        });
        let said = match ended.await {
            Ok(Some(status)) if status.success() => return Ok(output),
            Ok(_) => said_by(&process.status),
            Err(_) => format!("no answer in {} s", TIME_LIMIT.as_secs()),
        };
        let has = |words: &[&str]| words.iter().any(|it| said.contains(it));
        let fix = if has(&[
            "cannot create resource",
            "cannot list resource",
            "cannot get resource",
        ]) {
            ROLE_FIX.to_owned()
        } else if has(&["exceeded quota"]) {
            "raise the quota, or lower the host's `max_concurrent`".to_owned()
        } else if has(&["is invalid", "BadRequest", "unknown field"]) {
            "correct the host's `cpu`, `memory` or `pod`, in which our container is named `work`"
                .to_owned()
        } else {
            format!(
                "check `context`, `namespace` and your login with `{}`",
                self.by_hand("get pods")
            )
        };
        let verb = args.first().unwrap_or(&"");
        Err(format!("`kubectl {verb}` failed ({said}); {fix}").into())
    }

    /// As [`Self::run`]. With no output, the value is null.
    pub(super) async fn json(&self, args: &[&str], input: &str) -> Result<Value> {
        let output = self
            .run(&[args, &["--output=json"]].concat(), input)
            .await?;
        Ok(serde_json::from_str(&output).unwrap_or_default())
    }
}
