//! In each protocol, a provider's body or event stream is an error, or a reply with billed tokens.

#![cfg_attr(not(test), no_main)]

use nexa_core::provider::{Protocol, Provider};

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    for protocol in [Protocol::Chat, Protocol::Anthropic, Protocol::Responses] {
        let provider = Provider {
            protocol: Some(protocol),
            ..Provider::default()
        };
        for is_stream in [false, true] {
            if let Ok(reply) = nexa_model::decode_response_text(&provider, text, is_stream) {
                assert!(!reply.text.trim().is_empty() || !reply.tool_calls.is_empty());
                assert!(reply.usage.total_tokens() > 0 || reply.usage.estimated);
                if let Ok(json) = reply.extract_json_text() {
                    serde_json::from_str::<serde::de::IgnoredAny>(json).unwrap();
                }
            }
        }
    }
}
