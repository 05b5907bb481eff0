//! What the server asks of the client during a call.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::BoxFuture;
use rmcp::RoleServer;
use rmcp::model::{ElicitRequestParams, ElicitationAction, ElicitationSchema};
use rmcp::service::{ElicitationMode, RequestContext};

use crate::tools::Caller;

const ROOTS_TIMEOUT: Duration = Duration::from_secs(2);

/// The client, as seen from one call.
pub struct Client<'c>(pub &'c RequestContext<RoleServer>);

impl Client<'_> {
    /// The project and the directories that the user added to it.
    #[expect(deprecated, reason = "roots are current in the protocol versions that we speak")]
    pub async fn roots(&self) -> Vec<PathBuf> {
        let peer = &self.0.peer;
        if peer.peer_info().is_none_or(|info| info.capabilities.roots.is_none()) {
            return Vec::new();
        }
        let Ok(Ok(listed)) = tokio::time::timeout(ROOTS_TIMEOUT, peer.list_roots()).await else {
            return Vec::new();
        };
        listed
            .roots
            .iter()
            .filter_map(|root| reqwest::Url::parse(&root.uri).ok()?.to_file_path().ok())
            .collect()
    }
}

impl Caller for Client<'_> {
    fn ask<'a>(&'a self, question: &'a str) -> BoxFuture<'a, Option<bool>> {
        Box::pin(async move {
            if !self.0.peer.supported_elicitation_modes().contains(&ElicitationMode::Form) {
                return None;
            }
            let form = ElicitRequestParams::FormElicitationParams {
                meta: None,
                message: question.to_owned(),
                requested_schema: ElicitationSchema::new(Default::default()),
            };
            match self.0.peer.create_elicitation(form).await.ok()?.action {
                ElicitationAction::Accept => Some(true),
                ElicitationAction::Decline => Some(false),
                _ => None,
            }
        })
    }
}
