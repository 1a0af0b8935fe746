//! The entries of a `network` list: a name, `*.` and a domain, or an address, each with or without a port.

use std::net::Ipv6Addr;

use ureq::http::{Uri, uri::Authority};

/// The host, in lower case and without the brackets of an IPv6 address, and the port if there is one.
pub(super) fn split(entry: &str) -> Option<(String, Option<u16>)> {
    if entry.parse::<Ipv6Addr>().is_ok() {
        return Some((entry.to_lowercase(), None));
    }
    let authority: Authority = entry.parse().ok()?;
    Some((authority.host().trim_matches(['[', ']']).trim_end_matches('.').to_lowercase(), authority.port_u16()))
}

pub fn is_a_host(entry: &str) -> bool {
    let plain = entry.strip_prefix("*.").unwrap_or(entry);
    let has_a_bad_port = |(_, port): &(String, Option<u16>)| port.is_none() && plain.matches(':').count() == 1;
    !plain.contains(['*', '@']) && split(plain).is_some_and(|host| !host.0.is_empty() && !has_a_bad_port(&host))
}

/// `host` is as [`split`] gives it.
pub(super) fn is_listed(entries: &[String], host: &str, port: u16) -> bool {
    entries.iter().filter_map(|entry| split(entry)).any(|(own, own_port)| {
        let is_it =
            own.strip_prefix('*').map_or(own == host, |domain| domain.starts_with('.') && host.ends_with(domain));
        is_it && own_port.is_none_or(|own| own == port)
    })
}

/// The entry that allows one URL's server.
pub(crate) fn entry_for(url: &str) -> Option<String> {
    let url: Uri = url.parse().ok()?;
    let port = url.port_u16().unwrap_or(if url.scheme_str()? == "http" { 80 } else { 443 });
    Some(format!("{}:{port}", url.host()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_covers_its_host_and_no_neighbour() {
        let entries = ["Example.org", "*.crates.io", "127.0.0.1:8080", "::1"].map(String::from);
        for (host, port) in [("example.org", 443), ("static.crates.io", 80), ("127.0.0.1", 8080), ("::1", 1)] {
            assert!(is_listed(&entries, host, port), "{host}");
        }
        for host in ["www.example.org", "example.org.evil.test", "crates.io", "evilcrates.io", "127.0.0.1", ""] {
            assert!(!is_listed(&entries, host, 443), "{host}");
        }
        assert_eq!(entry_for("https://user@api.test/v1").unwrap(), "api.test:443");
    }
}
