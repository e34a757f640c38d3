//! A server behind a URL, over streamable HTTP.

use std::collections::HashMap;
use std::error::Error;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, StatusCode, redirect};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use url::Url;

use crate::mcp::secrets::Secrets;
use crate::os::http::{Destination, root_cause};

pub(super) const FIX: &str = "check its `url` and `headers`, and that it is running";

const MAX_REDIRECTS: usize = 3;

/// Adds the headers and the URL's credentials to `secrets`. Sends nothing yet.
pub(super) async fn open(
    url: &str,
    headers: Vec<(String, String)>,
    secrets: &mut Secrets,
) -> Result<StreamableHttpClientTransport<Client>, String> {
    let url = Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url =
        url.ok_or("its `url` is not valid; write one that starts with https:// or http://")?;
    secrets.add("password", url.password().unwrap_or_default());
    url.query_pairs()
        .for_each(|(name, value)| secrets.add(&name, &value));

    let mut custom = HashMap::new();
    for (name, value) in headers {
        secrets.add(&name, &value);
        let header = HeaderName::try_from(&name).ok();
        let (name, mut value) = header
            .zip(HeaderValue::try_from(value.trim()).ok())
            .ok_or("one of its `headers` cannot be sent; remove any line break or space from it")?;
        value.set_sensitive(true);
        custom.insert(name, value);
    }
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(custom);
    let client = Destination::of(&url).client(redirects_within(&url)).await;
    let client = client.map_err(|cause| {
        format!("HTTPS cannot be set up ({cause}); install the system's CA certificates")
    })?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// Many servers redirect `/mcp` to `/mcp/`. The headers must reach no other host.
fn redirects_within(url: &Url) -> redirect::Policy {
    let origin = url.origin();
    redirect::Policy::custom(move |next| {
        let keeps_body = matches!(
            next.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        match keeps_body && next.url().origin() == origin && next.previous().len() <= MAX_REDIRECTS
        {
            true => next.follow(),
            false => next.stop(),
        }
    })
}

/// The cause and the fix of a failed request, without its URL, which may hold a key.
pub(in crate::mcp) fn explain(error: &(dyn Error + 'static), secrets: &Secrets) -> String {
    use StreamableHttpError::{AuthRequired, InsufficientScope};
    let cause = match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(AuthRequired(_) | InsufficientScope(_)) => {
            return "it wants credentials; put a valid token in its `headers`".to_owned();
        }
        Some(StreamableHttpError::Client(error)) => root_cause(error),
        _ => error.to_string(),
    };
    // The status comes first, and may be followed by a whole web page.
    let cause = secrets.hide(&cause);
    let cause = secrets.quote(&cause[..cause.floor_char_boundary(200)]);
    format!("a request to it failed ({cause}); {FIX}")
}

/// Whether the server answered with status 400, as it does to a revision that it does not speak.
pub(super) fn is_bad_request(error: &(dyn Error + 'static)) -> bool {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => error.status() == Some(StatusCode::BAD_REQUEST),
        _ => error.to_string().contains("HTTP 400"),
    }
}
