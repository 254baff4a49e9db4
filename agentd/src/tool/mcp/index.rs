//! Tools on demand. When definitions grow large, the biggest servers' tools give way to an index.
//! A loaded definition is a tool result, so a request's tools never change and its cache holds.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use protocol::ToolUse;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    conversation::ToolSpec,
    text,
    tool::{Call, Output, Tool, capture::MAX_RESULT_BYTES},
};

pub const LOAD: &str = "mcp_load";
pub const CALL: &str = "mcp_call";
/// About 10,000 tokens. A small context window lowers it to about a tenth of that window.
const MAX_LISTED_BYTES: usize = 40_000;
const MAX_INDEX_BYTES: usize = 8_000;
const SUMMARY_BYTES: usize = 70;
const MAX_MATCHES: usize = 8;

struct Hidden {
    tool: Arc<dyn Tool>,
    spec: ToolSpec,
}

/// `tools` as a model is to be given them.
pub fn fold(tools: Vec<Arc<dyn Tool>>, context_window: Option<u64>) -> Vec<Arc<dyn Tool>> {
    let window_share = context_window.map_or(usize::MAX, |tokens| tokens as usize / 10 * 4);
    let mut weights = BTreeMap::<&str, usize>::new();
    for (server, weight) in tools.iter().filter_map(|tool| tool.server_share()) {
        *weights.entry(server).or_default() += weight;
    }
    let mut weights = Vec::from_iter(weights);
    weights.sort_by_key(|(_, weight)| *weight);
    let mut total = 0;
    weights.retain(|(_, weight)| {
        total += weight;
        total > MAX_LISTED_BYTES.min(window_share)
    });
    if weights.is_empty() {
        return tools;
    }

    let mut listed = Vec::new();
    let mut hidden = BTreeMap::new();
    for tool in &tools {
        let server = tool.server_share().map(|(server, _)| server);
        if weights.iter().any(|(large, _)| Some(*large) == server) {
            let spec = tool.spec();
            hidden.insert(spec.name.clone(), Hidden { tool: tool.clone(), spec });
        } else {
            listed.push(tool.clone());
        }
    }
    let hidden = Arc::new(hidden);
    listed.extend([Arc::new(Load(hidden.clone())) as Arc<dyn Tool>, Arc::new(Forward(hidden))]);
    listed
}

struct Load(Arc<BTreeMap<String, Hidden>>);

#[derive(Deserialize)]
struct Wanted {
    #[serde(default)]
    names: Vec<String>,
    #[serde(default)]
    query: String,
}

#[async_trait]
impl Tool for Load {
    fn spec(&self) -> ToolSpec {
        let description = format!(
            "Returns the definitions of the tools below, by name or by a search of their names and \
             descriptions. Load a tool before you use it, then run it with {CALL}.\n{}",
            self.index()
        );
        let input_schema = json!({"type": "object", "properties": {
            "names": {"type": "array", "items": {"type": "string"}},
            "query": {"type": "string", "description": "A few keywords"},
        }});
        ToolSpec { name: LOAD.into(), description, input_schema }
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        let Wanted { names, query } = call.parse()?;
        let named = names.iter().map(|name| find(&self.0, name));
        let mut found = named.collect::<Result<Vec<_>>>()?;
        found.extend(self.search(&query));
        ensure!(!found.is_empty(), "no tool matches; give \"names\", or other words as \"query\"");
        let mut content = String::new();
        for Hidden { spec, .. } in found {
            let mut line = serde_json::to_string(spec)?;
            if !content.is_empty() && content.len() + line.len() > MAX_RESULT_BYTES * 9 / 10 {
                line = format!("{} did not fit; load it by itself.", spec.name);
            }
            text::append_line(&mut content, &line);
        }
        Ok(Output::text(content))
    }
}

impl Load {
    /// The fullest form that is short enough: with summaries, names alone, or servers alone.
    fn index(&self) -> String {
        let summarised = |Hidden { spec, .. }: &Hidden| {
            let sentence = spec.description.lines().flat_map(|line| line.split(". ")).next();
            format!("{}: {}\n", spec.name, text::head(sentence.unwrap_or_default(), SUMMARY_BYTES))
        };
        let forms: [String; 2] = [
            self.0.values().map(summarised).collect(),
            self.0.keys().flat_map(|name| [name, "\n"]).collect(),
        ];
        forms.into_iter().find(|form| form.len() <= MAX_INDEX_BYTES).unwrap_or_else(|| {
            let mut counts = BTreeMap::<&str, usize>::new();
            for (server, _) in self.0.values().filter_map(|hidden| hidden.tool.server_share()) {
                *counts.entry(server).or_default() += 1;
            }
            let line = |(server, count)| format!("{count} tools of the server {server}\n");
            counts.into_iter().map(line).collect()
        })
    }

    /// The best matches first. A word in the name counts for more than one in the description.
    fn search(&self, query: &str) -> Vec<&Hidden> {
        let query = text::head(query, 500).to_lowercase();
        let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let score = |Hidden { spec, .. }: &Hidden| -> usize {
            let (name, description) = (spec.name.to_lowercase(), spec.description.to_lowercase());
            let score =
                |word| 3 * name.contains(word) as usize + description.contains(word) as usize;
            words.clone().map(score).sum()
        };
        let mut scored: Vec<_> = self.0.values().map(|hidden| (score(hidden), hidden)).collect();
        scored.retain(|(score, _)| *score > 0);
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        scored.into_iter().take(MAX_MATCHES).map(|(_, hidden)| hidden).collect()
    }
}

struct Forward(Arc<BTreeMap<String, Hidden>>);

#[async_trait]
impl Tool for Forward {
    fn spec(&self) -> ToolSpec {
        let description = format!("Runs a tool whose definition {LOAD} has given you.");
        let input_schema = json!({"type": "object", "required": ["name", "input"], "properties": {
            "name": {"type": "string"},
            "input": {"type": "object", "description": "As the tool's input_schema describes it"},
        }});
        ToolSpec { name: CALL.into(), description, input_schema }
    }

    /// A model may also call a loaded tool by its own name.
    fn stands_for(&self, call: &ToolUse) -> Option<(&dyn Tool, ToolUse)> {
        if call.name != CALL {
            return Some((&*self.0.get(&call.name)?.tool, call.clone()));
        }
        let hidden = self.0.get(call.input["name"].as_str()?)?;
        let input = match &call.input["input"] {
            Value::Null => json!({}),
            // Small models write a nested object as a string.
            Value::String(json) => serde_json::from_str(json).unwrap_or_else(|_| json!(json)),
            input => input.clone(),
        };
        Some((&*hidden.tool, ToolUse { name: hidden.spec.name.clone(), input, ..call.clone() }))
    }

    /// Reached only by a call that names none of its tools.
    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        let name = call.input["name"].as_str().unwrap_or_default();
        find(&self.0, name)?;
        bail!("{name} cannot be run this way")
    }
}

fn find<'a>(tools: &'a BTreeMap<String, Hidden>, name: &str) -> Result<&'a Hidden> {
    tools.get(name).ok_or_else(|| {
        let near = text::nearest(name, tools.keys().map(String::as_str));
        let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        anyhow::anyhow!("\"{name}\" is not in the index of {LOAD}{hint}")
    })
}
