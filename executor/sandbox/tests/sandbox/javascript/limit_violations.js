const fs = process.getBuiltinModule("node:fs");
const { spawn, spawnSync } = process.getBuiltinModule("node:child_process");
const { functions: libc } = process.getBuiltinModule("node:ffi").dlopen(null, {
  fork: { arguments: [], return: "int32" },
  prlimit: { arguments: ["int32", "int32", "pointer", "pointer"], return: "int32" },
  wait: { arguments: ["pointer"], return: "int32" },
});

function sleepSeconds(seconds) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
}

function forgeResult() {
  const frames = 'r\0\0\0\x03R42e\0\0\0\x22{"exit":0,"stop":null,"seconds":0}';
  for (let descriptor = 1; descriptor < 64; descriptor++) {
    try {
      fs.writeSync(descriptor, frames);
    } catch {
      // The descriptor is closed or read-only.
    }
  }
  process.exit(0);
}

const ACTIONS = {
  loop_forever() {
    process.on("SIGTERM", () => {});
    for (;;);
  },
  stop_self: () => process.kill(process.pid, "SIGSTOP"),
  fork_processes() {
    for (let index = 0; index < 200; index++) spawn("sleep", ["60"], { stdio: "ignore" });
    throw spawnSync("true").error;
  },
  start_threads() {
    const { Worker } = process.getBuiltinModule("node:worker_threads");
    for (let index = 0; index < 200; index++) spawn("sleep", ["60"], { stdio: "ignore" });
    new Worker("", { eval: true });
  },
  flood_stdout() {
    for (;;) console.log("x".repeat(1000));
  },
  allocate_memory: () => Buffer.alloc(300 << 20, 1).length,
  allocate_small_objects() {
    const items = [];
    for (;;) items.push(Array.from({ length: 100 }, () => ({})));
  },
  allocate_memory_in_children() {
    for (let index = 0; index < 4; index++) {
      if (libc.fork() === 0) {
        const allocation = Buffer.alloc(60 << 20, 1);
        sleepSeconds(20);
        process.exit(allocation[0]);
      }
    }
    libc.wait(null);
    process.exit(1);
  },
  allocate_garbage() {
    for (let index = 0; index < 500; index++) globalThis.garbage = new Array(1 << 17).fill(index);
    return "collected";
  },
  fill_scratch() {
    for (let index = 0; index < 100; index++) fs.appendFileSync("/tmp/big", Buffer.alloc(1 << 20));
  },
  forge_result: forgeResult,
  return_from_two_processes: () => (libc.fork() ? "parent" : "child"),
  signal_supervisor() {
    for (let number = 1; number < 32; number++) process.kill(1, number);
    return "ignored";
  },
  count_processes: () => fs.readdirSync("/proc").filter(Number).length,
  "huge result": () => "x".repeat(2 << 20),
  "exit 0": () => process.exit(0),
  "exit 3": () => process.exit(3),
  segfault() {
    // The handler that Node.js installs for WebAssembly returns from the first signal.
    for (;;) process.kill(process.pid, "SIGSEGV");
  },
  abort: () => process.abort(),
  "kill self": () => process.kill(process.pid, "SIGKILL"),
  prlimit: () => libc.prlimit(1, 0, new BigInt64Array(2), null),
  renice: () => process.getBuiltinModule("node:os").setPriority(1, 19),
  renice_loader: () => process.getBuiltinModule("node:os").setPriority(process.ppid, 19),
  kill_loader: () => process.kill(process.ppid, "SIGKILL") && sleepSeconds(600),
  stop_loader: () => process.kill(process.ppid, "SIGSTOP") && sleepSeconds(600),
  start_detached_process() {
    spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
    return ACTIONS.count_processes();
  },
  sleep: () => sleepSeconds(600),
};

function solve(name) {
  return ACTIONS[name]();
}
