//! A question: all that it is about, and the keys that answer it.

use protocol::{Approval, Decision, api::TrustStatus};

use super::{
    call::Place,
    diff,
    style::*,
    text::{Row, beside, hang, lines, row, span},
};

#[derive(Clone, Copy)]
pub enum Question<'a> {
    Call(&'a Approval),
    Trust(&'a TrustStatus),
}

/// A question as it is being put.
#[derive(Clone, Copy)]
pub struct Asking<'a> {
    pub question: Question<'a>,
    /// Its subject did not fit, and is in the scrollback.
    pub was_printed: bool,
    pub chosen: Option<Decision>,
}

const MARGIN: &str = "┃ ";

impl<'a> Question<'a> {
    pub fn id(self) -> &'a str {
        match self {
            Self::Call(call) => &call.approval_id,
            Self::Trust(status) => &status.digest,
        }
    }

    pub fn offers_always(self) -> bool {
        matches!(self, Self::Call(call) if !call.rules.is_empty())
    }

    /// Nothing is cut, since what is hidden could be what matters.
    pub fn subject(self, place: Place) -> Vec<Row> {
        let width = inside(place.width);
        let mut rows = Vec::new();
        match self {
            Self::Call(call) => {
                let is_plain = call.diff.is_some() || call.tool == "bash" || has_one_field(call);
                let about =
                    if is_plain { place.subject(&call.input) } else { format!("{:#}", call.input) };
                rows.extend(hang(
                    span(format!("{} ", call.tool), BOLD),
                    lines(&about, PLAIN),
                    width,
                ));
                rows.extend(call.diff.iter().flat_map(|text| diff::render(text, width)).flatten());
                rows.extend(lines(&call.reason, DIM));
            }
            Self::Trust(status) => {
                rows.push(row(
                    format!("The settings in {} ask for:", status.project.display()),
                    BOLD,
                ));
                for group in status.pending.chunk_by(|a, b| (&a.file, &a.why) == (&b.file, &b.why))
                {
                    let file =
                        group[0].file.strip_prefix(&status.project).unwrap_or(&group[0].file);
                    rows.push(row(format!("{} ({})", file.display(), group[0].why), DIM));
                    let wishes = group.iter().map(|one| lines(&one.what, PLAIN));
                    rows.extend(wishes.flat_map(|wish| hang(span("• ", DIM), wish, width)));
                }
            }
        }
        beside(span(MARGIN, ALERT), rows, place.width)
    }

    pub fn choices(self, chosen: Option<Decision>, width: usize) -> Vec<Row> {
        let choice = |decision, key: &str, meaning: String| {
            let style = if chosen == Some(decision) { BOLD.underlined() } else { PLAIN };
            hang(span(format!("  {key}  "), ALERT.bold()), lines(&meaning, style), inside(width))
        };
        let (title, rules) = match self {
            Self::Call(call) => (format!("Allow this {} call?", call.tool), &call.rules[..]),
            Self::Trust(_) => ("Trust this project?".into(), &[][..]),
        };
        let mut rows = vec![row(title, ALERT.bold())];
        rows.extend(choice(Decision::Allow, "y", "yes".into()));
        if !rules.is_empty() {
            rows.extend(choice(Decision::Always, "a", format!("always: {}", rules.join(", "))));
        }
        rows.extend(choice(Decision::Deny, "n", "no".into()));
        beside(span(MARGIN, ALERT), rows, width)
    }
}

fn has_one_field(call: &Approval) -> bool {
    call.input.as_object().is_some_and(|fields| fields.len() == 1)
}

fn inside(width: usize) -> usize {
    width.saturating_sub(2).max(1)
}
