//! `tokenpolicy compact`: what the agent would see of some output.

use std::io::{self, Write};

use clap::Args;
use serde_json::json;

use super::tools::fields;
use super::{open_gate, print};
use crate::engine::request::Outcome;
use crate::engine::span::Size;
use crate::engine::{Request, evaluate};
use crate::output::collector::Collector;
use crate::store::captures::Capture;
use crate::tools::shorten::compact;
use crate::tools::{Failure, Surface};

#[derive(Args)]
pub struct CompactArgs {
    /// The shell line that printed it
    #[arg(long, value_name = "CMD")]
    command: String,
    /// The code that it exited with
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    exit_code: i32,
}

pub fn run(args: CompactArgs) -> anyhow::Result<()> {
    let mut gate = open_gate()?;
    gate.surface = Surface::Hook;
    let request = Request::native("Bash", fields(json!({"command": args.command})), gate.site());
    let request = request.map_err(|refusal| Failure::Refused(refusal.to_string()))?;
    let capture = Capture {
        command: args.command,
        cwd: gate.cwd.clone(),
        output: Collector::read(io::stdin().lock())?,
    };
    let verdict = (args.exit_code != 0).then(|| format!("FAILED: exit code {}", args.exit_code));
    let outcome =
        Some(Outcome { size: Size::of(&capture.output), failed: verdict.is_some(), repeats: 1 });
    let request = Request { outcome, ..request };
    match compact(
        &gate,
        &request,
        &evaluate(&gate.policy, &request, &gate),
        &capture,
        verdict.as_deref(),
    ) {
        Some(compacted) => print(&compacted.text)?,
        None => io::stdout().write_all(&capture.output)?,
    }
    Ok(())
}
