//! Emphasis, code and links within one line.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

use crate::tui::view::{
    style::*,
    text::{Row, span},
};

/// Keeps the parser from taking the line for a block of its own, such as HTML or a list.
const LEAD: &str = "x ";

pub fn render(text: &str, base: Style) -> Row {
    let source = format!("{LEAD}{text}");
    let (mut row, mut styles, mut links) = (Row::default(), vec![base], Vec::new());
    for (event, range) in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        let style = styles.last().copied().unwrap_or(base);
        let written = &source[range];
        // In talk of code this is a name, such as `__init__`, far more often than bold text.
        if matches!(event, Event::Start(Tag::Strong) | Event::End(TagEnd::Strong))
            && written.starts_with("__")
        {
            row.push_span(span("__", style));
            continue;
        }
        match event {
            Event::Start(tag) => styles.push(match tag {
                Tag::Emphasis => style.italic(),
                Tag::Strong => style.bold(),
                Tag::Strikethrough => style.crossed_out(),
                Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                    links.push(dest_url);
                    style.underlined()
                }
                _ => style,
            }),
            Event::End(tag) => {
                styles.pop();
                let url =
                    matches!(tag, TagEnd::Link | TagEnd::Image).then(|| links.pop()).flatten();
                let is_shown = |url: &str| row.spans.last().is_some_and(|last| last.content == url);
                if let Some(url) = url.filter(|url| !is_shown(url)) {
                    row.push_span(span(format!(" ({url})"), DIM));
                }
            }
            Event::Code(code) => row.push_span(span(&*code, style.patch(ACCENT))),
            Event::Text(text) => row.push_span(span(&*text, style)),
            _ => row.push_span(span(written, style)),
        }
    }
    if let Some(first) = row.spans.first_mut() {
        first.content = first.content.get(LEAD.len()..).unwrap_or_default().to_owned().into();
    }
    row
}
