//! What goes wrong during the soak test. Each kind of fault has a thread and seeded dice of its own, so they overlap.

use std::{
    collections::BTreeMap,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    ops::Range,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::lab::Lab;

const DAEMON: &str = "nightcrew __daemon";
const HOLDER: &str = "nightcrew __hold";
const AGENT: &str = "agent.sh";
const GIT: &str = "git ";

struct Dice(DefaultHasher);

impl Dice {
    fn roll(&mut self, range: Range<u64>) -> u64 {
        range.hash(&mut self.0);
        range.start + self.0.finish() % (range.end - range.start)
    }

    fn sleep(&mut self, seconds: Range<u64>) {
        thread::sleep(Duration::from_millis(self.roll(seconds.start * 1000..seconds.end * 1000)));
    }

    /// Signals one of the lab's processes of this kind. Git is gone in a moment, so it looks several times.
    fn signal(&mut self, lab: &Lab, kind: &str, signal: Signal) -> Option<Pid> {
        (0..20).find_map(|_| {
            let is_one = |command: &str| match kind {
                GIT => command.split_inclusive(' ').next().is_some_and(|program| program.ends_with(GIT)),
                _ => command.contains(kind),
            };
            let all: Vec<i32> =
                lab.processes().into_iter().filter(|(_, command)| is_one(command)).map(|(pid, _)| pid).collect();
            let pid = Pid::from_raw(*all.get(self.roll(0..all.len().max(1) as u64) as usize)?);
            kill(pid, signal).ok().map(|()| pid)
        })
    }
}

/// Causes one fault, and says whether it took place.
type Fault<'a> = &'a (dyn Fn(&mut Dice) -> bool + Sync);

/// Returns how often each fault took place. The last daemon is not killed, so that what it leaks can show.
pub fn cause(lab: &Lab, disk: &Path, spared_from: Instant, end: Instant) -> BTreeMap<&'static str, usize> {
    let kills = |kind: &'static str| move |dice: &mut Dice| dice.signal(lab, kind, Signal::SIGKILL).is_some();
    let freezes = |kinds: &'static [&str]| {
        move |dice: &mut Dice| {
            let kind = kinds[dice.roll(0..kinds.len() as u64) as usize];
            let Some(pid) = dice.signal(lab, kind, Signal::SIGSTOP) else { return false };
            dice.sleep(1..40);
            let _ = kill(pid, Signal::SIGCONT);
            true
        }
    };
    let fill_the_disk = |dice: &mut Dice| {
        let ballast = disk.join("ballast");
        let mut file = fs::File::create(&ballast).unwrap();
        // Whatever is freed meanwhile is taken too.
        for _ in 0..dice.roll(5..30) {
            assert_eq!(io::copy(&mut io::repeat(1), &mut file).unwrap_err().kind(), io::ErrorKind::StorageFull);
            thread::sleep(Duration::from_secs(1));
        }
        fs::remove_file(ballast).is_ok()
    };
    let take_the_provider_away = |dice: &mut Dice| {
        lab.mark("outage");
        dice.sleep(10..60);
        fs::remove_file(lab.root.join("marks/outage")).is_ok()
    };
    // Each has the seconds from one to the next.
    let faults: [(&str, Range<u64>, Instant, Fault); 8] = [
        ("daemons killed", 0..60, spared_from, &kills(DAEMON)),
        ("holders killed", 0..30, end, &kills(HOLDER)),
        ("agents killed", 0..40, end, &kills(AGENT)),
        ("gits killed", 0..16, end, &kills(GIT)),
        ("daemons frozen", 60..400, end, &freezes(&[DAEMON])),
        ("others frozen", 0..20, end, &freezes(&[HOLDER, AGENT, GIT])),
        ("full disks", 60..500, end, &fill_the_disk),
        ("outages", 60..500, end, &take_the_provider_away),
    ];
    thread::scope(|scope| {
        let threads = faults.map(|(name, pause, until, fault)| {
            scope.spawn(move || {
                let (mut dice, mut count) = (Dice(DefaultHasher::new()), 0);
                name.hash(&mut dice.0);
                loop {
                    let pause = Duration::from_millis(dice.roll(pause.start * 1000..pause.end * 1000));
                    if Instant::now() + pause > until {
                        return (name, count);
                    }
                    thread::sleep(pause);
                    count += usize::from(fault(&mut dice));
                }
            })
        });
        threads.map(|thread| thread.join().unwrap()).into()
    })
}
