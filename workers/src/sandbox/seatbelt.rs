//! The sandbox on macOS: a profile for `sandbox-exec`, made from the policy. Only its text is tested. It has never been run.
//!
//! In a profile the last rule that matches counts, so longer paths come later.

use std::path::Path;

use super::{Access, Policy, Right, policy::Names};

const START: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(deny signal process-info* mach-priv-task-port)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(deny appleevent-send lsopen job-creation)
(deny network-outbound (remote unix-socket))
"#;
/// The system's resolver. With a list of hosts, only the proxy looks up names.
const RESOLVER: &str = "/private/var/run/mDNSResponder";

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn subpath(path: &Path) -> String {
    format!("(subpath {})", quoted(&path.to_string_lossy()))
}

/// `ports` are those on this machine that stay open under a list of hosts.
fn profile(policy: &Policy, ports: &[u16]) -> String {
    let mut lines = Vec::new();
    for (path, access) in &policy.rules {
        let place = subpath(path);
        lines.push(match access {
            Access::Hidden => format!("(deny file-read-data file-write* {place})"),
            Access::Read => format!("(allow file-read-data {place})\n(deny file-write* {place})"),
            Access::Write => format!("(allow file-read-data file-write* {place})"),
        });
    }
    for Names { folder, pattern, right } in
        policy.names.iter().filter(|names| policy.access(&names.folder) != Access::Hidden)
    {
        let expression = |pattern: &str, end: &str| {
            let names = regex::escape(pattern).replace(r"\*", "[^/]*").replace(r"\?", "[^/]");
            format!("(regex {})", quoted(&format!("^{}/{names}{end}$", regex::escape(&folder.to_string_lossy()))))
        };
        // A profile cannot tell who has made a file or what it holds, so `Own` and `Ref` are as wide as `Any`.
        let operation = if *right == Right::Add { "file-write-create" } else { "file-write*" };
        lines.push(format!("(allow {operation} {})", expression(pattern, "(/.*)?")));
        let folders = pattern.match_indices('/').map(|(end, _)| expression(&pattern[..end], ""));
        lines.extend(
            folders.map(|folder| format!("(allow file-write-create (require-all (vnode-type DIRECTORY) {folder}))")),
        );
    }
    let resolver = policy.hosts.is_none().then_some(Path::new(RESOLVER));
    let sockets = policy.sockets.iter().chain(&policy.socket_folders).map(AsRef::as_ref).chain(resolver);
    lines.extend(sockets.map(|socket| format!("(allow network-outbound (remote unix-socket {}))", subpath(socket))));
    if policy.hosts.is_some() {
        lines.push("(deny network-outbound (remote ip))".into());
        lines.extend(ports.iter().map(|port| format!("(allow network-outbound (remote ip \"localhost:{port}\"))")));
    }
    format!("{START}{}\n", lines.join("\n"))
}

#[cfg(not(target_os = "linux"))]
pub(super) use system::{Enforcer, gaps};

#[cfg(not(target_os = "linux"))]
mod system {
    use std::{io, path::Path};

    use super::super::{Policy, denials::Denials, hosts};
    use crate::{Environment, process::ProcessSpec};

    const PROGRAM: &str = "/usr/bin/sandbox-exec";

    pub fn gaps() -> Result<Vec<(&'static str, &'static str)>, String> {
        let keychain = ("secrets", "the keychain stays in reach on macOS, although secret files and variables do not");
        Path::new(PROGRAM).exists().then(|| vec![keychain]).ok_or(format!("there is no {PROGRAM}"))
    }

    pub struct Enforcer(Policy);

    impl Enforcer {
        pub(in crate::sandbox) fn new(policy: Policy, _: Denials) -> io::Result<Self> {
            gaps().map(|_| Self(policy)).map_err(io::Error::other)
        }

        pub fn allow_terminal(&self, _: &Path) {}

        /// `environment` names the proxy and the lane's ports.
        pub fn confine(&self, process: ProcessSpec, environment: &Environment) -> io::Result<ProcessSpec> {
            let [first, last] =
                ["NIGHTCREW_PORT_FIRST", "NIGHTCREW_PORT_LAST"].map(|name| environment.get(name)?.parse::<u16>().ok());
            let proxy = environment.get("http_proxy").and_then(|url| hosts::entry_for(url));
            let listed = self.0.hosts.iter().flatten().chain(&proxy).filter_map(|entry| hosts::split(entry));
            let local = listed
                .filter(|(host, _)| ["localhost", "127.0.0.1", "::1"].contains(&host.as_str()))
                .filter_map(|(_, port)| port);
            let ports: Vec<u16> =
                first.zip(last).into_iter().flat_map(|(first, last)| first..=last).chain(local).collect();
            Ok(process.run_by(&[PROGRAM, "-p", &super::profile(&self.0, &ports)]))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_has_the_policy_with_longer_paths_later_and_every_path_as_text() {
        let mut policy = Policy { git_folder: "/x/repo (1)/.git".into(), ..Policy::default() };
        policy.set("/x/state/lane \"a\"/.git", Access::Read);
        policy.set("/x/state/lane \"a\"", Access::Write);
        policy.set("/x/state", Access::Hidden);
        policy.allow_names(&policy.git_folder.clone(), Right::Add, &["objects/??/*"]);
        policy.allow_names(&policy.git_folder.clone(), Right::Any, &["t1.lock"]);
        policy.allow_socket("/x/state/daemon.sock");
        let expected = r#"(deny file-read-data file-write* (subpath "/x/state"))
(allow file-read-data file-write* (subpath "/x/state/lane \"a\""))
(allow file-read-data (subpath "/x/state/lane \"a\"/.git"))
(deny file-write* (subpath "/x/state/lane \"a\"/.git"))
(allow file-write-create (regex "^/x/repo \\(1\\)/\\.git/objects/[^/][^/]/[^/]*(/.*)?$"))
(allow file-write-create (require-all (vnode-type DIRECTORY) (regex "^/x/repo \\(1\\)/\\.git/objects$")))
(allow file-write-create (require-all (vnode-type DIRECTORY) (regex "^/x/repo \\(1\\)/\\.git/objects/[^/][^/]$")))
(allow file-write* (regex "^/x/repo \\(1\\)/\\.git/t1\\.lock(/.*)?$"))
(allow network-outbound (remote unix-socket (subpath "/x/state/daemon.sock")))
"#;
        let open = format!("(allow network-outbound (remote unix-socket (subpath \"{RESOLVER}\")))\n");
        assert_eq!(profile(&policy, &[3128]), format!("{START}{expected}{open}"));
        policy.hosts = Some(vec!["example.org".into()]);
        let listed = "(deny network-outbound (remote ip))\n(allow network-outbound (remote ip \"localhost:3128\"))\n";
        assert_eq!(profile(&policy, &[3128]), format!("{START}{expected}{listed}"));
    }
}
