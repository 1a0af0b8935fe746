//! What comes of a form, as a page. The script shows that page's content as a dialog, a note or an error in the form.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use nightcrew_core::api::Refusal;
use serde_json::json;

use super::fields::Fields;
use crate::web::templates;

pub enum Outcome {
    /// `go` is the page to show next, if it is another.
    Done { text: String, go: Option<String> },
    /// Nothing has happened yet. `agreed` has further fields, which say what the owner was shown.
    Confirm { verb: String, text: String, agreed: Vec<(&'static str, String)> },
}

impl Outcome {
    pub fn done(text: impl Into<String>) -> Self {
        Self::Done { text: text.into(), go: None }
    }

    pub fn confirm(verb: &str, text: impl Into<String>) -> Self {
        Self::Confirm { verb: verb.into(), text: text.into(), agreed: Vec::new() }
    }

    pub fn into_page(self, fields: &Fields) -> Response {
        let values = match self {
            Self::Done { text, go } => json!({"kind": "done", "title": "Done", "text": text, "go": go, "frame": {}}),
            Self::Confirm { verb, text, agreed } => {
                let mut fields = fields.0.clone();
                fields.remove("request");
                fields.extend(
                    agreed.into_iter().chain([("confirmed", "yes".into())]).map(|(name, value)| (name.into(), value)),
                );
                json!({"kind": "confirm", "title": "Go on?", "verb": verb, "text": text, "fields": fields, "frame": {}})
            }
        };
        templates::render("outcome.html", values).into_response()
    }
}

pub fn refused(status: StatusCode, refusal: Refusal) -> Response {
    (
        status,
        templates::render(
            "outcome.html",
            json!({"kind": "refused", "title": "That was not done", "refusal": refusal, "frame": {}}),
        ),
    )
        .into_response()
}
