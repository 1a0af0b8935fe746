//! `nightcrew go`: asks for the owner's permission to publish or tag, and shows the answers.

use clap::Subcommand;
use nightcrew_core::{
    api::{AgentRequest, Code, Query, view::GoView},
    state::GoState,
};

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum GoCommand {
    /// Ask the owner whether you may publish or tag; the answer comes as a message (an agent)
    Ask {
        /// The exact step
        text: String,
    },
    /// Show what was asked, and what the owner answered
    List,
    /// Verify a GO: print what it allows, and exit with 1 unless the owner has given it
    Check {
        /// The GO's number, from the message with the answer or from `nightcrew go list`
        #[arg(value_name = "N")]
        number: u64,
    },
}

impl GoCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::Ask { text } => context.show(AgentRequest::GoAsk { what: files::text(text)? }, |_: &GoView| {
                "The owner has a notice. You have no GO yet: end your turn, and the answer comes as a message.".into()
            }),
            Self::Check { number } => {
                let go = given(context.client.call(Query::GoList)?, number)?;
                context.output.show(&go, presentation::go::given);
                Ok(())
            }
            Self::List => context.show(Query::GoList, |all: &Vec<GoView>| {
                if all.is_empty() {
                    "No GO has been asked for.".into()
                } else {
                    all.iter().map(presentation::go::describe).collect()
                }
            }),
        }
    }
}

/// The GO with this number, if the owner has given it.
fn given(all: Vec<GoView>, number: u64) -> Result<GoView> {
    let go = all.into_iter().find(|go| go.number == number);
    let (reason, hint) = match go {
        Some(go) if go.state == GoState::Given => return Ok(go),
        Some(go) if go.state == GoState::Asked => (
            format!("The owner has not answered the request for GO {number}."),
            "End your turn; the answer comes as a message. See `nightcrew go list`.",
        ),
        Some(_) => (format!("The owner has denied GO {number}."), "Do not take that step. See `nightcrew go list`."),
        None => (format!("There is no GO {number}."), "See `nightcrew go list`, or ask with `nightcrew go ask TEXT`."),
    };
    Err(Code::NeedsGo.because(reason, hint))
}
