//! Turns the main part of an HTML page into Markdown.

use std::rc::Rc;

use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, parse_document};
use markup5ever_rcdom::{Handle, NodeData, RcDom};
use url::Url;

/// The converter is recursive.
const MAX_DEPTH: usize = 128;
/// Each row is padded to the widest one.
const MAX_COLUMNS: usize = 100;
/// Parsing deeply nested HTML takes quadratic time, so it is done in pieces that can be stopped.
const PIECE_BYTES: usize = 4096;

/// Elements whose text is no part of what a page says.
const LEFT_OUT: [&str; 11] = [
    "button", "dialog", "head", "iframe", "nav", "noscript", "script", "select", "style", "svg",
    "template",
];

/// Links are made absolute against `base`. The error is a cause, without a subject.
pub(super) fn to_markdown(
    html: &str,
    base: &Url,
    is_stopped: &dyn Fn() -> bool,
) -> Result<String, String> {
    let (mut parser, mut rest) = (parse_document(RcDom::default(), ParseOpts::default()), html);
    while !rest.is_empty() && !is_stopped() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
    }
    let document = parser.finish().document;

    let (mut mains, mut articles) = (Vec::new(), Vec::new());
    let mut pending = vec![(Rc::clone(&document), 0)];
    while let Some((node, depth)) = pending.pop() {
        let is_too_wide = tag(&node) == "tr"
            && node
                .children
                .borrow()
                .iter()
                .filter(|it| !tag(it).is_empty())
                .count()
                > MAX_COLUMNS;
        if depth > MAX_DEPTH || is_too_wide {
            return Err(format!(
                "its HTML is over {MAX_DEPTH} elements deep or {MAX_COLUMNS} columns wide"
            ));
        }
        node.children
            .borrow_mut()
            .retain(|child| !is_left_out(child));
        resolve_links(&node, base);
        pending.extend(
            node.children
                .borrow()
                .iter()
                .rev()
                .map(|it| (Rc::clone(it), depth + 1)),
        );
        match tag(&node) {
            tag if tag == "main" || attribute(&node, "role").is_some_and(|it| it == "main") => {
                mains.push(node)
            }
            "article" => articles.push(node),
            _ => {}
        }
    }
    let only_article = articles.first().filter(|_| articles.len() == 1);
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).build();
    let markdown = converter.convert(mains.first().or(only_article).unwrap_or(&document));
    markdown.map_err(|error| error.to_string())
}

fn is_left_out(node: &Handle) -> bool {
    let children = node.children.borrow();
    let is_symbol = |it: &Handle| match &it.data {
        NodeData::Text { contents } => !contents.borrow().contains(char::is_alphanumeric),
        _ => LEFT_OUT.contains(&tag(it)),
    };
    // The `#` or `¶` beside a heading.
    let is_permalink = attribute(node, "href").is_some_and(|it| it.starts_with('#'))
        && children.iter().all(is_symbol);
    LEFT_OUT.contains(&tag(node))
        || is_permalink
        || attribute(node, "role").is_some_and(|it| it == "navigation")
        || attribute(node, "aria-hidden").is_some_and(|it| it == "true")
}

/// Keeps only the links that lead to another page. A tooltip only repeats its link.
fn resolve_links(node: &Handle, base: &Url) {
    let NodeData::Element { attrs, .. } = &node.data else {
        return;
    };
    attrs.borrow_mut().retain_mut(|it| match &*it.name.local {
        "href" | "src" => {
            let url = base
                .join(&it.value)
                .ok()
                .filter(|_| !it.value.starts_with('#'));
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"));
            url.map(|url| it.value = url.as_str().into()).is_some()
        }
        name => name != "title",
    });
}

/// Empty for anything but an element.
fn tag(node: &Handle) -> &str {
    match &node.data {
        NodeData::Element { name, .. } => &name.local,
        _ => "",
    }
}

fn attribute(node: &Handle, name: &str) -> Option<String> {
    let NodeData::Element { attrs, .. } = &node.data else {
        return None;
    };
    let attrs = attrs.borrow();
    attrs
        .iter()
        .find(|it| &*it.name.local == name)
        .map(|it| it.value.to_string())
}
