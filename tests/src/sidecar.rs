//! A running `nexa serve`, and plain HTTP requests to it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, ExitStatus, Stdio};

use nexa_core::open::{CheckOptions, check_source};
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::{Project, wait_until};

/// A fake browser, which copies the page that it is given to `browser.html`.
const BROWSER_SCRIPT: &str =
    "#!/bin/sh\ncp \"${1#file://}\" \"$0.new\" && mv \"$0.new\" \"$0.html\"\n";

/// Returns the plan of a language 3.0 `source`. Panics if the source has errors.
#[track_caller]
pub fn compile_plan(source: &str) -> Value {
    let checked = check_source(source, &CheckOptions::default());
    let program = checked.program;
    json!(
        program
            .unwrap_or_else(|| panic!("{:?}", checked.diagnostics))
            .to_plan()
    )
}

/// A `nexa serve` process, which is terminated on drop.
pub struct Sidecar {
    pub url: String,
    pub token: String,
    pub token_file: PathBuf,
    process: Child,
    browser: PathBuf,
    client: Client,
    runtime: Runtime,
}

impl Sidecar {
    /// Starts the sidecar in the project directory, on a free port unless `arguments` has
    /// `--socket`.
    pub fn start(project: &Project, arguments: &[&str]) -> Self {
        let browser = project.home_directory().join("browser");
        fs::create_dir_all(project.home_directory()).unwrap();
        fs::write(&browser, BROWSER_SCRIPT).unwrap();
        fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
        // A previous sidecar of `project` may have left its page.
        fs::remove_file(browser.with_extension("html")).ok();
        let mut command = project.create_nexa_command(&["serve", "--json"]);
        if !arguments.contains(&"--socket") {
            command.args(["--port", "0"]);
        }
        command.args(arguments).env("BROWSER", &browser);
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        let mut stdout = BufReader::new(process.stdout.take().unwrap());
        stdout.read_line(&mut line).unwrap();
        let address: Value =
            serde_json::from_str(&line).expect("the sidecar did not print its address");

        let token_file = PathBuf::from(address["token_file"].as_str().unwrap());
        let client = nexa_model::create_http_client_builder(&"http://localhost".parse().unwrap());
        let url = address["url"].as_str().unwrap();
        let (url, client) = match url.strip_prefix("unix:") {
            Some(socket) => ("http://localhost", client.unix_socket(socket)),
            None => (url, client),
        };
        Self {
            url: url.to_owned(),
            token: fs::read_to_string(&token_file).unwrap(),
            token_file,
            process,
            browser,
            client: client.build().unwrap(),
            runtime: Builder::new_current_thread().enable_all().build().unwrap(),
        }
    }

    /// Returns the one-time code in the page that the browser opened. Requires `--open`.
    pub fn read_sign_in_code(&self) -> String {
        let page = self.browser.with_extension("html");
        wait_until("a browser is opened", || page.exists());
        let page = fs::read_to_string(page).unwrap();
        let code = page.split_once("#code=").unwrap().1;
        code.split('"').next().unwrap().to_owned()
    }

    /// Signs in with the browser's code, and returns the approval token.
    pub fn fetch_approval_token(&self) -> String {
        let response = self.post("/v1/sign-in", &json!({"code": self.read_sign_in_code()}));
        response.assert_ok()["approval_token"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Creates a request without a bearer token.
    pub fn create_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub fn create_authorized_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.create_request(method, path).bearer_auth(&self.token)
    }

    pub fn send_request(&self, request: RequestBuilder) -> HttpResponse {
        self.try_send_request(request).unwrap()
    }

    pub fn try_send_request(&self, request: RequestBuilder) -> reqwest::Result<HttpResponse> {
        self.runtime.block_on(async {
            let response = request.send().await?;
            Ok(HttpResponse {
                status: response.status().as_u16(),
                headers: response.headers().clone(),
                text: response.text().await?,
            })
        })
    }

    pub fn get(&self, path: &str) -> HttpResponse {
        self.send_request(self.create_authorized_request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: &Value) -> HttpResponse {
        self.send_request(
            self.create_authorized_request(Method::POST, path)
                .json(body),
        )
    }

    /// Starts a job in `collection`, such as `/v1/builds`, and returns the job's path.
    #[track_caller]
    pub fn start_job(&self, collection: &str, request: &Value) -> String {
        let started = self
            .post(collection, request)
            .assert_status(202)
            .parse_json();
        format!("{collection}/{}", started["id"].as_str().unwrap())
    }

    /// Waits for a job's final status.
    #[track_caller]
    pub fn wait_for_job(&self, path: &str) -> Value {
        self.get(&format!("{path}?wait=60")).assert_ok()
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Sends SIGTERM and waits for the process to exit.
    pub fn terminate_process(&mut self) -> ExitStatus {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        self.process.wait().unwrap()
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        if self.process.try_wait().is_ok_and(|status| status.is_none()) {
            self.terminate_process();
        }
    }
}

#[derive(Debug)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl HttpResponse {
    #[track_caller]
    pub fn assert_status(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn assert_ok(self) -> Value {
        self.assert_status(200).parse_json()
    }

    #[track_caller]
    pub fn assert_error(self, status: u16, code: &str) -> Self {
        assert_eq!(self.parse_json()["error"], code, "{}", self.text);
        assert!(self.parse_json()["message"].is_string());
        self.assert_status(status)
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Returns the JSON data of each server-sent event.
    pub fn parse_events(&self) -> Vec<Value> {
        let data = self
            .text
            .lines()
            .filter_map(|line| line.strip_prefix("data: "));
        data.map(|json| serde_json::from_str(json).unwrap())
            .collect()
    }
}
