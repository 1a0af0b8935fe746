//! `nightcrew ntfy`: sets up the topic for the owner's phone, tries it, and says how it is doing.

use clap::Subcommand;
use nightcrew_actors::ntfy::{Client, Failure, Settings, Topic};
use nightcrew_core::{
    api::{Code, DaemonRequest, view::PhoneView},
    phone::{Message, Outgoing},
};
use serde_json::json;

use super::context::CommandContext;
use crate::{error::Result, files, locations::Locations, output::print_stderr, presentation};

const PUBLIC_SERVER: &str = "https://ntfy.sh";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum NtfyCommand {
    /// Put a topic that no one can guess into your config, and show it as a QR code; or show the one that is there
    Setup {
        /// Your own ntfy server; by default https://ntfy.sh
        #[arg(long, value_name = "URL")]
        server: Option<String>,
        /// A command that prints an access token, for a server that needs one
        #[arg(long, value_name = "COMMAND")]
        token_command: Option<String>,
        /// Replace the topic that is there, after which its buttons do nothing
        #[arg(long)]
        new: bool,
        /// Make the QR code open the Android app, and not the server's page
        #[arg(long)]
        android: bool,
    },
    /// Send a notification, and try the way back that a button takes
    Test,
    /// Say whether notifications get through, and try again at once if they do not
    Status,
}

impl NtfyCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        context.client.require_owner()?;
        let (file, output) = (&context.locations.config, context.output);
        let known = files::ntfy::read(file)?;
        let missing =
            || Code::NoNtfy.because(format!("{} has no [ntfy].", file.display()), "Run `nightcrew ntfy setup`.");
        match self {
            Self::Setup { server, token_command, new, android } => {
                let settings = match known {
                    Some(known)
                        if !new && server.iter().all(|server| server.trim_end_matches('/') == known.topic.server) =>
                    {
                        let settings = Settings {
                            topic: known.topic.clone(),
                            token_command: token_command.or(known.token_command.clone()),
                        };
                        if settings != known {
                            files::ntfy::write(file, Some(&known), &settings)?;
                        }
                        settings
                    }
                    Some(_) if !new => {
                        return Err(Code::NameTaken.because(
                            format!("{} has another [ntfy] already.", file.display()),
                            "Edit it there, or replace its topic by adding --new.",
                        ));
                    }
                    old => {
                        let server = server.or(old.as_ref().map(|old| old.topic.server.clone()));
                        let token_command = token_command.or(old.as_ref().and_then(|old| old.token_command.clone()));
                        let settings = Settings {
                            topic: random_topic(server.as_deref().unwrap_or(PUBLIC_SERVER))?,
                            token_command,
                        };
                        files::ntfy::write(file, old.as_ref(), &settings)?;
                        settings
                    }
                };
                let (topic, failure) = (&settings.topic, send_test(&settings, &context.locations).err());
                context.client.call_if_running::<Option<PhoneView>>(DaemonRequest::NtfyStatus)?;
                output.show_qr_code(&if android { link_to_the_app(topic) } else { topic.to_string() });
                let view = json!({"url": topic.to_string(), "answers": topic.answers(), "config": file, "trouble": failure.as_ref().map(ToString::to_string)});
                output.show(&view, |_| presentation::phone::set_up(&topic.server, &topic.name, file));
                failure.iter().for_each(|failure| {
                    print_stderr(&format!(
                        "warning: it does not work yet. {failure}\nTry again with `nightcrew ntfy test`."
                    ))
                });
            }
            Self::Test => {
                let settings = known.ok_or_else(missing)?;
                let hint = format!("Its settings are under [ntfy] in {}.", file.display());
                send_test(&settings, &context.locations)
                    .map_err(|failure| Code::NtfyFailed.because(failure.to_string(), hint))?;
                output.show(&json!({"server": settings.topic.server}), |_| {
                    format!("{} has taken a notification, and takes answers.", settings.topic.server)
                });
            }
            Self::Status => {
                let idle = PhoneView { server: known.ok_or_else(missing)?.topic.server, ..PhoneView::default() };
                let view: Option<PhoneView> = context.client.call(DaemonRequest::NtfyStatus)?;
                output.show(&view.unwrap_or(idle), presentation::phone::status);
            }
        }
        Ok(())
    }
}

fn random_topic(server: &str) -> Result<Topic> {
    let url = format!("{}/nightcrew-{}", server.trim().trim_end_matches('/'), uuid::Uuid::new_v4().simple());
    url.parse().map_err(|problem| {
        Code::BadRequest.because(format!("--server {problem}."), "Write it like --server https://ntfy.example.org.")
    })
}

fn link_to_the_app(topic: &Topic) -> String {
    match topic.to_string().split_once("://") {
        Some(("http", rest)) => format!("ntfy://{rest}?secure=false"),
        other => format!("ntfy://{}", other.unwrap_or_default().1),
    }
}

fn send_test(settings: &Settings, locations: &Locations) -> std::result::Result<(), Failure> {
    actix::System::new().block_on(async {
        let client = Client::new(settings, &locations.config, &locations.inherited_environment()).await?;
        let message = Message::plain(
            uuid::Uuid::new_v4().simple().to_string(),
            "nightcrew",
            "Notices and questions will come here.",
            true,
        );
        client.send(&Outgoing::Publish(message), None).await?;
        client.try_answers().await
    })
}
