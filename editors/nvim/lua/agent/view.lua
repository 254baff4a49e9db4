-- The buffer that shows a session. Text only ever goes on at its end, and a draft (the deltas of
-- a reply) can be taken back.

---@class agent.View
---@field buffer integer
---@field private draft_start? integer The first line of the draft, from 0.
local View = {}
View.__index = View

---@return agent.View
function View.new()
  local buffer = vim.api.nvim_create_buf(false, true)
  -- A model writes this text, so it must not be able to set options.
  vim.bo[buffer].modeline = false
  vim.bo[buffer].undolevels = -1
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].filetype = "markdown"
  return setmetatable({ buffer = buffer }, View)
end

---@return boolean
function View:exists()
  return vim.api.nvim_buf_is_loaded(self.buffer)
end

--- Shows the buffer without moving the cursor there.
---@param title string
---@param window? integer A window to use, rather than a new split.
function View:show(title, window)
  if self:window() then
    return
  elseif window then
    vim.api.nvim_win_set_buf(window, self.buffer)
  else
    window = vim.api.nvim_open_win(self.buffer, false, { split = "right", win = -1 })
  end
  local options = vim.wo[window][0]
  options.wrap, options.linebreak, options.number, options.relativenumber = true, true, false, false
  -- Nothing of a command that waits for approval may be hidden.
  options.conceallevel, options.foldenable = 0, false
  vim.api.nvim_buf_set_name(self.buffer, "agent://" .. title)
  vim.api.nvim_win_set_cursor(window, { self:length(), 0 })
end

---@return integer?
function View:window()
  local window = vim.fn.bufwinid(self.buffer)
  return window ~= -1 and window or nil
end

--- Adds a paragraph. A draft stays last.
---@param text string
function View:add(text)
  local lines = vim.split(text:gsub("\n+$", "") .. "\n", "\r?\n")
  local at = self.draft_start or self:length() - 1
  self:replace(at, at, lines)
  self.draft_start = self.draft_start and at + #lines
end

---@param text string
function View:add_to_draft(text)
  local last = self:length() - 1
  self.draft_start = self.draft_start or last
  local line = vim.api.nvim_buf_get_lines(self.buffer, last, -1, true)[1]
  self:replace(last, -1, vim.split(line .. text, "\n", { plain = true }))
end

function View:drop_draft()
  if self.draft_start then
    self:replace(self.draft_start, -1, { "" })
    self.draft_start = nil
  end
end

---@private
---@return integer
function View:length()
  return vim.api.nvim_buf_line_count(self.buffer)
end

--- A window follows the text only if its cursor is on the last line.
---@private
---@param first integer
---@param last integer
---@param lines string[]
function View:replace(first, last, lines)
  local followers = vim.tbl_filter(function(window)
    return vim.api.nvim_win_get_cursor(window)[1] == self:length()
  end, vim.fn.win_findbuf(self.buffer))
  vim.bo[self.buffer].modifiable = true
  vim.api.nvim_buf_set_lines(self.buffer, first, last, true, lines)
  vim.bo[self.buffer].modifiable = false
  for _, window in ipairs(followers) do
    vim.api.nvim_win_set_cursor(window, { self:length(), 0 })
  end
end

return View
