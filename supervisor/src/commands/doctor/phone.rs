//! The doctor's line on ntfy: it tries the way of a tap, and sends nothing to the phone.

use nightcrew_actors::ntfy::Client;
use nightcrew_core::state::Environment;

use super::diagnosis::{Diagnosis, Severity};
use crate::{files, locations::Locations};

const CHECK: &str = "ntfy";

/// Nothing is sent anywhere for an owner who has no `[ntfy]`.
pub(super) async fn examine(locations: &Locations, environment: &Environment) -> Option<Diagnosis> {
    let settings = files::ntfy::read(&locations.config).ok()??;
    let tried = async { Client::new(&settings, &locations.config, environment).await?.try_answers().await };
    Some(match tried.await {
        Ok(()) => Diagnosis::ok(
            CHECK,
            format!("{} takes answers; `nightcrew ntfy test` sends a notification", settings.topic.server),
        ),
        Err(failure) => Diagnosis::new(
            Severity::Problem,
            CHECK,
            failure.to_string(),
            "Until that is mended, your phone cannot answer notices.",
        ),
    })
}
