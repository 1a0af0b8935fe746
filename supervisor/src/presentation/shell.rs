//! Commands in utility shells.

use nightcrew_core::api::view::RunView;

pub fn queued(run: &RunView) -> String {
    let place = match run.ahead {
        _ if run.behind_server => "waits until its server stops".to_owned(),
        0 => "starts now".to_owned(),
        ahead => format!("is queued behind {ahead}"),
    };
    format!("The command in {} {place}. You get a message about it; do not poll.", run.shell)
}
