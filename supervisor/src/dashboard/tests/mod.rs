//! Tests of the dashboard as it is drawn. `INSTA_UPDATE=always cargo test dashboard` rewrites the snapshots.

mod fixtures;

use std::time::Duration;

use insta::assert_snapshot;
use jiff::tz::TimeZone;
use nightcrew_core::{api::Code, ids::TeamId};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{TestRng, TestRunner},
};
use ratatui::{buffer::Buffer, layout::Rect, text::Span};
use serde_json::{from_value, json};

use super::{
    app::App, draw, input, row::Row, shortcut::IoRequest, snapshot::DaemonSnapshot, tab_screen::TabScreen,
    update::Update,
};
use crate::presentation::time::Clock;

const HOSTILE: &str = " \x1b[2J\x1b]0;x\x07\r\t世界世界👩‍👩‍👧 \u{202e}<b>e\u{301}\0";

struct View {
    app: App,
    size: (u16, u16),
    next_tick: Option<Duration>,
}

impl View {
    fn of(snapshot: DaemonSnapshot) -> Self {
        Self { app: App::new(snapshot, None, "/home/owner/shop".into()), size: (80, 24), next_tick: None }
    }

    fn night() -> Self {
        Self::of(fixtures::night(""))
    }

    fn at(mut self, row: Row) -> Self {
        self.app.select(row);
        self
    }

    fn buffer(&mut self) -> Buffer {
        let (mut buffer, clock) =
            (Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1)), Clock::new(fixtures::now(), TimeZone::UTC));
        draw::all(&mut self.app, Some(&TabScreen::Last("Reading src/csv.rs\n> ".into())), &clock, &mut buffer);
        self.next_tick = clock.next_tick();
        buffer
    }

    fn text(&mut self) -> String {
        let buffer = self.buffer();
        let row = |cells: &[ratatui::buffer::Cell]| {
            let mut text = String::new();
            for (x, cell) in cells.iter().enumerate() {
                text += if Span::raw(&text).width() <= x { cell.symbol() } else { "" };
            }
            text.trim_end().to_owned() + "\n"
        };
        buffer.content.chunks(self.size.0.into()).map(row).collect()
    }

    fn press(mut self, keys: &str) -> Self {
        let mut parser = termina::Parser::default();
        parser.parse(keys.as_bytes(), false);
        while let Some(event) = parser.pop() {
            self.buffer();
            input::handle(&mut self.app, event);
        }
        self
    }
}

fn export() -> Row {
    Row::Team(TeamId("export".into()))
}

#[test]
fn each_view() {
    let search = || TeamId("search".into());
    assert_snapshot!("empty", View::of(fixtures::empty()).text());
    assert_snapshot!("needs_you", View::night().text());
    assert_snapshot!("inbox", View::night().press("j").text());
    assert_snapshot!("workspace", View::night().press("jj").text());
    assert_snapshot!("underway", View::night().at(export()).text());
    assert_snapshot!("underway_wide", View { size: (160, 50), ..View::night() }.at(export()).text());
    assert_snapshot!("task_in_full", View::night().at(export()).press("\r\r").text());
    assert_snapshot!("fallback_and_limit", View::night().at(Row::Team(search())).text());
    assert_snapshot!("worker", View::night().at(export()).press("jj").text());
    assert_snapshot!("curator", View::night().at(Row::Tab(search(), "curator".into())).text());
    assert_snapshot!("crons", View::night().at(export()).press("jjjj").text());
    assert_snapshot!("checklist", View::night().at(export()).press("jjs").text());
    assert_snapshot!("blueprints", View::night().at(Row::Blueprints(TeamId("export".into()))).text());
    assert_snapshot!("map", View::night().at(Row::Map("/home/owner/shop".into())).text());
    assert_snapshot!("debt", View::night().at(Row::Debt).text());
    assert_snapshot!("closed", View::night().press("G").text());
    assert_snapshot!("help", View::night().at(export()).press("?").text());
    assert_snapshot!("new_team", View::night().press("nAdd a cart").text());
    assert_snapshot!("confirmation", View::night().at(export()).press("p").text());
    assert_snapshot!("hostile_text", View::of(fixtures::night(HOSTILE)).at(export()).text());
}

#[test]
fn a_refusal_stays_until_it_is_dismissed_and_gives_back_what_was_typed() {
    let mut view = View::night().at(export()).press("bWrong\rSee the log\r");
    let Some(IoRequest::Perform(_, form)) = view.app.io_requests.pop() else { panic!("nothing was sent") };
    view.app.apply(Update::ActionEnded(
        Err(Code::WrongStatus.because("Task writer is done.", "See `nightcrew status`.")),
        form,
    ));
    view.app.apply(Update::Snapshot(Box::new(fixtures::night(""))));
    let mut view = view.press("jxa");
    assert_snapshot!("refusal", view.text());
    assert!(view.press("\r").text().contains("> See the log"));
}

#[test]
fn what_is_new_takes_no_focus_and_pasted_text_is_no_command() {
    let mut view = View::night().at(export()).press("\rj");
    let mut snapshot = fixtures::night("");
    let team = &mut snapshot.status.teams[0];
    team.plan.tasks.insert(0, from_value(fixtures::task("new", "pending", "ready", json!({}))).unwrap());
    team.tabs.insert(0, nightcrew_core::api::view::TabView { id: "new".into(), ..team.tabs[0].clone() });
    view.app.apply(Update::Snapshot(Box::new(snapshot)));
    let view = view.press("\x1b[200~Xyq\x1b[201~");
    assert_eq!(
        (view.app.open_task().unwrap().1.0.as_str(), &view.app.row, view.app.io_requests.len()),
        ("button", &export(), 0)
    );
}

#[test]
fn it_wakes_only_for_the_clocks_that_it_shows() {
    let mut snapshot = fixtures::night("");
    snapshot.closed = Default::default();
    let tick = |row: Row| {
        let mut view = View::of(snapshot.clone()).at(row);
        view.buffer();
        view.next_tick.map(|wait| wait.as_secs())
    };
    assert_eq!([tick(export()), tick(Row::Needs), tick(Row::Debt)], [Some(1), Some(60), None]);
}

#[test]
fn a_plan_of_a_thousand_tasks_scrolls_to_either_end() {
    let mut snapshot = fixtures::night("");
    snapshot.status.teams[0].plan.tasks = (1..=1000)
        .map(|number| from_value(fixtures::task(&format!("t{number}"), "pending", "ready", json!({}))).unwrap())
        .collect();
    let mut view = View::of(snapshot).at(export()).press("\rGk");
    assert!(["t1000", "999 of 1000", "Write the t999"].iter().all(|part| view.text().contains(part)));
    assert!(view.press("g\x1b[6~").text().contains(" 8 of 1000"));
}

#[test]
fn no_keys_size_or_text_break_the_screen() {
    let single = "jjjkhl\r\r\t\x1bgGzJK ?!nmpabHy1t3scr世".chars().map(String::from);
    let keys: Vec<String> =
        single.chain(["\x1b[6~", "\x1b[<0;9;9M", "\x1b[<0;45;3M", "\x1b[<65;45;9M"].map(String::from)).collect();
    let keys = [keys, vec![format!("\x1b[200~{HOSTILE}\n{HOSTILE}\x1b[201~")]].concat();
    let steps = vec((prop::sample::select(keys), 1..130_u16, 1..40_u16), 12);
    let snapshot = fixtures::night(&HOSTILE.repeat(6));
    let check = |steps: Vec<(String, u16, u16)>| {
        let mut view = View::of(snapshot.clone());
        for (key, width, height) in steps {
            view = View { size: (width, height), ..view }.press(&key);
            let text = view.text();
            prop_assert!(
                !text.contains(|letter: char| letter != '\n' && letter.is_control() || letter == '\u{202e}'),
                "{text}"
            );
            let framed = text
                .lines()
                .skip(1)
                .take(usize::from(height).saturating_sub(2))
                .filter(|_| width >= 40 && height >= 10);
            prop_assert!(framed.into_iter().all(|line| line.ends_with(['│', '╮', '╯'])), "{text}");
        }
        Ok(())
    };
    let (config, seeded) = (ProptestConfig::with_cases(64), TestRng::deterministic_rng(Default::default()));
    TestRunner::new_with_rng(config, seeded).run(&steps, check).unwrap();
}

#[test]
fn a_second_press_does_not_answer_the_notice_that_has_moved_up_and_stray_typing_is_no_command() {
    let (mut view, mut snapshot) = (View::night().press("1"), fixtures::night(""));
    snapshot.status.teams[1].notices[0].id = "search.5".into();
    view.app.apply(Update::Snapshot(Box::new(snapshot)));
    // As if no time had passed, however slow this test is.
    view.app.selection_shifted_at = view.app.selection_shifted_at.map(|at| at + Duration::from_secs(3600));
    let mut view = view.press("1").at(export());
    view.app.show_after_attach("It has ended.".into());
    let view = view.press("\rqXy").press("\x1b");
    assert_eq!((view.app.io_requests.len(), view.app.overlays.len()), (1, 0));
}

#[test]
fn a_plan_is_counted_truly_when_tasks_brought_no_merge_or_are_not_listed() {
    let head = |change: fn(&mut nightcrew_core::api::view::PlanView)| {
        let mut snapshot = fixtures::night("");
        change(&mut snapshot.status.teams[0].plan);
        View { size: (160, 50), ..View::of(snapshot) }.at(export()).text()
    };
    let unmerged = head(|plan| plan.tasks.iter_mut().for_each(|task| task.landed = true));
    assert!(unmerged.contains("1 of 5 landed on main, 4 done without a merge"), "{unmerged}");
    let unlisted = head(|plan| (plan.tasks, plan.unlisted) = (Vec::new(), Some(60)));
    assert!(unlisted.contains("All 60 are finished") && !unlisted.contains("no task yet"), "{unlisted}");
}
