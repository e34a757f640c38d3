//! The `read` tool.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read as _};
use std::num::NonZeroUsize;

use acp_schema::{ToolCallUpdateFields, ToolKind};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::context::{Failure, Interruptible};
use super::{ToolContext, ToolOutput};
use crate::editor::files::{self, Purpose};
use crate::text::display::{MAX_OUTPUT_BYTES, clip, counted, with_notes};
use crate::text::encoding::{Encoding, decode_line};
use crate::workspace::{Target, Workspace, disk};

const MAX_LINES: usize = 2000;
const MAX_LINE_CHARS: usize = 2000;
/// Enough for one character more than is shown, however wide they are.
const MAX_LINE_BYTES: u64 = 4 * (MAX_LINE_CHARS as u64 + 1);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    #[serde(alias = "file_path")]
    path: String,
    offset: Option<usize>,
    limit: Option<NonZeroUsize>,
}

impl Read {
    pub(super) fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        let line = self.offset.and_then(|line| line.max(1).try_into().ok());
        workspace.file_row("Read", ToolKind::Read, &self.path, line)
    }

    pub(super) async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, Failure> {
        let target = cx.start_reading(&self.path).await?;
        let document = files::open(cx, &target, Purpose::Read).await?;
        cx.blocking(move |stop| {
            let page = match document {
                Some(document) => {
                    let text = document.text.ok_or_else(|| disk::missing(&target))?;
                    let mut page = self.page(&target, text.as_bytes())?;
                    if document.encoding == Encoding::Legacy {
                        page.notes.push("Not UTF-8; shown as Windows-1252.".into());
                    }
                    page
                }
                None => self.page(&target, stream(&target, stop)?)?,
            };
            Ok(ToolOutput::success(with_notes(&page.lines, &page.notes)))
        })
        .await
    }

    fn page(&self, target: &Target, mut reader: impl BufRead) -> Result<Page, Failure> {
        let failed = |error| target.io_failure(error);
        let first = self.offset.unwrap_or(1).max(1);
        let limit = self
            .limit
            .map_or(MAX_LINES, NonZeroUsize::get)
            .min(MAX_LINES);

        let mut number = 1;
        while number < first && reader.skip_until(b'\n').map_err(failed)? > 0 {
            number += 1;
        }
        let mut page = Page::default();
        let mut clipped = false;
        while let Some(line) = next_line(&mut reader).map_err(failed)? {
            let shown = clip(&line, MAX_LINE_CHARS);
            let numbered = format!("{number}\t{shown}\n");
            if number - first == limit || page.lines.len() + numbered.len() > MAX_OUTPUT_BYTES {
                let note = format!("More lines follow. Continue with offset={number}.");
                page.notes.push(note);
                break;
            }
            clipped |= shown != line;
            page.lines.push_str(&numbered);
            number += 1;
        }

        if clipped {
            page.notes.push(format!(
                "Lines ending in … are cut at {MAX_LINE_CHARS} characters. Use grep or bash for the rest."
            ));
        }
        match number - 1 {
            0 => page.notes.push("The file is empty.".to_owned()),
            total if page.lines.is_empty() => {
                let lines = counted(total, "line");
                return Err(target.failure(format!("has {lines}; offset {first} is past its end.")));
            }
            _ => {}
        }
        Ok(page)
    }
}

#[derive(Default)]
struct Page {
    lines: String,
    notes: Vec<String>,
}

/// The start of the next line, without its ending. The rest is skipped, not stored.
fn next_line(reader: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    if reader.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.pop_if(|byte| *byte == b'\n').is_some() {
        line.pop_if(|byte| *byte == b'\r');
    } else {
        reader.skip_until(b'\n')?;
    }
    Ok(Some(decode_line(&line)))
}

/// Opens a file that is too large to hold, judging it by its start.
fn stream(target: &Target, stop: &CancellationToken) -> Result<impl BufRead, Failure> {
    let failed = |error| target.io_failure(error);
    let file = File::open(&target.real).map_err(failed)?;
    let decoded = DecodeReaderBytesBuilder::new().build(Interruptible { file, stop });
    let mut start = Vec::new();
    let mut reader = BufReader::new(decoded);
    let sample = (&mut reader).take(MAX_LINE_BYTES).read_to_end(&mut start);
    sample.map_err(failed)?;
    if start.contains(&0) {
        return Err(disk::binary(target));
    }
    Ok(io::Cursor::new(start).chain(reader))
}
