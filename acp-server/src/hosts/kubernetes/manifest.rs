//! The Job that holds one copy.

use serde_json::{Value, json};

use crate::config::ClusterConfig;

pub(super) const CONTAINER: &str = "work";
/// An `emptyDir`, so that any user can write it, also with a read-only root.
pub(super) const FOLDER: &str = "/acp-server";
/// The first process of a container gets no signal that it has no handler for, and must reap orphans.
const IDLE: &str = "trap exit TERM; while :; do sleep 3600 & wait; done";
const SECONDS_TO_LIVE: u32 = 60;

pub(super) fn job(name: &str, session: &str, config: &ClusterConfig) -> Value {
    let labels =
        json!({"app.kubernetes.io/managed-by": "acp-server", "acp-server/session": session});
    let mut template = json!({
        "metadata": {"labels": labels},
        "spec": {
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": 2,
            "containers": [{
                "name": CONTAINER,
                "image": config.image,
                "command": ["sh", "-c", IDLE],
                "resources": {"requests": config.resources, "limits": config.resources},
                "volumeMounts": [{"name": "copy", "mountPath": FOLDER}],
            }],
            "volumes": [{"name": "copy", "emptyDir": {}}],
        },
    });
    merge(&mut template, &config.pod);
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels},
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": config.deadline.as_secs().max(1),
            "ttlSecondsAfterFinished": SECONDS_TO_LIVE,
            "template": template,
        },
    })
}

/// Merges mappings by key, and lists of named items by name. An item with no name is our first.
/// Null removes a key.
fn merge(ours: &mut Value, theirs: &Value) {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            for (key, value) in theirs {
                merge(ours.entry(key).or_insert(Value::Null), value);
            }
            ours.retain(|_, value| !value.is_null());
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.iter().any(Value::is_object) => {
            let own = ours.len();
            for item in theirs {
                let is_it =
                    |it: &&mut Value| item.get("name").is_none_or(|name| it["name"] == *name);
                match ours.iter_mut().take(own).find(is_it) {
                    Some(same) => merge(same, item),
                    None => ours.push(item.clone()),
                }
            }
        }
        (ours, theirs) => *ours = theirs.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, HostKind};

    #[test]
    fn pod_is_merged_into_the_template_with_the_types_that_were_written() {
        let config = Config::from_yaml(
            r#"hosts:
  k:
    type: kubernetes
    image: rust:1.95
    cpu: 4
    pod:
      metadata: {labels: {team: a}}
      securityContext: {runAsUser: 1000, runAsNonRoot: true}
      spec:
        containers:
          - {env: [{name: JOBS, value: "4"}], resources: {limits: {cpu: null}}}
          - {name: db, image: postgres}
        volumes: [{name: cache, emptyDir: {}}]
"#,
        )
        .unwrap();
        let HostKind::Kubernetes(cluster) = &config.hosts[0].kind else {
            panic!("{:?}", config.hosts);
        };

        let template = &job("j", "s", cluster)["spec"]["template"];

        let (labels, spec) = (&template["metadata"]["labels"], &template["spec"]);
        assert_eq!([&labels["team"], &labels["acp-server/session"]], ["a", "s"]);
        assert_eq!(
            spec["securityContext"],
            json!({"runAsUser": 1000, "runAsNonRoot": true})
        );
        let work = &spec["containers"][0];
        assert_eq!(
            [&work["image"], &work["env"][0]["value"]],
            ["rust:1.95", "4"]
        );
        assert_eq!(
            work["resources"],
            json!({"requests": {"cpu": "4"}, "limits": {}})
        );
        assert_eq!(spec["containers"][1]["name"], "db");
        assert_eq!(spec["volumes"].as_array().unwrap().len(), 2);
        assert_eq!(spec["automountServiceAccountToken"], false);
    }
}
