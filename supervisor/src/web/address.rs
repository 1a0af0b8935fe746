//! Where the page is served, and which hosts and origins a request may name.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::{Uri, uri::Authority};
use nightcrew_core::api::Code;
use serde::{Deserialize, Serialize};

use crate::error::Result;

pub const USUAL_PORT: u16 = 7423;
pub const USUAL: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), USUAL_PORT);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub listen: SocketAddr,
    /// The origin under which a proxy offers the page.
    pub url: Option<String>,
}

/// The origin as a browser sends it: in lower case, and without the scheme's own port.
pub fn origin_of(url: &str) -> Result<String> {
    let origin = |uri: Uri| {
        let (scheme, host) = (uri.scheme_str()?, uri.host()?);
        let usual = [("http", 80), ("https", 443)].into_iter().find(|(own, _)| *own == scheme)?.1;
        let port = uri.port_u16().filter(|port| *port != usual).map(|port| format!(":{port}")).unwrap_or_default();
        (uri.path() == "/" && !url.contains(['@', '?', '#'])).then(|| format!("{scheme}://{host}{port}"))
    };
    url.trim().to_lowercase().parse().ok().and_then(origin).ok_or_else(|| {
        Code::BadRequest.because(
            format!("{url:.200} is no address for the page, which needs a host of its own, with no path."),
            "Write it like --url https://crew.example.org.",
        )
    })
}

fn ip_of(host: &Authority) -> Option<IpAddr> {
    host.host().trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(host: &Authority) -> bool {
    host.host().eq_ignore_ascii_case("localhost") || ip_of(host).is_some_and(|ip| ip.is_loopback())
}

impl Address {
    /// Where the owner's browser finds the page.
    pub fn base(&self) -> String {
        self.url.clone().unwrap_or_else(|| match self.listen.ip().is_unspecified() {
            true => format!("http://{}:{}", host_name(), self.listen.port()),
            false => format!("http://{}", self.listen),
        })
    }

    pub fn is_https(&self) -> bool {
        self.url.as_ref().is_some_and(|url| url.starts_with("https:"))
    }

    fn public_host(&self) -> Option<Authority> {
        self.url.as_ref()?.split_once("://")?.1.parse().ok()
    }

    /// The address at which plain HTTP would leave this machine, if there is one.
    pub fn unencrypted_at(&self) -> Option<String> {
        let is_plain_beyond = !self.is_https() && self.public_host().is_some_and(|host| !is_loopback(&host));
        (!self.listen.ip().is_loopback())
            .then(|| self.listen.to_string())
            .or(self.url.clone().filter(|_| is_plain_beyond))
    }

    /// Another name could be one that a stranger has pointed at this machine. Any port will do, as a tunnel changes it.
    pub fn accepts_host(&self, host: &str) -> bool {
        let Some(host) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
        let is_named = |name: &str| host.host().eq_ignore_ascii_case(name);
        let is_on_all = self.listen.ip().is_unspecified();
        is_loopback(&host)
            || self.public_host().is_some_and(|own| is_named(own.host()))
            || ip_of(&host).map_or(is_on_all && is_named(&host_name()), |ip| is_on_all || ip == self.listen.ip())
    }

    /// `host` is the request's. The port counts, since an agent's dev server on this machine is another origin.
    pub fn accepts_origin(&self, origin: &str, host: &str) -> bool {
        let is_behind_https = self.is_https() && self.public_host().is_some_and(|own| own == host);
        self.url.as_deref() == Some(origin)
            || (!is_behind_https && origin.eq_ignore_ascii_case(&format!("http://{host}")))
    }
}

fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(listen: &str, url: Option<&str>) -> Address {
        Address { listen: listen.parse().unwrap(), url: url.map(|url| origin_of(url).unwrap()) }
    }

    #[test]
    fn only_its_own_names_are_hosts() {
        let proxied = address("127.0.0.1:7423", Some("HTTPS://Crew.Example.org:443/"));
        for host in ["127.0.0.1:7423", "LOCALHOST:9000", "[::1]:7423", "crew.example.org"] {
            assert!(proxied.accepts_host(host), "{host}");
        }
        for host in
            ["", "example.org", "127.0.0.1.example.org", "localhost.example.org:7423", "x@localhost", "192.0.2.1"]
        {
            assert!(!proxied.accepts_host(host), "{host}");
        }
        let open = address("0.0.0.0:7423", None);
        assert!(open.accepts_host("192.0.2.1:7423") && !open.accepts_host("example.org:7423"));
    }

    #[test]
    fn an_origin_is_the_host_itself_or_the_proxy() {
        let proxied = address("127.0.0.1:7423", Some("https://crew.example.org"));
        assert!(proxied.accepts_origin("https://crew.example.org", "127.0.0.1:7423"));
        assert!(proxied.accepts_origin("http://localhost:9000", "localhost:9000"));
        for (origin, host) in [
            ("http://127.0.0.1:3000", "127.0.0.1:7423"),
            ("null", "localhost"),
            ("http://crew.example.org", "crew.example.org"),
        ] {
            assert!(!proxied.accepts_origin(origin, host), "{origin}");
        }
    }

    #[test]
    fn plain_http_beyond_this_machine_is_named() {
        let at = |listen, url| address(listen, url).unencrypted_at();
        assert_eq!(
            [
                at("[::1]:1", None),
                at("127.0.0.1:1", Some("http://localhost:2")),
                at("127.0.0.1:1", Some("https://x.org"))
            ],
            [None, None, None]
        );
        assert_eq!(at("0.0.0.0:1", Some("https://x.org")).unwrap(), "0.0.0.0:1");
        assert_eq!(at("127.0.0.1:1", Some("http://x.org")).unwrap(), "http://x.org");
        assert!(
            ["x.org", "ftp://x.org", "https://x.org/crew", "https://a@x.org"].iter().all(|url| origin_of(url).is_err())
        );
    }
}
