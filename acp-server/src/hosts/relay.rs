//! Reads a channel's streams: finds marks in them, and turns one path into another.

use bstr::ByteSlice;
use memchr::memmem;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// Of what a login prints before our first reply.
const MAX_NOISE_BYTES: u64 = 1 << 20;

/// A text to replace, which is not empty, and its replacement.
pub(super) type Swap<'a> = (&'a [u8], &'a [u8]);

/// Reads up to the end of `mark`. `None` if that does not come.
pub(super) async fn skip_past(from: &mut (impl AsyncBufRead + Unpin), mark: &[u8]) -> Option<()> {
    let mut bounded = from.take(MAX_NOISE_BYTES);
    relay(&mut bounded, &mut tokio::io::sink(), None, Some(mark)).await
}

/// Copies up to `mark`, and leaves what follows it in `from`. `None` if `from` ends first.
/// It reads on when nobody reads `to` any more.
pub(super) async fn relay(
    from: &mut (impl AsyncBufRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
    swap: Option<Swap<'_>>,
    mark: Option<&[u8]>,
) -> Option<()> {
    // Between reads, it has only the bytes that may begin the mark or the text to replace.
    let mut pending = Vec::new();
    loop {
        let new = from.fill_buf().await.unwrap_or_default();
        let (held, length) = (pending.len(), new.len());
        pending.extend_from_slice(new);
        let found = mark.and_then(|mark| Some((memmem::find(&pending, mark)?, mark.len())));
        from.consume(found.map_or(length, |(start, length)| start + length - held));
        let ready = match found {
            Some((start, _)) => start,
            None if length == 0 => pending.len(),
            None => {
                let patterns = swap.map(|it| it.0).into_iter().chain(mark);
                let unfinished = patterns.map(|it| unfinished_match(&pending, it));
                pending.len() - unfinished.max().unwrap_or(0)
            }
        };
        let ready = Vec::from_iter(pending.drain(..ready));
        let swapped = swap.map(|(old, new)| ready.replace(old, new));
        _ = to.write_all(&swapped.unwrap_or(ready)).await;
        if found.is_some() || length == 0 {
            return found.map(drop);
        }
    }
}

/// How many bytes at the end of `text` begin `pattern`, and belong to no whole match.
fn unfinished_match(text: &[u8], pattern: &[u8]) -> usize {
    let matched = memmem::find_iter(text, pattern).last();
    let rest = &text[matched.map_or(0, |start| start + pattern.len())..];
    let mut lengths = (1..pattern.len()).rev();
    lengths
        .find(|length| rest.ends_with(&pattern[..*length]))
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tokio::io::BufReader;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(27), ..ProptestConfig::default() })]

        #[test]
        fn the_result_does_not_depend_on_how_the_stream_is_cut(
            text in "(/a|/b|/a/b/a|#|#en|x){0,12}",
            has_mark: bool,
            capacity in 1..12_usize,
        ) {
            let stream = format!("{text}{}", if has_mark { "#endrest" } else { "" });
            let (mut from, mut to) = (BufReader::with_capacity(capacity, stream.as_bytes()), Vec::new());

            let found = relay(&mut from, &mut to, Some((b"/a/b/a", b"HERE")), Some(b"#end"));

            prop_assert_eq!(found.now_or_never().unwrap().is_some(), has_mark);
            prop_assert_eq!(to.to_str().unwrap(), text.replace("/a/b/a", "HERE"));
            let mut rest = String::new();
            from.read_to_string(&mut rest).now_or_never().unwrap().unwrap();
            prop_assert_eq!(rest, if has_mark { "rest" } else { "" });
        }
    }
}
