//! The login method for a model lead that has no key: the editor runs `--login` in a terminal.

use acp_schema::{AuthMethod, AuthMethodTerminal, ClientCapabilities, Meta};
use serde_json::json;

use crate::agents::external::lead::TERMINAL_AUTH;

pub(crate) const METHOD_ID: &str = "api-key";
const NAME: &str = "Enter an API key";
const FLAG: &str = "--login";

/// The protocol has a capability for this. Zed and the ACP registry's checker use a `_meta` key.
pub(crate) fn is_supported(client: &ClientCapabilities) -> bool {
    let meta = client
        .meta
        .as_ref()
        .and_then(|meta| meta.get(TERMINAL_AUTH));
    client.auth.terminal || meta == Some(&true.into())
}

pub(crate) fn method() -> AuthMethod {
    // The protocol's form adds to the editor's command. The other form spells out all of it.
    let own = std::env::args_os().skip(1);
    let args = own.map(|arg| arg.to_string_lossy().into_owned());
    let command = json!({
        "label": NAME,
        "command": std::env::current_exe().unwrap_or_default().to_string_lossy(),
        "args": args.chain([FLAG.to_owned()]).collect::<Vec<_>>(),
    });
    AuthMethod::Terminal(
        AuthMethodTerminal::new(METHOD_ID, NAME)
            .description("Saves a model provider's key on this machine")
            .args(vec![FLAG.to_owned()])
            .meta(Meta::from_iter([(TERMINAL_AUTH.to_owned(), command)])),
    )
}
