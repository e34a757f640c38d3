//! Cuts a response body into frames, whatever the packets and the content type.

use crate::models::wire::error::AttemptError;

const MAX_FRAME_BYTES: usize = 32 << 20;

/// How much of a body that holds no frame is kept for the error message.
const MAX_STRAY_BYTES: usize = 16 << 10;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Frame<'a> {
    /// The data of a server-sent event.
    Event(&'a str),
    /// The data of an event that is marked as an error.
    Error(&'a str),
    /// A whole body of JSON.
    Document(&'a str),
}

/// Receives each frame as soon as it is whole.
pub(super) type FrameSink<'s> = dyn FnMut(Frame<'_>) -> Result<(), AttemptError> + 's;

/// Detects the kind of body by its first byte, since content types are often wrong.
#[derive(Debug, Default)]
pub(super) enum Framer {
    #[default]
    Undecided,
    Events(EventStream),
    Document(Vec<u8>),
}

impl Framer {
    pub(super) fn push(
        &mut self,
        bytes: &[u8],
        sink: &mut FrameSink<'_>,
    ) -> Result<(), AttemptError> {
        match self {
            Self::Events(events) => events.push(bytes, sink),
            Self::Document(body) => extend(body, bytes),
            Self::Undecided => {
                let is_content =
                    |byte: &u8| !byte.is_ascii_whitespace() && !BYTE_ORDER_MARK.contains(byte);
                let Some(start) = bytes.iter().position(is_content) else {
                    return Ok(());
                };
                *self = match bytes[start] {
                    b'<' => return Err(AttemptError::NotAReply("a web page".to_owned())),
                    b'{' | b'[' => Self::Document(Vec::new()),
                    _ => Self::Events(EventStream::default()),
                };
                self.push(&bytes[start..], sink)
            }
        }
    }

    /// Emits the frame that the end of the body completes.
    pub(super) fn end(&mut self, sink: &mut FrameSink<'_>) -> Result<(), AttemptError> {
        match self {
            Self::Undecided => Ok(()),
            Self::Events(events) => events.end(sink),
            Self::Document(body) => sink(Frame::Document(utf8(body)?)),
        }
    }
}

/// A reader of server-sent events that looks at each byte once.
#[derive(Debug, Default)]
pub(super) struct EventStream {
    /// The start of a line whose end has not arrived.
    line: Vec<u8>,
    /// Whether the last line ended with CR, so that a following LF is skipped.
    after_cr: bool,
    data: Vec<u8>,
    is_error: bool,
    has_fields: bool,
    /// The first line that is not a field, to show if the body holds nothing else.
    stray: Option<String>,
}

impl EventStream {
    fn push(&mut self, mut bytes: &[u8], sink: &mut FrameSink<'_>) -> Result<(), AttemptError> {
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                return extend(&mut self.line, bytes);
            };
            self.end_line(&bytes[..end], sink)?;
            self.after_cr = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
        }
        Ok(())
    }

    fn end(&mut self, sink: &mut FrameSink<'_>) -> Result<(), AttemptError> {
        self.end_line(b"", sink)?;
        self.dispatch(sink)?;
        match self.stray.take() {
            Some(line) if !self.has_fields => Err(AttemptError::NotAReply(line)),
            _ => Ok(()),
        }
    }

    fn end_line(&mut self, tail: &[u8], sink: &mut FrameSink<'_>) -> Result<(), AttemptError> {
        if self.line.is_empty() {
            return self.read_line(tail, sink);
        }
        let mut line = std::mem::take(&mut self.line);
        extend(&mut line, tail)?;
        self.read_line(&line, sink)
    }

    fn read_line(&mut self, line: &[u8], sink: &mut FrameSink<'_>) -> Result<(), AttemptError> {
        if line.is_empty() {
            return self.dispatch(sink);
        }
        let (field, value) = match memchr::memchr(b':', line) {
            Some(colon) => (&line[..colon], line[colon + 1..].trim_ascii_start()),
            None => (line, &[][..]),
        };
        match field {
            b"data" => self.add_data(value)?,
            b"event" => self.is_error = value == b"error",
            // llama.cpp has used a field of its own for errors.
            b"error" => {
                self.is_error = true;
                self.add_data(value)?;
            }
            b"" | b"id" | b"retry" => {}
            // Gateways that fail mid-stream append their JSON without a field name.
            _ if line.starts_with(b"{") || self.is_in_indented_json() => self.add_data(line)?,
            _ => {
                let start = &line[..line.len().min(MAX_STRAY_BYTES)];
                self.stray
                    .get_or_insert_with(|| String::from_utf8_lossy(start).into_owned());
                return Ok(());
            }
        }
        self.has_fields = true;
        Ok(())
    }

    fn is_in_indented_json(&self) -> bool {
        matches!(self.data[..], [b'{'] | [b'{', b'\n', ..])
    }

    fn add_data(&mut self, value: &[u8]) -> Result<(), AttemptError> {
        if !self.data.is_empty() {
            self.data.push(b'\n');
        }
        extend(&mut self.data, value)
    }

    fn dispatch(&mut self, sink: &mut FrameSink<'_>) -> Result<(), AttemptError> {
        let is_error = std::mem::take(&mut self.is_error);
        match utf8(self.data.trim_ascii())? {
            data if is_error => sink(Frame::Error(data))?,
            "" => {}
            data => sink(Frame::Event(data))?,
        }
        self.data.clear();
        Ok(())
    }
}

fn extend(buffer: &mut Vec<u8>, bytes: &[u8]) -> Result<(), AttemptError> {
    if buffer.len() + bytes.len() > MAX_FRAME_BYTES {
        return Err(AttemptError::TooLarge("frame", MAX_FRAME_BYTES));
    }
    buffer.extend_from_slice(bytes);
    Ok(())
}

fn utf8(bytes: &[u8]) -> Result<&str, AttemptError> {
    str::from_utf8(bytes).map_err(|error| AttemptError::Unreadable(error.to_string()))
}
