//! The soak test's owner: starts Teams, writes to them, answers their notices, and notes which stand still.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{
    forge::site::Site,
    lab::{list, text},
};

/// The Teams of one place follow one another and write the same files, so that the repository does not grow.
const PLACES: usize = 10;
/// The Teams of the first places deliver pull requests.
const PLACES_ON_THE_FORGE: usize = 3;
const TASKS: usize = 8;
const BETWEEN_NOTES: Duration = Duration::from_secs(25);
/// Longer than a turn together with any fault and the wait that follows it.
const STANDSTILL: Duration = Duration::from_secs(420);

pub struct Team {
    pub place: usize,
    began: Instant,
    /// Its tasks and its pull request as they were last seen.
    progress: String,
    /// When that last changed, or it last had a notice.
    stirred: Instant,
    written_to: Instant,
    pub has_stood_still: bool,
}

impl Team {
    pub fn is_on_the_forge(&self) -> bool {
        self.place < PLACES_ON_THE_FORGE
    }
}

pub struct Owner<'a> {
    site: &'a Site,
    /// A `run` that has failed may still have made its Team, so each try has a number of its own.
    runs: usize,
    /// Those that have shown up in the status.
    pub teams: BTreeMap<String, Team>,
    free_places: BTreeSet<usize>,
    longest_life: Duration,
    notes: usize,
    pub accepted: BTreeSet<String>,
    refusals: BTreeMap<String, usize>,
    notices: BTreeSet<String>,
    green_commits: BTreeSet<String>,
}

/// A Team is named `t7-p2`, and its tasks `t7-p2-0` and so on.
pub fn task_ids(team: &str) -> impl Iterator<Item = String> {
    (0..TASKS).map(move |number| format!("{team}-{number}"))
}

impl<'a> Owner<'a> {
    pub fn new(site: &'a Site) -> Self {
        Self {
            site,
            runs: 0,
            teams: BTreeMap::new(),
            free_places: BTreeSet::new(),
            longest_life: Duration::ZERO,
            notes: 0,
            accepted: BTreeSet::new(),
            refusals: BTreeMap::new(),
            notices: BTreeSet::new(),
            green_commits: BTreeSet::new(),
        }
    }

    fn ask(&mut self, words: &[&str]) -> Option<Value> {
        let (exit, json) = self.site.lab.ask(None, words, "");
        if exit != 0 {
            let times = self.refusals.entry(format!("{}: {}", words[0], json["error"]["code"])).or_default();
            *times += 1;
            if *times == 1 {
                println!("{words:?} is refused: {}", json["error"]["message"]);
            }
        }
        (exit == 0).then_some(json)
    }

    pub fn fill_places(&mut self) {
        for place in std::mem::take(&mut self.free_places) {
            self.runs += 1;
            let name = format!("t{}-p{place}", self.runs);
            let task =
                |id: String| format!("{id}\ntest = \"grep -q 'for {id} ' {}.txt\"", id.split_once('-').unwrap().1);
            let tasks: Vec<String> = task_ids(&name).map(task).collect();
            let plan = self.site.lab.plan_file(&tasks.iter().map(String::as_str).collect::<Vec<_>>());
            let mut run =
                vec!["run", "--name", &name, "--plan", &plan, "--orchestrator", "rules", "--planner", "--detach"];
            run.extend((place < PLACES_ON_THE_FORGE).then_some("--pr"));
            let steps: [&[&str]; 3] = [
                &["cron", "add", "tick", "@every 30s", "--run", "sleep 1"],
                &["shell", "open", "server", "--shell", "bash"],
                &["shell", "run", "server", "setsid sleep 9999 & sleep 9999"],
            ];
            if self.ask(&run).is_some() {
                steps.iter().for_each(|step| _ = self.ask(&[step, &["--team", &name][..]].concat()));
            }
        }
    }

    /// Returns how many Teams were open.
    pub fn tend_teams(&mut self) -> usize {
        let Some(status) = self.ask(&["status"]) else { return PLACES };
        self.free_places = (0..PLACES).collect();
        for team in list(&status["teams"]) {
            self.watch(team);
            self.answer_notices(team);
            self.write_or_finish(team);
        }
        list(&status["teams"]).len() + list(&status["parked"]).len()
    }

    fn watch(&mut self, view: &Value) {
        let (name, now) = (text(&view["name"]), Instant::now());
        let place = name.split_once("-p").unwrap().1.parse().unwrap();
        let new =
            Team { place, began: now, progress: String::new(), stirred: now, written_to: now, has_stood_still: false };
        let team = self.teams.entry(name.to_owned()).or_insert(new);
        self.free_places.remove(&place);
        self.longest_life = self.longest_life.max(team.began.elapsed());

        let tasks = list(&view["plan"]["tasks"]).iter().map(|task| format!("{} {}", task["status"], task["merge"]));
        let progress: String = tasks.chain([view["pull_request"]["number"].to_string()]).collect();
        if progress != team.progress || !list(&view["notices"]).is_empty() {
            (team.progress, team.stirred) = (progress, now);
        } else if team.stirred.elapsed() > STANDSTILL && !std::mem::replace(&mut team.has_stood_still, true) {
            println!("{name} stands still:\n{}", self.site.lab.words(&["why", "--team", name]));
        }
    }

    /// The rules Orchestrator asks the owner what to do with a task whose Worker is lost.
    fn answer_notices(&mut self, team: &Value) {
        for notice in list(&team["notices"]) {
            let words = text(&notice["text"]).split_whitespace().filter(|word| word.chars().all(char::is_alphabetic));
            let kind = words.take(12).collect();
            if self.notices.insert(kind) {
                println!("a new kind of notice, {}: {} {}", notice["id"], notice["text"], notice["choices"]);
            }
            if list(&notice["choices"]).contains(&"retry".into()) {
                self.ask(&["notice", "answer", text(&notice["id"]), "retry", "--team", text(&team["name"])]);
            }
        }
    }

    /// A Team ends only once its Planner has taken every message. One on the forge merges and closes when its check is green.
    fn write_or_finish(&mut self, team: &Value) {
        let (name, planner) = (text(&team["name"]), list(&team["tabs"]).iter().find(|tab| tab["role"] == "planner"));
        if team["plan"]["state"] != "complete" {
            let written_to = &mut self.teams.get_mut(name).unwrap().written_to;
            let Some(planner) = planner.filter(|_| written_to.elapsed() > BETWEEN_NOTES) else { return };
            *written_to = Instant::now();
            self.notes += 1;
            let note = format!("note-{}", self.notes);
            let sent = self.ask(&["send", text(&planner["name"]), &note, "--team", name]);
            self.accepted.extend(sent.map(|_| note));
        } else if planner.is_none_or(|tab| tab["state"] == "idle" && tab["queued"] == 0) {
            if !self.teams[name].is_on_the_forge() {
                self.ask(&["team", "close", "--force", "--yes", "--team", name]);
            } else if let Some(head) = team["pull_request"]["number"].as_u64().map(|pull| self.site.head(pull))
                && self.green_commits.insert(head.clone())
            {
                self.site.check(&head, "ci", None);
            }
        }
    }

    pub fn print_account(&self) {
        let (teams, on_the_forge) =
            (self.teams.len(), self.teams.values().filter(|team| team.is_on_the_forge()).count());
        println!("refused commands: {:?}", self.refusals);
        println!(
            "{teams} Teams, {on_the_forge} of them on the forge, {} tasks, {} messages",
            teams * TASKS,
            self.accepted.len()
        );
        println!("the slowest Team took {} s", self.longest_life.as_secs());
    }
}
