#!/usr/bin/env node
// The `nexa` command of the npm package. It replaces this process with the native executable, which
// therefore receives the signals and the standard streams directly.

import { fileURLToPath } from "node:url";
import { getPackageName, PLATFORMS } from "./platforms.js";

const packageName = getPackageName({ os: process.platform, cpu: process.arch });

function resolveExecutable(): string {
  try {
    return fileURLToPath(import.meta.resolve(`${packageName}/nexa`));
  } catch {
    const isSupported = Object.values(PLATFORMS).map(getPackageName).includes(packageName);
    console.error(
      isSupported
        ? `error: ${packageName}, which contains the nexa executable, is not installed\n` +
            "hint: install that package, or reinstall without --omit=optional. " +
            "On Linux without glibc, build Nexa from source"
        : `error: Nexa has no executable for ${process.platform} on ${process.arch}\n` +
            "hint: use Linux or macOS on x64 or arm64, or WSL on Windows",
    );
    process.exit(1);
  }
}

const executable = resolveExecutable();
process.execve?.(executable, [executable, ...process.argv.slice(2)], process.env);
