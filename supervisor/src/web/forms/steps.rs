//! Carries a form out. Those that take more than one request are here, and the rest in `requests`.

use std::path::PathBuf;

use nightcrew_core::{
    api::{
        Closing, Code, DaemonRequest, Overview, Query, Request, SettingsRequest,
        view::{NoticeView, PlanView, RestoredView, StatusView, TaskDetail, TeamView},
    },
    state::{Budget, Inventory},
};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{
    fields::Fields,
    outcome::Outcome,
    requests::{Change, change_of},
};
use crate::{
    error::{Result, io_failure},
    presentation,
    web::{
        guard::Session,
        site::{Site, TeamOrder},
    },
};

struct Submission<'a> {
    site: &'a Site,
    fields: &'a Fields,
}

pub async fn perform(site: &Site, Session(session): Session, fields: &Fields) -> Result<Outcome> {
    let submission = Submission { site, fields };
    match fields.text("do").as_str() {
        "answer" => submission.answer().await,
        "close" => submission.close().await,
        "start" => submission.start().await,
        "restore" => {
            let restored: RestoredView = submission.call(DaemonRequest::Restore { id: fields.text("subject") }).await?;
            Ok(Outcome::done(presentation::close::restored(&restored)))
        }
        "log_out" => {
            let saved = site
                .change(|served| Some(served.as_mut()?.logins.revoke(Some(session))))
                .map_or(Ok(()), |(_, saved)| saved);
            saved.map_err(io_failure("You are logged out, but only until a restart"))?;
            Ok(Outcome::Done { text: String::new(), go: Some("/".into()) })
        }
        _ => submission.change().await,
    }
}

impl Submission<'_> {
    async fn call<T: DeserializeOwned>(&self, request: impl Into<Request>) -> Result<T> {
        self.site.daemon.call(self.fields.request_id(), self.fields.optional("team"), request.into()).await
    }

    async fn change(&self) -> Result<Outcome> {
        if ["accept", "override", "bounce"].contains(&self.fields.text("do").as_str()) {
            self.require_the_work_that_was_shown().await?;
        }
        let status: StatusView = self.call(Overview::Glance).await?;
        let unnamed = || Code::UnknownTeam.because("The form names no Team.", "Load the page again.");
        let team = status.teams.first().filter(|_| self.fields.is_set("team")).ok_or_else(unnamed)?;
        let tasks = match team.plan.unlisted {
            Some(_) => &self.call::<PlanView>(Query::PlanShow).await?.tasks,
            None => &team.plan.tasks,
        };
        let needed_by = presentation::task::needed_by(&self.fields.text("subject"), tasks);
        match change_of(self.fields, team, &needed_by)? {
            Change { question: Some((verb, text)), .. } if !self.fields.is_set("confirmed") => {
                Ok(Outcome::confirm(verb, text))
            }
            Change { request, done, .. } => self.call::<IgnoredAny>(request).await.map(|_| Outcome::done(done)),
        }
    }

    /// A bounce keeps the attempt's number, and a phone's page can be hours old.
    async fn require_the_work_that_was_shown(&self) -> Result<()> {
        let detail: TaskDetail = self.call(Query::TaskShow { id: self.fields.text("subject") }).await?;
        match detail.report.and_then(|report| report.commit) == self.fields.optional("commit") {
            true => Ok(()),
            false => Err(Code::StaleAttempt
                .because("The Worker has handed in newer work than this page showed.", "Look at the task again.")),
        }
    }

    /// The notice has to be the one that was shown: a later Team can have the name of a closed one.
    async fn answer(&self) -> Result<Outcome> {
        let (id, choice, raised_at) =
            (self.fields.text("subject"), self.fields.text("choice"), self.fields.parsed("at")?);
        let open: Vec<NoticeView> = self.call(Overview::NoticeList).await?;
        let closed = || {
            Code::UnknownNotice.because("This has been answered already, or its cause is gone.", "Nothing was changed.")
        };
        let notice = open.iter().find(|notice| notice.id == id && Some(notice.at) == raised_at).ok_or_else(closed)?;
        if NoticeView::choice_depends_on_text(&choice)
            && self.fields.text("seen") != presentation::notice::fingerprint(notice)
        {
            return Err(Code::StaleRevision
                .because("This has changed since the page showed it.", "Read it again, and then answer."));
        }
        if (notice.needs_text(&choice) || choice == "answer") && !self.fields.is_set("text") {
            return Err(Code::EmptyText
                .because("The text field is empty.", "Write your answer there, or choose one of the other buttons."));
        }
        if notice.is_a_plan_to_approve() && choice != "change" && self.fields.is_set("text") {
            return Err(Code::BadRequest
                .because("What you have typed would not be sent.", "Ask for changes with it, or clear the field."));
        }
        if let Some((verb, text)) =
            presentation::notice::confirmation(notice, &choice).filter(|_| !self.fields.is_set("confirmed"))
        {
            return Ok(Outcome::confirm(
                verb,
                NoticeView { text: text.into(), ..notice.clone() }.text_beside_buttons(),
            ));
        }
        let done = if notice.needs_text(&choice) || choice == "answer" {
            "Your answer is sent.".into()
        } else {
            format!("You answered {choice} to: {:.80}", presentation::text::first_line(&notice.text))
        };
        let text = self.fields.optional("text").filter(|_| choice != "dismiss");
        self.call::<IgnoredAny>(SettingsRequest::NoticeAnswer { id, choice, text }).await.map(|_| Outcome::done(done))
    }

    /// The confirmation carries what the preview showed, so that the owner agrees to exactly that.
    async fn close(&self) -> Result<Outcome> {
        let close = |closing: Closing| self.call::<Inventory>(DaemonRequest::TeamClose(closing));
        if self.fields.is_set("confirmed") {
            let closing = Closing {
                force: self.fields.is_set("force"),
                confirmed: true,
                agreed: Some(self.fields.lines("agreed")),
            };
            let text = format!("Closed {}.", presentation::close::subject(&close(closing).await?));
            return Ok(Outcome::Done { text, go: Some("/closed".into()) });
        }
        let preview = |force| close(Closing { force, confirmed: false, agreed: None });
        let (inventory, force) = match preview(false).await {
            Err(refusal) if refusal.code == Code::TeamBusy => (preview(true).await?, true),
            answer => (answer?, false),
        };
        let (warning, verb) = presentation::close::warning_and_verb(force);
        Ok(Outcome::Confirm {
            verb: verb.into(),
            text: format!("{warning}{}", presentation::close::in_plain_words(&inventory)),
            agreed: vec![("agreed", inventory.affected().join("\n")), ("force", if force { "yes" } else { "" }.into())],
        })
    }

    async fn start(&self) -> Result<Outcome> {
        let mut budget = Budget::default();
        self.fields.budgets()?.into_iter().for_each(|(measure, amount)| budget.set(measure, amount));
        let order =
            TeamOrder { goal: self.fields.text("text"), budget, confirm_plan: self.fields.is_set("confirm_plan") };
        let folder = PathBuf::from(self.fields.text("folder"));
        let earlier = self.site.daemon.with_daemon(|daemon| async move { daemon.newest_config_at(&folder) }).await?;
        let unknown = || {
            Code::UnknownWorkspace
                .because("That workspace has had no Team lately.", "Start one there with `nightcrew run GOAL`.")
        };
        let (earlier, make_team, home) = (earlier.ok_or_else(unknown)?, self.site.make_team, self.site.home.clone());
        let new = tokio::task::spawn_blocking(move || make_team(order, &earlier, &home))
            .await
            .map_err(io_failure("The Team cannot be made"))??;
        let team: TeamView = self.call(DaemonRequest::Run(Box::new(new))).await?;
        Ok(Outcome::Done {
            text: format!("Team {} is at work, and lands on {}.", team.name, team.destination),
            go: Some(format!("/team/{}", team.id)),
        })
    }
}
