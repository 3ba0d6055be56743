//! Resolves the URL and API key of a model.
//!
//! A `.nxs` file can come from an untrusted repository. If its URL could be paired with a key from
//! the user's configuration, running the program would leak that key. So a key is sent only to a
//! URL from the same source, or to its provider's preset URL.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use nexa_core::provider::{Preset, Protocol, Provider, TokenField};
use nexa_model::Endpoint;

use super::{Config, Setting};
use crate::AgentError;

/// The URL and the key to use, and the name of the setting that a missing key belongs in.
struct Credentials<'a> {
    url_name: &'a str,
    url: String,
    key_name: String,
    key: Option<String>,
    /// The origins of the key and the URL, if the key is withheld because they differ.
    split: Option<(String, String)>,
}

impl Config {
    /// Returns the endpoint for `model`, written `[prefix/]id`, and the model id to send.
    pub(crate) fn resolve_endpoint<'a>(
        &self,
        model: &'a str,
        protocol: Option<Protocol>,
    ) -> Result<(Endpoint, &'a str), AgentError> {
        let (prefix, id) = model.split_once('/').unwrap_or(("default", model));
        let protocol = protocol.unwrap_or(if prefix == "anthropic" {
            Protocol::Anthropic
        } else {
            Protocol::Chat
        });
        let credentials =
            self.find_credentials(prefix, protocol)
                .ok_or_else(|| AgentError::NoEndpoint {
                    model: model.to_owned(),
                })?;
        let preset = Preset::ALL
            .into_iter()
            .find(|preset| preset.get_service().url == Some(&credentials.url))
            .or_else(|| {
                Preset::from_name(prefix).filter(|preset| preset.get_service().url.is_none())
            });
        let provider = Provider {
            protocol: Some(protocol),
            preset,
            token_field: preset.is_none().then_some(TokenField::MaxTokens),
            base_url_env: Some(credentials.url_name.to_owned()),
            api_key_env: Some(credentials.key_name.clone()),
            ..Provider::default()
        };
        let mut variables = HashMap::from([(credentials.url_name.to_owned(), credentials.url)]);
        if let Some(key) = credentials.key {
            variables.insert(credentials.key_name, key);
        }
        let endpoint = Endpoint::from_provider(&provider, Path::new(""), Arc::new(variables))?;
        match credentials.split {
            Some((key, url)) if !endpoint.is_local() => {
                Err(AgentError::SplitCredentials { key, url })
            }
            Some(_) | None => Ok((endpoint.allow_concurrent_requests(), id)),
        }
    }

    /// Returns whether `model` accepts tools only through the Responses API, as OpenAI's reasoning
    /// models do. An Azure deployment has an arbitrary name, and any of them supports that API.
    pub(crate) fn requires_responses_api(&self, model: &str) -> bool {
        let (prefix, id) = model.split_once('/').unwrap_or(("default", model));
        let is_openai = Preset::from_name(prefix) == Some(Preset::OpenAi)
            || self
                .find_credentials(prefix, Protocol::Chat)
                .is_some_and(|credentials| {
                    Preset::OpenAi.get_service().url == Some(&credentials.url)
                });
        let is_reasoning_model = matches!(
            id.as_bytes(),
            [b'o', b'1'..=b'9', ..] | [b'g', b'p', b't', b'-', b'5'..=b'9', ..]
        );
        Preset::from_name(prefix) == Some(Preset::AzureOpenAi) || (is_openai && is_reasoning_model)
    }

    fn find_credentials(&self, prefix: &str, protocol: Protocol) -> Option<Credentials<'_>> {
        let is_anthropic = protocol == Protocol::Anthropic;
        let prefix = if is_anthropic { "anthropic" } else { prefix };
        let get_prefixed_name = |name: &str| {
            format!(
                "{}_{name}",
                prefix
                    .to_uppercase()
                    .replace(|character: char| !character.is_alphanumeric(), "_")
            )
        };
        // The settings are grouped by precedence: active block, provider block, prefixed name,
        // plain name.
        let find_by_precedence = |name: &str| -> [Vec<Setting>; 4] {
            let shared = |settings: Vec<_>| if is_anthropic { Vec::new() } else { settings };
            [
                shared(
                    self.active_block
                        .iter()
                        .filter_map(|block| self.find_in_block(block, name))
                        .collect(),
                ),
                self.find_in_block(prefix, name).into_iter().collect(),
                self.find_settings(&get_prefixed_name(name)).collect(),
                shared(self.find_settings(name).collect()),
            ]
        };
        let (urls, keys) = (
            find_by_precedence("BASE_URL"),
            find_by_precedence("API_KEY"),
        );
        let first_index = urls
            .iter()
            .zip(&keys)
            .position(|(urls, keys)| !urls.is_empty() || !keys.is_empty());
        // A missing URL or key falls back to the plain name, and then to the prefixed name.
        let get_search_order = || first_index.into_iter().chain([3, 2]);
        let url = get_search_order().find_map(|index| urls.get(index)?.first());
        let mut candidate_keys = get_search_order()
            .filter_map(|index| keys.get(index))
            .flatten()
            .peekable();
        let any_key = candidate_keys.peek().copied();

        let preset_url = Preset::from_name(prefix).and_then(|preset| preset.get_service().url);
        let url_text = url
            .map(|url| url.get_text().trim_end_matches('/').to_owned())
            .or(preset_url.map(str::to_owned))?;
        let [_, provider_block_keys, prefixed_keys, _] = &keys;
        // A provider's key is exported for many programs, and BASE_URL may be meant for any of them.
        let is_for_other_endpoint = |key: &Setting| {
            let is_exported = self
                .sources
                .last()
                .is_some_and(|environment| std::ptr::eq(environment, key.source));
            let is_provider_key =
                Preset::from_name(prefix).is_some() && key.name == get_prefixed_name("API_KEY");
            is_exported && is_provider_key && url.is_some_and(|url| url.name == "BASE_URL")
        };
        let key = candidate_keys
            .filter(|key| !is_for_other_endpoint(key))
            .find(|key| url.is_some_and(|url| std::ptr::eq(url.source, key.source)))
            .or_else(|| {
                provider_block_keys
                    .iter()
                    .chain(prefixed_keys)
                    .next()
                    .filter(|_| preset_url == Some(&url_text))
            });
        Some(Credentials {
            url_name: url.map_or("BASE_URL", |url| url.name),
            url: url_text,
            key_name: match (key, url) {
                (Some(key), _) => key.name.to_owned(),
                (None, Some(url)) => url.name.replace("BASE_URL", "API_KEY"),
                (None, None) => get_prefixed_name("API_KEY"),
            },
            key: key.map(Setting::get_text),
            split: any_key
                .zip(url)
                .filter(|_| key.is_none())
                .map(|(key, url)| (key.describe_origin(), url.describe_origin())),
        })
    }
}

impl Setting<'_> {
    fn describe_origin(&self) -> String {
        format!("{} from {}", self.name, self.source.name)
    }

    fn get_text(&self) -> String {
        self.value
            .as_str()
            .map_or_else(|| self.value.to_string(), |text| text.trim().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::super::parse::parse_config;
    use super::*;

    /// Asserts the URL and key for `prefix`. `sources` are ordered nearest first.
    fn assert_credentials(
        sources: &[&str],
        active: Option<&str>,
        prefix: &str,
        expected: Option<(&str, Option<&str>)>,
    ) {
        let config = Config {
            sources: sources
                .iter()
                .map(|text| parse_config(text).unwrap())
                .collect(),
            active_block: active.map(str::to_owned),
        };
        let protocol = if prefix == "anthropic" {
            Protocol::Anthropic
        } else {
            Protocol::Chat
        };
        let credentials = config.find_credentials(prefix, protocol);
        assert_eq!(
            credentials
                .as_ref()
                .map(|credentials| (credentials.url.as_str(), credentials.key.as_deref())),
            expected,
            "{sources:?}"
        );
    }

    #[test]
    fn first_location_with_a_key_or_url_takes_precedence() {
        let all = "config work { BASE_URL = w, API_KEY = wk }\nconfig acme { BASE_URL = a, API_KEY = ak }\n\
                   BOLT_BASE_URL = b\nBOLT_API_KEY = bk\nBASE_URL = p\nAPI_KEY = pk\nHALF_API_KEY = hk";
        assert_credentials(&[all], Some("work"), "acme", Some(("w", Some("wk"))));
        assert_credentials(&[all], Some("unknown"), "acme", Some(("a", Some("ak"))));
        assert_credentials(&[all], None, "bolt", Some(("b", Some("bk"))));
        assert_credentials(&[all], None, "other", Some(("p", Some("pk"))));
        assert_credentials(&[all], None, "half", Some(("p", Some("hk"))));
    }

    #[test]
    fn key_is_not_paired_with_a_url_from_another_source() {
        let own = "API_KEY = mine\nOPENAI_API_KEY = mine\nANTHROPIC_API_KEY = mine";
        assert_credentials(
            &["BASE_URL = theirs", own],
            None,
            "default",
            Some(("theirs", None)),
        );
        assert_credentials(
            &["config openai { BASE_URL = theirs }", own],
            None,
            "openai",
            Some(("theirs", None)),
        );
        assert_credentials(
            &["ANTHROPIC_BASE_URL = theirs", own],
            None,
            "anthropic",
            Some(("theirs", None)),
        );
        assert_credentials(
            &["BASE_URL = proxy\nAPI_KEY = its", own],
            None,
            "openai",
            Some(("proxy", Some("its"))),
        );
    }

    #[test]
    fn exported_provider_key_is_not_paired_with_an_unprefixed_base_url() {
        let assert_key = |exported: &str, key| {
            assert_credentials(
                &[&format!("OPENAI_API_KEY = mine\n{exported}")],
                None,
                "openai",
                Some(("other", key)),
            );
        };
        assert_key("BASE_URL = other", None);
        assert_key("BASE_URL = other\nAPI_KEY = its", Some("its"));
        assert_key("OPENAI_BASE_URL = other", Some("mine"));
        let file = "OPENAI_API_KEY = mine\nBASE_URL = other";
        assert_credentials(&[file, ""], None, "openai", Some(("other", Some("mine"))));
    }

    #[test]
    fn preset_url_receives_only_its_providers_key() {
        let url = |preset: Preset| preset.get_service().url.unwrap();
        assert_credentials(&["API_KEY = k"], None, "default", None);
        assert_credentials(
            &["API_KEY = k"],
            None,
            "deepseek",
            Some((url(Preset::DeepSeek), None)),
        );
        assert_credentials(
            &["OPENAI_API_KEY = k"],
            None,
            "openai",
            Some((url(Preset::OpenAi), Some("k"))),
        );
        assert_credentials(
            &["BASE_URL = p\nAPI_KEY = pk", "ANTHROPIC_API_KEY = k"],
            None,
            "anthropic",
            Some((url(Preset::Anthropic), Some("k"))),
        );
    }
}
