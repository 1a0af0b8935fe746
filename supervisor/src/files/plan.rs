//! Reads a plan file, and reports each fault with its line.

use std::path::Path;

use nightcrew_core::{
    api::{Code, PlanFile},
    field_faults,
};

use super::document::Document;
use crate::error::Result;

const FAULTS_SHOWN: usize = 100;

/// For a new Team or a Blueprint, which a specification alone does not make.
pub fn read_with_tasks(path: &Path) -> Result<PlanFile> {
    Some(read(path)?).filter(|plan| !plan.tasks.is_empty()).ok_or_else(|| no_task(path))
}

fn no_task(path: &Path) -> nightcrew_core::api::Refusal {
    Code::InvalidPlan
        .because(format!("{} has no task.", path.display()), "Begin each task with a line that reads [[task]].")
}

/// The daemon checks the fields again. They are checked here too, where the lines are known.
pub fn read(path: &Path) -> Result<PlanFile> {
    let document = Document::read(path)?;
    let plan: PlanFile = document.parse()?;
    if plan.tasks.is_empty() && plan.spec.is_none() {
        return Err(no_task(path));
    }
    plan.require_within_limits()?;
    let faults = field_faults(&plan.specs());
    if faults.is_empty() {
        return Ok(plan);
    }
    let places = document.places_of_entries("task", faults.iter().take(FAULTS_SHOWN).map(|fault| fault.index))?;
    let mut lines: Vec<String> =
        places.iter().zip(&faults).map(|(place, fault)| format!("{place}: {}", fault.text)).collect();
    if faults.len() > FAULTS_SHOWN {
        lines.push(format!("and {} more", faults.len() - FAULTS_SHOWN));
    }
    Err(Code::InvalidPlan
        .because(lines.join("\n"), "Mend them all. A field that every task shares can stand once, under [defaults]."))
}
