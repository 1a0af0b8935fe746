//! `nightcrew mcp`: the commands as tools, on stdin and stdout.
//!
//! A call runs this binary's command of that name, so the daemon judges it exactly as it would from the agent's shell.

mod catalogue;

use std::{env, io, path::PathBuf, process::Stdio, sync::Arc};

use nightcrew_core::state::Role;
use nightcrew_workers::process::{Lifetime, Policy, ProcessSpec};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use tokio::io::AsyncWriteExt;

use self::catalogue::{CommandTool, Invocation, catalogue};
use crate::{
    error::{Result, io_failure},
    wire::client::Client,
};

const INSTRUCTIONS: &str = "Each tool is the nightcrew command of the same name, so task_show is `nightcrew task show ID`. \
    Where an answer names a command, call its tool. Durations read like 90s, 10m, 1h30m or 7d.";

struct Server {
    tools: Vec<CommandTool>,
    program: PathBuf,
    team: Option<String>,
}

/// `cli` is the command line's definition, from which the tools are derived.
pub fn serve(client: &Client, cli: clap::Command) -> Result<()> {
    // The role only decides which tools are listed. The daemon identifies the caller by itself.
    let role: Option<Role> = env::var("NIGHTCREW_ROLE").ok().and_then(|role| serde_json::from_value(role.into()).ok());
    // An agent's server may outlive an upgrade, so it runs the daemon's copy of the binary, which is kept current.
    let program = if role.is_some() { Ok(client.home.program()) } else { env::current_exe() };
    let server = Server {
        tools: catalogue(cli, role),
        program: program.map_err(io_failure("This binary's path cannot be read"))?,
        team: client.team.clone(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(io_failure("The server cannot start"))?;
    let served = runtime.block_on(async {
        let service = server
            .serve(rmcp::transport::stdio())
            .await
            .map_err(io_failure("No MCP client has begun a session on stdin"))?;
        service.waiting().await.map(drop).map_err(io_failure("The MCP session broke"))
    });
    runtime.shutdown_background();
    served
}

impl Server {
    async fn run(&self, Invocation { arguments, stdin }: Invocation) -> io::Result<CallToolResult> {
        let names_team = arguments.iter().take_while(|word| *word != "--").any(|word| word.starts_with("--team="));
        let mut child = ProcessSpec::new(&self.program, Policy::Host(Lifetime::Attached))
            .args(self.team.iter().filter(|_| !names_team).map(|team| format!("--team={team}")))
            .args(arguments)
            .envs(std::env::vars_os())
            .stdin(Stdio::piped())
            .capture()
            .start()?;
        let mut input = child.stdin.take().expect("it is piped");
        // A command that refuses its input need not read all of it.
        let (_, output) = tokio::join!(async move { input.write_all(stdin.as_bytes()).await }, child.output(None));
        let output = output?;
        let content = vec![ContentBlock::text(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()))];
        Ok(if output.status.success() { CallToolResult::success(content) } else { CallToolResult::error(content) })
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("nightcrew", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let listed = |tool: &CommandTool| Tool::new(tool.name.clone(), tool.about.clone(), Arc::new(tool.schema()));
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(listed).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(format!("You have no tool {:.80}.", request.name), None));
        };
        let result = match tool.invocation(request.arguments.unwrap_or_default()) {
            Ok(invocation) => context
                .ct
                .run_until_cancelled(self.run(invocation))
                .await
                .unwrap_or(Err(io::ErrorKind::Interrupted.into())),
            Err(fault) => Ok(CallToolResult::error(vec![ContentBlock::text(fault)])),
        };
        result
            .map(CallToolResponse::Complete)
            .map_err(|error| ErrorData::internal_error(format!("The command could not be run: {error}."), None))
    }
}
