import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{web,playground}/test/*.test.ts"],
    // Most tests drive a browser or a sandbox, which is several times slower under load.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
    // The built package is loaded by Node, without Vite's transforms.
    server: { deps: { external: [/\/web\/dist\//] } },
  },
});
