//! Markdown as wrapped and styled lines, whole or block by block as it streams.

use console::{Alignment, Style, measure_text_width, pad_str};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::cli::terminal::text::printable;

fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS)
}

/// The length of the blocks at the start of `text` that no further text can change.
pub(super) fn finished_length(text: &str) -> usize {
    let lines = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
    let (mut depth, mut last_block) = (0, 0);
    for (event, range) in parser(lines).into_offset_iter() {
        if depth == 0 {
            last_block = range.start;
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    lines[..last_block].rfind('\n').map_or(0, |end| end + 1)
}

/// Text is wrapped at `width`. Code is not, so that it can be copied.
pub(super) fn render(text: &str, width: usize) -> Vec<String> {
    let mut renderer = Renderer {
        width,
        ..Renderer::default()
    };
    parser(&printable(&text.replace('\r', ""))).for_each(|event| renderer.follow(event));
    renderer.lines
}

#[derive(Default)]
struct Renderer {
    width: usize,
    lines: Vec<String>,
    /// The text of the open paragraph, heading or cell.
    text: String,
    styles: Vec<Style>,
    /// For each enclosing quote or list item, what starts its next line and its later lines.
    margins: Vec<(String, String)>,
    /// For each enclosing list, its next number if it has numbers.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    table: Vec<Vec<String>>,
    is_code: bool,
}

impl Renderer {
    fn follow(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) if self.is_code => self.text += &text,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.add(&text, self.style())
            }
            Event::Code(code) if console::colors_enabled_stderr() => {
                self.add(&code, self.style().cyan())
            }
            Event::Code(code) => self.text += &format!("`{code}`"),
            // Models end a line where they mean one to end.
            Event::SoftBreak | Event::HardBreak => self.text.push('\n'),
            Event::TaskListMarker(is_done) => self.text += if is_done { "[x] " } else { "[ ] " },
            Event::Rule => {
                self.begin_block();
                self.push_line(&"─".repeat(self.width.min(40)));
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Strong => self.styles.push(self.style().bold()),
            Tag::Emphasis => self.styles.push(self.style().italic()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(printable(&dest_url))
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            Tag::TableCell => {}
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                    _ => "• ".to_owned(),
                };
                let indent = " ".repeat(measure_text_width(&marker));
                self.margins.push((marker, indent));
            }
            block => {
                self.begin_block();
                match block {
                    Tag::Heading { .. } => self.styles.push(self.style().bold().underlined()),
                    Tag::BlockQuote(_) => self.margins.push(("│ ".into(), "│ ".into())),
                    Tag::List(first) => self.lists.push(first),
                    Tag::CodeBlock(_) => self.is_code = true,
                    _ => {}
                }
            }
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis => drop(self.styles.pop()),
            TagEnd::Link | TagEnd::Image => {
                let url = self.links.pop().unwrap_or_default();
                if !self.text.contains(&url) {
                    self.add(&format!(" ({url})"), self.style().dim());
                }
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.text);
                self.table
                    .last_mut()
                    .into_iter()
                    .for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => self.push_table(),
            TagEnd::CodeBlock => {
                self.is_code = false;
                for line in std::mem::take(&mut self.text).lines() {
                    self.push_line(&self.style().cyan().apply_to(line).to_string());
                }
            }
            block => {
                self.push_text();
                match block {
                    TagEnd::Heading(_) => drop(self.styles.pop()),
                    TagEnd::BlockQuote(_) | TagEnd::Item => drop(self.margins.pop()),
                    TagEnd::List(_) => drop(self.lists.pop()),
                    _ => {}
                }
            }
        }
    }

    fn style(&self) -> Style {
        (self.styles.last().cloned()).unwrap_or_else(|| Style::new().for_stderr())
    }

    /// Each word is styled alone, so that no style runs on past the end of a line.
    /// An entity such as `&#27;` has become a control character by now.
    fn add(&mut self, text: &str, style: Style) {
        let text = printable(text).replace('\t', "    ");
        let words = text.split(' ').map(|word| match word {
            "" => String::new(),
            word => style.apply_to(word).to_string(),
        });
        self.text += &words.collect::<Vec<_>>().join(" ");
    }

    fn begin_block(&mut self) {
        self.push_text();
        if self.lists.is_empty() && self.lines.last().is_some_and(|line| !line.is_empty()) {
            self.lines.push(String::new());
        }
    }

    fn push_text(&mut self) {
        let text = std::mem::take(&mut self.text);
        let margin: usize = self
            .margins
            .iter()
            .map(|it| measure_text_width(&it.1))
            .sum();
        if !text.is_empty() {
            let rows = textwrap::wrap(text.trim_end(), self.width.saturating_sub(margin).max(10));
            rows.iter().for_each(|row| self.push_line(row));
        }
    }

    fn push_line(&mut self, text: &str) {
        let margins = self.margins.iter_mut().take(self.width / 4);
        let margin: String = margins
            .map(|(next, later)| std::mem::replace(next, later.clone()))
            .collect();
        self.lines.push(margin + text);
    }

    /// In columns if they fit. If not, each row is a list of its cells under their headings.
    fn push_table(&mut self) {
        let rows = std::mem::take(&mut self.table);
        let Some((headings, body)) = rows.split_first() else {
            return;
        };
        let widest = |column| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(|it: &String| measure_text_width(it))
                .max()
        };
        let widths: Vec<_> = (0..headings.len()).filter_map(widest).collect();
        if widths.iter().map(|width| width + 2).sum::<usize>() > self.width + 2 && !body.is_empty()
        {
            for row in body {
                self.begin_block();
                let cells = headings.iter().zip(row);
                self.text = cells
                    .map(|(heading, cell)| format!("{heading}: {cell}\n"))
                    .collect();
            }
            return self.push_text();
        }
        let rule = widths.iter().map(|width| "─".repeat(*width)).collect();
        for row in [headings, &rule].into_iter().chain(body) {
            let cells = row.iter().zip(&widths);
            let cells = cells.map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None));
            self.push_line(cells.collect::<Vec<_>>().join("  ").trim_end());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(text: &str, width: usize) -> String {
        console::strip_ansi_codes(&render(text, width).join("\n")).into_owned()
    }

    #[test]
    fn markup_goes_and_all_text_stays() {
        let text = "# Title\n\n2 * 3 * 4 is **bold** in Vec<T>, [see](http://a.b)\n\n\
                    3. one two three four five\n   - inner\n4. next\n\n```rs\nlet a  = a long line of code;\n```";
        let expected = "Title\n\n2 * 3 * 4 is bold in\nVec<T>, see\n(http://a.b)\n\n\
                        3. one two three\n   four five\n   • inner\n4. next\n\nlet a  = a long line of code;";
        assert_eq!(plain(text, 20), expected);
    }

    #[test]
    fn a_table_has_columns_only_if_they_fit() {
        let table = "| Name | 数 |\n|-|-|\n| parser | 12 |";
        assert_eq!(plain(table, 10), "Name    数\n──────  ──\nparser  12");
        assert_eq!(
            plain(&table.replace("parser", "p a r s e r"), 12),
            "Name: p a r\ns e r\n数: 12"
        );
    }

    #[test]
    fn no_escape_code_gets_through() {
        let lines = render("a\x1b[2J &#27;[2J [x](u&#27;[2J)\n```\n\x1b[2J", 80).concat();
        assert_eq!(
            (lines.matches('␛').count(), lines.contains("\x1b[2J")),
            (4, false)
        );
    }

    #[test]
    fn a_block_is_finished_once_the_next_has_a_whole_line() {
        for (finished, open) in [
            ("", "a\n\nb"),
            ("a\n\n", "b\n"),
            ("a\n", "```\nb\n\nc\n"),
            ("", "- a\n\n- b\n"),
        ] {
            assert_eq!(
                finished_length(&format!("{finished}{open}")),
                finished.len()
            );
        }
    }
}
