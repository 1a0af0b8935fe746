//! A recap as one HTML page. Positions in its charts are percentages, so that their text keeps its size on a phone.

use jiff::{Timestamp, tz::TimeZone};
use nightcrew_core::{
    api::{
        EventKind,
        view::{RecapView, Spent, Stretch, TeamRecap, Track},
    },
    counted,
    state::Measure,
};
use nightcrew_schedules::Wait;
use serde_json::{Value, json};

use super::story::Story;
use crate::presentation::{
    prose,
    text::{escape_controls, first_line},
    time::time_in,
};

struct Axis {
    from: Timestamp,
    to: Timestamp,
}

impl Axis {
    /// The time span of a Team's timeline and its chart of spend, which share one axis.
    fn of(team: &TeamRecap) -> Option<Self> {
        let stretches = team.timeline.iter().flat_map(|track| &track.stretches);
        let times =
            stretches.flat_map(|stretch| [stretch.from, stretch.to]).chain(team.spend.iter().map(|spent| spent.at));
        Some(Self { from: times.clone().min()?, to: times.max()? })
    }

    fn percent(&self, at: Timestamp) -> f64 {
        let since = |at: Timestamp| Wait::spanning(self.from, at).as_millis() as f64;
        (since(at) / since(self.to).max(1.0) * 1e4).round() / 100.0
    }

    fn labels(&self, zone: &TimeZone) -> Vec<String> {
        let length = self.to.duration_since(self.from);
        let format = match length.as_mins() {
            ..10 => "%T",
            10..8640 => "%a %R",
            _ => "%b %d",
        };
        [self.from, self.from + length / 2, self.to].map(|at| time_in(at, zone, format)).into()
    }
}

/// The template that the file and the web page share, and the styles of its charts.
pub const BODY: &str = include_str!("body.html");
pub const CHART_STYLES: &str = include_str!("charts.css");

/// The values for [`BODY`]. A list is cut after `most` entries.
pub fn values(recap: &RecapView, zone: &TimeZone, most: u32) -> Value {
    let charts = |team: &TeamRecap| {
        let axis = Axis::of(team)?;
        let tracks: Vec<Value> = team.timeline.iter().map(|each| track(each, &axis)).collect();
        Some(json!({"labels": axis.labels(zone), "tracks": tracks, "spend": spend(team, &axis)}))
    };
    json!({"story": Story::of(recap, zone), "charts": recap.teams.iter().map(charts).collect::<Vec<_>>(), "most": most})
}

pub fn html(recap: &RecapView, zone: &TimeZone) -> String {
    let mut templates = minijinja::Environment::new();
    templates.add_filter("pieces", prose::pieces_for_a_template);
    for (name, text) in [("recap_body.html", BODY), ("charts.css", CHART_STYLES)] {
        templates.add_template(name, text).expect("the template is a constant");
    }
    // The `.html` in a template's name is what turns on the escaping of every value.
    let page = templates.render_named_str(
        "page.html",
        include_str!("page.html"),
        minijinja::value::Serde(values(recap, zone, u32::MAX)),
    );
    escape_controls(&page.expect("the template is a constant"))
}

fn track(track: &Track, axis: &Axis) -> Value {
    let length = |stretch: &Stretch| Wait::spanning(stretch.from, stretch.to);
    let bar = |stretch: &Stretch| {
        let (left, right) = (axis.percent(stretch.from), axis.percent(stretch.to));
        let (mark, ending) = match stretch.ended_by {
            Some(EventKind::TaskLanded) => ("landed", ", landed"),
            Some(EventKind::TaskBounced) => ("setback", ", bounced"),
            Some(EventKind::TaskBlocked) => ("setback", ", blocked"),
            Some(EventKind::TaskFailed) => ("setback", ", failed"),
            Some(EventKind::TaskRespawned) => ("setback", ", respawned"),
            Some(EventKind::TaskCancelled | EventKind::TaskReleased) => ("setback", ", given up"),
            Some(_) => ("", ""),
            None => ("", " so far"),
        };
        let tip = format!("Attempt {}: {} for {}{ending}", stretch.attempt, stretch.stage, length(stretch).rounded());
        json!({"left": left, "right": right, "width": format!("{:.2}", (right - left).max(0.3)), "stage": stretch.stage, "mark": mark, "tip": tip})
    };
    let attempts: Vec<Value> = track
        .stretches
        .chunk_by(|one, next| one.attempt == next.attempt)
        .map(|stretches| stretches.iter().map(bar).collect())
        .collect();
    let whole = Wait::millis(track.stretches.iter().map(|stretch| length(stretch).as_millis()).sum()).rounded();
    let note =
        if attempts.len() > 1 { format!("{}, {whole}", counted(attempts.len(), "attempt")) } else { whole.to_string() };
    json!({"task": track.task, "title": first_line(&track.title), "note": note, "attempts": attempts})
}

/// The chart of spend. It shows cost, or tokens if the cost is zero or is known for fewer turns.
fn spend(team: &TeamRecap, axis: &Axis) -> Option<Value> {
    let last = team.spend.last()?;
    let (measure, amount): (_, fn(&Spent) -> u64) =
        match last.cost.0 > 0 && team.usage.turns_without_cost <= team.usage.turns_without_tokens {
            true => (Measure::Cost, |spent| spent.cost.0),
            false => (Measure::Tokens, |spent| spent.tokens),
        };
    let step = |spent: &Spent| {
        format!("H{}V{:.2}", axis.percent(spent.at), 100.0 - amount(spent) as f64 / amount(last).max(1) as f64 * 100.0)
    };
    let path = format!("M0 100{}H100", team.spend.iter().map(step).collect::<String>());
    Some(json!({"path": path, "top": measure.show(amount(last))}))
}
