//! Streams a tab's screen as rows of coloured text. It reads the holder's cells, so no escape sequence reaches the page,
//! and it neither types in the tab nor changes its size.

use std::{io::ErrorKind, os::fd::AsFd, time::Duration};

use axum::response::sse::Event;
use futures_util::{Stream, StreamExt, stream};
use nightcrew_workers::{
    holder_client::{mirror::Mirror, read_screen},
    home::LaunchFolder,
    protocol::Size,
};
use serde_json::{Value, json};
use tokio::{io::Interest, net::UnixStream, task::spawn_blocking};

use crate::presentation::text::escape_controls;

/// The most of a screen that is shown.
const SIZE: Size = Size { columns: 250, rows: 100 };
const FRAME_TIME: Duration = Duration::from_millis(250);
/// The sixteen named colours, for a dark background.
const PALETTE: [&str; 16] = [
    "#5c6673", "#f47a72", "#6fcf8a", "#e3b95c", "#74aaf7", "#c59bf2", "#5cc9d1", "#d3dae3", "#8b96a4", "#ff9c94",
    "#92e3a8", "#f5d283", "#9cc4ff", "#dcbdff", "#86e0e6", "#ffffff",
];

/// A frame for each change, and then the last screen as the event `last`.
pub async fn frames(launch: LaunchFolder) -> impl Stream<Item = Event> {
    let own = launch.clone();
    let watched =
        |mirror: Mirror| Some((UnixStream::from_std(mirror.as_fd().try_clone_to_owned().ok()?.into()).ok()?, mirror));
    let mirror = spawn_blocking(move || Mirror::watch(&own, SIZE).ok()).await.ok().flatten().and_then(watched);
    let live = stream::unfold((mirror, true), async |(state, is_first)| {
        let (output, mut mirror): (UnixStream, Mirror) = state?;
        if !is_first {
            output.readable().await.ok()?;
            // The mirror does the reading, so tokio has to be told that it is done.
            let _ = output.try_io(Interest::READABLE, || Err::<(), _>(ErrorKind::WouldBlock.into()));
        }
        tokio::time::sleep(if is_first { FRAME_TIME / 5 } else { FRAME_TIME }).await;
        mirror.catch_up().ok()?;
        Some((Event::default().data(rows(&mirror.terminal).to_string()), (Some((output, mirror)), false)))
    });
    let last = stream::once(async move {
        let text = spawn_blocking(move || read_screen(&launch, SIZE.rows.into()).ok())
            .await
            .ok()
            .flatten()
            .unwrap_or_default();
        let rows: Vec<Value> = escape_controls(&text).lines().map(|line| json!([[line]])).collect();
        Event::default().event("last").data(json!(rows).to_string())
    });
    live.chain(last)
}

/// Each row is a list of runs: the text, its colour, its background, and its classes.
fn rows(terminal: &avt::Terminal) -> Value {
    let run = |cells: &[avt::Cell]| {
        let (pen, text): (_, String) =
            (cells[0].pen(), cells.iter().filter(|cell| cell.width() > 0).map(avt::Cell::char).collect());
        let (mut front, mut back) = (pen.foreground().map(colour), pen.background().map(colour));
        if pen.is_inverse() {
            (front, back) = (back.or(Some("var(--screen)".into())), front.or(Some("var(--screen-ink)".into())));
        }
        let classes = [
            (pen.is_bold(), "bold "),
            (pen.is_faint(), "dim "),
            (pen.is_italic(), "italic "),
            (pen.is_underline(), "underline "),
        ];
        json!([
            escape_controls(&text),
            front,
            back,
            classes.into_iter().filter(|(is_on, _)| *is_on).map(|(_, name)| name).collect::<String>()
        ])
    };
    let mut rows: Vec<Vec<Value>> = Vec::new();
    for row in terminal.screen().visible_rows().take(SIZE.rows.into()) {
        let used = row.cells().iter().rposition(|cell| cell.char() != ' ').map_or(0, |last| last + 1);
        rows.push(row.cells()[..used].chunk_by(|one, next| one.pen() == next.pen()).map(run).collect());
    }
    rows.truncate(rows.iter().rposition(|row| !row.is_empty()).map_or(0, |last| last + 1));
    json!(rows)
}

fn colour(colour: avt::Color) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let (red, green, blue) = match colour {
        avt::Color::Indexed(index @ ..16) => return PALETTE[usize::from(index)].into(),
        avt::Color::Indexed(index @ 232..) => [8 + 10 * (index - 232); 3].into(),
        avt::Color::Indexed(index) => (level((index - 16) / 36), level((index - 16) / 6 % 6), level((index - 16) % 6)),
        avt::Color::RGB(rgb) => (rgb.r, rgb.g, rgb.b),
    };
    format!("#{red:02x}{green:02x}{blue:02x}")
}
