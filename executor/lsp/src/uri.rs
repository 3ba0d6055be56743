//! Converts between the URIs that editors send and RFC 3986 URIs, which `lsp_types` requires.
//!
//! Editors leave characters such as `[`, `|` and `é` unescaped, and may compare URIs as strings.

use std::collections::HashMap;
use std::path::PathBuf;

use lsp_types::Uri;
use serde_json::Value;
use url::Url;

/// The editor's spelling of each URI that had to be escaped, by its escaped form.
#[derive(Default)]
pub struct ClientUris(HashMap<String, String>);

impl ClientUris {
    /// Escapes every URI in the `params` of an incoming message.
    pub fn escape_uris(&mut self, params: &mut Value) {
        visit_uris(params, &mut |uri| {
            let escaped = escape_uri(uri);
            if escaped != *uri {
                self.0
                    .insert(escaped.clone(), std::mem::replace(uri, escaped));
            }
        });
    }

    /// Restores the editor's spelling of every URI in the `body` of an outgoing message.
    pub fn restore_uris(&self, body: &mut Value) {
        if !self.0.is_empty() {
            visit_uris(body, &mut |uri| {
                if let Some(original) = self.0.get(uri) {
                    uri.clone_from(original);
                }
            });
        }
    }
}

pub fn convert_to_path(uri: &Uri) -> Option<PathBuf> {
    let url = Url::parse(uri.as_str()).ok()?;
    if url.scheme() != "file" {
        return None;
    }
    url.to_file_path().ok()
}

pub fn convert_to_uri(path: &str) -> Option<Uri> {
    escape_uri(Url::from_file_path(path).ok()?.as_str())
        .parse()
        .ok()
}

/// Percent-encodes the bytes that a URI path cannot contain, and preserves existing escapes.
/// A file URI has no query or fragment, so `?` and `#` are part of its path.
fn escape_uri(uri: &str) -> String {
    let mut escaped = String::with_capacity(uri.len());
    for (index, byte) in uri.bytes().enumerate() {
        let is_escape = byte == b'%'
            && uri
                .as_bytes()
                .get(index + 1..index + 3)
                .is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
        if is_escape || byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:@/".contains(&byte) {
            escaped.push(byte.into());
        } else {
            escaped += &format!("%{byte:02X}");
        }
    }
    escaped
}

/// Visits the URI fields in `value`, and the keys of a workspace edit's `changes`.
fn visit_uris(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit_uris(item, visit)),
        Value::Object(fields) => {
            for (name, field) in fields {
                match (name.as_str(), field) {
                    ("uri" | "rootUri", Value::String(uri)) => visit(uri),
                    ("changes", Value::Object(edits_by_uri)) => {
                        for (mut uri, edits) in std::mem::take(edits_by_uri) {
                            visit(&mut uri);
                            edits_by_uri.insert(uri, edits);
                        }
                    }
                    (_, field) => visit_uris(field, visit),
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
    }
}
