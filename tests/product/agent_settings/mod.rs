//! The owner's own settings of the agent programs.

mod acp;
mod claude_code;
mod codex;
mod versions;
