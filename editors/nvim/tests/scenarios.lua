-- The user's side of tests/e2e/neovim.rs, which plays the model: `nvim -l scenarios.lua NAME`.

local DEADLINE_MS = 50000

local notices = {} ---@type string[]
---@diagnostic disable-next-line: duplicate-set-field
vim.notify = function(message)
  table.insert(notices, message)
end

---@param buffer integer
---@return string
local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

---@return string
local function transcript()
  local buffer = vim.fn.bufnr("^agent://")
  return buffer ~= -1 and text_of(buffer) or ""
end

--- Waits until the transcript or a notice has `text` in it.
---@param text string
local function await(text)
  local function all()
    return transcript() .. "\n" .. table.concat(notices, "\n")
  end
  local has_come = vim.wait(DEADLINE_MS, function()
    return all():find(text, 1, true) ~= nil
  end, 2)
  assert(has_come, ("no %q in:\n%s"):format(text, all()))
end

---@param keys string
local function press_in_transcript(keys)
  vim.api.nvim_set_current_win(vim.fn.bufwinid("^agent://"))
  vim.api.nvim_feedkeys(vim.keycode(keys), "x", false)
end

local scenarios = {} ---@type table<string, fun()>

function scenarios.edit()
  vim.cmd.edit("draft.txt")
  vim.api.nvim_buf_set_lines(0, 0, -1, true, { "unsaved" })
  local draft = vim.api.nvim_get_current_buf()
  vim.cmd.edit("code.py")
  local code = vim.api.nvim_get_current_buf()

  vim.cmd('2Agent make it "two" | 2')
  await("-x = 1\n+x = 2")
  assert(vim.api.nvim_get_current_buf() == code, "a question must not take the cursor")
  press_in_transcript("gy")
  await("+from the model")
  vim.cmd("AgentAnswer allow")
  await("rm code.py\n```\ngy: allow")
  press_in_transcript("gn")
  await("Finished.\n\n---")

  assert(text_of(code) == "# top\nx = 2", text_of(code))
  assert(text_of(draft) == "unsaved", text_of(draft))
  await("draft.txt, which has unsaved changes")
  assert(not transcript():find("Fini.*Fini"), transcript())
end

function scenarios.environment()
  require("agent").setup({ mode = "yes" })
  vim.env.NOT_UTF8 = "\255"
  vim.env.COLOUR = "red"
  vim.cmd("Agent first")
  await("One.\n\n---")
  vim.env.COLOUR = "grün"
  vim.cmd("Agent second")
  await("Two.\n\n---")
end

function scenarios.stream()
  vim.cmd("Agent go")
  await("> go\n\nfirst line\nsecond")
  press_in_transcript("<C-c>")
  await("> go\n\nERROR: the run was cancelled")
end

function scenarios.join()
  vim.cmd("Agent")
  await("> from a terminal")
  await("Allow bash?")
  vim.cmd("AgentAnswer allow")
  await("Approved.\n\n---")

  vim.fn.system({ "agent", "daemon", "stop" })
  await("Disconnected")
  vim.cmd("Agent again")
  await("Back.\n\n---")
  assert(not transcript():find("Approved.*Approved"), transcript())

  local first = vim.fn.bufname("^agent://"):sub(#"agent://" + 1)
  vim.cmd("AgentNew")
  vim.cmd("Agent fresh")
  await("Fresh.\n\n---")
  assert(vim.startswith(transcript(), "> fresh"), transcript())
  vim.cmd("AgentJoin " .. first:sub(1, 8))
  await("Back.")
  assert(#vim.api.nvim_list_wins() == 2, "sessions take turns in one split")

  vim.cmd.bdelete(vim.fn.bufnr("^agent://"))
  vim.cmd("AgentJoin " .. first)
  await("Back.")
  press_in_transcript("q")
  vim.cmd("Agent")
  assert(vim.fn.bufname() == "agent://" .. first, "the split opens again")
end

function scenarios.failures()
  require("agent").setup({ program = "no-such-program" })
  vim.cmd("Agent hello")
  await("no-such-program is not installed")
  require("agent").setup({ program = "agent" })
  vim.cmd("AgentAnswer allow")
  await("no question is open")
  vim.cmd("Agent \255")
  await("not UTF-8")
  vim.cmd("Agent hello")
  await(":terminal agent trust")
end

scenarios[arg[1]]()
