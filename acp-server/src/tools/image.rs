//! An image as a tool's result.

use acp_schema::{ContentBlock, ImageContent, ToolCallUpdateFields};
use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;

use super::ToolOutput;
use crate::models::UserPart;

/// What every model API takes.
pub(crate) const MIME_TYPES: [&str; 3] = ["image/jpeg", "image/png", "image/webp"];
pub(super) const EXTENSIONS: [&str; 4] = ["jpeg", "jpg", "png", "webp"];

/// Anthropic's limits are the lowest: 5 MiB in base64, and this many pixels a side.
const MAX_BYTES: usize = (5 << 20) / 4 * 3;
const MAX_PIXELS: usize = 8000;

/// The error, like that of [`show`], follows the image's name in a sentence.
pub(super) fn too_large() -> String {
    format!(
        "is over the limit for an image, {} KiB and {MAX_PIXELS} pixels a side. Scale it down or \
         crop it first.",
        MAX_BYTES >> 10
    )
}

/// Shows the image to the model and to the user.
pub(super) fn show(bytes: &[u8]) -> Result<ToolOutput, String> {
    let (mime_type, size) = match (imagesize::image_type(bytes), imagesize::blob_size(bytes)) {
        (Ok(ImageType::Jpeg), Ok(size)) => (MIME_TYPES[0], size),
        (Ok(ImageType::Png), Ok(size)) => (MIME_TYPES[1], size),
        (Ok(ImageType::Webp), Ok(size)) => (MIME_TYPES[2], size),
        _ => return Err("is no PNG, JPEG or WebP image, whatever its name says.".to_owned()),
    };
    if bytes.len() > MAX_BYTES || size.width.max(size.height) > MAX_PIXELS {
        return Err(too_large());
    }
    let (mime_type, base64) = (mime_type.to_owned(), BASE64_STANDARD.encode(bytes));
    let shown = ContentBlock::Image(ImageContent::new(&base64, &mime_type));
    Ok(ToolOutput {
        text: format!("[An image of {} by {} pixels]", size.width, size.height),
        row: ToolCallUpdateFields::new().content(vec![shown.into()]),
        images: vec![UserPart::Image { mime_type, base64 }],
        ..ToolOutput::default()
    })
}
