//! One exchange with an OpenAI-compatible endpoint.

use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::{Value, json};

use crate::policy::model::Worker;

const TIMEOUT: Duration = Duration::from_secs(120);

/// A worker's answer.
#[derive(Debug)]
pub struct Reply {
    /// The text.
    pub text: String,
    /// The tokens in and out, as the provider counted them.
    pub billed: Option<(u64, u64)>,
}

/// The worker's key, if it needs one.
pub fn key(worker: &Worker) -> anyhow::Result<Option<String>> {
    let from = |variable: &String| {
        let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
        key.with_context(|| format!("its key variable {variable} is not set"))
    };
    worker.endpoint.key_env.as_ref().map(from).transpose()
}

/// Asks `model`, at the worker's endpoint.
pub async fn ask(
    worker: &Worker,
    model: &str,
    effort: Option<&str>,
    system: &str,
    user: &str,
) -> anyhow::Result<Reply> {
    #[expect(deprecated, reason = "ring builds in seconds and adds nothing to the hook's start")]
    rustls::crypto::ring::default_provider().install_default().ok();
    // A redirect or a proxy would take files somewhere that the policy did not name.
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .timeout(TIMEOUT);
    let mut body = json!({
        "model": model,
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
    });
    if let Some((body, effort)) = body.as_object_mut().zip(effort) {
        body.insert("reasoning_effort".to_owned(), effort.into());
    }
    let mut request =
        client.build()?.post(format!("{}/chat/completions", worker.endpoint.url)).json(&body);
    if let Some(key) = key(worker)? {
        request = request.bearer_auth(key.trim());
    }
    let response = request.send().await?;
    let status = response.status();
    let reply: Value =
        response.json().await.with_context(|| format!("it answered {status}, and not in JSON"))?;
    let text = |pointer| {
        reply
            .pointer(pointer)
            .and_then(Value::as_str)
            .map(str::trim)
            .filter(|text| !text.is_empty())
    };
    if let Some(message) = text("/error/message").or(text("/error")) {
        bail!("it answered {status}: {message}");
    }
    if text("/choices/0/finish_reason") == Some("length") {
        bail!("its answer was cut off; ask a narrower question");
    }
    let text = text("/choices/0/message/content")
        .with_context(|| format!("it answered {status} with no text"))?;
    let count = |pointer| reply.pointer(pointer).and_then(Value::as_u64);
    Ok(Reply {
        text: text.to_owned(),
        billed: count("/usage/prompt_tokens").zip(count("/usage/completion_tokens")),
    })
}
