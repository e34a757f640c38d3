//! Gets a URL within limits of size, time and redirects, and turns its body into text or an image.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Client, StatusCode, redirect};
use url::Url;

use super::address::HostPermissions;
use super::html;
use crate::os::http::{Destination, root_cause};
use crate::text::cut::clip;
use crate::text::display::{code_span, visible_line};
use crate::tools::{ToolContext, ToolError, ToolOutput, image};

const MAX_MEBIBYTES: usize = 8;
const MAX_REDIRECTS: usize = 5;
/// For each request, and again for the conversion. A question's time does not count.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_ERROR_CHARS: usize = 1000;

enum Answer {
    Redirect(Url),
    Body(Body),
}

struct Body {
    status: StatusCode,
    /// In lower case, with its parameters.
    content_type: String,
    bytes: Vec<u8>,
}

/// `show` makes the result from a page's whole text, the place of the URL's fragment, and a note.
pub(super) async fn get(
    first: Url,
    cx: &ToolContext<'_>,
    show: impl FnOnce(&str, usize, Option<String>) -> ToolOutput,
) -> Result<ToolOutput, ToolError> {
    let (mut url, mut hosts) = (first.clone(), HostPermissions::new(cx));
    for _ in 0..=MAX_REDIRECTS {
        let addresses = hosts.addresses(&url).await?;
        cx.show_started().await?;
        let body = match in_time(&url, cx, request(&url, addresses)).await? {
            Answer::Body(body) => body,
            Answer::Redirect(mut next) => {
                if next.fragment().is_none() {
                    next.set_fragment(url.fragment());
                }
                url = next;
                continue;
            }
        };
        let (status, name) = (body.status, code_span(url.as_str()));
        if status.is_success() && image::MIME_TYPES.contains(&body.media_type()) {
            return image::show(&body.bytes)
                .map_err(|why| ToolError::Other(format!("{name} {why}")));
        }
        let base = url.clone();
        let converting = async {
            let text = cx.blocking(move |stop| Ok(body.text(&base, &|| stop.is_cancelled())));
            text.await.map_err(|error| error.to_string())?
        };
        let text = in_time(&url, cx, converting).await;
        if !status.is_success() {
            let (text, _) = text.unwrap_or_default();
            let error = format!(
                "{name} answered {status}.\n\n{}",
                clip(&text, MAX_ERROR_CHARS)
            );
            return Err(ToolError::Other(error.trim_end().to_owned()));
        }
        let moved = (url != first).then(|| format!("Redirected to {}", clip(url.as_str(), 500)));
        return text.map(|(text, start)| show(&text, start, moved));
    }
    Err(ToolError::Other(format!(
        "There were over {MAX_REDIRECTS} redirects, the last one to {}.",
        code_span(url.as_str())
    )))
}

/// The error of `work` is a cause, without a subject.
async fn in_time<T>(
    url: &Url,
    cx: &ToolContext<'_>,
    work: impl Future<Output = Result<T, String>>,
) -> Result<T, ToolError> {
    let done = cx
        .until_stopped(tokio::time::timeout(TIME_LIMIT, work))
        .await?;
    let done = done.unwrap_or_else(|_| Err(format!("it took over {} s", TIME_LIMIT.as_secs())));
    done.map_err(|why| {
        ToolError::Other(format!(
            "{} was not fetched: {why}.",
            code_span(url.as_str())
        ))
    })
}

async fn request(url: &Url, addresses: io::Result<Vec<SocketAddr>>) -> Result<Answer, String> {
    // A second lookup could give an address that nobody has allowed.
    let builder = Client::builder()
        .redirect(redirect::Policy::none())
        .resolve_to_addrs(
            url.domain().unwrap_or_default(),
            addresses.as_deref().unwrap_or_default(),
        );
    let client = Destination::of(url).client_from(builder).await?;
    let request = client
        .get(url.clone())
        .header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
    let mut response = request.send().await.map_err(|error| match addresses {
        Ok(_) => root_cause(&error),
        Err(lookup) => format!("its host was not found ({lookup})"),
    })?;

    let header = |name| {
        Some(String::from_utf8_lossy(
            response.headers().get(name)?.as_bytes(),
        ))
    };
    let status = response.status();
    if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
        let next = url.join(&location).map(Answer::Redirect);
        return next.map_err(|error| format!("it redirects to no valid URL ({error})"));
    }
    let content_type = header(CONTENT_TYPE).unwrap_or_default().to_lowercase();
    let (mut bytes, max_bytes) = (Vec::new(), MAX_MEBIBYTES << 20);
    let announced = response.content_length().unwrap_or(0);
    while announced <= max_bytes as u64 && bytes.len() <= max_bytes {
        match response.chunk().await.map_err(|error| root_cause(&error))? {
            Some(chunk) => bytes.extend(chunk),
            None => {
                return Ok(Answer::Body(Body {
                    status,
                    content_type,
                    bytes,
                }));
            }
        }
    }
    Err(format!("it is over the limit of {MAX_MEBIBYTES} MiB"))
}

impl Body {
    fn media_type(&self) -> &str {
        self.content_type
            .split(';')
            .next()
            .unwrap_or_default()
            .trim()
    }

    fn text(&self, base: &Url, is_stopped: &dyn Fn() -> bool) -> Result<(String, usize), String> {
        let charset = self
            .content_type
            .split(';')
            .find_map(|it| it.trim().strip_prefix("charset="));
        let encoding = charset.and_then(|it| Encoding::for_label(it.trim_matches('"').as_bytes()));
        let (text, ..) = encoding.unwrap_or(UTF_8).decode(&self.bytes);
        match self.media_type() {
            kind if kind == "application/pdf" || text.contains('\0') => {
                let kind = visible_line(&clip(kind, 80));
                Err(format!(
                    "it is binary data ({kind}), and only text and images can be read"
                ))
            }
            "text/html" | "application/xhtml+xml" => html::to_markdown(&text, base, is_stopped),
            _ => Ok((text.into_owned(), 0)),
        }
    }
}
