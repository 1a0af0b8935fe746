//! `nightcrew completions`: prints a completion script for a shell.

use clap::{Args, Command};
use clap_complete::Shell;
use serde_json::json;

use crate::output::Printer;

#[derive(Args)]
pub struct CompletionsArgs {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl CompletionsArgs {
    pub fn run(self, output: Printer, mut cli: Command) {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "nightcrew", &mut script);
        let script = String::from_utf8_lossy(&script);
        output.show(&json!({"script": script}), |_| script.to_string());
    }
}
