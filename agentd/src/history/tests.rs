//! The properties that the design rests on, over random logs.

use proptest::{prelude::*, test_runner::RngSeed};
use protocol::{Status, StopReason};

use super::*;

/// Any event in any order, which covers every prefix of a real log and every damaged one.
fn event() -> impl Strategy<Value = Event> {
    let id = || "[abc]";
    let block = prop_oneof![
        "( |hi)?".prop_map(Block::text),
        id().prop_map(|id| Block::ToolUse(ToolUse { id, ..ToolUse::default() })),
        Just(Block::Other(Default::default())),
    ];
    let source = prop_oneof![Just(Source::Prompt), Just(Source::Steering), Just(Source::System)];
    prop_oneof![
        3 => source.prop_map(|source| Event::UserMessage(UserMessage::new(source, "do it"))),
        4 => prop::collection::vec(block, 0..4).prop_map(|content| {
            let (stop_reason, usage) = (StopReason::ToolUse, Usage::default());
            Event::AssistantMessage(AssistantMessage { content, stop_reason, usage, model: "m".into() })
        }),
        6 => id().prop_map(|tool_use_id| Event::ToolResult(ToolResult { tool_use_id, ..Default::default() })),
        1 => Just(end()),
        1 => (0..6usize).prop_map(|kept| Event::Compacted { summary: "gist".into(), kept }),
        1 => id().prop_map(|digest| Event::PrefixChanged { digest }),
    ]
}

fn end() -> Event {
    Event::RunFinished(RunFinished::without_answer("run", Status::Interrupted, "killed"))
}

fn fold(events: impl IntoIterator<Item = Event>) -> History {
    let mut history = History::default();
    events.into_iter().zip(1..).for_each(|(event, seq)| history.apply(seq, event));
    history
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_recovered_log_gives_each_call_its_result(log in prop::collection::vec(event(), 0..30)) {
        let closing = fold(log.clone()).unfinished_calls().into_iter().map(|call| Event::ToolResult(call.0));

        let history = fold(log.into_iter().chain(closing));

        let mut open = Vec::new();
        for message in &history.messages {
            let (results, content) = match &**message {
                Message::Results(results) => (&results[..], &[][..]),
                Message::Assistant { content, .. } => (&[][..], &content[..]),
                Message::User { .. } => (&[][..], &[][..]),
            };
            prop_assert_eq!(results.iter().map(|result| &result.tool_use_id).collect::<Vec<_>>(), open);
            prop_assert!(content.iter().filter_map(Block::as_text).all(|text| !text.trim().is_empty()));
            open = content.iter().filter_map(Block::as_call).map(|call| &call.id).collect();
        }
        prop_assert!(open.is_empty());
    }

    #[test]
    fn only_a_recorded_break_changes_earlier_messages(log in prop::collection::vec(event(), 0..30)) {
        let mut history = History::default();
        for (event, seq) in log.into_iter().zip(1..) {
            let before = history.messages.clone();
            let is_break = matches!(event, Event::Compacted { .. } | Event::PrefixChanged { .. });

            history.apply(seq, event);

            let is_signed = |message: &Arc<Message>| matches!(**message, Message::Assistant { stale: false, .. });
            match is_break {
                true => prop_assert!(!history.messages.iter().any(is_signed)),
                false => prop_assert!(history.messages.starts_with(&before)),
            }
        }
    }

    #[test]
    fn a_replay_gives_the_history_that_was_live(log in prop::collection::vec(event(), 0..30)) {
        let stored = |event| serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap();

        prop_assert_eq!(fold(log.iter().map(stored)), fold(log.clone()));
    }
}
