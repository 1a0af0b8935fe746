//! The ACP handshake: initialising the agent, logging in, loading or creating a session, and choosing the model.

use agent_client_protocol::{
    schema::ProtocolVersion,
    v1::schema::{
        AuthMethod, AuthenticateRequest, EnvVariable, Implementation, InitializeRequest, InitializeResponse,
        LoadSessionRequest, LoadSessionResponse, McpServer, McpServerStdio, NewSessionRequest, NewSessionResponse,
        SessionConfigOption, SessionConfigOptionCategory, SetSessionConfigOptionRequest,
    },
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Acp, meter::Meter};
use crate::{
    protocol::Fact,
    providers::{
        mcp::{MCP_NAME, MCP_SUBCOMMAND, mcp_variables},
        rpc::Failure,
    },
    tab::Tab,
};

pub(super) const AUTH_REQUIRED: i64 = -32000;
/// The variable in a provider's `env` that chooses among an agent's ways to log in.
const LOGIN_VARIABLE: &str = "NIGHTCREW_ACP_LOGIN";

#[derive(Clone, Copy, Debug)]
pub(super) enum AcpCall {
    Initialize,
    Login,
    Load,
    New,
    Model,
    Prompt,
}

fn servers(tab: &Tab) -> Vec<McpServer> {
    let variables = mcp_variables(tab).map(|(name, value)| EnvVariable::new(name, value)).collect();
    let own = McpServerStdio::new(MCP_NAME, tab.spec.home.program()).args(vec![MCP_SUBCOMMAND.into()]).env(variables);
    Vec::from_iter(tab.spec.agent.has_mcp.then_some(McpServer::Stdio(own)))
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| format!("gave an answer that cannot be read: {error}"))
}

impl Acp {
    pub(super) fn call(&mut self, purpose: AcpCall, method: &str, params: impl Serialize) {
        self.talk.send(&self.calls.request(purpose, method, params));
    }

    pub(super) fn greet(&mut self) {
        let client = Implementation::new("nightcrew", env!("CARGO_PKG_VERSION"));
        self.call(AcpCall::Initialize, "initialize", InitializeRequest::new(ProtocolVersion::V1).client_info(client));
    }

    /// An error ends the launch, and completes the sentence "It ...".
    pub(super) fn handle_reply(
        &mut self,
        tab: &mut Tab,
        call: AcpCall,
        result: Result<Value, Failure>,
    ) -> Result<(), String> {
        match (call, result) {
            (AcpCall::Prompt, result) => self.end_turn(tab, result),
            (AcpCall::Initialize, Ok(answer)) => self.greeted(tab, typed(answer)?)?,
            (AcpCall::New | AcpCall::Load, Err(Failure { code: AUTH_REQUIRED, message, .. })) => {
                self.log_in(tab, &message)
            }
            (AcpCall::Login, Ok(_)) => self.open_session(tab),
            (AcpCall::Login, Err(failure)) => self.ask_owner_to_log_in(tab, &failure.message),
            (AcpCall::Load, Ok(answer)) => {
                self.is_loaded = true;
                if !self.has_history {
                    tab.record(Fact::Dropped);
                }
                self.choose_model(
                    tab,
                    typed::<Option<LoadSessionResponse>>(answer)?.and_then(|loaded| loaded.config_options),
                );
            }

            (AcpCall::Load, Err(_)) => self.new_session(tab),
            (AcpCall::New, Ok(answer)) => {
                let session: NewSessionResponse = typed(answer)?;
                self.session = session.session_id.to_string();
                tab.record(Fact::SessionChanged { session: self.session.clone() });
                self.choose_model(tab, session.config_options);
            }
            (AcpCall::Model, Ok(_)) => self.get_ready(tab),
            (AcpCall::Model, Err(failure)) => {
                let model = tab.spec.agent.model.as_deref().unwrap_or_default();
                return Err(format!(
                    "would not take the model {model} ({:.600}); name one that it offers, or none",
                    failure.message
                ));
            }
            (_, Err(failure)) => return Err(format!("refused a request ({call:?}): {:.600}", failure.message)),
        }
        Ok(())
    }

    fn greeted(&mut self, tab: &mut Tab, agent: InitializeResponse) -> Result<(), String> {
        if agent.protocol_version != ProtocolVersion::V1 {
            return Err(format!(
                "speaks version {} of ACP, and nightcrew speaks version 1",
                json!(agent.protocol_version)
            ));
        }
        let logins = agent.auth_methods.iter().filter(|method| matches!(method, AuthMethod::Agent(_)));
        self.logins = logins.map(|method| method.id().to_string()).collect();
        self.can_load = agent.agent_capabilities.load_session;
        self.meter = Meter::for_agent(agent.agent_info.as_ref().map_or("", |info| &info.name));
        self.open_session(tab);
        Ok(())
    }

    /// Sends `authenticate` once, and only if the choice is clear. A wrong guess may open a browser, and Gemini CLI
    /// saves it in the owner's settings.
    fn log_in(&mut self, tab: &mut Tab, refusal: &str) {
        let variables = &tab.spec.environment;
        // A method such as `openai-api-key` is named after the variable that it reads.
        let has_its_key = |id: &&String| variables.contains_key(&id.to_uppercase().replace('-', "_"));
        let only = self.logins.first().filter(|_| self.logins.len() == 1);
        match variables.get(LOGIN_VARIABLE).or(only).or(self.logins.iter().find(has_its_key)).cloned() {
            Some(method) if !std::mem::replace(&mut self.has_tried_login, true) => {
                self.call(AcpCall::Login, "authenticate", AuthenticateRequest::new(method));
            }
            _ => self.ask_owner_to_log_in(tab, refusal),
        }
    }

    fn ask_owner_to_log_in(&mut self, tab: &mut Tab, refusal: &str) {
        self.chat.remark(tab, refusal);
        let choice = match self.logins.len() {
            0 | 1 => String::new(),
            _ => format!(" or set {LOGIN_VARIABLE} in the provider's env to one of {:.300},", self.logins.join(", ")),
        };
        let what = format!(
            "its login ({refusal:.300}). Log in with the program itself,{choice} and then restart this tab by its notice."
        );
        tab.record(Fact::Waiting { what });
    }

    fn open_session(&mut self, tab: &Tab) {
        if self.can_load && tab.spec.agent.has_past {
            let request = LoadSessionRequest::new(self.session.clone(), &tab.spec.folder).mcp_servers(servers(tab));
            self.call(AcpCall::Load, "session/load", request);
        } else {
            self.new_session(tab);
        }
    }

    fn new_session(&mut self, tab: &Tab) {
        self.call(AcpCall::New, "session/new", NewSessionRequest::new(&tab.spec.folder).mcp_servers(servers(tab)));
    }

    fn choose_model(&mut self, tab: &mut Tab, options: Option<Vec<SessionConfigOption>>) {
        let option =
            options.into_iter().flatten().find(|option| option.category == Some(SessionConfigOptionCategory::Model));
        match (tab.spec.agent.model.as_deref(), option) {
            (None, _) => self.get_ready(tab),
            (Some(model), Some(option)) => {
                let request = SetSessionConfigOptionRequest::new(self.session.clone(), option.id, model);
                self.call(AcpCall::Model, "session/set_config_option", request);
            }
            // Gemini CLI supports only this request, which is not part of the protocol.
            (Some(model), None) => {
                self.call(AcpCall::Model, "session/set_model", json!({"sessionId": self.session, "modelId": model}))
            }
        }
    }

    fn get_ready(&mut self, tab: &mut Tab) {
        self.is_ready = true;
        tab.record(Fact::Ready);
        self.chat.prompt(tab);
        self.submit(tab);
    }
}
