//! The sidecar, which serves the engine's operations over local HTTP.
//!
//! The operator configures the environments and repositories at startup. A client sends plans, and
//! cannot choose an image, environment variable, endpoint or host path. A signed-in page can also edit
//! and build the programs in the working directory.

mod agents;
mod api;
mod body;
mod credentials;
mod error;
mod jobs;
mod middleware;
mod options;
mod playground;
mod project;
mod routes;
mod server;
mod state;

pub use credentials::SignInLink;
pub use error::ServeError;
pub use options::{Address, Options};
pub use server::Server;

/// Generates the OpenAPI document from the routes and their types.
pub fn generate_openapi() -> serde_json::Value {
    routes::create_api().generate_document()
}
