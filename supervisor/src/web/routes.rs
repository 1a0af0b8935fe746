//! The page's addresses. A GET changes nothing, and every change is a POST to `/do`.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Extension, Router,
    extract::{DefaultBodyLimit, State},
    middleware,
    response::{IntoResponse, Response, Sse, sse::Event},
    routing::{get, post},
};
use futures_util::{Stream, StreamExt, stream};
use nightcrew_core::api::Code;

use super::{
    forms,
    guard::{Session, guard},
    pages,
    reader::Problem,
    site::Site,
    templates, terminal,
};

/// Bytes in a form. The longest text that the daemon takes fits, with each of its bytes escaped.
const FORM_BYTES: usize = 1 << 20;

pub fn router(site: Arc<Site>) -> Router {
    let unknown = async || Problem::from(Code::Usage.because("There is no such page.", "Begin again at Needs you."));
    Router::new()
        .route("/", get(pages::needs))
        .route("/teams", get(pages::teams))
        .route("/team/{team}", get(pages::team))
        .route("/team/{team}/task/{task}", get(pages::task))
        .route("/team/{team}/tab/{tab}", get(pages::tab))
        .route("/screen/{launch}", get(screen))
        .route("/recap", get(pages::recap))
        .route("/inbox", get(pages::inbox))
        .route("/new", get(pages::new))
        .route("/schedules", get(pages::schedules))
        .route("/closed", get(pages::closed))
        .route("/more", get(pages::more))
        .route("/events", get(events))
        .route("/do", post(forms::submit))
        .route("/assets/{version}/{name}", get(templates::asset))
        .fallback(unknown)
        .layer(DefaultBodyLimit::max(FORM_BYTES))
        .layer(middleware::from_fn_with_state(site.clone(), guard))
        .with_state(site)
}

/// An event at once, and one for each tick. They say only that the page should look again.
async fn events(State(site): State<Arc<Site>>, Extension(session): Extension<Session>) -> Result<Response, Problem> {
    let live = site.live.join(site.daemon.with_daemon(|daemon| async move { daemon.newest_event() }).await?);
    let mut ticks = live.ticks.clone();
    ticks.mark_changed();
    let ticks = stream::unfold((live, ticks), async |(live, mut ticks)| {
        ticks.changed().await.ok()?;
        Some((Event::default().data("look"), (live, ticks)))
    });
    Ok(while_logged_in(site, session, ticks))
}

async fn screen(
    State(site): State<Arc<Site>>,
    Extension(session): Extension<Session>,
    axum::extract::Path(launch): axum::extract::Path<String>,
) -> Result<Response, Problem> {
    if !launch.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(Code::UnknownTab.because("There is no such terminal.", "Open it from its Team's page.").into());
    }
    let frames = terminal::frames(site.home.launch(&launch)).await;
    Ok(while_logged_in(site, session, frames))
}

fn while_logged_in(
    site: Arc<Site>,
    Session(id): Session,
    events: impl Stream<Item = Event> + Send + 'static,
) -> Response {
    let (own, mut changed) = (site.clone(), site.changed.subscribe());
    let revoked = async move { while own.has_session(id) && changed.changed().await.is_ok() {} };
    let events = events.take_until(revoked).take_while(move |_| std::future::ready(site.has_session(id)));
    // Without this header, nginx would hold the events back.
    ([("x-accel-buffering", "no")], Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(Default::default()))
        .into_response()
}
