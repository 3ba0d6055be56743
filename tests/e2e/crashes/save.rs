//! Saves from the playground. The file must be an entire version, and no older than the last one
//! that the sidecar acknowledged.

use std::{fs, thread};

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::Progress;
use crate::sidecar::signed_in_client::{SignedInClient, get_file_route};

const PATH: &str = "notes/draft.nx";

pub struct Save {
    client: SignedInClient,
    /// The last acknowledged version.
    version: u32,
    digest: Value,
}

impl Save {
    pub fn set_up() -> Self {
        let client = SignedInClient::from_new_project();
        let mut file = client
            .write_file(PATH, &format_version(0), &Value::Null)
            .assert_ok();
        Self {
            client,
            version: 0,
            digest: file["digest"].take(),
        }
    }

    /// Saves the next version. Returns the error of the connection, or of the response.
    pub fn save_next_version(&mut self) -> Result<(), String> {
        let text = format_version(self.version + 1);
        let response = self.client.try_write_file(PATH, &text, &self.digest);
        let response = response.map_err(|error| error.to_string())?;
        if response.status != 200 {
            return Err(response.text);
        }
        self.version += 1;
        self.digest = response.parse_json()["digest"].take();
        Ok(())
    }

    /// Saves a random number of versions, and then sends SIGKILL during a write.
    pub fn kill_during_write(&mut self, random: &mut Rng) {
        for _ in 0..random.u32(..3) {
            self.save_next_version().unwrap();
        }
        let directory = self.client.project.path(PATH).with_file_name("");
        let pid = Pid::from_raw(self.client.sidecar.pid().cast_signed()).unwrap();
        thread::scope(|scope| {
            let saver = scope.spawn(|| while self.save_next_version().is_ok() {});
            // The second entry is the temporary file.
            while fs::read_dir(&directory).unwrap().count() < 2 {
                assert!(!saver.is_finished(), "a save failed before the kill");
            }
            kill_process(pid, Signal::KILL).unwrap();
        });
    }

    /// Restarts the sidecar, and checks that the page can list, read and save the file.
    pub fn assert_recovers(self) -> Progress {
        drop(self.client.sidecar);
        let client = SignedInClient::from_project(self.client.project);
        let listing = client.send_get("/v1/project").assert_status(200).text;
        assert!(
            listing.contains(PATH) && !listing.contains(".nexa-write-"),
            "{listing}"
        );
        let file = client.send_get(&get_file_route(PATH)).assert_ok();
        let is_acknowledged = file["text"] == format_version(self.version);
        assert!(is_acknowledged || file["text"] == format_version(self.version + 1));
        client.write_file(PATH, "", &file["digest"]).assert_ok();
        if is_acknowledged {
            Progress::Partial
        } else {
            Progress::Complete
        }
    }
}

fn format_version(version: u32) -> String {
    format!("// Version {version}\n").repeat(20_000)
}
