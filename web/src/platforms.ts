// The platforms for which a release has a `nexa` executable.

/** `os`, `cpu` and `libc` are the `package.json` fields by which npm selects a package. */
export interface Platform {
  os: string;
  cpu: string;
  libc?: string;
}

/** The platforms by Rust target. */
export const PLATFORMS: Record<string, Platform> = {
  "aarch64-apple-darwin": { os: "darwin", cpu: "arm64" },
  "x86_64-apple-darwin": { os: "darwin", cpu: "x64" },
  "aarch64-unknown-linux-gnu": { os: "linux", cpu: "arm64", libc: "glibc" },
  "x86_64-unknown-linux-gnu": { os: "linux", cpu: "x64", libc: "glibc" },
};

/** Returns the name of the package that contains the executable for `platform`. */
export function getPackageName({ os, cpu }: Platform): string {
  return `@nexa-lang/cli-${os}-${cpu}`;
}
