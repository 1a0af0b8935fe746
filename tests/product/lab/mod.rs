//! A scratch home, repository and daemon for one test. Dropping it fails the test if any process is left.
//!
//! Its agents are one `command` provider, `script`. It saves each turn's message, and then runs the shell text that
//! the test gave for its task or its role.

pub mod model;
#[cfg(target_os = "linux")]
mod no_subreapers;
pub mod peer;
mod processes;
pub mod programs;
pub mod projects;
pub mod terminal;
mod watching;

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    sync::atomic::{AtomicU16, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use nightcrew_workers::platform;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_nightcrew");

/// Only ends a test that would otherwise hang. No test depends on how long anything takes.
const GIVE_UP: Duration = Duration::from_secs(90);

const AGENT: &str = r#"
name=${NIGHTCREW_TASK:-$NIGHTCREW_ROLE}
TURN=$(( $(ls "$LAB/turns" | grep -c "^$name\.") + 1 ))
MESSAGE="$LAB/turns/$name.$TURN"
cat >"$LAB/turns/.incoming.$$" && mv "$LAB/turns/.incoming.$$" "$MESSAGE"
await() { until [ -e "$LAB/marks/$1" ]; do sleep 0.02; done; }
mark() { : >"$LAB/marks/$1"; }
commit() { echo "${2:-$1}" >"$1" && git add -A && git commit -qm "Write $1"; }
finish() { nightcrew report done --summary "finished $name"; }
if [ -e "$LAB/scripts/$name" ]; then . "$LAB/scripts/$name"
elif [ "$NIGHTCREW_ROLE" = worker ]; then commit "$name.txt" "turn $TURN"; finish
fi
"#;

pub struct Lab {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub repo: PathBuf,
    pub env: BTreeMap<String, String>,
    /// False on macOS. On Linux `NIGHTCREW_TEST_NO_SUBREAPERS` makes it so for every test.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "there is nothing to take away"))]
    pub has_subreapers: bool,
}

fn has_subreapers() -> bool {
    cfg!(target_os = "linux") && std::env::var_os("NIGHTCREW_TEST_NO_SUBREAPERS").is_none()
}

/// The words that start a program as far away as nightcrew can follow it. Only a subreaper finds one that has neither its
/// session nor its variables.
pub fn detached() -> &'static str {
    if has_subreapers() { r#"setsid env -i LAB="$LAB""# } else { "setsid" }
}

#[track_caller]
pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < GIVE_UP, "never happened: {what}");
        // Most probes start a process, which takes a core from what they wait for.
        thread::sleep((began.elapsed() / 10).clamp(Duration::from_millis(15), Duration::from_millis(80)));
    }
}

/// A port for a server that cannot be handed an open socket. Until the server has it, no one else is given it: it lies above
/// the lanes' ports, and below those that the kernel picks from.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(32_000);
    let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Relaxed)).take_while(|port| *port < 32_768);
    ports.find(|port| TcpStream::connect(("localhost", *port)).is_err()).expect("a port is free")
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

#[track_caller]
pub fn has(whole: impl AsRef<str>, parts: &[&str]) {
    for part in parts {
        assert!(whole.as_ref().contains(part), "{part:?} is not in:\n{}", whole.as_ref());
    }
}

/// A task's red checks, one text each.
pub fn red(task: &Value) -> Vec<String> {
    let red = list(&task["checks"]).iter().filter(|check| check["ok"] == false);
    red.map(|check| format!("{} {}: {}", text(&check["gate"]), text(&check["item"]), text(&check["note"]))).collect()
}

/// Each task took one turn, and none was corrected or bounced.
#[track_caller]
pub fn assert_no_setback(lab: &Lab, ids: &[&str]) {
    assert_eq!(ids.iter().map(|id| lab.turns(id)).collect::<Vec<_>>(), vec![1; ids.len()]);
    assert_eq!([lab.events("task_corrected"), lab.events("task_bounced")].concat(), Vec::<Value>::new());
}

pub fn signal(pid: &Value, signal: Signal) {
    kill(Pid::from_raw(pid.as_i64().unwrap() as i32), signal).unwrap();
}

pub fn is_running(pid: &Value) -> bool {
    platform::process(pid.as_i64().unwrap() as i32).is_some()
}

/// A plan in which each task's test is that `ID.txt` exists. An entry is an id, and then more lines for that task.
pub fn plan(tasks: &[&str]) -> String {
    let mut plan =
        "goal = \"Test goal\"\n[defaults]\nrole = \"builder\"\nguidance = \"Be brief.\"\npersonality = \"calm\"\n"
            .to_owned();
    for task in tasks {
        let (id, more) = task.split_once('\n').unwrap_or((task, ""));
        let test = if more.contains("test =") { String::new() } else { format!("test = \"test -f {id}.txt\"\n") };
        plan += &format!("[[task]]\nid = \"{id}\"\ncriteria = [\"{id} is written\"]\n{test}{more}\n");
    }
    plan
}

impl Lab {
    pub fn new() -> Self {
        Self::with("")
    }

    /// `config` goes at the top of the owner's config file.
    pub fn with(config: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("nightcrew-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, repo) = (root.join("state folder"), root.join("my repo"));
        for name in ["turns", "scripts", "marks", "owner", "tools", "my repo", "state folder"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        std::os::unix::fs::symlink(which::which("git").unwrap(), root.join("tools/git")).unwrap();
        // No test may keep this machine awake, or ask its service manager.
        for name in ["systemd-inhibit", "caffeinate", "systemctl", "loginctl", "launchctl"] {
            std::os::unix::fs::symlink("/usr/bin/false", root.join("tools").join(name)).unwrap();
        }
        let env = [
            ("PATH", format!("{}/tools:/usr/bin:/bin", root.display())),
            ("HOME", root.join("owner").display().to_string()),
            ("NIGHTCREW_HOME", home.display().to_string()),
            ("LAB", root.display().to_string()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("LANG", "C.UTF-8".into()),
        ];

        let lab = Self {
            has_subreapers: has_subreapers(),
            _folder: folder,
            env: env.map(|(name, value)| (name.to_owned(), value)).into(),
            root,
            home,
            repo,
        };
        lab.write("owner/.gitconfig", "[user]\nname = Owner\nemail = owner@example.invalid\n");
        lab.write("agent.sh", AGENT);
        lab.configure(config);
        lab.git(&["init", "-qb", "main"]);
        lab.commit("README", "start\n");
        lab
    }

    pub fn configure(&self, config: &str) {
        let provider =
            if config.lines().any(|line| line.starts_with("provider =")) { "" } else { "provider = \"script\"\n" };
        let room = if config.contains("min_free_disk_mb") { "" } else { "min_free_disk_mb = 0\n" };
        // No test may find an agent program that happens to be on this machine.
        let presets = ["claude", "codex", "gemini", "opencode"].map(|name| format!("[providers.{name}]\n"));
        let unset = presets.iter().filter(|table| !config.contains(table.trim_end()));
        let presets: String = unset.map(|table| format!("{table}command = [\"/nowhere/agent\"]\n")).collect();
        let script =
            format!("[providers.script]\nkind = \"command\"\ncommand = [\"sh\", {:?}]\n", self.root.join("agent.sh"));
        fs::create_dir_all(&self.home).unwrap();
        fs::write(self.home.join("config.toml"), format!("{provider}{room}{config}\n{presets}{script}")).unwrap();
    }

    /// Switches the sandbox on in the owner's config, with `more` in its table. Only the lab's own records can be written.
    pub fn confine(&self, more: &str) {
        let records = ["turns", "marks"].map(|name| format!("{:?}", self.root.join(name))).join(", ");
        let (config, more) = (
            self.read("state folder/config.toml"),
            more.strip_prefix("write = [").map_or(format!("]\n{more}"), Into::into),
        );

        let rest = config.split("\n[sandbox]").next().unwrap();
        self.write(
            "state folder/config.toml",
            format!("{rest}\n[sandbox]\nenabled = true\nwrite = [{records}, {more}\n"),
        );
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if path.starts_with(self.root.join("tools"))
            && fs::read_link(&path).is_ok_and(|target| target.ends_with("false"))
        {
            fs::remove_file(&path).unwrap();
        }
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn script(&self, task_or_role: &str, script: &str) {
        self.write(format!("scripts/{task_or_role}"), script);
    }

    pub fn mark(&self, name: &str) {
        self.write(format!("marks/{name}"), "");
    }

    #[track_caller]
    pub fn await_mark(&self, name: &str) {
        until(name, || self.root.join("marks").join(name).exists().then_some(()));
    }

    /// The message of a scripted agent's turn, counted from one.
    #[track_caller]
    pub fn turn(&self, task_or_role: &str, number: usize) -> String {
        let name = format!("turns/{task_or_role}.{number}");
        until(&name, || fs::read_to_string(self.root.join(&name)).ok())
    }

    pub fn turns(&self, task_or_role: &str) -> usize {
        (1..).take_while(|number| self.root.join(format!("turns/{task_or_role}.{number}")).exists()).count()
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.repo).env_clear().envs(&self.env).stdin(Stdio::null());
        #[cfg(target_os = "linux")]
        if !self.has_subreapers {
            no_subreapers::take_away_from(&mut command);
        }
        command
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.command("git", arguments).output().unwrap();
        assert!(output.status.success(), "git {arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    pub fn commit(&self, file: &str, content: &str) {
        self.write(self.repo.join(file), content);
        self.git(&["add", file]);
        self.git(&["commit", "-qm", &format!("Owner writes {file}")]);
    }

    pub fn output(&self, arguments: &[&str]) -> Output {
        self.command(BINARY, arguments).output().unwrap()
    }

    /// Runs a command, and returns its stdout and stderr as a person would see them.
    pub fn words(&self, arguments: &[&str]) -> String {
        let output = self.output(arguments);
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    /// Runs a command with `--json`, and returns its exit code and the document that it printed.
    #[track_caller]
    pub fn ask(&self, token: Option<&str>, arguments: &[&str], input: &str) -> (i32, Value) {
        let mut command = self.command(BINARY, &[&["--json"], arguments].concat());
        command.envs(token.map(|token| ("NIGHTCREW_TOKEN", token)));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command that refuses its input need not read all of it.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let json = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{arguments:?}: {output:?}"));
        (output.status.code().unwrap(), json)
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Value {
        let (code, json) = self.ask(None, arguments, "");
        assert_eq!(code, 0, "{arguments:?}: {json:#}");
        json
    }

    /// Asserts that the command is refused with `code`, and returns the message and the hint.
    #[track_caller]
    pub fn refused(&self, code: &str, arguments: &[&str]) -> String {
        self.refused_as(None, code, arguments)
    }

    #[track_caller]
    pub fn refused_as(&self, token: Option<&str>, code: &str, arguments: &[&str]) -> String {
        let (exit, json) = self.ask(token, arguments, "");
        assert_eq!((exit, json["error"]["code"].as_str()), (1, Some(code)), "{arguments:?}: {json:#}");
        format!("{}\n{}", text(&json["error"]["message"]), text(&json["error"]["hint"]))
    }

    /// Sends a request straight to the daemon, for cases that no command can express.
    #[track_caller]
    pub fn call(&self, name: &str, with: Value) -> Value {
        let id = uuid::Uuid::new_v4().to_string();
        let mut stream = nightcrew_workers::socket::connect(&self.home.join("daemon.sock")).unwrap();
        writeln!(stream, "{}", serde_json::json!({"version": 1, "id": id, "request": {"name": name, "with": with}}))
            .unwrap();
        serde_json::from_reader::<_, Result<Value, Value>>(stream).unwrap().unwrap()
    }

    /// Puts the cargo that runs the tests on the PATH.
    pub fn with_cargo(mut self) -> Self {
        let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
        self.env.insert("PATH".into(), format!("{toolchain}:{}", self.env["PATH"]));
        self
    }

    pub fn plan_file(&self, tasks: &[&str]) -> String {
        self.write("plan.toml", plan(tasks)).display().to_string()
    }

    /// Makes the Team `crew` with the owner as its Orchestrator, and approves the plan.
    #[track_caller]
    pub fn lead(&self, tasks: &[&str]) {
        self.ok(&["run", "--name", "crew", "--orchestrator", "owner", "--detach", "--plan", &self.plan_file(tasks)]);
        self.ok(&["plan", "approve"]);
    }

    /// Makes the Team `crew` with the rules as its Orchestrator.
    #[track_caller]
    pub fn rule(&self, tasks: &[&str]) {
        self.ok(&["run", "--name", "crew", "--orchestrator", "rules", "--detach", "--plan", &self.plan_file(tasks)]);
    }

    /// Dispatches the tasks, and accepts each when it is in review.
    #[track_caller]
    pub fn work_and_accept(&self, ids: &[&str]) {
        ids.iter().for_each(|id| drop(self.ok(&["task", "dispatch", id])));
        for id in ids {
            self.await_status(id, "in_review");
            self.ok(&["task", "accept", id]);
        }
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if thread::panicking() && self.repo.exists() {
            eprintln!("{}\n{}", self.words(&["events"]), self.words(&["status"]));
            ["orchestrator", "worker-1"]
                .iter()
                .for_each(|tab| eprintln!("{}", self.words(&["tab", "read", tab, "--lines", "40"])));
        }
        let stopped = self.command(BINARY, &["daemon", "stop", "--all"]).current_dir("/").output().unwrap();
        if !thread::panicking() {
            assert!(stopped.status.success(), "{stopped:?}");
            until("no process is left", || self.processes().is_empty().then_some(()));
        }
    }
}
