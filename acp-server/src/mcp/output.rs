//! Turns a server's result into bounded text for the model and a row for the user.

use acp_schema::ImageContent;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use super::secrets::Secrets;
use crate::models::UserPart;
use crate::text::display::MAX_OUTPUT_BYTES;
use crate::tools::ToolOutput;
use crate::tools::image::MIME_TYPES;

/// For all the images of one row, in base64.
const MAX_IMAGE_BYTES: usize = 4 * 1024 * 1024;

pub(super) fn convert(result: CallToolResult, secrets: &Secrets) -> ToolOutput {
    // A server that sends both text and structured content puts the same data in each.
    let has_text = result
        .content
        .iter()
        .any(|it| matches!(it, ContentBlock::Text(_)));
    let structured = result.structured_content.filter(|_| !has_text);
    let mut parts: Vec<_> = structured.iter().map(ToString::to_string).collect();
    let (mut images, mut for_model, mut room) = (Vec::new(), Vec::new(), MAX_IMAGE_BYTES);
    for block in result.content {
        parts.push(match block {
            ContentBlock::Text(text) => text.text,
            ContentBlock::Image(image) if image.data.len() <= room => {
                room -= image.data.len();
                let (mime_type, base64) = (image.mime_type.clone(), image.data.clone());
                let note = if MIME_TYPES.contains(&&*mime_type) {
                    for_model.push(UserPart::Image { mime_type, base64 });
                    format!("[Image {}]", for_model.len())
                } else {
                    format!("[An image ({mime_type}) that only the user sees]")
                };
                let image = ImageContent::new(image.data, image.mime_type);
                images.push(acp_schema::ContentBlock::Image(image).into());
                note
            }
            ContentBlock::Image(_) => "[An image that is too large to show]".to_owned(),
            ContentBlock::ResourceLink(link) => format!("[A link to {}: {}]", link.name, link.uri),
            ContentBlock::Resource(embedded) => describe(embedded.resource),
            _ => "[Audio or other content that cannot be shown]".to_owned(),
        });
    }
    // Secrets are hidden before the cut, which could otherwise leave half of one.
    let text = capped(secrets.hide(&parts.join("\n\n")));
    let mut output = ToolOutput::error(match text.trim() {
        "" => "[The tool returned nothing]",
        _ => &text,
    });
    output.images = for_model;
    output.is_error = result.is_error == Some(true);
    output.row.content.get_or_insert_default().extend(images);
    output
}

/// A JSON-RPC error in answer to a call, which often says what is wrong with the arguments.
pub(super) fn failure(message: String, secrets: &Secrets) -> ToolOutput {
    convert(
        CallToolResult::error(vec![ContentBlock::text(message)]),
        secrets,
    )
}

fn describe(resource: ResourceContents) -> String {
    match resource {
        ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
        ResourceContents::BlobResourceContents { uri, .. } => format!("[Binary data: {uri}]"),
        _ => "[A resource that cannot be shown]".to_owned(),
    }
}

fn capped(mut text: String) -> String {
    let end = text.floor_char_boundary(MAX_OUTPUT_BYTES);
    let left_out = text.len() - end;
    if left_out > 0 {
        text.truncate(end);
        text.push_str(&format!(
            "\n\n[{left_out} more bytes left out; ask for less]"
        ));
    }
    text
}
