//! Lets only the owner's requests through. Every request passes here, and being on this machine proves nothing.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use jiff::Timestamp;

use super::{
    address::Address,
    connections::IsOwners,
    logins::SESSION_TIME,
    rate::Asker,
    site::{Site, locked},
    templates,
};

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; \
         base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    // With `no-referrer`, a browser would send a form with the origin `null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// The id of the request's session.
#[derive(Clone, Copy)]
pub struct Session(pub u64);

pub async fn guard(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Response {
    let mut response = match admit(&site, &mut request) {
        None => next.run(request).await,
        Some(response) => response,
    };
    let headers = response.headers_mut();
    HEADERS.into_iter().for_each(|(name, value)| _ = headers.insert(name, HeaderValue::from_static(value)));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

/// Returns the whole response, unless the request may go on.
fn admit(site: &Site, request: &mut Request) -> Option<Response> {
    let Some(address) = site.read(|served| served.address.clone()) else {
        return Some(StatusCode::SERVICE_UNAVAILABLE.into_response());
    };
    let (headers, path) = (request.headers(), request.uri().path());
    let (host, only_reads) =
        (text(headers, "host").unwrap_or_default(), [Method::GET, Method::HEAD].contains(request.method()));
    let refuse = |status, title, hint| {
        Some(match locked(&site.rates).allows(Asker::Stranger, Instant::now()) {
            true => templates::turned_away(status, title, hint),
            false => too_many(),
        })
    };
    if !address.accepts_host(host) {
        return refuse(
            StatusCode::FORBIDDEN,
            "This is not the page's address",
            "Behind a proxy, name its address with `nightcrew web start --url URL`.",
        );
    }
    // A browser names the origin of every POST, and of what a script of another site reads.
    if !headers
        .get("origin")
        .map_or(only_reads, |origin| address.accepts_origin(origin.to_str().unwrap_or_default(), host))
    {
        return refuse(
            StatusCode::FORBIDDEN,
            "That came from another site",
            "Use the page itself. Behind a proxy, name its address with `nightcrew web start --url URL`.",
        );
    }
    if only_reads && path.starts_with("/assets/") {
        return None;
    }
    let session = cookies(headers, &address)
        .find_map(|secret| site.read(|served| served.logins.session_of(secret, Timestamp::now()))?);
    if let Some(link) = path.strip_prefix("/login/").filter(|_| request.method() == Method::GET) {
        if is_a_preview(headers) {
            return refuse(StatusCode::UNAUTHORIZED, "A login link", "Open it in your browser. It works once.");
        }
        return log_in(site, &address, link, headers, session)
            .or(session.map(|_| Redirect::to("/").into_response()))
            .or_else(|| {
                refuse(
                    StatusCode::UNAUTHORIZED,
                    "This link has been used, or has expired",
                    "Run `nightcrew web start` for a new one.",
                )
            });
    }
    let Some(id) = session else {
        return refuse(
            StatusCode::UNAUTHORIZED,
            "You are not logged in",
            "On the machine where nightcrew runs, `nightcrew web start` prints a link and a QR code.",
        );
    };
    if !locked(&site.rates).allows(if only_reads { Asker::Reading(id) } else { Asker::Changing(id) }, Instant::now()) {
        return Some(too_many());
    }
    request.extensions().get().into_iter().for_each(IsOwners::set);
    request.extensions_mut().insert(Session(id));
    None
}

/// A chat app that draws a preview, or a browser that loads ahead, would use a link up before its owner opens it.
fn is_a_preview(headers: &HeaderMap) -> bool {
    let agent = text(headers, "user-agent").unwrap_or_default().to_lowercase();
    let is_a_robot =
        ["bot/", "bot ", "bot-", "preview", "externalhit", "whatsapp/"].iter().any(|word| agent.contains(word))
            && !agent.contains("cubot");
    is_a_robot || headers.contains_key("sec-purpose") || headers.contains_key("purpose")
}

/// The browser's `earlier` session ends, since its cookie is replaced.
fn log_in(site: &Site, address: &Address, link: &str, headers: &HeaderMap, earlier: Option<u64>) -> Option<Response> {
    let (secret, saved) = site.change(|served| {
        let logins = &mut served.as_mut()?.logins;
        let secret = logins.log_in(link, text(headers, "user-agent").unwrap_or_default(), Timestamp::now())?;
        earlier.iter().for_each(|id| _ = logins.revoke(Some(*id)));
        Some(secret)
    })?;
    // The owner may be coming to look at a full disk.
    saved.unwrap_or_else(|error| tracing::warn!(%error, "a login cannot be saved"));
    // With `Strict`, a link from a notification would arrive without the cookie.
    let cookie = format!(
        "{}={secret}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}",
        cookie_name(address),
        SESSION_TIME.as_millis() / 1000,
        if address.is_https() { "; Secure" } else { "" }
    );
    Some(([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response())
}

/// Browsers keep cookies by host alone, so the port keeps the demo's apart from the real one.
fn cookie_name(address: &Address) -> String {
    format!("nightcrew-{}", address.listen.port())
}

fn cookies<'a>(headers: &'a HeaderMap, address: &Address) -> impl Iterator<Item = &'a str> {
    let start = cookie_name(address) + "=";
    // Another program on this host may have set a cookie that is not text.
    let all = headers.get_all(header::COOKIE).into_iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    all.filter_map(move |cookie| str::from_utf8(cookie).ok()?.trim().strip_prefix(&start))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn too_many() -> Response {
    let page = templates::turned_away(
        StatusCode::TOO_MANY_REQUESTS,
        "Too many requests",
        "Wait a few seconds, and try again.",
    );
    ([(header::RETRY_AFTER, "5")], page).into_response()
}
