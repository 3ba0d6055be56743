//! A client of the project routes, with the approval token that the playground gets by signing in.

use nexa_tests::Project;
use nexa_tests::sidecar::{HttpResponse, Sidecar};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

pub struct SignedInClient {
    pub sidecar: Sidecar,
    approval_token: String,
    pub project: Project,
}

impl SignedInClient {
    /// Starts a sidecar in a project that `nexa init` created.
    pub fn from_new_project() -> Self {
        let project = Project::new();
        project.run_nexa(&["init"]).assert_success();
        Self::from_project(project)
    }

    pub fn from_project(project: Project) -> Self {
        let sidecar = Sidecar::start(&project, &["--open"]);
        Self {
            approval_token: sidecar.fetch_approval_token(),
            sidecar,
            project,
        }
    }

    pub fn send_get(&self, path: &str) -> HttpResponse {
        self.sidecar
            .send_request(self.create_request(Method::GET, path))
    }

    pub fn send_post(&self, path: &str, body: &Value) -> HttpResponse {
        self.sidecar
            .send_request(self.create_request(Method::POST, path).json(body))
    }

    pub fn write_file(&self, path: &str, text: &str, base_digest: &Value) -> HttpResponse {
        self.try_write_file(path, text, base_digest).unwrap()
    }

    /// Returns an error if the connection fails.
    pub fn try_write_file(
        &self,
        path: &str,
        text: &str,
        base_digest: &Value,
    ) -> reqwest::Result<HttpResponse> {
        let request = self.create_request(Method::POST, &get_file_route(path));
        let body = json!({"text": text, "base_digest": base_digest});
        self.sidecar.try_send_request(request.json(&body))
    }

    fn create_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.sidecar
            .create_request(method, path)
            .bearer_auth(&self.approval_token)
    }
}

pub fn get_file_route(path: &str) -> String {
    format!("/v1/project/files/{}", path.replace('/', "%2F"))
}
