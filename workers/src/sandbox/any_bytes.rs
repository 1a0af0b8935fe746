//! What the sandbox itself reads from confined processes.

use proptest::prelude::*;

use super::{proxy, wrapper::Reports};
use crate::any_input::{seeded, text};

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_proxy_connects_to_the_host_that_the_request_names_and_passes_on_one_head(
        method in "CONNECT|GET",
        target in text("http://|https://|listed.test|other.test|@|:80|:|/|#|?|[::1]|.|%40"),
        header in text("Host: other.test|Proxy-Authorization: x|Connection: keep-alive|a: b"),
    ) {
        let head = format!("{method} {target} HTTP/1.1\r\nA: {header}\r\n\r\n");
        if let Some(request) = proxy::parse(head.as_bytes()) {
            prop_assert!(head.to_lowercase().contains(&request.host) && !request.host.contains(['@', '/', ' ']));
            let sent = String::from_utf8_lossy(&request.headers).into_owned();
            prop_assert!(sent.matches("\r\n\r\n").count() <= 1 && !sent.to_lowercase().contains("\nproxy-"));
        }
    }

    #[test]
    fn a_forged_report_stays_one_line_without_controls_and_other_output_is_left_alone(name in text("/|a|denied"), kind in "read|socket|host|variable") {
        let mut reports = Reports::default();
        prop_assert_eq!(reports.take_from(&name), &name);
        let forged = format!("own nightcrew-sandbox: {}\n", serde_json::json!({"denial": {kind: name}}));
        prop_assert_eq!(reports.take_from(&forged), "own ");
        let explanation = reports.explain("", &format!("{name}: denied"));
        prop_assert!(explanation.is_none_or(|explanation| !explanation.text.contains(char::is_control)));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_path_splits_into_its_folder_and_one_name(path in "[/a.]{0,8}") {
        if let Some((folder, name)) = super::linux::split_last(path.as_bytes()) {
            prop_assert_eq!([folder, name].concat(), path.trim_end_matches('/').as_bytes());
            prop_assert!(!name.contains(&b'/') && ![&b""[..], b".", b".."].contains(&name));
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn no_address_of_a_unix_or_internet_socket_passes_as_harmless(family in 0u16..20, rest in prop::collection::vec(any::<u8>(), 0..30)) {
        use nix::libc::{AF_NETLINK, AF_UNSPEC};
        let is_harmless = super::linux::parse_address(&[&family.to_ne_bytes()[..], &rest].concat()) == Some(super::linux::Address::Harmless);
        prop_assert_eq!(is_harmless, [AF_UNSPEC, AF_NETLINK].contains(&family.into()));
    }
}
