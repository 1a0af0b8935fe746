//! A recap as plain text. Long sections and entries are cut; the page and the JSON have everything.

use jiff::tz::TimeZone;
use nightcrew_core::api::view::RecapView;

use super::{
    section::{Entry, Section, one_line},
    story::{Chapter, Story},
};
use crate::presentation::text::indented;

/// The most entries in one section.
const ENTRIES: usize = 20;

/// How much of a section is shown.
#[derive(Clone, Copy)]
struct Room {
    /// The most lines in an entry's body.
    lines: usize,
    /// The most characters in one line.
    letters: usize,
    /// A long section keeps its last entries, and not its first.
    keeps_last: bool,
}

/// The opening lists the gravest first, and the history the newest last.
const OPENING: Room = Room { lines: 12, letters: 1000, keeps_last: false };
const HISTORY: Room = Room { lines: 4, letters: 800, keeps_last: true };

pub fn text(recap: &RecapView, zone: &TimeZone) -> String {
    let story = Story::of(recap, zone);
    let needs: String = story.needs.iter().map(|needs| format!("\n{}", section(needs, OPENING))).collect();
    let chapters: String = story.chapters.iter().map(chapter).collect();
    format!("{}\n{} {}\n{needs}{chapters}", story.period, story.headline, story.tally)
}

fn chapter(chapter: &Chapter) -> String {
    let goal = shortened(&one_line(&chapter.goal), OPENING.letters);
    let goal = if goal.is_empty() { goal } else { format!("  Goal: {goal}\n") };
    let part = |sections: &[Section], room: Room| match sections {
        [] => String::new(),
        _ => format!("\n{}", indented(&sections.iter().map(|each| section(each, room)).collect::<String>(), 2)),
    };
    let (opening, history) = (part(&chapter.opening, OPENING), part(&chapter.history, HISTORY));
    format!("\nTeam {}: {}\n{goal}{opening}{history}", chapter.name, chapter.standing)
}

fn section(section: &Section, room: Room) -> String {
    let left_out = section.entries.len().saturating_sub(ENTRIES);
    let shown = section.entries.iter().skip(if room.keeps_last { left_out } else { 0 }).take(ENTRIES);
    let shown: String = shown.map(|each| entry(each, room)).collect();
    let body = match left_out {
        0 => shown,
        _ if room.keeps_last => format!("({left_out} more come before these; --html has them all)\n{shown}"),
        _ => format!("{shown}({left_out} more; --html has them all)\n"),
    };
    format!("{}\n{}", section.title, indented(&body, 2))
}

fn entry(entry: &Entry, room: Room) -> String {
    let parts = [&entry.time, &entry.about, &entry.commit, &entry.head];
    let head = parts.into_iter().filter(|part| !part.is_empty()).map(String::as_str).collect::<Vec<_>>().join("  ");
    let cut = (entry.body.lines().count() > room.lines).then_some("...");
    let lines = entry.body.lines().take(room.lines).chain(cut);
    let body: String = lines.map(|line| shortened(line, room.letters) + "\n").collect();
    format!("{}\n{}", shortened(&head, room.letters), indented(&body, 4))
}

fn shortened(line: &str, letters: usize) -> String {
    if line.chars().count() > letters { format!("{line:.letters$}...") } else { line.to_owned() }
}
