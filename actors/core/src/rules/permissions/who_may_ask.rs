//! Which roles may make which request, and the refusal that the others get.

use crate::{
    api::{Caller, RequestKind, TeamChange},
    refusal::{Code, Refusal},
    state::{Role, Seat, Team, Workflow},
};

/// The callers who may make a request. The advisor may make none.
enum Audience {
    Everyone,
    /// Everyone but the Curator, whose reminders go through its verdicts.
    Senders,
    Curator,
    Owner,
    /// The owner, the Orchestrator and the Planner.
    Authors,
    /// The owner, the Orchestrator, the Planner and a pair's lead.
    Drafters,
    /// All but the Curator, the Cartographer, and a process in a utility shell, which a cron or a script may have
    /// started.
    AgentsAndOwner,
    OwnerOrSeat,
    Seat,
    /// Workers and the Cartographer.
    Worker,
    Challenger,
    /// Workers, the Cartographer and the challenger.
    Reporters,
    /// A pair's lead, or the owner.
    Lead,
    /// The Orchestrator or a pair's lead. With `true`, the owner too.
    Leader(bool),
    /// The owner, and each agent that can have a goal.
    Steered,
    /// The Orchestrator, Workers and the challenger.
    Publishers,
    /// Every agent that takes turns for work.
    Askers,
}

fn audience(request: RequestKind) -> Audience {
    use RequestKind::*;
    match request {
        Run | DaemonStop | Inbox | Recap | NoticeAnswer | CuratorRun | CuratorMode | TabInterrupt | Budget => {
            Audience::Owner
        }
        ConfigShow | ConfigReload | StoreCheck => Audience::Owner,
        WorkspaceClose | Closed | Restore | Undo | WorkspaceArrange | LaneClean => Audience::Owner,
        Send => Audience::Senders,
        CuratorVerdict => Audience::Curator,
        DaemonStatus | Status | Glance | Why | Events | Standing | CuratorRounds | PlanShow | PlanExport => {
            Audience::Everyone
        }
        TaskShow | TaskDiff | TabShow | TabTurns | TabScreen | NoticeList | CronList | LaneList => Audience::Everyone,
        ShellOpen | ShellRun | ShellResult | ShellTimeout | ShellRerun | ShellClose => Audience::AgentsAndOwner,
        CronAdd | CronSwitch | CronRemove | PlanAdopt | ConfigPropose => Audience::Authors,
        PlanImport | PlanSpec | TaskAdd | TaskEdit => Audience::Drafters,
        PlanApprove | PlanAccount => Audience::Leader(false),
        PlannerStart | TaskRevert | WorkerSubmit => Audience::OwnerOrSeat,
        Ask => Audience::Askers,
        PlanPause | PlanResume => Audience::Leader(true),
        TaskStart => Audience::Challenger,
        TaskVerify => Audience::Lead,
        GoalSet | GoalPause | GoalResume | GoalComplete | GoalClear => Audience::Steered,
        GoalShow | NextShow => Audience::Everyone,
        PeerAdd | PeerRemove | PeerServe | PeerStatus | PoolAdd | PoolRemove | WorkerJoin => Audience::Owner,
        PeerList | PoolList | WorkerTransfer | WorkerLeave => Audience::OwnerOrSeat,
        NextRun | NextAutorun | NextSwitch | NextModel => Audience::Owner,
        TeamClose | TaskRespawn | TaskCancel | TaskBlock | TabClose => Audience::OwnerOrSeat,
        TaskDispatch | TaskReassign | TaskComplete => Audience::Seat,
        TaskAccept | TaskHold | TaskBounce | TaskLand | TaskLanding => Audience::Seat,
        ChecklistShow | GoList | BlueprintList | BlueprintHistory => Audience::Everyone,
        ChecklistApprove | ChecklistAmend | WorkerStart | MapDraw => Audience::OwnerOrSeat,
        BlueprintAdd | BlueprintRun | BlueprintCancel | BlueprintSwitch | BlueprintRemove => Audience::OwnerOrSeat,
        IntakeAdd | IntakeList | IntakeRemove | ForgeVariables => Audience::Owner,
        WebStart | WebStop | WebStatus | WebRevoke | NtfyStatus | CronRun => Audience::Owner,
        PrAnswer => Audience::OwnerOrSeat,
        GoAsk => Audience::Publishers,
        Report => Audience::Reporters,
        ChecklistSet | ChecklistAdd => Audience::Worker,
    }
}

impl Audience {
    /// A `role` of `None` is the owner.
    fn admits(&self, role: Option<Role>, has_seat: bool) -> bool {
        let in_a_pair = matches!(role, Some(Role::Lead | Role::Challenger));
        match self {
            _ if role.is_some_and(Role::only_answers) => false,
            Self::Everyone => true,
            Self::Challenger => role == Some(Role::Challenger),
            Self::Reporters => role.is_some_and(|role| role.takes_tasks() || role == Role::Challenger),
            Self::Lead => matches!(role, None | Some(Role::Lead)),
            Self::Leader(or_owner) => has_seat || (*or_owner && role.is_none()),
            Self::Steered => !matches!(role, Some(Role::Shell | Role::Curator)),
            Self::Drafters => matches!(role, None | Some(Role::Orchestrator | Role::Planner | Role::Lead)),
            Self::OwnerOrSeat | Self::Seat if in_a_pair => false,
            Self::Owner => role.is_none(),
            Self::Senders => role != Some(Role::Curator),
            Self::Curator => role == Some(Role::Curator),
            Self::Authors => matches!(role, None | Some(Role::Orchestrator | Role::Planner)),
            Self::AgentsAndOwner => !matches!(role, Some(Role::Shell | Role::Curator | Role::Cartographer)),
            Self::OwnerOrSeat => role.is_none() || has_seat,
            Self::Seat => has_seat,
            Self::Worker => role.is_some_and(Role::takes_tasks),
            Self::Askers => !matches!(role, None | Some(Role::Shell | Role::Curator)),
            Self::Publishers => matches!(role, Some(Role::Orchestrator | Role::Worker | Role::Challenger)),
        }
    }
}

/// Whether a request can ever be granted to a role, or with `None` to the owner, who may have the seat.
pub fn is_offered(role: Option<Role>, request: RequestKind) -> bool {
    audience(request).admits(role, matches!(role, None | Some(Role::Orchestrator | Role::Lead)))
}

/// Refuses a request that the caller's role may not make, with a hint at what that role can do instead.
pub fn authorize(team: &Team, caller: &Caller, request: RequestKind) -> Result<(), Refusal> {
    authorize_for_tasks(team, caller, request, &[])
}

/// Like [`authorize`]. The owner may also act as the Orchestrator of a task that the rules orchestrate.
pub fn authorize_change(team: &Team, caller: &Caller, change: &TeamChange) -> Result<(), Refusal> {
    authorize_for_tasks(team, caller, change.kind(), change.tasks())
}

fn authorize_for_tasks(team: &Team, caller: &Caller, request: RequestKind, tasks: &[String]) -> Result<(), Refusal> {
    let Workflow { leader, executor, .. } = *team.workflow();
    let is_a_pairs = executor == Role::Challenger
        && matches!(request, RequestKind::TaskStart | RequestKind::TaskVerify | RequestKind::Report);
    if is_a_pairs && *caller != Caller::Job && caller.tab(team).is_err() {
        return Err(Code::ForeignSession.because(
            "This session is neither the lead nor the challenger of that pair.",
            "See who is with `nightcrew status`.",
        ));
    }
    // A command task's process is not an agent, so it has only a shell's rights.
    let role = caller.tab(team)?.map(|tab| if tab.runs_a_command() { Role::Shell } else { tab.role });

    let is_about_a_run = tasks.iter().any(|id| team.find_task(id).is_some_and(|task| team.is_run_by_rules(task)));
    let has_seat = caller.has_seat(team)? || (role.is_none() && is_about_a_run && tasks.len() == 1);
    let instead = match role {
        Some(Role::Lead) => {
            "A lead uses `nightcrew plan import -`, `nightcrew plan approve` and `nightcrew task verify ID --pass`."
        }
        Some(Role::Challenger) => {
            "A challenger uses `nightcrew task start ID` and `nightcrew report done --summary TEXT`."
        }
        _ if leader == Role::Lead => {
            "In a pair the challenger does the tasks, and `nightcrew task verify ID --pass` ends each. Ask the lead with `nightcrew send lead TEXT`."
        }
        Some(Role::Worker | Role::Cartographer) => "Hand in your result with `nightcrew report done --summary TEXT`.",
        Some(Role::Curator) => {
            "Say what you found with `nightcrew curator verdict ok --next 60m`, or remind or blocked."
        }
        Some(Role::Shell) => "From a utility shell you can read, and use `nightcrew send orchestrator TEXT`.",
        Some(Role::Orchestrator) => "Finish a task yourself with `nightcrew task complete ID --note TEXT`.",
        _ if team.seat() != Seat::Agent && role.is_none() => {
            "Finish a task yourself with `nightcrew task complete ID --note TEXT`."
        }
        _ => "Ask the Orchestrator with `nightcrew send orchestrator TEXT`.",
    };
    let (code, who) = match audience(request) {
        audience if audience.admits(role, has_seat) => return Ok(()),
        Audience::Everyone | Audience::Owner => return caller.require_owner(),
        Audience::Senders => (Code::NotManager, "a member of the Team or the owner"),
        Audience::Curator => (Code::NotCurator, "the Curator"),
        Audience::Challenger => (Code::NotChallenger, "a pair's challenger"),
        Audience::Lead => (Code::NotLead, "a pair's lead or the owner"),
        Audience::Leader(_) if leader == Role::Lead => (Code::NotLead, "the lead"),
        Audience::Reporters if executor == Role::Challenger => (Code::NotChallenger, "the challenger"),
        Audience::Steered => (Code::NotManager, "an agent that can have a goal, or the owner"),
        Audience::Drafters if leader == Role::Lead => (Code::NotManager, "the lead or the owner"),
        Audience::Authors | Audience::Drafters => (Code::NotManager, "the Orchestrator, the Planner or the owner"),
        Audience::AgentsAndOwner => (Code::NotManager, "an agent that does the work, or the owner"),
        Audience::OwnerOrSeat | Audience::Leader(true) => (Code::NotOrchestrator, "the Orchestrator or the owner"),
        Audience::Seat | Audience::Leader(false) => (Code::NotOrchestrator, "the Orchestrator"),
        Audience::Worker | Audience::Reporters => (Code::NotWorker, "a Worker"),
        Audience::Askers => (Code::NotManager, "an agent that plans or works"),
        Audience::Publishers => (Code::NotWorker, "the Orchestrator or a Worker"),
    };
    let you = role.map_or("the owner".to_owned(), |role| format!("the Team's {role}"));
    Err(code.because(format!("Only {who} may do that, and you are {you}."), instead))
}
