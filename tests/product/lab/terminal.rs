//! The owner's terminal: a shell command on a real PTY, and the screen that it draws.

use std::{
    io::{Read, Write},
    sync::{Arc, Mutex},
    thread,
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{BINARY, Lab, until};

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    pub emulation: Arc<Mutex<avt::Terminal>>,
}

impl Terminal {
    /// In `script`, `$NIGHTCREW` is the binary.
    pub fn run(lab: &Lab, script: &str) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows: 40, cols: 140, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new("/bin/sh");
        command.args(["-c", script]);
        command.cwd(&lab.repo);
        command.env_clear();
        command.env("NIGHTCREW", BINARY);
        command.env("TERM", "xterm-256color");
        lab.env.iter().for_each(|(name, value)| command.env(name, value));
        let child = pty.slave.spawn_command(command).unwrap();
        let emulation = Arc::new(Mutex::new(avt::Terminal::new(140, 40).unwrap()));
        let (mut reader, shared) = (pty.master.try_clone_reader().unwrap(), emulation.clone());
        thread::spawn(move || {
            let (mut buffer, mut decoder) = ([0; 1 << 16], nightcrew_workers::Decoder::default());
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                shared.lock().unwrap().feed(&*decoder.decode(&buffer[..length]));
            }
        });
        Self { keys: pty.master.take_writer().unwrap(), master: pty.master, child, emulation }
    }

    pub fn attach(lab: &Lab, tab: &str) -> Self {
        let terminal = Self::run(lab, &format!("exec \"$NIGHTCREW\" tab attach {tab}"));
        terminal.await_text("Ctrl-] detaches");
        terminal
    }

    pub fn press(&mut self, keys: &str) {
        self.keys.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.emulation.lock().unwrap().resize(cols.into(), rows.into());
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    pub fn text(&self) -> String {
        self.emulation.lock().unwrap().screen().text().join("\n")
    }

    #[track_caller]
    pub fn await_text(&self, wanted: &str) -> String {
        until(&format!("the screen shows {wanted:?}"), || Some(self.text()).filter(|text| text.contains(wanted)))
    }

    pub fn exit_code(&mut self) -> u32 {
        until("the command ends", || self.child.try_wait().unwrap()).exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.text());
        }
        if self.child.try_wait().unwrap().is_none() {
            self.child.kill().unwrap();
            self.child.wait().unwrap();
        }
    }
}
