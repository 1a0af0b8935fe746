//! Once the faults stop, the owner approves the plan, gives GOs and answers what only they can, so that work has to go
//! on.

use nightcrew_core::{
    api::{Caller, SettingsRequest},
    state::{Notice, Subject},
};

use super::world::World;

impl World {
    /// Returns whether a notice was answered.
    pub fn have_a_say(&mut self) -> bool {
        let answer = |notice: &Notice| {
            let choice = match notice.subject {
                Subject::Approval => "approve",
                Subject::Repository => "dismiss",
                Subject::Go(_) => "go",
                Subject::Stuck(ref id) if self.team.tasks[id].failed_review().is_some() => "retry",
                Subject::Question(_) => "as you like",
                _ => return None,
            };
            Some(SettingsRequest::NoticeAnswer { id: notice.id.to_string(), choice: choice.into(), text: None })
        };
        let request = self.team.notices.values().find_map(answer);
        request.is_some_and(|request| self.ask(Caller::Owner, request).is_ok())
    }
}
