//! Turns the bytes of one response into events and a reply, without I/O.

use serde_json::value::RawValue;

use super::framing::{Frame, Framer};
use crate::config::Provider;
use crate::models::wire::Decoder;
use crate::models::wire::builder::ReplyBuilder;
use crate::models::wire::error::AttemptError;
use crate::models::{ModelReply, ToolSpec, apis};

pub(super) struct ReplyReader<'a> {
    framer: Framer,
    decoder: Box<dyn Decoder + 'a>,
    /// Has the events of the bytes read so far, those before a failure included.
    pub(super) reply: ReplyBuilder,
}

impl<'a> ReplyReader<'a> {
    pub(super) fn new(provider: &Provider, tools: &'a [ToolSpec]) -> Self {
        Self {
            framer: Framer::default(),
            decoder: (apis::spec(provider.api).decoder)(tools),
            reply: ReplyBuilder::new(&provider.name),
        }
    }

    /// Reads one packet, and returns the reply if the packet held the end marker.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Result<Option<ModelReply>, AttemptError> {
        let mut sink = |frame: Frame<'_>| decode(frame, &mut *self.decoder, &mut self.reply);
        let read = self.framer.push(bytes, &mut sink);
        if self.reply.closed {
            // Errors after the end marker are ignored: those bytes are not part of the reply.
            return self.finish(AttemptError::truncated()).map(Some);
        }
        read.map(|()| None)
    }

    /// Ends a body that had no end marker. Fails with `cause` if the reply is unfinished.
    pub(super) fn end(&mut self, cause: AttemptError) -> Result<ModelReply, AttemptError> {
        let mut sink = |frame: Frame<'_>| decode(frame, &mut *self.decoder, &mut self.reply);
        match self.framer.end(&mut sink) {
            Ok(()) => self.finish(cause),
            // A truncated frame does not mean that the server's format is wrong.
            Err(AttemptError::Unreadable(_)) => Err(cause),
            Err(failure) => Err(failure),
        }
    }

    fn finish(&mut self, if_unfinished: AttemptError) -> Result<ModelReply, AttemptError> {
        let finish = self.reply.finish.ok_or(if_unfinished)?;
        self.decoder.end(&mut self.reply)?;
        self.reply.take_reply(finish)
    }
}

fn decode(
    frame: Frame<'_>,
    decoder: &mut dyn Decoder,
    reply: &mut ReplyBuilder,
) -> Result<(), AttemptError> {
    match frame {
        _ if reply.closed => return Ok(()),
        Frame::Error(body) => return Err(AttemptError::reported(body)),
        Frame::Event("null" | "ping" | "keep-alive") => {}
        Frame::Event("[DONE]") => decoder.done(reply),
        Frame::Event(json) => decoder.frame(json, reply)?,
        Frame::Document(body) => decode_document(body, decoder, reply)?,
    }
    reply.check_size()
}

/// Reads an unstreamed reply, or a list of frames in an array or one after another.
fn decode_document(
    body: &str,
    decoder: &mut dyn Decoder,
    reply: &mut ReplyBuilder,
) -> Result<(), AttemptError> {
    let frames: Result<Vec<&RawValue>, _> = if body.starts_with('[') {
        serde_json::from_str(body)
    } else {
        serde_json::Deserializer::from_str(body)
            .into_iter()
            .collect()
    };
    let not_a_reply = || AttemptError::NotAReply(body.to_owned());
    let frames = frames.map_err(|error| {
        if error.is_eof() {
            AttemptError::truncated()
        } else {
            not_a_reply()
        }
    })?;
    for frame in frames {
        decoder
            .frame(frame.get(), reply)
            .map_err(|failure| match failure {
                AttemptError::Unreadable(_) => not_a_reply(),
                other => other,
            })?;
        reply.check_size()?;
    }
    reply.finish.map(drop).ok_or_else(not_a_reply)
}
