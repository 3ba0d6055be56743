import { createParser, type EventSourceMessage } from "eventsource-parser";

/** Yields the server-sent events of `response`. A connection error ends the iteration. */
export async function* readServerSentEvents(
  response: Response,
): AsyncGenerator<EventSourceMessage> {
  if (!response.body) return;
  const pendingMessages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => pendingMessages.push(message) });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (;;) {
      const chunk = await reader.read().catch(() => undefined);
      if (!chunk || chunk.done) return;
      parser.feed(chunk.value);
      yield* pendingMessages.splice(0);
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}
