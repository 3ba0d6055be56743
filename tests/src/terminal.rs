//! A `nexa` process on a pseudo-terminal, which util-linux's `script` provides.

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use crate::{Project, get_nexa_binary};

pub struct Terminal {
    process: Child,
    transcript: Vec<u8>,
}

impl Terminal {
    /// Runs `nexa` with `arguments` in `project`, without colours.
    pub fn spawn_nexa(project: &Project, arguments: &[&str]) -> Self {
        let arguments = shlex::try_join(arguments.iter().copied()).unwrap();
        let mut command = project.create_command("script");
        command
            .args(["--quiet", "--return", "--command"])
            .args([&format!(r#"exec "$NEXA" {arguments}"#), "/dev/null"])
            .env("NEXA", get_nexa_binary())
            .env("NO_COLOR", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        Self {
            process: command.spawn().unwrap(),
            transcript: Vec::new(),
        }
    }

    /// Reads the output up to the next occurrence of `text`. Panics if the process exits first.
    #[track_caller]
    pub fn wait_for_text(&mut self, text: &str) {
        let stdout = self.process.stdout.as_mut().unwrap();
        let start = self.transcript.len();
        while !self.transcript[start..].ends_with(text.as_bytes()) {
            let mut byte = [0];
            assert!(
                stdout.read_exact(&mut byte).is_ok(),
                "expected {text:?} in\n{}",
                String::from_utf8_lossy(&self.transcript)
            );
            self.transcript.extend(byte);
        }
    }

    pub fn send_input(&mut self, text: &str) {
        let stdin = self.process.stdin.as_mut().unwrap();
        stdin.write_all(text.as_bytes()).unwrap();
    }

    /// Sends the answer of each entry of `dialogue` after its prompt.
    #[track_caller]
    pub fn answer_prompts(&mut self, dialogue: &[(&str, &str)]) {
        for (prompt, answer) in dialogue {
            self.wait_for_text(prompt);
            self.send_input(answer);
        }
    }

    /// Asserts that the process exits with `exit_code`, and returns the whole transcript.
    #[track_caller]
    pub fn assert_exit_code(mut self, exit_code: i32) -> String {
        let stdout = self.process.stdout.as_mut().unwrap();
        stdout.read_to_end(&mut self.transcript).unwrap();
        let transcript = String::from_utf8(self.transcript).unwrap();
        let status = self.process.wait().unwrap();
        assert_eq!(status.code(), Some(exit_code), "{transcript}");
        transcript
    }

    /// Closes the terminal, which sends SIGHUP to `nexa`.
    pub fn close_terminal(mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
