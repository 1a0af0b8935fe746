//! The doctor's lines on the sandbox, which it tries whether or not it is switched on.

use std::path::Path;

use nightcrew_core::state::{ConfigSources, SandboxSettings};
use nightcrew_workers::{
    Environment,
    sandbox::{Enforcement, enforcement, obstacle},
};

use super::diagnosis::{Diagnosis, Severity};
use crate::files;

const CHECK: &str = "sandbox";

pub(super) fn examine(
    settings: &SandboxSettings,
    sources: &ConfigSources,
    git_folder: Option<&Path>,
    environment: &Environment,
) -> Vec<Diagnosis> {
    let Enforcement { enforced, not_enforced } = enforcement();
    let (enforced, open) = (
        enforced.join(", "),
        if settings.network.is_none() { "; there is no list, so the network is open" } else { "" },
    );
    let mut lines = vec![match (obstacle(git_folder, environment), settings.enabled) {
        (None, true) => Diagnosis::ok(CHECK, format!("on, and this machine enforces the limits on {enforced}{open}")),
        (None, false) => Diagnosis::new(
            Severity::Note,
            CHECK,
            format!(
                "off, so agents and tests can do all that you can; this machine could enforce the limits on {enforced}"
            ),
            "Run `nightcrew init`, or set enabled = true under [sandbox].",
        ),
        (Some(why), is_on) => {
            let (verdict, state) = if is_on { (Severity::Problem, "on") } else { (Severity::Note, "off") };
            let fix = "A Team with a sandbox is refused until that is mended.";
            return vec![Diagnosis::new(verdict, CHECK, format!("{state}, and it cannot be enforced: {why}"), fix)];
        }
    }];
    let gap = |gap: &String| {
        Diagnosis::new(Severity::Note, CHECK, format!("not enforced: {gap}"), "The other limits hold without it.")
    };
    lines.extend(not_enforced.iter().map(gap));
    let ignored = files::sandbox::warning(&sources.ignored, &sources.owners_file);
    lines.extend(ignored.map(|warning| Diagnosis::new(Severity::Note, CHECK, warning, "Move it there.")));
    let withheld = files::sandbox::withheld_warning(settings, environment);
    lines.extend(
        withheld
            .map(|warning| Diagnosis::new(Severity::Note, CHECK, warning, "Nothing is to do if no test needs them.")),
    );
    lines
}
