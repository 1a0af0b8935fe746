//! One handler for each page. Each gathers views, adds the words of `presentation`, and names a template in `html`.

mod lists;
mod needs;
mod tab;
mod task;
mod task_parts;
mod team;

pub use self::{
    lists::{closed, inbox, more, new, recap, schedules},
    needs::needs,
    tab::tab,
    task::task,
    team::{team, teams},
};
