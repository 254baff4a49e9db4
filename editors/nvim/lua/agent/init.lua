-- What the commands do. Each returns at once and reports its own failure.

local Rpc = require("agent.rpc")
local Session = require("agent.session")
local caller = require("agent.caller")
local words = require("agent.words")

---@class agent.Options
---@field program? string The client. Default: `agent`, on PATH.
---@field mode? "plan"|"ask"|"edits"|"auto"|"yes"
---@field model? string `PROVIDER/MODEL`.

local agent = {}

local options = { program = "agent" } ---@type agent.Options
local current ---@type agent.Session?
local tasks = {} ---@type fun()[]

---@param given? agent.Options
function agent.setup(given)
  options = vim.tbl_extend("force", options, given or {})
end

--- Commands take turns, so that two in quick succession do not each create a session.
---@param task fun()
local function enqueue(task)
  table.insert(tasks, task)
  if #tasks == 1 then
    coroutine.wrap(function()
      while tasks[1] do
        local is_done, failure = pcall(tasks[1])
        if not is_done then
          vim.notify("agent: " .. tostring(failure), vim.log.levels.WARN)
        end
        table.remove(tasks, 1)
      end
    end)()
  end
end

--- One call, on a connection of its own.
---@param method string
---@param params table<string, any>
---@return any
local function call_once(method, params)
  local rpc = Rpc.connect(options.program, { event = function() end, closed = function() end })
  local is_done, result = pcall(rpc.call, rpc, method, params)
  rpc:close("done")
  return is_done and result or error(result, 0)
end

local KEYS = {
  i = "lua require('agent').prompt('')",
  gy = "AgentAnswer allow",
  ga = "AgentAnswer always",
  gn = "AgentAnswer deny",
  ["<C-c>"] = "AgentCancel",
  q = "close",
}

---@param id string
---@return agent.Session
local function switch_to(id)
  local previous = current
  if not (current and current.id == id and current.view:exists()) then
    current = Session.new(options.program, id)
    for keys, command in pairs(KEYS) do
      vim.keymap.set("n", keys, "<Cmd>" .. command .. "<CR>", { buffer = current.view.buffer })
    end
  end
  current.view:show(id, previous and previous.view:window())
  if previous and previous ~= current then
    previous:leave()
  end
  current:follow()
  return current
end

---@return string
local function create()
  return call_once("session.create", { cwd = vim.fn.getcwd() }).session_id
end

--- Shows the session that is being followed, else the folder's last active one, else a new one.
---@return agent.Session
local function session()
  if current and current.view:exists() then
    return switch_to(current.id)
  end
  local last = call_once("session.list", { cwd = vim.fn.getcwd(), limit = 1 }).sessions[1]
  return switch_to(last and last.session_id or create())
end

--- Shows the session in a split, and goes there.
function agent.open()
  enqueue(function()
    vim.fn.win_gotoid(session().view:window() or 0)
  end)
end

function agent.new()
  enqueue(function()
    switch_to(create())
  end)
end

---@param id? string Any unique prefix. Without one, the user picks from the folder's sessions.
function agent.join(id)
  enqueue(function()
    if id then
      switch_to(call_once("session.get", { session_id = id }).session_id)
      return
    end
    local sessions = call_once("session.list", { cwd = vim.fn.getcwd(), limit = 30 }).sessions
    assert(sessions[1], "this folder has no session yet; :Agent starts one")
    vim.schedule(function()
      vim.ui.select(sessions, {
        prompt = "Session",
        format_item = function(item)
          return ("%s  %-7s  %s"):format(item.session_id:sub(1, 8), item.state, item.title)
        end,
      }, function(choice)
        if choice then
          agent.join(choice.session_id)
        end
      end)
    end)
  end)
end

---@param range { first: integer, last: integer }
---@return string
local function quote(range)
  local lines = vim.api.nvim_buf_get_lines(0, range.first - 1, range.last, true)
  local name = vim.api.nvim_buf_get_name(0)
  return ("\n\n%s, lines %d-%d%s:\n%s"):format(
    name ~= "" and name or "A buffer without a file",
    range.first,
    range.last,
    vim.bo.modified and " (unsaved)" or "",
    words.fenced(table.concat(lines, "\n"), vim.bo.filetype)
  )
end

--- Sends a prompt, or steers the run that is going.
---@param text string If it is empty, the user is asked.
---@param range? { first: integer, last: integer } Lines of this buffer to send with it.
function agent.prompt(text, range)
  local quoted = range and quote(range) or ""
  ---@param typed? string
  local function send(typed)
    if typed and typed ~= "" then
      enqueue(function()
        session():call("session.prompt", {
          text = typed .. quoted,
          steer = true,
          mode = options.mode,
          model = options.model,
          env = caller.environment(),
          umask = caller.umask(),
        })
      end)
    end
  end
  if text == "" then
    vim.ui.input({ prompt = "Prompt: " }, send)
  else
    send(text)
  end
end

--- Answers the question that is shown.
---@param decision string `allow`, `always` or `deny`.
function agent.answer(decision)
  local asker = current
  local question = asker and asker.questions[1]
  enqueue(function()
    assert(asker and question, "no question is open")
    asker:call("approval.answer", { approval_id = question.approval_id, decision = decision })
  end)
end

function agent.cancel()
  enqueue(function()
    assert(current, "no session is open; :Agent joins one"):call("session.cancel", {})
  end)
end

return agent
