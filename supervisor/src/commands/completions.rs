//! `nightcrew completions`.

use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;
use serde_json::json;

use super::Cli;
use crate::output::Output;

#[derive(Args)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, output: Output) {
        // The generators would offer the hidden subcommands too.
        let whole = Cli::command();
        let public = whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
        let mut public = Command::new("nightcrew").args(whole.get_arguments().cloned()).subcommands(public);
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut public, "nightcrew", &mut script);
        let script = String::from_utf8_lossy(&script);
        output.show(&json!({"script": script}), |_| script.to_string());
    }
}
