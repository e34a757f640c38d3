//! Normalises base URLs, which each vendor's tools write differently.

use url::Url;

use super::Api;

/// The form that an invalid URL should have. It omits the URL, which may hold a secret.
pub(super) type Expected = &'static str;

/// Gives the URL up to and including its version, with no trailing slash.
pub(super) fn normalise(written: &str, api: Api) -> Result<String, Expected> {
    let mut url = (Url::parse(written).ok())
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("a URL that starts with http:// or https://")?;
    if written.contains("${") {
        return Err("the URL itself; variables are not expanded in it");
    }
    let has_login = !url.username().is_empty() || url.password().is_some();
    if has_login || url.query().is_some() || url.fragment().is_some() {
        return Err(
            "a URL without a login, `?` or `#`; a key belongs in a variable, and parameters in `query`",
        );
    }

    let path = url.path().trim_end_matches('/');
    // People paste the whole URL from a `curl` example.
    let before_endpoint = (["/chat/completions", "/responses", "/messages"].iter())
        .find_map(|endpoint| path.strip_suffix(endpoint));
    let path = match (before_endpoint, api) {
        (Some(path), _) => path.to_owned(),
        _ if ends_in_version(path) => path.to_owned(),
        (None, Api::Anthropic) => format!("{path}/v1"),
        (None, Api::Gemini) => format!("{path}/v1beta"),
        _ if path.is_empty() => "/v1".to_owned(),
        // OpenAI's clients add no version, so a gateway may end in anything: `/v1beta/openai`.
        (None, Api::OpenAiChat | Api::OpenAiResponses) => path.to_owned(),
    };
    url.set_path(&path);
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

fn ends_in_version(path: &str) -> bool {
    let last = path
        .rsplit('/')
        .next()
        .and_then(|last| last.strip_prefix('v'));
    last.is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
}

/// Reads `OLLAMA_HOST` as Ollama does: the scheme, the host and the port may each be omitted.
pub(super) fn from_ollama_host(written: &str) -> Result<String, Expected> {
    let mut url = if written.contains("://") {
        written.to_owned()
    } else {
        let (address, path) = written.split_once('/').unwrap_or((written, ""));
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port),
            _ => (address, "11434"),
        };
        let host = if host.is_empty() { "127.0.0.1" } else { host };
        format!("http://{host}:{port}/{path}")
    };
    url.truncate(url.trim_end_matches('/').len());
    if !ends_in_version(&url) {
        url.push_str("/v1");
    }
    // The same variable tells the server where to listen; not every system can connect to that.
    let url = url
        .replace("//0.0.0.0", "//127.0.0.1")
        .replace("//[::]", "//[::1]");
    normalise(&url, Api::OpenAiChat).map_err(|_| "a host, `host:port` or an http(s) URL")
}
