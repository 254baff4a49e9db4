//! What the strictest real servers refuse.

use std::collections::HashSet;

use serde_json::Value;

type Checked = Result<(), String>;

pub fn check(path: &str, body: &Value) -> Checked {
    let checked = match path.split('?').next().unwrap_or_default() {
        path if path.ends_with("/v1/messages") && !path.contains("/v1/v1") => anthropic(body),
        path if path.ends_with("/v1/chat/completions") => chat(body),
        path if path.ends_with("/v1/responses") => responses(body),
        _ => Err("no such path".to_owned()),
    };
    checked.and_then(|()| common(body)).map_err(|fault| format!("{path}: {fault}: {body}"))
}

/// The turns of a request in any protocol.
pub fn turns(body: &Value) -> &[Value] {
    list(body.get("input").unwrap_or(&body["messages"]))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn require(holds: bool, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn common(body: &Value) -> Checked {
    require(body["stream"] == true && body["model"].is_string(), "no stream or model")?;
    require(["temperature", "top_p", "top_k"].iter().all(|k| body.get(k).is_none()), "sampling")?;
    require(body.as_object().unwrap().values().all(|value| !value.is_null()), "a null field")?;
    require(body.get("tools").is_none_or(|tools| !list(tools).is_empty()), "empty tools")
}

/// The calls that wait for their results.
#[derive(Default)]
struct Calls<'a> {
    open: Vec<&'a str>,
    seen: HashSet<&'a str>,
}

impl<'a> Calls<'a> {
    fn make(&mut self, id: &'a Value, name: &Value, input: Option<Value>) -> Checked {
        let is_legal = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        require(is_legal(text(id)) && is_legal(text(name)), "an illegal id or name")?;
        require(input.is_some_and(|input| input.is_object()), "the input is not an object")?;
        self.open.push(text(id));
        require(self.seen.insert(text(id)), "an id repeats")
    }

    fn answer(&mut self, id: &Value, content: &Value) -> Checked {
        require(!self.open.is_empty() && self.open.remove(0) == id, "a result without its call")?;
        require(content.is_array() || !text(content).trim().is_empty(), "an empty result")
    }

    fn settled(&self) -> Checked {
        require(self.open.is_empty(), "a call without its result")
    }
}

fn parsed(arguments: &Value) -> Option<Value> {
    serde_json::from_str(text(arguments)).ok()
}

fn anthropic(body: &Value) -> Checked {
    require(body["max_tokens"].is_u64(), "no max_tokens")?;
    require((1..=4).contains(&body.to_string().matches("cache_control").count()), "markers")?;
    require(turns(body).len() % 2 == 1, "the last turn is not the user's")?;
    let mut calls = Calls::default();
    for (turn, role) in turns(body).iter().zip(["user", "assistant"].into_iter().cycle()) {
        require(turn["role"] == role && !list(&turn["content"]).is_empty(), "no alternation")?;
        for block in list(&turn["content"]) {
            require(block.get("item").or(block.get("malformed")).is_none(), "a foreign field")?;
            match text(&block["type"]) {
                "tool_use" => {
                    calls.make(&block["id"], &block["name"], Some(block["input"].clone()))?
                }
                "tool_result" => calls.answer(&block["tool_use_id"], &block["content"])?,
                "text" => {
                    require(!text(&block["text"]).trim().is_empty(), "blank text")?;
                    require(role != "user" || calls.open.is_empty(), "text before results")?;
                }
                "thinking" => require(!text(&block["signature"]).is_empty(), "unsigned thinking")?,
                kind => require(["image", "redacted_thinking", "novel"].contains(&kind), kind)?,
            }
        }
        if role == "user" {
            calls.settled()?;
        }
    }
    Ok(())
}

fn chat(body: &Value) -> Checked {
    let (mut calls, mut last) = (Calls::default(), "");
    for message in turns(body) {
        let role = text(&message["role"]);
        require((role == "system") == last.is_empty(), "system is not first, or not once")?;
        require(role == "tool" || role != last, "no alternation")?;
        last = role;
        if role == "tool" {
            require(message["content"].is_string(), "a result is not text")?;
            calls.answer(&message["tool_call_id"], &message["content"])?;
            continue;
        }
        calls.settled()?;
        require(message["content"] != "", "an empty message")?;
        for call in list(&message["tool_calls"]) {
            calls.make(
                &call["id"],
                &call["function"]["name"],
                parsed(&call["function"]["arguments"]),
            )?;
        }
    }
    require(matches!(last, "user" | "tool"), "the last turn is not the user's")?;
    calls.settled()
}

fn responses(body: &Value) -> Checked {
    require(body["store"] == false, "stored")?;
    require(list(&body["tools"]).iter().all(|tool| tool["strict"] == false), "strict is unsaid")?;
    let mut calls = Calls::default();
    for (index, item) in turns(body).iter().enumerate() {
        match text(&item["type"]) {
            "function_call" => {
                calls.make(&item["call_id"], &item["name"], parsed(&item["arguments"]))?
            }
            "function_call_output" => calls.answer(&item["call_id"], &item["output"])?,
            "message" if item["role"] == "user" => calls.settled()?,
            "message" => require(!text(&item["content"][0]["text"]).trim().is_empty(), "blank")?,
            "reasoning" => {
                require(item["encrypted_content"].is_string(), "reasoning is not found")?;
                require(body["input"][index + 1]["id"].is_string(), "orphaned reasoning")?;
            }
            kind => return Err(format!("unknown item {kind}")),
        }
    }
    calls.settled()
}
