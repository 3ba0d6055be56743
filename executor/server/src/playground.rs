//! Serves the playground's static files from the API's origin.

use axum::http::{Method, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use rust_embed::Embed;

use crate::api::reject_unknown_route;
use crate::error::ApiError;

const INDEX_PAGE: &str = "index.html";

#[derive(Embed)]
#[folder = "../../playground/dist"]
#[allow_missing = true]
struct PlaygroundAssets;

pub async fn serve_file(method: Method, uri: Uri) -> Result<Response, ApiError> {
    let name = match uri.path().trim_start_matches('/') {
        "" => INDEX_PAGE,
        name => name,
    };
    // A debug build reads from disk, so only listed names are looked up, to prevent path traversal.
    let is_listed = PlaygroundAssets::iter().any(|file| file == name);
    let file = match is_listed.then(|| PlaygroundAssets::get(name)).flatten() {
        Some(file) => file,
        None if name == INDEX_PAGE => {
            return Ok(Html(include_str!("pages/no-playground.html")).into_response());
        }
        None => return Err(reject_unknown_route(method, uri).await),
    };
    // An asset's name contains its content hash, so it can be cached indefinitely.
    let cache_control = if name.starts_with("assets/") {
        "max-age=31536000, immutable"
    } else {
        "no-store"
    };
    let headers = [
        (header::CONTENT_TYPE, file.metadata.mimetype().to_owned()),
        (header::CACHE_CONTROL, cache_control.to_owned()),
    ];
    Ok((headers, file.data).into_response())
}
