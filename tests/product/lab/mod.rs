//! A scratch home, repository and daemon for one test. Dropping it fails the test if any process is left.
//!
//! Its agents are one `command` provider, `script`. It saves each turn's message, and then runs the shell text that
//! the test gave for its task or its role.

pub mod model;
#[cfg(target_os = "linux")]
mod no_subreapers;
pub mod peer;
pub mod programs;
pub mod projects;
pub mod terminal;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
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

    pub fn team(&self) -> Value {
        self.ok(&["status"])["teams"][0].take()
    }

    pub fn task(&self, id: &str) -> Value {
        self.ok(&["task", "show", id])
    }

    pub fn lane(&self, id: &str) -> PathBuf {
        text(&self.task(id)["lane"]["path"]).into()
    }

    /// The tab's entry in the status, or null if the tab is closed.
    pub fn tab(&self, name: &str) -> Value {
        list(&self.team()["tabs"]).iter().find(|tab| tab["name"] == name).cloned().unwrap_or_default()
    }

    pub fn token(&self, name: &str) -> String {
        let launch = until(name, || self.tab(name)["launch"].as_str().map(str::to_owned));
        format!("{}.{launch}", text(&self.team()["id"]))
    }

    pub fn screen(&self, tab: &str) -> String {
        text(&self.ok(&["tab", "read", tab])["text"]).to_owned()
    }

    #[track_caller]
    pub fn await_status(&self, id: &str, status: &str) -> Value {
        until(&format!("{id} is {status}"), || Some(self.task(id)).filter(|task| task["status"] == status))
    }

    #[track_caller]
    pub fn await_holdup(&self, id: &str, cause: &str) -> Value {
        until(&format!("the {cause} holds up {id}"), || Some(self.task(id)).filter(|task| task["held_up_by"] == cause))
    }

    #[track_caller]
    pub fn await_tab(&self, name: &str, state: &str) -> Value {
        until(&format!("{name} is {state}"), || Some(self.tab(name)).filter(|tab| tab["state"] == state))
    }

    /// Waits until the tab is in a turn and has confirmed that turn's messages.
    #[track_caller]
    pub fn await_work(&self, name: &str) {
        until(&format!("{name} works"), || {
            Some(self.tab(name)).filter(|tab| tab["state"] == "working" && tab["queued"] == 0)
        });
    }

    /// Waits until the tab is idle and has no message left to be delivered.
    #[track_caller]
    pub fn await_rest(&self, name: &str) -> Value {
        until(&format!("{name} rests"), || {
            Some(self.tab(name)).filter(|tab| tab["state"] == "idle" && tab["queued"] == 0)
        })
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let mut all: Vec<Value> = Vec::new();
        loop {
            let after = all.last().map_or("0".into(), |event| event["seq"].to_string());
            let page = self.ok(&["events", "--after", &after]);
            all.extend_from_slice(list(&page));
            if list(&page).len() < 500 {
                return all.into_iter().filter(|event| kind.is_empty() || event["kind"] == kind).collect();
            }
        }
    }

    /// Waits for the event of this kind with this number, counted from one.
    #[track_caller]
    pub fn await_event(&self, kind: &str, number: usize) -> Value {
        until(&format!("{kind} number {number}"), || self.events(kind).get(number - 1).cloned())
    }

    pub fn inbox(&self, kind: &str) -> Vec<Value> {
        list(&self.ok(&["inbox"])).iter().filter(|entry| entry["kind"] == kind).cloned().collect()
    }

    /// Waits for a message of this kind in the owner's inbox, and returns the text of the first.
    #[track_caller]
    pub fn await_inbox(&self, kind: &str) -> String {
        until(kind, || self.inbox(kind).first().map(|entry| text(&entry["text"]).to_owned()))
    }

    pub fn notices(&self) -> Vec<Value> {
        list(&self.ok(&["notice", "list"])).to_vec()
    }

    #[track_caller]
    pub fn await_notice(&self) -> Value {
        until("a notice", || self.notices().first().cloned())
    }

    /// Waits for a notice that contains these words, and returns its text.
    #[track_caller]
    pub fn notice_text(&self, words: &str) -> String {
        until(words, || {
            self.notices().iter().map(|notice| text(&notice["text"]).to_owned()).find(|own| own.contains(words))
        })
    }

    /// Waits for a notice that contains these words, and returns its id.
    #[track_caller]
    pub fn notice_about(&self, words: &str) -> String {
        let notice = until(words, || self.notices().into_iter().find(|notice| text(&notice["text"]).contains(words)));
        text(&notice["id"]).to_owned()
    }

    /// The daemon's pid, or null. Asking does not start it.
    pub fn daemon(&self) -> Value {
        self.ok(&["daemon", "status"])["pid"].take()
    }

    /// Imitates a power cut. All of the test's processes are stopped and then killed, so none can react to another's
    /// death.
    pub fn reboot(&self) {
        until("everything is dead", || {
            let processes = self.freeze();
            // Children go first. If a parent died first, the kernel would send SIGHUP and SIGCONT to its stopped
            // children, and git would tidy up, which it cannot do in a power cut.
            let parents: BTreeMap<i32, i32> =
                platform::all_processes().iter().map(|process| (process.pid, process.parent)).collect();
            let depth =
                |pid: &i32| std::iter::successors(Some(pid), |pid| parents.get(pid)).take(parents.len()).count();
            let mut deepest_first: Vec<i32> = processes.iter().copied().collect();
            deepest_first.sort_by_key(|pid| std::cmp::Reverse(depth(pid)));
            deepest_first.iter().for_each(|pid| _ = kill(Pid::from_raw(*pid), Signal::SIGKILL));
            processes.is_empty().then_some(())
        });
    }

    /// Stops every process of this test, also those that are started meanwhile.
    fn freeze(&self) -> BTreeSet<i32> {
        let mut stopped = BTreeSet::new();
        loop {
            let new: Vec<i32> =
                self.processes().iter().map(|(pid, _)| *pid).filter(|pid| stopped.insert(*pid)).collect();
            if new.is_empty() {
                return stopped;
            }
            new.iter().for_each(|pid| _ = kill(Pid::from_raw(*pid), Signal::SIGSTOP));
        }
    }

    /// The processes that were started for this test, with their command lines.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let root = self.root.display().to_string();
        let is_ours = |pid: i32| {
            let command = platform::command_line(pid).iter().map(|word| format!("{word} ")).collect::<String>();
            let is_inside = platform::folder_of(pid).is_some_and(|folder| folder.starts_with(&self.root));
            (command.contains(&root)
                || is_inside
                || platform::environment(pid).iter().any(|entry| entry.contains(&root)))
            .then_some((pid, command))
        };
        platform::all_processes().iter().filter_map(|process| is_ours(process.pid)).collect()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if thread::panicking() {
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
