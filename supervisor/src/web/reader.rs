//! What a page is made with: the daemon's views, the clock, and the frame around it.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
    response::{Html, IntoResponse, Response},
};
use jiff::{Timestamp, tz::TimeZone};
use nightcrew_core::api::{
    Code, Overview, Refusal, Request,
    view::{StatusView, TeamView},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{live::HEARTBEAT, site::Site, templates};
use crate::{
    error::Result,
    presentation::{self, time::Clock},
};

/// The header with which the page's script asks for an update.
const UPDATE_HEADER: &str = "x-update";

pub type Page = std::result::Result<Html<String>, Problem>;

/// A refusal, as a page that says what to do.
pub struct Problem(Refusal);

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (status, title) = match self.0.code {
            Code::UnknownTeam
            | Code::UnknownTask
            | Code::UnknownTab
            | Code::TeamClosed
            | Code::TabClosed
            | Code::Usage => (StatusCode::NOT_FOUND, "That is not here"),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "That cannot be shown"),
        };
        (status, templates::render("problem.html", json!({"title": title, "refusal": self.0, "frame": {}})))
            .into_response()
    }
}

pub struct Reader {
    pub site: Arc<Site>,
    /// The page is open already, and keeps what is costly to make, such as a diff.
    pub is_update: bool,
    pub status: Arc<StatusView>,
    path: String,
}

impl FromRequestParts<Arc<Site>> for Reader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> std::result::Result<Self, Problem> {
        let is_update = parts.headers.contains_key(UPDATE_HEADER);
        let status =
            read(site, None, Overview::Glance.into(), |tick| if is_update { tick } else { Instant::now() }).await?;
        Ok(Self { site: site.clone(), is_update, status, path: parts.uri.path().into() })
    }
}

/// `not_before` says how old a shared answer may be, given the last tick.
async fn read<T: DeserializeOwned + Send + Sync + 'static>(
    site: &Site,
    team: Option<String>,
    request: Request,
    not_before: impl FnOnce(Instant) -> Instant,
) -> Result<Arc<T>> {
    let key = json!([team, request]).to_string();
    let ask = site.daemon.call("web".into(), team, request);
    match site.live.current() {
        Some(live) => {
            let not_before = not_before(*live.ticks.borrow());
            live.shared(key, not_before, ask).await
        }
        None => ask.await.map(Arc::new),
    }
}

impl Reader {
    pub async fn read<T: DeserializeOwned + Send + Sync + 'static>(
        &self,
        team: Option<&TeamView>,
        request: impl Into<Request>,
    ) -> Result<Arc<T>> {
        read(&self.site, team.map(|team| team.id.0.clone()), request.into(), |tick| {
            if self.is_update { tick } else { Instant::now() }
        })
        .await
    }

    /// For a view of all Teams that is costly. An update may get one that is a few seconds old, until the next tick.
    pub async fn read_seldom<T: DeserializeOwned + Send + Sync + 'static>(
        &self,
        request: impl Into<Request>,
    ) -> Result<Arc<T>> {
        let not_before =
            |tick: Instant| tick.checked_sub(HEARTBEAT / 4).filter(|_| self.is_update).unwrap_or_else(Instant::now);
        read(&self.site, None, request.into(), not_before).await
    }

    /// Finds an open Team by its id or its name.
    pub fn team(&self, id: &str) -> Result<&TeamView> {
        let parked = self.status.parked.iter().find(|parked| parked.id.0 == id || parked.name == id);
        self.status.teams.iter().find(|team| team.id.0 == id || team.name == id).ok_or_else(|| match parked {
            Some(parked) => {
                Code::TeamUnreadable.because(parked.as_notice().text, "`nightcrew store check` looks for damage.")
            }
            None => Code::UnknownTeam.because(
                "This Team is not open.",
                "If it has been closed, the Recap tells how it went, and Recently Closed can bring it back.",
            ),
        })
    }

    /// Renders a template in the frame. `values` is an object.
    pub fn page(&self, template: &str, title: &str, mut values: Value) -> Page {
        let team = |team: &TeamView| {
            let (progress, tone) = presentation::plan::progress(team);
            json!({"id": team.id, "name": team.name, "progress": progress, "tone": tone})
        };
        let teams: Vec<Value> = self.status.teams.iter().map(team).collect();
        values["frame"] =
            json!({"path": self.path, "needs": presentation::notice::count(&self.status), "teams": teams});
        values["title"] = title.into();
        values["is_update"] = self.is_update.into();
        Ok(templates::render(template, values))
    }
}

pub fn clock() -> Clock {
    Clock::new(Timestamp::now(), TimeZone::system())
}
