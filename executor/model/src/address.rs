//! Validates endpoint URLs, and classifies them as local or remote.

use std::net::Ipv4Addr;

use url::{Host, Url};

/// The variable with the comma-separated private hosts that may use plain HTTP. It is read only
/// from the process environment, so a file in a cloned repository cannot set it.
pub(crate) const HTTP_HOSTS_VARIABLE: &str = "NEXA_ALLOW_HTTP";

pub(crate) fn parse_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text)
        .ok()
        .filter(Url::has_host)
        .ok_or("is not a URL with a scheme and a host")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not contain a user name or password");
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err("must not have a query or a fragment");
    }
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_local(&url) => Ok(url),
        _ => Err(
            "must use https, unless its host is a loopback address, or a private host listed in NEXA_ALLOW_HTTP",
        ),
    }
}

/// Returns whether `url` is on this machine, or on a private host that the user allowed.
pub(crate) fn is_local(url: &Url) -> bool {
    is_loopback(url)
        || std::env::var(HTTP_HOSTS_VARIABLE)
            .is_ok_and(|hosts| is_allowed_private_host(url, &hosts))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn is_allowed_private_host(url: &Url, allowed_hosts: &str) -> bool {
    const PRIVATE_SUFFIXES: [&str; 4] = [".local", ".internal", ".lan", ".home.arpa"];
    let is_private = match url.host() {
        Some(Host::Domain(name)) => {
            !name.contains('.') || PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        }
        Some(Host::Ipv4(address)) => address.is_private() || is_shared_address(address),
        Some(Host::Ipv6(address)) => address.is_unique_local(),
        None => false,
    };
    let is_listed = |host: &str| {
        allowed_hosts
            .split(',')
            .any(|allowed| allowed.trim().eq_ignore_ascii_case(host))
    };
    is_private && url.host_str().is_some_and(is_listed)
}

/// Returns whether `address` is in 100.64.0.0/10, which mesh VPNs use.
fn is_shared_address(address: Ipv4Addr) -> bool {
    matches!(address.octets(), [100, 64..=127, ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_host_must_be_both_private_and_listed() {
        for (url, allowed_hosts, expected) in [
            ("http://192.168.1.20:11434", "192.168.1.20", true),
            ("http://172.20.0.1", "gpu, 172.20.0.1", true),
            ("http://100.101.1.2", "100.101.1.2", true),
            ("http://[fd00::1]", "[fd00::1]", true),
            ("http://host.docker.internal", "HOST.docker.internal", true),
            ("http://gpu", "gpu", true),
            ("http://192.168.1.21", "192.168.1.20", false),
            ("http://192.168.1.20", "1", false),
            ("http://203.0.113.5", "203.0.113.5", false),
            ("http://models.example", "models.example", false),
        ] {
            assert_eq!(
                is_allowed_private_host(&url.parse().unwrap(), allowed_hosts),
                expected,
                "{url}"
            );
        }
    }
}
