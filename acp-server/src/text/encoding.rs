//! Turns a file's bytes into text and back.
//!
//! Invariant: encoding the decoded text gives the same bytes.

use encoding_rs::WINDOWS_1252;

pub(crate) const BOM: char = '\u{feff}';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
    /// Any other text. Windows-1252 has a character for every byte, so the
    /// bytes survive whatever they were meant to be.
    Legacy,
}

/// The text without its byte order mark, or `None` for binary data.
pub(crate) fn decode(bytes: &[u8]) -> Option<(String, Encoding)> {
    let (text, encoding) = match bytes {
        [0xff, 0xfe, rest @ ..] => (utf16(rest, u16::from_le_bytes)?, Encoding::Utf16Le),
        [0xfe, 0xff, rest @ ..] => (utf16(rest, u16::from_be_bytes)?, Encoding::Utf16Be),
        _ => match str::from_utf8(bytes).map(|text| (text, text.strip_prefix(BOM))) {
            Ok((_, Some(text))) => (text.to_owned(), Encoding::Utf8WithBom),
            Ok((text, None)) => (text.to_owned(), Encoding::Utf8),
            Err(_) => (legacy(bytes), Encoding::Legacy),
        },
    };
    (!text.contains('\0')).then_some((text, encoding))
}

/// One line of a file that is not decoded whole.
pub(crate) fn decode_line(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Err(error) if error.error_len().is_some() || bytes[..error.valid_up_to()].is_ascii() => {
            legacy(bytes)
        }
        // Valid, or cut in the middle of a character.
        _ => String::from_utf8_lossy(bytes).into_owned(),
    }
}

fn legacy(bytes: &[u8]) -> String {
    WINDOWS_1252.decode_without_bom_handling(bytes).0.into()
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    let chars = char::decode_utf16(pairs.iter().copied().map(unit));
    chars.map(Result::ok).collect()
}

impl Encoding {
    /// The bytes of `text`, or `None` if it has a character that this encoding lacks.
    pub(crate) fn encode(self, text: &str) -> Option<Vec<u8>> {
        let units = || [BOM as u16].into_iter().chain(text.encode_utf16());
        Some(match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithBom => format!("{BOM}{text}").into(),
            Self::Utf16Le => units().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units().flat_map(u16::to_be_bytes).collect(),
            Self::Legacy => match WINDOWS_1252.encode(text) {
                (bytes, _, false) => bytes.into(),
                (_, _, true) => return None,
            },
        })
    }
}
