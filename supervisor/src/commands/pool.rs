//! `nightcrew pool`: adds, lists and removes Kubernetes pools.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Args, Subcommand};
use nightcrew_core::{
    api::{Code, DaemonRequest, view::PoolView},
    state::{PodTimes, PoolOrder},
};
use nightcrew_schedules::Wait;
use serde_json::Value;

use super::context::CommandContext;
use crate::{error::Result, files, locations::HOME_VARIABLE, presentation};

/// A template is one argument of `kubectl`, and Linux allows no longer one.
const LARGEST_TEMPLATE: usize = 100 << 10;
/// A daemon makes itself heard every 15 seconds.
const SHORTEST_PATIENCE: Wait = Wait::seconds(30);

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PoolCommand {
    /// Try a cluster and an image with one pod and keep them, or replace the pool of that name
    Add(Box<NewPool>),
    /// Show each pool with its pods
    List,
    /// Forget a pool, and delete its pods
    Remove { name: String },
}

#[derive(Args)]
pub struct NewPool {
    name: String,
    /// An image with this release of nightcrew, git and an agent program
    #[arg(long)]
    image: String,
    /// By default that of the context
    #[arg(long, value_name = "N")]
    namespace: Option<String>,
    /// A context of your kubectl; by default its current one
    #[arg(long, value_name = "C")]
    context: Option<String>,
    /// A part of a Pod's manifest, for volumes, node selectors and the like; the container's name is worker
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// The most pods at once, for all Teams together
    #[arg(long, value_name = "N", default_value = "20")]
    max: NonZeroUsize,
    /// A Secret whose keys become variables in each pod, such as the provider's key
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
    /// Cores that a pod reserves and may use; by default it reserves 100m and may use 2
    #[arg(long, value_name = "AMOUNT")]
    cpu: Option<String>,
    /// Memory that a pod reserves and may use; by default it reserves 256Mi and may use 4Gi
    #[arg(long, value_name = "AMOUNT")]
    memory: Option<String>,
    /// One more path in the pod's home folder that holds conversations, to be carried to the next pod
    #[arg(long, value_name = "PATH")]
    carry: Vec<String>,
    /// How long a pod stays when its Worker has nothing to do
    #[arg(long, value_name = "DURATION", default_value = "2m")]
    linger: Wait,
    /// How often the work of a long turn is brought home
    #[arg(long, value_name = "DURATION", default_value = "5m")]
    save_every: Wait,
    /// How long a pod lives on without hearing from this machine; at least 30s
    #[arg(long, value_name = "DURATION", default_value = "24h")]
    orphaned: Wait,
    /// The longest that a pod lives; its task then goes on in a new one
    #[arg(long, value_name = "DURATION", default_value = "3d")]
    deadline: Wait,
}

impl NewPool {
    fn into_order(self, context: &CommandContext) -> Result<PoolOrder> {
        let Self {
            name,
            image,
            namespace,
            context: cluster,
            template,
            max,
            secret,
            cpu,
            memory,
            carry,
            linger,
            save_every,
            orphaned,
            deadline,
        } = self;
        if orphaned < SHORTEST_PATIENCE || save_every < Wait::seconds(1) {
            return Err(Code::BadRequest.because(
                format!("--orphaned is at least {SHORTEST_PATIENCE}, and --save-every at least 1s."),
                "Leave them out for the defaults.",
            ));
        }
        if deadline.as_millis() < 2 * save_every.as_millis() {
            return Err(Code::BadRequest.because(
                "--deadline has to be at least twice --save-every, or a pod would end with all its work.",
                "Raise the one, or lower the other.",
            ));
        }
        let is_amount = |text: &str, units: &[&str]| {
            units.iter().any(|unit| {
                text.strip_suffix(unit).is_some_and(|number| number.parse::<f64>().is_ok_and(|number| number > 0.0))
            })
        };
        if cpu.as_deref().is_some_and(|own| !is_amount(own, &["", "m"]))
            || memory.as_deref().is_some_and(|own| !is_amount(own, &["Mi", "Gi", "M", "G"]))
        {
            return Err(Code::BadRequest.because(
                "--cpu or --memory is no such amount.",
                "Write them like --cpu 2 or --cpu 500m, and --memory 4Gi or --memory 512Mi.",
            ));
        }
        let template = template
            .map(|file| files::read_file(&file).map(|(_, text)| text))
            .transpose()?
            .filter(|text| !text.trim().is_empty());
        if template.as_ref().is_some_and(|text| text.len() > LARGEST_TEMPLATE) {
            return Err(Code::TooLarge.because(
                format!("A template has at most {} KiB.", LARGEST_TEMPLATE >> 10),
                "Put large files in a ConfigMap.",
            ));
        }
        let mut environment = context.locations.inherited_environment();
        environment.remove(HOME_VARIABLE);
        // kubectl runs in another folder, where a relative path would lead nowhere.
        if let Some(files) = environment.get_mut("KUBECONFIG") {
            let whole = std::env::split_paths(files).filter_map(|file| std::path::absolute(file).ok());
            *files = whole.map(|file| file.display().to_string()).collect::<Vec<_>>().join(":");
        }
        let (times, carry) = (
            PodTimes { linger, save_every, orphaned, deadline },
            carry.iter().map(|path| path.trim_start_matches("~/").into()).collect(),
        );
        Ok(PoolOrder {
            name: name.to_lowercase(),
            image: image.trim().into(),
            namespace,
            context: cluster,
            template,
            max: max.get(),
            cpu,
            memory,
            secret,
            carry,
            times,
            environment,
        })
    }
}

impl PoolCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::Add(new) => {
                let order = new.into_order(context)?;
                if !context.output.json {
                    crate::output::print_stderr(
                        "Trying it with a pod. That takes minutes if its image has to be pulled, or no node has room.",
                    );
                }
                context.show(DaemonRequest::PoolAdd(Box::new(order)), presentation::pool::added)
            }
            Self::List => {
                context.show(DaemonRequest::PoolList, |pools: &Vec<PoolView>| presentation::pool::list(pools))
            }
            Self::Remove { name } => {
                let remove = |confirmed| {
                    context.show(DaemonRequest::PoolRemove { name: name.clone(), confirmed }, |answer: &Value| match answer["not_deleted"].as_str() {
                        Some(why) => format!("The pool {name} is removed. Any pods of it end by themselves, since they could not be deleted: {why}"),
                        None => format!("The pool {name} is removed."),
                    })
                };
                match remove(context.confirmed) {
                    Err(refusal)
                        if refusal.code == Code::NeedsConfirmation
                            && context.ask_to_confirm(&format!("{} ", refusal.message)) =>
                    {
                        remove(true)
                    }
                    result => result,
                }
            }
        }
    }
}
