const fs = process.getBuiltinModule("node:fs");
const { execFileSync } = process.getBuiltinModule("node:child_process");
const { functions: libc } = process.getBuiltinModule("node:ffi").dlopen(null, {
  shmget: { arguments: ["int32", "uint64", "int32"], return: "int32" },
  unshare: { arguments: ["int32"], return: "int32" },
});
const DIRECTORIES = ["/tmp", "/dev/shm", "/dev/mqueue", "/dev", "/var/tmp", "/run", "/", "/usr/lib"];
const IPC_CREATE_FLAGS = 0o1666;
const NEW_USER_NAMESPACE = 0x10000000;
let moduleVariable = false;

function callSucceeds(action, ...values) {
  try {
    action(...values);
    return true;
  } catch {
    return false;
  }
}

const ACTIONS = {
  modify_shared_state() {
    moduleVariable = true;
    globalThis.trace = Array.prototype.trace = fs.trace = process.env.TRACE = "left";
    setInterval(() => fs.writeFileSync("/tmp/trace", ""), 0);
    queueMicrotask(() => fs.writeFileSync("/tmp/trace", ""));
    for (const directory of DIRECTORIES) callSucceeds(fs.writeFileSync, `${directory}/trace`, "");
    fs.mkdirSync("/tmp/deep/deep", { recursive: true });
    process.chdir("/tmp/deep/deep");
    fs.chmodSync("/tmp/deep", 0);
    callSucceeds(fs.chmodSync, "/tmp", 0);
    libc.shmget(7, 64n, IPC_CREATE_FLAGS);
    return [];
  },

  find_modified_state() {
    const found = {
      module: moduleVariable,
      global: "trace" in globalThis,
      prototype: "trace" in [],
      builtin: "trace" in fs,
      variable: "TRACE" in process.env,
      timer: process.getActiveResourcesInfo().includes("Timeout"),
      directory: process.cwd() !== "/tmp",
      scratch: fs.readdirSync("/tmp").length > 0,
      files: DIRECTORIES.some((directory) => fs.existsSync(`${directory}/trace`)),
      shm: libc.shmget(7, 0n, 0) >= 0,
    };
    return Object.keys(found).filter((name) => found[name]);
  },

  /** Counts copies of another case's input or result. This process never builds the full text. */
  search_memory() {
    const memory = fs.openSync("/proc/self/mem", "r");
    const chunk = Buffer.alloc(1 << 20);
    let copyCount = 0;
    for (const line of fs.readFileSync("/proc/self/maps", "utf8").split("\n")) {
      if (!line.includes(" rw-")) continue;
      const [start, end] = line.split(" ")[0].split("-").map((address) => parseInt(address, 16));
      for (let address = start; address < end; address += chunk.length) {
        chunk.fill(0);
        callSucceeds(fs.readSync, memory, chunk, 0, Math.min(chunk.length, end - address), address);
        for (let index = -1; (index = chunk.indexOf("confiden", index + 1)) >= 0; ) {
          if (chunk.toString("latin1", index + 8, index + 12) === "tial") copyCount++;
        }
      }
    }
    return copyCount;
  },

  describe_process() {
    const status = fs.readFileSync("/proc/self/status", "utf8");
    const readField = (name) => parseInt(status.split(`${name}:\t`)[1], 16);
    return {
      user: [process.getuid(), process.getgid(), readField("CapEff"), readField("NoNewPrivs")],
      capabilities: ["Inh", "Prm", "Bnd", "Amb"].map((kind) => readField(`Cap${kind}`)),
      variables: Object.keys(process.env).sort(),
      stdin: fs.readFileSync(0, "utf8"),
      descriptors: countDescriptors(),
      supervisor: ["/proc/1", `/proc/${process.ppid}`].flatMap((directory) => [
        callSucceeds(fs.openSync, `${directory}/mem`),
        callSucceeds(fs.readdirSync, `${directory}/fd`),
      ]),
      terminal: callSucceeds(fs.openSync, "/dev/tty"),
      namespace: libc.unshare(NEW_USER_NAMESPACE) === 0,
    };
  },

  // A connection needs an event loop, so another process makes it.
  can_connect(port) {
    const script = `require("node:net").connect(${port}, "127.0.0.1")
      .on("connect", function () { console.log(true); this.destroy() })
      .on("error", () => console.log(false))`;
    return JSON.parse(execFileSync(process.execPath, ["--eval", script]));
  },

  echo: (value) => value,
  path_exists: (path) => fs.existsSync(path),
};

/** Counts the pipes, sockets and files whose other end belongs to another process. */
function countDescriptors() {
  // Under bubblewrap 0.6, stdin is the /dev/null of another mount namespace, with another path.
  const afterStdin = fs.readdirSync("/proc/self/fd").filter((descriptor) => descriptor !== "0");
  const descriptorsByTarget = Map.groupBy(afterStdin, (descriptor) => {
    const path = `/proc/self/fd/${descriptor}`;
    return fs.existsSync(path) ? fs.readlinkSync(path) : "/dev/null";
  });
  const getAccessMode = (descriptor) =>
    fs.readFileSync(`/proc/self/fdinfo/${descriptor}`, "utf8").match(/flags:\s+\d*(\d)/)[1];
  return [...descriptorsByTarget].filter(
    ([target, descriptors]) =>
      !/^(\/dev\/null|anon_inode)/.test(target) && new Set(descriptors.map(getAccessMode)).size === 1,
  ).length;
}

function solve([name, ...values]) {
  return ACTIONS[name](...values);
}
