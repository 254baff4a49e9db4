//! A provider with what every kind shares: retries, prices and limits.

use backon::BackoffBuilder;
use protocol::{AssistantMessage, Event};

use super::{Failure, Progress, Provider, Request, prices::Prices};

pub struct Model {
    /// `PROVIDER/MODEL`.
    pub name: String,
    pub context_window: Option<u64>,
    /// The variable that holds the key, which tools must not see.
    pub key_variable: Option<String>,
    pub(super) prices: Option<Prices>,
    pub(super) provider: Box<dyn Provider>,
}

impl Model {
    pub fn has_prices(&self) -> bool {
        self.prices.is_some()
    }

    pub async fn complete(
        &self,
        request: &Request<'_>,
        progress: Progress<'_>,
    ) -> Result<AssistantMessage, Failure> {
        let mut delays = self.provider.backoff().build();
        let mut attempt = 1;
        let mut reply = loop {
            match self.provider.complete(request, progress).await {
                Err(Failure::Transient { message, wait }) => {
                    let Some(delay) = delays.next() else {
                        let times =
                            if attempt > 1 { format!(" {attempt} times") } else { String::new() };
                        return Err(Failure::Fatal(format!(
                            "{} failed{times}: {message}",
                            self.name
                        )));
                    };
                    let delay = wait.unwrap_or(delay);
                    let delay_ms = delay.as_millis() as u64;
                    progress(Event::Retrying { attempt, delay_ms, reason: message });
                    tokio::time::sleep(delay).await;
                    attempt += 1;
                }
                outcome => break outcome?,
            }
        };
        reply.model.clone_from(&self.name);
        let is_counted = reply.usage.input_tokens > 0 || reply.usage.output_tokens > 0;
        let priced = self.prices.filter(|_| is_counted).map(|prices| prices.cost_of(&reply.usage));
        reply.usage.cost_usd = reply.usage.cost_usd.or(priced);
        Ok(reply)
    }
}
