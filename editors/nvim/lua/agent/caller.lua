-- What a run takes from its caller. The daemon is shared, so it has neither Neovim's keys nor
-- its PATH.

local caller = {}

local UTF8_SEQUENCES = {
  "[\194-\223][\128-\191]",
  "[\224-\239][\128-\191][\128-\191]",
  "[\240-\244][\128-\191][\128-\191][\128-\191]",
}

---@param text string
---@return boolean
local function is_utf8(text)
  for _, sequence in ipairs(UTF8_SEQUENCES) do
    text = text:gsub(sequence, " ")
  end
  return not text:find("[\128-\255]")
end

--- Neovim's environment as it is now, less the variables that JSON cannot carry.
---@return table<string, string>
function caller.environment()
  local variables = vim.empty_dict()
  for name, value in pairs(vim.fn.environ()) do
    variables[name] = is_utf8(name .. "=" .. value) and value or nil
  end
  return variables
end

---@return integer?
function caller.umask()
  return tonumber(vim.fn.system({ "/bin/sh", "-c", "umask" }), 8)
end

return caller
