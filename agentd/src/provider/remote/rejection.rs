//! What a server's error means: try again, make room, drop reasoning, or give up. Few servers
//! have a code for each, so their wordings count too.

use std::time::{Duration, SystemTime};

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

use crate::provider::Failure;

/// A run fails rather than wait longer than this.
const MAX_WAIT: Duration = Duration::from_secs(300);

const SPENT: &[&str] =
    &["insufficient_quota", "credit_balance_exhausted", "spend_limit", "usage_limit_exceeded"];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed context limit",
    "exceed_context_size_error",
    "exceeds the available context size",
    "exceeds the context window",
    "exceeds the maximum number of tokens allowed",
    "input is too long",
    "input tokens exceed the configured limit",
    "longer than the model's context length",
    "maximum context length",
    "prompt is too long",
    "request too large",
    "request_too_large",
];
const STALE_REASONING: &[&str] = &[
    "bound to a different conversation",
    "cannot be modified",
    "could not be verified",
    "invalid `signature`",
    "invalid_encrypted_content",
    "item with id",
    "thought signature",
    "without its required",
];
/// Codes that no retry helps, for errors that come without a status.
const FINAL: &[&str] = &[
    "authentication",
    "billing",
    "content_filter",
    "invalid",
    "not_found",
    "permission",
    "policy",
];
/// llama.cpp gives this lasting refusal a status of 500.
const NO_VISION: &str = "image input is not supported";

/// An error status, with its headers and body.
pub fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Failure {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let mut rejection = Rejection::read(body);
    rejection.status = Some(status.as_u16());
    rejection.should_retry = header("x-should-retry").and_then(|value| value.parse().ok());
    let date = |text| {
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    rejection.wait = (header("retry-after-ms").and_then(|ms| seconds(ms, 1e-3))).or_else(|| {
        header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text)))
    });
    if status.is_redirection() {
        let location = header("location").and_then(|url| url.split('?').next());
        rejection.message = location.unwrap_or_default().to_owned();
    }
    rejection.failure()
}

/// An error that came after a status of 200.
pub fn in_stream(data: &str) -> Failure {
    Rejection::read(data).failure().reworded(|message| format!("the server reported: {message}"))
}

/// A body with a status of 200 that holds no events.
pub fn not_a_stream(body: &str) -> Failure {
    if serde_json::from_str::<Value>(body).is_ok_and(|json| !json["error"].is_null()) {
        return in_stream(body);
    }
    let message = Rejection::read(body).message;
    Failure::Fatal(format!("the answer is not an event stream; check base_url and type: {message}"))
}

pub fn blames_cap(message: &str) -> bool {
    let names = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
    let faults = ["is too large", "maximum allowed", "must be less"];
    has_any(message, &names) && has_any(message, &faults) || message.contains("in the completion")
}

pub fn blames_image(message: &str) -> bool {
    has_any(&message.to_lowercase(), &["image", "multimodal", "multi-modal"])
}

fn has_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

fn seconds(number: &str, unit: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * unit).ok()
}

#[derive(Default)]
struct Rejection {
    status: Option<u16>,
    message: String,
    /// The error's type and codes.
    labels: String,
    should_retry: Option<bool>,
    wait: Option<Duration>,
}

impl Rejection {
    /// The error may be nested, flat, in a list, a bare string, or a page of HTML.
    fn read(body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let outer = json.get(0).unwrap_or(&json);
        let nested = [&outer["error"], &outer["response"]["error"]];
        let error = nested.into_iter().find(|error| !error.is_null()).unwrap_or(outer);
        let labels = [&error["type"], &error["code"], &error["details"]["error_code"]];
        let labels: Vec<_> = labels.iter().filter_map(|label| label.as_str()).collect();
        let messages = [error, &error["message"], &error["detail"], &error["metadata"]["raw"]];
        let messages: Vec<_> = messages.iter().filter_map(|message| message.as_str()).collect();
        Self {
            status: error["code"]
                .as_u64()
                .filter(|code| (400..600).contains(code))
                .map(|c| c as u16),
            message: if messages.is_empty() { plain_text(body) } else { messages.join(": ") },
            labels: labels.join(" "),
            ..Self::default()
        }
    }

    fn failure(self) -> Failure {
        let Self { status, message, labels, should_retry, wait } = self;
        let all = format!("{labels} {message}").to_lowercase();
        let is_passing = match status {
            Some(status) => matches!(status, 408 | 409 | 429 | 500..) && !all.contains(NO_VISION),
            None => !has_any(&labels, FINAL),
        };
        let wait = wait.or_else(|| wait_in(&all));
        match wait {
            _ if has_any(&labels, SPENT) => Failure::Fatal(message),
            _ if status == Some(413) || has_any(&all, OVERFLOW) => Failure::Overflow(message),
            _ if has_any(&all, STALE_REASONING) => Failure::StaleReasoning(message),
            _ if !should_retry.unwrap_or(is_passing) => Failure::Fatal(message),
            Some(wait) if wait > MAX_WAIT => {
                Failure::Fatal(format!("{message} (try again in {} s)", wait.as_secs()))
            }
            wait => Failure::Transient { message, wait },
        }
    }
}

/// Reads `try again in 1.5s` or `try again in 20ms`.
fn wait_in(message: &str) -> Option<Duration> {
    let (_, rest) = message.split_once("try again in ")?;
    let (number, unit) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    match unit.trim_start().as_bytes() {
        [b'm', b's', ..] => seconds(number, 1e-3),
        [b's', ..] => seconds(number, 1.0),
        _ => None,
    }
}

/// A body on one line, without its tags if it is HTML.
fn plain_text(body: &str) -> String {
    let pieces: Vec<&str> = if body.trim_start().starts_with('<') {
        let shown =
            body.split('<').filter(|tag| !tag.starts_with("style") && !tag.starts_with("script"));
        shown.filter_map(|tag| Some(tag.split_once('>')?.1)).collect()
    } else {
        vec![body]
    };
    pieces.into_iter().flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}
