//! How every HTTP client of the process is set up, for models, MCP servers and `fetch`.

use std::error::Error;
use std::net::IpAddr;

use reqwest::{Client, ClientBuilder, Url, redirect};

const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

/// The properties of a URL that decide a client's TLS and proxy settings.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Destination {
    pub(crate) is_secure: bool,
    pub(crate) is_local: bool,
}

impl Destination {
    pub(crate) fn of(url: &Url) -> Self {
        let host = url.host_str().unwrap_or("");
        let is_local = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            // `0.0.0.0` is what local servers print as their address, and it reaches them.
            Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
            Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        };
        Self {
            is_secure: url.scheme() == "https",
            is_local,
        }
    }

    /// A new client. The error is the cause, without a fix.
    pub(crate) async fn client(self, redirects: redirect::Policy) -> Result<Client, String> {
        self.client_from(Client::builder().redirect(redirects))
            .await
    }

    /// [`Self::client`], with the caller's own settings.
    pub(crate) async fn client_from(self, builder: ClientBuilder) -> Result<Client, String> {
        let build = move || {
            let mut builder = builder.user_agent(USER_AGENT);
            if !self.is_secure {
                // By default, the builder fails on a system that has no certificates.
                builder = builder.tls_certs_only([]);
            }
            if self.is_local {
                builder = builder.no_proxy();
            }
            builder.build().map_err(|error| root_cause(&error))
        };
        // Loading the system's certificates reads hundreds of files.
        let built = tokio::task::spawn_blocking(build).await;
        built.map_err(|error| error.to_string())?
    }
}

/// The innermost error, which says what happened. It has no URL, which may hold a key.
pub(crate) fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    match (causes.last(), error.status()) {
        (Some(cause), _) => cause.to_string(),
        (None, Some(status)) => format!("HTTP {status}"),
        (None, None) => "no answer".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_reached_without_the_proxy() {
        let is_local = |host| Destination::of(&format!("http://{host}").parse().unwrap()).is_local;
        for host in [
            "127.0.0.2",
            "0.0.0.0",
            "[::1]",
            "[::ffff:127.0.0.1]",
            "a.localhost.",
        ] {
            assert!(is_local(host), "{host}");
        }
        for host in ["192.0.2.1", "localhost.example", "notlocalhost"] {
            assert!(!is_local(host), "{host}");
        }
    }
}
