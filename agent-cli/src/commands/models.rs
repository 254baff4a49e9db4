//! `agent models`.

use anyhow::Result;
use protocol::api::{ListModels, ModelInfo, Models};

use crate::{cli::Format, client::Client, invocation::Invocation, output, transcript::one_line};

const MAX_NAME_CHARACTERS: usize = 200;
const MAX_PROBLEM_CHARACTERS: usize = 300;

pub async fn run(invocation: &Invocation, offline: bool) -> Result<()> {
    let listed = list(invocation, &invocation.connect().await?, !offline).await?;
    if invocation.format != Format::Text {
        return output::json(&listed);
    }
    let name = |model: &ModelInfo| one_line(&model.name, MAX_NAME_CHARACTERS);
    let width = listed.models.iter().map(|model| name(model).len()).max().unwrap_or(0);
    for model in &listed.models {
        let mark = if listed.default.as_ref() == Some(&model.name) { '*' } else { ' ' };
        output::line(format!("{mark} {:width$}  {}", name(model), facts(model)).trim_end())?;
    }
    let mut gap = if listed.models.is_empty() { "" } else { "\n" };
    for provider in &listed.providers {
        if let Some(problem) = &provider.problem {
            let line = one_line(&format!("{}: {problem}", provider.name), MAX_PROBLEM_CHARACTERS);
            output::line(format_args!("{}{line}", std::mem::take(&mut gap)))?;
        }
    }
    Ok(())
}

pub async fn list(invocation: &Invocation, client: &Client, probe: bool) -> Result<Models> {
    let (env, model) = (invocation.options.env.clone(), invocation.options.model.clone());
    client.call(ListModels { cwd: invocation.cwd.clone(), env, model, probe }).await
}

fn facts(model: &ModelInfo) -> String {
    let window = model.context_window.map(|tokens| format!("{:>5}K tokens", tokens / 1000));
    let prices = model.input_price.zip(model.output_price);
    let prices = prices.map(|(input, output)| format!("${input} in, ${output} out a million"));
    window.into_iter().chain(prices).collect::<Vec<_>>().join("  ")
}
