-- JSON-RPC with the daemon, one message a line. `agent proxy` finds or starts the daemon and
-- joins its socket to stdio, so a plugin needs to know no path.

---@class agent.Listener
---@field event fun(event: agent.Event)
---@field closed fun(reason: string)

---@class agent.Rpc
---@field is_open boolean
---@field private job integer
---@field private listener agent.Listener
---@field private last_id integer
---@field private waiting thread[] The callers, oldest first: the daemon answers in order.
local Rpc = {}
Rpc.__index = Rpc

local PROTOCOL = 1
local UNTRUSTED = -32003

---@param program string
---@param listener agent.Listener
---@return agent.Rpc
function Rpc.connect(program, listener)
  if vim.fn.executable(program) == 0 then
    error(program .. " is not installed; put it on PATH or set `program` in setup()", 0)
  end
  ---@class agent.Rpc
  local self = setmetatable({ is_open = true, listener = listener, last_id = 0, waiting = {} }, Rpc)
  local pieces, stderr = {}, {}
  self.job = vim.fn.jobstart({ program, "proxy" }, {
    -- Neovim splits what has come at each newline, so the last piece is an unfinished line.
    on_stdout = function(_, chunks)
      for index, chunk in ipairs(chunks) do
        table.insert(pieces, chunk)
        if index < #chunks then
          local line = table.concat(pieces)
          pieces = {}
          self:receive(vim.json.decode(line, { luanil = { object = true } }))
        end
      end
    end,
    stderr_buffered = true,
    on_stderr = function(_, lines)
      stderr = lines
    end,
    on_exit = function()
      local reason = vim.trim(table.concat(stderr, "\n"))
      self:close(reason ~= "" and reason or "the daemon has stopped")
    end,
  })
  if self:call("daemon.hello", { client = "neovim" }).protocol ~= PROTOCOL then
    local reason = "the daemon speaks another protocol; update the plugin and `agent` together"
    self:close(reason)
    error(reason, 0)
  end
  return self
end

--- Returns the result or raises a message. It must run in a coroutine, so that Neovim
--- goes on while it waits.
---@param method string
---@param params table<string, any>
---@return any
function Rpc:call(method, params)
  if not self.is_open then
    error("the connection to the daemon is closed", 0)
  end
  self.last_id = self.last_id + 1
  local request = { jsonrpc = "2.0", id = self.last_id, method = method, params = params }
  vim.fn.chansend(self.job, vim.json.encode(request) .. "\n")
  table.insert(self.waiting, (coroutine.running()))
  local reply = coroutine.yield()
  if not reply.error then
    return reply.result
  elseif reply.error.code == UNTRUSTED then
    error(
      reply.error.message .. "\nFrom here: `:terminal agent trust`. Then send the prompt again.",
      0
    )
  end
  error(reply.error.message, 0)
end

---@param reason string
function Rpc:close(reason)
  if not self.is_open then
    return
  end
  self.is_open = false
  vim.fn.jobstop(self.job)
  self.listener.closed(reason)
  for _, caller in ipairs(self.waiting) do
    coroutine.resume(caller, { error = { message = reason } })
  end
end

---@private
---@param message table
function Rpc:receive(message)
  if not self.is_open then
    return
  elseif not message.method then
    coroutine.resume(table.remove(self.waiting, 1), message)
  elseif message.params.error then
    self:close(message.params.error)
  elseif message.method == "session.event" then
    self.listener.event(message.params.result)
  end
end

return Rpc
