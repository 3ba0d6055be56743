//! Commands in a file tree.

use nexa_core::error::Coded;
use nexa_core::error::ErrorCode;
use nexa_sandbox::{
    Command, FileWrite, SYMLINK_MODE, SandboxConfig, SandboxPool, TreeFile, TreeSandbox,
};

test_on_both_launchers! {
    command_receives_arguments_variables_and_stdin,
    every_command_starts_from_a_clean_tree,
    file_writes_last_for_one_command_and_reports_are_returned,
    tree_size_does_not_count_against_the_limits,
    host_and_user_lookups_succeed_without_host_data,
}

fn create_file(path: &str, content: impl Into<Vec<u8>>, mode: u32) -> TreeFile {
    TreeFile {
        path: path.into(),
        content: content.into().into(),
        mode,
    }
}

async fn start_tree_sandbox(config: SandboxConfig, files: &[TreeFile]) -> TreeSandbox {
    SandboxPool::new(config)
        .start_with_tree(files)
        .await
        .unwrap()
}

fn create_command(argv: &[&str]) -> Command {
    Command {
        argv: argv.iter().map(ToString::to_string).collect(),
        ..Command::default()
    }
}

async fn run_command(
    sandbox: &mut TreeSandbox,
    command: &Command,
) -> (Result<i32, &'static str>, String) {
    let run = sandbox.run_command(command).await.unwrap();
    (run.exit.map_err(|error| error.code().as_str()), run.output)
}

async fn run_shell(sandbox: &mut TreeSandbox, line: &str) -> (Result<i32, &'static str>, String) {
    run_command(sandbox, &create_command(&["sh", "-c", line])).await
}

async fn command_receives_arguments_variables_and_stdin(config: SandboxConfig) {
    let script = "#!/bin/sh\necho \"$1\" $MODE $PWD; cat >&2; exit 3\n";
    let files = [
        create_file("run", script, 0o755),
        create_file("data", "", 0o644),
    ];
    let sandbox = &mut start_tree_sandbox(config, &files).await;
    let mut script_command = create_command(&["./run", "$HOME; x"]);
    script_command.env.insert("MODE".into(), "fast".into());
    script_command.stdin = "typed".into();
    let expected_output = "$HOME; x fast /tmp/repository\ntyped";
    assert_eq!(
        run_command(sandbox, &script_command).await,
        (Ok(3), expected_output.into())
    );
    let python = create_command(&["python", "-c", "print(6 * 7)"]);
    assert_eq!(run_command(sandbox, &python).await, (Ok(0), "42\n".into()));
    assert_eq!(
        run_command(sandbox, &create_command(&["absent"])).await.0,
        Ok(127)
    );
    assert_eq!(
        run_command(sandbox, &create_command(&["./data"])).await.0,
        Ok(126)
    );
    assert_eq!(run_shell(sandbox, "kill -9 $$").await.0, Ok(137));
    assert_eq!(run_shell(sandbox, "yes").await.0, Err("output_limit"));
    assert_eq!(
        run_shell(sandbox, "yes | head -1").await,
        (Ok(0), "y\n".into())
    );
}

async fn every_command_starts_from_a_clean_tree(config: SandboxConfig) {
    let files = [
        create_file("notes/é.txt", "a\r\nb", 0o644),
        create_file("notes/deep/binary", [0, 255], 0o600),
        create_file("read-only", "x", 0o444),
        create_file("mmap_write.py", include_str!("python/mmap_write.py"), 0o755),
    ];
    let sandbox = &mut start_tree_sandbox(config, &files).await;
    let list_command =
        "find /tmp -printf '%p %y %m %n\\n' | sort; cksum notes/*.txt notes/deep/* r*";
    let initial_listing = run_shell(sandbox, list_command).await;
    assert!(
        initial_listing.1.contains("/notes/deep/binary f 600 1"),
        "{initial_listing:?}"
    );
    for change in [
        "python mmap_write.py",
        "echo more >> notes/é.txt; touch new ../beside; chmod 777 read-only",
        "ln read-only notes/link; chmod 0 notes/deep notes .",
        "mv notes ../moved; ln -s ../moved notes",
        "rm -f read-only; mkdir -p read-only/inside",
        "cd ..; rm -rf repository; mkfifo repository",
    ] {
        assert_eq!(run_shell(sandbox, change).await, (Ok(0), String::new()));
        assert_eq!(
            run_shell(sandbox, list_command).await,
            initial_listing,
            "after {change}"
        );
    }
}

async fn file_writes_last_for_one_command_and_reports_are_returned(config: SandboxConfig) {
    let files = [
        create_file("a", "old", 0o644),
        create_file("link", "a", SYMLINK_MODE),
    ];
    let sandbox = &mut start_tree_sandbox(config, &files).await;
    let mut command = create_command(&[
        "sh",
        "-c",
        "cp link /tmp/junit/1.xml; cp new/b /tmp/junit/2.xml; rm link; kill $$",
    ]);
    command.collects_reports = true;
    command.files = ["a", "new/b"]
        .map(|path| FileWrite::from_text(path.into(), path.into()))
        .into();
    let run = sandbox.run_command(&command).await.unwrap();
    assert_eq!(
        (run.exit, run.reports),
        (Ok(143), vec!["a".into(), "new/b".into()])
    );
    assert_eq!(
        run_shell(sandbox, "ls; cat link").await,
        (Ok(0), "a\nlink\nold".into())
    );
}

#[tokio::test]
async fn embedded_sandbox_with_node_runs_the_hosts_node() {
    let config = SandboxConfig {
        has_node: true,
        ..SandboxConfig::default()
    };
    assert!(
        SandboxPool::new(config.clone())
            .compute_identity()
            .unwrap()
            .node
            .is_some()
    );
    let sandbox = &mut start_tree_sandbox(config, &[]).await;
    assert_eq!(
        run_shell(sandbox, "node --print 6*7").await,
        (Ok(0), "42\n".into())
    );
}

async fn tree_size_does_not_count_against_the_limits(mut config: SandboxConfig) {
    (config.limits.memory_mib, config.limits.scratch_mib) = (32, 1);
    let create_large_file = |index| {
        create_file(
            &format!("{}/{index}", index % 20),
            vec![b'x'; 100_000],
            0o644,
        )
    };
    let sandbox =
        &mut start_tree_sandbox(config, &(0..400).map(create_large_file).collect::<Vec<_>>()).await;
    let result = run_shell(sandbox, "cat */* | wc -c").await;
    assert_eq!(result, (Ok(0), "40000000\n".into()));
}

async fn host_and_user_lookups_succeed_without_host_data(config: SandboxConfig) {
    let files = [create_file(
        "lookups.py",
        include_str!("python/system_lookups.py"),
        0o644,
    )];
    let sandbox = &mut start_tree_sandbox(config, &files).await;
    let expected = "sandbox\n127.0.0.1\nnobody root 65534\n['127.0.0.1']\n0\n";
    assert_eq!(
        run_shell(sandbox, "python lookups.py").await,
        (Ok(0), expected.into())
    );
    assert_eq!(run_shell(sandbox, "test -w /etc/hosts").await.0, Ok(1));
}

/// On Docker, these databases come from the image.
#[tokio::test]
async fn embedded_sandbox_resolves_services_protocols_and_time_zones() {
    let sandbox = &mut start_tree_sandbox(SandboxConfig::default(), &[]).await;
    let script = "import socket, zoneinfo
print(socket.getservbyname('https'), socket.getprotobyname('tcp'), zoneinfo.ZoneInfo('Asia/Tokyo'))";
    let result = run_command(sandbox, &create_command(&["python", "-c", script])).await;
    assert_eq!(result, (Ok(0), "443 6 Asia/Tokyo\n".into()));
}

#[tokio::test]
async fn invalid_tree_path_is_rejected() {
    for path in ["../out", "/etc/x", "a//b", "file/below"] {
        let files = [create_file("file", "", 0o644), create_file(path, "", 0o644)];
        let result = SandboxPool::new(SandboxConfig::default())
            .start_with_tree(&files)
            .await;
        assert_eq!(
            result.err().unwrap().code(),
            ErrorCode::InvalidRequest,
            "{path}"
        );
    }
}
