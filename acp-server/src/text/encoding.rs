//! Turns a file's bytes into text and back. A byte order mark gives the encoding, else it is UTF-8.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::cut::common_ends;
use super::line_endings::to_lf;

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

/// The bytes of `text` in the encoding of `old`. It is the text of `old` with `inserted` at each of
/// `places`, which count as if lines ended with LF.
///
/// Invalid bytes are kept. `None` if it is not certain which bytes a U+FFFD in `text` stands for.
pub(crate) fn encode_like(
    old: &[u8],
    text: &str,
    places: &[Range<usize>],
    inserted: &str,
) -> Option<Vec<u8>> {
    let (encoding, mark_length) = Encoding::for_bom(old).unwrap_or((UTF_8, 0));
    let (mark, body) = old.split_at(mark_length);
    let (old_text, has_invalid_bytes) = decode(old);
    // A mark at the start of `text` is the one that the file has.
    let text = match text.strip_prefix('\u{feff}') {
        Some(rest) if !mark.is_empty() && !old_text.starts_with('\u{feff}') => rest,
        _ => text,
    };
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

    // The bytes behind each U+FFFD of the old text, in order.
    let mut originals = body.utf8_chunks().flat_map(|chunk| {
        let literal = chunk.valid().matches('\u{fffd}').map(str::as_bytes);
        literal.chain(Some(chunk.invalid()).filter(|it| !it.is_empty()))
    });
    let count = |text: &str| text.matches('\u{fffd}').count();
    let (view, mut kept, mut copied) = (to_lf(&old_text), Vec::new(), 0);
    for place in places {
        kept.extend(originals.by_ref().take(count(&view[copied..place.start])));
        copied = place.end;
        let removed = &view[place.clone()];
        let replaced: Vec<_> = originals.by_ref().take(count(removed)).collect();
        if count(inserted) > 0 {
            // All U+FFFD look alike, so none may be in the part that differs.
            let (start, end) = common_ends(removed, inserted);
            if [removed, inserted]
                .iter()
                .any(|it| count(&it[start..it.len() - end]) > 0)
            {
                return None;
            }
            kept.extend(replaced);
        }
    }
    let mut kept = kept.into_iter().chain(originals);
    let pieces = text.split('\u{fffd}');
    let pieces = pieces.flat_map(|piece| [piece.as_bytes(), kept.next().unwrap_or_default()]);
    Some(
        [mark]
            .into_iter()
            .chain(pieces)
            .flatten()
            .copied()
            .collect(),
    )
}
