//! A stand-in for Claude Code, with the faults that the real one cannot be made to show on demand.
//!
//! It has hooks, a status file, a transcript, an inbox socket and an input box. Each prompt that it takes is added
//! to `$LAB/taken`. `FAKE_QUIRK` picks the fault.

#![expect(clippy::disallowed_methods, reason = "tests start programs as a user would")]

use std::{
    env,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::net::UnixListener,
    path::PathBuf,
    process::{self, Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use nix::sys::termios;
use serde_json::{Value, json};

struct Fake {
    lab: PathBuf,
    quirk: String,
    hook: String,
    session: String,
    inbox: Option<PathBuf>,
}

fn argument(name: &str) -> Option<String> {
    env::args().skip_while(|word| word != name).nth(1)
}

fn append(path: PathBuf, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::options().create(true).append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

impl Fake {
    fn transcript(&self) -> PathBuf {
        self.lab.join(format!("owner/.claude/projects/p/{}.jsonl", self.session))
    }

    fn status(&self, status: &str) {
        let folder = self.lab.join("owner/.claude/sessions");
        fs::create_dir_all(&folder).unwrap();
        let fresh = folder.join(format!("{}.new", process::id()));
        fs::write(&fresh, json!({"status": status}).to_string()).unwrap();
        fs::rename(&fresh, fresh.with_extension("json")).unwrap();
        println!("{status}\r");
    }

    fn fire(&self, pid: u32, name: &str, mut event: Value) -> String {
        event["hook_event_name"] = name.into();
        event["session_id"] = if pid == process::id() { self.session.as_str() } else { "the-child's-session" }.into();
        event["transcript_path"] = json!(self.transcript());
        let mut command = Command::new("sh");
        command.args(["-c", &self.hook]).env("CLAUDE_PID", pid.to_string());
        command.envs(self.inbox.iter().map(|inbox| ("CLAUDE_CODE_MESSAGING_SOCKET", inbox)));
        let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
        String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap()
    }

    fn await_mark(&self, name: &str) {
        while !self.lab.join("marks").join(name).exists() {
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn turn(&self, prompt: &str, is_first: bool) {
        let own = process::id();
        if self.fire(own, "UserPromptSubmit", json!({"prompt": prompt})).contains("block") {
            return append(self.lab.join("marks/blocked"), "");
        }
        self.status("busy");
        if self.quirk == "swallows" && is_first {
            return self.status("idle");
        }
        append(self.transcript(), &format!("{}\n", json!({"type": "user", "message": {"content": prompt}})));
        let named_file = prompt.split_once("the file ").and_then(|(_, rest)| rest.split_once(" and act on"));
        let message = named_file.map_or(prompt.to_owned(), |(path, _)| fs::read_to_string(path).unwrap());
        append(self.lab.join("taken"), &message);
        if self.quirk == "child" && is_first {
            self.fire(own + 1, "SessionStart", json!({"source": "startup"}));
            self.fire(own + 1, "Stop", json!({"last_assistant_message": "the child's reply"}));
            self.fire(own, "Stop", json!({"last_assistant_message": "overruled by another hook"}));
            append(self.lab.join("marks/child-stopped"), "");
            self.await_mark("go");
        }
        if self.quirk == "slow" && is_first {
            let work = "echo a >a.txt && git add -A && git commit -qm a && nightcrew report done --summary late";
            assert!(Command::new("sh").args(["-c", work]).status().unwrap().success());
        }
        self.fire(own, "Stop", json!({"last_assistant_message": "its own reply"}));
        self.status("idle");
    }
}

fn listen(path: PathBuf, quirk: String, prompts: mpsc::Sender<String>) {
    let listener = UnixListener::bind(path).unwrap();
    thread::spawn(move || {
        let mut held = None;
        for (number, stream) in listener.incoming().enumerate() {
            let line: Value =
                serde_json::from_str(&BufReader::new(stream.unwrap()).lines().next().unwrap().unwrap()).unwrap();
            let prompt = line["message"]["content"].as_str().unwrap().to_owned();
            match (quirk.as_str(), number) {
                ("drops", 0) => {}
                ("delays", 0) => held = Some(prompt),
                _ => held.take().into_iter().chain([prompt]).for_each(|prompt| prompts.send(prompt).unwrap()),
            }
        }
    });
}

/// The input box. The Enter that comes with a paste is lost.
fn read_keys(prompts: &mpsc::Sender<String>) {
    let (mut line, mut buffer) = (String::new(), [0; 4096]);
    while let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
        for key in String::from_utf8_lossy(&buffer[..length]).chars() {
            match key {
                '\r' if line.ends_with("\x1b[201~") => line = line.replace("\x1b[200~", "").replace("\x1b[201~", ""),
                '\r' if !line.is_empty() => prompts.send(std::mem::take(&mut line)).unwrap(),
                '\r' => {}
                _ => line.push(key),
            }
        }
        println!("> {}\r", line.escape_debug());
    }
}

fn main() {
    let settings: Value = serde_json::from_slice(&fs::read(argument("--settings").unwrap()).unwrap()).unwrap();
    let (lab, quirk) = (PathBuf::from(env::var("LAB").unwrap()), env::var("FAKE_QUIRK").unwrap());
    let fake = Fake {
        inbox: (quirk != "no-inbox").then(|| lab.join(format!("{}.sock", process::id()))),
        hook: settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap().to_owned(),
        session: argument("--session-id").or(argument("--resume")).unwrap(),
        lab,
        quirk,
    };
    if argument("--resume").is_some() != fake.transcript().exists() {
        eprintln!("No conversation found, or the session is already in use");
        process::exit(1);
    }
    let mut raw = termios::tcgetattr(io::stdin()).unwrap();
    termios::cfmakeraw(&mut raw);
    termios::tcsetattr(io::stdin(), termios::SetArg::TCSANOW, &raw).unwrap();
    print!("\x1b[?2004h");
    if fake.quirk == "hangs" {
        println!("Please log in with {}\r", env::var("FAKE_API_KEY").unwrap());
        fake.await_mark("logged-in");
    }
    let (sender, prompts) = mpsc::channel();
    fake.inbox.iter().for_each(|inbox| listen(inbox.clone(), fake.quirk.clone(), sender.clone()));
    thread::spawn(move || read_keys(&sender));
    fake.status("idle");
    fake.fire(process::id(), "SessionStart", json!({"source": "startup"}));
    if fake.quirk == "slow" {
        fake.await_mark("go");
    }
    prompts.iter().enumerate().for_each(|(number, prompt)| fake.turn(&prompt, number == 0));
}
