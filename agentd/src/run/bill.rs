//! What a run has spent, its subagents and compactions included, and what it may spend.

use anyhow::{Result, bail};
use parking_lot::Mutex;
use protocol::{Usage, api::RunOptions};

const DEFAULT_MAX_TURNS: u64 = 50;

pub struct Bill {
    max_turns: u64,
    max_cost: Option<f64>,
    spent: Mutex<Spent>,
}

#[derive(Default)]
struct Spent {
    turns: u64,
    /// Calls under way, which subagents make side by side.
    pending: u64,
    usage: Usage,
    has_unknown_cost: bool,
}

/// The right to make one model call. It counts only if it is paid.
pub struct Turn<'a>(&'a Bill);

impl Bill {
    pub fn new(options: &RunOptions) -> Self {
        let max_turns = options.max_turns.unwrap_or(DEFAULT_MAX_TURNS);
        Self { max_turns, max_cost: options.max_cost, spent: Mutex::default() }
    }

    pub fn reserve(&self) -> Result<Turn<'_>> {
        let mut spent = self.spent.lock();
        if spent.turns + spent.pending >= self.max_turns {
            bail!(
                "the run needs more turns than its limit of {}; raise --max-turns, or go on with --continue",
                self.max_turns
            );
        }
        if self.max_cost.is_some() && spent.has_unknown_cost {
            bail!("the provider reported no usage, so --max-cost cannot be kept; use --max-turns");
        }
        let cost = spent.usage.cost_usd.unwrap_or(0.0);
        if let Some(max) = self.max_cost.filter(|max| cost >= *max) {
            bail!(
                "the run has cost ${cost:.4}, and its limit is ${max}; raise --max-cost to go on"
            );
        }
        spent.pending += 1;
        Ok(Turn(self))
    }

    pub fn totals(&self) -> (u64, Usage) {
        let spent = self.spent.lock();
        (spent.turns, spent.usage)
    }
}

impl Turn<'_> {
    pub fn pay(self, usage: Usage) {
        let mut spent = self.0.spent.lock();
        spent.turns += 1;
        spent.usage += usage;
        spent.has_unknown_cost |= usage.cost_usd.is_none();
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.spent.lock().pending -= 1;
    }
}
