//! The account of a launch that died or never got ready: how long was waited, and its last output.

use nightcrew_schedules::Wait;

use crate::{
    input::Output,
    state::{Tab, Team},
};

pub(crate) fn death(team: &Team, tab: &Tab, how: &str, waited: Wait, was_ready: bool, output: &Output) -> String {
    let limit = team.config.settings.timeouts.startup;
    let when = match was_ready {
        true => String::new(),
        false => format!(" That was after {waited}, before it was ready; timeouts.startup allows it {limit}."),
    };
    format!("{} {how}.{when} {}", tab.name, last_output(output))
}

pub(crate) fn never_ready(waited: Wait, output: &Output) -> String {
    format!(
        "is not ready after {waited}, and may be at a dialog such as a login. If it is only slow, raise \
         timeouts.startup. {}",
        last_output(output)
    )
}

fn last_output(output: &Output) -> String {
    match output {
        Output::Text(text) => format!("Its last output:\n{text}"),
        Output::Empty => "Its output is empty.".to_owned(),
        Output::Unreadable(why) => format!("Its output is unreadable: {why}"),
    }
}
