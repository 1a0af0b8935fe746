//! Requests for the owner's GO, with their answers.

use nightcrew_core::api::view::GoView;

use super::{text::indented, time::local_time};

pub fn describe(go: &GoView) -> String {
    let about = go.task.as_ref().map_or(go.asker.clone(), |task| format!("task {task}"));
    format!("{} {} for {about}\n{}", local_time(go.at, "%F %T"), go.state, indented(&go.what, 2))
}
