//! `bulk_read`: a worker reads files and answers a question, so that they stay out of context.

use anyhow::{Context, anyhow, ensure};
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Failure;
use super::call::Call;
use super::registry::{Tool, schema_of};
use crate::engine::request::{Effect, Operation};
use crate::engine::routing::destination;
use crate::engine::{Facts, Request};
use crate::policy::model::Worker;
use crate::policy::vocabulary::BULK_READ;
use crate::system::files;
use crate::worker::client::Question;
use crate::worker::prompt;

pub const TOOL: Tool = Tool {
    name: BULK_READ,
    description: "Use instead of Read to understand long or many files: a cheap model reads them and answers, citing lines.",
    read_only: true,
    schema: schema_of::<Arguments>,
    request: |input, site| {
        let targets = site.locate_all(&input, &["paths"]).into_iter();
        Ok(Request::ours(
            BULK_READ,
            input,
            targets.map(|target| Operation::new(Effect::Delegate, Some(target))).collect(),
        ))
    },
    run: |call| Box::pin(run(call)),
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    question: String,
    paths: Vec<String>,
    model: Option<String>,
    /// low, medium or high
    effort: Option<String>,
}

/// The files that go to one worker, each with its name.
struct Batch<'p> {
    worker: &'p Worker,
    files: Vec<(String, String)>,
}

async fn run(call: Call<'_>) -> Result<String, Failure> {
    let arguments: Arguments = call.arguments()?;
    let batches = batches(&call, &arguments)?;
    let answers =
        join_all(batches.iter().map(|batch| answer(call, batch, &arguments, batches.len() > 1)))
            .await;
    let failed = answers.iter().any(Result::is_err);
    let parts: Vec<String> = answers
        .into_iter()
        .map(|answer| answer.unwrap_or_else(|error| format!("{error:#}")))
        .collect();
    let text = parts.join("\n\n");
    if failed {
        Err(anyhow!("{text}\nUse Read for those files.").into())
    } else {
        Ok(format!("{text}\n{}", call.receipt()))
    }
}

fn batches<'c>(call: &Call<'c>, arguments: &Arguments) -> anyhow::Result<Vec<Batch<'c>>> {
    ensure!(
        !arguments.question.trim().is_empty() && !arguments.paths.is_empty(),
        "give a question and at least one path"
    );
    let policy = &call.gate.policy;
    let mut batches: Vec<Batch> = Vec::new();
    for target in call.request.operations.iter().filter_map(|operation| operation.target.as_ref()) {
        let worker = destination(policy, target, call.gate.usage())
            .map_err(|why| anyhow!(why.reason(policy)))?;
        let bytes = files::read(target.path(), prompt::LARGEST_FILE)
            .with_context(|| format!("cannot read {}", target.name))?;
        ensure!(files::is_text(&bytes), "{} is not a text file; use Read", target.name);
        let file = (target.name.clone(), String::from_utf8_lossy(&bytes).into_owned());
        match batches.iter_mut().find(|batch| batch.worker == worker) {
            Some(batch) => batch.files.push(file),
            None => batches.push(Batch { worker, files: vec![file] }),
        }
    }
    Ok(batches)
}

async fn answer(
    call: Call<'_>,
    batch: &Batch<'_>,
    arguments: &Arguments,
    one_of_several: bool,
) -> anyhow::Result<String> {
    let Batch { worker, files } = batch;
    let names = files.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    let user = prompt::about_files(files, &arguments.question);
    let (model, effort) = (arguments.model.as_deref(), arguments.effort.as_deref());
    let reply =
        call.ask(worker, Question { system: prompt::READER, user: &user, model, effort }).await;
    let reply = reply.with_context(|| format!("worker {} failed on {names}", worker.name))?;
    Ok(if one_of_several { format!("From {names}:\n{reply}") } else { reply })
}
