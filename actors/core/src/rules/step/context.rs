//! What goes into a decision besides its Team and its input, and what comes out.

use jiff::{Timestamp, tz::TimeZone};
use nightcrew_schedules::Moment;

use crate::{
    api::{Event, Reply},
    state::{Record, Redact, Rival, Team},
};

/// Looks a time zone up by name. The daemon supplies this, since it reads the system's database.
pub type Zones = fn(&str) -> Option<TimeZone>;

/// What a decision may know of the world outside its Team.
#[derive(Clone, Debug)]
pub struct Context {
    /// The date, for records and crons. Timeouts use `awake`.
    pub now: Timestamp,
    /// The Team's own clock, which stands still while the daemon is stopped or the machine sleeps.
    pub awake: Moment,
    /// Fresh random bits, from which nonces and session ids are made.
    pub entropy: u128,
    /// How many agents the daemon's other Teams have.
    pub other_agents: usize,
    /// The other Teams that are landing on this Team's destination, or wait to.
    pub rivals: Vec<Rival>,
    /// Free space on the disk that holds the lanes, in MiB.
    pub free_disk: u64,
    pub zones: Zones,
    pub redact: Redact,
}

/// Has to be stored whole, in one transaction, before anyone acts on it.
#[derive(Clone, Debug)]
pub struct Decision {
    /// The next state, with its notices and pending effects.
    pub team: Team,
    pub events: Vec<Event>,
    pub records: Vec<Record>,
    pub reply: Reply,
    /// When the Team next needs a tick.
    pub wake_at: Option<Moment>,
}
