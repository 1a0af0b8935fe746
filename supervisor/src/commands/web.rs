//! `nightcrew web`: starts and stops the web page, and makes and revokes its logins.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use clap::Subcommand;
use nightcrew_core::api::{Code, DaemonRequest, WebOrder, view::WebView};
use nightcrew_schedules::Wait;

use super::context::CommandContext;
use crate::{error::Result, output::Printer, presentation};

pub const LINK_TIME: Wait = Wait::minutes(10);

#[derive(Subcommand)]
#[command(defer = true)]
pub enum WebCommand {
    /// Serve the page until it is stopped, and print a login link; run it again for another link
    Start {
        /// Such as 127.0.0.1:8080, or only a port; by default 127.0.0.1:7423, or a free port if that is taken
        #[arg(long, value_name = "ADDRESS", value_parser = address)]
        listen: Option<SocketAddr>,
        /// The address under which Tailscale or a reverse proxy offers the page, such as https://crew.example.org; empty for none
        #[arg(long, value_name = "URL")]
        url: Option<String>,
        /// How long the link works, up to a day
        #[arg(long, value_name = "DUR", default_value_t = LINK_TIME)]
        valid: Wait,
    },
    /// Close the port, and end every session and link
    Stop,
    /// Say where the page is served, and list its sessions
    Status,
    /// End one session, or every session and link
    Revoke {
        /// From `web status`
        session: Option<u64>,
    },
}

fn address(text: &str) -> std::result::Result<SocketAddr, &'static str> {
    let text = text.trim().to_lowercase().replace("localhost", "127.0.0.1");
    let of_port = |port| SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port);
    let of_host = |host| SocketAddr::new(host, crate::web::USUAL_PORT);
    let found = text.parse().or_else(|_| text.parse().map(of_host)).or_else(|_| text.parse().map(of_port));
    found.map_err(|_| "write an IP address and a port, such as 127.0.0.1:8080 or [::1]:8080, or only one of them")
}

impl WebCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::Start { listen, url, valid } => {
                let start = |confirmed| {
                    context.client.call(DaemonRequest::WebStart(WebOrder {
                        listen,
                        url: url.clone(),
                        confirmed,
                        valid,
                    }))
                };
                let view = match start(context.confirmed) {
                    Err(refusal)
                        if refusal.code == Code::NeedsConfirmation
                            && context.ask_to_confirm(&format!("{}\n", refusal.message)) =>
                    {
                        start(true)?
                    }
                    started => started?,
                };
                show_link(context.output, &view);
                Ok(())
            }
            Self::Stop => context.show(DaemonRequest::WebStop, |_: &WebView| {
                "The page is not served, and its sessions and links have ended.".into()
            }),
            Self::Status => context.show(DaemonRequest::WebStatus, presentation::web::status),
            Self::Revoke { session } => context.show(DaemonRequest::WebRevoke { session }, |view: &WebView| {
                format!("Revoked.\n{}", presentation::web::status(view))
            }),
        }
    }
}

pub fn show_link(output: Printer, view: &WebView) {
    view.url.iter().for_each(|url| output.show_qr_code(url));
    output.show(view, presentation::web::login);
}
