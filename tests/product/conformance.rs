//! The tests that every provider has to pass.
//!
//! A word in capitals in the newest message, such as `FAIL` or `HANG`, chooses how the turn goes. For a real agent
//! program the scripted model acts on that word, and for the `command` provider the program itself does.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::lab::{
    Lab, has, list,
    model::{Model, Step},
    programs::Program,
    signal,
    terminal::Terminal,
    text, until,
};

const SCRIPT: &str = r#"cat "$MESSAGE" >>"$LAB/marks/conversation.$NIGHTCREW_SESSION"
case $(cat "$MESSAGE") in
    *LIMIT*) [ -e "$LAB/marks/lifted" ] || { nightcrew turn limited --until 3h; exit 1; };;
    *FAIL*) [ -e "$LAB/marks/lifted" ] || { echo scripted failure >&2; exit 3; };;
    *HANG*) mark hanging; sleep 4030;;
esac
nightcrew turn used --input 100 --output 5
printf 'Finished.'"#;

struct Subject {
    lab: Lab,
    /// The agent program under test, or `None` for the `command` provider.
    program: Option<Program>,
    model: Model,
    is_lifted: Arc<AtomicBool>,
}

impl Subject {
    /// Makes a Team whose Orchestrator has had one turn.
    fn new(program: Option<Program>, is_confined: bool, more: &str) -> Self {
        let is_lifted = Arc::new(AtomicBool::new(false));
        let lifted = is_lifted.clone();
        let model = Model::start(move |asked| {
            let says = |word: &str| asked.prompt.lines().any(|line| line == word);
            match () {
                () if lifted.load(SeqCst) => Vec::new(),
                () if says("LIMIT") => vec![Step::Limit(jiff::Timestamp::now().as_second() + 3 * 3600)],
                // This matches anywhere in the prompt, so that the retry, which quotes the message, fails too.
                () if asked.prompt.contains("FAIL") => vec![Step::Fail(400)],
                () if says("HANG") => vec![Step::Hang],
                () if says("ASK") => vec![Step::Escalate("touch \"$LAB/marks/allowed\"".into())],
                () => Vec::new(),
            }
        });
        let config = "[timeouts]\nlull = \"1h\"\nstartup = \"5m\"";
        let lab = program.map_or_else(|| Lab::with(config), |program| program.lab(&model, config, more));
        if program.is_none() {
            lab.write("state folder/config.toml", lab.read("state folder/config.toml") + "resume = true\n");
            lab.script("orchestrator", SCRIPT);
        }
        if is_confined {
            assert!(program.is_none() || !nix::unistd::geteuid().is_root(), "this test is for an unprivileged user");
            // With a list, even an empty one, the program has to do with its provider's hosts.
            lab.confine("network = []");
        }
        lab.ok(&["run", "the first words", "--detach"]);
        let subject = Self { lab, program, model, is_lifted };
        assert_eq!(subject.turn(1)["end"], "completed");
        subject
    }

    fn send(&self, message: &str) {
        assert_eq!(self.lab.ask(None, &["send", "orchestrator", "-"], message).0, 0);
    }

    fn turn(&self, number: usize) -> Value {
        until(&format!("turn {number}"), || {
            list(&self.lab.ok(&["tab", "turns", "orchestrator"])).get(number - 1).cloned()
        })
    }

    fn lift(&self) {
        self.is_lifted.store(true, SeqCst);
        self.lab.mark("lifted");
    }

    fn prompts(&self) -> Vec<String> {
        match self.program {
            Some(_) => self.model.turns_with("").into_iter().map(|asked| asked.prompt).collect(),
            None => (1..=self.lab.turns("orchestrator")).map(|number| self.lab.turn("orchestrator", number)).collect(),
        }
    }

    /// The whole conversation that the agent was given in its newest turn.
    fn conversation(&self) -> String {
        match self.program {
            Some(_) => self.model.asked().pop().unwrap().conversation,
            None => self.lab.read(format!("marks/conversation.{}", text(&self.lab.tab("orchestrator")["session"]))),
        }
    }

    fn hang(&self) {
        self.send("HANG");
        until("it hangs", || self.prompts().iter().any(|prompt| prompt.contains("HANG")).then_some(()));
        self.lab.await_tab("orchestrator", "working");
    }
}

fn delivers_each_message_once_and_exactly(program: Option<Program>, is_confined: bool) {
    let subject = Subject::new(program, is_confined, "");
    let long: String =
        (0..1000).map(|number| format!("line {number}\tof a long text, héllo 世界, \"quoted\" $HOME `x`\n")).collect();
    let messages =
        ["/clear", "!touch ran", "@README and a backslash \\", long.trim_end(), "\x1b[201~ twice", "\x1b[201~ twice"];
    for (number, message) in messages.iter().enumerate() {
        subject.send(message);
        assert_eq!(subject.turn(number + 2)["reply"], "Finished.");
    }
    let prompts = subject.prompts();
    assert_eq!(prompts.len(), messages.len() + 1);
    prompts[1..]
        .iter()
        .zip(messages)
        .for_each(|(prompt, message)| has(prompt, &[&format!("message from owner\n{message}")]));
    assert_eq!(
        (subject.lab.inbox("answer").len(), subject.lab.git(&["status", "--porcelain"])),
        (messages.len(), String::new())
    );
    assert_eq!(subject.lab.events("session_changed").len(), 0);
}

fn tells_a_failed_turn_and_loses_nothing_of_it(program: Option<Program>, is_confined: bool) {
    let subject = Subject::new(program, is_confined, "");
    subject.send("FAIL\nkeep these words");
    let failed = subject.turn(2);
    assert_eq!(failed["end"], "failed");
    has(text(&failed["reply"]), &["scripted failure"]);
    subject.lift();
    until("a turn completes", || {
        (list(&subject.lab.ok(&["tab", "turns", "orchestrator"])).last()?["end"] == "completed").then_some(())
    });
    has(subject.conversation(), &["keep these words"]);
}

fn waits_out_a_limit_across_a_daemon_kill_in_the_same_session(program: Option<Program>, is_confined: bool) {
    let subject = Subject::new(program, is_confined, "");
    let (lab, before) = (&subject.lab, subject.lab.tab("orchestrator"));
    subject.send("LIMIT\nkeep these words");
    assert_eq!(subject.turn(2)["end"], "limited");
    subject.send("sent meanwhile");
    signal(&lab.daemon(), Signal::SIGKILL);
    assert_eq!(
        (lab.tab("orchestrator")["state"].take(), lab.tab("orchestrator")["queued"].take()),
        (json!("limited"), json!(1))
    );
    subject.lift();
    // With a key, Claude Code and Gemini CLI report no reset time, so their turns are retried after a minute.
    if matches!(program, None | Some(Program::Codex | Program::ClaudeSubscription)) {
        let reset: jiff::Timestamp = text(&lab.team()["limits"][0]["until"]).parse().unwrap();
        assert!((175..=182).contains(&reset.duration_since(jiff::Timestamp::now()).as_mins()), "{reset}");
        lab.ok(&["notice", "answer", text(&lab.await_notice()["id"]), "retry"]);
    }
    assert_eq!(subject.turn(3)["end"], "completed");
    has(subject.conversation(), &["the first words", "keep these words", "sent meanwhile"]);
    let after = lab.await_rest("orchestrator");
    assert_eq!((&after["session"], &after["launch"], lab.notices().len()), (&before["session"], &before["launch"], 0));
}

fn tells_an_interrupted_turn_and_goes_on(program: Option<Program>, is_confined: bool) {
    let subject = Subject::new(program, is_confined, "");
    subject.hang();
    subject.lab.ok(&["tab", "interrupt", "orchestrator"]);
    assert_eq!(subject.turn(2)["end"], "interrupted");
    subject.lift();
    subject.lab.script("orchestrator", "printf Finished.");
    subject.send("go on");
    assert_eq!((subject.turn(3)["reply"].take(), subject.lab.events("tab_launched").len()), (json!("Finished."), 1));
}

fn waits_at_a_dialog_with_one_notice(program: Option<Program>, is_confined: bool) {
    let subject = Subject::new(program, is_confined, "approvals = \"ask\"");
    let lab = &subject.lab;
    subject.send("ASK");
    lab.await_tab("orchestrator", "waiting");
    subject.send("sent meanwhile");
    signal(&lab.daemon(), Signal::SIGKILL);
    let [notice] = &lab.notices()[..] else { panic!("not one notice") };
    assert!(!lab.root.join("marks/allowed").exists() && !subject.conversation().contains("sent meanwhile"));
    if matches!(program, Some(Program::Claude | Program::ClaudeSubscription)) {
        let mut terminal = Terminal::attach(lab, "orchestrator");
        terminal.await_text("Do you want to proceed");
        until("the owner's yes", || {
            // The dialog ignores keys for a moment after it opens.
            terminal.text().contains("Do you want to proceed").then(|| terminal.press("\r"));
            lab.root.join("marks/allowed").exists().then_some(())
        });
    } else {
        has(text(&notice["text"]), &["marks/allowed"]);
        lab.ok(&["notice", "answer", text(&notice["id"]), "allow"]);
        lab.await_mark("allowed");
    }
    subject.turn(3);
    has(&subject.prompts()[2], &["sent meanwhile"]);
    assert!(lab.notices().is_empty());
}

fn resumes_its_conversation_after_a_reboot(program: Option<Program>, is_confined: bool) {
    let subject = Subject::new(program, is_confined, "");
    let session = subject.lab.tab("orchestrator")["session"].take();
    subject.lab.reboot();
    subject.send("after the reboot");
    assert_eq!(subject.turn(2)["reply"], "Finished.");
    has(subject.conversation(), &["the first words", "after the reboot"]);
    assert_eq!(subject.conversation().matches("the first words").count(), 1);
    assert_eq!((subject.lab.tab("orchestrator")["session"].take(), subject.lab.notices().len()), (session, 0));
}

fn counts_what_it_uses_once(program: Option<Program>, is_confined: bool) {
    let subject = Subject::new(program, is_confined, "");
    let await_turns = |turns: u64| {
        let is_whole = |usage: &Value| usage["turns"] == turns && usage["turns_without_tokens"] == 0;
        until("its use is counted", || Some(subject.lab.team()["usage"].take()).filter(is_whole))
    };
    await_turns(1);
    if matches!(program, Some(Program::Claude | Program::ClaudeSubscription | Program::OpenCode)) {
        until("it has a cost", || subject.lab.team()["usage"]["cost"].as_f64().filter(|cost| *cost > 0.0));
    } else {
        assert_eq!(subject.lab.team()["usage"]["cost"], json!(null));
        has(subject.lab.words(&["status"]), &["cost unknown"]);
    }
    subject.lab.reboot();
    subject.send("once more");
    subject.turn(2);
    let usage = await_turns(2);
    assert_eq!((&usage["input"], &usage["output"]), (&json!(200), &json!(10)));
    assert_eq!(subject.lab.team()["usage_by_role"]["orchestrator"]["tokens"], 210);
}

macro_rules! conforms {
    ($(#[$gate:meta] $name:ident($program:expr, $is_confined:expr) also [$($more:ident),*];)*) => {$(
        conforms!(@ #[$gate] $name($program, $is_confined): delivers_each_message_once_and_exactly, tells_a_failed_turn_and_loses_nothing_of_it,
            tells_an_interrupted_turn_and_goes_on, resumes_its_conversation_after_a_reboot, counts_what_it_uses_once $(, $more)*);
    )*};
    (@ #[$gate:meta] $name:ident($program:expr, $is_confined:expr): $($test:ident),*) => {
        mod $name { $(#[test] #[$gate] fn $test() { super::$test($program, $is_confined) })* }
    };
}

// The `command` provider has no dialogs. OpenCode's limit is in `provider_trouble`, which does not wait for its retry.
conforms! {
    #[cfg(unix)] command(None, false) also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session];
    #[ignore = "needs Claude Code"] claude(Some(super::Program::Claude), false)
        also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session, waits_at_a_dialog_with_one_notice];
    #[ignore = "needs Claude Code"] claude_subscription(Some(super::Program::ClaudeSubscription), false)
        also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session, waits_at_a_dialog_with_one_notice];
    #[ignore = "needs Codex"] codex(Some(super::Program::Codex), false)
        also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session, waits_at_a_dialog_with_one_notice];
    #[ignore = "needs Gemini CLI"] gemini(Some(super::Program::Gemini), false)
        also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session, waits_at_a_dialog_with_one_notice];
    #[ignore = "needs OpenCode"] opencode(Some(super::Program::OpenCode), false) also [waits_at_a_dialog_with_one_notice];
    #[cfg(target_os = "linux")] command_in_the_sandbox(None, true) also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session];
    #[ignore = "needs Claude Code and a user who is not root"] claude_unprivileged_in_the_sandbox(Some(super::Program::Claude), true)
        also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session, waits_at_a_dialog_with_one_notice];
    #[ignore = "needs Claude Code and a user who is not root"] claude_subscription_unprivileged_in_the_sandbox(Some(super::Program::ClaudeSubscription), true)
        also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session, waits_at_a_dialog_with_one_notice];
    #[ignore = "needs Codex and a user who is not root"] codex_unprivileged_in_the_sandbox(Some(super::Program::Codex), true)
        also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session, waits_at_a_dialog_with_one_notice];
    #[ignore = "needs Gemini CLI and a user who is not root"] gemini_unprivileged_in_the_sandbox(Some(super::Program::Gemini), true)
        also [waits_out_a_limit_across_a_daemon_kill_in_the_same_session, waits_at_a_dialog_with_one_notice];
    #[ignore = "needs OpenCode and a user who is not root"] opencode_unprivileged_in_the_sandbox(Some(super::Program::OpenCode), true) also [waits_at_a_dialog_with_one_notice];
}
