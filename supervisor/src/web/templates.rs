//! The page's templates and assets, which are compiled into the binary. Every value in a template is escaped.

use std::sync::LazyLock;

use axum::{
    extract::Path,
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use minijinja::{Environment, Value, value::Serde};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::presentation::{prose, recap, text::escape_controls};

macro_rules! templates {
    ($($name:literal),*) => { [$((concat!($name, ".html"), include_str!(concat!("html/", $name, ".html")))),*] };
}

/// Each with its type.
const ASSETS: [(&str, &str, &str); 5] = [
    ("page.css", "text/css; charset=utf-8", include_str!("assets/page.css")),
    ("charts.css", "text/css; charset=utf-8", recap::CHART_STYLES),
    ("page.js", "text/javascript; charset=utf-8", include_str!("assets/page.js")),
    ("morph.js", "text/javascript; charset=utf-8", include_str!("assets/morph.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut all = Environment::new();
    let own = templates!(
        "frame",
        "parts",
        "problem",
        "turned_away",
        "outcome",
        "needs",
        "teams",
        "team",
        "task",
        "diff",
        "tab",
        "recap",
        "new",
        "schedules",
        "closed",
        "inbox",
        "more"
    );
    // The `.html` in a name is what turns on the escaping.
    for (name, text) in own.into_iter().chain([("recap_body.html", recap::BODY)]) {
        all.add_template(name, text).expect("the template is a constant");
    }
    all.add_filter("blocks", |text: &str| Value::from(Serde(prose::blocks(text))));
    all.add_filter("pieces", prose::pieces_for_a_template);
    all.add_filter("shortened", |text: &str, most: usize| match text.chars().count() > most {
        true => format!("{text:.kept$}…", kept = most - 1),
        false => text.to_owned(),
    });
    all.add_filter("segment", |text: &str| utf8_percent_encode(text, IN_A_PATH).to_string());
    // A browser keeps the assets for good, so their folder is named after their content.
    let digest = Sha256::digest(ASSETS.map(|(.., text)| text).concat());
    all.add_global(
        "assets",
        format!("/assets/{}", digest.iter().take(6).map(|byte| format!("{byte:02x}")).collect::<String>()),
    );
    all
});

pub fn render(name: &str, values: serde_json::Value) -> Html<String> {
    let page = TEMPLATES.get_template(name).and_then(|template| template.render(Serde(values)));
    Html(escape_controls(&page.unwrap_or_else(|error| panic!("a template fails: {error:#}"))))
}

/// A page for someone who is not let in. It says nothing of any Team.
pub fn turned_away(status: StatusCode, title: &str, hint: &str) -> Response {
    (status, render("turned_away.html", json!({"title": title, "hint": hint}))).into_response()
}

pub async fn asset(Path((_, name)): Path<(String, String)>) -> Response {
    match ASSETS.into_iter().find(|(own, ..)| *own == name) {
        Some((_, kind, text)) => {
            ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")], text)
                .into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
