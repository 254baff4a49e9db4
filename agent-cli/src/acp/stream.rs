//! Showing a reply's text exactly once. An editor can take nothing back, while a provider may
//! stream all of a reply, a part or none, and streams it again when a call is retried.

use crate::transcript::after_streamed;

/// Each method returns the text that the editor lacks.
#[derive(Default)]
pub struct Stream {
    /// What the editor has of this reply.
    shown: String,
    /// How much of `shown` the attempt that is going has produced.
    reached: usize,
}

impl Stream {
    pub fn delta(&mut self, text: &str) -> String {
        let ahead = &self.shown[self.reached..];
        if ahead.starts_with(text) {
            self.reached += text.len();
            return String::new();
        }
        let news = text.strip_prefix(ahead);
        self.shown.replace_range(self.reached.., text);
        self.reached = self.shown.len();
        news.map_or_else(|| anew(&self.shown), str::to_owned)
    }

    pub fn retry(&mut self) {
        self.reached = 0;
    }

    pub fn finish(&mut self, whole: &str) -> String {
        let Self { shown, .. } = std::mem::take(self);
        match after_streamed(whole, &shown) {
            Some(rest) => rest.to_owned(),
            None if whole.is_empty() => String::new(),
            None => anew(whole),
        }
    }
}

/// What was shown turned out wrong, so the text starts over in a paragraph of its own.
fn anew(text: &str) -> String {
    format!("\n\n{text}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(attempts: &[Vec<&str>], whole: &str) -> String {
        let (mut stream, mut shown) = (Stream::default(), String::new());
        for deltas in attempts {
            stream.retry();
            shown.extend(deltas.iter().map(|delta| stream.delta(delta)));
        }
        shown + &stream.finish(whole)
    }

    #[test]
    fn deltas_that_differ_from_the_reply() {
        assert_eq!(shown(&[vec!["one", "two"]], "one\ntwo!"), "onetwo!");
        assert_eq!(shown(&[vec!["working"]], "done"), "working\n\ndone");
        assert_eq!(
            shown(&[vec!["It is", " red"], vec!["It", " was"]], "It was"),
            "It is red\n\nIt was"
        );
    }

    proptest! {
        #[test]
        fn attempts_that_stream_any_start_of_the_reply_show_it_once(
            pieces in prop::collection::vec("[aé \n]{0,3}", 0..8),
            lengths in prop::collection::vec((0..9usize, 1..4usize), 0..4),
        ) {
            let deltas = |(length, size): (usize, usize)| -> Vec<String> {
                pieces[..length.min(pieces.len())].chunks(size).map(<[_]>::concat).collect()
            };
            let attempts: Vec<_> = lengths.into_iter().map(deltas).collect();
            let attempts: Vec<_> = attempts.iter().map(|one| one.iter().map(String::as_str).collect()).collect();
            prop_assert_eq!(shown(&attempts, &pieces.concat()), pieces.concat());
        }
    }
}
