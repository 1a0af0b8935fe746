//! Asks for the owner's answer to the plan's notice, on the terminal where `run` follows the Team.

use std::{
    io::{self, Write},
    os::fd::AsFd,
};

use nightcrew_core::api::{Overview, SettingsRequest, view::NoticeView};
use nix::poll::{PollFd, PollFlags, poll};

use super::{context::CommandContext, plan_edit};
use crate::{error::Result, output::print_stderr};

/// Milliseconds between two looks at whether the notice was answered elsewhere.
const LOOK_AGAIN: u16 = 500;

/// Returns once the notice is closed, or the terminal gives no more input. `shown` is the text that is on the screen.
pub fn ask(context: &CommandContext, mut shown: String) -> Result<()> {
    while let Some(notice) = open_notice(context)? {
        if notice.text != shown {
            print_stderr(&notice.text);
            shown.clone_from(&notice.text);
        }
        let _ = write!(io::stderr(), "Type approve, change and what you want, edit, or cancel: ");
        let Some(line) = read_line_while(|| Ok(open_notice(context)?.is_some_and(|open| open.text == shown)))? else {
            print_stderr("");
            continue;
        };
        let (word, text) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let text = Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let done = match word.to_lowercase().as_str() {
            _ if line.is_empty() => return Ok(()),
            "" => Ok(()),
            "edit" => plan_edit::run(context),
            choice => {
                let answer = SettingsRequest::NoticeAnswer { id: notice.id, choice: choice.into(), text };
                context.client.call::<NoticeView>(answer).map(drop)
            }
        };
        done.unwrap_or_else(|refusal| context.output.refuse(&refusal));
    }
    Ok(())
}

fn open_notice(context: &CommandContext) -> Result<Option<NoticeView>> {
    let notices: Vec<NoticeView> = context.client.call_when_running(&Overview::NoticeList.into(), || ())?;
    Ok(notices
        .into_iter()
        .find(|notice| notice.asker.is_none() && notice.choices.iter().any(|choice| choice == "approve")))
}

/// The line is empty at the end of the input, and `None` if the wait was given up.
fn read_line_while(is_wanted: impl Fn() -> Result<bool>) -> Result<Option<String>> {
    let stdin = io::stdin();
    while is_wanted()? {
        if poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], LOOK_AGAIN).is_ok_and(|ready| ready > 0) {
            return Ok(Some(stdin.lines().next().and_then(io::Result::ok).map(|line| line + "\n").unwrap_or_default()));
        }
    }
    Ok(None)
}
