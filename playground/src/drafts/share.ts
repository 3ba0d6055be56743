import { type Draft, MAX_DRAFT_BYTES, MAX_DRAFT_MIB, parseDraft, serializeDraft } from "./draft";

/** The URL fragment parameter that contains a shared draft. Fragments are not sent to servers. */
export const SHARE_PARAMETER = "program";

/** This is 1,000,000 base64 characters. Browsers reject URLs that are much longer. */
const MAX_COMPRESSED_BYTES = 750_000;

/** Encodes `draft` as deflated base64url. Throws if the result would exceed a size limit. */
export async function encodeDraft(draft: Draft): Promise<string> {
  const serialized = new Blob([serializeDraft(draft)]);
  const compressed = serialized.stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = await new Response(compressed).bytes();
  if (serialized.size > MAX_DRAFT_BYTES || bytes.length > MAX_COMPRESSED_BYTES) {
    throw new Error(
      `This program is too large for a link (limits: ${MAX_DRAFT_MIB} MiB, and ${MAX_COMPRESSED_BYTES / 1000} kB compressed). Download it instead.`,
    );
  }
  return bytes.toBase64({ alphabet: "base64url", omitPadding: true });
}

export async function decodeDraft(encoded: string): Promise<Draft> {
  let size = 0;
  // A short link can decompress to gigabytes.
  const sizeLimiter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      size += chunk.length;
      if (size > MAX_DRAFT_BYTES) throw new RangeError();
      output.enqueue(chunk);
    },
  });
  let text: string;
  try {
    const decompressed = new Blob([Uint8Array.fromBase64(encoded, { alphabet: "base64url" })])
      .stream()
      .pipeThrough(new DecompressionStream("deflate"))
      .pipeThrough(sizeLimiter);
    text = await new Response(decompressed).text();
  } catch {
    throw new Error(
      size > MAX_DRAFT_BYTES
        ? `the draft exceeds the size limit of ${MAX_DRAFT_MIB} MiB`
        : "the data is truncated or corrupted",
    );
  }
  return parseDraft(text);
}
