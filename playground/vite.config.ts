import { defineConfig } from "vite";

export default defineConfig({
  // Relative URLs allow hosting the site under any path.
  base: "./",
  // Inlined assets would need a looser content security policy.
  build: { assetsInlineLimit: 0, chunkSizeWarningLimit: 1000 },
});
