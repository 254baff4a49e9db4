// An editor on the official ACP SDK. `tests/e2e/acp/official.rs` scripts the model that it meets.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";

import * as acp from "@agentclientprotocol/sdk";
import { Ajv2020 } from "ajv/dist/2020.js";

const packages = join(import.meta.dirname, "node_modules");
const schemaFile = join(packages, "@agentclientprotocol/sdk/schema/v1/schema.json");
const ajv = new Ajv2020({ strict: false, validateFormats: false });
ajv.addSchema(JSON.parse(readFileSync(schemaFile, "utf8")), "acp");

/**
 * The SDK forgives much, so what is on the wire is held to the schema as well.
 * @param {string} type
 * @param {unknown} value
 * @returns {void}
 */
function check(type, value) {
  const isValid = ajv.validate(`acp#/$defs/${type}`, value);
  assert(isValid, `${ajv.errorsText()}: ${JSON.stringify(value)}`);
}

const child = spawn(process.argv[2], ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
const stream = acp.ndJsonStream(
  Writable.toWeb(child.stdin),
  /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(child.stdout)),
);
const wire = createInterface({ input: child.stdout }).on("line", (line) => {
  const { method, params } = JSON.parse(line);
  if (method === "session/update") check("SessionNotification", params);
  if (method === "session/request_permission") check("RequestPermissionRequest", params);
});

/** @type {acp.SessionUpdate[]} */
const updates = [];
/** @type {acp.ToolCallUpdate[]} */
const asked = [];
const toolPrinted = new EventTarget();

/**
 * @param {"user_message_chunk" | "agent_message_chunk"} kind
 * @returns {string[]}
 */
function chunks(kind) {
  return updates.flatMap((update) =>
    update.sessionUpdate === kind && update.content.type === "text" ? [update.content.text] : [],
  );
}

/** @param {acp.ClientContext} agent */
async function work(agent) {
  /** @type {acp.ClientCapabilities} */
  const clientCapabilities = { session: { notices: {} } };
  const greeting = await agent.request("initialize", { protocolVersion: 1, clientCapabilities });
  check("InitializeResponse", greeting);
  assert.equal(greeting.agentCapabilities?.loadSession, true);

  const cwd = process.cwd();
  const everything = join(packages, ".bin/mcp-server-everything");
  /** @type {acp.McpServer[]} */
  const mcpServers = [
    { name: "everything", command: everything, args: [], env: [] },
    { name: "dead", command: "false", args: [], env: [] },
  ];
  const created = await agent.request("session/new", { cwd, mcpServers });
  check("NewSessionResponse", created);
  const { sessionId, modes } = created;
  assert.equal(modes?.currentModeId, "ask");
  /** @param {string} text */
  const prompt = async (text) => {
    const end = await agent.request("session/prompt", {
      sessionId,
      prompt: [{ type: "text", text }],
    });
    check("PromptResponse", end);
    return end.stopReason;
  };

  assert.equal(await prompt("/fix a.txt"), "end_turn");
  assert.deepEqual(chunks("agent_message_chunk"), ["Fix", "ed."]);
  assert.deepEqual(asked.map((call) => call.content?.[0].type), ["diff", "content"]);
  assert.match(JSON.stringify(updates), /"name":"fix".*"notice".*"usage_update".*"image\/png"/);

  await agent.request("session/set_mode", { sessionId, modeId: "yes" });
  const cancel = () => void agent.notify("session/cancel", { sessionId });
  toolPrinted.addEventListener("output", cancel, { once: true });
  assert.equal(await prompt("wait"), "cancelled");
  assert.equal(asked.length, 2);

  await agent.request("session/close", { sessionId });
  const listed = await agent.request("session/list", { cwd });
  check("ListSessionsResponse", listed);
  assert.deepEqual(listed.sessions.map((session) => session.sessionId), [sessionId]);
  updates.length = 0;
  await agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  assert.deepEqual(chunks("user_message_chunk"), ["/fix a.txt", "wait"]);
  assert.deepEqual(chunks("agent_message_chunk"), ["Fixed."]);
  updates.length = 0;
  await agent.request("session/resume", { sessionId, cwd });
  assert.deepEqual(chunks("agent_message_chunk"), []);
}

await acp
  .client({ name: "interop" })
  .onNotification("session/update", ({ params: { update } }) => {
    updates.push(update);
    if (update.sessionUpdate === "tool_call_update" && JSON.stringify(update).includes("started")) {
      toolPrinted.dispatchEvent(new Event("output"));
    }
  })
  .onRequest("session/request_permission", ({ params: { toolCall, options } }) => {
    asked.push(toolCall);
    return { outcome: { outcome: "selected", optionId: options[0].optionId } };
  })
  .connectWith(stream, (agent) => work(agent).finally(() => wire.close()));
child.stdin.end();
