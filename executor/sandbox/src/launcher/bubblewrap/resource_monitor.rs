//! Enforces memory and CPU limits across all processes of a case. Without a cgroup, the kernel
//! limits only individual processes.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use tracing::debug;

use crate::SandboxError;

pub fn check_kernel_support() -> Result<(), SandboxError> {
    if Path::new("/proc/thread-self/children").exists() {
        return Ok(());
    }
    Err(SandboxError::BubblewrapFailed {
        cause: "the memory limit requires /proc/thread-self/children, which needs a kernel built with CONFIG_PROC_CHILDREN".into(),
    })
}

/// Returns the descendants of the supervisor, which is the child of `bubblewrap_pid`, without the
/// first `server_depth` generations.
pub fn list_case_processes(bubblewrap_pid: u32, server_depth: usize) -> Vec<u32> {
    let mut processes: Vec<u32> = list_children(bubblewrap_pid)
        .flat_map(list_children)
        .collect();
    for _ in 0..server_depth {
        processes = processes.into_iter().flat_map(list_children).collect();
    }
    let mut visited_count = 0;
    while let Some(&pid) = processes.get(visited_count) {
        processes.extend(list_children(pid));
        visited_count += 1;
    }
    processes
}

/// Pins `processes` to `max_cpus` CPUs once they run on more; the seccomp filter prevents them from
/// undoing that. Pinning every case at startup would put concurrent cases on one CPU while others
/// are idle.
#[cfg(target_os = "linux")]
pub fn limit_cpu_affinity(processes: &[u32], max_cpus: usize) {
    use rustix::thread::{CpuSet, sched_setaffinity};

    let threads: Vec<_> = processes.iter().copied().flat_map(list_threads).collect();
    let mut allowed_cpus = CpuSet::new();
    let active_cpus = threads.iter().filter_map(get_current_cpu);
    let mut exceeds_limit = false;
    for cpu in active_cpus.filter(|&cpu| cpu < CpuSet::MAX_CPU) {
        if (allowed_cpus.count() as usize) < max_cpus {
            allowed_cpus.set(cpu);
        }
        exceeds_limit |= !allowed_cpus.is_set(cpu);
    }
    if exceeds_limit {
        let parse_thread_id =
            |thread: &fs::DirEntry| Pid::from_raw(thread.file_name().to_str()?.parse().ok()?);
        for thread in threads.iter().filter_map(parse_thread_id) {
            if let Err(error) = sched_setaffinity(Some(thread), &allowed_cpus) {
                debug!(?thread, %error, "cannot set the CPU affinity");
            }
        }
    }
}

/// Returns the CPU of `thread`, or `None` unless it is runnable. The state and the CPU are fields 3
/// and 39 of proc_pid_stat(5).
#[cfg(target_os = "linux")]
fn get_current_cpu(thread: &fs::DirEntry) -> Option<usize> {
    let stat = fs::read(thread.path().join("stat")).ok()?;
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_whitespace();
    fields.next().filter(|&state| state == "R")?;
    fields.nth(35)?.parse().ok()
}

/// Kills `processes` if together they use more than `max_bytes`, and returns whether it did.
pub fn enforce_memory_limit(processes: &[u32], max_bytes: u64) -> bool {
    // RSS is cheap to read, but counts a shared page once per process, so PSS confirms it.
    let read_rss =
        |pid: u32| sum_memory_fields(pid, "status", &["RssAnon:", "RssShmem:", "VmSwap:"]);
    let read_pss = |pid: u32| {
        sum_memory_fields(
            pid,
            "smaps_rollup",
            &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"],
        )
        .or(read_rss(pid))
    };
    let pids = || processes.iter().copied();
    let exceeds_limit = pids().filter_map(read_rss).sum::<u64>() > max_bytes
        && pids().filter_map(read_pss).sum::<u64>() > max_bytes;
    if exceeds_limit {
        for pid in pids().filter_map(|pid| Pid::from_raw(pid.cast_signed())) {
            if let Err(error) = kill_process(pid, Signal::KILL) {
                debug!(?pid, %error, "cannot kill the process");
            }
        }
    }
    exceeds_limit
}

fn list_threads(pid: u32) -> impl Iterator<Item = fs::DirEntry> {
    let threads = fs::read_dir(format!("/proc/{pid}/task"));
    threads.into_iter().flatten().flatten()
}

fn list_children(pid: u32) -> impl Iterator<Item = u32> {
    list_threads(pid).flat_map(|thread| {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        let pids = children.split_whitespace().flat_map(str::parse);
        pids.collect::<Vec<u32>>()
    })
}

/// Returns the sum in bytes of `fields` in the procfs file `file_name`. It tries each thread of
/// `pid`, because the main thread may have exited.
fn sum_memory_fields(pid: u32, file_name: &str, fields: &[&str]) -> Option<u64> {
    list_threads(pid).find_map(|thread| {
        let content = fs::read(thread.path().join(file_name)).ok()?;
        let content = String::from_utf8_lossy(&content);
        let parse_kibibytes = |field: &&str| {
            let value = content.lines().find_map(|line| line.strip_prefix(field))?;
            value.split_whitespace().next()?.parse::<u64>().ok()
        };
        Some(fields.iter().map(parse_kibibytes).sum::<Option<u64>>()? << 10)
    })
}
