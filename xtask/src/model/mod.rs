//! The mock model: a provider on the loopback interface that speaks any of the four APIs.

mod encode;
mod gate;
mod http;
mod parts;
mod request;
pub mod step;
mod validate;

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::{fmt, io, mem, thread};

use serde_json::{Value, json};

pub(crate) use self::encode::pre_encoded;
pub use self::gate::{Flood, Gate};
pub use self::parts::Part;
pub use self::request::Request;
use self::step::{Step, http_error};
use crate::monitor::Monitor;

/// A provider's wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// `POST /v1/chat/completions`.
    OpenAiChat,
    /// `POST /v1/responses`.
    OpenAiResponses,
    /// `POST /v1/messages`.
    Anthropic,
    /// `POST /v1/models/MODEL:streamGenerateContent`.
    Gemini,
}

impl Api {
    /// Every API.
    pub const ALL: [Self; 4] = [
        Self::OpenAiChat,
        Self::OpenAiResponses,
        Self::Anthropic,
        Self::Gemini,
    ];

    /// The name in the configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
        }
    }
}

/// Picks requests by the model's name: `"worker"`. Parallel children on one
/// model are told apart by a part of their prompt: `("worker", "task A")`.
#[derive(Debug, Clone)]
pub struct Route {
    model: String,
    prompt: String,
}

impl From<&str> for Route {
    fn from(model: &str) -> Self {
        (model, "").into()
    }
}

impl From<(&str, &str)> for Route {
    fn from((model, prompt): (&str, &str)) -> Self {
        Self {
            model: model.to_owned(),
            prompt: prompt.to_owned(),
        }
    }
}

impl Route {
    fn matches(&self, request: &Request) -> bool {
        request.model == self.model && request.user_text().contains(&self.prompt)
    }
}

/// Computes the reply to a request that a provider would accept. It may block.
#[derive(Clone)]
struct Generator(Arc<GenerateFn>);

type GenerateFn = dyn Fn(&Request) -> Vec<Step> + Send + Sync;

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Generator")
    }
}

/// The provider. A request that it has no reply for, or that a real provider
/// would refuse, fails the test when this is dropped.
#[derive(Debug)]
pub struct MockModel {
    api: Api,
    address: SocketAddr,
    state: Monitor<State>,
}

#[derive(Debug, Default)]
struct State {
    queued: Vec<(Route, Vec<Step>)>,
    standing: Vec<(Route, Vec<Step>)>,
    generator: Option<Generator>,
    /// Set by [`MockModel::unscripted`].
    is_unscripted: bool,
    request_count: usize,
    requests: Vec<Request>,
    faults: Vec<String>,
    stopped: bool,
}

impl MockModel {
    /// The variable that holds [`KEY`](Self::KEY) for the server.
    pub const KEY_VARIABLE: &str = "MOCK_API_KEY";
    /// The key that every request must carry.
    pub const KEY: &str = "dummy-key-for-the-mock";

    /// Listens on a free port of 127.0.0.1.
    pub fn start(api: Api) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        let model = Self {
            api,
            address: listener.local_addr().expect("the listener is bound"),
            state: Monitor::default(),
        };
        let state = model.state.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                if state.read(|state| state.stopped) {
                    break;
                }
                let state = state.clone();
                // An I/O error means that the server hung up, as it does to cancel.
                thread::spawn(move || serve(api, socket, &state).ok());
            }
        });
        model
    }

    /// A model for real agents and for benchmarks, whose every reply comes from `generate`.
    ///
    /// It keeps no requests, and a request for another endpoint is not a fault.
    pub(crate) fn unscripted(
        api: Api,
        generate: impl Fn(&Request) -> Vec<Step> + Send + Sync + 'static,
    ) -> Self {
        let model = Self::start(api);
        model.state.update(|state| state.is_unscripted = true);
        model.generate(generate);
        model
    }

    /// Where the model listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Why each request so far was refused. Faults that are taken cause no panic on drop.
    pub(crate) fn take_faults(&self) -> Vec<String> {
        self.state.update(|state| mem::take(&mut state.faults))
    }

    /// This provider's entry under `providers:`.
    pub fn provider(&self) -> Value {
        json!({
            "api": self.api.name(),
            "base_url": format!("http://{}/v1", self.address),
            "api_key_env": Self::KEY_VARIABLE,
        })
    }

    /// Queues one reply. A request takes the oldest reply whose route it matches.
    pub fn reply(&self, route: impl Into<Route>, steps: impl Into<Vec<Step>>) -> &Self {
        let reply = (route.into(), steps.into());
        self.state.update(|state| state.queued.push(reply));
        self
    }

    /// Sets the reply to every request on this route that finds none queued.
    pub fn always(&self, route: impl Into<Route>, steps: impl Into<Vec<Step>>) -> &Self {
        let reply = (route.into(), steps.into());
        self.state.update(|state| state.standing.push(reply));
        self
    }

    /// Leaves every request that has no scripted reply to `generate`.
    pub fn generate(&self, generate: impl Fn(&Request) -> Vec<Step> + Send + Sync + 'static) {
        let generator = Generator(Arc::new(generate));
        self.state.update(|state| state.generator = Some(generator));
    }

    /// The requests so far on a route, oldest first.
    pub fn requests(&self, route: impl Into<Route>) -> Vec<Request> {
        let route = route.into();
        self.state.read(|state| {
            let matching = state.requests.iter().filter(|it| route.matches(it));
            matching.cloned().collect()
        })
    }

    /// The latest request on a route.
    #[track_caller]
    pub fn last_request(&self, route: impl Into<Route>) -> Request {
        self.requests(route).pop().expect("a request on this route")
    }
}

impl Drop for MockModel {
    fn drop(&mut self) {
        self.state.update(|state| state.stopped = true);
        // Wakes the listener, which then sees that it is stopped.
        TcpStream::connect(self.address).ok();

        self.state.read(|state| {
            if !thread::panicking() && state.faults.is_empty() {
                return;
            }
            eprintln!("--- model requests");
            for request in &state.requests {
                eprintln!("{request}");
            }
            for fault in &state.faults {
                eprintln!("refused: {fault}");
            }
            assert!(thread::panicking(), "the model refused a request");
        });
    }
}

enum Reply {
    Scripted(Vec<Step>),
    Generated(Generator),
}

impl State {
    fn take_reply(&mut self, request: &Request) -> Result<Reply, String> {
        let matches = |(route, _): &(Route, _)| route.matches(request);
        if let Some(index) = self.queued.iter().position(matches) {
            return Ok(Reply::Scripted(self.queued.remove(index).1));
        }
        if let Some((_, steps)) = self.standing.iter().find(|reply| matches(reply)) {
            return Ok(Reply::Scripted(steps.clone()));
        }
        let generated = self.generator.clone().map(Reply::Generated);
        generated.ok_or_else(|| "no reply is scripted for it".to_owned())
    }
}

fn serve(api: Api, socket: TcpStream, state: &Monitor<State>) -> io::Result<()> {
    let mut connection = http::Connection::new(socket)?;
    let request = Request::new(api, connection.read_request()?);
    if state.read(|state| state.is_unscripted) && validate::check_path(&request).is_err() {
        return match request.path.contains("/count_tokens") {
            true => connection.respond(200, "", r#"{"input_tokens":100}"#),
            false => connection.respond(404, "", "{}"),
        };
    }
    let validity = validate::check(&request);
    let (number, reply) = state.update(|state| {
        let number = state.request_count;
        state.request_count += 1;
        let reply = validity.and_then(|()| state.take_reply(&request));
        let reply = reply.unwrap_or_else(|fault| {
            let model = &request.model;
            state
                .faults
                .push(format!("request {number}, to {model}: {fault}"));
            Reply::Scripted(vec![http_error(400, &[], &fault)])
        });
        if !state.is_unscripted {
            state.requests.push(request.clone());
        }
        (number, reply)
    });
    let steps = match reply {
        Reply::Scripted(steps) => steps,
        Reply::Generated(generator) => generator.0(&request),
    };
    encode::play(api, number, &steps, &mut connection)
}
