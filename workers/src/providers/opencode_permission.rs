//! Makes OpenCode ask for permission. By default it asks for none, so the approval policy would never apply.

use crate::environment::Environment;

pub const VARIABLE: &str = "OPENCODE_PERMISSION";
/// The value that the built-in provider has.
pub const EDITS_AND_COMMANDS: &str = r#"{"edit":"ask","bash":"ask"}"#;

/// The variable replaces the owner's rules for each tool that it names. So where nightcrew would allow every command
/// anyway, the shell is taken out of it.
pub fn keep_owners_command_rules(environment: &mut Environment, may_refuse_commands: bool) {
    if let Some(rules) =
        environment.get_mut(VARIABLE).filter(|rules| *rules == EDITS_AND_COMMANDS && !may_refuse_commands)
    {
        *rules = r#"{"edit":"ask"}"#.into();
    }
}
