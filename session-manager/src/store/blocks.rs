//! Where the JSON of a record is: in its row, or compressed in a block with its neighbours.

use std::collections::HashMap;

use acp_schema::SessionId;
use rusqlite::Connection;
use zstd::zstd_safe::CParameter;

use super::{Fault, Result};

/// Records that are smaller together stay in their rows.
const MIN_BLOCK_BYTES: usize = 512;
/// Past this, the next event starts a new block. A note stays with the event that it repeats.
pub(super) const FULL_BLOCK_BYTES: usize = 256 * 1024;
const MAX_CACHED_BYTES: usize = 8 * 1024 * 1024;
const LEVEL: i32 = 3;

/// A record's `body`, `block` and `start` columns.
#[derive(Debug, Default)]
pub(super) struct Body {
    pub(super) json: String,
    pub(super) block: Option<i64>,
    pub(super) start: Option<i64>,
}

impl From<String> for Body {
    fn from(json: String) -> Self {
        Self {
            json,
            ..Self::default()
        }
    }
}

/// Collects the records of a batch, and moves them into blocks.
#[derive(Default)]
pub(super) struct Packer<'a> {
    /// For each session, the records of its next block and their size.
    open: HashMap<&'a SessionId, (Vec<&'a mut Body>, usize)>,
}

impl<'a> Packer<'a> {
    pub(super) fn add(
        &mut self,
        db: &Connection,
        session: &'a SessionId,
        body: &'a mut Body,
        is_event: bool,
    ) -> Result<()> {
        let (bodies, bytes) = self.open.entry(session).or_default();
        if is_event && *bytes > FULL_BLOCK_BYTES {
            *bytes = 0;
            pack(db, std::mem::take(bodies))?;
        }
        *bytes += body.json.len();
        bodies.push(body);
        Ok(())
    }

    pub(super) fn finish(self, db: &Connection) -> Result<()> {
        let mut large = self.open.into_values().filter(|it| it.1 >= MIN_BLOCK_BYTES);
        large.try_for_each(|(bodies, _)| pack(db, bodies))
    }
}

fn pack(db: &Connection, mut bodies: Vec<&mut Body>) -> Result<()> {
    let mut lines = String::new();
    for body in &mut bodies {
        body.start = Some(lines.len() as i64);
        // JSON has a line break only as white space, which a raw value may keep.
        lines.extend([&std::mem::take(&mut body.json).replace('\n', " "), "\n"]);
    }
    let mut compressor = zstd::bulk::Compressor::new(LEVEL)?;
    compressor.set_parameter(CParameter::ChecksumFlag(true))?;
    let key = db
        .prepare_cached("INSERT INTO blocks (data) VALUES (?)")?
        .insert([compressor.compress(lines.as_bytes())?])?;
    bodies.iter_mut().for_each(|body| body.block = Some(key));
    Ok(())
}

/// Reads the records of one query, and keeps the blocks that it has unpacked.
pub(super) struct Unpacker<'a> {
    db: &'a Connection,
    blocks: HashMap<i64, String>,
    bytes: usize,
}

impl<'a> Unpacker<'a> {
    pub(super) fn new(db: &'a Connection) -> Self {
        Self {
            db,
            blocks: HashMap::new(),
            bytes: 0,
        }
    }

    /// The JSON of a row that starts with the columns `body`, `block` and `start`.
    pub(super) fn json<'r>(&'r mut self, row: &'r rusqlite::Row<'_>) -> Result<&'r str> {
        let damaged = || Fault::Corrupt("a block of records cannot be read".into());
        let Some(key) = row.get(1)? else {
            return row.get_ref(0)?.as_str().map_err(|_| damaged());
        };
        if !self.blocks.contains_key(&key) {
            let sql = "SELECT (SELECT data FROM blocks WHERE key = ?)";
            let data: Option<Vec<u8>> =
                (self.db.prepare_cached(sql)?).query_row([key], |row| row.get(0))?;
            let lines =
                data.and_then(|data| String::from_utf8(zstd::decode_all(&*data).ok()?).ok());
            let lines = lines.ok_or_else(damaged)?;
            if self.bytes > MAX_CACHED_BYTES {
                (self.blocks, self.bytes) = (HashMap::new(), 0);
            }
            self.bytes += lines.len();
            self.blocks.insert(key, lines);
        }
        let start = usize::try_from(row.get::<_, i64>(2)?).ok();
        let rest = start.and_then(|start| self.blocks[&key].get(start..));
        rest.and_then(|it| it.lines().next()).ok_or_else(damaged)
    }
}

/// Deletes the blocks of a tree that no other tree shares. Call this before its records are deleted.
pub(super) fn delete_own(db: &Connection, root_key: i64, root_id: &SessionId) -> Result<()> {
    db.execute(
        "WITH own AS (SELECT key FROM sessions WHERE root_id = ?2)
         DELETE FROM blocks WHERE key IN (
                 SELECT block FROM events WHERE root = ?1
                 UNION ALL SELECT block FROM notes WHERE session IN own)
             AND NOT EXISTS (SELECT 1 FROM events WHERE block = blocks.key AND root != ?1)
             AND NOT EXISTS (SELECT 1 FROM notes WHERE block = blocks.key AND session NOT IN own)",
        (root_key, &*root_id.0),
    )?;
    Ok(())
}
