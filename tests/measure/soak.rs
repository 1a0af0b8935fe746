//! The soak test: ten Teams work while the daemon, holders and agents are killed at random. The result is judged by
//! git, the agents' own notes and the process table, not by what nightcrew reports.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;

use crate::{
    lab::{Lab, list},
    meter,
};

const TEAMS: usize = 10;
const TASKS: usize = 12;
/// How long the Teams get to finish once the killing has stopped.
const TIME_TO_FINISH: Duration = Duration::from_secs(300);

/// Workers stay until their tasks have landed, so a Team can have an agent for each task.
const CONFIG: &str = "max_workers = 4\nmax_agents = 200\n[retries]\nrestart = 99\nreport = 99\ngate = 99\nbounce = 99";

/// Four Workers in each Team commit, and its Planner takes messages.
const AGENT: &str = r#"
if [ -z "$NIGHTCREW_TASK" ]; then cat >"$LAB/turns/$$.$(date +%s%N)"; sleep 0.3; exit; fi
cat >/dev/null
rm -f "$(git rev-parse --git-dir)"/*.lock "$(git rev-parse --git-common-dir)/$(git symbolic-ref HEAD).lock"
sleep $(( $$ % 20 ))
echo $$ >>"$NIGHTCREW_TASK.txt" && git add -A && git commit -qm Work && git rev-parse HEAD >>"$LAB/commits"
nightcrew report done --summary done
"#;

/// Returns how many daemons, holders and agents it killed. The last daemon is spared, so that what it leaks can show.
fn kill_at_random(lab: &Lab, spared_from: Instant, is_over: &AtomicBool) -> [usize; 3] {
    let (mut dice, mut killed) = (DefaultHasher::new(), [0; 3]);
    let mut roll = |sides: usize| {
        sides.hash(&mut dice);
        dice.finish() as usize % sides
    };
    while !is_over.load(Relaxed) {
        thread::sleep(Duration::from_millis(roll(4000) as u64));
        let kind = [0, 1, 1, 2, 2][roll(5)].max(usize::from(Instant::now() > spared_from));
        let sign = ["nightcrew __daemon", "nightcrew __hold", "agent.sh"][kind];
        let victims: Vec<i32> =
            lab.processes().into_iter().filter(|(_, command)| command.contains(sign)).map(|(pid, _)| pid).collect();
        if !victims.is_empty() && kill(Pid::from_raw(victims[roll(victims.len())]), Signal::SIGKILL).is_ok() {
            killed[kind] += 1;
        }
    }
    killed
}

struct Owner<'a> {
    lab: &'a Lab,
    teams: usize,
    notes: usize,
    /// When each Team was first seen.
    seen: BTreeMap<String, Instant>,
    longest_life: Duration,
    accepted: BTreeSet<String>,
    refusals: BTreeMap<String, usize>,
}

impl Owner<'_> {
    fn ask(&mut self, words: &[&str]) -> Option<Value> {
        let (exit, json) = self.lab.ask(None, words, "");
        if exit != 0 {
            *self.refusals.entry(format!("{}: {}", words[0], json["error"]["code"])).or_default() += 1;
        }
        (exit == 0).then_some(json)
    }

    fn found(&mut self) {
        self.teams += 1;
        let name = format!("t{}", self.teams);
        let ids: Vec<String> = (0..TASKS).map(|number| format!("{name}-{number}")).collect();
        let plan = self.lab.plan_file(&ids.iter().map(String::as_str).collect::<Vec<_>>());
        let steps: [&[&str]; 3] = [
            &["cron", "add", "tick", "@every 10s", "--run", "sleep 1"],
            &["shell", "open", "server", "--shell", "bash"],
            &["shell", "run", "server", "setsid sleep 9999 & sleep 9999"],
        ];
        let run = ["run", "--name", &name, "--plan", &plan, "--orchestrator", "rules", "--planner", "--detach"];
        if self.ask(&run).is_none() {
            self.teams -= 1;
            return;
        }
        steps.iter().for_each(|step| _ = self.ask(&[step, &["--team", &name][..]].concat()));
    }

    /// Answers and writes to each Team, and closes those that are done. Returns how many were open.
    fn tend_teams(&mut self) -> usize {
        let Some(status) = self.ask(&["status"]) else { return TEAMS };
        for team in list(&status["teams"]) {
            let name = team["name"].as_str().unwrap();
            let seen = self.seen.entry(name.to_owned()).or_insert_with(Instant::now);
            self.longest_life = self.longest_life.max(seen.elapsed());
            // The rules Orchestrator asks the owner what to do with a task whose Worker is lost.
            for notice in
                list(&team["notices"]).iter().filter(|notice| list(&notice["choices"]).contains(&"retry".into()))
            {
                self.ask(&["notice", "answer", notice["id"].as_str().unwrap(), "retry", "--team", name]);
            }
            let listener = list(&team["tabs"]).iter().find(|tab| tab["role"] == "planner");
            if team["plan"]["state"] == "complete" {
                if listener.is_none_or(|tab| tab["state"] == "idle" && tab["queued"] == 0) {
                    self.ask(&["team", "close", "--force", "--yes", "--team", name]);
                }
            } else if let Some(tab) = listener {
                self.notes += 1;
                let note = format!("note-{}", self.notes);
                let sent = self.ask(&["send", tab["name"].as_str().unwrap(), &note, "--team", name]);
                self.accepted.extend(sent.map(|_| note));
            }
        }
        list(&status["teams"]).len()
    }
}

/// How often each note came as a new message. One that is shown again after a cut-off turn is marked as that.
fn notes_taken(lab: &Lab) -> BTreeMap<String, usize> {
    let mut taken = BTreeMap::new();
    for turn in fs::read_dir(lab.root.join("turns")).unwrap() {
        let text = fs::read_to_string(turn.unwrap().path()).unwrap();
        let notes = text
            .lines()
            .zip(text.lines().skip(1))
            .filter_map(|(header, line)| Some((header, &line[line.find("note-")?..])));
        for (header, note) in notes {
            *taken.entry(note.to_owned()).or_default() += usize::from(header.ends_with("] message from owner"));
        }
    }
    taken
}

fn print_size(lab: &Lab, began: Instant) {
    let disk = lab.command("du", &["-sm", lab.home.to_str().unwrap()]).output().unwrap().stdout;
    let disk = String::from_utf8(disk).unwrap().split('\t').next().unwrap().to_owned();
    let Some(pid) = lab.daemon().as_i64() else { return };
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let memory = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or_default().trim();
    let (seconds, descriptors) = (began.elapsed().as_secs(), meter::descriptors(pid as i32));
    println!("{seconds} s: the daemon has {memory} and {descriptors} descriptors, and the state folder {disk} MiB");
}

pub fn soak(minutes: u64) {
    let lab = Lab::with(CONFIG);
    lab.write("agent.sh", AGENT);
    let mut owner = Owner {
        lab: &lab,
        teams: 0,
        notes: 0,
        seen: BTreeMap::new(),
        longest_life: Duration::ZERO,
        accepted: BTreeSet::new(),
        refusals: BTreeMap::new(),
    };
    let (began, storm, is_over) = (Instant::now(), Duration::from_secs(60 * minutes), AtomicBool::new(false));
    lab.ok(&["daemon", "start"]);
    let killed = thread::scope(|scope| {
        let killer = scope.spawn(|| kill_at_random(&lab, began + storm * 2 / 3, &is_over));
        let mut sized = 0;
        while began.elapsed() < storm {
            (owner.tend_teams()..TEAMS).for_each(|_| owner.found());
            if began.elapsed() > storm * sized / 15 {
                print_size(&lab, began);
                sized += 1;
            }
            thread::sleep(Duration::from_secs(1));
        }
        is_over.store(true, Relaxed);
        killer.join().unwrap()
    });
    while owner.tend_teams() > 0 && began.elapsed() < storm + TIME_TO_FINISH {
        thread::sleep(Duration::from_secs(1));
    }
    print_size(&lab, began);

    let (taken, history, commits) = (notes_taken(&lab), lab.git(&["rev-list", "main"]), lab.read("commits"));
    let merges = lab.git(&["log", "--first-parent", "--merges", "--format=%s", "main"]);
    let landed = merges.lines().collect::<BTreeSet<_>>().len();
    let is_the_daemons =
        |command: &str| command.contains("nightcrew __daemon") || command.contains("nightcrew __sentinel");
    let strays: Vec<_> = lab.processes().into_iter().filter(|(_, command)| !is_the_daemons(command)).collect();
    let faults = [
        ("messages lost", owner.accepted.iter().filter(|note| !taken.contains_key(*note)).count()),
        ("messages doubled", taken.values().filter(|times| **times > 1).count()),
        ("commits lost", commits.lines().filter(|commit| !history.contains(commit)).count()),
        ("tasks landed twice", merges.lines().count() - landed),
        ("tasks not landed", owner.teams * TASKS - landed),
        ("stray processes", strays.len()),
        ("stray worktrees", lab.git(&["worktree", "list"]).lines().count() - 1),
    ];
    println!("killed (daemons, holders, agents): {killed:?}; refused commands: {:?}", owner.refusals);
    println!(
        "{} Teams, {landed} tasks, {} commits, {} messages",
        owner.teams,
        commits.lines().count(),
        owner.accepted.len()
    );
    println!("the slowest Team took {} s", owner.longest_life.as_secs());
    faults.iter().for_each(|(what, count)| println!("{what}: {count}"));
    assert!(killed.iter().all(|count| *count > 0), "too short to prove anything");
    assert!(faults.iter().all(|(_, count)| *count == 0), "{strays:?}\n{}", lab.words(&["why"]));
}
