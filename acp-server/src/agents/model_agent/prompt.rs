//! Converts the editor's content blocks to the parts of a prompt.

use acp_schema::{ContentBlock, EmbeddedResourceResource as Resource, ResourceLink};
use url::Url;

use crate::models::UserPart;

pub(super) fn to_part(block: ContentBlock) -> UserPart {
    let image = |mime_type, base64| UserPart::Image { mime_type, base64 };
    let text = match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(it) => return image(it.mime_type, it.data),
        ContentBlock::ResourceLink(link) => describe_link(&link),
        ContentBlock::Resource(embedded) => match embedded.resource {
            Resource::TextResourceContents(resource) => {
                format!(
                    "<context uri=\"{}\">\n{}\n</context>",
                    resource.uri, resource.text
                )
            }
            Resource::BlobResourceContents(blob) => match blob.mime_type {
                Some(mime_type) if mime_type.starts_with("image/") => {
                    return image(mime_type, blob.blob);
                }
                _ => format!(
                    "[The user attached {}, a binary file that cannot be shown.]",
                    blob.uri
                ),
            },
            _ => UNKNOWN.to_owned(),
        },
        _ => UNKNOWN.to_owned(),
    };
    UserPart::Text { text }
}

const UNKNOWN: &str = "[The user attached something that cannot be shown.]";

/// Tools take paths, so a file's link comes with its path, decoded.
fn describe_link(link: &ResourceLink) -> String {
    let markdown = format!("[{}]({})", link.name, link.uri);
    let url = Url::parse(&link.uri)
        .ok()
        .filter(|url| url.scheme() == "file");
    match url.and_then(|url| url.to_file_path().ok()) {
        Some(path) => format!("{markdown} (path: {})", path.display()),
        None => markdown,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_link_to_a_file_gives_its_path() {
        let link = ResourceLink::new("a b.rs", "file:///w/a%20b.rs#L3");
        assert_eq!(
            describe_link(&link),
            "[a b.rs](file:///w/a%20b.rs#L3) (path: /w/a b.rs)"
        );
    }
}
