//! Runs `kubectl` for one pool.

use std::{
    io::{Seek, Write},
    process::Stdio,
    time::Duration,
};

use nightcrew_core::state::{Peer, PeerAccess, PoolOrder, WORKERS_CONTAINER};
use nightcrew_workers::{
    excerpt::excerpt,
    process::{Lifetime, Policy, ProcessSpec},
};
use serde_json::Value;

/// Also bounds a login helper that waits for a browser.
const LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Kubectl<'a>(pub &'a PoolOrder);

impl Kubectl<'_> {
    fn flags(&self) -> Vec<String> {
        let flags = [("context", &self.0.context), ("namespace", &self.0.namespace)];
        flags.iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))).collect()
    }

    /// Returns what the command printed. The error is what it complained of, or else what it printed.
    pub async fn run(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let environment = &self.0.environment;
        let program = which::which_in("kubectl", environment.get("PATH"), "/")
            .map_err(|_| "kubectl is not on the PATH".to_owned())?;
        let starting = || {
            let mut stdin = tempfile::tempfile()?;
            stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind())?;
            let spec = ProcessSpec::new(program, Policy::Host(Lifetime::Supervised)).args(self.flags()).args(arguments);
            spec.folder("/").envs(environment).stdin(Stdio::from(stdin)).capture().start()
        };
        let running = starting().map_err(|error| format!("kubectl cannot be started: {error}"))?;
        let output = running.output(Some(LIMIT)).await.map_err(|error| format!("kubectl gave no answer: {error}"))?;
        let [printed, said] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).trim().to_owned());
        // Its last line sums up the log lines before it.
        let complaint = said.lines().filter(|line| !line.contains("memcache.go")).collect::<Vec<_>>().join(" ");
        match output.status.success() {
            true => Ok(printed),
            false => Err(excerpt(if complaint.is_empty() { &printed } else { &complaint }, 800, environment)),
        }
    }

    pub async fn json(&self, arguments: &[&str], input: &str) -> Result<Value, String> {
        let printed = self.run(&[arguments, &["--output=json"]].concat(), input).await?;
        serde_json::from_str(&printed).map_err(|error| format!("kubectl printed no JSON: {error}"))
    }

    /// Does not wait for the pods to end.
    pub async fn delete(&self, pods: &[&str]) -> Result<(), String> {
        self.run(&[&["delete", "pods", "--wait=false", "--ignore-not-found"], pods].concat(), "").await.map(drop)
    }

    /// The pod as a peer. It knows every daemon by the same name, so that a lane has the same path in each pod, which
    /// is how agent programs find a conversation again.
    pub fn peer(&self, name: String, pod: &str) -> Peer {
        let exec = [
            "exec",
            "-i",
            pod,
            "-c",
            WORKERS_CONTAINER,
            "--",
            "nightcrew",
            "peer",
            "serve",
            "--access",
            "full",
            "--name",
            "home",
        ];
        let flags = self.flags();
        let words = shlex::try_join(flags.iter().map(String::as_str).chain(exec)).unwrap_or_default();
        Peer {
            name,
            command: format!("exec kubectl {words}"),
            environment: self.0.environment.clone(),
            access: PeerAccess::Full,
            identity: String::new(),
        }
    }
}
