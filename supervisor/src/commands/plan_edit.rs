//! `nightcrew plan edit`: the plan as a file in the owner's editor. Edits that are refused stay in that file.

use std::{env, fs, io, path::Path, process::Stdio};

use nightcrew_core::{
    api::{Code, PlanFile, PlanRequest, Query, Refusal, view::EditedPlan},
    state::PlanState,
};
use nightcrew_workers::process::{Lifetime, Policy, ProcessSpec};

use super::context::{CommandContext, has_terminal};
use crate::{
    error::{Result, io_failure},
    files,
    output::print_stderr,
    presentation,
};

pub fn run(context: &CommandContext) -> Result<()> {
    let editor = editor()?;
    let before: PlanFile = context.client.call(Query::PlanExport)?;
    let text = presentation::plan::as_toml(&before)?;
    let made = tempfile::Builder::new().prefix("nightcrew-plan-").suffix(".toml").tempfile();
    let mut file = made.map_err(io_failure("No file can be made for the editor"))?.into_temp_path();
    fs::write(&file, &text).map_err(io_failure("No file can be made for the editor"))?;
    loop {
        let refusal = match open_in(&editor, &file).and_then(|()| store(context, &file, &before)) {
            Ok(()) => return Ok(()),
            Err(refusal) if fs::read(&file).is_ok_and(|saved| saved == text.as_bytes()) => return Err(refusal),
            Err(refusal) => refusal,
        };
        let can_be_mended = matches!(refusal.code, Code::InvalidPlan | Code::BadFile);
        if !can_be_mended || !context.ask_to_confirm(&format!("{}\nYou can mend that in the editor. ", refusal.message))
        {
            file.disable_cleanup(true);
            let hint =
                format!("Your edits are kept in {}. `nightcrew plan import FILE` takes that file.", file.display());
            return Err(Refusal { hint, ..refusal });
        }
    }
}

fn editor() -> Result<String> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| env::var(name).ok())
        .find(|editor| !editor.trim().is_empty());
    named.or(has_terminal().then(|| "vi".into())).ok_or_else(|| {
        Code::Usage.because(
            "There is no terminal, and EDITOR is not set.",
            "Use `nightcrew plan export` and `nightcrew plan import FILE`.",
        )
    })
}

/// The editor's name is a shell command, as for git, so it can have flags.
fn open_in(editor: &str, file: &Path) -> Result<()> {
    let shell = ProcessSpec::new("/bin/sh", Policy::Host(Lifetime::Attached)).args([
        "-c",
        &format!("{editor} \"$1\""),
        "editor",
    ]);
    let shell =
        shell.arg(file).envs(env::vars_os()).stdin(Stdio::inherit()).stdout(io::stderr()).stderr(Stdio::inherit());
    let status = shell
        .start_blocking()
        .and_then(|mut child| child.wait())
        .map_err(io_failure("The editor cannot be started"))?;
    match status.success() {
        true => Ok(()),
        false => Err(Code::Usage
            .because(format!("The editor {editor} ended with {status}, so the plan is as it was."), "Check EDITOR.")),
    }
}

fn store(context: &CommandContext, file: &Path, before: &PlanFile) -> Result<()> {
    let mut edited = files::plan::read(file)?;
    if edited == *before {
        return context
            .show(Query::PlanShow, |plan| format!("Nothing was changed.\n{}", presentation::plan::describe(plan)));
    }
    if context.client.call::<PlanFile>(Query::PlanExport)? != *before {
        return Err(Code::StaleRevision.because("Someone else changed the plan while you edited it.", ""));
    }
    edited.spec.get_or_insert_default();
    let specs = edited.specs();
    let stored: EditedPlan = context.client.call(PlanRequest::PlanImport(Box::new(edited)))?;
    let removed =
        before.specs().into_iter().filter(|old| specs.iter().all(|new| !new.id.0.eq_ignore_ascii_case(&old.id.0)));
    for old in removed.filter(|_| stored.plan.state != PlanState::Draft) {
        print_stderr(&format!(
            "Task {0} stays, since the plan is approved. To drop it: `nightcrew task cancel {0}`",
            old.id
        ));
    }
    context.output.show(&stored, presentation::plan::edited);
    Ok(())
}
