-- The commands. Nothing else is loaded until one is used.

local command = vim.api.nvim_create_user_command

command("Agent", function(call)
  local agent = require("agent")
  if call.args == "" and call.range == 0 then
    agent.open()
  else
    agent.prompt(call.args, call.range > 0 and { first = call.line1, last = call.line2 } or nil)
  end
end, { nargs = "?", range = true, desc = "Show the session, or send a prompt with the range" })

command("AgentNew", function()
  require("agent").new()
end, { desc = "Start a new session" })

command("AgentJoin", function(call)
  require("agent").join(call.args ~= "" and call.args or nil)
end, { nargs = "?", desc = "Join a session, by its id or from a list" })

command("AgentAnswer", function(call)
  require("agent").answer(call.args)
end, {
  nargs = 1,
  desc = "Answer the open question",
  complete = function(start)
    return vim.tbl_filter(function(decision)
      return vim.startswith(decision, start)
    end, { "allow", "always", "deny" })
  end,
})

command("AgentCancel", function()
  require("agent").cancel()
end, { desc = "Cancel the run" })
