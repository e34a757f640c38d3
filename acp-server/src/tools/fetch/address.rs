//! Gets permission for the host of a URL, and for each private address that it leads to.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use url::{Host, Url};

use crate::os::http::Destination;
use crate::permissions::Action;
use crate::text::display::{code_span, fenced};
use crate::tools::{ToolContext, ToolError};

const LOOKUP_TIME: Duration = Duration::from_secs(10);
const LOCALHOST: &str = "localhost";
/// A `deny` rule for one of these holds for all.
const THIS_MACHINE: [&str; 3] = [LOCALHOST, "127.0.0.1", "::1"];

/// Asks about the hosts of one call, each once.
pub(super) struct HostPermissions<'a> {
    cx: &'a ToolContext<'a>,
    allowed: Vec<(String, Option<u16>)>,
}

impl<'a> HostPermissions<'a> {
    pub(super) fn new(cx: &'a ToolContext<'a>) -> Self {
        let allowed = Vec::new();
        Self { cx, allowed }
    }

    /// The only addresses that the request may go to. If the lookup fails, a proxy may still know the name.
    pub(super) async fn addresses(
        &mut self,
        url: &Url,
    ) -> Result<io::Result<Vec<SocketAddr>>, ToolError> {
        let refuse = |why: &str| {
            Err(ToolError::Other(format!(
                "{} {why}.",
                code_span(url.as_str())
            )))
        };
        let (Some(host), Some(port), "http" | "https") =
            (url.host(), url.port_or_known_default(), url.scheme())
        else {
            return refuse("is not an http or https URL");
        };
        if !url.username().is_empty() || url.password().is_some() {
            return refuse("has a login in it, which is not sent. Leave that out");
        }
        let loopback = [
            IpAddr::from(Ipv4Addr::LOCALHOST),
            Ipv6Addr::LOCALHOST.into(),
        ];
        let at_port =
            |all: &[IpAddr]| Vec::from_iter(all.iter().map(|it| SocketAddr::new(*it, port)));
        let addresses = match host {
            Host::Ipv4(address) => at_port(&[address.into()]),
            Host::Ipv6(address) => at_port(&[address.into()]),
            Host::Domain(written) => {
                let name = written.trim_end_matches('.');
                // The lookup itself would carry a name's text to its owner.
                if name != LOCALHOST {
                    self.ask(name, None, url).await?;
                }
                if name.rsplit('.').next() == Some(LOCALHOST) {
                    self.ask(LOCALHOST, Some(port), url).await?;
                    return Ok(Ok(at_port(&loopback)));
                }
                let lookup =
                    tokio::time::timeout(LOOKUP_TIME, tokio::net::lookup_host((written, port)));
                match self
                    .cx
                    .until_stopped(lookup)
                    .await?
                    .unwrap_or_else(|late| Err(late.into()))
                {
                    Ok(addresses) => addresses.collect(),
                    Err(error) => return Ok(Err(error)),
                }
            }
        };
        let Some(first) = addresses.iter().find(|it| is_private(it.ip())) else {
            if let (None, Some(address)) = (url.domain(), addresses.first()) {
                self.ask(&address.ip().to_canonical().to_string(), None, url)
                    .await?;
            }
            return Ok(Ok(addresses));
        };
        self.ask(&first.ip().to_canonical().to_string(), Some(port), url)
            .await?;
        Ok(Ok(vec![*first]))
    }

    /// A private address comes with its port.
    async fn ask(&mut self, host: &str, port: Option<u16>, url: &Url) -> Result<(), ToolError> {
        let action = port.map_or(Action::Fetch(host), |port| Action::FetchPrivate(host, port));
        let key = (host.to_owned(), port);
        if let Some(port) =
            port.filter(|_| Destination::of(url).is_local || THIS_MACHINE.contains(&host))
        {
            for name in THIS_MACHINE {
                self.cx.check_not_denied(Action::FetchPrivate(name, port))?;
            }
        }
        if self.cx.must_ask(action)? && !self.allowed.contains(&key) {
            let warning = port.map(|port| {
                format!("This goes to {host}, port {port}, on this machine or a private network.")
                    .into()
            });
            let preview = [fenced("", url.as_str())].into_iter().chain(warning);
            self.cx.ask(action, preview.collect()).await?;
            self.allowed.push(key);
        }
        Ok(())
    }
}

/// Whether the address is not on the public internet.
fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            address.is_private()
                || matches!(
                    address.octets(),
                    [0 | 127 | 224.., ..] | [100, 64..128, ..] | [169, 254, ..] | [192, 0, 0, _]
                )
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 have an IPv4 address inside.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_private(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_public_internet_is_not_private() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.168.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: fd00::1 fe80::1";
        let public =
            "192.0.2.1 100.128.0.1 172.32.0.1 2001:db8::1 ::ffff:192.0.2.1 64:ff9b::c000:201";
        for (addresses, expected) in [(private, true), (public, false)] {
            for address in addresses.split(' ') {
                assert_eq!(is_private(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
