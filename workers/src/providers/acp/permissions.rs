//! What an ACP agent is allowed when it asks.

use std::path::{Component, Path};

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome, ToolCallUpdateFields, ToolKind,
};

use crate::providers::{Access, Agent};

/// `None` where the owner is to be asked.
pub(super) fn allows(agent: &Agent, folder: &Path, call: &ToolCallUpdateFields) -> Option<bool> {
    let (kind, title) = (call.kind.unwrap_or_default(), call.title.as_deref().unwrap_or_default());
    // As Gemini CLI, OpenCode and Claude's adapter name a tool of nightcrew's MCP server.
    let is_ours = title.ends_with(" (nightcrew MCP Server)")
        || title.starts_with("nightcrew_")
        || title.starts_with("mcp__nightcrew__");
    let places = call.locations.as_deref().unwrap_or_default();
    let is_inside = |path: &Path| {
        folder.join(path).starts_with(folder) && path.components().all(|part| part != Component::ParentDir)
    };
    Some(match kind {
        _ if !agent.has_tools => false,
        ToolKind::Other if is_ours => true,
        _ if agent.asks => return None,
        _ if agent.access == Access::Full => true,
        ToolKind::Read | ToolKind::Search | ToolKind::Think | ToolKind::Fetch | ToolKind::Execute => true,
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
            agent.access == Access::OwnFolder && !places.is_empty() && places.iter().all(|place| is_inside(&place.path))
        }
        _ => false,
    })
}

/// Only ever for this once, since an agent may write a lasting answer into the owner's settings.
pub(super) fn answer(options: &[PermissionOption], allows: bool) -> RequestPermissionResponse {
    let wanted = if allows { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
    let chosen = options
        .iter()
        .find(|option| option.kind == wanted)
        .map(|option| SelectedPermissionOutcome::new(option.option_id.clone()));
    RequestPermissionResponse::new(
        chosen.map_or(RequestPermissionOutcome::Cancelled, RequestPermissionOutcome::Selected),
    )
}

pub(super) fn describe(call: &ToolCallUpdateFields) -> String {
    let places = call.locations.iter().flatten().map(|place| place.path.display().to_string());
    let input = call.raw_input.iter().map(|input| format!("{:.1000}", input.to_string()));
    call.title.iter().cloned().chain(places).chain(input).collect::<Vec<_>>().join("\n")
}
