//! Lines up text in columns.

use std::io::{self, IsTerminal, Write};

use console::{Alignment, Term, measure_text_width, pad_str};

use super::text::fit;

/// Prints rows of safe, one-line cells. A column that is empty throughout is
/// left out, and on a terminal each row is cut to its width.
pub(crate) fn print<const N: usize>(out: &mut impl Write, rows: &[[String; N]]) -> io::Result<()> {
    let room = match io::stdout().is_terminal() {
        true => Term::stdout().size().1.into(),
        false => usize::MAX,
    };
    let mut lines = lay_out(rows).into_iter();
    lines.try_for_each(|line| writeln!(out, "{}", fit(&line, room)))
}

fn lay_out<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        let cells = rows.iter().map(|row| measure_text_width(&row[column]));
        cells.max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
        let cells = cells.map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_an_empty_one_is_left_out() {
        let rows = [["日本", "", "a"], ["b", "", "c"]].map(|row| row.map(str::to_owned));
        assert_eq!(lay_out(&rows), ["日本  a", "b     c"]);
    }
}
