-- Events as Markdown.

--- The fields that this plugin reads. `rpc.discover` describes them all.
---@class agent.Event
---@field type string
---@field seq? integer Only stored events have one.
---@field text? string
---@field typed? string
---@field source? string
---@field content? any Blocks in `assistant_message`, text in `tool_result`.
---@field name? string
---@field tool? string
---@field input? any
---@field is_error? boolean
---@field file? { path: string, diff?: string }
---@field approval_id? string
---@field reason? string
---@field rules? string[]
---@field diff? string
---@field decision? string
---@field error? string
---@field event? agent.Event

local words = {}

local MAX_SUBJECT_CHARACTERS = 100
local MAX_ERROR_CHARACTERS = 500

--- A code block that nothing in `text` can close.
---@param text string
---@param language string
---@return string
function words.fenced(text, language)
  local length = 3
  for run in text:gmatch("`+") do
    length = math.max(length, #run + 1)
  end
  local fence = ("`"):rep(length)
  return fence .. language .. "\n" .. text:gsub("\n$", "") .. "\n" .. fence
end

---@param text string
---@param characters integer
---@return string
local function shortened(text, characters)
  -- Vimscript's strings cannot hold NUL.
  local whole = text:gsub("%z", " ")
  local start = vim.fn.strcharpart(whole, 0, characters)
  return #start < #whole and start .. "…" or start
end

---@param input any
---@return string
local function subject(input)
  for _, key in ipairs({ "command", "pattern", "file_path", "path", "name", "prompt" }) do
    if type(input) == "table" and type(input[key]) == "string" then
      return input[key]
    end
  end
  return vim.json.encode(input)
end

--- A question shows the whole call: the user must see all that they allow.
---@param question agent.Event
---@return string
function words.question(question)
  local call = question.input
  local is_command = question.tool == "bash"
    and type(call) == "table"
    and type(call.command) == "string"
  local always = question.rules and " (saves " .. table.concat(question.rules, ", ") .. ")" or ""
  return table.concat({
    ("## Allow %s? (%s)"):format(question.tool, question.reason),
    question.diff and question.diff ~= "" and words.fenced(question.diff, "diff")
      or is_command and words.fenced(call.command, "sh")
      or words.fenced(vim.json.encode(call), "json"),
    "gy: allow, gn: deny, ga: always" .. always,
  }, "\n")
end

---@type table<string, fun(event: agent.Event): string?>
local by_type = {
  user_message = function(event)
    if event.source ~= "system" then
      return "> " .. (event.typed or event.text or ""):gsub("\n", "\n> ")
    end
  end,
  assistant_message = function(event)
    local texts = {}
    for _, block in ipairs(event.content) do
      if block.type == "text" then
        table.insert(texts, block.text)
      end
    end
    return table.concat(texts, "\n")
  end,
  tool_started = function(event)
    local line = shortened(subject(event.input), MAX_SUBJECT_CHARACTERS):gsub("%s+", " ")
    return ("● %s %s"):format(event.name, line)
  end,
  tool_result = function(event)
    if event.is_error then
      return words.fenced(shortened(event.content, MAX_ERROR_CHARACTERS), "")
    end
    local diff = event.file and event.file.diff or ""
    return diff ~= "" and words.fenced(diff, "diff") or nil
  end,
  approval_resolved = function(event)
    return "Answer: " .. event.decision
  end,
  retrying = function(event)
    return "Retrying: " .. event.reason
  end,
  compacted = function()
    return "Older turns were summarised."
  end,
  notice = function(event)
    return "Notice: " .. event.text
  end,
  run_finished = function(event)
    return event.error and "ERROR: " .. event.error or "---"
  end,
}

--- What to show for an event, if anything. Later releases add types, so unknown ones are skipped.
---@param event agent.Event
---@return string?
function words.of(event)
  local text = by_type[event.type] and by_type[event.type](event)
  return text ~= "" and text or nil
end

return words
