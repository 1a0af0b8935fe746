//! The HTTP client for a forge or ntfy, with the proxy and the certificates that the owner's environment names.

use std::{fs, sync::Arc, time::Duration};

use nightcrew_core::state::Environment;
use ureq::{
    Agent, Proxy,
    http::Uri,
    tls::{PemItem, RootCerts, TlsConfig, parse_pem},
};

const LONGEST_REQUEST: Duration = Duration::from_secs(60);

/// The scheme, the host and the port. It is empty for a text that is no address.
pub fn origin_of(url: &str) -> String {
    let origin = |uri: Uri| {
        let port = uri
            .port_u16()
            .filter(|port| !matches!((uri.scheme_str(), port), (Some("https"), 443) | (Some("http"), 80)));
        Some(format!(
            "{}://{}{}",
            uri.scheme_str()?,
            uri.host()?,
            port.map(|port| format!(":{port}")).unwrap_or_default()
        ))
    };
    url.parse().ok().and_then(origin).unwrap_or_default().to_lowercase()
}

pub fn host_of(url: &str) -> Option<String> {
    Some(url.parse::<Uri>().ok()?.host()?.to_lowercase())
}

/// It follows no redirect by itself, and gives every status as a reply.
pub fn agent_for(url: &str, environment: &Environment) -> Result<Agent, String> {
    let variable =
        |name: &str| environment.get(name).or(environment.get(&name.to_uppercase())).filter(|value| !value.is_empty());
    let roots = match variable("ssl_cert_file") {
        Some(file) => {
            let bytes = fs::read(file).map_err(|error| format!("SSL_CERT_FILE, {file}, cannot be read: {error}"))?;
            parse_pem(&bytes)
                .filter_map(|item| if let Ok(PemItem::Certificate(own)) = item { Some(own) } else { None })
                .into()
        }
        None => RootCerts::PlatformVerifier,
    };
    let tls = TlsConfig::builder()
        .root_certs(roots)
        .unversioned_rustls_crypto_provider(Arc::new(rustls_graviola::default_provider()));

    let host = host_of(url).unwrap_or_default();
    let exempt = variable("no_proxy").map_or("", String::as_str).split(',').chain(["localhost", "127.0.0.1", "[::1]"]);
    let is_exempt = exempt.map(str::trim).any(|entry| {
        entry == "*" || format!(".{host}").ends_with(&format!(".{}", entry.trim_start_matches(['*', '.'])))
    });
    let proxy = variable(if url.starts_with("https") { "https_proxy" } else { "http_proxy" }).filter(|_| !is_exempt);
    let proxy = proxy
        .map(|proxy| Proxy::new(proxy))
        .transpose()
        .map_err(|error| format!("The proxy's address cannot be used: {error}"))?;

    let config =
        Agent::config_builder().timeout_global(Some(LONGEST_REQUEST)).max_redirects(0).http_status_as_error(false);
    Ok(config
        .user_agent(concat!("nightcrew/", env!("CARGO_PKG_VERSION")))
        .proxy(proxy)
        .tls_config(tls.build())
        .build()
        .into())
}
