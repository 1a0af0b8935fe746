//! What the web page takes to show a large Team and a large diff, and what open pages cost the daemon.

use std::{
    fs,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
    time::Duration,
};

use crate::{
    lab::{BINARY, Lab, until},
    meter::{self, bound, median, medians, milliseconds, ratio},
    visitor::{Visitor, next_event},
};

const PAGES: usize = 50;
/// Each sample is this many changes, one after each pause.
const CHANGES: usize = 50;
const PAUSE: Duration = Duration::from_millis(100);

pub fn web() {
    let lab = Lab::new();
    lab.script(
        "t0",
        "seq -f 'let value = %.0f; // a line of code that is long enough' 90000 >big.js; commit t0.txt; finish",
    );
    let tasks: Vec<String> = (0..1000)
        .map(|number| {
            format!("t{number}\nneeds = [{}]", if number > 0 { format!("'t{}'", number / 3) } else { String::new() })
        })
        .collect();
    lab.lead(&tasks.iter().map(String::as_str).collect::<Vec<_>>());
    lab.ok(&["task", "dispatch", "t0"]);
    lab.await_status("t0", "in_review");
    let (owner, daemon) = (Visitor::logged_in(&lab), meter::daemon(&lab));
    for (what, path, most) in [
        ("the page of a Team with 1,000 tasks", "/team/crew", 200.0),
        ("one page of a diff of 4 MiB", "/team/crew/task/t0?page=50", 1000.0),
    ] {
        bound(what, median((0..11).map(|_| milliseconds(|| drop(owner.page(path)))).collect()), "ms", most);
    }

    let updates = AtomicUsize::new(0);
    let [watched, watched_share, alone, alone_share] = medians(5, || {
        let ([time, share], [plain_time, plain_share]) = (with_open_pages(&lab, &owner, &updates), changes(&lab));
        [time, share, plain_time, plain_share]
    });
    ratio("a change with 50 pages open, against none", [watched, alone], "ms", 1.25);
    println!(
        "the daemon's own thread meanwhile: {watched_share:.1}% of a core, against {alone_share:.1}%; {} updates",
        updates.into_inner()
    );
    println!("the daemon afterwards: {:.0} MB", meter::megabytes(&[daemon]));

    // The backup that follows the changes comes first.
    lab.ok(&["daemon", "restart"]);
    let daemon = meter::daemon(&lab);
    thread::sleep(Duration::from_secs(5));
    let before = meter::cpu_milliseconds(&[daemon]);
    thread::sleep(Duration::from_secs(30));
    bound(
        "the daemon while the page is served and no one looks",
        (meter::cpu_milliseconds(&[daemon]) - before).max(0.0) / 300.0,
        "% of a core",
        0.05,
    );
}

/// The median time of a command that changes the Team, and the share of a core that the actors' thread takes.
fn changes(lab: &Lab) -> [f64; 2] {
    let file = format!("/proc/{0}/task/{0}/schedstat", meter::daemon(lab));
    let used = || fs::read_to_string(&file).unwrap().split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6;
    let (before, mut times) = (used(), Vec::new());
    let whole = milliseconds(|| {
        for number in 0..CHANGES {
            times.push(meter::run(lab.command(BINARY, &["budget", "--time", &format!("{}h", 100 + number)])));
            thread::sleep(PAUSE);
        }
    });
    [median(times), (used() - before) / whole * 100.0]
}

/// Each page does what the script does: it fetches itself after each event. Half show the Team, and the rest a task each.
fn with_open_pages(lab: &Lab, owner: &Visitor, updates: &AtomicUsize) -> [f64; 2] {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        for number in 0..PAGES {
            let (is_over, task) = (&is_over, if number % 2 == 0 { String::new() } else { format!("/task/t{number}") });
            scope.spawn(move || {
                let mut events = owner.open("GET /events", &[], "");
                while next_event(&mut events).is_some() && !is_over.load(Relaxed) {
                    assert_eq!(owner.send(&format!("GET /team/crew{task}"), &[("x-update", "yes")], "").status, 200);
                    updates.fetch_add(1, Relaxed);
                }
            });
        }
        until("all listen", || (lab.ok(&["web", "status"])["watching"].as_u64() >= Some(PAGES as u64)).then_some(()));
        let measured = changes(lab);
        is_over.store(true, Relaxed);
        lab.ok(&["budget", "--time", "none"]);
        measured
    })
}
