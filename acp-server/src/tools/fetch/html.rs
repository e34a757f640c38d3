//! Turns the main part of an HTML page into Markdown.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;
use html5ever::{ParseOpts, parse_document};
use markup5ever_rcdom::{Handle, Node, NodeData, RcDom};
use url::Url;

/// The converter is recursive.
const MAX_DEPTH: usize = 128;
/// Each row is padded to the widest one.
const MAX_COLUMNS: usize = 100;
/// Of nodes and attributes. The parser repeats each unclosed element in every later paragraph,
/// so a small page can have millions.
const MAX_SIZE: usize = 1_000_000;
/// The same for the elements that are open at one time.
const MAX_OPEN_SIZE: usize = 1024;
/// Of all attributes' values, once links are absolute.
const MAX_VALUE_BYTES: usize = 16 << 20;
/// The limits are checked after each piece.
const PIECE_BYTES: usize = 1024;
const TOO_COMPLEX: &str = "its HTML is too deeply nested or too complex";

/// Elements whose text is no part of what a page says.
const LEFT_OUT: [&str; 11] = [
    "button", "dialog", "iframe", "nav", "noscript", "script", "select", "style", "svg",
    "template", "title",
];

/// Stands at the element that the URL's fragment names. Unicode keeps it for such use.
const MARK: &str = "\u{fdd0}";

/// The text, and where in it the fragment of `base` leads. Links are made absolute against `base`.
/// The error is a cause, without a subject.
pub(super) fn to_markdown(
    html: &str,
    base: &Url,
    is_stopped: &dyn Fn() -> bool,
) -> Result<(String, usize), String> {
    let document = parse(html, is_stopped).ok_or(TOO_COMPLEX)?;
    let (mut fragment, mut base, mut value_bytes) = (base.fragment(), base.clone(), 0);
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
        if depth > MAX_DEPTH || is_too_wide || value_bytes > MAX_VALUE_BYTES {
            return Err(TOO_COMPLEX.to_owned());
        }
        node.children
            .borrow_mut()
            .retain(|child| !is_left_out(child));
        if tag(&node) == "pre" {
            keep_only_text(&node);
        } else if fragment
            .take_if(|it| attribute(&node, "id").as_deref() == Some(it))
            .is_some()
        {
            node.children.borrow_mut().insert(0, text_node(MARK));
        }
        value_bytes += resolve_links(&node, &base);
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
            "base" if let Some(Ok(url)) = attribute(&node, "href").map(|it| it.parse()) => {
                base = url
            }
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
    let markdown = markdown.map_err(|error| error.to_string())?;
    let before = markdown.split_once(MARK).unwrap_or_default().0;
    Ok((
        markdown.replace(MARK, ""),
        before.rfind('\n').map_or(0, |it| it + 1),
    ))
}

/// Links and emphasis in a code block would come out as Markdown inside its fence.
fn keep_only_text(pre: &Handle) {
    let (mut pending, mut text) = (vec![Rc::clone(pre)], String::new());
    while let Some(node) = pending.pop() {
        match &node.data {
            NodeData::Text { contents } => text += &contents.borrow(),
            _ if LEFT_OUT.contains(&tag(&node)) => continue,
            _ if tag(&node) == "br" => text += "\n",
            _ if tag(&node) == "div" && !text.is_empty() && !text.ends_with('\n') => text += "\n",
            _ => {}
        }
        pending.extend(node.children.borrow().iter().rev().cloned());
    }
    // The `code` element names the language.
    let code = pre
        .children
        .borrow()
        .iter()
        .find(|it| tag(it) == "code")
        .cloned();
    pre.children.replace(Vec::from_iter(code.clone()));
    code.as_ref()
        .unwrap_or(pre)
        .children
        .replace(vec![text_node(&text)]);
}

fn text_node(text: &str) -> Handle {
    Node::new(NodeData::Text {
        contents: RefCell::new(text.into()),
    })
}

/// `None` past a limit, or after a stop.
fn parse(mut html: &str, is_stopped: &dyn Fn() -> bool) -> Option<Handle> {
    let mut parser = parse_document(RcDom::default(), ParseOpts::default());
    let document = Rc::clone(&parser.tokenizer.sink.sink.document);
    // The most that may have been added since the last count, which takes long.
    let mut uncounted = 0;
    while !html.is_empty() {
        let piece;
        (piece, html) = html.split_at(html.floor_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        let open = OpenSize::default();
        parser.tokenizer.sink.trace_handles(&open);
        uncounted += open.0.get() * PIECE_BYTES / "<p>x".len();
        if uncounted > MAX_SIZE || html.is_empty() {
            uncounted = 0;
            (tree_size(&document) <= MAX_SIZE).then_some(())?;
        }
        (open.0.get() <= MAX_OPEN_SIZE && !is_stopped()).then_some(())?;
    }
    Some(parser.finish().document)
}

#[derive(Default)]
struct OpenSize(Cell<usize>);

impl Tracer for OpenSize {
    type Handle = Handle;

    fn trace_handle(&self, node: &Handle) {
        self.0.update(|size| size + own_size(node));
    }
}

fn own_size(node: &Handle) -> usize {
    match &node.data {
        NodeData::Element { attrs, .. } => 1 + attrs.borrow().len(),
        _ => 1,
    }
}

fn tree_size(root: &Handle) -> usize {
    let (mut pending, mut size) = (vec![Rc::clone(root)], 0);
    while let Some(node) = pending.pop() {
        size += own_size(&node);
        pending.extend(node.children.borrow().iter().cloned());
        if let NodeData::Element {
            template_contents, ..
        } = &node.data
        {
            pending.extend(template_contents.borrow().clone());
        }
    }
    size
}

fn is_left_out(node: &Handle) -> bool {
    let children = node.children.borrow();
    let is_symbol = |it: &Handle| match &it.data {
        NodeData::Text { contents } => !contents.borrow().contains(char::is_alphanumeric),
        _ => LEFT_OUT.contains(&tag(it)),
    };
    // The `#` or `¶` beside a heading, or a link that is only an icon.
    let href = attribute(node, "href").filter(|_| tag(node) == "a");
    let is_permalink = href.is_some_and(|it| {
        children.is_empty() || it.starts_with('#') && children.iter().all(is_symbol)
    });
    LEFT_OUT.contains(&tag(node))
        || is_permalink
        || attribute(node, "role").is_some_and(|it| it == "navigation")
        || attribute(node, "aria-hidden").is_some_and(|it| it == "true")
}

/// Keeps only the links that lead to another page. A tooltip only repeats its link.
/// Gives the size of all the values that are left.
fn resolve_links(node: &Handle, base: &Url) -> usize {
    let NodeData::Element { attrs, .. } = &node.data else {
        return 0;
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
    attrs.borrow().iter().map(|it| it.value.len()).sum()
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
