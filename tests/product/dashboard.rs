//! The real dashboard on a terminal.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::lab::{
    Lab, has, list,
    model::{Model, Step},
    programs::Program,
    signal,
    terminal::Terminal,
    text, until,
};

const END: &str = "G";
const TAKE_BACK: &str = "\x1d";

fn open(lab: &Lab) -> Terminal {
    let terminal = Terminal::run(lab, "exec \"$NIGHTCREW\"");
    terminal.await_text("? help");
    terminal
}

impl Terminal {
    /// Waits until the footer offers it, as a person would.
    #[track_caller]
    fn choose(&mut self, offer: &str) {
        until(offer, || {
            Some(self.text()).filter(|text| text.contains(&format!(" {offer} ")) && !text.contains("Working…"))
        });
        let key = offer.split(' ').next().unwrap();
        self.press(if key == "Enter" { "\r" } else { key });
    }

    #[track_caller]
    fn await_all(&self, parts: &[&str]) {
        until(&format!("the screen shows {parts:?}"), || {
            Some(self.text()).filter(|text| parts.iter().all(|part| text.contains(part)))
        });
    }

    #[track_caller]
    fn click(&mut self, words: &str) {
        let screen = self.await_text(words);
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(words)).unwrap();
        self.press(&format!("\x1b[<0;{};{}M", line[..line.find(words).unwrap()].chars().count() + 1, row + 1));
    }
}

#[test]
fn the_owner_watches_the_curator_answers_its_notice_closes_and_undoes() {
    let lab = Lab::new();
    lab.script("orchestrator", "[ $TURN != 1 ] || { nightcrew plan approve; nightcrew task dispatch a; }");
    lab.script("a", "await never");
    lab.script("curator", "echo Reading the digest; await verdict; nightcrew curator verdict blocked --task a --text 'Which database?' --next 1h");
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.await_work("worker-1");
    let mut terminal = open(&lab);
    terminal.await_all(&["Next Curator round in", "Nothing needs you", "worker-1: working"]);

    terminal.choose("c Curator now");
    terminal.choose("y begin");
    terminal.await_all(&["● curator", "Underway · crew"]);
    terminal.click("● curator");
    terminal.await_all(&["Reading the digest", "curator · read-only", "o history"]);
    terminal.press("\r?");
    assert!(!terminal.await_text("Everywhere").contains("Enter       take over"));
    terminal.press("?");
    lab.mark("verdict");

    terminal.click("1 thing needs you");
    terminal.await_text("Which database?");
    terminal.choose("3 decide");
    terminal.press("Use \x1b[200~Postgres,\r\nq X\x1b[201~\r");
    has(lab.turn("orchestrator", 2), &["Use Postgres,", "q X"]);
    terminal.await_text("Decided.");

    terminal.click("▾ crew");
    terminal.choose("X close Team");
    terminal.await_all(&["y kill and close", "Killed:  worker-1 (task a)"]);
    assert_eq!(lab.ok(&["closed"]), json!([]));
    terminal.press("y");
    terminal.await_all(&["Closed Team crew, as c1.", "u undoes c1 for"]);
    terminal.choose("u undo close");
    terminal.await_all(&["Restored c1: crew.", "warning:"]);
    terminal.press("\r");
    terminal.await_text("▾ crew");
    assert_eq!(lab.team()["name"], "crew");
    terminal.press("q");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn from_the_empty_state_the_owner_starts_a_team_and_takes_a_task_to_its_merge() {
    let lab = Lab::new();
    let mut terminal = open(&lab);
    terminal.await_text("Press n and give a goal");
    terminal.press("n\r\r--orchestrator owner --name crew --plan ../plan.toml\r");
    terminal.await_all(&["Refused", "plan.toml"]);
    lab.plan_file(&["a"]);
    terminal.press("\r\r");
    terminal.choose("A approve plan");
    terminal.choose("y approve");
    terminal.choose("d dispatch");
    terminal.choose("b bounce");
    terminal.press("Say more\rOne line\r");
    has(lab.turn("a", 2), &["Say more", "One line"]);
    lab.await_event("task_submitted", 2);
    terminal.await_text("bounced by owner");
    terminal.choose("H hold");
    terminal.press("Thinking\r");
    terminal.await_all(&["held: Thinking", "finished a", "✓ test: test -f a.txt"]);
    terminal.choose("v diff");
    terminal.await_text("+turn 2");
    terminal.press("q");
    terminal.choose("a accept");
    terminal.choose("L land");
    terminal.choose("y land");
    terminal.await_text("Plan complete");
    assert_eq!(lab.git(&["show", "main:a.txt"]), "turn 2");
    terminal.choose("R recap");
    terminal.await_text("1 task landed");
}

#[test]
fn a_shell_is_watched_taken_over_and_given_back_and_its_flood_holds_no_key_up() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.ok(&["shell", "open", "build", "--shell", "bash"]);
    let mut terminal = open(&lab);
    terminal.click("○ build");
    terminal.choose("Enter take over");
    terminal.await_text("Ctrl-] detaches");
    terminal.press("echo $((6 * 7))q\r");
    terminal.await_text("42q");
    terminal.press(TAKE_BACK);
    terminal.await_text("Enter take over");
    terminal.await_text("│42q");
    lab.ok(&["shell", "run", "build", "stty size", "--wait"]);
    terminal.await_text("│36 103");

    lab.ok(&["shell", "serve", "build", "(exit 3)", "--health", "false"]);
    terminal.await_all(&["failed with exit code 3", "r rerun"]);
    has(lab.words(&["recap"]), &["build  its server has stopped"]);

    lab.ok(&["shell", "run", "build", "yes \"$(printf 'flood 世界\\033]0;title\\007')\""]);
    terminal.await_text("flood");
    terminal.press("?");
    terminal.await_text("Everywhere");
    terminal.press(&format!("?{END}"));
    terminal.await_text("can be restored from here");
    terminal.click("● build");
    terminal.choose("Enter take over");
    terminal.await_text("Ctrl-] detaches");
    lab.ok(&["shell", "close", "build"]);
    terminal.await_text("The program in build has ended");
}

#[test]
fn it_outlasts_the_daemon_and_finds_its_layout_again() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    ["one", "two"].iter().for_each(|name| drop(lab.ok(&["shell", "open", name, "--shell", "bash"])));
    let order = || lab.ok(&["status"])["workspaces"][0]["tab_order"].take();
    let reversed = json!(list(&order()).iter().rev().collect::<Vec<_>>());
    let mut terminal = open(&lab);
    terminal.click("○ two");
    terminal.press("K");
    until("the order is stored", || (order() == reversed).then_some(()));

    lab.ok(&["daemon", "stop"]);
    terminal.await_text("The daemon is away");
    lab.ok(&["daemon", "start"]);
    terminal.await_text("needs you");
    signal(&lab.daemon(), Signal::SIGKILL);
    lab.ok(&["plan", "pause"]);
    terminal.await_text("p resume");
    let screen = terminal.text();
    assert!(screen.find("○ two") < screen.find("○ one"));
    terminal.press(" q");
    assert_eq!(terminal.exit_code(), 0);
    open(&lab).await_text("▸ crew");
}

#[test]
fn it_gives_the_terminal_back_when_it_is_ended_and_has_no_colour_if_asked() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    let script = "echo before; modes=$(stty -g); NO_COLOR=1 sh -c 'echo $$ >\"$LAB/pid\"; exec \"$NIGHTCREW\"'; \
                  [ \"$modes\" = \"$(stty -g)\" ] && echo as it was; \"$NIGHTCREW\" | cat; read -r _";
    let terminal = Terminal::run(&lab, script);
    terminal.await_text("d dispatch");
    terminal.resize(30, 8);
    terminal.await_text("Too small");
    terminal.resize(80, 24);
    terminal.await_text("d dispatch");
    let is_plain = |row: &avt::Row| row.cells().iter().all(|cell| cell.pen().foreground().is_none());
    assert!(terminal.emulation.lock().unwrap().screen().visible_rows().all(is_plain));
    signal(&json!(lab.read("pid").trim().parse::<u32>().unwrap()), Signal::SIGTERM);
    terminal.await_all(&["Your move", "as it was", "a is ready"]);
    let emulation = terminal.emulation.lock().unwrap();
    assert!(emulation.cursor().visible && !emulation.bracketed_paste_mode());
    assert_eq!(text(&lab.team()["plan"]["state"]), "active");
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn the_real_interfaces_fit_a_small_pane_and_take_messages_and_keys() {
    for program in [Program::Claude, Program::Codex] {
        let model = Model::start(|asked| {
            let heard = ["gamma", "beta", "alpha"].into_iter().find(|word| asked.prompt.contains(word));
            vec![Step::Say(format!("Heard {}.", heard.unwrap_or("something else")))]
        });
        let lab = program.lab(&model, "[timeouts]\nlull = \"1h\"", "");
        if program == Program::Codex {
            let config = lab.read("owner/.codex/config.toml");
            lab.write(
                "owner/.codex/config.toml",
                format!("{config}[projects.{:?}]\ntrust_level = \"trusted\"\n", lab.repo),
            );
        }
        lab.ok(&["run", "alpha", "--name", "crew", "--detach"]);
        lab.await_event("turn_ended", 1);
        let mut terminal = open(&lab);
        terminal.resize(80, 24);
        terminal.press("j");
        terminal.await_text("Heard alpha.");
        terminal.press("mbeta\r");
        terminal.await_text("Heard beta.");
        lab.await_event("turn_ended", 2);
        terminal.choose("Enter take over");
        terminal.await_all(&["Ctrl-] detaches", "Heard beta."]);
        terminal.press("\x1b[200~gamma\x1b[201~\r");
        terminal.await_text("Heard gamma.");
        terminal.press(TAKE_BACK);
        terminal.await_all(&["Enter take over", "Heard gamma."]);
        assert!(lab.notices().is_empty());
    }
}

#[test]
fn the_owner_overrides_interrupts_switches_a_cron_pauses_and_restores_a_workspace() {
    let lab = Lab::with("[retries]\ngate = 0");
    lab.script("a", "commit other.txt; finish");
    lab.script("b", "echo Said long ago; await never");
    lab.script("curator", "exit 3");
    lab.lead(&["a", "b"]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    lab.await_status("a", "in_review");
    lab.await_work("worker-2");
    lab.ok(&["cron", "add", "yearly", "@yearly", "--send", "owner", "tick"]);
    let mut terminal = open(&lab);
    terminal.await_text("✗ RED test");
    terminal.choose("a accept");
    terminal.press("The test is wrong\r");
    assert_eq!(lab.await_status("a", "done")["override"], "The test is wrong");
    terminal.choose("c Curator now");
    terminal.choose("y begin");
    terminal.await_text("FALLBACK to a heartbeat");

    terminal.click("● worker-2");
    terminal.choose("o history");
    terminal.await_all(&["History of worker-2", "Said long ago"]);
    terminal.press("q");
    terminal.choose("i interrupt");
    terminal.choose("y interrupt");
    terminal.await_text("○ worker-2");
    terminal.press("\x1b[<65;5;5M");
    terminal.choose("e disable");
    terminal.await_text("e enable");
    assert_eq!(lab.team()["crons"][0]["enabled"], false);
    for (verb, event) in [("pause", "plan_paused"), ("resume", "plan_resumed")] {
        terminal.choose(&format!("p {verb}"));
        terminal.choose(&format!("y {verb}"));
        lab.await_event(event, 1);
    }

    terminal.click("my repo/");
    terminal.choose("X close workspace");
    terminal.await_text("This can be undone");
    terminal.press("y");
    terminal.await_all(&["Closed the workspace", "Cleanup debt"]);
    terminal.choose("r restore");
    assert_eq!(lab.await_event("team_restored", 1)["team"], "crew");
}

#[test]
fn the_owner_runs_a_blueprint_approves_a_proposal_and_has_the_map_made() {
    let lab = Lab::new();
    lab.script("job.1-a", "nightcrew checklist add 'Add an index'; await go; commit a.txt; finish");
    lab.script("map.1", "mkdir -p docs/contracts; commit docs/contracts/start.md \"$(printf '# Greeting\\n## Capabilities\\n- Greets\\n## Entry points\\n- README')\"; finish");
    lab.ok(&["run", "--orchestrator", "rules", "--name", "crew"]);
    lab.ok(&["blueprint", "add", "job", &lab.plan_file(&["a"])]);
    let mut terminal = open(&lab);
    terminal.click("Blueprints");
    terminal.choose("r run");
    terminal.choose("y run");
    terminal.click("0/2+? job.1-a");
    terminal.choose("s checklist");
    terminal.choose("y approve its items");
    terminal.await_text("0/2 job.1-a");
    lab.mark("go");
    lab.await_event("blueprint_ended", 1);
    until("its tabs are closed", || list(&lab.team()["tabs"]).is_empty().then_some(()));
    until("the sidebar is at rest", || (!terminal.text().contains("worker-")).then_some(()));
    terminal.click("Blueprints");
    terminal.choose("o history");
    terminal.await_text("Run 1 of job: accepted");
    terminal.press("q");
    until("the sheet is gone", || (!terminal.text().contains("Runs of job")).then_some(()));

    terminal.click("Map");
    terminal.choose("c Create");
    terminal.press("\rA shop\r\r\r");
    terminal.await_all(&["1 contract in docs/contracts", "Greeting", "- Greets"]);
    has(lab.turn("map.1", 1), &["A shop"]);
}

#[test]
fn the_owner_jumps_between_a_pair_sets_a_goal_and_runs_a_suggestion() {
    let lab = Lab::with("suggestions.provider = 'script'");
    lab.script("lead", "[ $TURN = 1 ] && await go; nightcrew goal complete lead; true");
    lab.script("advisor", "echo 'NEXT: Approve it'");
    lab.ok(&[
        "run",
        "--pair",
        "--yes",
        "--detach",
        "--plan",
        &lab.plan_file(&["a\ntitle = 'The title'\nbrief = 'Secret'"]),
    ]);
    let (mut terminal, code) = (open(&lab), text(&lab.tab("lead")["code"]).to_owned());
    terminal.await_all(&["a pair", "The title", "0 of 1 confirmed"]);
    terminal.choose("t to the lead");
    terminal.choose("t to the challenger");
    terminal.await_text(&format!("challenger · {code}"));
    terminal.choose("t to the lead");
    terminal.await_text(&format!("lead · {code}"));
    terminal.choose("S set goal");
    terminal.press("Plan well\r3\r");
    terminal.await_text("Goal  active, round 0 of 3: Plan well");
    lab.mark("go");
    terminal.await_all(&["Goal  complete, round 1 of 3", "Next  ready: Approve it"]);
    terminal.choose("r Run");
    terminal.press(" now\r");
    has(lab.turn("lead", 3), &["from owner\nApprove it now"]);
    terminal.choose("a Autorun");
    terminal.press("n");
    terminal.choose("f Off");
    terminal.await_text("Next  off");
}

#[test]
fn the_owner_answers_questions_and_sends_back_and_approves_the_plan() {
    let lab = Lab::with("confirm_plan = true");
    let asks = "nightcrew send owner Hello; nightcrew ask 'Which store?' --choice cancel --choice redis";
    let turns = format!("case $TURN in 1) {asks};; 2) nightcrew ask 'Which port?';; *) nightcrew plan approve;; esac");
    lab.script("orchestrator", &turns);
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.notice_about("Which store?");
    let mut terminal = open(&lab);
    terminal.click("2 things need you");
    let screen = terminal.await_text("[2] redis");
    assert!(screen.find("Which store?").unwrap() < screen.find("writes: Hello").unwrap(), "{screen}");
    terminal.choose("1 cancel");
    has(lab.turn("orchestrator", 2), &["decision from owner\ncancel"]);
    lab.ok(&["notice", "answer", &lab.notice_about("Hello"), "dismiss"]);

    terminal.await_text("[1] answer");
    terminal.choose("a answer in your words");
    terminal.press("Any free one\r");
    has(lab.turn("orchestrator", 3), &["Any free one"]);
    terminal.choose("2 change");
    terminal.press("Smaller\r");
    has(lab.turn("orchestrator", 4), &["Smaller"]);
    terminal.await_text(&format!("answer {} approve", lab.notice_about("approval")));
    terminal.choose("1 approve");
    terminal.choose("y approve the plan");
    lab.await_event("plan_approved", 1);
}
