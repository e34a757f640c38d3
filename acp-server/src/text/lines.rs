//! Splits a byte stream into lines, in bounded memory.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// How much of a line that is too long is kept, to tell which message it was.
const HEAD_BYTES: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Line {
    /// Without its line feed.
    Whole(Vec<u8>),
    TooLong {
        head: Vec<u8>,
    },
}

pub(crate) struct LineReader<R> {
    input: BufReader<R>,
    limit: usize,
    /// Whether the rest of a line that was too long is still to come.
    skipping: bool,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub(crate) fn new(input: R, limit: usize) -> Self {
        Self {
            input: BufReader::with_capacity(64 * 1024, input),
            limit,
            skipping: false,
        }
    }

    /// The next line, or `None` at the end. A line that is too long is reported
    /// as soon as it passes the limit, since it may never end.
    pub(crate) async fn next(&mut self) -> io::Result<Option<Line>> {
        while self.skipping {
            let piece = self.read_line(64 * 1024).await?;
            self.skipping = piece.last().is_some_and(|last| *last != b'\n');
        }
        let mut line = self.read_line(self.limit + 1).await?;
        if line.is_empty() {
            return Ok(None);
        }
        line.pop_if(|last| *last == b'\n');
        if line.len() <= self.limit {
            return Ok(Some(Line::Whole(line)));
        }
        self.skipping = true;
        let head = line[..HEAD_BYTES.min(self.limit)].to_vec();
        Ok(Some(Line::TooLong { head }))
    }

    async fn read_line(&mut self, max_bytes: usize) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.input)
            .take(max_bytes as u64)
            .read_until(b'\n', &mut line)
            .await?;
        Ok(line)
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(27), ..ProptestConfig::default() })]

        #[test]
        fn any_bytes_split_anywhere_give_their_lines(
            bytes in prop::collection::vec(prop_oneof![5 => any::<u8>(), 1 => Just(b'\n')], 0..200),
            split: prop::sample::Index,
        ) {
            const LIMIT: usize = 8;
            let (first, second) = bytes.split_at(split.index(bytes.len() + 1));
            let mut reader = LineReader::new(first.chain(second), LIMIT);
            for line in bytes.split_inclusive(|byte| *byte == b'\n') {
                let expected = match line.strip_suffix(b"\n").unwrap_or(line) {
                    line if line.len() > LIMIT => Line::TooLong { head: line[..LIMIT].to_vec() },
                    line => Line::Whole(line.to_vec()),
                };
                prop_assert_eq!(block_on(reader.next()).unwrap(), Some(expected));
            }
            prop_assert_eq!(block_on(reader.next()).unwrap(), None);
        }
    }
}
