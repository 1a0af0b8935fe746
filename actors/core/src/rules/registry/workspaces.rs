//! Finding a workspace, and storing how the owner has arranged it.

use std::path::Path;

use super::write::RegistryWrite;
use crate::{
    limits,
    refusal::{Code, Refusal},
    rules::step::json,
    state::{Layout, Registry, Workspace},
};

pub fn workspace_at<'a>(registry: &'a Registry, folder: Option<&Path>) -> Result<&'a Workspace, Refusal> {
    folder.and_then(|folder| registry.workspace_at(folder)).ok_or_else(|| {
        Code::UnknownWorkspace.because(
            "This folder is in no open workspace.",
            "Go to one, or name one of its Teams with --team. See `nightcrew status`.",
        )
    })
}

pub fn arrange_workspace(registry: &Registry, folder: &Path, layout: Layout) -> Result<RegistryWrite, Refusal> {
    let key = Workspace::key(&workspace_at(registry, Some(folder))?.git_folder);
    limits::require_text("layout", &json(&layout).to_string(), "`nightcrew status`")?;
    let mut write = RegistryWrite::of(registry.clone());
    write.registry.workspaces[&key].layout = layout;
    Ok(write)
}
