//! What every command works with: the client of the daemon, the output, and the means to ask the owner.

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use nightcrew_core::api::Request;
use nightcrew_workers::process::ownership::TOKEN_VARIABLE;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    error::Result, locations::Locations, output::Printer, presentation::text::escape_controls, wire::client::Client,
};

#[derive(Clone)]
pub struct CommandContext {
    pub locations: Locations,
    pub client: Client,
    pub output: Printer,
    /// Whether `--yes` was given.
    pub confirmed: bool,
}

impl CommandContext {
    pub fn can_ask(&self) -> bool {
        has_terminal() && !self.output.json
    }

    /// Asks a yes-or-no question on the terminal. The answer is no if there is nobody to ask.
    pub fn ask_to_confirm(&self, question: &str) -> bool {
        let mut answer = String::new();
        let mut ask = || {
            write!(io::stderr(), "{}Go on? [y/N] ", escape_controls(question))
                .and_then(|()| io::stdin().read_line(&mut answer))
        };
        self.can_ask() && ask().is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    }

    /// Makes a request and prints its answer.
    pub fn show<T: Serialize + DeserializeOwned>(
        &self,
        request: impl Into<Request>,
        words: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        self.output.show(&self.client.call(request)?, words);
        Ok(())
    }
}

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// The token by which an agent identifies itself. It is set in the environment of its tab.
pub fn token() -> Option<String> {
    env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty())
}
