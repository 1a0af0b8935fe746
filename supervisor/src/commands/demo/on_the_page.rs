//! `nightcrew demo --web`: the demo's run, with a plan to approve, a question, a budget and schedules, on the web page.

use std::{fs, process::ExitCode};

use nightcrew_core::{
    api::{BlueprintRequest, CronRequest, DaemonRequest, WebOrder, view::WebView},
    state::{Budget, CronAction, CronSpec, Dollars, Missed},
};
use serde::de::IgnoredAny;
use serde_json::json;
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    iterator::Signals,
};

use super::GOAL;
use crate::{
    commands::{budget::BudgetArgs, daemon, run::RunArgs, team_flags::TeamFlags, web},
    error::{Result, io_failure},
    files,
    output::{Printer, print_stderr},
    wire::client::Client,
};

pub fn run_on_the_page(output: Printer) -> Result<ExitCode> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(io_failure("Ctrl-C cannot be caught"))?;
    let (client, locations, repository, mut environment) = super::prepare("2")?;
    environment.insert("DEMO_ON_THE_PAGE".into(), "yes".into());
    let show = || -> Result<()> {
        let budget = BudgetArgs::of(&Budget { cost: Some(Dollars(5_000_000)), ..Budget::default() });
        let arguments =
            RunArgs::for_goal(GOAL).with_flags(TeamFlags { confirm_plan: true, budget, ..TeamFlags::default() });
        let mut new = arguments.new_team(&locations, &repository, environment)?;
        new.name = Some("expenses".into());
        client.call::<IgnoredAny>(DaemonRequest::Run(Box::new(new)))?;
        add_schedules(&Client { team: Some("expenses".into()), ..client.clone() })?;
        // Any free port, so that the usual one stays free for the owner's real page.
        let order =
            WebOrder { listen: Some(([127, 0, 0, 1], 0).into()), url: None, confirmed: false, valid: web::LINK_TIME };
        let view: WebView = client.call(DaemonRequest::WebStart(order))?;
        let (url, state) = (view.url.unwrap_or_default(), locations.home.path());
        output.show(&json!({"url": url, "repository": repository, "state": state}), |_| {
            format!(
                "The agents in this demo are scripted, and their spend is made up. Open this, and approve the plan:\n\n  {url}\n\n\
                 The link works once. For another: NIGHTCREW_HOME={} nightcrew web start\nCtrl-C ends the demo.",
                state.display()
            )
        });
        Ok(())
    };
    let shown = show().map(|()| signals.forever().next());
    daemon::stop(&client, true)?;
    fs::remove_dir_all(locations.home.path()).map_err(io_failure("The demo's state cannot be removed"))?;
    print_stderr(&format!("The repository is kept in {}", repository.display()));
    shown.map(|_| ExitCode::SUCCESS)
}

fn add_schedules(client: &Client) -> Result<()> {
    let (name, file) =
        ("nightly".to_owned(), files::plan::read_with_tasks(&client.home.path().join("demo/nightly.toml"))?);
    client.call::<IgnoredAny>(BlueprintRequest::BlueprintAdd { name: name.clone(), file: Box::new(file) })?;
    let cron = CronSpec {
        name: "every-night".into(),
        line: "0 3 * * *".into(),
        zone: "UTC".into(),
        action: CronAction::Blueprint { name },
        missed: Missed::Skip,
    };
    client.call::<IgnoredAny>(CronRequest::CronAdd(Box::new(cron))).map(drop)
}
