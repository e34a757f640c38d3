//! A model provider on the loopback interface that plays scripted replies.

mod gate;
mod http;
mod request;
pub(crate) mod step;
mod stream;

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::{fmt, io, thread};

use serde_json::{Value, json};

pub use self::gate::{Flood, Gate};
pub use self::request::{Part, Request};
use self::step::{Step, http_error};
use crate::monitor::Monitor;

/// A provider's wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// `POST /v1/chat/completions`.
    OpenAiChat,
    /// `POST /v1/messages`.
    Anthropic,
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
        request.body["model"] == self.model && request.user_text().contains(&self.prompt)
    }
}

/// Makes up replies, for a test that cannot know the requests beforehand.
pub trait Improviser: fmt::Debug + Send {
    /// The reply to a request that a provider would accept.
    fn reply(&self, request: &Request) -> Vec<Step>;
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
    improviser: Option<Box<dyn Improviser>>,
    requests: Vec<Request>,
    faults: Vec<String>,
    stopped: bool,
}

impl MockModel {
    /// The variable that holds [`KEY`](Self::KEY) in a sandbox.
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

    /// This provider's entry under `providers:`.
    pub fn provider(&self) -> Value {
        json!({
            "api": match self.api {
                Api::OpenAiChat => "openai-chat",
                Api::Anthropic => "anthropic",
            },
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

    /// Leaves every request that has no scripted reply to `improviser`.
    pub fn improvise(&self, improviser: impl Improviser + 'static) {
        self.state
            .update(|state| state.improviser = Some(Box::new(improviser)));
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

impl State {
    fn take_reply(&mut self, request: &Request) -> Result<Vec<Step>, String> {
        request.validate()?;
        let matches = |(route, _): &(Route, _)| route.matches(request);
        if let Some(index) = self.queued.iter().position(matches) {
            return Ok(self.queued.remove(index).1);
        }
        let standing = self.standing.iter().find(|reply| matches(reply));
        let steps = standing.map(|(_, steps)| steps.clone());
        let steps = steps.or_else(|| Some(self.improviser.as_ref()?.reply(request)));
        steps.ok_or_else(|| "no reply is scripted for it".to_owned())
    }
}

fn serve(api: Api, socket: TcpStream, state: &Monitor<State>) -> io::Result<()> {
    let mut connection = http::Connection::new(socket)?;
    let request = Request::new(api, connection.read_request()?);
    let (number, steps) = state.update(|state| {
        let number = state.requests.len();
        let steps = state.take_reply(&request).unwrap_or_else(|fault| {
            let model = &request.body["model"];
            state
                .faults
                .push(format!("request {number}, to {model}: {fault}"));
            vec![http_error(400, &[], &fault)]
        });
        state.requests.push(request);
        (number, steps)
    });
    stream::play(api, number, steps, &mut connection)
}
