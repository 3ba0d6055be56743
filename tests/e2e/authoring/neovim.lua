-- Edits shop.nx through Neovim's own client, and saves it.

local function send_request(method, line, character, extra)
  local position = { line = line, character = character }
  local params = vim.tbl_extend("error", extra or {}, {
    textDocument = { uri = vim.uri_from_bufnr(0) },
    position = position,
    range = { start = position, ["end"] = position },
  })
  local _, reply = next(assert(vim.lsp.buf_request_sync(0, method, params, 30000)))
  return assert(reply.result, method .. " returned " .. vim.inspect(reply))
end

local function wait_for_diagnostics(count)
  local arrived = vim.wait(30000, function()
    return #vim.diagnostic.get(0) == count
  end)
  assert(arrived, vim.inspect(vim.diagnostic.get(0)))
end

local function edit_and_save()
  local client = vim.lsp.start_client({ name = "nexa", cmd = { vim.env.NEXA, "lsp" }, root_dir = vim.fn.getcwd() })
  vim.lsp.buf_attach_client(0, client)
  wait_for_diagnostics(1)
  assert(vim.diagnostic.get(0)[1].code == "unknown_dependency")
  assert(send_request("textDocument/completion", 10, 11)[1].label == "rate")

  local fix = send_request("textDocument/codeAction", 10, 0, { context = { diagnostics = {} } })[1]
  vim.lsp.util.apply_workspace_edit(fix.edit, "utf-16")
  wait_for_diagnostics(0)
  assert(send_request("textDocument/definition", 10, 9).range.start.line == 2)
  assert(send_request("textDocument/hover", 10, 9).contents.value:find("goal rate() -> Float", 1, true))

  vim.lsp.util.apply_workspace_edit(send_request("textDocument/rename", 10, 9, { newName = "tax" }), "utf-16")
  local edits = send_request("textDocument/formatting", 0, 0, { options = { tabSize = 4, insertSpaces = true } })
  vim.lsp.util.apply_text_edits(edits, vim.api.nvim_get_current_buf(), "utf-16")
  vim.cmd("write")
end

local succeeded, failure = pcall(edit_and_save)
if not succeeded then
  io.stderr:write(tostring(failure), "\n")
end
vim.cmd(succeeded and "quitall" or "cquit")
