//! What is known of hosted models without asking anyone.

use super::prices::{Prices, Surcharge};

pub struct KnownModel {
    pub id: &'static str,
    /// The built-in provider that serves it.
    pub provider: &'static str,
    /// The most that a prompt may hold.
    pub context_window: u64,
    /// Whether it thinks unasked, and can be asked for a summary of that.
    pub reasons: bool,
    pub prices: Prices,
}

/// With no model set, the first of these providers whose key is exported gives it.
pub const DEFAULTS: [(&str, &str); 3] = [
    ("anthropic", "claude-opus-5-6"),
    ("openai", "gpt-6.2-sol"),
    ("openrouter", "anthropic/claude-sonnet-5.6"),
];

/// Prices are in the order input, cache read, cache write, output.
pub static MODELS: [KnownModel; 13] = [
    claude("claude-opus-5-6", [4.0, 0.2, 5.0, 20.0], None),
    claude("claude-sonnet-5-6", [2.0, 0.1, 2.5, 10.0], None),
    claude("claude-fable-5-2", [8.0, 0.2, 10.0, 40.0], None),
    claude("claude-opus-5-5", [4.0, 0.2, 5.0, 20.0], None),
    claude("claude-sonnet-5-5", [2.0, 0.1, 2.5, 10.0], None),
    claude(
        "claude-haiku-5-5",
        [0.1, 0.01, 0.125, 0.5],
        Some(Surcharge { above_tokens: 100_000, input: 5.0, output: 5.0 }),
    ),
    KnownModel {
        context_window: 200_000,
        reasons: false,
        ..claude("claude-haiku-4-5", [1.0, 0.1, 1.25, 5.0], None)
    },
    gpt("gpt-6.3-astra", [8.0, 0.4, 10.0, 40.0]),
    gpt("gpt-6.2-astra", [8.0, 0.4, 10.0, 40.0]),
    gpt("gpt-6.2-sol", [2.0, 0.1, 2.5, 10.0]),
    gpt("gpt-6.1-sol", [2.0, 0.1, 2.5, 10.0]),
    gpt("gpt-6.1-terra", [1.0, 0.05, 1.25, 5.0]),
    gpt("gpt-6-luna", [0.1, 0.01, 0.125, 0.5]),
];

const fn claude(id: &'static str, prices: [f64; 4], surcharge: Option<Surcharge>) -> KnownModel {
    let [input, cache_read, cache_write, output] = prices;
    let prices = Prices { input, output, cache_read, cache_write, surcharge };
    KnownModel { id, provider: "anthropic", context_window: 1_000_000, reasons: true, prices }
}

const fn gpt(id: &'static str, prices: [f64; 4]) -> KnownModel {
    let surcharge = Surcharge { above_tokens: 272_000, input: 2.0, output: 1.5 };
    KnownModel {
        provider: "openai",
        context_window: 922_000,
        ..claude(id, prices, Some(surcharge))
    }
}

/// Finds a model also as routers spell it (`anthropic/claude-opus-5.6`), or with a date after it.
pub fn find(model: &str) -> Option<&'static KnownModel> {
    let name = model.rsplit('/').next()?.replace('.', "-");
    let is_date = |rest: &str| {
        rest.starts_with("-20") && rest.chars().all(|c| c.is_ascii_digit() || c == '-')
    };
    MODELS.iter().find(|known| {
        let rest = name.strip_prefix(&known.id.replace('.', "-"));
        rest.is_some_and(|rest| rest.is_empty() || is_date(rest))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_other_spellings_but_not_other_models() {
        let cases = [
            ("anthropic/claude-opus-5.6", Some("claude-opus-5-6")),
            ("claude-haiku-4-5-20251001", Some("claude-haiku-4-5")),
            ("gpt-6.2-sol-2026-11-02", Some("gpt-6.2-sol")),
            ("gpt-6.2-sol-pro", None),
            ("claude-opus-5-61", None),
            ("", None),
        ];
        for (name, id) in cases {
            assert_eq!(find(name).map(|known| known.id), id, "{name}");
        }
        assert!(DEFAULTS.iter().all(|(_, model)| find(model).is_some()));
    }
}
