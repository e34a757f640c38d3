//! Turns a file's bytes into text and back. A byte order mark gives the encoding, else it is UTF-8.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// What the reader of a file is told if [`decode`] found invalid bytes.
pub(crate) const INVALID_BYTES: &str = "Some bytes are not valid text, and show as \u{fffd}.";

/// The text without its byte order mark, and whether U+FFFD stands for invalid bytes in it.
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, has_invalid_bytes) = UTF_8.decode(bytes);
    (text, has_invalid_bytes)
}

/// [`decode`] for a stream. Invalid UTF-8 passes through.
pub(crate) fn decoding(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}

/// The bytes of `text` in the encoding of `old`, which it replaces.
///
/// Invalid bytes before and after the change are kept. `None` if that would lose any others.
pub(crate) fn encode_like(old: &[u8], text: &str) -> Option<Vec<u8>> {
    let (encoding, mark_length) = Encoding::for_bom(old).unwrap_or((UTF_8, 0));
    let (mark, body) = old.split_at(mark_length);
    let (old_text, has_invalid_bytes) = decode(old);
    if encoding != UTF_8 {
        let order = match encoding == UTF_16LE {
            true => u16::to_le_bytes,
            false => u16::to_be_bytes,
        };
        let units = text.encode_utf16().flat_map(order);
        return (!has_invalid_bytes).then(|| mark.iter().copied().chain(units).collect());
    }
    if !has_invalid_bytes {
        return Some([mark, text.as_bytes()].concat());
    }

    let (start, end) = super::cut::common_ends(&old_text, text);
    let changed = &text[start..text.len() - end];
    let [from, to] = [start, old_text.len() - end].map(|offset| byte_offset(body, offset));
    let loses_bytes = str::from_utf8(&body[from..to]).is_err() && changed.contains('\u{fffd}');
    (!loses_bytes).then(|| [mark, &body[..from], changed.as_bytes(), &body[to..]].concat())
}

/// Where in `bytes` the character at `offset` of their decoded text starts.
fn byte_offset(bytes: &[u8], mut offset: usize) -> usize {
    let mut position = 0;
    for chunk in bytes.utf8_chunks() {
        if offset <= chunk.valid().len() {
            break;
        }
        offset -= chunk.valid().len() + '\u{fffd}'.len_utf8();
        position += chunk.valid().len() + chunk.invalid().len();
    }
    position + offset
}
