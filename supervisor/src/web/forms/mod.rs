//! Turns a submitted form into a request. A step that cannot be taken back first answers with what it would do.

mod fields;
mod outcome;
mod requests;
mod steps;

use std::sync::Arc;

use axum::{
    Extension, Form,
    extract::{State, rejection::FormRejection},
    http::StatusCode,
    response::Response,
};
use nightcrew_core::api::Code;

use self::{fields::Fields, outcome::Outcome};
use super::{guard::Session, site::Site};

pub async fn submit(
    State(site): State<Arc<Site>>,
    Extension(session): Extension<Session>,
    form: Result<Form<Vec<(String, String)>>, FormRejection>,
) -> Response {
    let fields = match form {
        Ok(Form(pairs)) => Fields::new(pairs),
        Err(rejection) => {
            let refusal = match rejection.status() {
                StatusCode::PAYLOAD_TOO_LARGE => Code::TooLarge
                    .because("That is too long to send.", "Put the long part in a file, and name its path."),
                _ => Code::BadRequest.because("The form cannot be read.", "Load the page again."),
            };
            return outcome::refused(rejection.status(), refusal);
        }
    };
    let outcome: crate::error::Result<Outcome> = steps::perform(&site, session, &fields).await;
    outcome.map_or_else(
        |refusal| outcome::refused(StatusCode::UNPROCESSABLE_ENTITY, refusal),
        |outcome| outcome.into_page(&fields),
    )
}
