//! Turns the bytes of one response into events and a reply, without I/O.

use serde_json::value::RawValue;

use super::ToolSpec;
use super::draft::Draft;
use super::failure::Failure;
use super::framing::{Frame, Framer};
use super::model::{ModelEvent, Reply};
use super::wire::{self, Decode};
use crate::config::Provider;

pub(super) struct Reader<'a> {
    framer: Framer,
    decoder: Box<dyn Decode + 'a>,
    draft: Draft,
}

impl<'a> Reader<'a> {
    pub(super) fn new(provider: &Provider, tools: &'a [ToolSpec]) -> Self {
        Self {
            framer: Framer::default(),
            decoder: wire::decoder(provider.api, tools),
            draft: Draft::new(&provider.name),
        }
    }

    /// Reads one packet, and returns the reply if that held the end marker.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Result<Option<Reply>, Failure> {
        let Self {
            framer,
            decoder,
            draft,
        } = self;
        let read = framer.push(bytes, &mut |frame| decode(frame, decoder.as_mut(), draft));
        if self.draft.closed {
            // What follows the marker is no part of the reply, and cannot spoil it.
            return self.reply(Failure::cut_short()).map(Some);
        }
        read.map(|()| None)
    }

    /// Ends a body that had no end marker. `cause` is the failure if it was unfinished.
    pub(super) fn end(&mut self, cause: Failure) -> Result<Reply, Failure> {
        let Self {
            framer,
            decoder,
            draft,
        } = self;
        match framer.end(&mut |frame| decode(frame, decoder.as_mut(), draft)) {
            Ok(()) => self.reply(cause),
            // Half a frame says nothing against the server's format.
            Err(Failure::Unreadable(_)) => Err(cause),
            Err(failure) => Err(failure),
        }
    }

    /// The events of the bytes read so far, those before a failure included.
    pub(super) fn next_event(&mut self) -> Option<ModelEvent> {
        self.draft.next_event()
    }

    /// Whether more bytes could add to the next event.
    pub(super) fn can_join(&self) -> bool {
        self.draft.can_join()
    }

    fn reply(&mut self, if_unfinished: Failure) -> Result<Reply, Failure> {
        let finish = self.draft.finish.ok_or(if_unfinished)?;
        self.decoder.end(&mut self.draft)?;
        self.draft.take_reply(finish)
    }
}

fn decode(frame: Frame<'_>, decoder: &mut dyn Decode, draft: &mut Draft) -> Result<(), Failure> {
    match frame {
        _ if draft.closed => return Ok(()),
        Frame::Error(body) => return Err(Failure::reported(body)),
        Frame::Event("null" | "ping" | "keep-alive") => {}
        Frame::Event("[DONE]") => decoder.done(draft),
        Frame::Event(json) => decoder.frame(json, draft)?,
        Frame::Document(body) => decode_document(body, decoder, draft)?,
    }
    draft.check_size()
}

/// Reads an unstreamed reply, or a list of frames in an array or one after another.
fn decode_document(body: &str, decoder: &mut dyn Decode, draft: &mut Draft) -> Result<(), Failure> {
    let frames: Result<Vec<&RawValue>, _> = if body.starts_with('[') {
        serde_json::from_str(body)
    } else {
        serde_json::Deserializer::from_str(body)
            .into_iter()
            .collect()
    };
    let foreign = || Failure::Foreign(body.to_owned());
    let frames = frames.map_err(|error| {
        if error.is_eof() {
            Failure::cut_short()
        } else {
            foreign()
        }
    })?;
    for frame in frames {
        decoder
            .frame(frame.get(), draft)
            .map_err(|failure| match failure {
                Failure::Unreadable(_) => foreign(),
                other => other,
            })?;
        draft.check_size()?;
    }
    draft.finish.map(drop).ok_or_else(foreign)
}
