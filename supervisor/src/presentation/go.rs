//! Requests for the owner's GO, with their answers.

use nightcrew_core::api::view::GoView;

use super::{text::indented, time::local_time};

pub fn describe(go: &GoView) -> String {
    let (at, what) = (local_time(go.at, "%F %T"), indented(&go.what, 2));
    format!("{at} {} for {} (GO {})\n{what}", go.state, recipient(go), go.number)
}

pub fn given(go: &GoView) -> String {
    let (at, what) = (local_time(go.at, "%F %T"), indented(&go.what, 2));
    format!("The owner gave GO {} for {} at {at}. It allows this, and nothing else:\n{what}", go.number, recipient(go))
}

fn recipient(go: &GoView) -> String {
    go.task.as_ref().map_or(go.asker.clone(), |task| format!("task {task}"))
}
