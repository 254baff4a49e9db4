//! The fold, on events written as the daemon sends them.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn fold(events: impl IntoIterator<Item = Value>) -> (State, Vec<Entry>) {
    let (mut state, mut finished) = (State::default(), Vec::new());
    for event in events {
        state.apply(serde_json::from_value(event).unwrap(), &mut finished);
    }
    (state, finished)
}

fn delta(text: &str) -> Value {
    json!({"type": "text_delta", "text": text})
}

fn message(blocks: &[&str]) -> Value {
    let content: Vec<_> = blocks.iter().map(|text| json!({"type": "text", "text": text})).collect();
    let usage = json!({"input_tokens": 10, "output_tokens": 2});
    json!({"type": "assistant_message", "content": content, "stop_reason": "end_turn", "usage": usage})
}

fn text_of(events: impl IntoIterator<Item = Value>) -> String {
    let text = |entry| if let Entry::Text(text) = entry { Some(text) } else { None };
    fold(events).1.into_iter().filter_map(text).collect()
}

#[test]
fn a_reply_is_shown_once_whatever_its_deltas_were() {
    let joined = json!({"type": "caught_up", "state": "running", "clients": 2});
    let retry = json!({"type": "retrying", "attempt": 1, "delay_ms": 0, "reason": "lost"});
    assert_eq!(text_of([message(&["a\nb"])]), "a\nb");
    assert_eq!(text_of([delta("thinking"), message(&["a"])]), "a");
    assert_eq!(text_of([delta("ab\n"), delta("c"), message(&["a", "b\nc"])]), "ab\nc");
    assert_eq!(text_of([joined, delta("b\nc"), message(&["a\nb\nc"])]), "a\nb\nc");
    assert_eq!(text_of([delta("wro"), retry, delta("a\n"), message(&["a\nb"])]), "a\nb");
}

#[test]
fn the_bill_of_a_run_replaces_the_estimate_from_its_replies() {
    let nested = json!({"type": "subagent_event", "tool_use_id": "t", "event": message(&["x"])});
    let end = json!({"type": "run_finished", "run_id": "r", "status": "done", "result": "",
                     "turns": 3, "usage": {"input_tokens": 35}});
    let spent = |events: &[Value]| {
        let spent = fold(events.to_vec()).0.spent();
        (spent.turns, spent.usage.input_tokens)
    };
    let events = [message(&["a"]), nested, end, message(&["b"])];
    assert_eq!([spent(&events[..2]), spent(&events)], [(2, 20), (4, 45)]);
}

#[test]
fn a_question_known_before_the_replay_is_open_once_and_closes() {
    let question = Approval { approval_id: "q".into(), ..Approval::default() };
    let mut state = State::new(vec![question.clone()]);
    state.apply(Event::ApprovalRequested(question), &mut Vec::new());
    assert_eq!(state.questions.len(), 1);
    let resolved = Event::ApprovalResolved { approval_id: "q".into(), decision: Decision::Deny };
    state.apply(resolved, &mut Vec::new());
    assert_eq!(state.questions, []);
}

proptest! {
    #![proptest_config(crate::tui::seeded())]

    #[test]
    fn any_split_of_a_reply_gives_its_text(pieces in prop::collection::vec("[a日 \n]{0,6}", 0..8), lost in 0..8usize) {
        let whole = pieces.concat();
        let deltas = pieces.iter().take(lost).map(|piece| delta(piece));
        prop_assert_eq!(text_of(deltas.chain([message(&[&whole])])), whole);
    }
}
