//! A stand-in for Claude Code, with the faults that the real one cannot be made to show on demand.
//!
//! It has hooks, a status file, a transcript, an inbox socket and an input box. Each prompt that it takes is added
//! to `$LAB/taken`, and to `$LAB/entered` if it came from the box. `FAKE_QUIRK` picks the fault.

#![expect(clippy::disallowed_methods, reason = "tests start programs as a user would")]

use std::{
    env,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::net::UnixListener,
    path::PathBuf,
    process::{self, Command, Stdio},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use nix::sys::termios;
use serde_json::{Value, json};

const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

struct Fake {
    lab: PathBuf,
    quirk: String,
    hook: String,
    session: String,
    inbox: Option<PathBuf>,
    input: Arc<Mutex<InputBox>>,
}

struct Prompt {
    text: String,
    is_entered: bool,
}

#[derive(Default)]
struct InputBox {
    text: String,
    /// Escape was pressed, and whether the box was empty then.
    escaped: Option<bool>,
}

impl InputBox {
    /// Draws the box, and leaves the cursor after its text.
    fn draw(&self) {
        print!("\r\n❯ {}", self.text.replace('\n', "\r\n  "));
        io::stdout().flush().unwrap();
    }

    /// A paste is changed as Claude Code changes it.
    fn paste(&mut self, pasted: &str) {
        let text = pasted.replace('\t', "    ").replace('\u{200b}', "");
        let is_long = text.len() > 800 || text.matches('\n').count() > 2;
        self.text += &if is_long { format!("<pasted_content>{text}</pasted_content>") } else { text };
    }

    /// Returns the prompt, if the key sends one.
    fn press(&mut self, key: char) -> Option<String> {
        match key {
            '\r' => return Some(std::mem::take(&mut self.text)).filter(|text| !text.is_empty()),
            '\x03' => self.text.clear(),
            '\x7f' => _ = self.text.pop(),
            '\x1b' => self.escaped = Some(self.text.is_empty()),
            _ => self.text.push(key),
        }
        None
    }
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
        let input = self.input.lock().unwrap();
        print!("\r\n{status}");
        input.draw();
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

    /// Puts a prompt that came from the box back into it.
    fn put_back(&self, prompt: &Prompt) {
        if prompt.is_entered {
            let mut input = self.input.lock().unwrap();
            input.text.clone_from(&prompt.text);
            input.draw();
        }
    }

    /// Waits for Escape. If the box is empty then, an entered prompt leaves the conversation.
    fn think_until_interrupted(&self, prompt: &Prompt) {
        let was_empty = loop {
            if let Some(was_empty) = self.input.lock().unwrap().escaped.take() {
                break was_empty;
            }
            thread::sleep(Duration::from_millis(10));
        };
        if was_empty && prompt.is_entered {
            fs::remove_file(self.lab.join("taken")).unwrap();
            self.put_back(prompt);
        }
        self.status("idle");
    }

    fn turn(&self, whole: &Prompt, is_first: bool) {
        let (own, prompt) = (process::id(), whole.text.as_str());
        if self.fire(own, "UserPromptSubmit", json!({"prompt": prompt})).contains(r#""decision":"block""#) {
            self.put_back(whole);
            return append(self.lab.join("marks/blocked"), "");
        }
        self.status("busy");
        if self.quirk == "swallows" && is_first {
            return self.status("idle");
        }
        append(self.transcript(), &format!("{}\n", json!({"type": "user", "message": {"content": prompt}})));
        let named_file = prompt.split_once("the file ").and_then(|(_, rest)| rest.split_once(" and act on"));
        let message = named_file.map_or(prompt.to_owned(), |(path, _)| fs::read_to_string(path).unwrap());
        append(self.lab.join("taken"), &format!("{}\n", message.trim_end_matches('\n')));
        if whole.is_entered {
            append(self.lab.join("entered"), &message);
        }
        if self.quirk == "thinks" && is_first {
            return self.think_until_interrupted(whole);
        }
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

fn listen(path: PathBuf, quirk: String, prompts: mpsc::Sender<Prompt>) {
    let listener = UnixListener::bind(path).unwrap();
    thread::spawn(move || {
        let mut held = None;
        for (number, stream) in listener.incoming().enumerate() {
            let line: Value =
                serde_json::from_str(&BufReader::new(stream.unwrap()).lines().next().unwrap().unwrap()).unwrap();
            let prompt = Prompt { text: line["message"]["content"].as_str().unwrap().to_owned(), is_entered: false };
            match (quirk.as_str(), number) {
                ("drops", 0) => {}
                ("delays", 0) => held = Some(prompt),
                _ => held.take().into_iter().chain([prompt]).for_each(|prompt| prompts.send(prompt).unwrap()),
            }
        }
    });
}

/// Feeds the input box. The first Enter of a launch is lost, and so is one that comes together with a paste.
fn read_keys(input: &Mutex<InputBox>, prompts: &mpsc::Sender<Prompt>, is_deaf_to_enter: bool) {
    let (mut unread, mut buffer, mut enters) = (Vec::new(), [0; 4096], 0);
    while let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
        unread.extend_from_slice(&buffer[..length]);
        let Ok(keys) = String::from_utf8(unread.clone()) else { continue };
        let is_cut_in_a_marker = keys.rsplit_once("\x1b[").is_some_and(|(_, rest)| !rest.contains('~'));
        if is_cut_in_a_marker || keys.matches(PASTE_START).count() > keys.matches(PASTE_END).count() {
            continue;
        }
        unread.clear();
        let mut input = input.lock().unwrap();
        for part in keys.split(PASTE_START) {
            let (pasted, pressed) = part.split_once(PASTE_END).unwrap_or(("", part));
            input.paste(pasted);
            for key in pressed.chars() {
                enters += usize::from(key == '\r');
                let is_lost = key == '\r' && (enters == 1 || !pasted.is_empty() || is_deaf_to_enter);
                if let Some(text) = (!is_lost).then(|| input.press(key)).flatten() {
                    prompts.send(Prompt { text: text.trim_end().to_owned(), is_entered: true }).unwrap();
                }
            }
        }
        input.draw();
    }
}

fn main() {
    let settings: Value = serde_json::from_slice(&fs::read(argument("--settings").unwrap()).unwrap()).unwrap();
    let (lab, quirk) = (PathBuf::from(env::var("LAB").unwrap()), env::var("FAKE_QUIRK").unwrap());
    let fake = Fake {
        inbox: (quirk != "no-inbox").then(|| lab.join(format!("{}.sock", process::id()))),
        hook: settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap().to_owned(),
        session: argument("--session-id").or(argument("--resume")).unwrap(),
        input: Arc::default(),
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
    let (input, is_deaf_to_enter) = (fake.input.clone(), fake.quirk == "no-enter");
    thread::spawn(move || read_keys(&input, &sender, is_deaf_to_enter));
    fake.status("idle");
    fake.fire(process::id(), "SessionStart", json!({"source": "startup"}));
    if fake.quirk == "slow" {
        fake.await_mark("go");
    }
    prompts.iter().enumerate().for_each(|(number, prompt)| fake.turn(&prompt, number == 0));
}
