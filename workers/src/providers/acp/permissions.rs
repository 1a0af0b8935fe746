//! Decides how to answer an ACP agent's requests for permission.

use std::path::{Component, Path};

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};

use crate::{
    protocol::{Access, Agent},
    providers::mcp::MCP_NAME,
};

/// Whether the call is to a tool of nightcrew's MCP server. Gemini CLI names the server in the metadata. OpenCode and
/// Claude's adapter name it in the title.
fn is_ours(call: &ToolCallUpdate) -> bool {
    let (title, gemini) =
        (call.fields.title.as_deref().unwrap_or_default(), call.meta.as_ref().and_then(|meta| meta.get("gemini-cli")));
    match gemini {
        Some(meta) => meta["mcp"]["server_name"] == MCP_NAME,
        None => title.starts_with(&format!("{MCP_NAME}_")) || title.starts_with(&format!("mcp__{MCP_NAME}__")),
    }
}

/// Whether the agent's access level allows the call. `None` means that the owner must be asked.
pub(super) fn allows(agent: &Agent, folder: &Path, call: &ToolCallUpdate) -> Option<bool> {
    let places = call.fields.locations.as_deref().unwrap_or_default();
    let is_inside = |path: &Path| {
        folder.join(path).starts_with(folder)
            && path.components().all(|part| part != Component::ParentDir)
            && !folder.join(path).starts_with(folder.join(".git"))
    };
    Some(match call.fields.kind.unwrap_or_default() {
        _ if !agent.has_tools => false,
        ToolKind::Other if is_ours(call) => true,
        _ if agent.asks => return None,
        _ if agent.access == Access::Full => true,
        ToolKind::Read | ToolKind::Search | ToolKind::Think | ToolKind::Fetch | ToolKind::Execute => true,
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
            agent.access == Access::OwnFolder && !places.is_empty() && places.iter().all(|place| is_inside(&place.path))
        }
        _ => false,
    })
}

/// Always picks a one-time option, because an agent may write a permanent answer into the owner's settings.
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
