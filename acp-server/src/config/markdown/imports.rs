//! The `@path` imports and the comments in a file of instructions.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// The text without its block comments, and each word after an `@` that is not in code.
pub(super) fn scan(text: &str) -> (String, Vec<&str>) {
    let (mut kept, mut words) = (String::new(), Vec::new());
    // How far the text has been copied, and how far it has been searched.
    let (mut copied, mut searched) = (0, 0);
    for (event, range) in Parser::new(text).into_offset_iter() {
        let skipped = match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => range,
            Event::Start(Tag::HtmlBlock) if let Some(comment) = comment_in(text, &range) => {
                kept += &text[copied..comment.start];
                copied = comment.end;
                comment
            }
            _ => continue,
        };
        words.extend(imports_in(&text[searched..skipped.start.max(searched)]));
        searched = skipped.end.max(searched);
    }
    words.extend(imports_in(&text[searched..]));
    (kept + &text[copied..], words)
}

/// Other text may follow a comment on its last line.
fn comment_in(text: &str, block: &Range<usize>) -> Option<Range<usize>> {
    let html = text[block.clone()].trim_start();
    let start = block.end - html.len();
    let length = html.find("-->").filter(|_| html.starts_with("<!--"))? + "-->".len();
    Some(start..start + length)
}

fn imports_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split_whitespace();
    let paths = words.filter_map(|it| it.trim_start_matches(['(', '[', '*']).strip_prefix('@'));
    let paths = paths.filter_map(|it| it.split(['#', ']']).next());
    paths.map(|it| it.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_found_outside_code_and_comments() {
        let text = "@a_b_c.md, see (@../d.md#top) or **@~/e**. Not me@f.md or `x @g.md`.\n\n\
            ```\n@h.md\n<!-- code -->\n```\n\n<!-- a note\n@i.md -->Kept @j.md\n\n- @k.md";
        let (kept, words) = scan(text);
        assert_eq!(words, ["a_b_c.md", "../d.md", "~/e", "j.md", "k.md"]);
        assert_eq!(kept, text.replace("<!-- a note\n@i.md -->", ""));
    }
}
