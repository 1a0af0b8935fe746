//! What the sandbox adds to a launch, and to work that does little but open files.

use crate::{
    lab::{BINARY, Lab, until},
    meter::{self, between, bound, medians},
};

const LAUNCHES: usize = 40;
const FILES: usize = 5000;

pub fn sandbox() {
    let labs = [true, false].map(|is_confined| {
        let lab = Lab::new();
        if is_confined {
            lab.confine("");
        }
        let ids: Vec<String> = (0..LAUNCHES).map(|number| format!("t{number}\nrun = 'true'\ntest = 'true'")).collect();
        lab.lead(&[&["a"][..], &ids.iter().map(String::as_str).collect::<Vec<_>>()].concat());
        lab
    });
    let mut numbers = 0..;
    let [launch, lane, plain_launch, plain_lane] = medians(LAUNCHES, || {
        let id = format!("t{}", numbers.next().unwrap());
        let [own, other] = labs.each_ref().map(|lab| {
            meter::run(lab.command(BINARY, &["task", "dispatch", &id]));
            lab.await_status(&id, "in_review");
            let event = |kind: &str| lab.events(kind).pop().unwrap();
            let times = [
                between(&event("tab_launched"), &event("command_started")),
                between(&event("task_dispatched"), &event("tab_launched")),
            ];
            lab.ok(&["task", "cancel", &id]);
            until("its lane is gone", || lab.task(&id)["lane"].is_null().then_some(()));
            times
        });
        [own[0], own[1], other[0], other[1]]
    });
    println!("from a launch to its program's start: {launch:.1} ms in the sandbox, {plain_launch:.1} ms without");
    bound("the sandbox adds to a launch", launch - plain_launch, "ms", 20.0);
    println!("making a lane: {lane:.1} ms in the sandbox, {plain_lane:.1} ms without");

    let work = format!(
        "mkdir new; cd new; began=$(date +%s%N); for n in $(seq {FILES}); do echo >$n; done; written=$(date +%s%N); cat * >/dev/null
         echo $((written - began)) $(($(date +%s%N) - written)) >\"$LAB/marks/times\"; mark timed; await never"
    );
    for (lab, name) in labs.iter().zip(["in the sandbox", "without"]) {
        lab.script("a", &work);
        lab.ok(&["task", "dispatch", "a"]);
        lab.await_mark("timed");
        let each: Vec<f64> = lab
            .read("marks/times")
            .split_whitespace()
            .map(|time| time.parse::<f64>().unwrap() / 1e3 / FILES as f64)
            .collect();
        println!("one small file, {name}: {:.0} µs to create, {:.0} µs to read", each[0], each[1]);
    }
}
