//! One exchange with an OpenAI-compatible endpoint.

use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::{Value, json};

use crate::policy::model::Worker;

const TIMEOUT: Duration = Duration::from_secs(120);

/// What a worker is asked.
#[derive(Clone, Copy, Debug)]
pub struct Question<'q> {
    /// The system message.
    pub system: &'q str,
    /// The user message.
    pub user: &'q str,
    /// Another model at the same endpoint.
    pub model: Option<&'q str>,
    /// How hard a reasoning model thinks.
    pub effort: Option<&'q str>,
}

/// What one exchange cost.
#[derive(Clone, Debug, Default)]
pub struct Spend {
    /// The worker that answered.
    pub worker: String,
    /// Its model.
    pub model: String,
    /// The tokens in and out, as the provider counted them.
    pub billed: Option<(u64, u64)>,
    /// Dollars, and whether the provider billed them rather than the policy's price implying them.
    pub dollars: Option<(f64, bool)>,
    /// How long it took.
    pub millis: u64,
    /// How many secrets were masked in what was sent.
    pub masked: usize,
}

/// A worker's answer.
#[derive(Debug)]
pub struct Reply {
    /// The text.
    pub text: String,
    /// What it cost.
    pub spend: Spend,
}

/// The provider said that the prompt exceeds its context, or dropped part of it in silence.
#[derive(Debug, thiserror::Error)]
#[error("the prompt is longer than its context")]
pub struct TooLong {
    /// The context size in tokens, where the provider gave it away.
    pub context: Option<u64>,
}

/// How many tokens the worker can take in one exchange, its answer included.
pub fn context_size(_worker: &Worker) -> u64 {
    32_000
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
pub async fn ask(worker: &Worker, question: Question<'_>) -> anyhow::Result<Reply> {
    let Question { system, user, model, effort } = question;
    let (model, started) = (model.unwrap_or(&worker.model), std::time::Instant::now());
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
    let billed = count("/usage/prompt_tokens").zip(count("/usage/completion_tokens"));
    let millis = started.elapsed().as_millis() as u64;
    let spend = Spend {
        worker: worker.name.clone(),
        model: model.to_owned(),
        billed,
        millis,
        ..Spend::default()
    };
    Ok(Reply { text: text.to_owned(), spend })
}
