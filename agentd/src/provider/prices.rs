//! What a model call costs.

use protocol::Usage;

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub surcharge: Option<Surcharge>,
}

/// Factors on the whole of a call whose prompt is long.
#[derive(Debug, Clone, Copy)]
pub struct Surcharge {
    pub above_tokens: u64,
    pub input: f64,
    pub output: f64,
}

impl Prices {
    pub fn cost_of(&self, usage: &Usage) -> f64 {
        let read = usage.cache_read_tokens.unwrap_or(0);
        let written = usage.cache_write_tokens.unwrap_or(0);
        let fresh = usage.input_tokens.saturating_sub(read).saturating_sub(written);
        let input = fresh as f64 * self.input
            + read as f64 * self.cache_read
            + written as f64 * self.cache_write;
        let output = usage.output_tokens as f64 * self.output;
        match self.surcharge.filter(|long| usage.input_tokens > long.above_tokens) {
            Some(long) => (input * long.input + output * long.output) / 1e6,
            None => (input + output) / 1e6,
        }
    }
}
