//! How an agent program is told to run nightcrew's MCP server.

use crate::tab::Tab;

/// The server's name in the agent's configuration.
pub(super) const MCP_NAME: &str = "nightcrew";
pub(super) const MCP_SUBCOMMAND: &str = "mcp";

/// The variables that the MCP server needs, for programs that give theirs only a few.
pub(super) fn mcp_variables(tab: &Tab) -> impl Iterator<Item = (&String, &String)> {
    tab.spec
        .environment
        .iter()
        .filter(|(name, _)| name.starts_with("NIGHTCREW_") || ["PATH", "SHELL", "TZ"].contains(&name.as_str()))
}
