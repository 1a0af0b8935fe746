//! Compares tabs with tmux's sessions, at 200x50 with 10,000 lines of history.

use std::{
    fs,
    io::{self, Read, Write},
    process::Command,
    thread,
    time::Duration,
};

use nix::sys::{signal::Signal, stat::Mode};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::{
    lab::{BINARY, Lab, signal, until},
    meter::{self, bound, medians, milliseconds, ratio, run},
};

/// A tmux server for this measurement alone, with one session.
struct Tmux<'a>(&'a Lab);

impl<'a> Tmux<'a> {
    fn running(lab: &'a Lab, program: &str) -> Self {
        lab.write("tmux.conf", "set -g history-limit 10000\nset -g status off\n");
        let tmux = Self(lab);
        run(tmux.command(&["new", "-d", "-x", "200", "-y", "50", program]));
        tmux
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.0.command("tmux", &[&["-u", "-S", "../tmux.sock", "-f", "../tmux.conf"], arguments].concat())
    }

    fn pid(&self) -> i32 {
        String::from_utf8(self.command(&["display", "-p", "#{pid}"]).output().unwrap().stdout)
            .unwrap()
            .trim()
            .parse()
            .unwrap()
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        run(self.command(&["kill-server"]));
    }
}

struct Pty {
    screen: Box<dyn Read + Send>,
    keys: Box<dyn Write + Send>,
    child: Box<dyn portable_pty::Child + Send + Sync>,
}

impl Pty {
    fn running(command: Command) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows: 50, cols: 200, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
        let child = pty.slave.spawn_command(builder).unwrap();
        Self { screen: pty.master.try_clone_reader().unwrap(), keys: pty.master.take_writer().unwrap(), child }
    }

    fn await_text(&mut self, text: &str) {
        let (mut seen, mut buffer) = (Vec::new(), [0; 1 << 16]);
        while !String::from_utf8_lossy(&seen).contains(text) {
            let length = self.screen.read(&mut buffer).unwrap();
            assert!(length > 0, "it ended before {text}");
            seen.extend_from_slice(&buffer[..length]);
        }
    }

    /// Measures how long a key takes to appear on the screen. Keys come at the pace of a fast typist.
    fn echo(&mut self, key: char) -> f64 {
        thread::sleep(Duration::from_millis(25));
        milliseconds(|| {
            self.keys.write_all(key.to_string().as_bytes()).unwrap();
            self.await_text(&key.to_string());
        })
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn with_a_tab(command: &str) -> Lab {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.ok(&["shell", "open", "pane", "--shell", "bash"]);
    lab.ok(&["shell", "run", "pane", command]);
    lab
}

/// 100 MB of a build's output.
fn output(is_coloured: bool) -> String {
    let words =
        ["Compiling", "src/lib.rs", "warning:", "ok", "test", "0x7f3a91", "passed", "in", "the", "of", "error[E0308]"];
    let word = |number: usize| {
        let (word, end) = (words[number * number % 1009 % words.len()], if number % 12 == 11 { '\n' } else { ' ' });
        if is_coloured { format!("\x1b[{}m{word}\x1b[0m{end}", 31 + number % 7) } else { format!("{word}{end}") }
    };
    let block: String = (0..12_000).map(word).collect();
    block.repeat(100_000_000 / block.len())
}

pub fn drain() {
    let pane = |name: &str| format!("while read _ <../{name}.go; do cat ../output; echo >../{name}.done; done");
    for (kind, is_coloured) in [("plain", false), ("coloured", true)] {
        let lab = with_a_tab("true");
        lab.write("output", output(is_coloured));
        for fifo in ["own.go", "own.done", "tmux.go", "tmux.done"] {
            nix::unistd::mkfifo(&lab.root.join(fifo), Mode::S_IRWXU).unwrap();
        }
        lab.ok(&["shell", "run", "pane", &pane("own")]);
        let tmux = Tmux::running(&lab, &pane("tmux"));
        let through = |name: &str| {
            milliseconds(|| {
                lab.write(format!("{name}.go"), "\n");
                lab.read(format!("{name}.done"));
            })
        };
        let bare = || {
            let mut pty = Pty::running(lab.command("cat", &["../output"]));
            milliseconds(|| _ = io::copy(&mut io::BufReader::with_capacity(1 << 16, &mut pty.screen), &mut io::sink()))
        };
        let [own, other, bare] = medians(3, || [through("own"), through("tmux"), bare()]);
        ratio(&format!("drain, {kind}, against tmux"), [own, other], "ms", 0.75);
        ratio(&format!("drain, {kind}, against a bare read loop"), [own, bare], "ms", 1.8);
        let is_holder =
            |pid: &i32| fs::read(format!("/proc/{pid}/cmdline")).unwrap().windows(4).any(|word| word == b"hold");
        let holders: Vec<i32> = meter::own_processes(&lab).into_iter().filter(is_holder).collect();
        assert_eq!(holders.len(), 1);
        ratio(
            &format!("a full history, {kind}, against tmux"),
            [meter::megabytes(&holders), meter::megabytes(&[tmux.pid()])],
            "MB",
            1.0,
        );
    }
}

pub fn requests() {
    let pane = "seq 40; cat";
    let lab = with_a_tab(pane);
    let tmux = Tmux::running(&lab, pane);
    let compare = |own: &[&str], other: &[&str], most: f64| {
        let times = medians(200, || [run(lab.command(BINARY, own)), run(tmux.command(other))]);
        ratio(&format!("{} against {}", own.join(" "), other[0]), times, "ms", most);
    };
    compare(&["status", "--json"], &["list-sessions"], 0.9);
    compare(&["tab", "read", "pane"], &["capture-pane", "-p"], 1.25);

    let mut ptys = [lab.command(BINARY, &["tab", "attach", "pane"]), tmux.command(&["attach"])].map(Pty::running);
    ptys.iter_mut().for_each(|pty| pty.await_text("39"));
    // Each key is a letter that is not on the screen yet.
    let mut keys = '\u{400}'..;
    let times = medians(120, || {
        let key = keys.next().unwrap();
        ptys.each_mut().map(|pty| pty.echo(key))
    });
    ratio("key echo against tmux", times, "ms", 1.25);
}

pub fn idle() {
    let lab = Lab::new();
    for team in ["one", "two"] {
        lab.ok(&["run", "--name", team, "--orchestrator", "owner", "--detach"]);
        for name in (0..50).map(|number| format!("s{number}")) {
            lab.ok(&["shell", "open", &name, "--shell", "bash", "--team", team]);
            lab.ok(&["shell", "run", &name, "true", "--wait", "--team", team]);
        }
    }
    // Idle threads end after ten seconds.
    thread::sleep(Duration::from_secs(12));
    let (pids, span) = (meter::own_processes(&lab), Duration::from_secs(20));
    assert!(pids.len() > 100, "the holders are not among the measured processes");
    let newest_pid =
        || fs::read_to_string("/proc/loadavg").unwrap().split_whitespace().last().unwrap().parse::<f64>().unwrap();
    let (cpu, pid) = (meter::cpu_milliseconds(&pids), newest_pid());
    thread::sleep(span);
    bound("100 idle tabs, processes started on the machine", newest_pid() - pid, "", 0.0);
    bound(
        "100 idle tabs",
        (meter::cpu_milliseconds(&pids) - cpu) / span.as_millis() as f64 * 100.0,
        "% of a core",
        0.05,
    );
    bound("100 idle tabs", meter::megabytes(&pids), "MB", 320.0);

    let [took] = medians(3, || {
        // A restart resets the crash backoff. Otherwise the second and third kill would measure that wait.
        lab.ok(&["daemon", "restart"]);
        let old = lab.daemon();
        until("it has adopted them", || (meter::descriptors(meter::daemon(&lab)) > 105).then_some(()));
        [milliseconds(|| {
            signal(&old, Signal::SIGKILL);
            let new = until("a new daemon", || Some(lab.daemon()).filter(|new| *new != old)?.as_i64());
            until("it has a connection to each holder", || (meter::descriptors(new as i32) > 105).then_some(()));
        })]
    });
    bound("from a killed daemon to 100 adopted tabs", took, "ms", 1000.0);
}
