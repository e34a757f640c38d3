//! The `read` tool.

use std::io::{self, BufRead, BufReader, Read as _};
use std::num::NonZeroUsize;
use std::ops::Range;

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::tool::{Effect, Tool, file_row, integer};
use super::{ToolContext, ToolError, ToolOutput, image};
use crate::editor::files::{self, OpenFor, STALE_BUFFER};
use crate::os::stoppable::StoppableFile;
use crate::text::cut::clip;
use crate::text::display::{MAX_OUTPUT_BYTES, counted, with_notes};
use crate::text::encoding::{INVALID_BYTES, decoding};
use crate::text::keys::KeyFilter;
use crate::text::line_endings::{LfReader, to_lf};
use crate::workspace::disk::OnDisk;
use crate::workspace::seen::{SeenLines, Version};
use crate::workspace::{FileError, Target, Workspace, disk, pinned};

const MAX_LINES: usize = 2000;
pub(super) const MAX_LINE_CHARS: usize = 2000;
/// Enough for one character more than is shown, however wide they are.
const MAX_LINE_BYTES: u64 = 4 * (MAX_LINE_CHARS as u64 + 1);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadTool {
    #[serde(alias = "file_path")]
    path: String,
    offset: Option<usize>,
    limit: Option<NonZeroUsize>,
}

impl Tool for ReadTool {
    const NAME: &str = "read";
    const EFFECT: Effect = Effect::Reads;
    const DESCRIPTION: &str =
        "Read a text file or an image. The line numbers and their tabs are not in the file.";
    const REQUIRED: &[&str] = &["path"];

    fn properties() -> Value {
        json!({
            "path": {"type": "string"},
            "offset": integer("A line, from 1"),
            "limit": {"type": "integer"},
        })
    }

    fn row(&self, workspace: &Workspace) -> ToolCallUpdateFields {
        let line = self.offset.and_then(|line| line.max(1).try_into().ok());
        file_row(workspace, "Read", ToolKind::Read, &self.path, line)
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let target = cx.start_reading(&self.path).await?;
        let extension = target.real.extension().unwrap_or_default();
        if (image::EXTENSIONS.iter()).any(|it| extension.eq_ignore_ascii_case(it)) {
            return cx.blocking(move |_| Ok(read_image(&target)?)).await;
        }
        let buffers = cx.workspace.buffers();
        let document = files::open(cx.editor, buffers, cx.stop, &target, OpenFor::Read).await?;
        let workspace = cx.workspace.clone();
        cx.blocking(move |stop| {
            let keys = workspace.keys();
            let (mut page, version, has_invalid_bytes) = match document {
                Some(document) => {
                    let text = document.text.ok_or_else(|| disk::missing(&target))?;
                    let mut page = self.page(&target, to_lf(&text).as_bytes(), keys)?;
                    page.notes
                        .extend(document.has_stale_buffer.then(|| STALE_BUFFER.to_owned()));
                    (page, Some(Version::of(&text)), document.has_invalid_bytes)
                }
                None => {
                    let page = self.page(&target, stream(&target, stop)?, keys)?;
                    let has_invalid_bytes = page.lines.contains('\u{fffd}');
                    (page, None, has_invalid_bytes)
                }
            };
            page.notes
                .extend(has_invalid_bytes.then(|| INVALID_BYTES.to_owned()));
            Ok(ToolOutput {
                seen: version.map(|version| SeenLines::new(&target.real, version, page.intact)),
                ..ToolOutput::success(with_notes(&page.lines, &page.notes))
            })
        })
        .await
    }
}

impl ReadTool {
    /// The lines that `offset` and `limit` select, numbered.
    fn page(
        &self,
        target: &Target,
        mut reader: impl BufRead,
        keys: &KeyFilter,
    ) -> Result<Page, FileError> {
        let failed = |error| target.io_error(error);
        let first = self.offset.unwrap_or(1).max(1);
        let limit = self
            .limit
            .map_or(MAX_LINES, NonZeroUsize::get)
            .min(MAX_LINES);

        let mut number = 1;
        while number < first && reader.skip_until(b'\n').map_err(failed)? > 0 {
            number += 1;
        }
        let mut page = Page {
            intact: first - 1..first - 1,
            ..Page::default()
        };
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
            if page.intact.end + 1 == number && shown == line && !keys.finds(&line) {
                page.intact.end = number;
            }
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
                return Err(target.error(format!("has {lines}; offset {first} is past its end.")));
            }
            _ => {}
        }
        Ok(page)
    }
}

fn read_image(target: &Target) -> Result<ToolOutput, FileError> {
    let shown = match disk::load(target)? {
        OnDisk::Missing => return Err(disk::missing(target)),
        OnDisk::TooLarge => Err(image::too_large()),
        OnDisk::Bytes(bytes) => image::show(&bytes),
    };
    shown.map_err(|why| target.error(why))
}

#[derive(Default)]
struct Page {
    lines: String,
    notes: Vec<String>,
    /// The first lines, as long as each is shown as it is. They are counted from 0.
    intact: Range<usize>,
}

/// The start of the next line, without its ending. The rest is skipped, not stored.
fn next_line(reader: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    if reader.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.pop_if(|byte| *byte == b'\n').is_none() {
        reader.skip_until(b'\n')?;
    }
    Ok(Some(String::from_utf8_lossy(&line).into_owned()))
}

/// Opens a file that is too large for memory. Only its start is checked for binary data.
fn stream(target: &Target, stop: &CancellationToken) -> Result<impl BufRead, FileError> {
    let failed = |error| target.io_error(error);
    let file = pinned::open(&target.real).map_err(failed)?;
    let decoded = LfReader::new(decoding(StoppableFile { file, stop }));
    let mut start = Vec::new();
    let mut reader = BufReader::new(decoded);
    let sample = (&mut reader).take(MAX_LINE_BYTES).read_to_end(&mut start);
    sample.map_err(failed)?;
    if start.contains(&0) {
        return Err(disk::binary(target));
    }
    Ok(io::Cursor::new(start).chain(reader))
}
