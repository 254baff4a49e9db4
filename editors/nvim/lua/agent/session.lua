-- One session that is being followed: its connection, its buffer and its open questions.

local Rpc = require("agent.rpc")
local View = require("agent.view")
local words = require("agent.words")

---@class agent.Session
---@field id string
---@field view agent.View
---@field questions agent.Event[] Oldest first. Only the first is shown.
---@field private program string
---@field private rpc? agent.Rpc
---@field private seq? integer Of the last stored event that came.
---@field private is_live boolean Whether the replay is over.
local Session = {}
Session.__index = Session

local REPLAYED_EVENTS = 2000

---@param program string
---@param id string
---@return agent.Session
function Session.new(program, id)
  return setmetatable(
    { program = program, id = id, view = View.new(), questions = {}, is_live = false },
    Session
  )
end

--- Connects if need be. After a lost connection it goes on from the last event that came.
---@return agent.Rpc
function Session:follow()
  if not (self.rpc and self.rpc.is_open) then
    self.is_live = false
    self.rpc = Rpc.connect(self.program, {
      event = function(event)
        self:receive(event)
      end,
      closed = function(reason)
        if self.view:exists() then
          self.view:drop_draft()
          self.view:add("Disconnected: " .. reason .. ". :Agent connects again.")
        end
      end,
    })
    local last = not self.seq and REPLAYED_EVENTS or nil
    self.rpc:call("session.subscribe", { session_id = self.id, after = self.seq, last = last })
  end
  return self.rpc
end

---@param method string
---@param params table<string, any>
function Session:call(method, params)
  self:follow():call(method, vim.tbl_extend("error", params, { session_id = self.id }))
end

--- Stops following. A run goes on in the daemon.
function Session:leave()
  if self.view:exists() then
    vim.api.nvim_buf_delete(self.view.buffer, { force = true })
  end
  if self.rpc then
    self.rpc:close("left")
  end
end

--- Any tool may have changed any file. A buffer with unsaved work is never reloaded.
---@param file? { path: string, diff?: string }
local function reload_buffers(file)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local path = vim.uv.fs_realpath(vim.api.nvim_buf_get_name(buffer))
    if path and vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == "" then
      if not vim.bo[buffer].modified then
        -- This fails in the command-line window; the end of the run tries again.
        pcall(vim.cmd.checktime, buffer)
      elseif file and file.diff and file.path == path then
        vim.notify("agent changed " .. path .. ", which has unsaved changes", vim.log.levels.WARN)
      end
    end
  end
end

---@private
---@param event agent.Event
function Session:receive(event)
  if not self.view:exists() then
    return self:leave()
  end
  self.seq = event.seq or self.seq
  if event.type == "text_delta" then
    return self.view:add_to_draft(event.text)
  elseif vim.list_contains({ "assistant_message", "retrying", "run_finished" }, event.type) then
    self.view:drop_draft()
  end
  local text = words.of(event)
  if text then
    self.view:add(text)
  end
  self:track_questions(event)
  self.is_live = self.is_live or event.type == "caught_up"
  local step = event.event or event
  if
    self.is_live and vim.list_contains({ "tool_result", "run_finished", "caught_up" }, step.type)
  then
    reload_buffers(step.file)
  end
end

--- Another client may answer first, so only an event closes a question.
---@private
---@param event agent.Event
function Session:track_questions(event)
  local shown = self.questions[1]
  if event.type == "approval_requested" then
    table.insert(self.questions, event)
  elseif event.type == "approval_resolved" then
    self.questions = vim.tbl_filter(function(question)
      return question.approval_id ~= event.approval_id
    end, self.questions)
  end
  local first = self.questions[1]
  if first and first ~= shown then
    self.view:add(words.question(first))
    if self.is_live then
      self.view:show(self.id)
    end
  end
end

return Session
