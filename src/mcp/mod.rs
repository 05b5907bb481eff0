//! `tokenpolicy serve`: our tools over MCP on standard input and output.

mod peer;

use std::borrow::Cow;
use std::path::PathBuf;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
    Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use self::peer::{Client, KnownRoots};
use crate::policy::watch::watch;
use crate::system::dirs::{Dirs, Project};
use crate::tools::{Gate, Surface, registry};

struct Server {
    cwd: PathBuf,
    roots: KnownRoots,
}

/// Serves until the client closes the connection.
pub async fn serve(cwd: PathBuf) -> anyhow::Result<()> {
    let project = Project::find(&cwd);
    std::thread::spawn(move || {
        if let Err(error) = watch(&Dirs::from_env(), &project) {
            tracing::warn!(
                "policies are not watched, and compile on the first call after a save: {error}"
            );
        }
    });
    Server { cwd, roots: KnownRoots::default() }
        .serve(rmcp::transport::stdio())
        .await?
        .waiting()
        .await?;
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tokenpolicy", env!("CARGO_PKG_VERSION")))
    }

    /// Later versions let a server neither ask the user nor list roots in the middle of a call.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(ProtocolVersion::known_up_to(&ProtocolVersion::V_2025_11_25))
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.roots.forget();
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = registry::TOOLS.iter().map(|tool| {
            Tool::new(tool.name, tool.description, (tool.schema)())
                .with_annotations(ToolAnnotations::new().read_only(tool.read_only))
        });
        Ok(ListToolsResult::with_all_items(listed.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let client = Client::new(&context);
        let call = async {
            let added_dirs = client.roots(&self.roots).await;
            let mut gate = Gate::open(Surface::Mcp, self.cwd.clone());
            gate.added_dirs = added_dirs;
            registry::call(&gate, &request.name, request.arguments.unwrap_or_default(), &client)
                .await
        };
        let result = match context.ct.run_until_cancelled(client.reporting(call)).await {
            Some(Ok(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Some(Err(failure)) => {
                CallToolResult::error(vec![ContentBlock::text(failure.to_string())])
            }
            None => CallToolResult::error(vec![ContentBlock::text("cancelled")]),
        };
        Ok(result.into())
    }
}
