use std::sync::Arc;
use std::time::Duration;

use acp_schema::{PermissionOption, PermissionOptionId, SessionId, ToolCallId, ToolCallStatus};
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome};
use parking_lot::Mutex;
use serde_json::{Value, json};
use session_manager::{Limits, SessionSetup, SessionTree, Store};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream};
use tokio::time::{Instant, sleep};

use super::service::MAX_LINE_BYTES;
use super::*;
use crate::agents::factory::Factory;
use crate::agents::pool::Pool;
use crate::agents::{Context, SessionServices};
use crate::config::Config;
use crate::editor::{Editor, User};
use crate::mcp::Servers;
use crate::workspace::Workspace;

const MINUTE: Duration = Duration::from_secs(60);

struct Nobody;

#[async_trait]
impl User for Nobody {
    async fn choose(
        &self,
        _: &SessionId,
        _: &ToolCallId,
        _: Vec<PermissionOption>,
    ) -> Option<PermissionOptionId> {
        None
    }

    fn editor(&self, _: &SessionId) -> Box<dyn Editor> {
        unreachable!("no agent here has tools")
    }
}

/// The MCP client of a lead.
struct Lead<S = DuplexStream>(BufReader<S>);

impl Lead {
    async fn of(service: &PoolService) -> Self {
        let (ours, theirs) = tokio::io::duplex(4096);
        tokio::spawn(service.clone().answer(theirs));
        Self::greet(ours).await
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Lead<S> {
    async fn greet(stream: S) -> Self {
        let mut lead = Self(BufReader::new(stream));
        let info = json!({"name": "lead", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
        lead.send(json!({"id": 0, "method": "initialize", "params": hello}))
            .await;
        assert_eq!(lead.reply().await["result"]["serverInfo"]["name"], NAME);
        lead.send(json!({"method": "notifications/initialized"}))
            .await;
        lead
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let line = format!("{message}\n");
        self.0.write_all(line.as_bytes()).await.unwrap();
    }

    async fn reply(&mut self) -> Value {
        let mut line = String::new();
        let read = tokio::time::timeout(Duration::from_secs(50), self.0.read_line(&mut line));
        read.await.expect("a reply within 50 s").unwrap();
        serde_json::from_str(&line).unwrap()
    }

    async fn begin(&mut self, tool: &str, arguments: Value) {
        let params = json!({"name": tool, "arguments": arguments});
        self.send(json!({"id": 1, "method": "tools/call", "params": params}))
            .await;
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.begin(tool, arguments).await;
        let reply = self.reply().await;
        reply["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

fn pool(delay: &str) -> Pool {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("slow.yml");
    std::fs::write(&script, format!("- {{wait: {delay}, say: Done}}")).unwrap();
    let agent = format!("{{model: 'script:{}', tools: []}}", script.display());
    let config = Config::from_yaml(&format!("agents: {{lead: {agent}, slow: {agent}}}"));
    Pool::new(&config.unwrap())
}

fn service() -> PoolService {
    PoolService::new(pool("1s").tool_specs("lead"))
}

fn task(background: bool) -> Value {
    json!({"agent": "slow", "prompt": "Go", "background": background})
}

/// Runs `test` as a turn of a lead whose one delegate answers after `delay`.
async fn turn(delay: &str, test: impl AsyncFnOnce(Context)) -> Vec<AgentEvent> {
    let events = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&events);
    let sink = Arc::new(move |event: AgentEvent| seen.lock().push(event));
    let store = Store::in_memory();
    let root = store.create(SessionSetup::new("lead", "/")).await.unwrap();
    let mut limits = Limits::default();
    limits.idle_timeout = 60 * MINUTE;
    let workspace = Workspace::new("/nowhere".into(), Vec::new());
    let services = Arc::new(SessionServices {
        factory: Box::new(Factory::default()),
        pool: pool(delay),
        mcp: Servers::new(None, Vec::new(), workspace.clone()),
        budget: Default::default(),
        hosts: Default::default(),
        commands: Arc::new(crate::tools::SessionCommands::new(Arc::default(), drop)),
        store: store.clone(),
        user_folders: Default::default(),
        found_skills: Default::default(),
        changes: crate::agents::changes::ChangeServices::new(&store, None),
        workspace,
        permissions: Arc::default(),
        sandbox: Arc::default(),
        user: Arc::new(Nobody),
    });
    let tree = SessionTree::new(store, root, limits, sink);
    let mut turn = tree.begin_turn(vec!["Go".into()]).unwrap();
    let report = turn.run(async |scope| {
        test(Context::new("lead", scope, services)).await;
        sleep(MINUTE).await;
        Outcome::Completed
    });
    assert_eq!(report.await.unwrap().outcome, Outcome::Completed);
    events.lock().clone()
}

fn row_ends(events: &[AgentEvent]) -> Vec<ToolCallStatus> {
    let ends = events.iter().filter_map(|event| match event {
        AgentEvent::ToolCallProgress(update) => update.fields.status,
        _ => None,
    });
    ends.collect()
}

#[tokio::test(start_paused = true)]
async fn tools_are_listed_before_any_turn_but_cannot_be_called() {
    let mut lead = Lead::of(&service()).await;
    lead.send(json!({"id": 1, "method": "tools/list"})).await;
    let tools = lead.reply().await["result"]["tools"].take();

    assert_eq!(
        tools[0]["inputSchema"]["properties"]["agent"]["enum"],
        json!(["slow"])
    );
    assert!(
        tools[0]["description"]
            .to_string()
            .contains("`background: true`")
    );
    for (index, name) in ["task", "task_wait", "task_cancel"].iter().enumerate() {
        assert_eq!(tools[index]["name"], *name);
        assert_eq!(tools[index]["_meta"], json!({"anthropic/alwaysLoad": true}));
        assert_eq!(tools[index].get("annotations"), None);
    }
    assert!(lead.call("task", task(false)).await.contains("next turn"));
}

#[tokio::test(start_paused = true)]
async fn a_five_minute_task_runs_once_and_no_call_takes_50_seconds() {
    let events = turn("5m", async |cx| {
        let (service, start) = (service(), Instant::now());
        let _attached = service.attach(Arc::new(cx.clone()));
        let mut lead = Lead::of(&service).await;
        let mut result = lead.call("task", task(false)).await;
        while result.contains("still running") {
            result = lead.call("task_wait", json!({})).await;
        }
        assert!(result.starts_with("Done"), "{result}");
        assert!(start.elapsed() >= 5 * MINUTE);
    })
    .await;

    let is_spawn = |event: &&_| matches!(event, AgentEvent::SpawnSessionStart(_));
    assert_eq!(events.iter().filter(is_spawn).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_abandoned_call_closes_its_row_and_leaves_its_result_owed() {
    for how in ["cancel", "hang up", "detach"] {
        let events = turn("3s", async |cx| {
            let service = service();
            let attached = service.attach(Arc::new(cx.clone()));
            let mut lead = Lead::of(&service).await;
            lead.call("task", task(true)).await;
            lead.begin("task_wait", json!({})).await;
            sleep(Duration::from_secs(1)).await;
            let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": 1}});
            match how {
                "cancel" => lead.send(cancel).await,
                "hang up" => drop(lead),
                _ => drop(attached),
            }
            sleep(MINUTE).await;

            let _attached = service.attach(Arc::new(cx.clone()));
            let result = Lead::of(&service).await.call("task_wait", json!({})).await;
            assert!(result.starts_with("Done"), "{how}: {result}");
        })
        .await;
        let expected = [ToolCallStatus::Failed, ToolCallStatus::Completed];
        assert_eq!(row_ends(&events), expected, "{how}");
    }
}

#[tokio::test(start_paused = true)]
async fn bad_calls_are_refused_and_the_connection_goes_on() {
    let events = turn("1s", async |cx| {
        let service = service();
        let _attached = service.attach(Arc::new(cx.clone()));
        let mut lead = Lead::of(&service).await;
        lead.begin("task", json!({"prompt": "x".repeat(MAX_LINE_BYTES)}))
            .await;
        assert!(lead.reply().await["error"].is_object());
        lead.begin("bash", json!({})).await;
        assert_eq!(lead.reply().await["error"]["code"], -32602);
        let refusal = lead
            .call("task", json!({"agent": "x", "prompt": "Go"}))
            .await;
        assert!(refusal.contains("Choose one of: slow"), "{refusal}");
    })
    .await;
    assert_eq!(row_ends(&events), [ToolCallStatus::Failed]);
}

#[cfg(unix)]
#[tokio::test]
async fn the_socket_is_private_fits_any_temp_folder_and_is_removed() {
    use std::os::unix::fs::PermissionsExt;

    let deep = tempfile::tempdir().unwrap();
    let deep = deep.path().join("x".repeat(120));
    std::fs::create_dir(&deep).unwrap();
    let socket = Socket::listen_near(&deep, &service()).unwrap();
    let address = PathBuf::from(socket.address());
    let folder = address.parent().unwrap();
    assert_eq!(
        folder.metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );

    let connect =
        async || Lead::greet(tokio::net::UnixStream::connect(&address).await.unwrap()).await;
    let (mut first, _second) = (connect().await, connect().await);
    drop(socket);

    let mut rest = String::new();
    let end = tokio::time::timeout(MINUTE, first.0.read_line(&mut rest));
    assert_eq!(end.await.unwrap().unwrap(), 0);
    assert!(!folder.exists());
    assert_eq!(deep.read_dir().unwrap().count(), 0);
}
