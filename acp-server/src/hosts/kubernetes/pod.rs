//! Reads what the cluster says of a pod.

use serde_json::Value;

use super::manifest::CONTAINER;
use crate::text::cut::clip;
use crate::text::display::visible_line;

const MAX_REASON_CHARS: usize = 1200;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum PodState {
    /// With the reason, if it waits for a node.
    Pending(Option<String>),
    Running,
    /// It will not start. This has the cause and the fix.
    Refused(String),
    /// It has ended, for this cause.
    Ended(String),
}

/// `pod` is null if there is none.
pub(super) fn state(pod: &Value) -> PodState {
    let status = &pod["status"];
    let list = |key: &str| status[key].as_array().into_iter().flatten();
    let ours = list("containerStatuses").find(|it| it["name"] == CONTAINER);
    let ours = ours.map_or(&Value::Null, |it| &it["state"]);
    for container in list("initContainerStatuses").chain(list("containerStatuses")) {
        let (waiting, ended) = (
            &container["state"]["waiting"],
            &container["state"]["terminated"],
        );
        let state = if waiting.is_object() { waiting } else { ended };
        let fix = match state["reason"].as_str().unwrap_or_default() {
            "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
                "correct the host's `image`, or give `imagePullSecrets` under `pod`"
            }
            "CreateContainerConfigError" | "CreateContainerError" => "correct the host's `pod`",
            "StartError" | "RunContainerError" | "ContainerCannotRun" => {
                "use an `image` that has `sh` and `git`"
            }
            _ => continue,
        };
        return PodState::Refused(format!("its pod cannot start ({}); {fix}", reason(state)));
    }
    if status["reason"].is_string() && status["phase"] == "Failed" {
        PodState::Ended(reason(status))
    } else if let Some(disruption) =
        list("conditions").find(|it| it["type"] == "DisruptionTarget" && it["status"] == "True")
    {
        PodState::Ended(reason(disruption))
    } else if pod.is_null() || pod["metadata"]["deletionTimestamp"].is_string() {
        PodState::Ended("it was deleted".to_owned())
    } else if ours["terminated"].is_object() {
        PodState::Ended(reason(&ours["terminated"]))
    } else if ours["running"].is_object() {
        PodState::Running
    } else if status["phase"] == "Failed" {
        PodState::Ended("it has failed".to_owned())
    } else {
        let unscheduled =
            list("conditions").find(|it| it["type"] == "PodScheduled" && it["status"] == "False");
        PodState::Pending(unscheduled.map(reason))
    }
}

/// The reason and the message of a status, a condition or an event, as one line.
pub(super) fn reason(of: &Value) -> String {
    let parts = Vec::from_iter(
        ["reason", "message"]
            .iter()
            .filter_map(|key| of[key].as_str()),
    );
    clip(
        &visible_line(parts.join(": ").trim_end_matches('.')),
        MAX_REASON_CHARS,
    )
    .into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `cargo xtask interop` sees the other states in a real cluster.
    #[test]
    fn an_eviction_and_a_lack_of_memory_are_named() {
        let evicted = json!({"phase": "Failed", "reason": "Evicted", "message": "Low on disk."});
        let killed = json!({"phase": "Failed", "containerStatuses": [
            {"name": "work", "state": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}},
        ]});
        for (status, cause) in [(evicted, "Evicted: Low on disk"), (killed, "OOMKilled")] {
            assert_eq!(
                state(&json!({"status": status})),
                PodState::Ended(cause.to_owned())
            );
        }
    }
}
