//! `nightcrew checklist`: reads and changes a Worker's checklist.

use clap::{ArgGroup, Subcommand, ValueEnum};
use nightcrew_core::{
    api::{Amendment, ChecklistRequest, Query, Request, view::ChecklistView},
    state::ItemState,
};

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ChecklistCommand {
    /// Show a checklist: the task's criteria, and the Worker's own items
    Show {
        /// A task or a Worker; a Worker leaves it out for its own
        of: Option<String>,
    },
    /// Set the state of items on your checklist (a Worker)
    Set {
        /// An item's id, or several with commas between them
        item: String,
        #[arg(ignore_case = true)]
        state: ItemStateArg,
    },
    /// Add items of your own, and go on working; your parent is told (a Worker)
    Add {
        #[arg(required = true, value_name = "TEXT")]
        items: Vec<String>,
    },
    /// Mark a Worker's own items as reviewed
    Approve {
        /// A task or a Worker
        of: String,
    },
    /// Change a Worker's own items; it is told what changed
    #[command(group(ArgGroup::new("change").required(true).multiple(true)))]
    Amend {
        /// A task or a Worker
        of: String,
        /// Give an item another text
        #[arg(long, group = "change", num_args = 2, value_names = ["ITEM", "TEXT"], allow_hyphen_values = true)]
        reword: Vec<String>,
        #[arg(long, group = "change", value_name = "ITEM", value_delimiter = ',')]
        remove: Vec<String>,
        #[arg(long, group = "change", value_name = "TEXT", allow_hyphen_values = true)]
        add: Vec<String>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ItemStateArg {
    #[value(alias = "pending")]
    Open,
    #[value(alias = "in_progress")]
    Doing,
    #[value(alias = "completed")]
    Done,
}

impl ChecklistCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let request: Request = match self {
            Self::Show { of } => Query::ChecklistShow { of }.into(),
            Self::Set { item, state } => ChecklistRequest::ChecklistSet {
                items: item.split(',').map(str::to_owned).collect(),
                state: match state {
                    ItemStateArg::Open => ItemState::Open,
                    ItemStateArg::Doing => ItemState::Doing,
                    ItemStateArg::Done => ItemState::Done,
                },
            }
            .into(),
            Self::Add { items } => {
                ChecklistRequest::ChecklistAdd { texts: items.into_iter().map(files::text).collect::<Result<_>>()? }
                    .into()
            }
            Self::Approve { of } => ChecklistRequest::ChecklistApprove { of }.into(),
            Self::Amend { of, reword, remove, add } => {
                let reword = reword.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
                ChecklistRequest::ChecklistAmend { of, amendment: Amendment { reword, remove, add } }.into()
            }
        };
        context.show(request, |view: &ChecklistView| match view.items.is_empty() {
            true => format!("The checklist of {} is empty.", view.of),
            false => presentation::checklist::describe(&view.items),
        })
    }
}
