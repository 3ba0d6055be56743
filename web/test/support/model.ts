import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "./server";

/**
 * Starts a chat endpoint that returns `replies` in order. Each is a message, a promise of one or a
 * function of the prompt. A reply with `chunks` is streamed. Further requests get no response.
 */
export async function startScriptedModel(...replies) {
  const prompts = [];
  const server = await listenOnLoopback(
    createServer(async (request, response) => {
      const { messages } = JSON.parse(await text(request));
      prompts.push(messages.map(({ content }) => content).join("\n"));
      if (replies.length === 0) return;
      const reply = replies.shift();
      const replyFields = typeof reply === "function" ? reply(prompts.at(-1)) : await reply;
      if (replyFields.chunks) return streamChunks(replyFields.chunks, response);
      const message = { role: "assistant", ...replyFields };
      const choice = { message, finish_reason: message.tool_calls ? "tool_calls" : "stop" };
      const usage = { prompt_tokens: 300, completion_tokens: 60 };
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ choices: [choice], usage }));
    }),
  );
  onTestFinished(server.close);
  return { url: server.url, prompts };
}

/** Sends each of `chunks`, which is text or a promise of text, as a server-sent event. */
async function streamChunks(chunks, response) {
  const sendChoice = (choice) =>
    response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  response.setHeader("content-type", "text/event-stream");
  for (const chunk of chunks) sendChoice({ index: 0, delta: { content: await chunk } });
  sendChoice({ index: 0, delta: {}, finish_reason: "stop" });
  response.end("data: [DONE]\n\n");
}

export const createStreamedReply = (...chunks) => ({ chunks });
export const createTextReply = (content) => ({ content });
export const createImplementationReply = (kind, body) =>
  createTextReply(JSON.stringify({ implementation: { kind, body }, clarification: "" }));
export const createClarificationReply = (clarification) =>
  createTextReply(JSON.stringify({ implementation: null, clarification }));
export const createReviewReply = (passed, detail) =>
  createTextReply(JSON.stringify({ passed, detail }));
export const createToolCallReply = (name, input) => ({
  content: null,
  tool_calls: [
    {
      id: crypto.randomUUID(),
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    },
  ],
});
