//! The soak test: ten Teams work while processes are killed and frozen, the disk fills and the provider goes away. The
//! result is judged by git, the forge, the agents' own notes and the process table, not by what nightcrew reports.

mod counts;
mod faults;
mod owner;

use std::{
    env, fs,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use self::owner::Owner;
use crate::{
    browser::{Browser, DESK},
    forge::site::{Kind, Site},
    lab::{Lab, text},
    meter,
    visitor::own_port,
};

/// How long the Teams get to finish once the faults have stopped.
const TIME_TO_FINISH: Duration = Duration::from_secs(900);
/// The daemon has levelled off if its [`floor`] grows by no more than this factor from one twelfth of the run to the last.
const MOST_GROWTH: f64 = 1.03;
/// In a shorter run the store's cache is still filling.
const MINUTES_TO_LEVEL_OFF: u64 = 120;

/// Workers stay until their tasks have landed, so a Team can have an agent for each task.
const CONFIG: &str = r#"
max_workers = 4
max_agents = 200
strict = true
warm_lanes = 4
setup = "mkdir -p build && touch build/ready"
check = "test -f build/ready && ! grep -L '^written' *.txt | grep ."
[retries]
restart = 99
report = 99
gate = 99
bounce = 99
"#;

/// Four Workers in each Team commit, and its Planner takes messages. A task's id ends with the name of its file.
const AGENT: &str = r#"
if [ -e "$LAB/marks/outage" ]; then nightcrew turn unavailable; exit 1; fi
if [ -z "$NIGHTCREW_TASK" ]; then cat >"$LAB/turns/$$.$(date +%s%N)"; sleep 0.3; exit; fi
cat >/dev/null
rm -f "$(git rev-parse --git-dir)"/*.lock "$(git rev-parse --git-common-dir)/$(git symbolic-ref HEAD).lock"
sleep $(( $$ % 200 ))
echo "written for $NIGHTCREW_TASK by $$" >"${NIGHTCREW_TASK#*-}.txt" && git add -A && git commit -qm Work &&
    git rev-parse HEAD >>"$LAB/marks/commits"
nightcrew report done --summary done
"#;

/// A file system that has the state folder and the repository, and can be filled.
struct Disk<'a>(&'a Lab);

impl Disk<'_> {
    fn folder(lab: &Lab) -> PathBuf {
        lab.root.join("disk")
    }

    fn move_onto_one(lab: &mut Lab) {
        assert!(env::var_os("NIGHTCREW_TEST_MOUNTS").is_some(), "the soak test runs inside .ci/isolated");
        let script = "mkdir ../disk && mount -t tmpfs -o size=2g tmpfs ../disk && cp -a . ../disk/repo";
        meter::run(lab.command("sh", &["-c", script]));
        (lab.home, lab.repo) = (Self::folder(lab).join("state"), Self::folder(lab).join("repo"));
        lab.env.insert("NIGHTCREW_HOME".into(), lab.home.display().to_string());
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        self.0.output(&["daemon", "stop", "--all"]);
        meter::run(self.0.command("umount", &["--lazy", Self::folder(self.0).to_str().unwrap()]));
    }
}

fn set_up() -> Site {
    let mut lab = Lab::new();
    lab.commit(".gitignore", "build/\n");
    lab.commit("first.txt", "written by the owner\n");
    lab.write("agent.sh", AGENT);
    Disk::move_onto_one(&mut lab);
    let site = Site::around(lab, Kind::Gitea);
    let forge = site.forge_table("merge = 'when-green'").replace("200ms", "5s");
    let records = ["turns", "marks"].map(|name| site.lab.root.join(name));
    site.lab.configure(&format!("min_free_disk_mb = 200{CONFIG}{forge}[sandbox]\nenabled = true\nwrite = {records:?}"));
    site
}

/// The daemon at one moment.
struct Size {
    at: Duration,
    pid: i32,
    mebibytes: f64,
}

fn size(lab: &Lab, began: Instant) -> Option<Size> {
    let pid = lab.ask(None, &["daemon", "status"], "").1["pid"].as_i64()? as i32;
    // The pages of the binary are left out, since the system loads and drops those as it likes.
    let mebibytes = meter::status_kibibytes(pid, "RssAnon")? / 1024.0;
    Some(Size { at: began.elapsed(), pid, mebibytes })
}

/// What nine samples in ten lie above. Memory swings by a fifth with the load, but a leak raises its floor.
fn floor(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 10]
}

fn print_size(lab: &Lab, Size { at, pid, mebibytes }: &Size) {
    let disk = nix::sys::statvfs::statvfs(&lab.home).unwrap();
    let used = ((disk.blocks() - disk.blocks_free()) as u64 * disk.fragment_size() as u64) >> 20;
    let store = fs::metadata(lab.home.join("store.redb")).unwrap().len() >> 20;
    let (minutes, descriptors) = (at.as_secs() / 60, meter::descriptors(*pid));
    println!(
        "{minutes} min: the daemon has {mebibytes:.1} MiB and {descriptors} descriptors, the disk {used} MiB, the store {store} MiB"
    );
}

pub fn soak(minutes: u64) {
    let site = set_up();
    let (lab, _disk, browser) = (&site.lab, Disk(&site.lab), Browser::start(DESK));
    browser.go(text(&lab.ok(&["web", "start", "--listen", &own_port()])["url"]));
    browser.visit("/teams");

    let (began, storm) = (Instant::now(), Duration::from_secs(60 * minutes));
    let (mut owner, mut sizes, spared_from) = (Owner::new(&site), Vec::new(), storm * 2 / 3);
    let faults = thread::scope(|scope| {
        let faults = scope.spawn(|| faults::cause(lab, &Disk::folder(lab), began + spared_from, began + storm));
        let mut printed = 0;
        while began.elapsed() < storm {
            owner.tend_teams();
            owner.fill_places();
            sizes.extend(size(lab, began));
            if let Some(size) = sizes.last().filter(|size| size.at > storm * printed / 24) {
                print_size(lab, size);
                printed += 1;
            }
            thread::sleep(Duration::from_secs(5));
        }
        faults.join().unwrap()
    });
    while owner.tend_teams() > 0 && began.elapsed() < storm + TIME_TO_FINISH {
        thread::sleep(Duration::from_secs(2));
    }
    print_size(lab, &size(lab, began).unwrap());
    println!("faults: {faults:?}");
    owner.print_account();

    // A daemon that was killed just before may still be coming back.
    sizes.retain(|size| size.at > spared_from + storm / 24);
    let mut counts = counts::count(&site, &owner);
    counts.push(("daemons that died by themselves", sizes.windows(2).filter(|two| two[0].pid != two[1].pid).count()));
    counts.iter().for_each(|(what, count)| println!("{what}: {count}"));
    let floors @ [_, before, last] = [2, 1, 0].map(|back| {
        let twelfth =
            sizes.iter().filter(|size| storm.saturating_sub(size.at).div_duration_f64(storm / 12) as u32 == back);
        floor(twelfth.map(|size| size.mebibytes).collect())
    });
    println!("the daemon's floors in the last three twelfths: {floors:.1?} MiB");
    meter::ratio("the daemon's floor in the last twelfth, against the one before", [last, before], "MiB", MOST_GROWTH);

    let why = lab.words(&["why"]);
    // The page was loaded once, at the start.
    lab.ok(&["run", "--name", "the-last", "--orchestrator", "owner", "--detach"]);
    browser.wait_for("the-last");
    println!("the page is still up to date");

    assert!(counts.iter().all(|(_, count)| *count == 0), "{why}");
    assert!(faults.values().all(|count| *count > 0), "too short to prove anything");
    assert!(last / before <= MOST_GROWTH || minutes < MINUTES_TO_LEVEL_OFF);
}
